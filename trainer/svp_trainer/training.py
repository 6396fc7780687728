"""Algorithm 1: fit the LDL model and the transitions between steps, each in turn."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.metadata import version

import numpy as np
from threadpoolctl import threadpool_limits

from stream_svp.errors import InputError
from stream_svp.features.observer import Features
from stream_svp.model import Model, Training
from stream_svp.numeric import Floats
from stream_svp.parsing.grammar import Unit
from stream_svp.parsing.pooled import PooledHead
from stream_svp.parsing.track import Track
from svp_trainer.alignment import mean_movement, realign
from svp_trainer.designs import PooledDesign
from svp_trainer.encoding import fit_encoder
from svp_trainer.footage import Footage
from svp_trainer.layout import Layout, lay_out, make_units
from svp_trainer.ldl import Problem, Theta, balanced
from svp_trainer.overlaps import assign_tracks
from svp_trainer.progress import progress
from svp_trainer.rules import duration_limits, sequence_grammar
from svp_trainer.windows import (
    label_distributions,
    no_longer_than,
    scattered_windows,
    sliding_windows,
)

log = logging.getLogger(__name__)

MAX_LABELS = 100


@dataclass(frozen=True)
class Recipe:
    """The trainer's choices. Durations are seconds."""

    seed: int = 0
    longest_unit: float = 6.4
    longest_background: float = 2.0
    """Short, or a window that is nine tenths stillness would swallow a brief action."""
    context_before: float = 2.0
    context_after: float = 0.64
    balance: float = 0.6
    penalty: float = 0.2
    least_share: float = 0.5
    rounds: int = 6
    converged: float = 0.1
    """Algorithm 1's epsilon."""
    opening_cost: float = 2.0
    cut_cost: float = 6.0
    beam: float = 8.0
    max_lag: float = 20.0


def train(footage: Sequence[Footage], features: Features, recipe: Recipe) -> Model:
    """The same footage and recipe give the same model, byte for byte."""
    intervals = [interval for each in footage for interval in each.clip.intervals]
    examples = dict(sorted(Counter(interval.label for interval in intervals).items()))
    if not 1 <= len(examples) <= MAX_LABELS:
        raise InputError(f"training needs 1 to {MAX_LABELS} labels, and there are {len(examples)}")

    stretches = [(part, each.clip) for each in footage for part in each.stretches()]
    unit_sets = [
        make_units({label: _step_count(footage, label, features) for label in labels})
        for labels in assign_tracks([each.clip for each in footage])
    ]
    layouts = [
        [lay_out(part, clip.intervals, units) for part, clip in stretches] for units in unit_sets
    ]
    random = np.random.default_rng(recipe.seed)
    # One thread, because sums split among threads round differently from run to run.
    with threadpool_limits(1), progress("Training", 1 + len(unit_sets)) as advance:
        observed = [part for part, _ in stretches]
        encoder, vectors = fit_encoder(observed, layouts, features, recipe.balance, random)
        advance()
        tracks = []
        for units, own in zip(unit_sets, layouts, strict=True):
            tracks.append(_TrackFit(units, vectors, features.step_seconds, recipe).run(own))
            advance()

    seconds = round(sum(each.seconds for each in footage), 3)
    training = Training(version("stream-svp"), recipe.seed, len(footage), seconds, examples)
    return Model(features, encoder, tuple(tracks), recipe.beam, recipe.max_lag, training)


def _step_count(footage: Sequence[Footage], label: str, features: Features) -> int:
    """Three steps, unless the action is too brief, or is open-ended and so has no set course."""
    durations = [i.duration for each in footage for i in each.clip.intervals if i.label == label]
    low, middle, high = np.quantile(durations, [0.1, 0.5, 0.9])
    return 1 if high > 4 * low else int(np.clip(middle / features.step_seconds / 2, 1, 3))


class _TrackFit:
    def __init__(
        self, units: tuple[Unit, ...], vectors: list[Floats], step_seconds: float, recipe: Recipe
    ) -> None:
        self._units = units
        self._vectors = vectors
        self._step_seconds = step_seconds
        self._recipe = recipe
        self._theta: Theta | None = None
        self._longest = max(self._steps(recipe.longest_unit), 8)
        self._background = self._steps(recipe.longest_background)

    def run(self, layouts: list[Layout]) -> Track:
        recipe = self._recipe
        head = self._fit(layouts)
        for _ in range(recipe.rounds):
            pairs = zip(layouts, self._vectors, strict=True)
            moved = [realign(*pair, head, recipe.least_share) for pair in pairs]
            if mean_movement(layouts, moved) * self._step_seconds < recipe.converged:
                break
            layouts = moved
            head = self._fit(layouts)
        limits = duration_limits(layouts, len(self._units), self._background, self._longest)
        grammar = sequence_grammar(self._units, limits, recipe.opening_cost, recipe.cut_cost)
        return Track(grammar, head)

    def _fit(self, layouts: list[Layout]) -> PooledHead:
        recipe = self._recipe
        random = np.random.default_rng(recipe.seed)
        longest = [self._background] + [self._longest] * (len(self._units) - 1)
        windows, targets = [], []
        for layout in layouts:
            pieces = list(no_longer_than(layout.pieces(), longest))
            slid = np.unique(sliding_windows(pieces), axis=0)
            scattered = scattered_windows(layout.steps, self._longest, layout.steps, random)
            windows.append(np.vstack([slid, scattered]))
            targets.append(label_distributions(pieces, windows[-1], len(self._units)))

        context = self._steps(recipe.context_before), self._steps(recipe.context_after)
        design = PooledDesign(self._vectors, windows, *context)
        problem = Problem(design, *balanced(np.vstack(targets), recipe.balance), recipe.penalty)
        self._theta = problem.solve(60, self._theta)
        return design.head(self._theta)

    def _steps(self, seconds: float) -> int:
        return max(1, round(seconds / self._step_seconds))
