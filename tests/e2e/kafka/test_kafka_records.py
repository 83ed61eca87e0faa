"""What a topic can hold, and where a first run begins. The source does not depend on the server, so one is enough."""

import json
import time

import pytest

from delivery import counted
from harness import Record

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]


def stored_offsets(db, spec):
    return dict(db.query("SELECT partition_id, next_offset FROM lockstep_offsets WHERE job_id = %s", [spec.name]))


@pytest.fixture
def db(mysql_db):
    mysql_db.execute("CREATE TABLE t (n INT)")
    return mysql_db


def rows(db):
    return db.column("SELECT n FROM t ORDER BY n")


def test_every_codec_lands_and_the_group_shows_the_offsets(kafka, db, job, lockstep):
    spec = job(db, sinks=[{"table": "t"}], kafka={"group": f"{db.name}-group"})
    kafka.create_topic(spec.topic, 3)
    for index, codec in enumerate(CODECS):
        kafka.produce(spec.topic, counted(index * 600, (index + 1) * 600), compression=codec)
    lockstep.run("run", spec, "--until-end")
    assert rows(db) == list(range(3000))
    assert stored_offsets(db, spec) == {0: 1000, 1: 1000, 2: 1000}
    assert kafka.group_offsets(f"{db.name}-group", spec.topic) == {0: 1000, 1: 1000, 2: 1000}


def test_only_committed_transactions_land_and_markers_do_not_hold_up_the_end(kafka, db, job, lockstep, wait_until):
    spec = job(db, sinks=[{"table": "t"}])
    kafka.create_topic(spec.topic, 2)
    kafka.produce(spec.topic, counted(100, 110), transaction="abort")
    kafka.produce(spec.topic, counted(0, 10), transaction="commit")
    kafka.produce(spec.topic, counted(200, 210), transaction="abort")
    wait_until(lambda: kafka.end_offsets(spec.topic) == {0: 18, 1: 18}, "the markers")
    undecided = kafka.producer(transactional=True)
    undecided.begin_transaction()
    undecided.produce(spec.topic, json.dumps({"n": 10}), partition=0)
    undecided.flush()
    kafka.produce(spec.topic, counted(11, 12), partition=0)

    lockstep.run("run", spec, "--until-end")
    assert rows(db) == list(range(10))
    assert stored_offsets(db, spec) == {0: 18, 1: 18}

    undecided.commit_transaction()
    wait_until(lambda: kafka.end_offsets(spec.topic)[0] == 21, "the marker")
    lockstep.run("run", spec, "--until-end")
    assert rows(db) == list(range(12))
    assert stored_offsets(db, spec) == {0: 21, 1: 18}


def test_keys_headers_and_a_very_large_record_arrive_whole(kafka, mysql_db, job, lockstep):
    mysql_db.execute("CREATE TABLE m (o BIGINT, p INT, k TEXT, trace TEXT, at DATETIME(3), body LONGTEXT)")
    columns = {"o": "$offset", "p": "$partition", "k": "$key", "trace": "$header.trace", "at": "$timestamp"}
    spec = job(mysql_db, key_format="text", sinks=[{"table": "m", "columns": columns}])
    kafka.create_topic(spec.topic, 2)
    large = "x" * (17 << 20)
    records = [
        Record({"body": "a"}, key="茶", headers=[("other", "1"), ("trace", "t-1")], timestamp=1617602828250),
        Record({"body": large}, key="", headers=[("trace", "")], timestamp=1000),
        Record({"body": "c"}, headers=[("trace", None)], timestamp=2000),
        Record({"body": "d"}, timestamp=3000),
    ]
    kafka.produce(spec.topic, records, partition=1)
    lockstep.run("run", spec, "--until-end")
    assert mysql_db.query("SELECT o, p, k, trace, CAST(at AS CHAR), LENGTH(body) FROM m ORDER BY o") == [
        (0, 1, "茶", "t-1", "2021-04-05 06:07:08.250", 1),
        (1, 1, "", "", "1970-01-01 00:00:01.000", len(large)),
        (2, 1, None, None, "1970-01-01 00:00:02.000", 1),
        (3, 1, None, None, "1970-01-01 00:00:03.000", 1),
    ]


