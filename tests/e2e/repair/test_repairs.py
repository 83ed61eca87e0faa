"""The commands that change a job by hand: checkpoints, offsets, xa and rejects."""

import json
import os
import pty
import signal
import subprocess

import pytest

from delivery import COMMITS
from harness import MySQL, Record

QUICK = {"interval": "100ms"}


def numbered(first, last):
    return [{"n": n} for n in range(first, last + 1)]


def numbers(db):
    return db.column("SELECT n FROM t ORDER BY n")


def crash(lockstep, spec, point):
    """A `plain` job, in a checkpoint that holds every record: no window closes by the clock among them."""
    env = {"LOCKSTEP_FAULT": f"crash:{point}", "WINDOW": "1d"}
    lockstep.run("run", spec, "--until-end", env=env, expect=-signal.SIGKILL)


@pytest.fixture
def plain(job):
    def make(db, commit="atomic", **settings):
        db.execute("CREATE TABLE t (n INT)")
        checkpoint = {**QUICK, "commit": commit}
        return job(db, sinks=[{"table": "t"}], window="${WINDOW:-100ms}", checkpoint=checkpoint, **settings)

    return make


@COMMITS
def test_a_savepoint_outlives_pruning_and_a_restore_fences_the_running_job(kafka, db, plain, lockstep, commit):
    spec = plain(db, commit)
    spec.update(checkpoint={"retain": 1})
    kafka.create_topic(spec.topic, 2)
    kafka.produce(spec.topic, numbered(1, 4))
    lockstep.run("run", spec, "--until-end")
    saved = lockstep.run("checkpoints", "save", spec, "it's <four>", "--json").json()
    assert [at["next_offset"] for at in saved["offsets"]] == [2, 2]
    assert "already" in lockstep.run("checkpoints", "save", spec, "it's <four>", expect=2).log
    kafka.produce(spec.topic, numbered(5, 8))
    lockstep.run("run", spec, "--until-end")
    listed = lockstep.run("checkpoints", "list", spec, "--json").json()
    assert [(entry["kind"], entry["name"]) for entry in listed] == [("checkpoint", None), ("savepoint", "it's <four>")]

    worker = lockstep.spawn("run", spec)
    worker.wait_for_log(" owns ", count=2)
    refused = lockstep.run("checkpoints", "restore", spec, "it's <four>", expect=2)
    assert "offsets 2 to 3 are read twice" in refused.stdout and "--yes" in refused.log
    assert db.column("SELECT next_offset FROM lockstep_offsets") == [4, 4]

    lockstep.run("checkpoints", "restore", spec, "it's <four>", "--yes")
    worker.wait_until(lambda: db.count("t") >= 12)
    worker.stop()
    assert numbers(db) == [1, 2, 3, 4, 5, 5, 6, 6, 7, 7, 8, 8]
    (move,) = lockstep.run("checkpoints", "list", spec, "--kind", "move", "--json").json()
    shown = lockstep.run("checkpoints", "show", spec, move["id"], "--json").json()
    assert [(step["from"], step["to"]) for step in shown["properties"]["moves"]] == [(4, 2), (4, 2)]


def test_a_checkpoint_restores_the_partitions_of_every_writer(kafka, mysql_db, plain, lockstep):
    spec = plain(mysql_db)
    kafka.create_topic(spec.topic, 2)
    kafka.produce(spec.topic, numbered(1, 2))
    lockstep.run("run", spec, "--until-end")
    newest = lockstep.run("checkpoints", "list", spec, "--json").json()[0]["id"]
    kafka.produce(spec.topic, numbered(3, 6))
    lockstep.run("run", spec, "--until-end")
    plan = lockstep.run("checkpoints", "restore", spec, newest, "--dry-run", "--json").json()["plan"]
    assert [(step["from"], step["to"]) for step in plan] == [(3, 1), (3, 1)]
    assert "no checkpoint" in lockstep.run("checkpoints", "show", spec, 999, expect=2).log


