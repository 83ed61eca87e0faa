"""Seeded random changes to tables that have every MySQL column type between them."""

import contextlib
import datetime
import json
import random
from collections.abc import Callable

import pymysql

from harness import Database

Maker = Callable[[random.Random], str]  # Gives an SQL expression.

CHARACTERS = "abXY019 _%'\"\\,\n\t\0éß茶🍵"


def integer(low: int, high: int) -> Maker:
    return lambda rng: str(rng.choice([low, high, max(low, 0), rng.randint(low, high)]))


def signed(bits: int) -> Maker:
    return integer(-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)


def unsigned(bits: int) -> Maker:
    return integer(0, 2**bits - 1)


def decimal(digits: int, scale: int) -> Maker:
    def make(rng: random.Random) -> str:
        text = integer(0, 10**digits - 1)(rng).zfill(digits + 1)
        return f"'{rng.choice('+-')}{text[: len(text) - scale]}.{text[len(text) - scale :]}'"

    return make


def literal(text: str) -> str:
    return f"_utf8mb4 X'{text.encode().hex()}'"


def text(most: int) -> Maker:
    return lambda rng: literal("".join(rng.choices(CHARACTERS, k=rng.randint(0, most))))


def binary(most: int) -> Maker:
    return lambda rng: f"X'{rng.randbytes(rng.randint(0, most)).hex()}'"


def moment(first: str, last: str, length: int) -> Maker:
    """`length` is how much of "YYYY-MM-DD hh:mm:ss.ffffff" to keep."""
    start, end = datetime.datetime.fromisoformat(first), datetime.datetime.fromisoformat(last)

    def make(rng: random.Random) -> str:
        chosen = rng.choice([start, end, start + (end - start) * rng.random()])
        return f"'{chosen.isoformat(' ', 'microseconds')[:length]}'"

    return make


def span(rng: random.Random) -> str:
    sign, hours = rng.choice(["", "-"]), rng.randint(1, 837)
    return f"'{sign}{hours}:{rng.randrange(60)}:{rng.randrange(60)}.{rng.randrange(10**6):06}'"


def one_of(*choices: str) -> Maker:
    return lambda rng: rng.choice(choices)


def document(rng: random.Random) -> str:
    inner = {"n": rng.randint(-(2**63), 2**63 - 1), "t": "".join(rng.choices(CHARACTERS, k=4)), "list": [1.5, None]}
    return literal(json.dumps(rng.choice([inner, [inner, True], "text", 7, {}])))


def shape(template: str, srid: int = 0) -> Maker:
    return lambda rng: f"ST_GeomFromText('{template.format(rng.randint(1, 80), rng.randint(1, 80) / 8)}', {srid})"


EVERY_TYPE: dict[str, Maker] = {
    "TINYINT": signed(8),
    "TINYINT UNSIGNED": unsigned(8),
    "SMALLINT": signed(16),
    "SMALLINT UNSIGNED": unsigned(16),
    "MEDIUMINT": signed(24),
    "MEDIUMINT UNSIGNED": unsigned(24),
    "INT DEFAULT 7": signed(32),
    "INT UNSIGNED": unsigned(32),
    "BIGINT": signed(64),
    "BIGINT UNSIGNED": unsigned(64),
    "BOOLEAN": unsigned(1),
    "DECIMAL(10,2)": decimal(10, 2),
    "DECIMAL(65,30)": decimal(65, 30),
    "DECIMAL(65,0)": decimal(65, 0),
    "FLOAT": lambda rng: f"{rng.uniform(-9, 9):.4f}e{rng.randint(-30, 30)}",  # A snapshot reads six digits.
    "DOUBLE": lambda rng: f"{rng.uniform(-9, 9):.17f}e{rng.randint(-300, 300)}",
    "BIT(1)": unsigned(1),
    "BIT(13)": unsigned(13),
    "BIT(64)": unsigned(64),
    "CHAR(5)": text(5),
    "VARCHAR(40)": text(40),
    "VARCHAR(8) CHARACTER SET latin1": one_of("''", "'plain'", "'éß'"),
    "TINYTEXT": text(60),
    "TEXT": text(300),
    "MEDIUMTEXT": text(300),
    "LONGTEXT": text(3000),
    "BINARY(6)": binary(6),
    "VARBINARY(40)": binary(40),
    "TINYBLOB": binary(255),
    "BLOB": binary(300),
    "MEDIUMBLOB": binary(300),
    "LONGBLOB": binary(3000),
    "ENUM('small','2','1','LARGE')": integer(1, 4),
    "SET('a','b','c')": unsigned(3),
    "JSON": document,
    "YEAR": integer(1901, 2155),
    "DATE": moment("1000-01-01", "9999-12-31", 10),
    "TIME(6)": span,
    "TIME": one_of("'00:00:00'", "'838:59:59'", "'-838:59:59'", "'12:34:56'"),
    "DATETIME": moment("1000-01-01", "9999-12-31 23:59:59", 19),
    "DATETIME(3)": moment("1000-01-01", "9999-12-31 23:59:59.999", 23),
    "DATETIME(6)": moment("1000-01-01", "9999-12-31 23:59:59.999999", 26),
    "TIMESTAMP": moment("1970-01-01 00:00:01", "2038-01-19 03:14:07", 19),
    "TIMESTAMP(6)": moment("1970-01-01 00:00:01", "2038-01-19 03:14:07.999999", 26),
    "POINT": shape("POINT({0} {1})", srid=4326),
    "LINESTRING": shape("LINESTRING(0 0, {0} {1})"),
    "POLYGON": shape("POLYGON((0 0, {0} 0, 0 {1}, 0 0))"),
    "MULTIPOINT": shape("MULTIPOINT(0 0, {0} {1})"),
    "MULTILINESTRING": shape("MULTILINESTRING((0 0, {0} {1}))"),
    "MULTIPOLYGON": shape("MULTIPOLYGON(((0 0, {0} 0, 0 {1}, 0 0)))"),
    "GEOMETRYCOLLECTION": shape("GEOMETRYCOLLECTION(POINT({0} {1}))"),
    "GEOMETRY": shape("LINESTRING({1} 0, {0} {1})"),
}

