"""A real Debezium MySQL connector, in a standalone Kafka Connect."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from harness import DEPS, Database, install
from harness.server import Server
from harness.system import find_program

PLUGIN_JARS = ("debezium-", "antlr4-runtime", "mysql-", "sketches-")


def write_properties(path: Path, properties: Mapping[str, object]) -> str:
    path.write_text("".join(f"{name}={value}\n" for name, value in properties.items()))
    return str(path)


class Connector(Server):
    """Captures `source` into the topics cdc.DATABASE.TABLE. It has started once its snapshot is done."""

    def __init__(self, brokers: str, source: Database) -> None:
        install("debezium")
        super().__init__("debezium")
        self.brokers = brokers
        self.source = source

    def _worker_properties(self) -> dict[str, object]:
        return {
            "bootstrap.servers": self.brokers,
            "listeners": f"http://{self.address}",
            "plugin.path": self.folder / "plugins",
            "plugin.discovery": "service_load",
            "offset.storage.file.filename": self.folder / "offsets",
            "key.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter": "org.apache.kafka.connect.json.JsonConverter",
            "value.converter.replace.null.with.default": "false",
        }

    def _connector_properties(self) -> dict[str, object]:
        return {
            "name": "capture",
            "connector.class": "io.debezium.connector.mysql.MySqlConnector",
            "database.hostname": self.source.host,
            "database.port": self.source.port,
            "database.user": self.source.user,
            "database.password": self.source.password,
            "database.server.id": 1,
            "database.include.list": self.source.name,
            "topic.prefix": "cdc",
            "topic.creation.default.replication.factor": 1,
            "topic.creation.default.partitions": 1,
            "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
            "schema.history.internal.file.filename": self.folder / "history",
            "column.propagate.source.type": ".*",
            "enable.time.adjuster": "false",
            "skipped.operations": "none",
            "provide.transaction.metadata": "true",
        }

    def prepare(self) -> list[str]:
        grants = "SELECT, RELOAD, LOCK TABLES, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT"
        self.source.execute(f"GRANT {grants} ON *.* TO {self.source.account}")
        plugin = self.folder / "plugins/debezium"
        plugin.mkdir(parents=True, exist_ok=True)
        class_path = []
        for jar in sorted((DEPS / "debezium/libs").iterdir()):
            if jar.name.startswith(PLUGIN_JARS):
                shutil.copy(jar, plugin)
            else:
                class_path.append(str(jar))
        return [
            find_program("java"),
            *("-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", ":".join(class_path)),
            "org.apache.kafka.connect.cli.ConnectStandalone",
            write_properties(self.folder / "worker.properties", self._worker_properties()),
            write_properties(self.folder / "connector.properties", self._connector_properties()),
        ]

    def answers(self) -> bool:
        self.check()
        return "Connected to binlog" in self.log

    def check(self) -> None:
        _, failed, rest = self.log.partition("unrecoverable exception")
        if failed:
            raise RuntimeError(f"the connector failed: {rest[:6000]}")
