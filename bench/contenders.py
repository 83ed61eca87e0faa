"""One timed and checked run of the bare client, or of a program that reads the topic: lockstep or a peer."""

import contextlib
import functools
import statistics
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pymysql

from harness import Database, unique_name
from harness.system import launch, tail
from stage import PROGRAMS, Load, Sample, Stage, WrongResult
from usage import Usage
from workloads import is_integer

_TIMEOUT_S = 1800
_NO_SUCH_TABLE = 1146


@dataclass(frozen=True)
class Setting:
    """Where a contender runs."""

    stage: Stage
    server: str
    load: Load
    local_infile: bool = False
    round_trip_ms: float = 0
    is_broker_far: bool = False

    def usage(self) -> Usage:
        return Usage.now(self.stage.server(self.server).pid, self.stage.cluster.brokers[0].pid)

    @contextlib.contextmanager
    def table(self) -> Iterator[tuple[Database, int]]:
        """A fresh database, and the port by which to reach it."""
        with self.stage.database_with(self.server, self.load.workload.definition(), self.local_infile) as db:
            with self.stage.route(db.port, self.round_trip_ms) as port:
                yield db, port


@dataclass(frozen=True)
class Bare:
    path: str
    connections: int

    def __str__(self) -> str:
        return f"bare client ({self.path}, {self.connections} connection{'s' * (self.connections > 1)})"

    def run(self, setting: Setting) -> Sample:
        load, workload = setting.load, setting.load.workload
        types = "".join("i" if is_integer(kind) else "t" for kind in workload.columns.values())
        suffix = workload.on_duplicate and f"ON DUPLICATE KEY UPDATE {workload.on_duplicate}"
        files = setting.stage.row_files(load)
        with setting.table() as (db, port):
            command = [PROGRAMS / "bare", port, db.name, self.path, self.connections, types, suffix, *files]
            with launch([str(word) for word in command], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as client:
                assert client.stdin and client.stdout and client.stdout.readline(), "the bare client did not start"
                before = setting.usage()
                client.stdin.close()
                figures = client.stdout.readline()
                usage = setting.usage().since(before, load.records)
            assert client.returncode == 0, "the bare client failed"
            seconds, cpu_seconds = map(float, figures.split())
            setting.stage.verify(db, load, with_deletes=False)
        return {"rate": load.records / seconds, "cpu": cpu_seconds * 1e6 / load.records} | usage


@functools.cache
def fastest_bare(setting: Setting) -> Bare:
    """Tries each path on 1, 2 and 4 connections. That is noisy, so the best three then race for several rounds."""
    workload = setting.load.workload
    paths = ["prepared", *["bulk"] * (setting.server == "mariadb")]
    if setting.local_infile and not workload.on_duplicate:
        paths.append("load")
    counts = [1] if workload.is_rollup else [1, 2, 4]  # Several would wait for each other's rows, or deadlock.
    trial = replace(setting, load=replace(setting.load, count=setting.load.count // 4))
    rates = {bare: [bare.run(trial)["rate"]] for bare in (Bare(path, count) for path in paths for count in counts)}
    finalists = sorted(rates, key=rates.__getitem__)[-3:]
    for bare in finalists * 6:
        rates[bare].append(bare.run(trial)["rate"])
    return max(finalists, key=lambda bare: statistics.geometric_mean(rates[bare]))


class Running:
    """A program under bench/measure.c. Leaving the `with` kills it."""

    def __init__(self, folder: Path, command: list[Any]) -> None:
        self._log, self._usage = (folder / f"{unique_name('run')}.{suffix}" for suffix in ("log", "usage"))
        words = [str(word) for word in (PROGRAMS / "measure", self._usage, *command)]
        with open(self._log, "wb") as log:
            self.started = time.monotonic()
            self._child = launch(words, stdout=log, stderr=log, cwd=folder)

    def moment_of(self, condition: Callable[[], object], pause_s: float = 0.01) -> float:
        """When the first look began that found the condition to hold."""
        deadline = time.monotonic() + _TIMEOUT_S
        while True:
            has_ended, now = self._child.poll() is not None, time.monotonic()
            if condition():
                return now
            if has_ended or time.monotonic() > deadline:
                raise RuntimeError(f"a contender ended early or hung:\n{tail(self._log.read_text(errors='replace'))}")
            time.sleep(pause_s)

    def has_said(self, words: str) -> bool:
        return words.encode() in self._log.read_bytes()

    def cpu_seconds_so_far(self) -> float:
        (program,) = Path(f"/proc/{self._child.pid}/task/{self._child.pid}/children").read_text().split()
        threads = Path(f"/proc/{program}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e9

    def has_succeeded(self) -> bool:
        return self._child.poll() == 0

    def finish(self) -> tuple[float, float]:
        """Kills it with SIGKILL, unless it has ended, and gives its CPU seconds and peak MiB."""
        self._child.terminate()
        self._child.wait()
        cpu_seconds, peak_kib = map(float, self._usage.read_text().split())
        return cpu_seconds, peak_kib / 1024

    def __enter__(self) -> "Running":
        return self

    def __exit__(self, *_: object) -> None:
        self._child.terminate()
        self._child.wait()


@dataclass
class Attempt:
    """A program set up for one topic and one table."""

    command: Callable[[], list[Any]]  # Asked again for a restart.
    has_started: Callable[[], object]  # Start-up is over.
    offsets: Callable[[], dict[int, int]]  # Committed, by partition.
    pause_s: float = 0.02  # Between two looks at the offsets.
    last_words: str = ""  # Logged before its last commit. Until then the server is spared those looks.

    def committed(self) -> int:
        return sum(self.offsets().values())


class Program(ABC):
    """Something that moves a topic into the table `t`."""

    needs_schemas = False

    @abstractmethod
    def set_up(self, setting: Setting, topic: str, db: Database, port: int) -> Attempt:
        """Writes whatever files its command needs."""

    def check(self, setting: Setting, db: Database) -> None:
        setting.stage.verify(db, setting.load)

    def run(self, setting: Setting) -> Sample:
        records = setting.load.records
        topic = setting.stage.topic(setting.load, self.needs_schemas)
        with setting.table() as (db, port):
            attempt = self.set_up(setting, topic, db, port)
            with Running(setting.stage.folder, attempt.command()) as running:
                began = running.moment_of(attempt.has_started)
                before = setting.usage()
                running.moment_of(lambda: running.has_said(attempt.last_words), 0.02)
                ended = running.moment_of(lambda: is_complete(attempt, db, records), attempt.pause_s)
                usage = setting.usage().since(before, records)
                cpu_seconds, peak_mib = running.finish()
            self.check(setting, db)
        return {
            "rate": records / (ended - began),
            "start": began - running.started,
            "cpu": cpu_seconds * 1e6 / records,
            "memory": peak_mib,
        } | usage


def is_complete(attempt: Attempt, db: Database, records: int) -> bool:
    return attempt.committed() >= records and not db.xa_recover()


def _ask_store(db: Database, sql: str) -> list[tuple[Any, ...]]:
    try:
        return db.query(sql)
    except pymysql.ProgrammingError as error:
        if error.args[0] != _NO_SUCH_TABLE:
            raise
        return []


def committed_offsets(db: Database) -> dict[int, int]:
    return dict(_ask_store(db, "SELECT partition_id, next_offset FROM lockstep_offsets"))


@dataclass
class Ours(Program):
    """lockstep, with its defaults but for `settings`. Its start-up ends when it claims a partition."""

    settings: dict[str, Any] = field(default_factory=dict)
    until_end: bool = True
    binary: Path | None = None  # Another build than this checkout's.

    def set_up(self, setting: Setting, topic: str, db: Database, port: int) -> Attempt:
        job = setting.stage.job(db.url_for(port=port), topic, setting.load.workload, **self.settings)
        if setting.is_broker_far:
            job.update(kafka={"brokers": setting.stage.far_broker})
        return Attempt(
            lambda: [self.binary or setting.stage.lockstep.binary, "run", job.path, *["--until-end"] * self.until_end],
            lambda: _ask_store(db, "SELECT 1 FROM lockstep_offsets WHERE owner IS NOT NULL OR next_offset > 0"),
            lambda: committed_offsets(db),
            pause_s=0.005,
            last_words="at the end of the topics" * self.until_end,
        )

    def check(self, setting: Setting, db: Database) -> None:
        super().check(setting, db)
        if "on_bad_record" in setting.load.workload.job:
            bad = sum(operation != "c" for operation, _ in setting.load.changes())
            if (rejects := db.count("lockstep_rejects")) != bad:
                raise WrongResult(f"{bad} records are bad, but there are {rejects} rejects")
