import csv
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from stream_svp.errors import InputError
from support import cli, json_lines
from svp_trainer.annotations import Interval, read_annotations
from svp_trainer.cli.scores import print_scores
from svp_trainer.data.dataset import read_dataset
from svp_trainer.evaluation.metrics import Detection, Outcome, summarise
from svp_trainer.evaluation.noticing import RaisedAlert
from svp_trainer.evaluation.pairing import pair_up
from svp_trainer.jobs.training import prepare

intervals = st.builds(
    lambda start, length, label: Interval(start, start + length, label),
    st.integers(0, 40),
    st.integers(1, 10),
    st.sampled_from("ab"),
)


def alert(start, raised_at, label="a", confirmed=True):
    return RaisedAlert(label, start, raised_at, 0.5, confirmed)


def printed(outcome, capsys):
    print_scores([outcome], as_json=False)
    return " ".join(capsys.readouterr().out.split())


def write_labels(path, labels, video="a.mp4"):
    rows = [f"{video},{2 * n + 1},{2 * n + 2},{label},0.5" for n, label in enumerate(labels)]
    path.write_text("\n".join(["video,start,end,label,confidence", *(rows or [f"{video},,,,"])]))
    return path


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
        return {action.label for action in side if action.start <= time < action.end}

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


def test_delays_and_rates():
    hit = Detection(11, 14, "a", 0.9, alerted_at=12.5, completed_at=17)
    alerts = [alert(11, 12.5), alert(50, 51), alert(70, 71, confirmed=False)]
    outcome = Outcome([Interval(10, 14, "a")], [hit, Detection(50, 51, "a")], 1800, alerts=alerts)
    scores = summarise([outcome])["labels"]["a"]
    expected = {"false_alarms_per_hour": 2, "alert_delay": 2.5, "boundary_error": 0.5}
    expected |= {"median_wait": 3, "withdrawn_share": 1 / 3}
    assert {key: scores[key] for key in expected} == expected


def test_withdrawn_alerts_are_false_alerts(capsys):
    alerts = [alert(5, 6, confirmed=False), alert(50, 51, "b", confirmed=False)]
    outcome = Outcome([], [], 1800, alerts=alerts)

    scores = summarise([outcome])

    assert (scores["false_alerts_per_hour"], scores["false_alarms_per_hour"]) == (4, 0)
    assert [row["false_alerts"] for row in scores["labels"].values()] == [1, 1]
    text = printed(outcome, capsys)
    assert text.startswith("Noticed 0 of 0 actions, with 2 false alerts in 30.0 min (4.0 an hour).")
    assert "later withdrawn: 2" in text
    assert "false alarm" not in text


def test_an_action_with_loose_times_is_noticed_and_no_false_alert(capsys):
    outcome = Outcome([Interval(10, 11, "a")], [Interval(9.5, 13, "a")], 60)
    scores = summarise([outcome])
    assert [scores[key] for key in ("noticed", "false_alerts")] == [1, 0]
    assert [scores[key] for key in ("missed", "false_alarms")] == [1, 1]
    assert "noticed, but with loose times: 1" in printed(outcome, capsys)


@pytest.mark.parametrize(("start", "noticed"), [(2.2, 1), (2.21, 0)])
def test_within_a_second_includes_exactly_a_second(start, noticed):
    scores = summarise([Outcome([Interval(0, 1.2, "a")], [Interval(start, 3, "A")])])
    assert (scores["noticed"], scores["false_alerts"]) == (noticed, 1 - noticed)


def test_an_action_whose_only_alert_was_withdrawn_is_not_noticed():
    outcome = Outcome([Interval(5, 7, "a")], [], alerts=[alert(5, 6, confirmed=False)])
    scores = summarise([outcome])
    assert (scores["noticed"], scores["false_alerts"]) == (0, 0)


def test_one_endless_detection_and_a_burst_of_alerts_are_shown_up(capsys):
    truth = [Interval(10, 12, "a"), Interval(50, 52, "a")]
    endless = printed(Outcome(truth, [Interval(0, 100, "a")], 100), capsys)
    assert "Noticed 2 of 2 actions, with 0 false alerts" in endless
    assert "from any true action of its label: 92.0 s" in endless

    burst = [alert(10, 10.5), alert(11, 11.5), alert(12, 12.5), alert(50, 51)]
    assert "already had one: 2" in printed(Outcome(truth, truth, 100, alerts=burst), capsys)


