"""Each scenario: who runs against whom, and the targets that their medians are held to."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import clicks
import timings
import width
import workloads
from contenders import Bare, Ours, Setting, fastest_bare
from peers import Flink, Peer
from report import Ratio, Section
from script_runs import ScriptRuns
from stage import FAR_BROKER_MS, PARTITIONS, Contender, Load, Stage
from workloads import EMPLOYEE, Workload

OURS = "lockstep"

_COMMITS = {f"{OURS} {mode}": Ours({"checkpoint": {"commit": mode}}) for mode in ("atomic", "xa")}
_FAIR_TO_A_JVM = 2_000_000
_LATENCY_S = 8
_WRITERS = 2


@dataclass
class Heat:
    """One scenario on one server."""

    stage: Stage
    server: str
    repeats: int
    peers: list[Peer]
    section: Section
    other_build: Path

    def setting(self, workload: Workload, local_infile: bool = False) -> Setting:
        return Setting(self.stage, self.server, self.stage.load(workload), local_infile)

    def race(self, contenders: Mapping[str, Contender], repeats: int | None = None) -> None:
        """Runs them in turn, and in the opposite order every other round."""
        names = list(contenders)
        for _ in range(repeats or self.repeats):
            for name in names[:: -1 if len(self.section.samples.get(names[0], ())) % 2 else 1]:
                self.section.add(name, contenders[name]())

    def ratio(self, metric: str, name: str, other: str) -> Ratio:
        return self.section.ratio(metric, name, other)

    def peers_for(self, setting: Setting) -> dict[str, Contender]:
        able = (peer for peer in self.peers if peer.can_run(setting.load.workload))
        return {peer.name: functools.partial(peer.run, setting) for peer in able}

    def best(self, choose: Callable[..., str], names: Mapping[str, Contender], metric: str) -> str:
        return choose(names, key=lambda name: self.section.median(name, metric))


def _by_commit(setting: Setting, label: str = "") -> dict[str, Contender]:
    return {name + label: functools.partial(ours.run, setting) for name, ours in _COMMITS.items()}


def _limits(setting: Setting) -> tuple[Bare, Bare]:
    """The fastest bare client, and the same with as many connections as lockstep: the server's cost is held to that."""
    bare = fastest_bare(setting)
    return bare, bare if setting.load.workload.is_rollup else replace(bare, connections=_WRITERS)


def _by_limit(setting: Setting, label: str = "") -> dict[str, Contender]:
    return {f"{bare}{label}": functools.partial(bare.run, setting) for bare in _limits(setting)}


def _hold_to_the_limit(heat: Heat, name: str, setting: Setting, share: float | None, label: str = "") -> None:
    fastest, alike = (f"{bare}{label}" for bare in _limits(setting))
    heat.section.hold(f"{name}: rate / the limit", heat.ratio("rate", name, fastest), at_least=share)
    heat.section.hold(f"{name}: server's CPU / that under {alike}", heat.ratio("server", name, alike), at_most=1.05)


def same_statements(heat: Heat) -> None:
    """Employees, beside a bare client that sends the same statements"""
    setting = heat.setting(EMPLOYEE)
    bare = Bare("prepared" if heat.server == "mysql" else "bulk", _WRITERS)
    heat.race({str(bare): functools.partial(bare.run, setting)} | _by_commit(setting))
    for name in _COMMITS:
        heat.section.hold(f"{name}: rate / the bare client's", heat.ratio("rate", name, str(bare)), at_least=0.85)
        heat.section.hold(f"{name}: server's CPU / that", heat.ratio("server", name, str(bare)), at_most=1.05)
        heat.section.hold(f"{name}: peak MiB", heat.section.median(name, "memory"), at_most=100)


def memory(heat: Heat) -> None:
    """Memory at ten times the records and ten times the partitions"""
    setting = heat.setting(EMPLOYEE)
    loads = {
        OURS: setting.load,
        f"{OURS}, 10 times the records": replace(setting.load, copies=10),
        f"{OURS}, 10 times the partitions": replace(setting.load, partitions=10 * PARTITIONS),
    }
    heat.race({name: functools.partial(Ours().run, replace(setting, load=load)) for name, load in loads.items()}, 1)
    for name in list(loads)[1:]:
        heat.section.hold(f"{name}: peak memory / that without", heat.ratio("memory", name, OURS), at_most=1.1)


