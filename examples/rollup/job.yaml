# Sales by hour and shop, and a running total for each shop. The job creates both tables. The last record is late, and
# corrects its window.
name: sales
kafka:
  brokers: ${KAFKA_BROKERS}
  topics: [sales]
mysql:
  url: ${MYSQL_URL}
time_zone: Europe/Paris
sinks:
  - table: sales_by_hour
    create: true
    rollup:
      time: sold_at
      every: 1h
      into: hour
      by: [shop]
      set: {sales: count, cents: sum(cents), latest_item: last(item)}
  - table: sales_by_shop
    create: true
    rollup:
      by: [shop]
      set: {sales: count, mean_cents: avg(cents), most_cents: max(cents)}