Columns = dict[str, tuple[str, Maker]]  # By name: the type and what makes its values.


class Workload:
    """Every table has a column `id` with few values, so that changes often meet the same rows."""

    def __init__(self, source: Database, rng: random.Random) -> None:
        self.source = source
        self.rng = rng
        wide: Columns = {
            f"c{i}_{kind.split('(')[0].split()[0].lower()}": (kind, EVERY_TYPE[kind])
            for i, kind in enumerate(EVERY_TYPE)
        }
        identity: Columns = {"id": ("INT NOT NULL", lambda rng: str(rng.randrange(60)))}
        code: Columns = {"code": ("VARCHAR(10) NOT NULL", one_of("'a'", "'b'", "'茶'"))}
        self.keys = {"every_type": ["id"], "composite": ["code", "id"], "keyless": [], "emptied": ["id"]}
        self.tables: dict[str, Columns] = {
            "every_type": identity | wide,
            "composite": identity | code | {"total": ("DECIMAL(10,2)", decimal(10, 2))},
            "keyless": identity | {"note": ("VARCHAR(10)", one_of("'x'", "'X'", "'x '"))},
            "emptied": identity | {"note": ("TEXT", text(10))},
        }
        for table, columns in self.tables.items():
            parts = [f"{name} {kind}" for name, (kind, _) in columns.items()]
            parts += [f"PRIMARY KEY ({', '.join(self.keys[table])})"] if self.keys[table] else []
            source.execute(f"CREATE TABLE {table} ({', '.join(parts)})")

    def _assignments(self, table: str, names: list[str]) -> str:
        def value(name: str) -> str:
            kind, make = self.tables[table][name]
            return "NULL" if "NOT NULL" not in kind and self.rng.random() < 0.15 else make(self.rng)

        return ", ".join(f"{name} = {value(name)}" for name in names)

    def insert(self, table: str) -> None:
        with contextlib.suppress(pymysql.IntegrityError):  # The key is taken.
            self.source.execute(f"INSERT INTO {table} SET {self._assignments(table, list(self.tables[table]))}")

    def step(self) -> None:
        table = self.rng.choice(["every_type", *self.tables])
        names, low, dice = list(self.tables[table]), self.rng.randrange(60), self.rng.random()
        chosen = f"WHERE id BETWEEN {low} AND {low + self.rng.randrange(3)} LIMIT 2"
        if dice < 0.5:
            self.insert(table)
        elif dice < 0.85:
            changed = self.rng.sample(names, self.rng.randint(1, len(names)))  # The key too, now and then.
            with contextlib.suppress(pymysql.IntegrityError):
                self.source.execute(f"UPDATE {table} SET {self._assignments(table, changed)} {chosen}")
        elif dice < 0.98 or table != "emptied":
            self.source.execute(f"DELETE FROM {table} {chosen}")
        else:
            self.source.execute(f"TRUNCATE {table}")

    def add_column(self) -> None:
        table, kind = self.rng.choice(list(self.tables)), self.rng.choice(["BIGINT", "DATETIME(3)", "VARCHAR(40)"])
        name = f"added_{len(self.tables[table])}"
        self.source.execute(f"ALTER TABLE {table} ADD COLUMN {name} {kind}")
        self.tables[table][name] = (kind, EVERY_TYPE[kind])
        self.source.execute(f"UPDATE {table} SET {name} = {EVERY_TYPE[kind](self.rng)} LIMIT 3")
