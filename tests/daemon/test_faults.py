"""Short forms of tests/faults. Its time is virtual, so a busy computer changes nothing."""

import re
import subprocess
import sys

import pytest

from support import CHECKOUT

pytestmark = pytest.mark.slow


def simulate(*arguments):
    command = [sys.executable, "-m", "faults", *map(str, arguments)]
    result = subprocess.run(
        command, cwd=CHECKOUT / "tests", capture_output=True, text=True, timeout=1200
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_every_check_holds_through_a_storm_of_faults():
    report = simulate("--faults", 400, "--days", 15)
    assert "400 faults" in report
    assert "Every check held" in report


def test_a_seed_replays_exactly():
    first, second = (simulate("--faults", 50, "--seed", 1, "--trace") for _ in range(2))
    assert re.findall(r"(?m)^[\d.]+ (?!LOG).*", first) == re.findall(
        r"(?m)^[\d.]+ (?!LOG).*", second
    )
    assert first.count("FAULT") >= 100


def test_every_check_holds_after_deaths_spread_over_the_writes():
    assert "Every check held" in simulate("--every-write", 101)


def test_planted_bugs_are_caught():
    bugs = ["no-sync", "acknowledged-early", "refused-is-overtaken", "no-gap-after-a-crash"]
    assert simulate("--faults", 1000, "--plant", *bugs).count(": caught") == len(bugs)
