CREATE DATABASE shop;
\connect shop

CREATE TABLE raw_orders (id int PRIMARY KEY, customer text, day date, amount_usd numeric);
CREATE TABLE orders (id int PRIMARY KEY, customer text, fiscal_year int, amount_eur numeric);

INSERT INTO raw_orders VALUES
    (1, 'north', '2025-03-31', 120),
    (2, 'south', '2025-03-31', 80),
    (3, 'north', '2025-04-01', 45);
