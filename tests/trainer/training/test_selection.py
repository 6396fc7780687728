"""Selection, given trials whose results are made up so that the right choice is known."""

from svp_trainer.annotations import Interval
from svp_trainer.evaluation.metrics import Outcome
from svp_trainer.training.default import default_recipe
from svp_trainer.training.grammar.step_order import StepOrder
from svp_trainer.training.selection import select

OPTIONS = default_recipe(0.1).options
LABELS = "abcdef"
PLAN = {label: [StepOrder.numbered(3), StepOrder.numbered(1)] for label in LABELS}
EXAMPLES = 16


def outcome(label, found, false):
    truth = [Interval(10 * number, 10 * number + 3, label) for number in range(EXAMPLES)]
    hits = [Interval(action.start, action.end, label, 0.9) for action in truth[:found]]
    extra = [Interval(10 * number + 5, 10 * number + 8, label, 0.5) for number in range(false)]
    return Outcome(truth, hits + extra)


def at_distance(label, distance):
    """Too high a sensitivity raises false alarms, and too low a one misses actions."""
    return outcome(label, 12 + round(2 * min(distance, 0)), 4 + round(4 * max(distance, 0)))


def test_labels_too_small_to_choose_alone_share_a_sensitivity():
    def trial(choices):
        return [at_distance(label, choices.sensitivity[label] + 1) for label in LABELS]

    assert select(PLAN, OPTIONS, trial).sensitivity == dict.fromkeys(LABELS, -1)


def test_a_label_takes_one_step_from_the_rest_when_it_clearly_gains():
    def trial(choices):
        shy = outcome("a", 16 if choices.sensitivity["a"] >= 1 else 8, 4)
        rest = [outcome(label, 14 if choices.sensitivity[label] < 1 else 6, 2) for label in "bcdef"]
        return [shy, *rest] if min(choices.sensitivity.values()) >= 0 else [outcome("a", 0, 0)]

    sensitivity = select(PLAN, OPTIONS, trial).sensitivity

    assert sensitivity == dict.fromkeys(LABELS, 0.5) | {"a": 1}


def test_one_lucky_action_changes_nothing():
    first = OPTIONS.first(PLAN)

    def trial(choices):
        lucky = choices.penalty != first.penalty or choices.step_orders != first.step_orders
        return [outcome(label, 12 + (lucky and label == "a"), 4) for label in LABELS]

    assert select(PLAN, OPTIONS, trial) == first


def test_of_equally_good_weights_the_one_that_counts_the_actions_rightly_wins():
    def trial(choices):
        found, false = (10, 6) if choices.grammar_weight <= 0.2 else (9, 1)
        return [outcome(label, found, false) for label in LABELS]

    assert select(PLAN, OPTIONS, trial).grammar_weight <= 0.2
