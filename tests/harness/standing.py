"""One set of servers that stays up between test runs. build/servers.json says which processes they are."""

import contextlib
import json
import os
import shutil
import signal
from pathlib import Path
from typing import Any

from .kafka_server import KafkaCluster
from .server import Server
from .sql_server import MariaDB, MySQL
from .system import ROOT, wait_until

KINDS = ("kafka", "mysql", "mariadb")

_STATE = ROOT / "build/servers.json"


def _entries() -> dict[str, Any]:
    return dict(json.loads(_STATE.read_text())) if _STATE.exists() else {}


def _is_running(entry: dict[str, Any]) -> bool:
    """A process id may have been reused, but only our server has its folder on the command line."""
    try:
        return bool(entry["folder"].encode() in Path(f"/proc/{entry['pid']}/cmdline").read_bytes())
    except OSError:
        return False


def ports() -> dict[str, int]:
    """Of the servers that are running, by kind."""
    return {kind: entry["port"] for kind, entry in _entries().items() if _is_running(entry)}


def start(kind: str) -> None:
    if kind in ports():
        return
    stop(kind)
    server: Server = KafkaCluster().brokers[0] if kind == "kafka" else MySQL() if kind == "mysql" else MariaDB()
    server.detached = True
    with contextlib.ExitStack() as on_failure:
        on_failure.enter_context(server)
        entry = {"pid": server.pid, "port": server.port, "folder": str(server.folder)}
        _STATE.parent.mkdir(exist_ok=True)
        _STATE.write_text(json.dumps(_entries() | {kind: entry}))
        on_failure.pop_all()


def stop(kind: str) -> None:
    entries = _entries()
    if entry := entries.pop(kind, None):
        if _is_running(entry):
            os.kill(entry["pid"], signal.SIGKILL)
            wait_until(lambda: not _is_running(entry), f"{kind} to stop")
        shutil.rmtree(entry["folder"], ignore_errors=True)
        _STATE.write_text(json.dumps(entries))
