# Mirrors the database `shop` from a Canal topic. The job creates each table with the source's types and key, and adds
# the column that the source gains on the way.
name: shop_mirror
kafka:
  brokers: ${KAFKA_BROKERS}
  topics: [binlog]
mysql:
  url: ${MYSQL_URL}
format: canal
sinks:
  - table: "*"
    source_table: shop.*
    create: true
    unknown_fields: add_column
