"""A server loses what it had not synced."""

import pytest

from delivery import KILLED
from harness.power import MariaDBOnMains, MySQLOnMains

DURABLE = {"innodb_flush_log_at_trx_commit": 1, "sync_binlog": 1, "log_bin": "binlog"}
HASTY = {"innodb_flush_log_at_trx_commit": 2, "innodb_flush_log_at_timeout": 2700, "sync_binlog": 0}
SERVERS = pytest.mark.parametrize("kind", [MariaDBOnMains, pytest.param(MySQLOnMains, marks=pytest.mark.slow)])


@pytest.mark.faults
@SERVERS
@pytest.mark.parametrize(
    ("commit", "steps"),
    [("atomic", ["record", "commit"]), ("xa", ["prepare", "decide", "commit"])],
    ids=["atomic", "xa"],
)
def test_durable_servers_lose_and_double_nothing(private, numbers, new_db, kind, commit, steps):
    """Under xa the store is elsewhere and keeps its power, so a branch that forgot its promise would show."""
    server = private(kind(DURABLE))
    feed = numbers(server.database(), commit=commit)
    if commit == "xa":
        feed.spec.update(checkpoint={"url": new_db().url})
    server.restart()
    for step in steps:
        feed.send(2000)
        feed.run(f"crash:after-{step}", expect=KILLED)
        server.cut_power()
        server.start()
        feed.run()
        server.cut_power()
        server.start()
        feed.assert_exact(f"after {step}")


def lose_the_last_checkpoint(server, new_feed):
    """The server also syncs when it sees fit, so that may take several tries. Each may lose other things too."""
    for _ in range(10):
        feed = new_feed()
        feed.send()
        feed.run()
        server.restart()
        feed.send()
        feed.run()
        feed.assert_exact()
        server.cut_power()
        server.start()
        if feed.differences() == [(10, 0)] and not feed.targets[0].xa_recover():
            return feed
        feed.targets[0].roll_back_branches()
    pytest.fail("no cut of the power lost a checkpoint")


@SERVERS
def test_atomic_writes_again_what_a_hasty_server_lost(private, numbers, kind):
    server = private(kind(HASTY))
    feed = lose_the_last_checkpoint(server, lambda: numbers(server.database(), commit="atomic"))
    feed.run()
    feed.assert_exact()


@SERVERS
def test_xa_stops_when_a_hasty_server_has_lost_a_branch(private, numbers, new_db, kind):
    server = private(kind(HASTY))
    store = {"url": new_db().url}
    feed = lose_the_last_checkpoint(server, lambda: numbers(server.database(), commit="xa", checkpoint=store))
    feed.send()
    assert "is out of step with the checkpoint store" in feed.run(expect=4).log
    assert feed.differences() == [(20, 0)]
