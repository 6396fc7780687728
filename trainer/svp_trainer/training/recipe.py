"""The settings of every stage of training. Only `train` sees them all; a stage gets its part."""

import math
from dataclasses import dataclass, field

from svp_trainer.training.encoders import Encoding
from svp_trainer.training.fitting.track import Fitting
from svp_trainer.training.grammar.step_order import StepOrders
from svp_trainer.training.planning import Planning
from svp_trainer.training.selection import Options


@dataclass(frozen=True, kw_only=True)
class Recipe:
    preset: str
    """The name that the model remembers."""
    planning: Planning
    encodings: tuple[Encoding, ...]
    """The first stands unless another wins."""
    fitting: Fitting
    options: Options
    beam: float
    max_lag: float
    usual_lag: float = math.inf
    """Both in seconds, as `Model` has them."""
    profiles: bool
    """Whether confidence falls for input that is unlike a label's examples."""
    shuffle_steps: bool = False
    """Whether to learn also from copies whose labelled steps are in other orders."""
    stated: StepOrders = field(default_factory=dict)
    """The step orders that the user has written in a grammar file."""
    seed: int = 0
