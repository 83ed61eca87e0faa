# One Canal topic carries a whole server. Sharded tables merge into one, a filter picks rows for another, a third
# table is created from the source's own types, and whatever no sink names is passed over.
name: shop
kafka:
  brokers: ${KAFKA_BROKERS}
  topics: [binlog]
mysql:
  url: ${MYSQL_URL}
format: canal
sinks:
  - table: all_orders
    source_table: shop_*.orders_*
    key: [shard, id]
    columns: {shard: $source.db}
  - table: large_order_log
    source_table: shop_*.orders_*
    where: record.total >= 1000
    mode: insert
    columns: {shard: $source.db}
  - table: customers
    source_table: crm.customers
    create: true
