INSERT INTO orders (id, customer, fiscal_year, amount_eur)
SELECT
    id,
    customer,
    {{ macros.shop.fiscal_year(logical_date) }} AS fiscal_year,
    amount_usd * {{ ti.xcom_pull("fetch_rates")["EUR"] }} AS amount_eur
FROM raw_orders
WHERE day = '{{ ds }}'
ON CONFLICT DO NOTHING
