"""A script's savepoints and savepoint files carry its state, as it was at their offsets."""

import json
import stat

import pytest

from delivery import KILLED
from stored_state import keys

VISITORS = "INSERT INTO visitors SELECT page, COUNT(*), COUNT(DISTINCT who) FROM views GROUP BY page;"
LONG = "x" * 600  # Too long for the index of the state's table.


def views(first, last):
    return [{"page": number % 2, "who": f"{LONG * (number % 50 == 0)}{number // 4}"} for number in range(first, last)]


def expected(count):
    pages = [[view["who"] for view in views(0, count) if view["page"] == page] for page in (0, 1)]
    return [(page, len(seen), len(set(seen))) for page, seen in enumerate(pages)]


@pytest.fixture
def site(script):
    def make(db, count, settings=None):
        db.execute("CREATE TABLE visitors (page INT PRIMARY KEY, views INT, visitors INT)")
        sql = script(db)
        sql.source("views", "page INT, who STRING", views(0, count), partitions=2)
        sql.table("visitors", "page INT, views BIGINT, visitors BIGINT, PRIMARY KEY (page) NOT ENFORCED")
        return sql.write(VISITORS, {"lockstep.checkpoint.interval": "50ms", **(settings or {})})

    return make


def rows(db):
    return db.query("SELECT * FROM visitors ORDER BY page")


def test_a_savepoint_of_a_running_job_is_restored_under_it_and_deleted(db, site, lockstep):
    sql = site(db, 12000)  # More keys than are read at a time.
    worker = lockstep.spawn("run", sql)
    worker.wait_until(lambda: rows(db) == expected(12000))
    saved = keys(db)
    assert lockstep.run("checkpoints", "save", sql, "noon", "--json").json()["properties"] == {"has_state": True}
    assert "already" in lockstep.run("checkpoints", "save", sql, "noon", expect=2).log
    sql.produce("views", views(12000, 12402))
    worker.wait_until(lambda: rows(db) == expected(12402))
    assert keys(db, "> 0") == saved

    db.execute("DELETE FROM visitors")
    plan = lockstep.run("checkpoints", "restore", sql, "noon", "--yes", "--json").json()
    assert plan["restores_keys"] == len(saved) > 6000
    worker.wait_until(lambda: rows(db) == expected(12402))
    assert lockstep.run("status", sql, "--json").json()["operators"][0]["state_keys"] == len(keys(db))
    worker.stop()

    checkpoint = db.scalar("SELECT MAX(id) FROM lockstep_checkpoints WHERE kind = 'checkpoint'")
    assert "without any state" in lockstep.run("checkpoints", "restore", sql, checkpoint, "--yes", expect=4).log
    sql.write(VISITORS.replace("DISTINCT who", "who"))
    assert "differs here" in lockstep.run("checkpoints", "restore", sql, "noon", "--yes", expect=4).log

    lockstep.run("checkpoints", "delete", sql, "noon")
    assert len(keys(db)) > len(saved)
    assert db.count("lockstep_state", "state_id NOT IN (SELECT id FROM lockstep_states WHERE holder = 0)") == 0
    assert "no savepoint" in lockstep.run("checkpoints", "delete", sql, "noon", expect=2).log


def test_a_file_takes_the_state_to_another_store_whole_or_not_at_all(mysql_db, mariadb_db, site, lockstep, tmp_path):
    sql, file = site(mysql_db, 202), tmp_path / "job.savepoint"
    lockstep.run("run", sql, "--until-end")
    lockstep.run("checkpoints", "save", sql, "noon")
    lockstep.run("checkpoints", "export", sql, "--output", file)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    head, *lines = file.read_text().splitlines(keepends=True)
    assert len([json.loads(line) for line in lines]) == len(keys(mysql_db)) + 1
    assert lockstep.run("checkpoints", "export", sql, "noon").stdout.splitlines(keepends=True)[1:-1] == lines[:-1]

    sql.write(VISITORS, {"lockstep.checkpoint.url": mariadb_db.url})
    moved_back = head.replace('"next_offset":101', '"next_offset":100')
    for damaged in (
        [head, *lines[:-1]],
        [head, *lines[1:]],
        [head, lines[0], *lines],
        [moved_back, *lines],
        [head, "[9"],
    ):
        refusal = lockstep.run("checkpoints", "import", sql, "-", "--yes", stdin="".join(damaged), expect=2)
        assert "cut short or was changed" in refusal.log
    assert (keys(mariadb_db), mariadb_db.count("lockstep_offsets")) == ({}, 0)

    old = {name: value for name, value in json.loads(head).items() if name != "states"} | {"lockstep_savepoint": 1}
    importing = ("checkpoints", "import", sql, "-", "--yes")
    assert "--reset-state" in lockstep.run(*importing, stdin=json.dumps(old, indent=2), expect=4).log
    lockstep.run(*importing, "--reset-state", stdin=json.dumps(old, indent=2))
    assert (keys(mariadb_db), mariadb_db.column("SELECT next_offset FROM lockstep_offsets")) == ({}, [101, 101])

    lockstep.run("checkpoints", "import", sql, file, "--yes")
    assert keys(mariadb_db) == keys(mysql_db)
    sql.produce("views", views(202, 300))
    worker = lockstep.spawn("run", sql)
    worker.wait_until(lambda: rows(mysql_db) == expected(300))
    worker.wait_until(
        lambda: mariadb_db.column("SELECT DISTINCT holder FROM lockstep_states") == [0], "leftovers to go"
    )
    worker.stop()
    assert mariadb_db.count("lockstep_state") == len(keys(mariadb_db))


@pytest.mark.faults
def test_an_import_that_is_cut_short_leaves_no_offsets_to_go_on_from(mysql_db, new_db, site, lockstep, tmp_path):
    sql, file, store = site(mysql_db, 20), tmp_path / "job.savepoint", new_db()
    lockstep.run("run", sql, "--until-end")
    lockstep.run("checkpoints", "export", sql, "--output", file)
    sql.write(VISITORS, {"lockstep.checkpoint.url": store.url})
    lockstep.run(
        "checkpoints", "import", sql, file, "--yes", env={"LOCKSTEP_FAULT": "crash:after-claim"}, expect=KILLED
    )
    assert store.column("SELECT next_offset FROM lockstep_offsets") == [10, 10]
    assert "has no state" in lockstep.run("run", sql, "--until-end", expect=4).log
    lockstep.run("checkpoints", "import", sql, file, "--yes")
    assert keys(store) == keys(mysql_db)


@pytest.mark.slow
@pytest.mark.parametrize("commit", ["atomic", "xa"])
def test_savepoints_that_race_with_checkpoints_have_the_state_of_their_offsets(mysql_db, site, lockstep, commit):
    sql = site(mysql_db, 150_000, {"lockstep.checkpoint.commit": commit, "lockstep.checkpoint.max_size": "64KiB"})
    worker = lockstep.spawn("run", sql)
    worker.wait_until(lambda: rows(mysql_db))
    saved = lockstep.run("checkpoints", "save", sql, "racing", "--json").json()
    assert 0 < sum(at["next_offset"] for at in saved["offsets"]) < 150_000
    worker.wait_until(lambda: rows(mysql_db) == expected(150_000))
    worker.stop()
    mysql_db.execute("DELETE FROM visitors")
    lockstep.run("checkpoints", "restore", sql, "racing", "--yes")
    lockstep.run("run", sql, "--until-end")
    assert rows(mysql_db) == expected(150_000)