def employee(heat: Heat) -> None:
    """Employees into a table with no key, beside the limit"""
    plain = heat.setting(EMPLOYEE)
    # On MariaDB local_infile is on by default, and that is the only case.
    settings = {"": replace(plain, local_infile=True)}
    if heat.server == "mysql":
        settings = {", local_infile off": plain, ", local_infile on": settings[""]}
    contenders: dict[str, Contender] = {}
    for label, setting in settings.items():
        contenders |= _by_limit(setting, label) | _by_commit(setting, label)
    heat.race(contenders)
    for label, setting in settings.items():
        for name in _by_commit(setting, label):
            _hold_to_the_limit(heat, name, setting, 0.85, label)


def employee_peers(heat: Heat) -> None:
    """Employees, beside the other sinks"""
    if heat.stage.records < _FAIR_TO_A_JVM:
        print(f"  With fewer than {_FAIR_TO_A_JVM:,} records, a JVM's start weighs on its figures.")
    setting = heat.setting(EMPLOYEE, local_infile=heat.server == "mariadb")  # As each server has it by default.
    ours, peers = _by_commit(setting), heat.peers_for(setting)
    heat.race(ours | peers)
    for name in ours if peers else ():
        lead = heat.ratio("rate", name, heat.best(max, peers, "rate"))
        heat.section.hold(f"{name}: rate / the faster peer's", lead, 1.8)
        for metric, what in (("cpu", "CPU"), ("memory", "peak memory")):
            ratio = heat.ratio(metric, name, heat.best(min, peers, metric))
            heat.section.hold(f"{name}: {what} / the leaner peer's", ratio, at_most=1 / 15)


def _beside_the_limit(heat: Heat, workload: Workload, share: float | None) -> None:
    setting = heat.setting(workload, local_infile=True)
    peers = heat.peers_for(setting)
    heat.race(_by_limit(setting) | {OURS: functools.partial(Ours().run, setting)} | peers)
    _hold_to_the_limit(heat, OURS, setting, share)
    if peers:
        heat.section.hold(
            f"{OURS}: rate / the faster peer's", heat.ratio("rate", OURS, heat.best(max, peers, "rate")), 1
        )


def indexed(heat: Heat) -> None:
    """A primary key and a secondary index"""
    _beside_the_limit(heat, workloads.INDEXED, 0.8)


def wide(heat: Heat) -> None:
    """50 columns, 1 KB a row"""
    _beside_the_limit(heat, workloads.WIDE, 0.8)


def upsert(heat: Heat) -> None:
    """Upserts on skewed keys"""
    _beside_the_limit(heat, workloads.UPSERT, 5)


def debezium(heat: Heat) -> None:
    """A Debezium stream of inserts, updates and deletes"""
    _beside_the_limit(heat, workloads.DEBEZIUM, None)


def rollup(heat: Heat) -> None:
    """A rollup by minute and department"""
    _beside_the_limit(heat, workloads.ROLLUP, 5)


def round_trip(heat: Heat) -> None:
    """Employees, with 2 ms of round trip to the server"""
    near = heat.setting(EMPLOYEE)
    far = replace(near, round_trip_ms=2)
    peers = {f"{name}, 2 ms": run for name, run in heat.peers_for(far).items()}
    heat.race(_by_commit(near) | _by_commit(far, ", 2 ms") | peers)
    for name in _COMMITS:
        heat.section.hold(f"{name}: rate with 2 ms / without", heat.ratio("rate", f"{name}, 2 ms", name), 0.8)


def far_broker(heat: Heat) -> None:
    """Employees, with 10 ms of round trip to the broker"""
    near, name = heat.setting(EMPLOYEE), f"{OURS}, {FAR_BROKER_MS} ms"
    settings = {OURS: near, name: replace(near, is_broker_far=True)}
    heat.race({label: functools.partial(Ours().run, setting) for label, setting in settings.items()})
    heat.section.hold(f"{name}: rate / that without", heat.ratio("rate", name, OURS), at_least=0.8)


def wider(heat: Heat) -> None:
    """Ten records a second, at ten times the partitions, topics, tables and sinks"""
    for shape, count in (
        (width.partitions, 10),
        (width.partitions, 100),
        (width.topics, 10),
        (width.tables, 50),
        (width.sinks, 10),
    ):
        sizes = {f"{n:,} {shape.__name__}": n for n in (count, 10 * count)}
        fresh = {name: size for name, size in sizes.items() if name not in heat.section.samples}
        heat.race({name: functools.partial(width.trickle, heat.stage, shape, n) for name, n in fresh.items()}, 1)
        few, many = sizes
        for metric in ("statements", "binlog", "cpu_ms", "memory"):
            heat.section.hold(f"{many} / {few}: {metric}", heat.ratio(metric, many, few), at_most=2)
        if shape is width.tables:
            heat.section.hold(f"{many} / {few}: time to create them", heat.ratio("start", many, few), at_most=12)


