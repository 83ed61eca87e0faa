CREATE TABLE products (
    id          INT PRIMARY KEY,
    name        VARCHAR(40) NOT NULL,
    price       DECIMAL(8, 2) NOT NULL,
    launched    DATE,
    description TEXT
);

CREATE TABLE price_history (
    position  BIGINT NOT NULL,
    op        VARCHAR(10) NOT NULL,
    id        INT NOT NULL,
    price     DECIMAL(8, 2),
    old_price DECIMAL(8, 2)
);
