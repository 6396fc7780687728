from svp_trainer.annotations import Interval
from svp_trainer.evaluation.metrics import Outcome
from svp_trainer.evaluation.report.mistakes import mistakes_in


def test_a_false_alert_names_the_label_that_nearly_all_its_time_has():
    detected = [Interval(2, 4, "sit"), Interval(9, 12, "sit")]
    mistakes = mistakes_in([Outcome([Interval(0, 10, "walk")], detected, 20)])
    assert {mistake.start: mistake.labelled_as for _, mistake in mistakes} == {
        0: "",
        2: "walk",
        9: "",
    }
