"""Models that releases wrote keep opening. Add a folder for each format; never replace a file."""

import numpy as np
import pytest

from stream_svp import Model, Parser, read_frames
from support import FORMATS, actions_in, json_lines, parse_all

MODELS = sorted(FORMATS.glob("model-*/*.svp"))
every_model = pytest.mark.parametrize("path", MODELS, ids=lambda path: path.stem)


def events_of(model, folder):
    source = folder / ("unseen.mp4" if model.features.reads_pictures else "unseen.npy")
    return [event.to_dict() for event in parse_all(model, read_frames(source, model.features.rate))]


def outline(event):
    steps = [(step["step"], step["start"], step["end"]) for step in event.get("steps", ())]
    keys = ("type", "track", "label", "step", "start", "end", "end_reason", "model")
    return [*map(event.get, keys), steps]


@every_model
def test_a_stored_model_gives_the_events_that_its_release_gave(path):
    """So this also notices features that change their meaning."""
    then = json_lines(path.with_suffix(".jsonl").read_text())

    now = events_of(Model.load(path), path.parent)

    assert any(event["type"] == "action" for event in then)
    assert list(map(outline, now)) == list(map(outline, then))
    for new, old in zip(now, then, strict=True):
        if new["type"] == "action":
            assert new["confidence"] == pytest.approx(old["confidence"], abs=0.01)


@every_model
def test_a_migrated_model_can_be_saved_and_loses_nothing(path, tmp_path):
    Model.load(path).save(tmp_path / "once.svp")
    saved = Model.load(tmp_path / "once.svp")
    saved.save(tmp_path / "twice.svp")
    assert (tmp_path / "twice.svp").read_bytes() == (tmp_path / "once.svp").read_bytes()
    assert (saved.training, saved.view) == (Model.load(path).training, Model.load(path).view)


def test_a_model_keeps_its_id_until_it_is_tuned():
    model = Model.load(MODELS[0])
    assert model.tuned().id == model.id != model.tuned(max_lag=1).id


def test_format_1_claims_no_count_that_it_did_not_store():
    record = Model.load(FORMATS / "model-1/arrays.svp").training.labels["job"]
    assert (record.noticed, record.false_alerts) == (None, None)
    assert record.estimate() == "found 18 of 18; false alarms: 0"


@every_model
def test_a_stored_model_can_deviate_in_order_where_its_steps_are_named(path):
    model = Model.load(path)
    kinds = {kind for label in model.labels for kind in model.deviation_kinds(label)}
    named = path.stem == "named-steps"
    assert kinds == ({"skipped", "out_of_order", "repeated"} if named else set())


@pytest.mark.parametrize("missing", range(3))
def test_format_1_no_longer_makes_up_a_missing_step(missing):
    """As in make_format_1.py, each step raises its own sensor."""
    names = ["pick", "screw", "check"]
    done = np.delete(np.eye(4)[:3], missing, axis=0).repeat(45, axis=0)
    rows = np.pad(done, ((100, 100), (0, 0)))
    rows += np.random.default_rng(0).normal(0, 0.2, rows.shape)
    parser = Parser(Model.load(FORMATS / "model-1/named-steps.svp"))

    (action,) = actions_in([event for row in rows for event in parser.push(row)] + parser.finish())

    assert [(one.kind, one.step) for one in action.deviations] == [("skipped", names.pop(missing))]
    assert [step.step for step in action.steps] == names
