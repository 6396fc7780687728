"""Fit the ready-made model to simulated examples, with fixed settings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version

from threadpoolctl import threadpool_limits

from stream_svp.actors.people import PeopleFeatures
from stream_svp.model import LabelRecord, Model, Training
from svp_trainer.data.examples import Example, encoded
from svp_trainer.encoders.learned import LearnedEncoding
from svp_trainer.encoders.network import Network
from svp_trainer.fitting.method import DefaultMethod
from svp_trainer.fitting.track import Choices, Fitting, fit_track
from svp_trainer.grammar.step_order import StepOrder, StepOrders
from svp_trainer.progress import Progress, Stage, ignore_progress
from svp_trainer.training.calibration import calibrated
from svp_trainer.training.train import Trained, label_records
from svp_trainer.training.trials import Search, judge

FEATURES = PeopleFeatures()
STEPS = ({"fall": 2, "sitdown": 2, "standup": 2, "walk": 1}, {"lying": 1})
"""For each track, its labels and their numbers of steps."""
_UNREPORTED = "sitdown"
"""The encoder learns to tell it from a fall, but on real footage it is found too rarely to use."""
LABELS = tuple(label for track in STEPS for label in track if label != _UNREPORTED)

EPISODES = 2000
HELD_OUT = 0.06
"""The share of them that calibrates the confidences."""

# Twice the usual lag: an alert then needs a clearer lead, and comes hardly later.
_BEAM, _MAX_LAG = 15.0, 6.4
_NETWORK = Network(balance=0.3, width=384, updates=9000, dropout=0.2)
_FITTING = Fitting(
    DefaultMethod(before=25, after=5, longest_step=40, longest_background=12), balance=0.3, rounds=0
)
_PENALTY = 0.05
_SENSITIVITY = 0.25  # F1 on held-out episodes is level from here to 0.5, with more alarms


def fit_people(
    examples: Sequence[Example],
    held_out: Sequence[Example],
    seed: int,
    progress: Progress = ignore_progress,
) -> Trained:
    """`held_out` calibrates the confidences."""
    tracks: list[StepOrders] = [
        {label: StepOrder.numbered(count) for label, count in steps.items()} for steps in STEPS
    ]
    stage = Stage(progress, "Training", 1 + len(tracks))
    counts: Mapping[str, int] = Counter(
        interval.label for example in examples for interval in example.intervals
    )
    fitted, outcomes = [], []
    records: dict[str, LabelRecord] = {}
    with threadpool_limits(1):
        encoder, training = LearnedEncoding(_NETWORK).fit(examples, tracks, FEATURES, seed)
        held_out = encoded(held_out, encoder)
        stage.advance()
        for taught in tracks:
            step_orders = {label: order for label, order in taught.items() if label in LABELS}
            choices = Choices(
                step_orders,
                ambiguity=1.0,
                penalty=_PENALTY,
                sensitivity=dict.fromkeys(step_orders, _SENSITIVITY),
            )
            track = fit_track(encoder, training, choices, _FITTING, seed)
            judged = [
                judge(
                    track,
                    Search(FEATURES.tick_seconds, _BEAM, _MAX_LAG),
                    example,
                    encoder.look_ahead,
                )
                for example in held_out
            ]
            fitted.append(calibrated(track, judged))
            outcomes.append(judged)
            records |= label_records(counts, choices, judged)
            stage.advance()
    facts = Training(
        version=version("stream-svp"),
        preset="people",
        seed=seed,
        videos=len({example.video for example in examples}),
        seconds=round(sum(example.end - example.start for example in examples), 3),
        mirrored=False,
        labels=records,
    )
    return Trained(Model(FEATURES, encoder, tuple(fitted), _BEAM, _MAX_LAG, facts), outcomes)
