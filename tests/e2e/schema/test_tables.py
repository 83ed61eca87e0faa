"""Tables that change, or are made, while the job runs; and databases mirrored by name."""

from datetime import datetime
from decimal import Decimal

import pytest

from harness import Record

QUICK = {"interval": "100ms"}


def types_of(db, table):
    """MariaDB shows a display width after an integer's name, and JSON as longtext."""
    query = "SELECT COLUMN_NAME, DATA_TYPE FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = %s AND TABLE_NAME = %s"
    return dict(db.query(query + " ORDER BY ORDINAL_POSITION", (db.name, table)))


def reasons(db):
    return db.column("SELECT reason FROM lockstep_rejects ORDER BY topic, partition_id, record_offset")


def canal(table, row, types, kind="INSERT", database="shop", key=("id",)):
    return {"database": database, "table": table, "type": kind, "pkNames": key, "mysqlType": types, "data": [row]}


def test_added_widened_and_dropped_columns_are_noticed(kafka, db, job, lockstep):
    db.execute("CREATE TABLE t (id INT, code VARCHAR(2), old INT)")
    spec = job(db, checkpoint=QUICK, sinks=[{"table": "t"}])
    kafka.produce(spec.topic, [{"id": 1, "code": "a", "old": 1}])
    worker = lockstep.spawn("run", spec)
    steps = [
        ("ADD COLUMN note TEXT", {"id": 2, "note": "hi"}),
        ("MODIFY code VARCHAR(9)", {"id": 3, "code": "longer"}),
        ("DROP COLUMN old", {"id": 4, "old": 4}),
    ]
    for landed, (change, record) in enumerate(steps, 1):
        worker.wait_until(lambda landed=landed: db.count("t") == landed)
        db.execute(f"ALTER TABLE t {change}")
        kafka.produce(spec.topic, [record])
    worker.wait_until(lambda: db.count("t") == 4)
    worker.stop()
    assert db.query("SELECT * FROM t ORDER BY id") == [
        (1, "a", None),
        (2, None, "hi"),
        (3, "longer", None),
        (4, None, None),
    ]


def test_text_keeps_its_meaning_when_its_column_changes_character_set(kafka, db, job, lockstep):
    """Text for utf8mb4 may be sent as bytes, which another character set would take without complaint."""
    db.execute("CREATE TABLE t (name VARCHAR(9), note TEXT) CHARSET utf8mb4")
    spec = job(db, checkpoint=QUICK, sinks=[{"table": "t"}])
    worker = lockstep.spawn("run", spec)
    for turn, charset in enumerate(["utf8mb4", "latin1", "utf16", "utf8mb4"], 1):
        db.execute(f"ALTER TABLE t MODIFY name VARCHAR(9) CHARSET {charset}")
        kafka.produce(spec.topic, [{"name": "Zoë", "note": "\0🍵 "}] * 40)
        worker.wait_until(lambda turn=turn: db.count("t") == 40 * turn)
        assert set(db.query("SELECT * FROM t")) == {("Zoë", "\0🍵 ")}
    worker.stop()


def test_ddl_finishes_while_a_window_fills(kafka, db, job, lockstep):
    db.execute("CREATE TABLE t (id INT)")
    spec = job(db, window="1h", log={"level": "debug"}, sinks=[{"table": "t"}])
    kafka.produce(spec.topic, [{"id": 1, "note": "hi"}])
    worker = lockstep.spawn("run", spec)
    worker.wait_for_log('field "note" has no column')
    db.execute("SET SESSION lock_wait_timeout = 20")
    db.execute("ALTER TABLE t ADD COLUMN note TEXT")
    assert db.count("t") == 0
    worker.stop()
    lockstep.run("run", spec, "--until-end")
    assert db.query("SELECT * FROM t") == [(1, "hi")]


