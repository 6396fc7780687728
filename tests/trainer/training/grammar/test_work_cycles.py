"""From labels to deviations, through the real trainer."""

import json
import re
from itertools import takewhile

import pytest

from stream_svp import Model
from support import CHECKOUT, cli, json_lines, write_rows
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.footage import examples_of, load_footage
from svp_trainer.runner import QUIET


@pytest.mark.slow
def test_the_guide_gives_the_deviations_that_it_promises(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    guide = (CHECKOUT / "docs/reference/work-cycles.md").read_text()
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


@pytest.mark.slow
@pytest.mark.long
def test_hand_washes(data, tmp_path, monkeypatch):
    """One model, where benchmarks/guards.py has four. Its complete washes share a sink."""
    monkeypatch.syspath_prepend(CHECKOUT / "benchmarks")
    from deviations import spliced, tally, trials

    complete, unseen = data / "handwash/complete.csv", {"wash03.mp4", "wash06.mp4"}
    train = write_rows(tmp_path / "train.csv", complete, lambda row: row["video"] not in unseen)
    test = write_rows(tmp_path / "test.csv", complete, lambda row: row["video"] in unseen)
    cli("train", train, "-o", tmp_path / "m.svp")
    model = Model.load(tmp_path / "m.svp")

    def cycles(labels):
        footage = load_footage(read_dataset(labels), model.features, QUIET)
        return [spliced(model, example) for example in examples_of(footage)]

    def share(row):
        return counts[row, True] / (counts[row, True] + counts[row, False])

    counts = tally(model, whole := cycles(test))
    for cycle in cycles(complete.with_name("incomplete.csv")):  # only as they were really done
        as_done = takewhile(lambda trial: trial[0] != "accused", trials(cycle, whole[0].steps))
        counts.update(as_done)

    assert share("absent") >= 0.6  # of five steps
    assert share("cut shown") >= 0.8
    assert share("cut done") <= 0.1
    assert share("swap shown") >= 0.8
    assert share("swap done") <= 0.1
    assert share("accused") <= 0.05