@pytest.mark.faults
def test_a_savepoint_file_moves_a_crashed_job_to_another_store(kafka, mysql_db, mariadb_db, plain, lockstep, tmp_path):
    spec = plain(mysql_db, "xa")
    kafka.produce(spec.topic, numbered(1, 5))
    crash(lockstep, spec, "after-decide")
    file = tmp_path / "job.savepoint"
    lockstep.run("checkpoints", "export", spec, "--output", file)
    assert numbers(mysql_db) == [1, 2, 3, 4, 5], "the decided branch is committed before its store is left"
    assert "exists" in lockstep.run("checkpoints", "export", spec, "--output", file, expect=2).log

    spec.update(checkpoint={"url": mariadb_db.url})
    assert "out of step" in lockstep.run("run", spec, expect=4).log
    for content, cause in [("{", "not a savepoint"), ('{"lockstep_savepoint": 4}', "Upgrade")]:
        assert cause in lockstep.run("checkpoints", "import", spec, "-", "--yes", stdin=content, expect=2).log
    # As an editor on Windows would save it.
    file.write_bytes(
        b"\xef\xbb\xbf" + json.dumps(json.loads(file.read_text()), indent=2).replace("\n", "\r\n").encode()
    )
    lockstep.run("checkpoints", "import", spec, file, "--yes")
    kafka.produce(spec.topic, numbered(6, 7))
    lockstep.run("run", spec, "--until-end")
    assert numbers(mysql_db) == [1, 2, 3, 4, 5, 6, 7]


def test_offsets_set_accepts_a_gap_and_a_recreated_topic(kafka, mysql_db, plain, lockstep):
    db = mysql_db
    spec = plain(db)
    kafka.create_topic(spec.topic, 2)
    kafka.produce(spec.topic, numbered(0, 39), partition=0)
    kafka.produce(spec.topic, [{"n": -1}], partition=1)
    lockstep.run("run", spec, "--until-end")
    kafka.produce(spec.topic, numbered(40, 69), partition=0)
    kafka.delete_records(spec.topic, 65)
    assert "40 to 64" in lockstep.run("run", spec, "--until-end", expect=4).log
    assert "40 to 64 are never read" in lockstep.run("offsets", "set", spec, "--accept-gap", "--yes").stdout
    lockstep.run("run", spec, "--until-end")
    assert numbers(db) == [*range(-1, 40), *range(65, 70)]
    recorded = db.scalar("SELECT properties FROM lockstep_checkpoints WHERE kind = 'move'")
    assert [(step["from"], step["to"]) for step in json.loads(recorded)["moves"]] == [(40, 65)]

    kafka.delete_topic(spec.topic)
    kafka.produce(spec.topic, numbered(100, 179))
    db.execute("DELETE FROM t")
    lockstep.run("run", spec, "--until-end", expect=4)
    assert "is forgotten" in lockstep.run("offsets", "set", spec, "--accept-gap", "--yes").stdout
    lockstep.run("run", spec, "--until-end")
    assert numbers(db) == list(range(100, 180))


def test_offsets_set_goes_to_an_offset_a_time_or_a_group(kafka, mysql_db, plain, lockstep):
    spec = plain(mysql_db)
    kafka.produce(spec.topic, numbered(0, 9))
    kafka.set_group_offsets(f"{spec.name}-other", spec.topic, {0: 7})

    def goes_to(*flags):
        lockstep.run("offsets", "set", spec, *flags, "--yes")
        return mysql_db.scalar("SELECT next_offset FROM lockstep_offsets")

    assert goes_to("--offset", 3) == 3
    assert goes_to("--time", "2001-01-01T00:00:00Z") == 0
    assert goes_to("--latest") == 10
    assert goes_to("--earliest") == 0
    assert goes_to("--group", f"{spec.name}-other") == 7
    for flags, cause in [(["--offset", 11], "0 to 10"), ([], "one of"), (["--group", "nobody"], "no offsets")]:
        assert cause in lockstep.run("offsets", "set", spec, *flags, "--yes", expect=2).log
    lockstep.run("run", spec, "--until-end")
    assert numbers(mysql_db) == [7, 8, 9]


@pytest.mark.faults
def test_xa_shows_verdicts_and_resolves_them(kafka, db, plain, lockstep):
    spec = plain(db, "xa")
    kafka.produce(spec.topic, numbered(1, 3))
    for point, verdict, landed in [("after-prepare", "rollback", []), ("after-decide", "commit", [1, 2, 3])]:
        crash(lockstep, spec, point)
        (branch,) = lockstep.run("xa", "list", spec, "--json").json()
        assert (branch["writer"], branch["verdict"]) == ("gone", verdict)
        lockstep.run("xa", "resolve", spec)
        assert (db.xa_recover(), numbers(db)) == ([], landed)

    kafka.produce(spec.topic, numbered(4, 4))
    frozen = lockstep.spawn("run", spec, env={"LOCKSTEP_FAULT": "freeze:after-prepare"})
    frozen.wait_for_log("fault injected")
    assert "undecided" in lockstep.run("xa", "resolve", spec).stdout
    assert len(db.xa_recover()) == 1
    lockstep.run("xa", "resolve", spec, "--force")
    assert db.xa_recover() == []
    frozen.thaw()
    frozen.wait_until(lambda: db.count("t") >= 4)
    frozen.stop()
    assert numbers(db) == [1, 2, 3, 4]


