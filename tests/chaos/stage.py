"""The servers of a chaos run, and one round on them: a topic, its tables and three workers."""

import contextlib
import os
import random
from dataclasses import dataclass
from pathlib import Path

from confluent_kafka import KafkaException

from harness import Kafka, KafkaCluster, Lockstep, MariaDB, MySQL, MySQLProxy, TcpProxy, write_job

PARTITIONS = 6
SESSION_TIMEOUT = 3  # Seconds, as are the next.
CHECKPOINT_TIMEOUT = 3
# One for each worker. With the short one, a worker that wakes after it was replaced just gives its checkpoint up.
# With the long one it carries on, and only the fence stops it.
WORKER_TIMEOUTS = (CHECKPOINT_TIMEOUT, 10, 10)

# No unique key, so nothing hides a duplicate. The index only lets the checks read ranges.
RECORDS = "CREATE TABLE records (part INT, pos BIGINT, n BIGINT, bucket INT, amount INT, KEY (part, pos))"
TOTALS = "CREATE TABLE totals (bucket INT NOT NULL PRIMARY KEY, records BIGINT, amount BIGINT, highest BIGINT)"

_URL_OPTIONS = "ssl-mode=DISABLED&connectTimeout=2000&socketTimeout=6000"
_QUICK_FAILOVER = {
    "broker.session.timeout.ms": 3000,
    "broker.heartbeat.interval.ms": 500,
    "replica.lag.time.max.ms": 5000,
    "auto.leader.rebalance.enable": "true",
    "leader.imbalance.check.interval.seconds": 20,
    "log.segment.bytes": 16 << 20,
    "log.segment.delete.delay.ms": 0,
    "transaction.abort.timed.out.transaction.cleanup.interval.ms": 2000,
}


@dataclass(frozen=True)
class Scenario:
    mode: str
    flavours: tuple[str, ...]  # Each gets every record. The first also holds the checkpoint store.

    def __str__(self):
        return f"{self.mode} on {' and '.join(self.flavours)}"


class Stage(contextlib.ExitStack):
    """Workers reach every server through a proxy. Producers and checks do not."""

    def start(self, flavours):
        self.cluster = KafkaCluster(3, _QUICK_FAILOVER, listeners={"WORKERS": "PLAINTEXT"})
        self.callback(self.cluster.close)
        self.proxies = {}
        for broker in self.cluster.brokers:
            port = broker.listener_ports["WORKERS"]
            proxy = self.proxies[broker] = self.enter_context(TcpProxy(port))
            advertised = broker.properties["advertised.listeners"]
            broker.properties["advertised.listeners"] = advertised.replace(f":{port}", f":{proxy.port}")
        self.servers = {flavour: {"mysql": MySQL, "mariadb": MariaDB}[flavour]() for flavour in flavours}
        for server in self.servers.values():
            self.callback(server.close)
            server.options |= {"innodb_buffer_pool_size": "512M", "performance_schema": "OFF"}
            server.start(wait=False)
            self.proxies[server] = self.enter_context(MySQLProxy(server.port))
        self.cluster.start()
        for server in self.servers.values():
            server.start()
        self.brokers = ",".join(self.proxies[broker].address for broker in self.cluster.brokers)


class Worker:
    """One place in the group, and the process that fills it now."""

    def __init__(self, lockstep, job, env, chance):
        self._lockstep, self._job, self._env, self._chance = lockstep, job, env, chance
        self.start()

    def start(self):
        writers = str(self._chance.randint(1, 3))
        self.process = self._lockstep.spawn("run", self._job, env={**self._env, "WRITERS": writers})

    def is_working(self):
        return self.process.running and " started: " in self.process.log

    def ports(self):
        """The local ports of its TCP connections."""
        targets = set()
        with contextlib.suppress(OSError):
            for descriptor in Path(f"/proc/{self.process.pid}/fd").iterdir():
                with contextlib.suppress(OSError):
                    targets.add(os.readlink(descriptor))
        rows = (line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:])
        return {int(row[1].split(":")[1], 16) for row in rows if f"socket:[{row[9]}]" in targets}


class Round(contextlib.ExitStack):
    def start(self, stage, scenario, options, folder):
        self.stage, self.scenario = stage, scenario
        self.servers = [stage.servers[flavour] for flavour in scenario.flavours]
        self.databases = [self.enter_context(server.database()) for server in self.servers]
        self.kafka = self.enter_context(Kafka(stage.cluster.bootstrap, {"log_level": 0}))
        self.lockstep = self.enter_context(Lockstep(options.variant))
        urls, sinks = [], []
        for server, db in zip(self.servers, self.databases, strict=True):
            db.execute(RECORDS)
            db.execute(TOTALS)
            urls.append(db.url_for(port=stage.proxies[server].port) + "?" + _URL_OPTIONS)
            sinks.append({"table": "records", "columns": {"part": "$partition", "pos": "$offset"}, "url": urls[-1]})
            if options.rollup:
                totals = {"records": "count", "amount": "sum(amount)", "highest": "max(n)"}
                sinks.append({"table": "totals", "rollup": {"by": ["bucket"], "set": totals}, "url": urls[-1]})
        properties = {
            "session.timeout.ms": SESSION_TIMEOUT * 1000,
            "heartbeat.interval.ms": 300,
            "socket.timeout.ms": 4000,
            "socket.connection.setup.timeout.ms": 2000,
            "reconnect.backoff.max.ms": 500,
        }
        checkpoint = {"commit": scenario.mode, "interval": "250ms", "timeout": "${TIMEOUT}", "retain": 100}
        checkpoint["piece_size"] = "64KiB"  # So that the backlog after a fault makes checkpoints grow.
        self.job = write_job(folder, stage.brokers, urls[0], sinks=sinks, checkpoint=checkpoint)
        self.job.update(kafka={"properties": properties}, mysql={"writers": "${WRITERS}"})
        self.kafka.create_topic(self.job.topic, PARTITIONS)
        env = {"LOCKSTEP_FAULT": f"disable:{options.disable}"} if options.disable else {}
        chance = random.Random(options.seed)
        self.workers = [
            Worker(self.lockstep, self.job, {**env, "TIMEOUT": f"{seconds}s"}, chance) for seconds in WORKER_TIMEOUTS
        ]

    def end_offsets(self):
        """None while a leader is being elected."""
        with contextlib.suppress(KafkaException):
            return self.kafka.end_offsets(self.job.topic)
