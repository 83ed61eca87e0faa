-- A keyed hash hides the password from the table's readers. Choose your own key, and keep this file private.
local key = "replace this key"

return function(record)
  if record.test then
    return
  end
  record.password = hash.hmac_sha256(record.password, key)
  record.email = record.email and record.email:lower()

  local rows = {to_sink("accounts", record)}
  for _, address in ipairs(record.addresses or {}) do
    address.account_id = record.id
    table.insert(rows, to_sink("addresses", address))
  end
  return rows
end
