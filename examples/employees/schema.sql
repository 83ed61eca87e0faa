-- In the database hr. It has no key, so that nothing hides a duplicate.
CREATE TABLE employee_lwn (
    id BIGINT,
    name VARCHAR(50),
    password VARCHAR(50),
    age INT,
    salary INT,
    department VARCHAR(20)
) ENGINE = InnoDB DEFAULT CHARSET = utf8mb4;
