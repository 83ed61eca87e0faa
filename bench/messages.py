"""Writes a workload's changes as Kafka messages, in each format. No text in a workload needs escaping."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from workloads import Row, Workload, is_integer

Encoder = Callable[[str, Row], tuple[bytes | None, bytes]]  # An operation and a row give a key and a value.

_SOURCE = '{"connector":"mysql","name":"hr","ts_ms":1933135200000,"db":"hr","table":"t","file":"b.000001","pos":4}'
_INSERT_EVENTS = {
    "canal": '{"database":"hr","table":"t","type":"INSERT","isDdl":false,"pkNames":["id"],"old":null,"data":[%s]}',
    "maxwell": '{"database":"hr","table":"t","type":"insert","ts":1933135200,"xid":1,"data":%s}',
    "ogg": '{"table":"hr.t","op_type":"I","op_ts":"2031-04-05 06:00:00.000000","primary_keys":["id"],"after":%s}',
}


def _object_template(workload: Workload, quote_numbers: bool = False) -> str:
    members = (
        f'"{name}":%d' if is_integer(kind) and not quote_numbers else f'"{name}":"%s"'
        for name, kind in workload.fields.items()
    )
    return "{" + ",".join(members) + "}"


def _varint(number: int) -> bytes:
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)
    return bytes(out)


def _avro_value(value: int | str) -> bytes:
    if isinstance(value, int):
        return _varint(value << 1)
    text = value.encode()
    return _varint(len(text) << 1) + text


def _protobuf_field(number: int, value: int | str) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    text = value.encode()
    return _varint(number << 3 | 2) + _varint(len(text)) + text


def _debezium(template: str) -> Encoder:
    def encode(operation: str, row: Row) -> tuple[bytes, bytes]:
        image = template % row
        before, after = "null" if operation == "c" else image, "null" if operation == "d" else image
        value = f'{{"before":{before},"after":{after},"source":{_SOURCE},"op":"{operation}","ts_ms":1933135200000}}'
        return b'{"id":%d}' % row[0], value.encode()

    return encode


def encoder(workload: Workload) -> Encoder:
    template = _object_template(workload, quote_numbers=workload.format == "canal")
    match workload.format:
        case "json":  # A broken record lacks its closing brace.
            return lambda operation, row: (None, (template % row)[: -1 if operation == "broken" else None].encode())
        case "csv":
            return lambda _, row: (None, ",".join(map(str, row)).encode())
        case "avro":
            return lambda _, row: (None, b"".join(map(_avro_value, row)))
        case "protobuf":
            return lambda _, row: (None, b"".join(_protobuf_field(*field) for field in enumerate(row, 1)))
        case "debezium":
            return _debezium(template)
    event = _INSERT_EVENTS[workload.format] % template
    return lambda _, row: (None, (event % row).encode())


def format_settings(workload: Workload, folder: Path) -> dict[str, Any]:
    """The job's `format`. It writes the schema file that this names."""
    types = {name: is_integer(kind) for name, kind in workload.fields.items()}
    if workload.format == "csv":
        return {"type": "csv", "columns": list(types)}
    if workload.format == "avro":
        path = folder / "row.avsc"
        fields = [{"name": name, "type": "long" if whole else "string"} for name, whole in types.items()]
        path.write_text(json.dumps({"type": "record", "name": "Row", "fields": fields}))
    elif workload.format == "protobuf":
        path = folder / "row.proto"
        lines = (f"{'int64' if types[name] else 'string'} {name} = {number};" for number, name in enumerate(types, 1))
        path.write_text(f'syntax = "proto3"; message Row {{ {" ".join(lines)} }}')
    else:
        return {"type": workload.format}
    return {"type": workload.format, "schema_file": str(path)}


def _struct(name: str, fields: list[dict[str, Any]], **more: Any) -> dict[str, Any]:
    return {"type": "struct", "name": name, "fields": fields, **more}


def _wrapper(schema: dict[str, Any]) -> bytes:
    return b'{"schema":%s,"payload":%%s}' % json.dumps(schema, separators=(",", ":")).encode()


def connect_encoder(workload: Workload) -> Encoder:
    """The same messages as {schema, payload}, without which Kafka Connect's JDBC sink takes no JSON."""
    fields = [{"field": name, "type": "int64" if is_integer(t) else "string"} for name, t in workload.fields.items()]
    schema = _struct("hr.t.Value", fields)
    if workload.format == "debezium":
        images = [schema | {"field": name, "optional": True} for name in ("before", "after")]
        source = [{"field": name, "type": "string"} for name in ("connector", "name", "db", "table")]
        rest = [_struct("Source", source, field="source"), {"field": "op", "type": "string"}]
        schema = _struct("hr.t.Envelope", images + rest)
    plain, key_wrapper, value_wrapper = encoder(workload), _wrapper(_struct("hr.t.Key", fields[:1])), _wrapper(schema)

    def encode(operation: str, row: Row) -> tuple[bytes | None, bytes]:
        key, value = plain(operation, row)
        return key and key_wrapper % key, value_wrapper % value

    return encode
