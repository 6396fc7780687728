"""Arrays that are dead or mis-scaled are a gap, and unfamiliar ones lower the confidence."""

import numpy as np
import pytest

from stream_svp import Gap, Model, Parser
from support import (
    BRIEFLY,
    FORMAT_1,
    actions_in,
    assert_alerts_close,
    assert_tiles,
    cli,
    made_once,
    parse_all,
)

RATE = 25


def recording(script, seed=0):
    """A wrist sensor that is awake, asleep or shaken, for so many seconds each."""
    random, parts = np.random.default_rng(seed), []
    for state, seconds in script:
        rows = round(seconds * RATE)
        wave = np.sin(np.arange(rows) * 1.3)[:, None] * (state == "shake")
        pose, noise = ((0, 1, 0.2), 0.005) if state == "asleep" else ((1, 0, 0.1), 0.08)
        parts.append(pose + wave * (0.5, 0.8, 0.3) + random.normal(0, noise, (rows, 3)))
    return np.vstack(parts)


def train(path, arrays, script):
    folder, rows = path.parent, []
    for number, array in enumerate(arrays):
        np.save(folder / f"{number}.npy", array)
        ends = np.cumsum([seconds for _, seconds in script])
        rows += [
            f"{number}.npy,{end - seconds},{end},{state}\n"
            for (state, seconds), end in zip(script, ends, strict=True)
            if state != "awake"
        ]
    (folder / "labels.csv").write_text("video,start,end,label\n" + "".join(rows))
    cli("train", folder / "labels.csv", "-o", path, "--rate", RATE, updates=BRIEFLY)


SCRIPT = [("awake", 6), ("shake", 3), ("awake", 5), ("asleep", 12), ("awake", 4)] * 2
ONE_SHAKE = [("awake", 6), ("shake", 3), ("awake", 6)]


@pytest.fixture(scope="module")
def wrist(shared):
    arrays = [recording(SCRIPT, seed) for seed in range(3)]
    return Model.load(made_once(shared / "wrist/m.svp", lambda path: train(path, arrays, SCRIPT)))


FAULTS = {
    "zeros": lambda rows: 0 * rows,
    "stuck": lambda rows: np.tile(rows[170], (len(rows), 1)),
    "too large": lambda rows: 1000 * rows,
    "too small": lambda rows: rows / 1000,
    "one value far off": lambda rows: rows + np.array([0, 0, 1000]),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_dead_or_mis_scaled_input_is_one_gap(wrist, fault):
    events = parse_all(wrist, FAULTS[fault](recording(SCRIPT, 9)))
    assert [(e.type, e.reason, e.start, e.end) for e in events] == [("gap", "no_signal", 0, 60)]


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_parsing_goes_on_after_a_fault(wrist, fault):
    good = recording(ONE_SHAKE, 9)

    events = parse_all(wrist, np.vstack([good, FAULTS[fault](good), good]))

    (gap,) = (event for event in events if isinstance(event, Gap))
    assert (gap.reason, gap.start, gap.end) == ("no_signal", *map(near, (15, 30)))
    alerts = [(event.label, event.start) for event in events if event.type == "started"]
    assert alerts == [("shake", near(6)), ("shake", near(36))]
    assert assert_tiles(events) == (0, 45)
    assert_alerts_close(events)


def near(seconds):
    return pytest.approx(seconds, abs=0.5)


@pytest.mark.slow
def test_the_parser_says_what_is_wrong_while_it_is(wrist):
    parser, good, states = Parser(wrist), recording(ONE_SHAKE, 9), []
    for rows in (good, 0 * good, good):
        for row in rows:
            parser.push(row)
        states.append((parser.blind_reason, ["stuck" in problem for problem in parser.problems]))
    assert states == [(None, []), ("no_signal", [True]), (None, [])]


@pytest.mark.slow
def test_a_moment_of_repeated_rows_is_parsed(wrist):
    rows = recording(ONE_SHAKE, 9)
    rows[50:75] = rows[50]
    events = parse_all(wrist, rows)
    assert not any(isinstance(event, Gap) for event in events)
    assert assert_tiles(events) == (0, 15)


@pytest.mark.slow
def test_sleep_that_outlasts_every_example_is_reported(wrist):
    script = [("awake", 5), ("asleep", 600), ("awake", 5)]
    (action,) = actions_in(parse_all(wrist, recording(script, 9)))
    assert (action.label, action.start, action.end) == ("asleep", near(5), near(605))
    assert action.confidence > 0.8


@pytest.mark.slow
def test_confidence_falls_for_what_is_unlike_the_examples(wrist):
    usual, strange = recording(ONE_SHAKE, 9), recording(ONE_SHAKE, 9)
    strange[150:225] = np.random.default_rng(0).normal(0, 2, (75, 3))
    (familiar,) = actions_in(parse_all(wrist, usual))
    confidences = [e.confidence for e in parse_all(wrist, strange) if hasattr(e, "confidence")]
    assert familiar.confidence > 0.9
    assert confidences
    assert max(confidences) < 0.5


@pytest.mark.slow
def test_switches_that_kept_still_in_training_may_keep_still(tmp_path):
    def switches(script):
        states = [[state == "shake", state == "asleep"] for state, _ in script]
        return np.repeat(np.float32(states), [seconds * RATE for _, seconds in script], axis=0)

    train(tmp_path / "m.svp", [switches(SCRIPT)] * 3, SCRIPT)
    model = Model.load(tmp_path / "m.svp")

    events = parse_all(model, switches([("awake", 100), ("asleep", 100), ("awake", 5)]))

    assert not any(isinstance(event, Gap) for event in events)
    assert [(a.label, a.start, a.end) for a in actions_in(events)] == [
        ("asleep", near(100), near(200))
    ]


@pytest.mark.parametrize("fault", ["zeros", "stuck", "too large"])
def test_a_model_of_format_1_is_guarded_too(fault):
    rows = FAULTS[fault](np.load(FORMAT_1 / "unseen.npy"))
    events = parse_all(Model.load(FORMAT_1 / "arrays.svp"), rows)
    assert [(event.type, event.reason) for event in events] == [("gap", "no_signal")]
