"""Algorithm 1: fit one track's LDL model and the transitions between its steps, each in turn."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from stream_svp.numeric import Floats, Ints
from stream_svp.paper.running_mean import RunningMean
from stream_svp.parsing.track import Track, Tuning, WeightedSum
from stream_svp.scoring import Head
from svp_trainer.data.examples import EncodedSet
from svp_trainer.fitting.alignment import Bounds, mean_movement, realign
from svp_trainer.fitting.design_matrices import make_design
from svp_trainer.fitting.ldl import Problem, Theta, balanced
from svp_trainer.fitting.windows import (
    label_distributions,
    no_longer_than,
    scattered_windows,
    sliding_windows,
)
from svp_trainer.grammar.rules import observed_limits, opening_costs, paper_limits, write_grammar
from svp_trainer.grammar.segmentation import UNKNOWN, Layout, lay_out
from svp_trainer.grammar.step_order import Course, make_units
from svp_trainer.training.recipe import Recipe

_FIRST_ITERATIONS, _LATER_ITERATIONS = 60, 20
_SCATTERED_PER_STEP = 0.5
_MAX_SCATTERED = 100_000


@dataclass(frozen=True)
class Choices:
    """What may differ between the fits of one recipe."""

    courses: Mapping[str, Course]
    ambiguity: float
    penalty: float
    sensitivity: Mapping[str, float] = field(default_factory=dict)

    @classmethod
    def first(cls, courses: Mapping[str, Sequence[Course]], recipe: Recipe) -> Self:
        """The first of each setting's options."""
        return cls(
            {label: options[0] for label, options in courses.items()},
            recipe.ambiguity_options[0],
            recipe.penalty_options[0],
            dict.fromkeys(courses, recipe.sensitivity_options[0]),
        )


def fit_track(training: EncodedSet, choices: Choices, recipe: Recipe) -> Track:
    courses = choices.courses
    layouts = [lay_out(each.steps.times, each.clip, courses) for each in training.examples]
    fixed = paper_limits(courses, recipe.longest_background) if recipe.fixed_limits else None
    units = len(make_units(courses))
    fit = _Fit(training, choices, recipe, units)

    head = fit(layouts)
    bounds = Bounds(*fixed[-1]) if fixed else Bounds(least_share=recipe.least_share)
    for _ in range(recipe.rounds):
        moved = [
            realign(layout, vectors, head, bounds, by_length=not recipe.running_mean)
            for layout, vectors in zip(layouts, training.vectors, strict=True)
        ]
        if mean_movement(layouts, moved) < recipe.converged:
            break
        layouts = moved
        head = fit(layouts)

    limits = fixed or observed_limits(
        layouts, units, recipe.longest_background, recipe.longest_unit
    )
    costs = dict.fromkeys(courses, 0.0) if fixed else opening_costs(layouts, courses)
    grammar = write_grammar(courses, limits, costs, recipe.cut_cost, as_published=bool(fixed))
    tunings = {label: Tuning(choices.sensitivity.get(label, 0.0)) for label in courses}
    return Track(grammar, head, tunings, RunningMean() if recipe.running_mean else WeightedSum())


class _Fit:
    """Fits the LDL model to some layouts, starting from where its last fit ended."""

    def __init__(self, training: EncodedSet, choices: Choices, recipe: Recipe, units: int) -> None:
        self._training = training
        self._choices = choices
        self._recipe = recipe
        self._units = units
        self._theta: Theta | None = None

    def __call__(self, layouts: Sequence[Layout]) -> Head:
        recipe = self._recipe
        random = np.random.default_rng(recipe.seed)
        density = min(_SCATTERED_PER_STEP, _MAX_SCATTERED / sum(layout.steps for layout in layouts))
        windows, targets = zip(
            *(self._windows(each, density, random) for each in layouts), strict=True
        )
        design = make_design(self._training, windows, recipe)
        problem = Problem(
            design, *balanced(np.vstack(targets), recipe.balance), self._choices.penalty
        )
        iterations = _LATER_ITERATIONS if self._theta else _FIRST_ITERATIONS
        self._theta = problem.solve(iterations, self._theta)
        return design.head(self._theta)

    def _windows(
        self, layout: Layout, density: float, random: np.random.Generator
    ) -> tuple[Ints, Floats]:
        recipe, pieces = self._recipe, list(layout.pieces())
        if not recipe.fixed_limits:  # as published, a unit slides whole, however long it is
            longest = [recipe.longest_background] + [recipe.longest_unit] * (self._units - 1)
            pieces = list(no_longer_than(pieces, longest))
        windows = np.unique(sliding_windows(pieces, self._choices.ambiguity), axis=0)
        if recipe.scattered_windows:
            count = round(density * layout.steps)
            more = scattered_windows(layout.steps, recipe.longest_unit, count, random)
            windows = np.vstack([windows, more])
        doubts = np.cumulative_sum(layout.unit_by_step() == UNKNOWN, include_initial=True)
        windows = windows[doubts[windows[:, 0]] == doubts[windows[:, 1]]]
        return windows, label_distributions(pieces, windows, self._units)
