# Keeps a copy of a table from Debezium's events, and appends every change to a history table.
# The events have no schema, so the target columns say what a base64 decimal or a count of days means.
name: products
kafka:
  brokers: ${KAFKA_BROKERS}
  topics: [cdc.shop.products]
mysql:
  url: ${MYSQL_URL}
format: debezium
sinks:
  - table: products
  - table: price_history
    mode: insert
    columns:
      position: $offset
      op: $op
      old_price: $before.price
