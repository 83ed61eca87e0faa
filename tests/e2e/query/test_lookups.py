"""Joins to tables in MySQL: who matches whom, how values are read, the cache, and what happens without the table."""

import random

import pytest

from harness import jdbc_url, text_rows
from shop import TIMED

ON_TIME = "FOR SYSTEM_TIME AS OF e.at"


def test_mysql_matches_keys_for_a_lookup_and_flink_for_a_plain_join(db, script, lockstep):
    db.execute(
        "CREATE TABLE dim (id INT, folded VARCHAR(20) COLLATE utf8mb4_unicode_ci,"
        " latin VARCHAR(20) CHARACTER SET latin1, exact VARCHAR(20) COLLATE utf8mb4_bin, KEY (folded))"
    )
    hostile = "x' OR '1'='1\\"
    rows = [(0, "Café", "Café", "Café"), (1, "?", "?", "?"), (2, hostile, hostile, hostile), (3, None, None, None)]
    db.execute_many("INSERT INTO dim VALUES (%s, %s, %s, %s)", rows)
    db.execute("CREATE TABLE found (way VARCHAR(20), n INT, id INT)")
    sql = script(db)
    keys = ["Café", "CAFÉ", "😀", hostile, None, "Café", "0"]
    sql.source("e", "n INT, k STRING, at AS PROCTIME()", [{"n": n, "k": key} for n, key in enumerate(keys)])
    sql.table("dim", "id INT, folded STRING, latin STRING, exact STRING")
    bounds = {"column": "id", "num": "2", "lower-bound": "1", "upper-bound": "2"}
    sql.table("bounded", "id INT", {"table-name": "dim"} | {f"scan.partition.{name}": bounds[name] for name in bounds})
    sql.table("worded", "id STRING", {"table-name": "dim"})
    sql.table("found", "way STRING, n INT, id INT")
    ways = {
        "folded": (f"dim {ON_TIME} d ON d.folded = e.k", [(0, 0), (1, 0), (3, 2), (5, 0)]),
        "latin": (f"dim {ON_TIME} d ON d.latin = e.k", [(0, 0), (1, 0), (3, 2), (5, 0)]),
        "exact": (f"dim {ON_TIME} d ON d.exact = e.k", [(0, 0), (3, 2), (5, 0)]),
        "two parts": (f"dim {ON_TIME} d ON d.folded = e.k AND d.id = e.n - 1", [(1, 0), (3, 2)]),
        "plain": ("dim d ON d.folded = e.k", [(0, 0), (3, 2), (5, 0)]),
        "plain latin": ("dim d ON d.latin = e.k AND d.id = e.n", [(0, 0)]),
        "no key": ("dim d ON d.id > e.n + 1", [(0, 2), (0, 3), (1, 3)]),
        "bounded scan": ("bounded d ON d.id = e.n", [(1, 1), (2, 2)]),
        "bounded lookup": (f"bounded {ON_TIME} d ON d.id = e.n", [(0, 0), (1, 1), (2, 2), (3, 3)]),
        "text is no zero": (f"worded {ON_TIME} d ON d.id = e.k", [(6, 0)]),
    }
    inserts = [
        f"INSERT INTO found SELECT '{way}', e.n, CAST(d.id AS INT) FROM e JOIN {join};"
        for way, (join, _) in ways.items()
    ]
    lockstep.run("run", sql.write("\n".join(inserts)), "--until-end")

    found = {way: db.query("SELECT n, id FROM found WHERE way = %s ORDER BY n, id", [way]) for way in ways}
    assert found == {way: pairs for way, (_, pairs) in ways.items()}


