"""Where the machine's time goes during a run. Shares of the same seconds vary far less than the seconds do."""

import os
from dataclasses import dataclass
from pathlib import Path

_TICKS_PER_SECOND = os.sysconf("SC_CLK_TCK")


@dataclass(frozen=True)
class Usage:
    """Clock ticks so far: of one process, and of all cores."""

    server: int
    idle: int
    total: int

    @staticmethod
    def now(server_pid: int) -> "Usage":
        own = Path(f"/proc/{server_pid}/stat").read_text().rpartition(")")[2].split()
        machine = [int(word) for word in Path("/proc/stat").read_text().split()[1:9]]
        return Usage(int(own[11]) + int(own[12]), machine[3] + machine[4], sum(machine))

    def since(self, earlier: "Usage", records: int) -> dict[str, float]:
        return {
            "server": (self.server - earlier.server) / _TICKS_PER_SECOND * 1e6 / records,
            "idle": 100 * (self.idle - earlier.idle) / max(self.total - earlier.total, 1),
        }