@pytest.mark.faults
def test_a_branch_lost_by_hand_is_mended_by_a_restore(kafka, mysql_db, plain, lockstep):
    db = mysql_db
    spec = plain(db, "xa")
    kafka.produce(spec.topic, numbered(1, 3))
    lockstep.run("run", spec, "--until-end")
    good = db.scalar("SELECT MAX(id) FROM lockstep_checkpoints")
    kafka.produce(spec.topic, numbered(4, 6))
    crash(lockstep, spec, "after-decide")
    db.execute(f"XA ROLLBACK {lockstep.run('xa', 'list', spec, '--json').json()[0]['xid']}")
    lockstep.run("run", spec, expect=4)
    assert lockstep.run("verify", spec, "--json", expect=5).json()["missing"] == 3
    assert "out of step" in lockstep.run("checkpoints", "restore", spec, good, "--yes").stdout
    lockstep.run("run", spec, "--until-end")
    assert numbers(db) == [1, 2, 3, 4, 5, 6]


@pytest.mark.faults
@COMMITS
def test_rejects_are_stored_once_and_replayed_once(kafka, db, job, lockstep, commit):
    db.execute("CREATE TABLE t (n INT, word VARCHAR(4), tag VARCHAR(9))")
    sink = {"table": "t", "columns": {"tag": "$header.tag"}}
    spec = job(db, sinks=[sink], on_bad_record="reject", checkpoint={**QUICK, "commit": commit})
    records = numbered(0, 999)
    records[399] = Record({"n": 399, "word": "too long"}, key=b"\xff", headers=[("tag", b"kept"), ("none", None)])
    records[699] = b'{"n": 699'
    kafka.produce(spec.topic, records)
    lockstep.run("run", spec, "--until-end", env={"LOCKSTEP_FAULT": "crash:after-record"}, expect=-signal.SIGKILL)
    lockstep.run("run", spec, "--until-end")
    assert db.count("t") == 998
    long, broken = lockstep.run("rejects", "list", spec, "--json").json()
    assert (long["offset"], broken["offset"]) == (399, 699) and "word" in long["reason"]
    assert db.scalar("SELECT record_value FROM lockstep_rejects WHERE record_offset = 699") == records[699]
    shown = lockstep.run("rejects", "show", spec, long["id"], "--json").json()
    assert (shown["key_base64"], json.loads(shown["value"])["word"]) == ("/w==", "too long")
    assert shown["headers"] == [{"name": "tag", "value": "kept"}, {"name": "none", "value": None}]
    assert lockstep.run("rejects", "replay", spec, "--json", expect=3).json() == {"replayed": 0, "still_bad": 2}

    db.execute("ALTER TABLE t MODIFY word VARCHAR(20)")
    worker = lockstep.spawn("run", spec)
    for point in ("after-write", "before-commit"):
        lockstep.run("rejects", "replay", spec, env={"LOCKSTEP_FAULT": f"crash:{point}"}, expect=-signal.SIGKILL)
    for replay in [lockstep.spawn("rejects", "replay", spec, long["id"]) for _ in range(2)]:
        replay.wait(0)
    worker.stop()
    assert db.query("SELECT word, tag FROM t WHERE n = 399") == [("too long", "kept")]
    assert db.xa_recover() == []
    assert lockstep.run("verify", spec, "--json").json()["matched"] == 999

    assert "1 have not been replayed" in lockstep.run("rejects", "purge", spec, expect=2).log
    assert lockstep.run("rejects", "purge", spec, "--replayed", "--yes", "--json").json() == {"purged": 1}
    assert db.column("SELECT record_offset FROM lockstep_rejects") == [699]