def test_each_type_is_read_and_serves_as_a_key(db, script, lockstep):
    columns = {  # In MySQL, in the script, what is stored, and what is read.
        "tiny": ("TINYINT(1)", "BOOLEAN", "1", "TRUE"),
        "bits": ("BIT(1)", "BOOLEAN", "0", "FALSE"),
        "huge": ("BIGINT UNSIGNED", "DECIMAL(20, 0)", "18446744073709551615", "18446744073709551615"),
        "price": ("DECIMAL(6, 2)", "DECIMAL(8, 3)", "-1.25", "-1.250"),
        "ratio": ("DOUBLE", "DOUBLE", "1e-7", "1.0E-7"),
        "born": ("DATE", "DATE", "'2020-02-29'", "2020-02-29"),
        "clock": ("TIME", "TIME", "'01:02:03'", "01:02:03"),
        "wall": ("DATETIME(6)", "TIMESTAMP(6)", "'2020-01-01 00:00:00.123456'", "2020-01-01 00:00:00.123456"),
        "instant": ("TIMESTAMP(3) NULL", "TIMESTAMP(3)", "'2020-01-01 20:00:00.5'", "2020-01-02 04:00:00.500"),
        "label": ("ENUM('a', '乙')", "VARCHAR(5)", "'乙'", "乙"),
        "raw": ("VARBINARY(4)", "BYTES", "'a\\\\'", "a\\"),
    }
    db.execute("SET time_zone = '+00:00'")
    db.execute(f"CREATE TABLE dim (id INT PRIMARY KEY, {', '.join(f'{n} {c[0]}' for n, c in columns.items())})")
    db.execute(f"INSERT INTO dim VALUES (1, {', '.join(column[2] for column in columns.values())})")
    db.execute("INSERT INTO dim (id) VALUES (2)")
    db.execute("CREATE TABLE found (name VARCHAR(20), value VARCHAR(40), again INT, plain INT)")
    sql = script(db)
    sql.source("e", "id INT, at AS PROCTIME()", [{"id": 1}, {"id": 2}])
    sql.table("dim", "id INT, " + ", ".join(f"{name} {column[1]}" for name, column in columns.items()))
    sql.table("found", "name STRING, `value` STRING, again INT, plain INT")
    shown = {name: f"CAST(d.{name} AS STRING)" for name in columns} | {"raw": "DECODE(d.raw, 'UTF-8')"}
    inserts = [
        f"INSERT INTO found SELECT '{name}', {shown[name]}, a.id, p.id"
        f" FROM e JOIN dim {ON_TIME} d ON d.id = e.id LEFT JOIN dim {ON_TIME} a ON a.{name} = d.{name}"
        f" LEFT JOIN dim p ON p.{name} = d.{name};"
        for name in columns
    ]
    lockstep.run("run", sql.write("\n".join(inserts), {"table.local-time-zone": "Asia/Shanghai"}), "--until-end")

    expected = [[[name, None, None, None], [name, columns[name][3], "1", "1"]] for name in sorted(columns)]
    assert text_rows(db, "found") == [row for pair in expected for row in pair]


@pytest.mark.parametrize("key", ["", ", PRIMARY KEY (id) NOT ENFORCED"], ids=["keyless", "keyed"])
def test_a_delete_takes_back_what_its_row_once_found(db, script, lockstep, key):
    db.execute("CREATE TABLE dim (item INT, tag INT, KEY (item))")
    db.execute("CREATE TABLE totals (way VARCHAR(9), tag INT, ids BIGINT, PRIMARY KEY (way, tag))")
    sql = script(db)
    columns = f"id INT, item INT, place BIGINT METADATA FROM 'offset' VIRTUAL, at AS PROCTIME(){key}"
    sql.source("e", columns, options={"format": "debezium-json"})
    sql.table("dim", "item INT, tag INT")
    sql.table("totals", "way STRING, tag INT, ids BIGINT, PRIMARY KEY (way, tag) NOT ENFORCED")
    ways = {  # The rows, and the tags that one of them gives from its own fields and the tags of its item.
        "inner": (
            f"SELECT id, tag FROM e JOIN dim {ON_TIME} d ON d.item = e.item AND tag <> id",
            lambda row, tags: [tag for tag in tags if tag != row["id"]],
        ),
        "left": (
            "SELECT id, COALESCE(tag, -1) AS tag FROM e LEFT JOIN dim d ON d.item = e.item",
            lambda row, tags: tags or [-1],
        ),
        "in": ("SELECT id, 0 AS tag FROM e WHERE item IN (SELECT item FROM dim)", lambda row, tags: [0] * bool(tags)),
        "not": (
            "SELECT id, 0 AS tag FROM e WHERE NOT EXISTS (SELECT 1 FROM dim WHERE item = e.item)",
            lambda row, tags: [0] * (not tags),
        ),
        "place": ("SELECT id, CAST(place AS INT) AS tag FROM e", lambda row, tags: [row["place"]]),
    }
    totals = "INSERT INTO totals SELECT '{}', tag, SUM(CAST(id AS BIGINT)) FROM ({}) GROUP BY tag;"
    sql.write("\n".join(totals.format(way, rows) for way, (rows, _) in ways.items()))
    chance, standing, place = random.Random(1), {}, 0
    for items in (range(first, first + 5) for first in range(0, 20, 5)):  # New ones, so that no update is idle.
        dim = {item: [chance.randrange(4) for _ in range(chance.choice([0, 0, 1, 3]))] for item in range(20)}
        db.execute("DELETE FROM dim")
        db.execute_many("INSERT INTO dim VALUES (%s, %s)", [(item, tag) for item in dim for tag in dim[item]])
        changes = []
        for number in (chance.randrange(1, 25) for _ in range(30)):
            before, _ = standing.pop(number, (None, None))
            after = None
            if before is None or chance.random() < 0.5:
                after = {"id": number, "item": chance.choice(items), "place": place}
                standing[number] = (after, dim[after["item"]])
            changes.append({"op": "u" if before and after else "c" if after else "d", "before": before, "after": after})
            place += 1
        sql.produce("e", changes)
        lockstep.run("run", sql, "--until-end")

        expected = {}
        for way, (_, tags_of) in ways.items():
            for row, tags in standing.values():
                for tag in tags_of(row, tags):
                    expected[way, tag] = expected.get((way, tag), 0) + row["id"]
        assert {(way, tag): ids for way, tag, ids in db.query("SELECT * FROM totals")} == expected


