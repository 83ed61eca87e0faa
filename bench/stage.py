"""The servers, topics and tables that contenders share, and the check of what each of them left."""

import contextlib
import functools
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import messages
from harness import ROOT, Database, Job, Kafka, KafkaCluster, Lockstep, MariaDB, MySQL, SqlServer, free_port, write_job
from harness.system import launch
from workloads import EMPLOYEE, Change, Lines, Workload, line

PARTITIONS = 4
FAR_BROKER_MS = 10
PROGRAMS = ROOT / "build/release/bench"

_WARMING_RECORDS = 40_000
_WARMING_RUNS = 10
_DURABLE = {"innodb_flush_log_at_trx_commit": 1, "sync_binlog": 1, "innodb_buffer_pool_size": "1G"}
SERVER_OPTIONS: dict[str, dict[str, object]] = {
    "mysql": _DURABLE | {"innodb_redo_log_capacity": "1G", "secure_file_priv": ""},
    "mariadb": _DURABLE | {"innodb_log_file_size": "1G"},
}


class WrongResult(Exception):
    """A table does not hold what the topic does."""


@dataclass(frozen=True)
class Load:
    """A workload at one size. Its topic holds all the records `copies` times over."""

    workload: Workload
    count: int
    partitions: int = PARTITIONS
    copies: int = 1

    @property
    def records(self) -> int:
        return self.count * self.copies

    def changes(self) -> Iterator[Change]:
        return self.workload.changes(self.count)


@functools.lru_cache(maxsize=8)
def _expected(changes: Any, outcome: Any, count: int, with_deletes: bool) -> Lines:
    lines: Lines = outcome(change for change in changes(count) if with_deletes or change[0] != "d")
    return lines