def test_a_replay_that_could_overwrite_needs_a_version_or_force(kafka, db, job, lockstep):
    db.execute("CREATE TABLE t (id INT PRIMARY KEY, ver INT, word VARCHAR(4))")
    sink = {"table": "t", "mode": "upsert"}
    spec = job(db, sinks=[sink], on_bad_record="reject")
    kafka.produce(
        spec.topic, [{"id": n, "ver": v, "word": w} for n in (1, 2) for v, w in [(1, "too long"), (2, "new")]]
    )
    lockstep.run("run", spec, "--until-end")
    db.execute("ALTER TABLE t MODIFY word VARCHAR(20)")
    first, second = db.column("SELECT id FROM lockstep_rejects ORDER BY id")
    assert "--force" in lockstep.run("rejects", "replay", spec, expect=2).log
    lockstep.run("rejects", "replay", spec, first, "--force")
    spec.update(sinks=[{**sink, "version": "ver"}])
    lockstep.run("rejects", "replay", spec, second)
    assert db.column("SELECT word FROM t ORDER BY id") == ["too long", "new"]


def test_flags_choose_the_rejects_to_list_replay_and_purge(kafka, db, job, lockstep):
    db.execute("CREATE TABLE t (n TINYINT)")
    one, other = kafka.create_topic(), kafka.create_topic()
    spec = job(db, kafka={"topics": [one, other]}, sinks=[{"table": "t"}], on_bad_record="reject")
    kafka.produce(one, numbered(200, 202))
    kafka.produce(other, [{"n": 300}, b"\x1b\xff"])
    lockstep.run("run", spec, "--until-end")

    def rejects(command, *arguments, expect=0):
        return lockstep.run("rejects", command, spec, *arguments, "--json", expect=expect).json()

    first, second = rejects("list", "--topic", one, "--limit", 2)
    assert [reject["offset"] for reject in rejects("list", "--topic", one, "--after", second["id"])] == [2]
    assert (
        "value   \\x1B\\xFF" in lockstep.run("rejects", "show", spec, rejects("list", "--topic", other)[1]["id"]).stdout
    )
    assert "no reject 99" in lockstep.run("rejects", "replay", spec, first["id"], 99, expect=2).log

    db.execute("ALTER TABLE t MODIFY n INT")
    assert rejects("replay", "--topic", other, expect=3) == {"replayed": 1, "still_bad": 1}
    assert (len(rejects("list")), len(rejects("list", "--all"))) == (4, 5)
    assert rejects("purge", "--before", "2001-02-03T00:00:00Z", "--yes") == {"purged": 0}
    assert rejects("purge", "--topic", other, "--yes") == {"purged": 2}
    assert rejects("purge", first["id"], "--yes") == {"purged": 1}
    assert rejects("replay") == {"replayed": 2, "still_bad": 0}
    assert numbers(db) == [201, 202, 300]


def test_a_reject_larger_than_a_packet_is_kept_whole(kafka, private, job, lockstep):
    db = private(MySQL(options={"max_allowed_packet": 128 << 10})).database()
    db.execute("CREATE TABLE t (n INT, body LONGTEXT)")
    spec = job(db, sinks=[{"table": "t"}], on_bad_record="reject")
    body = "".join(f"{n}," for n in range(80_000))
    kafka.produce(spec.topic, [{"n": 1}, {"n": 2, "body": body}, {"n": 3}])
    lockstep.run("run", spec, "--until-end")
    assert numbers(db) == [1, 3]
    db.execute("SET GLOBAL max_allowed_packet = 16 << 20")
    lockstep.run("rejects", "replay", spec)
    assert db.scalar("SELECT body FROM t WHERE n = 2") == body
    lockstep.run("rejects", "purge", spec, "--yes")
    assert db.count("lockstep_reject_parts") == 0


@pytest.mark.parametrize(("answer", "code", "offset"), [("no", 2, 3), ("yes", 0, 0)])
def test_on_a_terminal_a_move_asks_first(kafka, mysql_db, plain, lockstep, answer, code, offset):
    spec = plain(mysql_db)
    kafka.produce(spec.topic, numbered(1, 3))
    lockstep.run("run", spec, "--until-end")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    command = [lockstep.binary, "offsets", "set", spec, "--earliest"]
    done = subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, env=lockstep.env, check=False)
    shown = os.read(keyboard, 1 << 16).decode()
    os.close(keyboard)
    os.close(terminal)
    assert "read twice" in shown and "Move the job?" in shown
    assert (done.returncode, mysql_db.scalar("SELECT next_offset FROM lockstep_offsets")) == (code, offset)
