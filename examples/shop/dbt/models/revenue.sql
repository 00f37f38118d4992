{{ config(materialized="table") }}

SELECT customer, fiscal_year, sum(amount_eur) AS revenue_eur
FROM {{ source("shop", "orders") }}
GROUP BY customer, fiscal_year
