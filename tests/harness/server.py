"""The life of one throwaway server process. It keeps its port and its data across restarts."""

import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Self

from .system import HOST, free_port, launch, tail, wait_until


class Startable(ABC):
    """`with` starts it, and closes it at the end, or if it fails to start."""

    @abstractmethod
    def start(self) -> Self: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_: object) -> None:
        self.close()


class Server(Startable):
    """`with` starts it, and at the end kills it and removes its folder."""

    def __init__(self, label: str) -> None:
        self.label = label
        self.host = HOST
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"lockstep-{label}-"))
        self.detached = False  # Set before starting, to let it outlive this process.
        self._child: subprocess.Popen[bytes] | None = None

    @abstractmethod
    def prepare(self) -> list[str]:
        """Creates whatever data is missing, and returns the command that runs the server."""

    @abstractmethod
    def answers(self) -> bool:
        """Whether it serves clients now."""

    @property
    def address(self) -> str:
        return f"{self.host}:{self.port}"

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    @property
    def pid(self) -> int:
        assert self._child, f"{self.label} has not been started"
        return self._child.pid

    @property
    def log(self) -> str:
        return (self.folder / "server.log").read_text(errors="replace")

    def start(self, wait: bool = True) -> Self:
        if not self.running:
            command = self.prepare()
            with open(self.folder / "server.log", "ab") as log:
                self._child = launch(command, detached=self.detached, stdout=log, stderr=log, cwd=self.folder)
        if wait:
            wait_until(self._is_up, f"{self.label} to start; its log is in {self.folder}", timeout=180)
        return self

    def _is_up(self) -> bool:
        if not self.running:
            raise RuntimeError(f"{self.label} exited while starting:\n{tail(self.log)}")
        return self.answers()

    def stop(self) -> None:
        """A clean shutdown."""
        self._end(signal.SIGTERM)

    def kill(self) -> None:
        """A crash."""
        self._end(signal.SIGKILL)

    def _end(self, number: int) -> None:
        if self._child:
            self._child.send_signal(number)
            self.thaw()
            self._child.wait(timeout=120)

    def freeze(self) -> None:
        """Its connections stay open and nothing is answered."""
        assert self._child and self.running, f"{self.label} is not running"
        self._child.send_signal(signal.SIGSTOP)

    def thaw(self) -> None:
        if self._child:
            self._child.send_signal(signal.SIGCONT)

    def restart(self, kill: bool = False) -> None:
        self._end(signal.SIGKILL if kill else signal.SIGTERM)
        self.start()

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