def test_no_header_is_missed_or_made_up_in_any_codec(kafka, db, job, lockstep):
    db.execute("CREATE TABLE m (o BIGINT, trace TEXT)")
    columns = {"o": "$offset", "trace": "$header.trace"}
    spec = job(db, format="text", sinks=[{"table": "m", "columns": columns}])
    kafka.create_topic(spec.topic, 1)
    # From 64 headers on, their number takes two bytes.
    cases = [(value, count) for value in (b"", b"a", b"a" * 500) for count in (0, 1, 64, 0)]
    for codec in CODECS:
        records = [Record(value, headers=[("trace", "t")] * count) for value, count in cases]
        kafka.produce(spec.topic, records, compression=codec)
    lockstep.run("run", spec, "--until-end")
    assert db.column("SELECT trace FROM m ORDER BY o") == ["t" if count else None for _, count in cases] * len(CODECS)


@pytest.mark.parametrize(
    ("start", "expected"),
    [
        ("earliest", [2, 3, 4, 5, 6, 7, 8, 9]),
        ("latest", []),
        ("group", [4, 5, 6, 7, 8, 9]),
        ("2020-01-01T00:00:06.500Z", [7, 8, 9]),
    ],
)
def test_start_decides_the_first_run_only(kafka, db, job, lockstep, start, expected):
    spec = job(db, sinks=[{"table": "t"}], kafka={"start": start})
    new_year_ms = 1577836800000
    kafka.produce(spec.topic, [Record({"n": n}, timestamp=new_year_ms + n * 1000) for n in range(10)])
    kafka.delete_records(spec.topic, before=2)
    kafka.set_group_offsets(spec.name, spec.topic, {0: 4})
    lockstep.run("run", spec, "--until-end")
    assert rows(db) == expected

    kafka.produce(spec.topic, [Record({"n": 10}, timestamp=new_year_ms)])
    lockstep.run("run", spec, "--until-end")
    assert rows(db) == [*expected, 10]


def test_a_slow_job_serves_every_partition_before_the_first_is_drained(kafka, mysql_db, job, lockstep):
    mysql_db.execute("CREATE TABLE slow (p INT, n INT)")
    mysql_db.execute("CREATE TRIGGER pace BEFORE INSERT ON slow FOR EACH ROW SET @x = IF(NEW.n % 100, 0, SLEEP(0.004))")
    sinks = [{"table": "slow", "columns": {"p": "$partition", "n": "$offset"}}]
    spec = job(mysql_db, sinks=sinks, mysql={"writers": 1}, checkpoint={"max_size": "64KiB"})
    kafka.create_topic(spec.topic, 3)
    each = 120_000
    lockstep.run("generate", "--brokers", kafka.bootstrap, "--topic", spec.topic, "--count", 3 * each, "--rate", 0)
    worker = lockstep.spawn("run", spec)
    worker.wait_until(lambda: "lockstep_offsets" in mysql_db.tables())
    offsets = worker.wait_until(
        lambda: len(o := stored_offsets(mysql_db, spec)) == 3 and min(o.values()) > 10_000 and o
    )
    assert max(offsets.values()) < each
    worker.stop()
    counts = mysql_db.query("SELECT p, COUNT(*), COUNT(DISTINCT n), MAX(n) + 1 FROM slow GROUP BY p ORDER BY p")
    assert counts == [(p, end, end, end) for p, end in sorted(stored_offsets(mysql_db, spec).items())]


def test_generate_follows_javas_random_and_fills_every_partition(kafka, lockstep):
    topic = kafka.create_topic(partitions=4)
    lockstep.run("generate", "--brokers", kafka.bootstrap, "--topic", topic, "--rate", 0)
    people = sorted((json.loads(message.value()) for message in kafka.consume(topic)), key=lambda person: person["id"])
    assert [(p["id"], p["name"], p["password"]) for p in people] == [
        (i, f"user{i}", f"password{i}") for i in range(1, 10001)
    ]
    assert (people[0]["age"], people[0]["salary"]) == (43, 23300)
    assert sum(person["age"] for person in people) == 394_653
    assert sum(person["salary"] for person in people) == 149_981_700
    assert {person["department"] for person in people} == {"行政部", "账务部", "市场部", "技术部", "销售部"}
    assert kafka.end_offsets(topic) == dict.fromkeys(range(4), 2500)


def test_generate_keeps_to_its_rate_and_seed_and_creates_no_topic(kafka, lockstep):
    topic = kafka.create_topic()
    began = time.monotonic()
    lockstep.run("generate", "--brokers", kafka.bootstrap, "--topic", topic, "--count", 6, "--rate", 10, "--seed", 42)
    assert time.monotonic() - began >= 0.5
    messages = kafka.consume(topic)
    assert len(messages) == 6
    assert json.loads(messages[0].value())["age"] == 20 + 1562431130 % 40  # The first 31 bits of Random(42).
    refused = lockstep.run("generate", "--brokers", kafka.bootstrap, "--topic", f"{topic}-typo", expect=2)
    assert "does not exist" in refused.log
