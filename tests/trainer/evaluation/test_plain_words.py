from svp_trainer.annotations import Interval
from svp_trainer.evaluation.metrics import Outcome
from svp_trainer.evaluation.plain_words import verdicts, worst

FALLS = [Interval(100 * number, 100 * number + 2, "fall") for number in range(30)]


def verdict_on(truth, detected, seconds=3600, ambiguous=()):
    return verdicts([Outcome(truth, detected, seconds, ambiguous)])[0]


def test_a_few_examples_prove_little():
    verdict = verdict_on(FALLS[:5], FALLS[:5])
    assert (verdict.grade, verdict.found) == ("promising", "Noticed 5 of 5.")
    assert f"between {0.05 ** (1 / 5):.0%} and 100%" in verdict.certainty
    assert "one every 20 minutes" in verdict.cries_wolf  # the rule of three
    assert "15 more" in verdict.advice
    assert verdict_on(FALLS, FALLS).grade == "good"


def test_unwatched_time_does_not_dilute_false_alerts():
    unwatched = [Interval(600, 3600, "ambiguous")]
    verdict = verdict_on(FALLS[:5], [Interval(50, 52, "fall")], ambiguous=unwatched)
    assert verdict.cries_wolf.startswith("1 false alert in 10 minutes: about one every 10 minutes")
    assert verdict.grade == "weak"


def test_frequent_false_alerts_are_not_promising_however_many_true_ones_there_are():
    actions = [Interval(8 * number, 8 * number + 2, "walk") for number in range(30)]
    false = [Interval(action.start + 4, action.start + 5, "walk") for action in actions[:10]]
    noisy = verdict_on(actions, actions + false, seconds=230)
    assert "one every 23 seconds" in noisy.cries_wolf
    assert noisy.grade == "weak"
    assert worst([verdict_on(FALLS, FALLS), noisy, verdict_on(FALLS[:5], FALLS[:5])]) == noisy


def test_one_endless_detection_is_not_good():
    verdict = verdict_on(FALLS, [Interval(0, 3600, "fall")])
    assert (verdict.noticed, verdict.grade) == (30, "weak")
    assert "stayed on" in verdict.cries_wolf


def test_it_names_what_a_label_is_taken_for():
    sitting = [Interval(50 + fall.start, 50 + fall.end, "sit") for fall in FALLS[:6]]
    mistaken = [Interval(action.start, action.end, "fall") for action in sitting]
    assert "takes “sit” for “fall”" in verdict_on(FALLS + sitting, FALLS + mistaken).advice
