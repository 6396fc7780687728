"""Algorithm 1: fit one track's LDL model and the transitions between its steps, each in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from stream_svp.for_trainer.model_parts import Encoder, Head, Track, Tuning
from stream_svp.numeric import Floats, Ints
from svp_trainer.data.examples import Example
from svp_trainer.training.fitting.alignment import mean_movement, realign
from svp_trainer.training.fitting.ldl import Problem, Theta, balanced
from svp_trainer.training.fitting.method import Method
from svp_trainer.training.fitting.windows import label_distributions, sliding_windows
from svp_trainer.training.grammar.segmentation import UNKNOWN, Segmentation, segment
from svp_trainer.training.grammar.step_order import StepOrders, make_units

_FIRST_ITERATIONS, _LATER_ITERATIONS = 60, 20


@dataclass(frozen=True)
class Fitting:
    """The settings that are the same for every track."""

    method: Method
    balance: float
    """0 leaves rare units as they are, and 1 makes all units count alike."""
    rounds: int = 5
    """The most times that the transitions are moved."""
    converged: float = 1.0
    """Algorithm 1's epsilon, in ticks."""


@dataclass(frozen=True)
class Choices:
    """The settings that selection chooses for a track, unless a caller fixes them."""

    step_orders: StepOrders
    ambiguity: float
    penalty: float
    sensitivity: Mapping[str, float] = field(default_factory=dict)
    grammar_weight: float = 1.0
    """Multiplies the weights of the rules. Below 1, brief actions are found more readily."""
    window: float = 2.0
    """The longest window that a step is scored by, over the length of the briefer actions."""


def fit_track(
    encoder: Encoder, examples: Sequence[Example], choices: Choices, fitting: Fitting, seed: int = 0
) -> Track:
    """The examples must have been encoded by `encoder`."""
    if any(len(example.rows) != len(example.observations) for example in examples):
        raise ValueError("the examples must be encoded before a track is fitted to them")
    step_orders = choices.step_orders
    segmentations = [
        segment(example.observations.times, example.intervals, example.ambiguous, step_orders)
        for example in examples
    ]
    method = fitting.method.suited_to(segmentations, choices.window)
    fit_head = _HeadFitter(encoder, examples, choices, replace(fitting, method=method), seed)

    head, bounds = fit_head(segmentations), method.bounds(step_orders)
    for _ in range(fitting.rounds):
        moved = [
            realign(segmentation, example.rows, head, bounds, method.objective)
            for segmentation, example in zip(segmentations, examples, strict=True)
        ]
        if mean_movement(segmentations, moved) < fitting.converged:
            break
        segmentations = moved
        head = fit_head(segmentations)

    tunings = dict.fromkeys(step_orders, Tuning())
    pairs = zip(segmentations, examples, strict=True)
    originals = [segmentation for segmentation, example in pairs if not example.is_copy]
    track = Track(method.grammar(step_orders, originals), head, tunings, method.objective)
    return adjusted(track, choices)


def adjusted(track: Track, choices: Choices) -> Track:
    """Apply the choices that need no new fit."""
    rules = tuple(
        replace(rule, weight=choices.grammar_weight * rule.weight) for rule in track.grammar.rules
    )
    weighted = replace(track, grammar=replace(track.grammar, rules=rules))
    return weighted.more_sensitive(choices.sensitivity)


class _HeadFitter:
    """Fits the LDL model to the examples' segmentations, starting where its last fit ended."""

    def __init__(
        self,
        encoder: Encoder,
        examples: Sequence[Example],
        choices: Choices,
        fitting: Fitting,
        seed: int,
    ) -> None:
        self._encoder = encoder
        self._rows = [example.rows for example in examples]
        self._choices = choices
        self._method, self._balance = fitting.method, fitting.balance
        self._seed = seed
        self._units = len(make_units(choices.step_orders))
        self._all_ticks = sum(map(len, self._rows))
        self._theta: Theta | None = None

    def __call__(self, segmentations: Sequence[Segmentation]) -> Head:
        random = np.random.default_rng(self._seed)
        labelled = [self._windows(segmentation, random) for segmentation in segmentations]
        windows, distributions = zip(*labelled, strict=True)
        matrix = self._method.design_matrix(self._encoder, self._rows, windows)
        targets, importance = balanced(np.vstack(distributions), self._balance)
        problem = Problem(matrix, targets, importance, self._choices.penalty)
        iterations = _LATER_ITERATIONS if self._theta else _FIRST_ITERATIONS
        self._theta = problem.solve(iterations, self._theta)
        return matrix.head(self._theta)

    def _windows(
        self, segmentation: Segmentation, random: np.random.Generator
    ) -> tuple[Ints, Floats]:
        """One example's training windows, and their label distributions."""
        pieces = self._method.sliding_pieces(segmentation)
        sliding = np.unique(sliding_windows(pieces, self._choices.ambiguity), axis=0)
        extra = self._method.extra_windows(segmentation.ticks, self._all_ticks, random)
        windows = np.vstack([sliding, extra])
        unknown = np.cumulative_sum(segmentation.unit_by_tick() == UNKNOWN, include_initial=True)
        windows = windows[unknown[windows[:, 0]] == unknown[windows[:, 1]]]
        return windows, label_distributions(pieces, windows, self._units)
