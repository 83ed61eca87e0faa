# Maxwell's events: a bootstrap, a key change, and its spellings of SET, JSON and geometry.
name: places
kafka:
  brokers: ${KAFKA_BROKERS}
  topics: [maxwell]
mysql:
  url: ${MYSQL_URL}
format: maxwell
sinks:
  - table: places
    source_table: guide.places
