CREATE TABLE readings (
    station  VARCHAR(40) NOT NULL,
    taken_at DATETIME NOT NULL,
    celsius  DECIMAL(4, 1),
    remark   VARCHAR(100)
) CHARACTER SET utf8mb4;
