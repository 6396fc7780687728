"""Segmental regular grammars: rules `X -> Y w`, in which `w` covers a bounded run of ticks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from stream_svp.errors import InputError
from stream_svp.events import DeviationKind

MAX_DURATION = 3000
MAX_UNITS = 1000
MAX_RULES = 100_000

START = 0
"""The state in which a stream begins."""

BACKGROUND = 0
"""The unit that belongs to no action."""


@dataclass(frozen=True, slots=True)
class Unit:
    """A semantic unit: one step of an action, or background if it has no label."""

    label: str | None = None
    step: str | None = None

    @property
    def name(self) -> str:
        return "background" if self.label is None else f"{self.label}/{self.step}"


class Role(StrEnum):
    """How a rule's unit relates to the one before it."""

    OPENS = "opens"
    """It begins a new action, or a stretch of background."""
    FOLLOWS = "follows"
    """It is the next step of the same action."""
    REPEATS = "repeats"
    """It prolongs the same unit, and the two are reported as one."""


@dataclass(frozen=True, slots=True)
class Production:
    """`target -> source unit`, where the unit lasts `shortest` to `longest` ticks."""

    target: int
    source: int
    unit: int
    shortest: int
    longest: int
    role: Role
    weight: float = 0.0


@dataclass(frozen=True, slots=True)
class Link:
    """`target -> source`: a rule that covers no time."""

    target: int
    source: int
    weight: float


@dataclass(frozen=True, slots=True)
class Durations:
    """How many ticks a named step takes."""

    too_short: float = 0.0
    shortest_seen: float = 0.0
    too_long: float = math.inf
    """A step deviates if it takes less than `too_short`, or more than `too_long`."""

    def __post_init__(self) -> None:
        if not 0 <= self.too_short <= self.shortest_seen <= self.too_long:
            raise InputError("a step's durations are impossible")


@dataclass(frozen=True, slots=True)
class Cycle:
    """A label whose steps have names. Its actions are reported as they were really done."""

    label: str
    durations: Mapping[str, Durations] = field(default_factory=dict)
    """By step, for those that had enough examples."""
    trimmed: bool = False
    """Whether its training recordings began with a cycle's first step and ended with a last."""


@dataclass(frozen=True, slots=True)
class Grammar:
    units: tuple[Unit, ...]
    states: tuple[str, ...]
    rules: tuple[Production, ...]
    accepting: tuple[int, ...]
    """The states in which an action may end."""
    cut_cost: float
    """Charged for each end of the stream that cuts through an action or a unit's least duration."""
    cycles: tuple[Cycle, ...] = ()
    links: tuple[Link, ...] = ()
    """Followed in this order, so all that lead into a state come before any that leave it."""

    def __post_init__(self) -> None:
        # The compiled chart checks no index, so nothing malformed may get past here.
        states, units = range(len(self.states)), range(len(self.units))
        if len(self.units) > MAX_UNITS or len(self.rules) > MAX_RULES:
            raise InputError(f"a grammar may have {MAX_UNITS} units and {MAX_RULES} rules")
        if not self.units or self.units[BACKGROUND].label is not None:
            raise InputError("a grammar's first unit must be background")
        if START not in self.accepting or any(state not in states for state in self.accepting):
            raise InputError("a grammar's accepting states must exist, and include the first")
        if {rule.source for rule in self.rules} != set(states):
            raise InputError("every state of a grammar needs a rule that leads on from it")
        if not self.cut_cost >= 0:
            raise InputError("a grammar's cut cost cannot be negative")
        if any(cycle.label not in self.labels for cycle in self.cycles):
            raise InputError("a grammar's cycles must be among its labels")
        left: set[int] = set()
        for link in self.links:
            left.add(link.source)
            if link.source not in states or link.target not in states or link.target in left:
                raise InputError(f"{link} names a state that does not exist, or comes too late")
        for rule in self.rules:
            if rule.target not in states or rule.unit not in units:
                raise InputError(f"{rule} names a state or unit that does not exist")
            if not (1 <= rule.shortest <= rule.longest <= MAX_DURATION and abs(rule.weight) < 1e9):
                raise InputError(f"{rule} has impossible durations or weight")

    @property
    def longest(self) -> int:
        """The paper's rho_u."""
        return max(rule.longest for rule in self.rules)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(unit.label for unit in self.units if unit.label is not None))

    def deviation_kinds(self, label: str) -> tuple[DeviationKind, ...]:
        """The deviations that an action of this label can have."""
        kinds: list[DeviationKind] = []
        for cycle in (cycle for cycle in self.cycles if cycle.label == label):
            if sum(unit.label == label for unit in self.units) > 1:
                kinds += ["skipped", "out_of_order", "repeated"]
            if any(usual.too_long < math.inf for usual in cycle.durations.values()):
                kinds.append("too_long")
            if any(usual.too_short > 1 for usual in cycle.durations.values()):
                kinds.append("too_short")
        return tuple(kinds)
