"""Only the records themselves make a record late, and windows close and free their state."""

import pytest

from shop import QUICK, TIMED, rows, table

BY_SECOND = """INSERT INTO seconds SELECT MIN(ms) / 1000, COUNT(*)
FROM TABLE(TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' SECOND)) GROUP BY window_start, window_end"""


@pytest.fixture
def clicks(script, mysql_db):
    def make(partitions, settings=None, options=None):
        sql = script(mysql_db)
        sql.source("clicks", TIMED, options=options, partitions=partitions)
        table(sql, "seconds", "s BIGINT, clicks BIGINT")
        return sql.write(BY_SECOND, QUICK | (settings or {}))

    return make


def send(sql, partition, times_ms):
    sql.produce("clicks", [{"ms": ms} for ms in times_ms], partition=partition)


def key_count(db):
    """Without the watermarks."""
    return db.count("lockstep_state", "state_id IN (SELECT id FROM lockstep_states WHERE meaning <> 0)")


def test_a_backlog_that_is_read_unevenly_makes_nothing_late(clicks, mysql_db, lockstep):
    """A partition would count as idle at once, if it were not for its backlog."""
    sql = clicks(3, {"lockstep.state.idle_after": "1ms"}, {"properties.max.partition.fetch.bytes": "1024"})
    for start in (0, 20_000):
        send(sql, 0, range(start, start + 20_000, 1000))
        for second in range(start, start + 20_000, 5000):
            send(sql, 1, range(second, second + 5000))
        send(sql, 2, range(start, start + 20_000, 100))
        lockstep.run("run", sql, "--until-end")
    assert mysql_db.count("lockstep_rejects") == 0
    assert rows(mysql_db, "seconds")[:39] == [(second, 1011) for second in range(39)]


def test_a_restart_remembers_how_far_each_partition_has_come(clicks, mysql_db, lockstep):
    sql = clicks(2, {"lockstep.state.idle_after": "1h"})
    for partition, times_ms, closed in [
        (0, [100, 1100, 9100], []),
        (1, [200, 1200], [(0, 2)]),
        (1, [1300, 2100], [(0, 2), (1, 3)]),
        (1, [500, 2200, 20_000], [(0, 2), (1, 3), (2, 2)]),
    ]:
        send(sql, partition, times_ms)
        lockstep.run("run", sql, "--until-end")
        assert rows(mysql_db, "seconds") == closed
    [(value, reason)] = mysql_db.query("SELECT record_value, reason FROM lockstep_rejects")
    assert (value, reason[:5]) == (b'{"ms": 500}', "late:")
    assert mysql_db.scalar("SELECT SUM(late_rows) FROM lockstep_states") == 1


def test_a_filter_on_the_watermark_takes_only_the_records_that_are_late(script, mysql_db, lockstep):
    """The script has no other state. One partition is far ahead, and a restart comes before the last late record."""
    sql = script(mysql_db)
    sql.source("clicks", TIMED, options={"properties.max.partition.fetch.bytes": "1024"}, partitions=2)
    table(sql, "late", "ms BIGINT")
    statement = "INSERT INTO late SELECT ms FROM clicks WHERE ts <= CURRENT_WATERMARK(ts)"
    sql.write(statement, QUICK | {"lockstep.state.idle_after": "1h"})
    for sendings in [(0, range(900_000, 903_000)), (1, range(3000))], [(1, [7, 5000, 4000])], [(1, [4500])]:
        for partition, times_ms in sendings:
            send(sql, partition, times_ms)
        lockstep.run("run", sql, "--until-end")
    assert rows(mysql_db, "late") == [(7,), (4000,), (4500,)]
    assert "It keeps state" in lockstep.run("explain", sql).stdout
    lockstep.run("check", sql)
    lockstep.run("status", sql)


def test_an_idle_partition_stalls_no_window_and_closed_windows_free_their_rows(clicks, mysql_db, lockstep):
    sql = clicks(2, {"lockstep.state.idle_after": "300ms"})
    worker = lockstep.spawn("run", sql)
    send(sql, 0, range(0, 200_001, 500))
    worker.wait_until(lambda: mysql_db.count("seconds") == 200, "the windows to close")
    assert key_count(mysql_db) <= 3
    send(sql, 1, [1000, 200_500, 201_000])
    worker.wait_until(lambda: mysql_db.count("seconds") == 201, "the other partition to close a window")
    worker.stop()
    assert rows(mysql_db, "seconds") == [(second, 2) for second in range(201)]
    assert mysql_db.column("SELECT record_value FROM lockstep_rejects") == [b'{"ms": 1000}']


def test_a_drain_gives_each_window_once_and_the_job_may_go_on(clicks, mysql_db, lockstep):
    sql = clicks(2)
    send(sql, 0, [100, 1100, 1200])
    for _ in range(2):
        lockstep.run("run", sql, "--drain")
        assert rows(mysql_db, "seconds") == [(0, 1), (1, 2)]
    send(sql, 0, [1300, 2100, 2200])
    lockstep.run("run", sql, "--until-end", "--drain")
    assert rows(mysql_db, "seconds") == [(0, 1), (1, 2), (2, 2)]
    assert mysql_db.column("SELECT record_value FROM lockstep_rejects") == [b'{"ms": 1300}']


@pytest.mark.parametrize(
    ("bound", "wanted"),
    [
        ({"scan.bounded.mode": "latest-offset"}, [(0, 2), (1, 3)]),
        (
            {
                "scan.bounded.mode": "specific-offsets",
                "scan.bounded.specific-offsets": "partition:0,offset:2;partition:1,offset:1",
            },
            [(0, 2), (1, 1)],
        ),
    ],
)
def test_a_bounded_scan_ends_the_run_with_its_windows_closed(clicks, mysql_db, lockstep, bound, wanted):
    sql = clicks(2, options=bound)
    send(sql, 0, [100, 1100, 1200])
    send(sql, 1, [200, 1300])
    for _ in range(2):
        lockstep.run("run", sql)
        assert rows(mysql_db, "seconds") == wanted


def test_a_time_to_live_frees_keys_with_no_further_record(script, mysql_db, lockstep):
    sql = script(mysql_db)
    sql.source("sales", "shop INT", [{"shop": shop} for shop in range(100)])
    table(sql, "totals", "shop INT, sales BIGINT", "shop")
    sql.write("INSERT INTO totals SELECT shop, COUNT(*) FROM sales GROUP BY shop", {"table.exec.state.ttl": "500ms"})
    worker = lockstep.spawn("run", sql)
    worker.wait_until(lambda: mysql_db.count("totals") == 100 and key_count(mysql_db) <= 1, "the keys to be freed")
    worker.stop()


def test_the_clock_closes_a_window_of_processing_time(script, mysql_db, lockstep):
    sql = script(mysql_db)
    sql.source("sales", "shop INT, at_time AS PROCTIME()", [{"shop": 1}] * 5)
    table(sql, "totals", "sales BIGINT")
    sql.write("INSERT INTO totals SELECT COUNT(*) FROM sales GROUP BY TUMBLE(at_time, INTERVAL '1' SECOND)", QUICK)
    worker = lockstep.spawn("run", sql)
    worker.wait_until(lambda: mysql_db.scalar("SELECT SUM(sales) FROM totals") == 5, "the window to close")
    worker.stop()
