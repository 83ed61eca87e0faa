#!/usr/bin/env python3
"""Keeps Kafka, MySQL and MariaDB running for this checkout, so that pytest need not start its own each time."""

import argparse
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def enter_test_environment() -> None:
    """Runs this script again with the Python that has the tests' packages."""
    environment = ROOT / ".deps/python"
    if Path(sys.prefix).resolve() != environment.resolve():
        subprocess.run([ROOT / "scripts/deps.sh", "python"], check=True)
        python = str(environment / "bin/python")
        os.execv(python, [python, __file__, *sys.argv[1:]])
    sys.path.insert(0, str(ROOT / "tests"))


def main() -> None:
    enter_test_environment()
    from harness import Unavailable, standing

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["start", "stop", "status"])
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"{', '.join(standing.KINDS)}; default: all")
    arguments = parser.parse_args()
    for kind in arguments.kinds or standing.KINDS:
        if kind not in standing.KINDS:
            parser.error(f"choose among {', '.join(standing.KINDS)}, not {kind}")
        try:
            if arguments.action == "start":
                standing.start(kind)
            elif arguments.action == "stop":
                standing.stop(kind)
        except Unavailable as reason:
            print(reason, file=sys.stderr)
    for kind, port in standing.ports().items():
        print(f"{kind:8} {'' if kind == 'kafka' else 'mysql://root@'}127.0.0.1:{port}")


if __name__ == "__main__":
    main()
