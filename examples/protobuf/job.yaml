# Protobuf with a decimal, an enum and a timestamp, by a local schema file. With a registry, write `format: protobuf` and
# `schema_registry: http://host:8081` under `kafka`.
name: payments
kafka:
  brokers: ${KAFKA_BROKERS}
  topics: [payments]
mysql:
  url: ${MYSQL_URL}
format: {type: protobuf, schema_file: payment.proto, message: Payment}
sinks:
  - table: payments
