"""Where the machine's time goes during a run. Shares of the same seconds vary far less than the seconds do."""

import os
from dataclasses import dataclass
from pathlib import Path

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


def ticks_of(pid: int) -> int:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[11]) + int(fields[12])


@dataclass(frozen=True)
class Usage:
    """Clock ticks so far: of the server, of the broker, and of all cores."""

    server: int
    broker: int
    idle: int
    total: int

    @staticmethod
    def now(server_pid: int, broker_pid: int) -> "Usage":
        machine = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
        return Usage(ticks_of(server_pid), ticks_of(broker_pid), machine[3] + machine[4], sum(machine))

    def since(self, earlier: "Usage", records: int) -> dict[str, float]:
        """The server counts at least a tick, so that a very short run still gives a ratio."""
        return {
            "server": max(self.server - earlier.server, 1) / _TICKS_PER_SECOND * 1e6 / records,
            "broker": (self.broker - earlier.broker) / _TICKS_PER_SECOND * 1e6 / records,
            "idle": 100 * (self.idle - earlier.idle) / max(self.total - earlier.total, 1),
        }