class Stage(contextlib.ExitStack):
    """Starts each server, and fills each topic, once and on first use."""

    def __init__(self, records: int) -> None:
        super().__init__()
        self.records = records
        self.settings: dict[str, Any] = {}  # Added to every job file.
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="lockstep-bench-")))
        self.lockstep = self.enter_context(Lockstep("release"))
        self.versions: dict[str, str] = {}
        self._servers: dict[str, SqlServer] = {}
        self._topics: dict[object, str] = {}
        self._files: dict[object, list[Path]] = {}

    @functools.cached_property
    def cluster(self) -> KafkaCluster:
        cluster = KafkaCluster(listeners={"FAR": "PLAINTEXT"}, small=False)
        broker = cluster.brokers[0]
        port = broker.listener_ports["FAR"]
        far_port = self.enter_context(self.route(port, FAR_BROKER_MS))
        advertised = str(broker.properties["advertised.listeners"])
        broker.properties["advertised.listeners"] = advertised.replace(f":{port}", f":{far_port}")
        broker.listener_ports["FAR"] = far_port
        return self.enter_context(cluster)

    @property
    def far_broker(self) -> str:
        """The same broker, with a round trip added."""
        return self.cluster.bootstrap_for("FAR")

    @functools.cached_property
    def kafka(self) -> Kafka:
        return Kafka(self.cluster.bootstrap)

    def server(self, name: str) -> SqlServer:
        if name not in self._servers:
            options = SERVER_OPTIONS[name]
            server = MySQL(options=options, small=False) if name == "mysql" else MariaDB(options, small=False)
            self._servers[name] = self.enter_context(server)
        return self._servers[name]

    def warm_broker(self, server: str) -> None:
        """A new JVM compiles itself on the contenders' cores. Many small fetches and commits get that over with."""
        topic, count = self.kafka.create_topic(partitions=PARTITIONS), min(self.records, _WARMING_RECORDS)
        self.produce(topic, EMPLOYEE.changes(count), messages.encoder(EMPLOYEE), PARTITIONS, batch_records=4)
        settings = {"kafka": {"properties": {"fetch.max.bytes": 1000}}, "checkpoint": {"interval": "5ms"}}
        for _ in range(_WARMING_RUNS):
            with self.database_with(server, EMPLOYEE.definition()) as db:
                self.lockstep.run("run", self.job(db.url, topic, EMPLOYEE, **settings), "--until-end")

    def load(self, workload: Workload) -> Load:
        return Load(workload, self.records // workload.divisor)

    def generate(self, topic: str, count: int, rate: int = 0) -> list[object]:
        """The arguments that make lockstep produce employees."""
        return ["generate", "--brokers", self.kafka.bootstrap, "--topic", topic, "--count", count, "--rate", rate]

    def produce(
        self,
        topic: str,
        changes: Iterable[Change],
        encode: messages.Encoder,
        partitions: int,
        batch_records: int = 10_000,
    ) -> None:
        producer = self.kafka.producer(properties={"linger.ms": 50, "batch.num.messages": batch_records})
        for operation, row in changes:
            key, value = encode(operation, row)
            while True:
                try:
                    producer.produce(topic, value, key, (row[0] - 1) % partitions)
                    break
                except BufferError:
                    producer.poll(0.02)
        producer.flush()

    def topic(self, load: Load, for_connect: bool = False) -> str:
        workload = load.workload
        identity = (workload.changes, workload.format, replace(load, workload=EMPLOYEE), for_connect)
        if identity not in self._topics:
            topic = self._topics[identity] = self.kafka.create_topic(partitions=load.partitions)
            encode = (messages.connect_encoder if for_connect else messages.encoder)(workload)
            for _ in range(load.copies):
                if workload.changes is EMPLOYEE.changes and workload.format == "json" and not for_connect:
                    self.lockstep.run(*self.generate(topic, load.count), timeout=600)
                else:
                    self.produce(topic, load.changes(), encode, load.partitions)
            if sum(self.kafka.end_offsets(topic).values()) != load.records:
                raise WrongResult(f"{topic} did not take all {load.records} records")
        return self._topics[identity]

    def row_files(self, load: Load) -> list[Path]:
        """The bare client's input: a file for each partition."""
        identity = (load.workload.changes, load.count)
        if identity not in self._files:
            parts: list[list[bytes]] = [[] for _ in range(PARTITIONS)]
            for operation, row in load.changes():
                if operation != "d":
                    parts[(row[0] - 1) % PARTITIONS].append(line(load.workload.bare_row(row)))
            self._files[identity] = [self.folder / f"rows-{len(self._files)}-{n}" for n in range(PARTITIONS)]
            for path, lines in zip(self._files[identity], parts, strict=True):
                path.write_bytes(b"".join(lines))
        return self._files[identity]

    @contextlib.contextmanager
    def database_with(self, server: str, definition: str, local_infile: bool = False) -> Iterator[Database]:
        """A fresh database with one empty table."""
        with self.server(server).database() as db:
            self.versions[server] = db.version
            db.execute(f"SET GLOBAL local_infile = {local_infile}")
            if server == "mysql":
                db.execute("RESET BINARY LOGS AND GTIDS")
            db.execute(definition)
            yield db

    def job(self, url: str, topic: str, workload: Workload, **settings: Any) -> Job:
        job = write_job(self.folder, self.kafka.bootstrap, f"{url}?ssl-mode=DISABLED", **workload.job)
        job.update(kafka={"topics": [topic]}, sinks=[{"table": "t", **workload.sink}])
        job.update(format=messages.format_settings(workload, self.folder))
        job.update(**self.settings)
        job.update(**settings)
        return job

    def verify(self, db: Database, load: Load, with_deletes: bool = True) -> None:
        """Compares every row of the table, and how often it occurs, with what the records call for."""
        expected = _expected(load.workload.changes, load.workload.outcome, load.count, with_deletes)
        path = self.folder / "table"
        db.execute(f"SELECT {', '.join(load.workload.columns)} INTO OUTFILE '{path}' CHARACTER SET utf8mb4 FROM t")
        with open(path, "rb") as rows:
            found = Counter(rows)
        path.unlink()
        if load.copies > 1:
            expected = Counter({row: times * load.copies for row, times in expected.items()})
        if found.items() != expected.items():
            missing, extra = expected - found, found - expected
            examples = [next(iter(rows)).decode() for rows in (missing, extra) if rows]
            raise WrongResult(f"{missing.total()} rows are missing and {extra.total()} are extra, such as {examples}")

    @contextlib.contextmanager
    def route(self, port: int, round_trip_ms: float) -> Iterator[int]:
        """A port that leads to `port`, with that round trip added."""
        if not round_trip_ms:
            yield port
            return
        own = free_port()
        arguments = (PROGRAMS / "delay", own, port, round(round_trip_ms * 1000))
        with launch([str(word) for word in arguments], stdout=subprocess.PIPE) as proxy:
            try:
                assert proxy.stdout and proxy.stdout.readline(), "the delay proxy did not start"
                yield own
            finally:
                proxy.kill()


Sample = dict[str, float]  # One run's figures, by the names of report.METRICS.
Contender = Callable[[], Sample]
