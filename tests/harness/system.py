"""What the rest of the harness needs from the machine: paths, ports, child processes and waiting."""

import functools
import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[2]
DEPS = (ROOT / ".deps").resolve()
HOST = "127.0.0.1"

T = TypeVar("T")

# The kernel sends the parent-death signal when the starting *thread* ends, so one lasting thread starts all.
_launcher = ThreadPoolExecutor(1, "launcher")
_port_claims: list[socket.socket] = []


class Unavailable(Exception):
    """A server is not installed and cannot be. A test skips on this, except in CI."""


def wait_until(condition: Callable[[], T | None], what: str = "", timeout: float = 60) -> T:
    """Polls until `condition` gives something true, and returns it."""
    deadline = time.monotonic() + timeout
    pause = 0.02
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what or condition}")
        time.sleep(pause)
        pause = min(pause * 1.3, 0.25)
    return result


def unique_name(prefix: str = "t") -> str:
    """A name fit for a job, a topic, a database and a user."""
    return f"{prefix}_{secrets.token_hex(5)}"


def free_port() -> int:
    """A port that no other harness process will pick while this one lives.

    It is below the range of outgoing connections, so it stays free while its server restarts.
    """
    while True:
        port = 12000 + secrets.randbelow(20000)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0lockstep-port-{port}")
            socket.create_server((HOST, port)).close()
        except OSError:
            claim.close()
        else:
            _port_claims.append(claim)
            return port


@functools.cache
def install(group: str) -> None:
    """Installs a group of scripts/deps.sh, unless it is there."""
    result = subprocess.run([ROOT / "scripts/deps.sh", group], stderr=subprocess.PIPE, text=True)
    if result.returncode != 0:
        raise Unavailable(result.stderr.strip())


def find_program(name: str, folder: Path = DEPS / "bin") -> str:
    found = shutil.which(name, path=f"{folder}:{os.environ['PATH']}:/usr/sbin")
    if not found:
        raise Unavailable(f"{name} is not installed")
    return found


def launch(command: Sequence[str], *, detached: bool = False, **options: Any) -> "subprocess.Popen[bytes]":
    """Starts a child that is killed when this process ends, however it ends, unless it is `detached`."""
    guard = [] if detached else ["setpriv", "--pdeathsig", "KILL"]
    options.setdefault("stdin", subprocess.DEVNULL)
    return _launcher.submit(lambda: subprocess.Popen([*guard, *command], start_new_session=True, **options)).result()


def run_quietly(command: Sequence[str]) -> None:
    """Runs a command to its end. Its output shows only if it fails."""
    child = launch(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    output = child.communicate()[0].decode(errors="replace")
    if child.returncode != 0:
        raise RuntimeError(f"{command[0]} exited with {child.returncode}:\n{output}")


def tail(text: str, lines: int = 60) -> str:
    return "\n".join(text.splitlines()[-lines:])
