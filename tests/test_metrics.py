import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from support import cli
from svp_trainer.annotations import Interval
from svp_trainer.metrics import Detection, Outcome, summarise

intervals = st.builds(
    lambda start, length, label: Interval(start, start + length, label),
    st.integers(0, 40),
    st.integers(1, 10),
    st.sampled_from("ab"),
)


def test_score_reproduces_activitynets_official_code(data):
    folder = data / "scoring"
    result = cli("score", folder / "truth.csv", folder / "predictions.csv", "--json")
    scores = json.loads(result.stdout)
    rows = list(csv.DictReader((folder / "expected.csv").read_text().splitlines()))
    assert len(rows) == 25
    for row in rows:
        by_iou = scores["map"] if row["label"] == "mean" else scores["labels"][row["label"]]["ap"]
        assert by_iou[row["iou"]] == pytest.approx(float(row["ap"]), abs=1e-4)


def test_a_worked_example():
    truth = [Interval(0, 10, "a"), Interval(20, 30, "a"), Interval(40, 50, "a")]
    detected = [Interval(0, 9, "a", 0.9), Interval(1, 10, "a", 0.8), Interval(20, 25, "A", 0.7)]

    scores = summarise([Outcome(truth, detected, seconds=100)])

    assert scores["map"]["0.4"] == pytest.approx((1 + 2 / 3) / 3)  # hit, duplicate, hit
    assert scores["map"]["0.6"] == pytest.approx(1 / 3)
    assert scores["f1"] == pytest.approx(2 / 3)
    assert scores["frame_accuracy"] == pytest.approx(0.85)


@given(st.lists(intervals), st.lists(intervals))
def test_frame_accuracy_equals_counting_frames(truth, detected):
    def labels_at(time, side):
        return {each.label for each in side if each.start <= time < each.end}

    counted = np.mean([labels_at(time, truth) == labels_at(time, detected) for time in range(50)])
    assert summarise([Outcome(truth, detected, 50)])["frame_accuracy"] == pytest.approx(counted)


def test_tied_confidences_score_the_same_in_any_order():
    truth, hit, miss = [Interval(0, 1, "a")], Interval(0, 1, "a"), Interval(5, 6, "a")
    for detected in ([hit, miss], [miss, hit]):
        assert summarise([Outcome(truth, detected)])["map"]["0.4"] == 0.5


def test_a_false_alarm_in_an_ambiguous_stretch_is_not_counted():
    truth, unsure = [Interval(0, 2, "a")], [Interval(10, 12, "Ambiguous")]
    detected = [Interval(10, 12, "a", 0.9), Interval(0, 2, "a", 0.5)]
    scores = summarise([Outcome(truth, detected, 20, unsure)])
    assert (scores["map"]["0.4"], scores["false_alarms"], scores["frame_accuracy"]) == (1, 0, 1)


def test_the_operators_figures():
    hit = Detection(11, 14, "a", 0.9, alerted_at=12.5, completed_at=17)
    outcome = Outcome([Interval(10, 14, "a")], [hit, Detection(50, 51, "a")], 1800, withdrawn=["a"])
    scores = summarise([outcome])["labels"]["a"]
    expected = {"false_alarms_per_hour": 2, "alert_delay": 2.5, "boundary_error": 0.5}
    expected |= {"median_wait": 3, "withdrawn_share": 1 / 3}
    assert {key: scores[key] for key in expected} == expected
