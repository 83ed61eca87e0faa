CREATE TABLE all_orders (
    shard VARCHAR(20),
    id    INT,
    total DECIMAL(10, 2) NOT NULL,
    state ENUM('new', 'paid', 'sent') NOT NULL,
    PRIMARY KEY (shard, id)
);

CREATE TABLE large_order_log (
    shard VARCHAR(20) NOT NULL,
    id    INT NOT NULL,
    total DECIMAL(10, 2) NOT NULL,
    state VARCHAR(10) NOT NULL
);