def partitions(heat: Heat) -> None:
    """The closest of those, 100 and 1,000 partitions, over several rounds"""
    sizes = {f"{n:,} partitions": n for n in (100, 1000)}
    heat.race({name: functools.partial(width.trickle, heat.stage, width.partitions, n) for name, n in sizes.items()})
    few, many = sizes
    heat.section.hold(f"{many} / {few}: cpu_ms", heat.ratio("cpu_ms", many, few), at_most=2)


def heavy(heat: Heat) -> None:
    """Memory for a well-compressed topic, and for records at the limits"""
    heat.race({name: functools.partial(width.heavy, heat.stage, heat.server, name) for name in width.HEAVY_INPUTS}, 1)
    for name in width.HEAVY_INPUTS:
        heat.section.hold(
            f"{name}: peak MiB", heat.section.median(name, "memory"), at_most=256 if "zstd" in name else 1024
        )


def bad_records(heat: Heat) -> None:
    """1% bad records, kept as rejects"""
    cases = {"clean": workloads.CLEAN, "broken JSON": workloads.BROKEN, "duplicate keys": workloads.DUPLICATES}
    cases["failed checks"] = workloads.UNFIT
    runs = {f"{OURS}, {name}": functools.partial(Ours().run, heat.setting(case)) for name, case in cases.items()}
    heat.race(runs)
    clean, *others = runs
    for name in others:
        heat.section.hold(f"{name}: rate / that with none bad", heat.ratio("rate", name, clean), at_least=0.5)


def formats(heat: Heat) -> None:
    """The same new rows in each format"""
    cases = workloads.FORMATS.items()
    heat.race({f"{OURS}, {name}": functools.partial(Ours().run, heat.setting(case)) for name, case in cases})