def enriching(script, db, dim_db, options=None, records=()):
    db.execute("CREATE TABLE found (n INT, name VARCHAR(20))")
    sql = script(db)
    sql.source("e", "n INT, id INT, at AS PROCTIME()", records)
    sql.table("dim", "id INT, name STRING", options, db=dim_db)
    sql.table("found", "n INT, name STRING")
    return sql.write(f"INSERT INTO found SELECT e.n, d.name FROM e LEFT JOIN dim {ON_TIME} d ON d.id = e.id")


def test_one_query_serves_many_keys_and_the_cache_saves_the_next(mysql_db, mariadb_db, script, proxy, lockstep):
    mariadb_db.execute("CREATE TABLE dim (id INT PRIMARY KEY, name VARCHAR(20))")
    mariadb_db.execute("INSERT INTO dim SELECT seq, 'old' FROM seq_1_to_500")
    link = proxy(mariadb_db)
    options = {
        "url": jdbc_url(mariadb_db, link.port),
        "lookup.cache": "PARTIAL",
        "lookup.partial-cache.max-rows": "400",
        "lookup.partial-cache.cache-missing-key": "false",
    }
    sql = enriching(script, mysql_db, mariadb_db, options, [{"n": n, "id": n} for n in range(1, 502)])
    worker = lockstep.spawn("run", sql)
    worker.wait_until(lambda: mysql_db.count("found") == 501)
    assert mysql_db.count("found", "name = 'old'") == 500
    assert 1 <= sum("`dim` t" in statement for statement in link.statements) <= 5

    mariadb_db.execute("REPLACE INTO dim SELECT seq, 'new' FROM seq_1_to_501")
    link.cut()  # As the server does with an idle session.
    sql.produce("e", [{"n": 1000 + key, "id": key} for key in (500, 1, 501)])
    worker.wait_until(lambda: mysql_db.count("found") == 504)
    assert mysql_db.query("SELECT * FROM found WHERE n > 1000 ORDER BY n") == [
        (1001, "new"),
        (1500, "old"),
        (1501, "new"),
    ]
    worker.stop()
    assert "looking up" not in worker.log


def test_without_its_table_a_job_waits_and_writes_nothing(mysql_db, mariadb_db, script, proxy, lockstep):
    mariadb_db.execute("CREATE TABLE dim (id INT PRIMARY KEY, name VARCHAR(20)) SELECT 1 id, 'one' name")
    link = proxy(mariadb_db)
    sql = enriching(script, mysql_db, mariadb_db, {"url": jdbc_url(mariadb_db, link.port)}, [{"n": 1, "id": 1}])
    worker = lockstep.spawn("run", sql)
    worker.wait_until(lambda: mysql_db.count("found") == 1)

    link.refuse()
    mariadb_db.execute("RENAME TABLE dim TO away")
    sql.produce("e", [{"n": 2, "id": 1}])
    worker.wait_for_log("looking up `dim`")
    link.heal()
    worker.wait_for_log("dim does not exist")
    assert mysql_db.count("found") == 1
    mariadb_db.execute("RENAME TABLE away TO dim")
    worker.wait_until(lambda: mysql_db.count("found") == 2)
    assert mysql_db.query("SELECT * FROM found ORDER BY n") == [(1, "one"), (2, "one")]

    silence = link.on("`dim` t", "delay")
    sql.produce("e", [{"n": 3, "id": 1}])
    silence.wait()
    worker.stop(timeout=5)
    assert mysql_db.count("found") == 2
    assert mariadb_db.password not in worker.log


