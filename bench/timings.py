"""Runs that measure a delay: after a restart, after a worker's death, and from producing a record to seeing its row."""

import bisect
import itertools
import time
from dataclasses import replace

import messages
from contenders import Ours, Program, Running, Setting, is_complete
from harness import unique_name
from stage import PARTITIONS, Sample
from workloads import EMPLOYEE

_SETTLING_S = 2.5  # Flink shows rows before it has saved their checkpoint, and would write them again.
_WARM_UP_MS = 1000
LATENCY_INTERVAL_MS = 50

_ORIGIN = {"part": "$partition", "position": "$offset", "produced_ms": "$timestamp"}


def _produce_half(setting: Setting, topic: str, half: int) -> None:
    load, middle = setting.load, setting.load.count // 2
    changes = itertools.islice(load.changes(), *((0, middle), (middle, None))[half])
    setting.stage.produce(topic, changes, messages.encoder(load.workload), PARTITIONS)


def restart(program: Program, setting: Setting) -> Sample:
    """Kills it once it has caught up, adds a backlog, and times the new process up to its first commit."""
    stage = setting.stage
    topic = stage.kafka.create_topic(partitions=PARTITIONS)
    _produce_half(setting, topic, 0)
    with setting.table() as (db, port):
        attempt = program.set_up(setting, topic, db, port)
        with Running(stage.folder, attempt.command()) as first:
            first.moment_of(lambda: attempt.committed() >= setting.load.count // 2)
            time.sleep(_SETTLING_S)
        _produce_half(setting, topic, 1)
        before = attempt.committed()
        with Running(stage.folder, attempt.command()) as second:
            resumed = second.moment_of(lambda: attempt.committed() > before)
            second.moment_of(lambda: is_complete(attempt, db, setting.load.records))
        program.check(setting, db)
    return {"delay": resumed - second.started}


def replacement(setting: Setting) -> Sample:
    """Kills one of two workers for good, and times the other until every partition has moved again."""
    stage, group = setting.stage, unique_name("group")
    program = Ours({"kafka": {"group": group}}, until_end=False)
    topic = stage.kafka.create_topic(partitions=PARTITIONS)
    with setting.table() as (db, port):
        attempt = program.set_up(setting, topic, db, port)
        with Running(stage.folder, attempt.command()) as victim, Running(stage.folder, attempt.command()) as survivor:
            survivor.moment_of(attempt.has_started)
            survivor.moment_of(lambda: sum(map(bool, stage.kafka.group_members(group))) == 2, 0.1)
            _produce_half(setting, topic, 0)
            survivor.moment_of(lambda: attempt.committed() == setting.load.count // 2)
            before, killed = attempt.offsets(), time.monotonic()
            victim.finish()
            _produce_half(setting, topic, 1)
            replaced = survivor.moment_of(lambda: all(now > before[part] for part, now in attempt.offsets().items()))
            survivor.moment_of(lambda: is_complete(attempt, db, setting.load.records))
        program.check(setting, db)
    return {"delay": replaced - killed}


def latency(setting: Setting, rate: int) -> Sample:
    """From each record's timestamp to the first look that finds its offset committed, which its row is with it."""
    stage, count = setting.stage, setting.load.count
    setting = replace(setting, load=replace(setting.load, workload=replace(EMPLOYEE, sink={"columns": _ORIGIN})))
    program = Ours({"checkpoint": {"interval": f"{LATENCY_INTERVAL_MS}ms", "commit": "atomic"}}, until_end=False)
    topic = stage.kafka.create_topic(partitions=PARTITIONS)
    looks: list[tuple[float, dict[int, int]]] = []
    with setting.table() as (db, port):
        db.execute("ALTER TABLE t " + ", ".join(f"ADD {name} BIGINT" for name in _ORIGIN))
        attempt = program.set_up(setting, topic, db, port)

        def look() -> bool:
            offsets = attempt.offsets()
            looks.append((time.time() * 1000, offsets))
            return sum(offsets.values()) >= count

        with Running(stage.folder, attempt.command()) as running:
            running.moment_of(lambda: attempt.has_started() and db.count("lockstep_offsets", "owner IS NULL") == 0)
            producer = stage.lockstep.spawn(*stage.generate(topic, count, rate))
            running.moment_of(look, 0.004)
            producer.wait()
        program.check(setting, db)
        rows = db.query(f"SELECT {', '.join(_ORIGIN)} FROM t")
    progress = [[offsets[part] for _, offsets in looks] for part in range(PARTITIONS)]
    # The producer's first records wait for its own connection and id.
    warm = min(sent for _, _, sent in rows) + _WARM_UP_MS
    rows = [row for row in rows if row[2] >= warm] or rows
    delays = sorted(looks[bisect.bisect_right(progress[part], offset)][0] - sent for part, offset, sent in rows)
    return {"rate": rate, "p50": delays[len(delays) // 2], "p99": delays[len(delays) * 99 // 100]}