def test_a_created_table_fits_its_records(kafka, db, job, lockstep):
    sink = {"table": "t", "create": True, "mode": "upsert", "key": ["sku"], "columns": {"zone": "geo.zone"}}
    spec = job(db, on_bad_record="reject", sinks=[sink])
    first = {"sku": "a", "price": 1, "stock": None, "at": "2031-04-05T06:07:08Z", "ok": True, "geo": {}, "a`b": "x"}
    later = [{"sku": "A", "price": 2.5, "stock": 7, "geo": {"zone": "n"}}, {"sku": "a ", "price": 3}]
    kafka.produce(spec.topic, [Record(None, key="gone"), {"price": 1}, first, *later, {"sku": "b", "price": "dear"}])

    lockstep.run("preview", spec)
    assert db.tables() == []
    lockstep.run("run", spec, "--until-end")

    assert types_of(db, "t") == {
        "sku": "varchar",
        "price": "decimal",
        "stock": "bigint",
        "at": "datetime",
        "ok": "tinyint",
        "a`b": "longtext",
        "zone": "longtext",
    }
    assert db.query("SELECT * FROM t ORDER BY price") == [
        ("a", 1, None, datetime(2031, 4, 5, 6, 7, 8), 1, "x", None),
        ("A", Decimal("2.5"), 7, None, None, None, "n"),
        ("a ", 3, None, None, None, None, None),
    ]
    keyless, wordy = reasons(db)
    assert "part of the key" in keyless
    assert "not a number" in wordy


def test_widening_keeps_what_the_user_gave_a_column(kafka, db, job, lockstep):
    spec = job(db, format="canal", on_bad_record="reject", sinks=[{"table": "t", "create": True}])
    narrow = {"id": "int", "name": "varchar(2)", "size": "enum('s')", "n": "tinyint", "own": "tinyint"}
    kafka.produce(spec.topic, [canal("t", {"id": "1", "name": "a", "size": "1", "n": "1", "own": "1"}, narrow)])
    lockstep.run("run", spec, "--until-end")
    signed = "COMMENT 'lockstep may widen this'"
    db.execute(f"""ALTER TABLE t MODIFY name VARCHAR(2) COLLATE latin1_german2_ci {signed},
        MODIFY size ENUM('s') COLLATE utf8mb4_unicode_ci {signed}, MODIFY n TINYINT INVISIBLE {signed} CHECK (n <> 13),
        MODIFY own TINYINT DEFAULT 7 {signed}""")
    wide = {"id": "int", "name": "varchar(9)", "size": "enum('s','m')", "n": "int", "own": "int"}
    rows = [{"id": "2", "name": "longer", "size": "2", "n": "300"}, {"id": "3", "n": "13"}, {"id": "4", "own": "300"}]
    kafka.produce(spec.topic, [canal("t", row, wide) for row in rows])
    lockstep.run("run", spec, "--until-end")
    assert db.query("SELECT id, name, size, n, own FROM t ORDER BY id") == [
        (1, "a", "s", 1, 1),
        (2, "longer", "m", 300, 7),
    ]
    assert db.query("SELECT COLLATION(name), COLLATION(size) FROM t")[0] == ("latin1_german2_ci", "utf8mb4_unicode_ci")
    assert "n" not in db.dicts("SELECT * FROM t")[0]


def test_a_created_soft_delete_flag_defaults_to_its_opposite(kafka, db, job, lockstep):
    deletes = {"set": {"active": False, "gone": True, "live": 0}}
    spec = job(db, sinks=[{"table": "t", "create": True, "mode": "upsert", "key": ["id"], "deletes": deletes}])
    kafka.produce(spec.topic, [{"id": 1}, {"id": 2}, Record(None, key="2")])
    lockstep.run("run", spec, "--until-end")
    assert db.query("SELECT id, active, gone, live FROM t ORDER BY id") == [(1, 1, 0, 1), (2, 0, 1, 0)]


def test_what_cannot_be_a_column_is_a_bad_record_and_a_users_column_is_left_alone(kafka, db, job, lockstep):
    db.execute("CREATE TABLE t (id TINYINT) CHARSET latin1")
    spec = job(db, on_bad_record="reject", sinks=[{"table": "t", "unknown_fields": "add_column"}])
    too_many = {f"n{number}": number for number in range(1100)}
    too_wide = {f"d{number}": 1.23456789012 for number in range(900)}
    bad = [{"x" * 65: 1}, too_many, too_wide, {"DB_ROW_ID": 1}, {"id": 300}]
    kafka.produce(spec.topic, [{"id": 1, "later": None}, *bad, {"id": 2, "note": "😀"}])
    lockstep.run("run", spec, "--until-end")
    assert types_of(db, "t") == {"id": "tinyint", "note": "longtext"}
    assert db.query("SELECT * FROM t ORDER BY id") == [(1, None), (2, "😀")]
    causes = ["cannot name a new column", "more than 1000 columns", "cannot change", "cannot change", "out of range"]
    assert [cause in reason for cause, reason in zip(causes, reasons(db), strict=True)] == [True] * 5


