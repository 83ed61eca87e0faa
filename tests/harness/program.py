"""Runs the real lockstep binary, keeps what it prints, and notices crashes and sanitizer reports."""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any, Self

from .system import ROOT, T, launch, tail, unique_name, wait_until

VARIANTS = ("release", "faults", "asan", "tsan")

Expected = int | Collection[int] | None  # Exit codes; a signal is negative, and None accepts anything.

_REPORT = re.compile(r"(ERROR|WARNING|FATAL): \w+Sanitizer|:\d+:\d+: runtime error: ")
_CRASHES = {-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT, -signal.SIGILL, -signal.SIGFPE}
_SANITIZERS = {
    # Up to GCC 13, the leak check can misread a loaded module's thread-local block, and crash.
    "ASAN_OPTIONS": "exitcode=66:detect_stack_use_after_return=1:intercept_tls_get_addr=0",
    "LSAN_OPTIONS": f"print_suppressions=0:suppressions={ROOT}/tests/harness/lsan.supp",
    "UBSAN_OPTIONS": "exitcode=66:print_stacktrace=1",
    # Its reports are judged from the log, by without_library_races.
    "TSAN_OPTIONS": f"exitcode=0:second_deadlock_stack=1:suppressions={ROOT}/tests/harness/tsan.supp",
}

_RACE = re.compile(r"WARNING: ThreadSanitizer: data race.*?(?:SUMMARY: ThreadSanitizer[^\n]*|\Z)", re.DOTALL)
_ACCESS = re.compile(r"^ +(?:Previous )?(?:atomic )?(?:read|write) of size .*\n((?: +#.*\n)*)", re.MULTILINE | re.I)


def without_library_races(log: str) -> str:
    """Drops ThreadSanitizer's reports in which librdkafka made both accesses.

    The library is not instrumented, so the atomic reference counts that order its own threads cannot be seen.
    """

    def keep(report: re.Match[str]) -> str:
        stacks = [stack.splitlines() for stack in _ACCESS.findall(report.group())]
        callers = [next((frame for frame in stack if "libtsan" not in frame), "") for stack in stacks if stack]
        return "" if callers and all("(librdkafka." in caller for caller in callers) else report.group()

    return _RACE.sub(keep, log)


class Process:
    """One run of the program, finished or not."""

    def __init__(self, command: list[str], files: Path, env: Mapping[str, str], stdin: bytes, cwd: Path) -> None:
        self.command = command
        self._stdout, self._stderr, source = (files.with_suffix(suffix) for suffix in (".out", ".log", ".in"))
        source.write_bytes(stdin)
        with open(source, "rb") as given, open(self._stdout, "wb") as out, open(self._stderr, "wb") as log:
            self._child = launch(command, stdin=given, stdout=out, stderr=log, env=env, cwd=cwd)
        self.pid = self._child.pid

    @property
    def returncode(self) -> int | None:
        return self._child.poll()

    @property
    def running(self) -> bool:
        return self.returncode is None

    @property
    def stdout(self) -> str:
        return self._stdout.read_text("utf-8", errors="replace")

    @property
    def log(self) -> str:
        """Standard error so far."""
        return self._stderr.read_text("utf-8", errors="replace")

    stderr = log

    def json(self) -> Any:
        return json.loads(self.stdout)

    def describe(self) -> str:
        state = "is running" if self.running else f"exited with {self.returncode}"
        return f"`{' '.join(self.command)}` {state}:\n{tail(self.stdout, 20)}\n{tail(self.log)}"

    def wait_until(self, condition: Callable[[], T | None], what: str = "", timeout: float = 60) -> T:
        """Like wait_until, but gives up as soon as this process has exited."""

        def holds() -> T | None:
            was_running = self.running
            result = condition()
            assert result or was_running, f"while waiting for {what or condition}, {self.describe()}"
            return result

        return wait_until(holds, what or str(condition), timeout)

    def wait_for_log(self, pattern: str, count: int = 1, timeout: float = 60) -> re.Match[str]:
        """Waits for the log to match a regular expression `count` times, and returns that match."""
        matches = self.wait_until(
            lambda: list(re.finditer(pattern, self.log, re.MULTILINE))[count - 1 :], f"/{pattern}/ in the log", timeout
        )
        return matches[0]

    def wait(self, expect: Expected = 0, timeout: float = 120) -> int:
        try:
            code = self._child.wait(timeout)
        except subprocess.TimeoutExpired:
            raise TimeoutError(f"after {timeout:g} s, {self.describe()}") from None
        self.check_health()
        accepted = [expect] if isinstance(expect, int) else expect
        assert accepted is None or code in accepted, f"expected exit {expect}, but {self.describe()}"
        return code

    def signal(self, number: int) -> None:
        self._child.send_signal(number)

    def stop(self, expect: Expected = 0, timeout: float = 120) -> int:
        """SIGTERM, then wait."""
        self.signal(signal.SIGTERM)
        self.thaw()
        return self.wait(expect, timeout)

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self._child.wait()

    def freeze(self) -> None:
        self.signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self.signal(signal.SIGCONT)

    def check_health(self) -> None:
        """Fails on a sanitizer report or a crash, whatever exit code the test expected."""
        log = without_library_races(self.log)
        if report := _REPORT.search(log):
            start = log.rfind("\n", 0, report.start()) + 1
            raise AssertionError(f"sanitizer report from `{' '.join(self.command)}`:\n{log[start : start + 12000]}")
        assert self.returncode not in _CRASHES, f"crash: {self.describe()}"


class Lockstep:
    """Starts a build's program, named by its variant or its path. Closing kills and checks all that it started."""

    def __init__(self, variant: str | Path = "faults", cwd: Path | None = None) -> None:
        self.variant = variant
        if isinstance(variant, Path):
            self.binary = variant
        else:
            self.binary = ROOT / "build" / ("lockstep" if variant == "release" else f"{variant}/lockstep")
        if not self.binary.exists():
            raise FileNotFoundError(f"{self.binary} is missing: run `make {variant}`")
        self.env = _SANITIZERS | dict(os.environ)
        self.processes: list[Process] = []
        self._folder = Path(tempfile.mkdtemp(prefix="lockstep-logs-"))
        self._cwd = cwd or Path.cwd()

    def spawn(self, *arguments: Any, env: Mapping[str, str] | None = None, stdin: str | bytes = b"") -> Process:
        words = [os.fspath(word) if isinstance(word, os.PathLike) else str(word) for word in arguments]
        given = stdin.encode() if isinstance(stdin, str) else stdin
        files = self._folder / unique_name("run")
        process = Process([str(self.binary), *words], files, {**self.env, **(env or {})}, given, self._cwd)
        self.processes.append(process)
        return process

    def run(
        self,
        *arguments: Any,
        expect: Expected = 0,
        env: Mapping[str, str] | None = None,
        stdin: str | bytes = b"",
        timeout: float = 120,
    ) -> Process:
        process = self.spawn(*arguments, env=env, stdin=stdin)
        process.wait(expect, timeout)
        return process

    def close(self) -> None:
        try:
            for process in self.processes:
                process.kill()
            for process in self.processes:
                process.check_health()
        finally:
            self.processes.clear()
            shutil.rmtree(self._folder, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
