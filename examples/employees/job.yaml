# Employee records from Kafka into a table without a key, by two-phase commit. `make demo` runs it and breaks it twice.
# For servers of your own: load schema.sql, set the two passwords, and feed it with `lockstep generate`.
name: employees

kafka:
  brokers: ${KAFKA_BROKERS:-127.0.0.1:9092}
  topics: [zzz]
  group: test
  start: latest

mysql:
  url: jdbc:mysql://${MYSQL_ADDRESS:-127.0.0.1:3306}/hr?useUnicode=true&characterEncoding=UTF-8&zeroDateTimeBehavior=convertToNull&useSSL=false&autoReconnect=true&rewriteBatchedStatements=true
  user: ${MYSQL_USER:-etl}
  password: ${MYSQL_PASSWORD:-}

window: 5s

checkpoint:
  interval: 10s
  timeout: 100s
  commit: xa
  # Made on the first run.
  url: mysql://${MYSQL_ADDRESS:-127.0.0.1:3306}/checkpoints
  user: ${CHECKPOINT_USER:-checkpointer}
  password: ${CHECKPOINT_PASSWORD:-}

# Shows each step of each transaction.
log:
  level: debug

sinks:
  - sql: insert into employee_lwn (id, name, password, age, salary, department) values (?, ?, ?, ?, ?, ?)
    params: [id, name, password, age, salary, department]