def test_racing_writers_make_one_table_with_every_column(kafka, db, job, lockstep):
    sink = {"table": "t", "create": True, "unknown_fields": "add_column"}
    spec = job(db, mysql={"writers": 4}, checkpoint=QUICK, sinks=[sink])
    kafka.create_topic(spec.topic, partitions=4)
    amounts = [1, 0.5, 0.123456789012345, 2]
    rows = [{"id": n, "amount": amounts[n % 4], f"own{n % 4}": n, f"all{n // 20}": n} for n in range(40)]
    kafka.produce(spec.topic, [Record(row, partition=row["id"] % 4) for row in rows])
    lockstep.run("run", spec, "--until-end")
    found = [{name: v for name, v in row.items() if v is not None} for row in db.dicts("SELECT * FROM t ORDER BY id")]
    assert found == [row | {"amount": Decimal(str(row["amount"]))} for row in rows]


def test_a_mirror_follows_its_sources_and_keeps_them_apart(kafka, db, job, lockstep):
    sink = {"table": "*", "create": True, "unknown_fields": "add_column", "truncates": "apply"}
    spec = job(db, format="canal", on_bad_record="reject", sinks=[sink])
    narrow = {"id": "int(11)", "total": "decimal(5,2)"}
    wide = {"id": "int(11)", "total": "decimal(9,3)", "day": "date"}
    kafka.produce(
        spec.topic,
        [
            canal("orders", {"id": "1", "total": None}, narrow),
            canal("orders", {"id": "2", "total": "2.50"}, narrow),
            canal("Orders", {"id": "7"}, {"id": "bigint"}),
            canal("orders", {"id": "3", "total": "123456.789", "day": None}, wide),
            canal("orders", {"id": "1", "total": None}, narrow, "DELETE"),
            canal("LOCKSTEP_offsets", {"id": "1"}, narrow),
        ],
    )
    lockstep.run("run", spec, "--until-end")
    stranger = canal("orders", {"id": "2", "total": "9"}, narrow, database="other")
    kafka.produce(spec.topic, [stranger, {"database": "shop", "table": "Orders", "type": "TRUNCATE", "isDdl": True}])
    assert "would merge" in lockstep.run("preview", spec).stdout
    lockstep.run("run", spec, "--until-end")

    assert types_of(db, "orders") == {"id": "int", "total": "decimal", "day": "date"}
    assert db.query("SELECT * FROM orders ORDER BY id") == [(2, Decimal("2.5"), None), (3, Decimal("123456.789"), None)]
    assert db.count("Orders") == 0
    reserved, rival = reasons(db)
    assert "lockstep's own" in reserved
    assert "other.orders" in rival
    assert "would merge with shop.orders" in rival


@pytest.mark.slow
def test_of_two_racing_sources_one_gets_the_table(kafka, db, job, lockstep):
    spec = job(db, format="canal", on_bad_record="reject", mysql={"writers": 2}, sinks=[{"table": "*", "create": True}])
    kafka.create_topic(spec.topic, partitions=2)
    changes = [canal("t", {"id": str(n)}, {"id": "int"}, database=f"shard{n % 2}") for n in range(20)]
    kafka.produce(spec.topic, [Record(change, partition=n % 2) for n, change in enumerate(changes)])
    lockstep.run("run", spec, "--until-end")
    winner = int(db.scalar("SELECT source_database FROM lockstep_mirrored")[-1])
    assert db.column("SELECT id FROM t ORDER BY id") == list(range(winner, 20, 2))
    assert len(reasons(db)) == 10


@pytest.mark.slow
def test_a_source_that_where_leaves_out_claims_no_table_and_a_late_table_is_found(kafka, db, job, lockstep):
    sink = {"table": "*", "where": "meta.source.db == 'shop'"}
    spec = job(db, format="canal", on_bad_record="reject", checkpoint=QUICK, sinks=[sink])
    types = {"id": "int"}
    kafka.produce(spec.topic, [canal("t", {"id": "1"}, types, database="other"), canal("t", {"id": "2"}, types)])
    worker = lockstep.spawn("run", spec)
    worker.wait_until(lambda: "lockstep_rejects" in db.tables() and reasons(db))
    db.execute("CREATE TABLE t (id INT PRIMARY KEY)")
    kafka.produce(spec.topic, [canal("t", {"id": "3"}, types)])
    worker.wait_until(lambda: db.column("SELECT id FROM t") == [3])
    worker.stop()
    (reason,) = reasons(db)
    assert "does not exist" in reason
