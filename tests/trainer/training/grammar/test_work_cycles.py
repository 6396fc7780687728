"""From labels to deviations, through the real trainer."""

import json
import re
import subprocess
import sys

import pytest

from support import CHECKOUT, cli, json_lines


@pytest.mark.slow
def test_the_guide_gives_the_deviations_that_it_promises(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (CHECKOUT / "docs/work-cycles.md").read_text()
    exec(re.search(r"(?ms)^```python\n(.*?)^```", guide)[1], {})
    cli("train", "steps.csv", "--rate", 10, "-o", "line.svp")

    events = json_lines(cli("parse", "line.svp", "shift.npy").stdout)

    assert [event["deviations"] for event in events if event["type"] == "action"] == [
        [],
        [{"kind": "skipped", "step": "screw"}],
        [{"kind": "out_of_order", "step": "screw"}],
        [],
    ]
    facts = json.loads(cli("inspect", "line.svp", "--json").stdout)
    screw = facts["cycles"]["assemble"]["steps"]["screw"]  # its examples take 2 to 2.9 s
    assert 1 < screw["too_short"] < 2 < 3 < screw["too_long"] < 5


def shares(*arguments):
    script = CHECKOUT / "benchmarks/deviations.py"
    table = subprocess.check_output(["nice", sys.executable, script, *arguments], text=True)
    rows = re.findall(r"\| (.+) \| (\d+) of (\d+) ", table)
    return {title: int(true) / int(cases) for title, true, cases in rows}


@pytest.mark.slow
def test_hand_washes(data):
    """The folds share a sink and a person, so these are guards, and not claims."""
    held_out = shares("labelled", data / "handwash/complete.csv")
    assert held_out["One step left out: reported as skipped"] >= 0.8
    assert held_out["One step left out: reported as done"] <= 0.1
    assert held_out["Two steps swapped: one is reported as out of order"] >= 0.8
    assert held_out["Two steps swapped: reported in the usual order"] <= 0.1
    assert held_out["Steps that were done properly: accused of a deviation"] <= 0.05


@pytest.mark.slow
def test_steps_that_real_washes_lack_are_reported_as_skipped(data):
    washes = data / "handwash"
    found = shares("labelled", washes / "complete.csv", "--test", washes / "incomplete.csv")
    assert found["Steps that the recordings lack: reported as skipped"] >= 0.8
