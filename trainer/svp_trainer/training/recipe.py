"""The trainer's choices. A preset is a set of them, and nothing more."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from stream_svp.model import LONGEST_LAG
from svp_trainer.grammar.step_order import Course

Preset = Literal["default", "paper"]
EIGHTHS = tuple(eighths / 8 for eighths in range(8, -1, -1))


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """Durations are in steps. Of each tuple of options, the first stands unless another wins."""

    preset: Preset
    seed: int = 0
    courses: Mapping[str, Course] = field(default_factory=dict)
    """For labels whose steps the user has stated."""

    # What is chosen by cross-validation within the training set.
    mirror_options: tuple[bool, ...]
    """Whether to learn from mirror images too, which is wrong if a label means left or right."""
    step_options: tuple[int, ...]
    ambiguity_options: tuple[float, ...] = (1.0,)
    penalty_options: tuple[float, ...]
    sensitivity_options: tuple[float, ...]
    f1_weight: float
    """A choice is judged by AP and, in this share, by F1 times the mean IoU of what it finds."""
    caution: float
    """An option must beat the first by this many standard errors."""

    # The LDL model.
    learned_encoder: bool
    scattered_windows: bool
    context: tuple[int, int]
    length_prior: bool
    balance: float

    # Algorithm 1.
    least_share: float
    """Of an equal part, below which no step is shrunk."""
    rounds: int = 5
    trial_rounds: int
    """The same limit, for the many fits that only compare settings."""
    converged: float = 1.0
    """Its epsilon."""

    # The grammar, and the search.
    track_per_label: bool
    running_mean: bool
    fixed_limits: bool
    """The paper's rho_l and rho_u and its rules, rather than limits from the data and repeats."""
    longest_unit: int
    longest_background: int
    cut_cost: float
    beam: float
    max_lag: float
    """Seconds."""


def default_recipe(tick_seconds: float) -> Recipe:
    def steps(seconds: float) -> int:
        return max(1, round(seconds / tick_seconds))

    return Recipe(
        preset="default",
        mirror_options=(True, False),
        step_options=(3, 1, 2),
        penalty_options=(0.6, 0.12, 0.025),
        sensitivity_options=(0.5, 1.0, 0.0, 1.5, -0.5),
        f1_weight=0.5,
        caution=1.0,
        learned_encoder=True,
        scattered_windows=True,
        context=(steps(4.0), steps(0.48)),
        length_prior=False,
        balance=0.45,
        least_share=0.5,
        trial_rounds=1,
        track_per_label=False,
        running_mean=False,
        fixed_limits=False,
        longest_unit=max(steps(6.4), 8),
        # Short, or a window that is nine tenths stillness would swallow a brief action.
        longest_background=steps(2.0),
        cut_cost=8.0,
        beam=15.0,
        max_lag=min(max(3.2, 20 * tick_seconds), LONGEST_LAG),
    )


def paper_recipe() -> Recipe:
    return Recipe(
        preset="paper",
        mirror_options=(False,),
        step_options=(1, 2, 3),
        penalty_options=(0.0,),
        sensitivity_options=(0.0,),
        f1_weight=0.0,
        caution=0.0,
        learned_encoder=False,
        scattered_windows=False,
        context=(0, 0),
        length_prior=True,
        balance=0.0,
        least_share=0.0,
        trial_rounds=5,
        track_per_label=True,
        running_mean=True,
        fixed_limits=True,
        longest_unit=300,
        longest_background=300,
        cut_cost=math.inf,
        beam=math.inf,
        max_lag=30.0,
    )
