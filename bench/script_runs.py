"""Timed and checked runs of a SQL script, by lockstep and by a warm Flink."""

import contextlib
import functools
import itertools
import os
import re
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import clicks
from clicks import Click, Task
from contenders import Running, committed_offsets
from harness import Database, Script, jdbc_url
from harness.flink import Flink
from stage import PARTITIONS, Sample, Stage, WrongResult
from usage import Usage, ticks_of

_IN_FLINKS_FAVOUR = {
    "parallelism.default": "2",
    "execution.checkpointing.interval": "1 s",
    "pipeline.object-reuse": "true",
    "table.exec.mini-batch.enabled": "true",
    "table.exec.mini-batch.allow-latency": "1 s",
    "table.exec.mini-batch.size": "100000",
}
_DRIVER = "useSSL=false&allowPublicKeyRetrieval=true&rewriteBatchedStatements=true"
_FEW_RECORDS = 100
_BACKLOG = 100_000


def _produce(stage: Stage, topic: str, records: Iterable[Click]) -> None:
    producer = stage.kafka.producer(properties={"linger.ms": 50})
    for index, click in enumerate(records):
        while index % 1000 == 0 and len(producer) > 50_000:
            producer.poll(0.02)
        producer.produce(topic, click.json(), None, index % PARTITIONS)
    producer.flush()


@functools.cache
def _topic(stage: Stage, count: int) -> str:
    topic = stage.kafka.create_topic(partitions=PARTITIONS)
    _produce(stage, topic, clicks.clicks(count))
    return topic


@functools.cache
def _fingerprint(task: Task, count: int) -> tuple[int, int]:
    """The number of rows, and the sum of their checksums."""
    rows = total = 0
    for row in task.rows(clicks.clicks(count)):
        rows += 1
        total += zlib.crc32("|".join(map(str, row)).encode())
    return rows, total


def _verify(db: Database, task: Task, count: int) -> None:
    values = ", ".join(f"IFNULL({name}, 'None')" for name in task.columns)
    (found,) = db.query(f"SELECT COUNT(*), SUM(CRC32(CONCAT_WS('|', {values}))) FROM t")
    if found != (expected := _fingerprint(task, count)):
        raise WrongResult(f"the rows and their checksum are {found}, and should be {expected}")


def _as_settings(prefix: str, value: Any) -> dict[str, str]:
    if not isinstance(value, Mapping):
        return {prefix: str(value)}
    return {path: text for name in value for path, text in _as_settings(f"{prefix}.{name}", value[name]).items()}


@functools.cache
def _flink(stage: Stage) -> Flink:
    return stage.enter_context(Flink(["-Xmx3g"]))


