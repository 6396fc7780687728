from itertools import groupby

import numpy as np
import pytest
from actseg.eval import Edit
from actseg.eval.frame import F1Score

from svp_trainer.annotations import Interval
from svp_trainer.cli.scores import print_scores
from svp_trainer.evaluation.metrics import Outcome, summarise


def random_frames(rng, count):
    """Short runs, so that many overlaps fall exactly on a threshold or tie. 0 is background."""
    return np.repeat(rng.integers(0, 3, count), rng.integers(1, 6, count))[:count].tolist()


def intervals_of(frames, rate, rng):
    """Some runs are cut in two, and all are shuffled. Neither shows in the frames."""
    parts = np.cumsum(rng.random(len(frames)) < 0.1)
    intervals, start = [], 0
    for (label, _), run in groupby(zip(frames, parts, strict=True)):
        end = start + len(list(run))
        if label:
            times = round(start / rate, 6), round(end / rate, 6)
            intervals.append(Interval(*times, f"label {label}", rng.random()))
        start = end
    return [intervals[index] for index in rng.permutation(len(intervals))]


@pytest.mark.parametrize("rate", [1, 15, 29.97])
def test_scores_equal_those_of_actseg(rate, monkeypatch):
    monkeypatch.setattr(np, "float", float, raising=False)  # actseg predates NumPy 1.24
    rng = np.random.default_rng(0)
    for _ in range(40):
        edit, f1, outcomes = Edit(ignore_ids=[0]), F1Score(ignore_ids=[0]), []
        for _ in range(3):
            true, detected = [1, *random_frames(rng, 50)], random_frames(rng, 51)
            edit.add(true, detected)
            f1.add(true, detected)
            outcomes.append(
                Outcome(intervals_of(true, rate, rng), intervals_of(detected, rate, rng))
            )

        scores = summarise(outcomes)

        assert 100 * scores["edit"] == pytest.approx(edit.summary())
        assert list(scores["f1_at"]) == ["0.1", "0.25", "0.5"]
        assert [100 * value for value in scores["f1_at"].values()] == pytest.approx(f1.summary())


def test_a_worked_example_is_printed(capsys):
    truth = [Interval(0, 10, "take"), Interval(10, 20, "pour")]
    detected = [Interval(0, 4, "Take"), Interval(5, 7, "take"), Interval(10, 20, "pour")]
    outcome = Outcome(truth, detected)

    print_scores([outcome], as_json=False)

    printed = capsys.readouterr().out
    assert "Segmental F1 by IoU: 80.0% at 0.1, 80.0% at 0.25, 40.0% at 0.5" in printed
    assert "Edit score, for the order of the actions: 66.7%" in printed
    assert summarise([outcome])["labels"]["take"]["f1_at"] == {
        "0.1": 2 / 3,
        "0.25": 2 / 3,
        "0.5": 0,
    }


def test_a_video_in_which_nothing_happens_has_no_edit_score():
    half_right = Outcome([Interval(0, 1, "a"), Interval(2, 3, "b")], [Interval(0, 1, "a")])
    assert summarise([Outcome([], [])])["edit"] is None
    assert summarise([Outcome([], []), half_right])["edit"] == 0.5
    assert summarise([Outcome([], [Interval(0, 1, "a")]), half_right])["edit"] == 0.25


def test_a_detection_in_an_ambiguous_stretch_costs_nothing():
    detected = [Interval(0, 6, "a"), Interval(7, 8, "a")]
    outcome = Outcome([Interval(0, 5, "a")], detected, ambiguous=[Interval(5, 9, "ambiguous")])
    scores = summarise([outcome])
    assert (scores["edit"], scores["f1_at"]["0.5"]) == (1, 1)


def test_labels_that_happen_at_once_are_ordered_by_their_starts():
    truth = [Interval(0, 10, "walk"), Interval(2, 4, "wave"), Interval(10, 12, "walk")]
    scores = summarise([Outcome(truth, [Interval(0, 12, "walk"), Interval(2, 4, "wave")])])
    assert (scores["edit"], scores["f1_at"]["0.5"]) == (1, 1)
