"""The benchmark runs, and its check of the table can fail. Nothing here looks at a speed."""

import json
import os
import subprocess
import sys

import pytest

from harness import ROOT

pytestmark = pytest.mark.slow


def bench(folder, *arguments):
    subprocess.run([ROOT / "scripts/build.sh", "release", "lockstep", "bench_programs"], check=True)
    small = ["--scenarios=same-statements", "--servers=mariadb", "--records=2000", "--repeats=1", f"--output={folder}"]
    environment = os.environ | {"PYTHONPATH": str(ROOT / "tests")}
    code = subprocess.run([sys.executable, ROOT / "bench/run.py", *small, *arguments], env=environment).returncode
    (section,) = json.loads((folder / "results.json").read_text())["sections"]
    return code, section


def test_the_benchmark_reports_each_contender(tmp_path):
    code, section = bench(tmp_path)
    assert (code, len(section["samples"]), len(section["targets"])) == (0, 3, 6)
    assert "lockstep xa" in (tmp_path / "results.md").read_text()
    assert "lockstep xa" in (tmp_path / "results.svg").read_text()


def test_rounds_are_added_while_a_ratio_is_vague(tmp_path):
    code, section = bench(tmp_path, "--records=50000", "--repeats=2", "--margin=0", "--minutes=0.7")
    (rounds,) = {len(samples) for samples in section["samples"].values()}
    assert (code, len(section["targets"])) == (0, 6) and rounds > 2


def test_the_benchmark_notices_one_lost_row(tmp_path):
    code, section = bench(tmp_path, "--job={sinks: [{table: t, where: record.id ~= 7}]}")
    assert code == 1 and "1 rows are missing and 0 are extra" in section["failure"]
