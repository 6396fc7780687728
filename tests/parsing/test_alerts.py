import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

from stream_svp import Started
from stream_svp.parsing.alerts import Alert, Confirmation, Withdrawal
from stream_svp.parsing.evidence import Calibration, Evidence
from stream_svp.parsing.track import Track, Tuning
from stream_svp.parsing.track_parser import TrackParser
from stream_svp.parsing.tree import Branch, Part
from stream_svp.scoring.pooled import PooledHead
from support import actions_in, frames_of, parse_all
from svp_trainer.annotations import Interval
from svp_trainer.evaluation.metrics import Detection, Outcome
from svp_trainer.evaluation.noticing import RaisedAlert
from svp_trainer.training.calibration import calibrated
from svp_trainer.training.grammar.rules import UnitLimits, write_grammar
from svp_trainer.training.grammar.step_order import StepOrder


def plain_track():
    """Its input is the logits of background, a/1, a/2 and b/1."""
    step_orders = {"a": StepOrder.numbered(2), "b": StepOrder.numbered(1)}
    grammar = write_grammar(step_orders, [UnitLimits(1, 4)] * 4, {"a": 1, "b": 1}, 3)
    weights = np.zeros((4, 3, 4), "f4")
    weights[:, 1] = np.eye(4)
    head = PooledHead(weights, np.zeros((3, 4), "f4"), 1, 1)
    return Track(grammar, head, dict.fromkeys(step_orders, Tuning()))


def parse(track, logits, max_lag=20):
    parser = TrackParser(track, 1, 15, max_lag)
    rows = np.float32(logits)
    return [finding for _, finding in parser.push(rows, rows)] + parser.finish()


@given(st.integers(0, 10**6), st.integers(1, 30))
@settings(max_examples=50)
def test_every_alert_is_closed_exactly_once(seed, max_lag):
    under_way = []
    for finding in parse(
        plain_track(), np.random.default_rng(seed).normal(0, 3, (200, 4)), max_lag
    ):
        if isinstance(finding, Alert):
            under_way.append(finding)
        elif isinstance(finding, Confirmation | Withdrawal):
            under_way.remove(finding.alert)
        assert len(under_way) <= max_lag + 2
    assert not under_way


def test_an_action_that_never_completes_is_withdrawn():
    idle, first_step_only = [[0, -3, -60, -60]] * 10, [[-1.5, 0, -60, -60]] * 6
    findings = parse(plain_track(), idle + first_step_only + 4 * idle)
    alert, withdrawal = (found for found in findings if isinstance(found, Alert | Withdrawal))
    assert (alert.label, withdrawal.alert) == ("a", alert)


def test_the_alert_comes_early_and_sooner_with_less_lag(model, pictures, take):
    def times(max_lag):
        events = parse_all(model.tuned(max_lag=max_lag), frames_of(pictures))
        fall = actions_in(events)[-1]
        (alert,) = (event for event in events if isinstance(event, Started) and event.id == fall.id)
        return alert.decided_at, fall.decided_at

    (hasty, _), (alerted, decided), (patient, _) = times(0.5), times(model.max_lag), times(12)
    assert take.script.truth[-1].start < hasty <= alerted < patient
    look_ahead = model.encoder.look_ahead * model.features.tick_seconds
    assert alerted < min(decided, take.script.truth[-1].start + 1.0 + look_ahead)


def test_sensitivity_moves_one_label_without_retraining(model, pictures):
    deaf = model.tuned(sensitivity={"fall": -10})
    labels = [action.label for action in actions_in(parse_all(deaf, frames_of(pictures)))]
    assert (labels[0], "fall" in labels) == ("walk", False)


def evidence(log_odds, ticks=7):
    return Evidence(ticks, ticks * expit(log_odds), ticks)


def test_calibration_recovers_the_true_odds():
    random = np.random.default_rng(0)
    outcomes = []
    for support in random.normal(size=2000):
        detected = Detection(0, 1, "a", evidence=evidence(support))
        alert = RaisedAlert("a", 0, 1, None, True, evidence(support / 2))
        right = random.random() < expit(2 * support - 1)
        outcomes.append(Outcome([Interval(0, 1, "a")] * int(right), [detected], alerts=[alert]))

    track = calibrated(plain_track(), outcomes)

    for support in (-1, 0, 1.2):
        action = Branch("a", 0, [Part(1, 0, 7)], evidence=evidence(support))
        alert = Alert("a", 0, 7, 7, evidence(support / 2))
        assert track.confidence(action) == pytest.approx(expit(2 * support - 1), abs=0.04)
        assert track.alert_confidence(alert) == pytest.approx(expit(2 * support - 1), abs=0.04)


def test_each_alert_has_its_own_confidence():
    idle = [[0, -9, -9, -9]] * 30
    clear, doubtful = [[-6, -9, -9, 0]] * 12, [[-0.7, -9, -9, 0]] * 12
    track = plain_track()

    findings = parse(track, idle + clear + idle + doubtful + idle)

    confidences = [track.alert_confidence(found) for found in findings if isinstance(found, Alert)]
    assert confidences == pytest.approx([expit(6), expit(0.7)], abs=0.01)


def test_outlasting_every_example_adds_no_confidence():
    calibration = Calibration(by_log_length=1.5, longest=20)
    shorter, longest, longer = (calibration.confidence(evidence(-4, n)) for n in (10, 20, 2000))
    assert shorter < longest == pytest.approx(longer)


def test_a_long_action_that_never_leads_by_much_is_announced_while_it_lasts():
    idle, faint = [[0, -9, -9, -9]] * 10, [[-0.5, -9, -9, 0]] * 300
    (alert,) = (found for found in parse(plain_track(), idle + faint) if isinstance(found, Alert))
    assert alert.raised < 10 + 2 * 20
