"""A delete from a change stream removes what its row gave, even if it holds nothing but the key."""

import pytest

ROWS = [{"id": n, "shop": f"s{n}", "paid": n, "tags": [n, n + 10]} for n in (1, 2, 3)]
COLUMNS = "id INT, shop STRING, paid INT, tags ARRAY<INT>, origin STRING METADATA FROM 'value.source.table' VIRTUAL"
BY_ID = ", PRIMARY KEY (id) NOT ENFORCED"
WIDER = ", PRIMARY KEY (id, n) NOT ENFORCED"
WAYS = {  # The sink's declared key, its key in MySQL, the query, and what stays once row 1 is deleted.
    "filtered": (BY_ID, "id", "SELECT id, paid FROM e WHERE shop <> '' AND paid BETWEEN 1 AND 2", [(2, 2)]),
    "divided": (BY_ID, "id", "SELECT id, 6 / paid FROM e", [(2, 3), (3, 2)]),
    "mixed": (BY_ID, "id", "SELECT id, paid FROM e WHERE origin = 'sales' AND id < 3 AND paid > 0", [(2, 2)]),
    "wider_key": (WIDER, "id, n", "SELECT id, paid FROM e", [(2, 2), (3, 3)]),
    "other_key": ("", "n", "SELECT id, paid FROM e", [(2, 2), (3, 3)]),
    "negated": (BY_ID, "id", "SELECT id, paid FROM e WHERE NOT (id = 3 OR paid < 1)", [(2, 2)]),
    "wider_filtered": (WIDER, "id, n", "SELECT id, paid FROM e WHERE paid > 0", [(2, 2), (3, 3)]),
    "by_lookup": (BY_ID, "id", "SELECT e.id, d.n FROM e JOIN one d ON d.n = 6 / paid", [(2, 3)]),
    "unnested": ("", "id, n", "SELECT id, t FROM e, UNNEST(tags) AS u (t) WHERE id < 3", [(2, 2), (2, 12)]),
    "looked_up": ("", "id, n", "SELECT id, d.n FROM e JOIN dim d ON d.shop = e.shop", [(2, 7), (2, 8)]),
}


def change(connector, before, after, table="sales"):
    op = "u" if before and after else "c" if after else "d"
    return {"op": op, "before": before, "after": after, "source": {"connector": connector, "table": table}}


@pytest.mark.parametrize(
    ("connector", "before"),
    [("postgresql", {"id": 1, "shop": "new", "paid": 0, "tags": []}), ("mysql", {"id": 1})],
    ids=["filled with zeros and defaults", "left out"],
)
def test_a_delete_needs_only_its_key(mysql_db, script, lockstep, connector, before):
    db = mysql_db
    db.execute("CREATE TABLE dim (shop VARCHAR(9), n INT)")
    db.execute("INSERT INTO dim VALUES ('s1', 5), ('s1', 6), ('s2', 7), ('s2', 8)")
    db.execute("CREATE TABLE one (n INT PRIMARY KEY)")
    db.execute("INSERT INTO one VALUES (3), (6)")
    sql = script(db)
    sql.table("one", "n INT, PRIMARY KEY (n) NOT ENFORCED")
    sql.source("e", COLUMNS + BY_ID, [change(connector, None, row) for row in ROWS], {"format": "debezium-json"})
    sql.table("dim", "shop STRING, n INT")
    for way, (declared, key, _, _) in WAYS.items():
        db.execute(f"CREATE TABLE {way} (id INT, n INT, PRIMARY KEY ({key}))")
        sql.table(way, "id INT, n INT" + declared)
    sql.write("\n".join(f"INSERT INTO {way} {select};" for way, (_, _, select, _) in WAYS.items()))
    lockstep.run("run", sql, "--until-end")
    db.execute("UPDATE dim SET n = n + 100 WHERE shop = 's1'")
    sql.produce("e", [change(connector, before | {"id": n}, None) for n in (1, 1, 77)])
    lockstep.run("run", sql, "--until-end")

    left = {way: db.query(f"SELECT * FROM {way} ORDER BY 1, 2") for way in WAYS}
    assert left == {way: rows for way, (_, _, _, rows) in WAYS.items()}


def test_what_a_delete_does_say_is_still_filtered_and_needs_no_state(mysql_db, script, lockstep):
    mysql_db.execute("CREATE TABLE kept (id INT PRIMARY KEY, n INT)")
    sql = script(mysql_db)
    sql.source("e", COLUMNS + BY_ID, [change("mysql", None, row) for row in ROWS], {"format": "debezium-json"})
    sql.table("kept", "id INT, n INT" + BY_ID)
    either = "origin = 'sales' AND paid > 0 OR NOT (origin <> 'web' OR paid < 5)"
    sql.write(f"INSERT INTO kept SELECT id, paid FROM e WHERE {either};")
    lockstep.run("run", sql, "--until-end")
    others = [
        change("postgresql", {"id": 1, "paid": 0}, None, table="refunds"),
        change("mysql", {"id": 2, "paid": -2}, None),
        change("postgresql", {"id": 3, "paid": -3}, {"id": 3, "paid": -4}),
    ]
    sql.produce("e", others)
    lockstep.run("run", sql, "--until-end")

    assert mysql_db.query("SELECT * FROM kept ORDER BY id") == [(1, 1), (2, 2), (3, 3)]
    assert "state:" not in lockstep.run("explain", sql).stdout


@pytest.mark.parametrize(
    ("key", "setting", "where", "events", "left"),
    [
        (BY_ID, "", "WHERE paid > 0", [change("mysql", {"id": 1}, {"id": 9, "paid": 1})], [2, 3, 9]),
        (BY_ID, "", "WHERE paid > 0", [change("mysql", {"id": 1}, {"id": 1, "paid": -1})], [2, 3]),
        (
            BY_ID,
            "SET 'lockstep.sources.e.format.full_old_rows' = 'true';",
            "WHERE paid > 0",
            [change("postgresql", {"id": 1, "paid": -5}, None), change("postgresql", ROWS[1], None)],
            [1, 3],
        ),
        ("", "", "", [change("mysql", None, ROWS[0]), change("mysql", {"id": 1}, None)], [2, 3]),
    ],
    ids=["a new key", "no longer wanted", "whole old rows", "no declared key"],
)
def test_which_rows_stay(mysql_db, script, lockstep, key, setting, where, events, left):
    mysql_db.execute("CREATE TABLE kept (id INT PRIMARY KEY, n INT)")
    sql = script(mysql_db)
    sql.source("e", COLUMNS + key, [change("mysql", None, row) for row in ROWS], {"format": "debezium-json"})
    sql.table("kept", "id INT, n INT" + key)
    sql.write(f"{setting} INSERT INTO kept SELECT id, paid FROM e {where};")
    lockstep.run("run", sql, "--until-end")
    sql.produce("e", events)
    lockstep.run("run", sql, "--until-end")

    assert mysql_db.query("SELECT id FROM kept ORDER BY id") == [(n,) for n in left]
