"""Results: printed as they come, and kept as JSON, Markdown and a chart."""

import dataclasses
import json
import math
import statistics
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

METRICS = {
    "rate": "Records/s",
    "start": "Start-up, s",
    "cpu": "CPU s per million",
    "job_rate": "Records/s with start-up",
    "job_cpu": "CPU with start-up",
    "server": "The server's",
    "broker": "The broker's",
    "idle": "Cores idle, %",
    "statements": "Statements a checkpoint",
    "binlog": "Its binlog bytes",
    "cpu_ms": "Its CPU, ms",
    "memory": "Peak MiB",
    "delay": "Seconds",
    "p50": "p50, ms",
    "p99": "p99, ms",
}
_STUDENT = {1: 12.7, 2: 4.3, 3: 3.18, 4: 2.78, 5: 2.57}  # At 95%, by degrees of freedom. A formula gives the rest.


def figure(value: float) -> str:
    """Three significant digits."""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else f"{rounded:g}"


@dataclass(frozen=True)
class Ratio:
    value: float
    margin: float | None


@dataclass
class Target:
    what: str
    value: float
    at_least: float | None = None
    at_most: float | None = None
    margin: float | None = None  # Half the width of the value's interval, at 95%.

    @property
    def is_met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )

    def is_sharp(self, margin: float) -> bool:
        """Above 1 the margin counts as a share of the value. A figure without a bound may stay vague."""
        has_bound = self.at_least is not None or self.at_most is not None
        return not has_bound or self.margin is None or self.margin <= margin * max(self.value, 1)

    def cells(self) -> list[str]:
        value = figure(self.value) + (f" ± {self.margin:.2g}" if self.margin is not None else "")
        for words, bound in (("at least", self.at_least), ("at most", self.at_most)):
            if bound is not None:
                return [self.what, value, f"{words} {figure(bound)}", "met" if self.is_met else "MISSED"]
        return [self.what, value, "", ""]


def _table(heading: list[str], rows: list[list[str]]) -> list[str]:
    return ["| " + " | ".join(cells) + " |" for cells in (heading, ["---"] * len(heading), *rows)] + [""]


@dataclass
class Section:
    """One scenario on one server. All its ratios are within one run."""

    scenario: str
    server: str
    title: str
    size: int
    samples: dict[str, list[dict[str, float]]] = field(default_factory=dict)  # By contender.
    targets: list[Target] = field(default_factory=list)
    failure: str = ""
    seconds: float = 0

    def add(self, contender: str, sample: dict[str, float]) -> None:
        self.samples.setdefault(contender, []).append(sample)
        figures = "; ".join(f"{METRICS[metric]}: {figure(value)}" for metric, value in sample.items())
        print(f"  {contender}: {figures}", flush=True)

    def hold(
        self, what: str, value: float | Ratio, at_least: float | None = None, at_most: float | None = None
    ) -> None:
        ratio = value if isinstance(value, Ratio) else Ratio(value, None)
        self.targets.append(Target(what, ratio.value, at_least, at_most, ratio.margin))

    def ratio(self, metric: str, name: str, other: str) -> Ratio:
        """Of the runs of one round, which are neighbours in time, so that the machine's drift cancels."""
        pairs = zip(self.values(name, metric), self.values(other, metric), strict=True)
        logs = [math.log(one / another) for one, another in pairs]
        value, count = math.exp(statistics.mean(logs)), len(logs)
        if count < 2:
            return Ratio(value, None)
        spread = _STUDENT.get(count - 1, 1.96 + 2.6 / (count - 1))
        return Ratio(value, value * spread * statistics.stdev(logs) / math.sqrt(count))

    def values(self, contender: str, metric: str) -> list[float]:
        return [sample[metric] for sample in self.samples[contender] if metric in sample]

    def median(self, contender: str, metric: str) -> float:
        return statistics.median(self.values(contender, metric))

    def _cell(self, contender: str, metric: str) -> str:
        values = self.values(contender, metric)
        spread = f" ({figure(min(values))} to {figure(max(values))})" if len(values) > 1 else ""
        return figure(statistics.median(values)) + spread if values else ""

    def markdown(self) -> str:
        lines = [f"### {self.title}: {self.server}", ""]
        metrics = [metric for metric in METRICS if any(self.values(name, metric) for name in self.samples)]
        rows = [[name, str(len(runs)), *(self._cell(name, m) for m in metrics)] for name, runs in self.samples.items()]
        lines += _table(["Contender", "Runs", *(METRICS[metric] for metric in metrics)], rows)
        if self.targets:
            lines += _table(["Measure", "Result", "Target", ""], [target.cells() for target in self.targets])
        if self.failure:
            lines += [f"**Failed:** {self.failure.splitlines()[0]}", ""]
        return "\n".join(
            [*lines, f"`--scenarios {self.scenario} --records {self.size}` took {self.seconds:.0f} s.", ""]
        )


@dataclass
class Report:
    machine: dict[str, Any] = field(default_factory=dict)
    sections: list[Section] = field(default_factory=list)

    @staticmethod
    def read(path: Path) -> "Report":
        saved = json.loads(path.read_text())
        sections = [Section(**s | {"targets": [Target(**t) for t in s["targets"]]}) for s in saved["sections"]]
        return Report(saved["machine"], sections)

    def put(self, section: Section) -> None:
        """Replaces an earlier result of the same scenario and server."""
        others = [s for s in self.sections if (s.scenario, s.server) != (section.scenario, section.server)]
        self.sections = [*others, section]

    def json(self) -> str:
        return json.dumps(dataclasses.asdict(self), indent=1) + "\n"

    def markdown(self) -> str:
        facts = "".join(f"- {name}: {value}\n" for name, value in self.machine.items())
        opening = f"Medians, with the lowest and highest run in parentheses.\n\n{facts}"
        return "\n".join([opening, *(section.markdown() for section in self.sections)])
