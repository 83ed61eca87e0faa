"""What a release stored opens, whole, in today's build. Each stored format adds its commit to RELEASES."""

import subprocess

import pytest

from delivery import KILLED
from harness import ROOT, Lockstep
from shop import Shop

RELEASES = [
    pytest.param((1, "2c8edc4"), id="format-1"),
    pytest.param((2, "96d5151"), id="format-2", marks=pytest.mark.slow),
]
FORMAT = 2
STATE_FORMAT = 4  # Only a script with state brings a store to it.


@pytest.fixture(params=RELEASES)
def old(request, tmp_path, cleanup):
    version, commit = request.param
    built = subprocess.run([ROOT / "scripts/build-commit.sh", commit], capture_output=True, text=True)
    if built.returncode == 3:
        pytest.skip(f"this checkout's history does not have {commit}")
    assert built.returncode == 0, built.stderr
    program = cleanup.enter_context(Lockstep(ROOT / "build/commits" / commit / "build/lockstep", cwd=tmp_path))
    program.format = version
    return program


@pytest.mark.parametrize(
    ("commit", "crash", "branches"),
    [("xa", "after-decide", 1), ("xa", "after-prepare", 1), ("atomic", "after-write", 0)],
)
def test_a_job_goes_on_from_all_that_a_release_left(
    kafka, numbers, db, new_db, old, lockstep, tmp_path, commit, crash, branches
):
    feed = numbers(db, commit=commit, partitions=2, on_bad_record="reject", time_zone="UTC")
    feed.lockstep = old
    feed.send(20)
    kafka.produce(feed.spec.topic, [{"n": 1 << 40}])
    feed.run()
    old.run("checkpoints", "save", feed.spec, "before")
    old.run("checkpoints", "export", feed.spec, "--output", tmp_path / "job.savepoint")
    saved = old.run("checkpoints", "show", feed.spec, "before", "--json").json()
    rejects = old.run("rejects", "list", feed.spec, "--json").json()
    feed.send(20)
    assert "fault injected" in feed.run(f"crash:{crash}", expect=KILLED).log
    assert (len(db.xa_recover()), db.column("SELECT version FROM lockstep_format")) == (branches, [old.format])

    feed.lockstep = lockstep
    lockstep.run("check", feed.spec)
    lockstep.run("status", feed.spec)
    assert db.scalar("SELECT MAX(version) FROM lockstep_format") == old.format, "only a writer migrates"
    feed.send(20)
    feed.run()
    feed.assert_exact()
    assert db.scalar("SELECT MAX(version) FROM lockstep_format") == FORMAT
    assert lockstep.run("checkpoints", "show", feed.spec, "before", "--json").json() == saved
    assert lockstep.run("rejects", "list", feed.spec, "--json").json() == rejects
    db.execute("ALTER TABLE t MODIFY n BIGINT")
    lockstep.run("rejects", "replay", feed.spec)
    assert db.column("SELECT n FROM t WHERE n > 60") == [1 << 40]
    again = old.run("run", feed.spec, "--until-end", expect=0 if old.format == FORMAT else 2)
    assert ("Upgrade lockstep" in again.log) == (old.format < FORMAT)

    elsewhere = new_db(db.flavour)
    elsewhere.execute("CREATE TABLE t (n INT)")
    feed.spec.update(mysql={"url": elsewhere.url})
    lockstep.run("checkpoints", "import", feed.spec, tmp_path / "job.savepoint", "--yes")
    feed.run()
    assert elsewhere.column("SELECT n FROM t ORDER BY n") == list(range(21, 61))


def test_a_copy_of_a_job_that_a_release_ran_is_refused(numbers, mysql_db, old, lockstep):
    mysql_db.execute("CREATE TABLE other (n INT)")
    feed = numbers(mysql_db, commit="atomic")
    feed.send()
    old.run("run", feed.spec, "--until-end")
    feed.spec.update(sinks=[{"table": "other"}])
    assert "--moved" in feed.run(expect=4).log


def test_a_script_with_state_joins_the_store_of_a_release(numbers, script, db, old, lockstep):
    feed = numbers(db, commit="atomic")
    feed.send()
    old.run("run", feed.spec, "--until-end")
    db.execute("CREATE TABLE total (id INT PRIMARY KEY, n INT)")
    sql = script(db)
    sql.source("numbers", "n INT", options={"topic": feed.spec.topic})
    sql.table("total", "id INT, n INT, PRIMARY KEY (id) NOT ENFORCED")
    sql.write("INSERT INTO total SELECT 1, SUM(n) FROM numbers")
    lockstep.run("check", sql)
    assert db.scalar("SELECT MAX(version) FROM lockstep_format") == old.format

    lockstep.run("run", sql, "--until-end")
    assert db.scalar("SELECT MAX(version) FROM lockstep_format") == STATE_FORMAT
    assert "Upgrade lockstep" in old.run("run", feed.spec, "--until-end", expect=2).log
    feed.send()
    feed.run()
    feed.assert_exact()
    lockstep.run("run", sql, "--until-end")
    assert db.scalar("SELECT n FROM total") == sum(range(21))


@pytest.mark.slow
@pytest.mark.parametrize("old", [(3, "1ab8f10")], ids=["format-3"], indirect=True)
def test_state_from_before_the_journal_goes_on(script, db, old, lockstep):
    shop = Shop(script(db), buyer_count=600)
    shop.send(1500)
    old.run("run", shop.sql, "--until-end")
    shop.fill_journal(lockstep)
    assert db.scalar("SELECT MAX(version) FROM lockstep_format") == STATE_FORMAT
    assert "Upgrade lockstep" in old.run("run", shop.sql, "--until-end", expect=2).log
    shop.drain_and_compare(lockstep)
