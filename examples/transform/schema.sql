CREATE TABLE accounts (id BIGINT UNSIGNED PRIMARY KEY, email VARCHAR(100), password CHAR(64), yearly DECIMAL(10,2));
CREATE TABLE addresses (account_id BIGINT UNSIGNED NOT NULL, city VARCHAR(50), country CHAR(2));
