"""Debezium captures a MySQL database under a random workload, and lockstep mirrors it while being killed at random.

The target starts with no tables. At the end every table must equal its source, row for row.
"""

import argparse
import contextlib
import json
import random
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from connector import Connector
from workload import Columns, Workload

from harness import Database, Job, Kafka, KafkaCluster, Lockstep, MariaDB, MySQL, wait_until, write_job
from harness.program import VARIANTS


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=random.randrange(1 << 30))
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--changes", type=int, default=500, help="statements between two kills, at most")
    parser.add_argument("--target", choices=["mysql", "mariadb"], default="mysql")
    parser.add_argument("--variant", choices=VARIANTS, default="release")
    return parser.parse_args()


def rows_of(database: Database, table: str, columns: Columns) -> Counter[tuple[Any, ...]]:
    """BIT is read as a number and JSON as a document, since their spelling depends on the server."""
    kinds = [kind for kind, _ in columns.values()]
    selected = [f"{name} + 0" if kind.startswith("BIT") else name for name, (kind, _) in columns.items()]

    def comparable(value: Any, kind: str) -> Any:
        return json.dumps(json.loads(value), sort_keys=True) if kind == "JSON" and value is not None else value

    rows = database.query(f"SELECT {', '.join(selected)} FROM {table}")
    return Counter(tuple(map(comparable, row, kinds)) for row in rows)


def compare(workload: Workload, target: Database) -> bool:
    are_equal = True
    for table, columns in workload.tables.items():
        wanted, found = rows_of(workload.source, table, columns), rows_of(target, table, columns)
        missing, extra = wanted - found, found - wanted
        print(f"{table}: {wanted.total()} rows, {missing.total()} missing, {extra.total()} extra")
        are_equal &= wanted == found
        for row in list(missing)[:5]:
            twin = next((other for other in extra if other[0] == row[0]), None)
            cells = zip(columns, row, twin, strict=True) if twin else []
            print(f"  id {row[0]}:", [cell for cell in cells if cell[1] != cell[2]] or "absent")
    return are_equal


def committed_records(target: Database) -> int:
    if "lockstep_offsets" not in target.tables():
        return 0
    return int(target.scalar("SELECT COALESCE(SUM(next_offset), 0) FROM lockstep_offsets"))


def work_and_kill(lockstep: Lockstep, job: Job, workload: Workload, target: Database, changes: int) -> None:
    """The kill comes once this process has committed something, and while more changes are on their way."""
    rng = workload.rng
    before = committed_records(target)
    worker = lockstep.spawn("run", job)
    for _ in range(changes // 2):
        workload.step()
    worker.wait_until(lambda: committed_records(target) > before, "a checkpoint", timeout=120)
    if rng.random() < 0.3:
        workload.add_column()
    for _ in range(rng.randint(1, changes // 2)):
        workload.step()
    time.sleep(rng.random() * 0.7)
    assert worker.running, worker.describe()
    worker.kill()


def drain(connector: Connector, kafka: Kafka, source: Database) -> None:
    """The log is read in order, so once a last row is in its topic, a clean stop delivers all before it."""
    source.execute("CREATE TABLE the_end (id INT PRIMARY KEY)")
    source.execute("INSERT INTO the_end VALUES (1)")
    topic = f"cdc.{source.name}.the_end"

    def has_arrived() -> bool:
        connector.check()
        return any(kafka.end_offsets(topic).values())

    wait_until(has_arrived, "the connector to catch up", timeout=300)
    connector.stop()


def main() -> int:
    arguments = parse_arguments()
    print(f"seed {arguments.seed}", flush=True)
    with contextlib.ExitStack() as stack:
        cluster, server = stack.enter_context(KafkaCluster()), stack.enter_context(MySQL())
        kafka, source = Kafka(cluster.bootstrap), server.database("shop")
        target = (stack.enter_context(MariaDB()) if arguments.target == "mariadb" else server).database("mirror")
        workload = Workload(source, random.Random(arguments.seed))
        for table in [*workload.tables, "the_end"]:
            # Only one partition keeps a truncate, or the rows of a table without a key, in order.
            kafka.create_topic(f"cdc.shop.{table}", partitions=3 if table in ("every_type", "composite") else 1)
        for table in 20 * list(workload.tables):
            workload.insert(table)
        connector = stack.enter_context(Connector(cluster.bootstrap, source))
        lockstep = stack.enter_context(Lockstep(arguments.variant))
        job = write_job(
            Path(stack.enter_context(tempfile.TemporaryDirectory())),
            cluster.bootstrap,
            target.url,
            kafka={
                "topics": None,
                "topic_pattern": r"^cdc(\..*)?$",  # With the schema changes and the transaction markers.
                "properties": {"session.timeout.ms": 3000, "heartbeat.interval.ms": 500},
            },
            mysql={"writers": 2},
            format="debezium",
            checkpoint={"interval": "200ms", "piece_size": "64KiB"},
            sinks=[{"table": "*", "create": True, "unknown_fields": "add_column", "truncates": "apply"}],
        )
        for kill in range(1, arguments.kills + 1):
            work_and_kill(lockstep, job, workload, target, arguments.changes)
            connector.check()
            print(f"kill {kill}: {committed_records(target)} records committed", flush=True)
        drain(connector, kafka, source)
        lockstep.run("run", job, "--until-end", timeout=600)
        print(f"{committed_records(target)} records in all")
        are_equal = compare(workload, target)
    print("The databases are equal." if are_equal else f"The databases differ. Repeat with --seed {arguments.seed}.")
    return 0 if are_equal else 1


if __name__ == "__main__":
    sys.exit(main())
