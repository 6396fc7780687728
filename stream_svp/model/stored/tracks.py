"""A model's grammars and LDL models, as its file holds them."""

from typing import Annotated, Literal

from pydantic import Discriminator

from stream_svp.features import familiarity
from stream_svp.model.stored.record import Record
from stream_svp.numeric import Floats
from stream_svp.paper import chi_squared, running_mean
from stream_svp.parsing import evidence, grammar, track
from stream_svp.scoring import pooled


class PooledHead(Record, builds=pooled.PooledHead):
    kind: Literal["pooled"]
    weights: Floats
    length_prior: Floats
    before: int
    after: int


class ChiSquaredHead(Record, builds=chi_squared.ChiSquaredHead):
    kind: Literal["chi_squared"]
    weights: Floats
    length_prior: Floats


class Unit(Record, builds=grammar.Unit):
    label: str | None
    step: str | None


class Rule(Record, builds=grammar.Production):
    target: int
    source: int
    unit: int
    shortest: int
    longest: int
    role: grammar.Role
    weight: float


class Durations(Record, builds=grammar.Durations):
    too_short: float
    shortest_seen: float
    too_long: float


class Cycle(Record, builds=grammar.Cycle):
    label: str
    durations: dict[str, Durations]
    trimmed: bool


class Grammar(Record, builds=grammar.Grammar):
    units: tuple[Unit, ...]
    states: tuple[str, ...]
    rules: tuple[Rule, ...]
    accepting: tuple[int, ...]
    cut_cost: float
    cycles: tuple[Cycle, ...] = ()


class Calibration(Record, builds=evidence.Calibration):
    intercept: float
    by_log_odds: float
    by_log_length: float
    longest: float


class Profile(Record, builds=familiarity.Profile):
    centre: Floats
    deviation: Floats
    farthest: float
    least_change: float
    most_change: float


class Tuning(Record, builds=track.Tuning):
    sensitivity: float
    action_calibration: Calibration
    alert_calibration: Calibration
    profile: Profile | None


class WeightedSum(Record, builds=track.WeightedSum):
    kind: Literal["weighted_sum"]


class RunningMean(Record, builds=running_mean.RunningMean):
    kind: Literal["running_mean"]


class Track(Record, builds=track.Track):
    grammar: Grammar
    head: Annotated[PooledHead | ChiSquaredHead, Discriminator("kind")]
    tunings: dict[str, Tuning]
    objective: Annotated[WeightedSum | RunningMean, Discriminator("kind")]
