# CSV as a European spreadsheet writes it: semicolons, day-first dates, and a word for a missing value.
name: readings
kafka:
  brokers: ${KAFKA_BROKERS}
  topics: [readings]
mysql:
  url: ${MYSQL_URL}
format:
  type: csv
  columns: [station, taken_at, celsius, remark]
  separator: ";"
  null_text: n/a
sinks:
  - table: readings
    columns:
      taken_at: {format: "%d/%m/%Y %H:%M"}
