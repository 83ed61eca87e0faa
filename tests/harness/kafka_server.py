"""Throwaway Apache Kafka clusters. Every broker is also a controller."""

import base64
import secrets
from collections.abc import Mapping, Sequence
from typing import Self

from .server import Server, Startable
from .system import DEPS, HOST, find_program, free_port, install, run_quietly

_STARTED = "Kafka Server started"
_QUICK_JVM = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]


class Broker(Server):
    """`properties` may be changed before any start."""

    def __init__(self, node_id: int, format_arguments: Sequence[str], java_options: Sequence[str]) -> None:
        super().__init__(f"kafka{node_id}")
        self.node_id = node_id
        self.controller_port = free_port()
        self.listener_ports: dict[str, int] = {}
        self.properties: dict[str, object] = {}
        self._format_arguments = format_arguments
        self._java_options = java_options
        self._earlier_starts = 0

    def prepare(self) -> list[str]:
        settings = self.folder / "server.properties"
        settings.write_text("".join(f"{name}={value}\n" for name, value in self.properties.items()))
        java = [find_program("java"), "-cp", f"{DEPS}/kafka/libs/*"]
        if (self.folder / "data").exists():
            self._earlier_starts = self.log.count(_STARTED)
        else:
            tool = ["kafka.tools.StorageTool", "format", "--config", str(settings)]
            run_quietly([*java, *_QUICK_JVM, *tool, *self._format_arguments])
            (self.folder / "server.log").write_text("")
            self._earlier_starts = 0
        logging = [
            "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
            "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
        ]
        return [*java, *self._java_options, *logging, "kafka.Kafka", str(settings)]

    def answers(self) -> bool:
        return self.log.count(_STARTED) > self._earlier_starts


class KafkaCluster(Startable):
    """One broker or several. `with` starts them, and at the end kills them and removes their data.

    `listeners` adds to the plain one, by name and protocol: with {"SECURE": "SASL_SSL"}, clients connect to
    `cluster.bootstrap_for("SECURE")`. `format_arguments` go to Kafka's storage tool, such as --add-scram.
    `small=False` gives the JVM its optimising compiler and more memory, for benchmarks.
    """

    def __init__(
        self,
        brokers: int = 1,
        properties: Mapping[str, object] | None = None,
        listeners: Mapping[str, str] | None = None,
        format_arguments: Sequence[str] = (),
        java_options: Sequence[str] = (),
        small: bool = True,
    ) -> None:
        install("kafka")
        cluster_id = base64.urlsafe_b64encode(secrets.token_bytes(16)).decode().rstrip("=")
        jvm = [*(["-Xmx512m", *_QUICK_JVM] if small else ["-Xmx1g"]), *java_options]
        formatting = [f"--cluster-id={cluster_id}", *format_arguments]
        self.brokers = [Broker(node_id, formatting, jvm) for node_id in range(1, brokers + 1)]
        for broker in self.brokers:
            broker.properties = {**self._network(broker, listeners or {}), **self._defaults(), **(properties or {})}

    def _network(self, broker: Broker, listeners: Mapping[str, str]) -> dict[str, object]:
        broker.listener_ports = {"PLAINTEXT": broker.port, **{name: free_port() for name in listeners}}
        advertised = ",".join(f"{name}://{HOST}:{port}" for name, port in broker.listener_ports.items())
        protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **listeners}
        return {
            "node.id": broker.node_id,
            "log.dirs": broker.folder / "data",
            "listeners": f"{advertised},CONTROLLER://{HOST}:{broker.controller_port}",
            "advertised.listeners": advertised,
            "listener.security.protocol.map": ",".join(f"{name}:{kind}" for name, kind in protocols.items()),
            "controller.quorum.voters": ",".join(f"{b.node_id}@{HOST}:{b.controller_port}" for b in self.brokers),
        }

    def _defaults(self) -> dict[str, object]:
        replicas = min(len(self.brokers), 3)
        return {
            "process.roles": "broker,controller",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "PLAINTEXT",
            "auto.create.topics.enable": "false",
            "default.replication.factor": replicas,
            "min.insync.replicas": replicas // 2 + 1,
            "offsets.topic.replication.factor": replicas,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": replicas // 2 + 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "group.consumer.min.heartbeat.interval.ms": 500,
            "group.consumer.heartbeat.interval.ms": 500,
            "log.retention.ms": -1,  # Tests produce records with old timestamps.
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "message.max.bytes": 64 << 20,
        }

    @property
    def bootstrap(self) -> str:
        return self.bootstrap_for("PLAINTEXT")

    def bootstrap_for(self, listener: str) -> str:
        return ",".join(f"{HOST}:{broker.listener_ports[listener]}" for broker in self.brokers)

    def start(self, wait: bool = True) -> Self:
        for broker in self.brokers:  # None is ready until a majority runs.
            broker.start(wait=False)
        for broker in self.brokers:
            broker.start(wait)
        return self

    def stop(self) -> None:
        """A clean shutdown. It needs a majority of controllers, so the brokers that would lack one are killed."""
        clean = max(len(self.brokers) // 2, 1)
        for broker in self.brokers[:clean]:
            broker.stop()
        self.kill()

    def kill(self) -> None:
        for broker in self.brokers:
            broker.kill()

    def freeze(self) -> None:
        for broker in self.brokers:
            broker.freeze()

    def thaw(self) -> None:
        for broker in self.brokers:
            broker.thaw()

    def restart(self, kill: bool = False) -> None:
        (self.kill if kill else self.stop)()
        self.start()

    def close(self) -> None:
        for broker in self.brokers:
            broker.close()
