"""The benchmark: `make bench ARGS="..."`, or `make bench-peers`. docs/internals/performance.md gives the method.

It exits with 1 if a scenario failed or left a wrong table. A missed target is shown, and is no failure.
"""

import argparse
import gc
import os
import platform
import re
import sys
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import yaml

import chart
import scenarios
from harness import ROOT
from peers import PEERS
from report import Report, Section
from stage import SERVER_OPTIONS, Stage


def _some_of(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        names = list(known) if text == "all" else text.replace("scripts", ",".join(scenarios.SCRIPTS)).split(",")
        if unknown := [name for name in names if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]} is not one of: all, {', '.join(known)}")
        return names

    return parse


def _parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:16} {scenario.__doc__}" for name, scenario in scenarios.SCENARIOS.items())
    parser = argparse.ArgumentParser(
        description=__doc__, epilog=f"scenarios:\n{listing}", formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add(
        "--scenarios",
        type=_some_of(scenarios.SCENARIOS),
        metavar="A,B",
        help="some of those below; scripts, for the six from clean to once; or all",
    )
    add("--servers", type=_some_of(SERVER_OPTIONS), default="all", metavar="A,B", help="mysql, mariadb (default both)")
    add("--records", type=int, default=2_000_000, metavar="N", help="some take half, some twice (default 2000000)")
    add("--repeats", type=int, default=3, metavar="N", help="runs of each contender (default 3)")
    add("--margin", type=float, metavar="M", help="add rounds until each ratio is known to within, say, 0.05")
    add("--minutes", type=float, default=10, metavar="N", help="the most for that, in one scenario (default 10)")
    add("--peers", type=_some_of(PEERS), nargs="?", const="all", default=[], help="add flink, connect or both")
    add(
        "--against",
        type=Path,
        default=ROOT / "build/lockstep",
        metavar="PROGRAM",
        help="for other-build (default: itself)",
    )
    add("--job", type=yaml.safe_load, default={}, metavar="YAML", help="added to each job: '{mysql: {writers: 4}}'")
    add("--output", type=Path, default=ROOT / "build/bench", metavar="FOLDER", help="default build/bench")
    add("--append", action="store_true", help="keep the results of other scenarios that are in that folder")
    arguments = parser.parse_args()
    if arguments.records < 1000 or arguments.repeats < 1 or not isinstance(arguments.job, dict):
        parser.error("--records must be 1000 or more, --repeats 1 or more, and --job a mapping")
    arguments.scenarios = arguments.scenarios or (
        scenarios.DEFAULT_WITH_PEERS if arguments.peers else scenarios.DEFAULT
    )
    return arguments


def _describe_machine() -> dict[str, str]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory_gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    cores = len(os.sched_getaffinity(0))
    return {"machine": f"{cores} cores of {model[1] if model else platform.machine()}, {memory_gib:.0f} GiB"}


def _save(report: Report, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.json").write_text(report.json())
    (folder / "results.md").write_text(report.markdown())
    (folder / "results.svg").write_text(chart.draw(report.sections))


def _run_scenario(stage: Stage, name: str, server: str, arguments: argparse.Namespace) -> Section:
    scenario = scenarios.SCENARIOS[name]
    title = (scenario.__doc__ or name) + (f", with {arguments.job}" if arguments.job else "")
    section, started = Section(name, server, title, arguments.records), time.monotonic()
    stage.records = scenarios.records_for(name, arguments.records)
    print(f"{name} on {server}", flush=True)
    try:
        peers = [PEERS[peer] for peer in arguments.peers]
        heat = scenarios.Heat(stage, server, arguments.repeats, peers, section, arguments.against)
        scenario(heat)
        while arguments.margin is not None and time.monotonic() < started + 60 * arguments.minutes:
            if all(target.is_sharp(arguments.margin) for target in section.targets):
                break
            section.targets.clear()
            scenario(replace(heat, repeats=2))
    except Exception as error:  # The other scenarios are still worth their time.
        section.failure = f"{type(error).__name__}: {error}"
        print(section.failure, file=sys.stderr, flush=True)
    section.seconds = time.monotonic() - started
    print(f"\n{section.markdown()}", flush=True)
    return section


def main() -> int:
    arguments = _parse_arguments()
    gc.disable()  # A collection would walk millions of rows, in the middle of a timing.
    saved = arguments.output / "results.json"
    report = Report.read(saved) if arguments.append and saved.exists() else Report()
    sections = []
    with Stage(arguments.records) as stage:
        stage.warm_broker(arguments.servers[-1])
        stage.settings = arguments.job
        for name in arguments.scenarios:
            for server in scenarios.servers_for(name, arguments.servers):
                sections.append(_run_scenario(stage, name, server, arguments))
                report.put(sections[-1])
                report.machine |= _describe_machine() | stage.versions
                _save(report, arguments.output)
    missed = sum(not target.is_met for section in sections for target in section.targets)
    failed = sum(bool(section.failure) for section in sections)
    print(f"{missed} targets missed, {failed} scenarios failed. The results are in {arguments.output}.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
