"""Many changed keys go to a journal first, and get their rows once they are still."""

import pytest

from delivery import COMMITS, KILLED
from shop import Shop, rows, table
from stored_state import keys, page_count

KEY_COUNT = 9000  # Several pages.


@pytest.fixture
def counting(script):
    def make(db):
        sql = script(db)
        sql.source("words", "name STRING")
        table(sql, "counts", "n BIGINT, names BIGINT", "n")
        inner = "SELECT name, COUNT(*) AS n FROM words GROUP BY name"
        return sql.write(f"INSERT INTO counts SELECT n, COUNT(*) FROM ({inner}) GROUP BY n")

    return make


def count_again(lockstep, sql):
    sql.produce("words", [{"name": f"it's \\ {number}"} for number in range(KEY_COUNT)])
    lockstep.run("run", sql, "--until-end")


def shown_keys(lockstep, sql):
    return [operator["state_keys"] for operator in lockstep.run("status", sql, "--json").json()["operators"]]


def test_keys_outlast_restarts_in_the_journal_and_then_get_rows(db, counting, lockstep):
    sql = counting(db)
    for times in (1, 2, 3):
        count_again(lockstep, sql)
        assert rows(db, "counts") == [(times, KEY_COUNT)]
        assert 1 < page_count(db) < db.count("lockstep_state") < 20
        assert shown_keys(lockstep, sql) == [KEY_COUNT, 1]
    journaled, checkpoints = keys(db), db.count("lockstep_checkpoints")
    lockstep.run("run", sql, "--until-end")
    assert db.count("lockstep_checkpoints") == checkpoints, "a start alone writes nothing"

    sql.path.write_text("SET 'lockstep.checkpoint.interval' = '50ms';\n" + sql.path.read_text())
    worker = lockstep.spawn("run", sql)
    worker.wait_until(lambda: page_count(db) == 0, "the journal to be folded")
    worker.stop()
    assert keys(db) == journaled and db.count("lockstep_state") == KEY_COUNT + 1
    assert shown_keys(lockstep, sql) == [KEY_COUNT, 1]

    count_again(lockstep, sql)
    assert rows(db, "counts") == [(4, KEY_COUNT)] and page_count(db) > 0
    assert shown_keys(lockstep, sql) == [KEY_COUNT, 1]


def test_a_journal_goes_with_a_savepoint_file(mysql_db, counting, lockstep, tmp_path):
    sql, file = counting(mysql_db), tmp_path / "job.savepoint"
    count_again(lockstep, sql)
    lockstep.run("checkpoints", "export", sql, "--output", file)
    count_again(lockstep, sql)
    lockstep.run("checkpoints", "import", sql, file, "--yes")
    mysql_db.execute("DELETE FROM counts")
    assert shown_keys(lockstep, sql) == [KEY_COUNT, 1]
    count_again(lockstep, sql)
    assert rows(mysql_db, "counts") == [(3, KEY_COUNT)]


def test_a_journal_that_is_cut_short_stops_the_job(mysql_db, counting, lockstep):
    sql = counting(mysql_db)
    count_again(lockstep, sql)
    mysql_db.execute(
        "UPDATE lockstep_state SET value = LEFT(value, LENGTH(value) - 1) WHERE LENGTH(state_key) = 24 "
        "AND LEFT(state_key, 8) = x'0000000000000000' ORDER BY state_key DESC LIMIT 1"
    )
    assert "--reset-state" in lockstep.run("run", sql, "--until-end", expect=4).log
    lockstep.run("offsets", "set", sql, "--earliest", "--reset-state", "--yes")
    mysql_db.execute("DELETE FROM counts")
    count_again(lockstep, sql)
    assert rows(mysql_db, "counts") == [(2, KEY_COUNT)]


@pytest.mark.faults
@COMMITS
def test_a_crash_around_the_journal_changes_no_result(script, mysql_db, lockstep, commit):
    shop = Shop(script(mysql_db), settings={"lockstep.checkpoint.commit": commit}, buyer_count=600)
    for step in ("commit", "write-state", "commit"):
        shop.fill_journal(lockstep)
        shop.send(1500)
        lockstep.run("run", shop.sql, "--until-end", env={"LOCKSTEP_FAULT": f"crash:after-{step}"}, expect=KILLED)
    shop.drain_and_compare(lockstep)