@given(st.lists(intervals), st.lists(intervals))
def test_the_alert_scores_equal_their_definitions(truth, detected):
    def near(action, found):
        gap = max(action.start - found.end, found.start - action.end)
        return action.label == found.label and gap <= 1

    def seconds_of(side, margin):
        return {
            (span.label, time)
            for span in side
            for time in range(span.start - margin, span.end + margin)
        }

    table = np.array([near(action, found) for action in truth for found in detected], bool)
    table = table.reshape(len(truth), len(detected))
    paired = table[linear_sum_assignment(table, maximize=True)].sum()

    scores = summarise([Outcome(truth, detected)])

    assert scores["noticed"] == table.any(axis=1).sum()
    assert scores["false_alerts"] == (~table.any(axis=0)).sum()
    assert scores["repeated_alerts"] == table.any(axis=0).sum() - paired
    assert scores["stray_seconds"] == len(seconds_of(detected, 0) - seconds_of(truth, 1))


def test_an_ambiguous_stretch_excuses_an_alert():
    outcome = Outcome([], [Interval(10, 12, "a")], 20, [Interval(9, 13, "Ambiguous")])
    scores = summarise([outcome])
    assert (scores["false_alerts"], scores["stray_seconds"]) == (0, 0)


def test_evaluate_counts_the_alerts_that_parse_prints(model_path, clip, tmp_path):
    events = json_lines(cli("parse", model_path, clip).stdout)
    started = [event for event in events if event["type"] == "started"]
    nothing_happens = write_labels(tmp_path / "a.csv", [], clip)

    result = cli("evaluate", model_path, nothing_happens, "--json")

    assert json.loads(result.stdout)["false_alerts"] == len(started) >= 2
    assert "match" not in result.stderr


def test_evaluate_refuses_other_labels_before_it_measures_a_video(model_path, tmp_path):
    (tmp_path / "a.mp4").write_text("measuring this would fail")
    truth = write_labels(tmp_path / "a.csv", ["falling"])
    message = " ".join(cli("evaluate", model_path, truth, status=2).stderr.split())
    assert "has 'fall', 'sit', 'walk', 'wave'" in message
    assert "rename 'falling' to 'fall'" in message


def paired(tmp_path, true_labels, predicted_labels):
    truth = read_annotations(write_labels(tmp_path / "truth.csv", true_labels))
    predictions = read_annotations(write_labels(tmp_path / "found.csv", predicted_labels))
    return pair_up(truth, predictions)


def test_predictions_with_no_label_in_common_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"truth.csv has 'fall', but .*found.csv has 'falling'"):
        paired(tmp_path, ["fall"], ["falling"])


@pytest.mark.parametrize(
    ("predicted", "warning"),
    [
        (["walk", "falling", "sit"], "rename 'fall' to 'falling' in"),
        (["walk"], "truth.csv has 'fall' (always missed)"),
        (["walk", "fall", "sit"], "found.csv has 'sit' (always a false alert)"),
    ],
)
def test_a_partial_mismatch_of_labels_is_a_warning(tmp_path, caplog, predicted, warning):
    paired(tmp_path, ["walk", "fall"], predicted)
    assert warning in caplog.text


@pytest.mark.parametrize("predicted", [["Fall", "WALK"], []])
def test_letter_case_or_finding_nothing_is_no_mismatch(tmp_path, caplog, predicted):
    paired(tmp_path, ["walk", "fall"], predicted)
    assert not caplog.text


@pytest.mark.slow
@pytest.mark.usefixtures("brief_training")
def test_trainings_held_out_outcomes_have_an_alert_for_every_action(tmp_path):
    signal = np.random.default_rng(0).normal(0, 0.2, (900, 2))
    starts = range(10, 170, 20)
    for start in starts:
        signal[5 * start : 5 * (start + 3), 0] += 1
    np.save(tmp_path / "a.npy", signal)
    rows = "".join(f"a.npy,{start},{start + 3},a\n" for start in starts)
    (tmp_path / "a.csv").write_text(f"video,start,end,label\n{rows}")

    (held_out,) = prepare(read_dataset(tmp_path / "a.csv", rate=5)).run().held_out

    confirmed = [alert for outcome in held_out for alert in outcome.alerts if alert.confirmed]
    confirmed.sort(key=lambda alert: alert.start)
    assert [alert.start for alert in confirmed] == pytest.approx(list(starts), abs=1)
    assert all(0 < alert.raised_at - alert.start < 4 for alert in confirmed)
