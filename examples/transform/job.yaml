# A Lua transform masks `password`, drops test accounts and sends each address to a table of its own. `where` and
# `expr` are Lua too.
name: accounts
kafka:
  brokers: ${KAFKA_BROKERS}
  topics: [accounts]
mysql:
  url: ${MYSQL_URL}
transform: clean.lua
sinks:
  - table: accounts
    columns:
      yearly: {expr: record.monthly * 12}
  - table: addresses
    where: record.country ~= null