@dataclass(frozen=True)
class ScriptRuns:
    stage: Stage
    server: str
    task: Task

    @contextlib.contextmanager
    def _script(self, topic: str, is_bounded: bool = True) -> Iterator[Script]:
        """In a fresh database. Both programs get the same text."""
        task, columns = self.task, ", ".join(map(" ".join, self.task.columns.items()))
        key = task.key and f", PRIMARY KEY ({task.key})"
        with self.stage.database_with(self.server, f"CREATE TABLE t ({columns}{key})") as db:
            db.execute("CREATE TABLE items (item_id INT PRIMARY KEY, category VARCHAR(20))")
            items = ((item, clicks.category_of(item)) for item in range(clicks.KNOWN_ITEMS))
            db.execute_many("INSERT INTO items VALUES (%s, %s)", items)
            script, url = Script(self.stage.folder, self.stage.kafka, db), {"url": f"{jdbc_url(db)}?{_DRIVER}"}
            ending = {"scan.bounded.mode": "latest-offset"} if is_bounded else {}
            script.source("clicks", clicks.SOURCE_COLUMNS, options={"topic": topic, **ending})
            cache = {"lookup.cache.max-rows": "20000", "lookup.cache.ttl": "10 min"}
            script.table("items", "item_id INT, category STRING, PRIMARY KEY (item_id) NOT ENFORCED", url | cache)
            declared = columns.replace("VARCHAR(20)", "STRING") + (key and f"{key} NOT ENFORCED")
            script.table("t", declared, url | {"sink.buffer-flush.max-rows": "5000"})
            settings = _IN_FLINKS_FAVOUR | task.settings | _as_settings("lockstep", self.stage.settings)
            settings["execution.checkpointing.dir"] = (self.stage.folder / "checkpoints").as_uri()
            yield script.write(f"INSERT INTO t {task.query};", settings)

    def _usage(self) -> Usage:
        return Usage.now(self.stage.server(self.server).pid, self.stage.cluster.brokers[0].pid)

    def _without_start(self, run: Callable[[int], tuple[float, float, Sample]]) -> Sample:
        """What a job of a few records costs is taken off, but never more than half."""
        count = self.stage.records
        start, start_cpu, _ = run(_FEW_RECORDS)
        seconds, cpu_seconds, others = run(count)
        whole = {"job_rate": count / seconds, "job_cpu": cpu_seconds * 1e6 / count}
        seconds, cpu_seconds = max(seconds - start, seconds / 2), max(cpu_seconds - start_cpu, cpu_seconds / 2)
        return {"rate": count / seconds, "start": start, "cpu": cpu_seconds * 1e6 / count} | whole | others

    def _run_ours(self, count: int) -> tuple[float, float, Sample]:
        """From the start of the process to its end: the seconds, its CPU seconds, and the other figures."""
        with self._script(_topic(self.stage, count)) as script:
            before, command = self._usage(), [self.stage.lockstep.binary, "run", script.path, "--until-end", "--drain"]
            with Running(self.stage.folder, command) as running:
                seconds = running.moment_of(running.has_succeeded) - running.started
                usage = self._usage().since(before, count)
                cpu_seconds, peak_mib = running.finish()
            _verify(script.db, self.task, count)
        return seconds, cpu_seconds, {"memory": peak_mib} | usage

    def ours(self) -> Sample:
        return self._without_start(self._run_ours)

    def _run_flink(self, count: int) -> tuple[float, float, Sample]:
        flink = _flink(self.stage)
        with self._script(_topic(self.stage, count)) as script:
            Path(f"/proc/{flink.pid}/clear_refs").write_text("5")  # Starts its peak of memory anew.
            before, ticks, began = self._usage(), ticks_of(flink.pid), time.monotonic()
            results = flink.run(script.path.read_text())
            seconds, ticks = time.monotonic() - began, ticks_of(flink.pid) - ticks
            usage = self._usage().since(before, count)
            if errors := [result["error"] for result in results if "error" in result]:
                raise RuntimeError(f"Flink failed: {errors[0]}")
            _verify(script.db, self.task, count)
        (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{flink.pid}/status").read_text())
        return seconds, ticks / os.sysconf("SC_CLK_TCK"), {"memory": int(peak_kib) / 1024} | usage

    def warm_flink(self) -> None:
        """A new JVM gets three runs of half the records. After those, each script gets one."""
        is_new = _flink.cache_info().currsize == 0
        for _ in range(3 if is_new else 1):
            self._run_flink(self.stage.records // 2)

    def flink(self) -> Sample:
        return self._without_start(self._run_flink)

    def ours_with_a_restart(self, count: int) -> Sample:
        """Kills it once it has caught up, adds a backlog, and times the new process up to its first commit."""
        stage, records = self.stage, clicks.clicks(count + _BACKLOG)
        topic = stage.kafka.create_topic(partitions=PARTITIONS)
        _produce(stage, topic, itertools.islice(records, count))
        with self._script(topic, is_bounded=False) as script:

            def committed() -> int:
                return sum(committed_offsets(script.db).values())

            command = [stage.lockstep.binary, "run", script.path]
            with Running(stage.folder, command) as first:
                seconds = first.moment_of(lambda: committed() >= count, 0.05) - first.started
                cpu_seconds, peak_mib = first.finish()
            _produce(stage, topic, records)
            with Running(stage.folder, command) as second:
                delay = second.moment_of(lambda: committed() > count) - second.started
                second.moment_of(lambda: committed() == count + _BACKLOG and not script.db.xa_recover())
                peak_mib = max(peak_mib, second.finish()[1])
            _verify(script.db, self.task, count + _BACKLOG)
        stage.kafka.delete_topic(topic)
        return {"rate": count / seconds, "cpu": cpu_seconds * 1e6 / count, "memory": peak_mib, "delay": delay}
