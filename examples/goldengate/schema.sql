CREATE TABLE invoices (
    id        INT PRIMARY KEY,
    amount    DECIMAL(10, 2) NOT NULL,
    issued_at DATETIME(3) NOT NULL,
    state     VARCHAR(10) NOT NULL
);