def test_check_names_a_missing_column_index_and_grant(db, new_db, script, lockstep):
    other = new_db(db.flavour)
    other.execute("CREATE TABLE dim (id INT, nmae VARCHAR(20))")
    sql = enriching(script, db, other)
    assert "Did you mean `nmae`?" in lockstep.run("check", sql, expect=2).stdout
    other.execute("ALTER TABLE dim RENAME COLUMN nmae TO name")
    assert "no index serves `id`" in lockstep.run("check", sql).stdout
    other.execute(f"REVOKE SELECT ON `{other.name}%`.* FROM {other.account}")
    assert f"GRANT SELECT ON `{other.name}`.`dim`" in lockstep.run("check", sql, expect=2).stdout


def test_a_lookup_s_condition_sees_the_watermark_of_its_own_row(mysql_db, script, lockstep):
    mysql_db.execute("CREATE TABLE dim (id INT, s INT, KEY (id))")
    mysql_db.execute("INSERT INTO dim VALUES (1, 10), (1, 12), (1, 14)")
    mysql_db.execute("CREATE TABLE found (ms BIGINT, s INT)")
    sql, records = script(mysql_db), [{"id": 1, "ms": ms} for ms in (10_000, 12_000, 14_000)]
    sql.source("e", f"id INT, at AS PROCTIME(), {TIMED}", records, partitions=1)
    sql.table("dim", "id INT, s INT")
    sql.table("found", "ms BIGINT, s INT")
    condition = "d.id = e.id AND d.s = SECOND(CURRENT_WATERMARK(e.ts))"
    sql.write(f"INSERT INTO found SELECT ms, s FROM e LEFT JOIN dim {ON_TIME} d ON {condition}")
    lockstep.run("run", sql, "--until-end")
    assert mysql_db.query("SELECT * FROM found ORDER BY ms") == [(10_000, None), (12_000, 10), (14_000, 12)]


def test_a_row_that_its_type_cannot_hold_makes_the_record_bad(mysql_db, script, lockstep):
    mysql_db.execute("CREATE TABLE dim (id INT PRIMARY KEY, name BLOB)")
    mysql_db.execute("INSERT INTO dim VALUES (1, 'one'), (2, x'ff')")
    sql = enriching(script, mysql_db, mysql_db, records=[{"n": 1, "id": 1}, {"n": 2, "id": 2}])
    assert "`name` that cannot be read as STRING" in lockstep.run("run", sql, "--until-end", expect=3).log
    assert mysql_db.query("SELECT * FROM found") == [(1, "one")]


@pytest.mark.parametrize("commit", ["atomic", "xa"])
def test_a_script_may_look_up_its_own_sink(commit, mysql_db, script, lockstep):
    mysql_db.execute("CREATE TABLE seen (id INT PRIMARY KEY, times INT)")
    sql = script(mysql_db)
    sql.source("e", "id INT, at AS PROCTIME()")
    sql.table("seen", "id INT, times INT, PRIMARY KEY (id) NOT ENFORCED")
    sql.write(
        f"INSERT INTO seen SELECT e.id, COALESCE(s.times, 0) + 1 FROM e LEFT JOIN seen {ON_TIME} s ON s.id = e.id",
        {"lockstep.checkpoint.commit": commit, "lockstep.window": "50ms", "lockstep.checkpoint.interval": "50ms"},
    )
    worker = lockstep.spawn("run", sql)
    for times in (1, 2, 3):
        sql.produce("e", [{"id": 7}])
        worker.wait_until(lambda times=times: mysql_db.query("SELECT * FROM seen") == [(7, times)])
    worker.stop()


@pytest.mark.slow
def test_many_matches_are_taken_a_few_records_at_a_time(mariadb_db, script, lockstep):
    mariadb_db.execute("CREATE TABLE dim (id INT, v INT, KEY (id)) SELECT 1 id, seq v FROM seq_1_to_2000")
    mariadb_db.execute("CREATE TABLE found (n INT PRIMARY KEY, total BIGINT)")
    sql = script(mariadb_db)
    sql.source("e", "n INT, id INT, at AS PROCTIME()", [{"n": n, "id": 1} for n in range(1000)])
    sql.table("dim", "id INT, v INT")
    sql.table("found", "n INT, total BIGINT")
    sql.write(f"INSERT INTO found SELECT e.n, SUM(d.v) FROM e JOIN dim {ON_TIME} d ON d.id = e.id GROUP BY e.n")
    lockstep.run("run", sql, "--until-end")
    assert mariadb_db.count("found", f"total = {sum(range(2001))}") == 1000
