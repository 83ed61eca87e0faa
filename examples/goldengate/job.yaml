# Oracle GoldenGate's events. Its names are in upper case, and an update holds only the key and what changed.
name: invoices
kafka:
  brokers: ${KAFKA_BROKERS}
  topics: [ledger]
mysql:
  url: ${MYSQL_URL}
format: ogg
sinks:
  - table: invoices
    source_table: ledger.invoices
