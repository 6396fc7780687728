"""Fit the ready-made model to simulated examples, with fixed settings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version

import numpy as np
from threadpoolctl import threadpool_limits

from stream_svp.for_trainer.measuring import BED, FLOOR
from stream_svp.for_trainer.model_parts import Inputs, TemporalEncoder
from stream_svp.model import LabelRecord, Model, Training
from svp_trainer.data.examples import Example, encoded
from svp_trainer.people.blinding import blinded_copies, misread_copies
from svp_trainer.people.simulation.episodes import FEATURES
from svp_trainer.progress import Progress, Stage, ignore_progress
from svp_trainer.training.calibration import calibrated
from svp_trainer.training.encoders.crops import Noise
from svp_trainer.training.encoders.inputs import fit_inputs, fit_scaling
from svp_trainer.training.encoders.temporal import TemporalEncoding
from svp_trainer.training.fitting.method import DefaultMethod
from svp_trainer.training.fitting.track import Choices, Fitting, fit_track
from svp_trainer.training.grammar.step_order import StepOrder, StepOrders
from svp_trainer.training.train import Trained, label_records
from svp_trainer.training.trials import SearchSettings, judge

_ACTIONS, _STATES = {"fall": 2, "sitdown": 2, "standup": 2, "walk": 1}, {"lying": 1}
_PLACINGS = {"on_floor": FLOOR, "in_bed": BED}
_PLACES = dict.fromkeys(_PLACINGS, 1)
STEPS = ({"fall": 2, "standup": 2, "walk": 1}, _STATES, _PLACES)
"""For each track, its labels and their numbers of steps.

Only the encoder learns `sitdown`, to tell it from a fall. In real footage it is found too rarely.
"""
LABELS = tuple(label for track in STEPS for label in track)

EPISODES = 2000
HELD_OUT = 0.06
"""The share of them that calibrates the confidences."""

# Twice the usual lag: an alert then needs a clearer lead, and comes hardly later.
_BEAM, _MAX_LAG = 15.0, 6.4
ENCODING = TemporalEncoding(
    strengths=(1.0, 1.0, 1.0),
    width=64,
    look_ahead=0.8,
    balance=0.4,
    weight_decay=0.2,
    updates=9000,
    noise=Noise(offset=0.25, input_dropout=0.15, hidden_dropout=0.05),
)
_FITTING = Fitting(
    DefaultMethod(before=12, after=1, longest_step=40, longest_background=12, label_order=False),
    balance=0.15,
    rounds=0,
)
_HEAD_STRIDE = 3  # the LDL model is linear, and learns as much from every third example
_PENALTY = 0.05
# Real bodies give weaker evidence than the simulator's, which the model knows. A missed `lying`
# costs more than a false one, since an alarm also needs a fall.
_SENSITIVITY = {
    "fall": 0.7,
    "standup": 1.25,
    "walk": 0.25,
    "lying": 1.15,
    "on_floor": 0.3,
    "in_bed": 0.3,
}


def fit_people(
    examples: Sequence[Example],
    held_out: Sequence[Example],
    seed: int,
    progress: Progress = ignore_progress,
) -> Trained:
    """`held_out` calibrates the confidences."""
    stage = Stage(progress, "Training", 1 + len(STEPS))
    counts: Mapping[str, int] = Counter(
        interval.label for example in examples for interval in example.intervals
    )
    fitted, outcomes = [], []
    records: dict[str, LabelRecord] = {}
    search = SearchSettings(FEATURES.tick_seconds, _BEAM, _MAX_LAG)
    with threadpool_limits(1):
        random = np.random.default_rng(seed)
        copies = blinded_copies(examples, random) + misread_copies(examples, _PLACINGS, random)
        encoder, training = _fit_encoder([*examples, *copies], seed)
        held_out = encoded(held_out, encoder)
        stage.advance()
        for steps in STEPS:
            sensitivity = {label: _SENSITIVITY[label] for label in steps}
            choices = Choices(_step_orders(steps), 1.0, _PENALTY, sensitivity)
            track = fit_track(encoder, training[::_HEAD_STRIDE], choices, _FITTING, seed)
            judged = [judge(track, search, example, encoder.look_ahead) for example in held_out]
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
        recordings=(),
    )
    return Trained(Model(FEATURES, encoder, tuple(fitted), _BEAM, _MAX_LAG, facts), outcomes)


def _fit_encoder(examples: Sequence[Example], seed: int) -> tuple[TemporalEncoder, list[Example]]:
    """It learns to name each action whole, as well as by its steps."""
    whole = dict.fromkeys(_ACTIONS, 1)
    tasks = [_step_orders(steps) for steps in (_ACTIONS, _STATES, _PLACES, whole)]
    return replace(ENCODING, inputs=_inputs(examples)).fit(examples, tasks, FEATURES, seed)


def _inputs(examples: Sequence[Example]) -> Inputs:
    """Without the usual trends, since an actor's description has its own."""
    stretches = [example.observations for example in examples]
    scaling = fit_scaling(np.concatenate([stretch.values for stretch in stretches]))
    usual = fit_inputs(stretches[:1], FEATURES, 0, np.random.default_rng(0))
    return replace(usual, memories=(), scaling=scaling)


def _step_orders(steps: Mapping[str, int]) -> StepOrders:
    return {label: StepOrder.numbered(count) for label, count in steps.items()}
