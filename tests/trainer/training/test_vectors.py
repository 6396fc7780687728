"""Precomputed features, and what is easiest to show with them: tracks, named steps, grammars."""

import json

import numpy as np
import pytest

from stream_svp import InputError, Model, Parser, read_frames
from support import (
    actions_in,
    assert_alerts_close,
    assert_tiles,
    cli,
    json_lines,
    made_once,
    parse_all,
)
from svp_trainer.data.dataset import read_dataset
from svp_trainer.jobs.training import prepare

RATE = 5
SIGNALS = ("pick", "screw", "check", "stamp", "alarm")
JOBS = (["pick", "screw", "check"], ["pick", "screw", "check", "screw", "check", "stamp"])


def record(path, seed, jobs):
    """Each step raises its own sensor. An alarm sounds in the middle of every other job."""
    random = np.random.default_rng(seed)
    signal, rows, time = np.zeros((3000, len(SIGNALS))), [], 10
    for number, steps in enumerate(jobs):
        start = time
        for step in steps:
            length = int(random.integers(8, 14))
            signal[time : time + length, SIGNALS.index(step)] = 1
            rows.append((time, time + length, "job", step))
            time += length
        if number % 2 == 0:
            signal[start + 10 : start + 20, -1] = 1
            rows.append((start + 10, start + 20, "alarm", ""))
        time += int(random.integers(15, 30))
    np.save(path, signal[:time] + random.normal(0, 0.2, (time, len(SIGNALS))))
    return [f"{path.name},{a / RATE},{b / RATE},{label},{step}\n" for a, b, label, step in rows]


@pytest.fixture(scope="module")
def folder(shared):
    return made_once(shared / "sensors/m.svp", record_and_train).parent


def record_and_train(path):
    folder = path.parent
    rows = [row for seed in range(3) for row in record(folder / f"{seed}.npy", seed, JOBS * 3)]
    (folder / "labels.csv").write_text("video,start,end,label,step\n" + "".join(rows))
    (folder / "grammar.txt").write_text("job: pick, (screw, check)+, stamp?\n")
    options = ["--rate", RATE, "--grammar", folder / "grammar.txt"]
    cli("train", folder / "labels.csv", "-o", path, *options)


@pytest.mark.slow
def test_named_steps_follow_the_grammar_and_overlapping_labels_are_both_reported(folder):
    jobs = [["pick", *["screw", "check"] * 3], ["pick", "screw", "check", "stamp"]]  # both unseen
    rows = record(folder / "new.npy", 9, jobs)

    events = json_lines(cli("parse", folder / "m.svp", folder / "new.npy").stdout)

    actions = [event for event in events if event["type"] == "action"]
    first, second = (event for event in actions if event["label"] == "job")
    (alarm,) = (event for event in actions if event["label"] == "alarm")
    assert [[step["step"] for step in event["steps"]] for event in (first, second)] == jobs
    true = [float(row.split(",")[2]) - float(row.split(",")[1]) for row in rows[:7]]
    assert [step["duration"] for step in first["steps"]] == pytest.approx(true, abs=0.65)
    assert first["start"] < alarm["start"] < alarm["end"] < first["end"]
    assert assert_tiles(events, alarm["track"]) == assert_tiles(events, first["track"])
    assert_alerts_close(events)


@pytest.mark.slow
def test_most_actions_are_final_long_before_max_lag(folder):
    model = Model.load(folder / "m.svp")
    actions = actions_in(parse_all(model, np.load(folder / "0.npy")))
    waits = [action.decided_at - action.end for action in actions]
    assert np.median(waits) < 4.5 < model.longest_wait
    assert "usually within 1.5 s" in cli("inspect", folder / "m.svp").stdout


@pytest.mark.slow
def test_a_parser_takes_bare_vectors(folder):
    model = Model.load(folder / "m.svp")
    direct = parse_all(model, np.load(folder / "0.npy"))
    assert direct == parse_all(model, read_frames(folder / "0.npy", RATE))
    assert len(actions_in(direct)) == 9


@pytest.mark.slow
def test_the_paper_preset_takes_vectors_and_searches_for_lambda(folder):
    rows = (folder / "labels.csv").read_text().splitlines()
    (folder / "alarms.csv").write_text("\n".join(row for row in rows if ",job," not in row))
    options = ["--rate", RATE, "--preset", "paper", "--ambiguity", "best", "--folds", 3, "--json"]
    scores = json.loads(cli("crossval", folder / "alarms.csv", *options).stdout)
    assert scores["found"] + scores["missed"] == 9
    assert scores["found"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("vector", "message"),
    [(np.zeros(4), "of 5 values, but .* of 4"), (np.full(5, np.inf), "beyond")],
)
def test_a_wrong_vector_is_refused(folder, vector, message):
    with pytest.raises(InputError, match=message):
        Parser(Model.load(folder / "m.svp")).push(vector)


def test_an_array_needs_its_rate_and_is_never_unpickled(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(InputError, match="--rate"):
        next(read_frames(tmp_path / "a.npy"))
    with pytest.raises(InputError, match="array of numbers"):
        next(read_frames(tmp_path / "a.npy", 5))


@pytest.mark.slow
@pytest.mark.usefixtures("brief_training")
@pytest.mark.parametrize("starts", [[4], [0, 8], [2, 5, 9.9]])
def test_the_smallest_training_sets_give_a_model_that_parses(tmp_path, starts):
    signal = np.random.default_rng(0).normal(0, 0.1, 10 * RATE)
    for start in starts:
        signal[int(start * RATE) :][:RATE] += 1
    np.save(tmp_path / "a.npy", signal)
    rows = "".join(f"a.npy,{start},{start + 1},beep\n" for start in starts)
    (tmp_path / "labels.csv").write_text(f"video,start,end,label\n{rows}")

    model = prepare(read_dataset(tmp_path / "labels.csv", rate=RATE)).run().model

    assert assert_tiles(parse_all(model, signal[:, None])) == (0, 10)