def _small_setting(heat: Heat, divisor: int) -> Setting:
    return Setting(heat.stage, heat.server, Load(EMPLOYEE, heat.stage.records // divisor))


def restart(heat: Heat) -> None:
    """From a restart after SIGKILL, with a backlog, to the first commit"""
    setting = _small_setting(heat, 5)
    flink = [replace(peer, until_end=False) for peer in heat.peers if isinstance(peer, Flink)]
    ours = {name: replace(program, until_end=False) for name, program in _COMMITS.items()}
    programs = {**ours, **{peer.name: peer for peer in flink}}
    heat.race({name: functools.partial(timings.restart, program, setting) for name, program in programs.items()})
    for name in ours:
        heat.section.hold(f"{name}: seconds", heat.section.median(name, "delay"), at_most=2)
        for peer in flink:
            heat.section.hold(f"{name}: time / Flink's", heat.ratio("delay", name, peer.name), at_most=0.1)


def replacement(heat: Heat) -> None:
    """From a worker's death to its partitions moving again"""
    heat.race({OURS: functools.partial(timings.replacement, _small_setting(heat, 10))})
    heat.section.hold("seconds", heat.section.median(OURS, "delay"), at_most=15)


def latency(heat: Heat) -> None:
    """From produce to visible, at a fifth of full rate with a 50 ms interval"""
    full = heat.setting(EMPLOYEE)
    rate = round(Ours().run(full)["rate"] / 5)
    setting = replace(full, load=Load(EMPLOYEE, min(full.load.count, rate * _LATENCY_S)))
    heat.race({OURS: functools.partial(timings.latency, setting, rate)})
    heat.section.hold("p99 in intervals", heat.section.median(OURS, "p99") / timings.LATENCY_INTERVAL_MS, at_most=3)


def other_build(heat: Heat) -> None:
    """Employees, upserts and a rollup, beside the build that --against names"""
    for label, workload in {"employees": EMPLOYEE, "upserts": workloads.UPSERT, "rollup": workloads.ROLLUP}.items():
        builds = {f"{OURS}, {label}": Ours(), f"other build, {label}": Ours(binary=heat.other_build.resolve())}
        heat.race({name: functools.partial(build.run, heat.setting(workload)) for name, build in builds.items()})
        heat.section.hold(f"{label}: rate / the other build's", heat.ratio("rate", *builds), at_least=0.9)
        heat.section.hold(f"{label}: CPU / the other build's", heat.ratio("cpu", *builds), at_most=1.1)


def _beside_flink(heat: Heat, task: clicks.Task, lead: float, cpu_share: float) -> None:
    runs = ScriptRuns(heat.stage, heat.server, task)
    has_flink = any(isinstance(peer, Flink) for peer in heat.peers)
    if has_flink and not heat.section.samples:
        runs.warm_flink()
    heat.race({OURS: runs.ours} | ({Flink.name: runs.flink} if has_flink else {}))
    heat.section.hold(f"{OURS}: peak MiB", heat.section.median(OURS, "memory"), at_most=128)
    if has_flink:
        heat.section.hold(f"{OURS}: rate / Flink's", heat.ratio("rate", OURS, Flink.name), at_least=lead)
        heat.section.hold(f"{OURS}: CPU / Flink's", heat.ratio("cpu", OURS, Flink.name), at_most=cpu_share)
        heat.section.hold(f"{OURS}: rate with start-up / Flink's", heat.ratio("job_rate", OURS, Flink.name))
        heat.section.hold(f"{OURS}: CPU with start-up / Flink's", heat.ratio("job_cpu", OURS, Flink.name))
        heat.section.hold(f"{OURS}: peak memory / Flink's", heat.ratio("memory", OURS, Flink.name))


def clean(heat: Heat) -> None:
    """SQL: a filter and a few functions"""
    _beside_flink(heat, clicks.CLEAN, 1.5, 1 / 4)


def enrich(heat: Heat) -> None:
    """SQL: a lookup join"""
    _beside_flink(heat, clicks.ENRICH, 1.5, 1 / 4)


def totals(heat: Heat) -> None:
    """SQL: totals for each item"""
    _beside_flink(heat, clicks.TOTALS, 2, 1 / 4)


def visitors(heat: Heat) -> None:
    """SQL: distinct visitors a minute"""
    _beside_flink(heat, clicks.VISITORS, 2, 1 / 4)


def leaders(heat: Heat) -> None:
    """SQL: a top ten over an aggregate"""
    _beside_flink(heat, clicks.LEADERS, 2, 1 / 4)


def once(heat: Heat) -> None:
    """SQL: deduplication, where each record makes a key"""
    _beside_flink(heat, clicks.ONCE, 0.6, 1 / 2)


def keys(heat: Heat) -> None:
    """SQL: deduplication of half and of five times the records, then a restart after SIGKILL"""
    runs = ScriptRuns(heat.stage, heat.server, clicks.ONCE)
    sizes = {f"{OURS}, {count:,} keys": count for count in (heat.stage.records // 2, heat.stage.records * 5)}
    heat.race({name: functools.partial(runs.ours_with_a_restart, count) for name, count in sizes.items()}, 1)
    few, many = sizes
    heat.section.hold("time per record with ten times the keys / without", heat.ratio("rate", few, many), at_most=1.25)
    heat.section.hold(f"{many}: peak MiB", heat.section.median(many, "memory"), at_most=200)
    for name in sizes:
        heat.section.hold(f"{name}: seconds to the first commit", heat.section.median(name, "delay"), at_most=2)


_SCRIPTS = [clean, enrich, totals, visitors, leaders, once]
_ALL = [memory, same_statements, employee, employee_peers, indexed, wide, upsert, debezium, rollup]
_ALL += [
    round_trip,
    far_broker,
    wider,
    partitions,
    heavy,
    bad_records,
    formats,
    restart,
    replacement,
    latency,
    other_build,
    *_SCRIPTS,
    keys,
]

SCENARIOS: dict[str, Callable[[Heat], None]] = {scenario.__name__.replace("_", "-"): scenario for scenario in _ALL}
DEFAULT = ["memory", "same-statements"]
SCRIPTS = [scenario.__name__ for scenario in _SCRIPTS]
DEFAULT_WITH_PEERS = [
    "memory",
    "employee",
    "employee-peers",
    "indexed",
    "wide",
    "far-broker",
    "upsert",
    "debezium",
    "restart",
    *SCRIPTS,
]


def records_for(name: str, records: int) -> int:
    """Many short rounds give a sharper ratio than a few long ones. The aggregates would be over in half a second."""
    if name in ("employee", "indexed", "wide", "far-broker", "clean", "enrich", "once"):
        return records // 2
    return records * 2 if name in ("totals", "visitors", "leaders") else records


def servers_for(name: str, servers: list[str]) -> list[str]:
    """Scenarios that test the client run on one server: the last, which by default is the faster."""
    if name in ("wider", "partitions"):  # They need a binary log.
        return ["mysql"]
    return servers[-1:] if name in ("memory", "formats", "replacement", "heavy") else servers
