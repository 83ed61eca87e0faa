CREATE TABLE payments (id BIGINT PRIMARY KEY, amount DECIMAL(12,2), state VARCHAR(10), paid_at DATETIME(3), note TEXT);
