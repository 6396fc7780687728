"""All that a summary needs to know of one video or camera, in arrays, so that months of it fit."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from stream_svp.events import DeviationKind
from stream_svp.numeric import Doubles
from svp_trainer.spans import as_spans

DEVIATION_KINDS: tuple[str, ...] = get_args(DeviationKind)

_STEP = np.dtype([("bout", "i4"), ("step", "i4"), ("seconds", "f8")])
_DEVIATION = np.dtype([("bout", "i4"), ("step", "i4"), ("kind", "i4")])


class BoutEnding(IntEnum):
    WHOLE = 0
    CUT_SHORT = 1
    """Its start or its end was not seen, so it may have been longer."""
    ABANDONED = 2
    """It was seen to stop before its last step."""


@dataclass(frozen=True)
class Bouts:
    """One label's actions, in no order. `bout` in the tables below is a row of `spans`."""

    spans: Doubles
    endings: NDArray[np.int8]
    step_names: Sequence[str]
    """In their usual order. Empty unless the steps have names."""
    steps: NDArray[np.void]
    """`bout`, `step` and `seconds`. A step that was paused or repeated has one row, of its sum."""
    deviations: NDArray[np.void] | None
    """`bout`, `step` and `kind`. None where nothing looked for them, as in labels."""

    @property
    def starts(self) -> Doubles:
        return self.spans[:, 0]

    @property
    def lengths(self) -> Doubles:
        return self.spans[:, 1] - self.spans[:, 0]

    @property
    def deviated(self) -> NDArray[np.bool_]:
        flagged = np.empty(0) if self.deviations is None else self.deviations["bout"]
        return np.isin(np.arange(len(self.spans)), flagged)


@dataclass(frozen=True)
class Timeline:
    name: str
    live: bool
    """Whether times are Unix times, or seconds from a recording's first frame."""
    start: float
    end: float
    bouts: Mapping[str, Bouts]
    """By label, including those that could have happened and did not."""
    watched: Doubles | None
    """The spans that were seen. None if the input lists only actions."""
    blind: Mapping[str, Doubles] = field(default_factory=dict)
    """The spans that were not seen, by reason."""
    group: str | None = None

    def with_labels(self, labels: Iterable[str]) -> "Timeline":
        """With exactly these labels. One that it lacks has no bouts."""
        none = BoutList().finished()
        return replace(self, bouts={label: self.bouts.get(label, none) for label in labels})


class BoutList:
    """Collects one label's `Bouts`."""

    def __init__(self) -> None:
        self._spans, self._steps, self._deviations = array("d"), array("d"), array("d")
        self._endings = array("b")
        self._step_numbers: dict[str, int] = {}
        self._has_deviations = False

    @property
    def spans(self) -> Doubles:
        return as_spans(np.array(self._spans))

    def add(
        self,
        start: float,
        end: float,
        ending: BoutEnding = BoutEnding.WHOLE,
        steps: Iterable[tuple[str, float]] = (),
        deviations: Iterable[tuple[str, str]] | None = None,
    ) -> None:
        """`steps` are names and seconds, in order. `deviations` are kinds and steps."""
        bout = len(self._endings)
        self._spans.extend((start, end))
        self._endings.append(ending)
        totals: dict[str, float] = defaultdict(float)
        for step, seconds in steps:
            totals[step] += seconds
        for step, seconds in totals.items():
            self._steps.extend((bout, self._number(step), seconds))
        self._has_deviations |= deviations is not None
        for kind, step in dict.fromkeys(deviations or ()):
            if kind in DEVIATION_KINDS:
                self._deviations.extend((bout, self._number(step), DEVIATION_KINDS.index(kind)))

    def finished(self, usual_order: Sequence[str] = ()) -> Bouts:
        """Without a `usual_order`, steps are sorted by how early in a bout they tend to come."""
        steps, deviations = _table(self._steps, _STEP), _table(self._deviations, _DEVIATION)
        places = np.arange(len(steps)) - np.searchsorted(steps["bout"], steps["bout"])

        def usual_place(name: str) -> float:
            seen_at = places[steps["step"] == self._step_numbers[name]]
            return float(seen_at.mean()) if len(seen_at) else np.inf

        names = list(dict.fromkeys([*usual_order, *sorted(self._step_numbers, key=usual_place)]))
        renumbered = np.array([names.index(name) for name in self._step_numbers], int)
        for table in (steps, deviations):
            table["step"] = renumbered[table["step"]]
        return Bouts(
            self.spans,
            np.array(self._endings, np.int8),
            names,
            steps,
            deviations if self._has_deviations else None,
        )

    def _number(self, step: str) -> int:
        return self._step_numbers.setdefault(step, len(self._step_numbers))


def cycle_labels(timelines: Sequence[Timeline]) -> list[str]:
    """The labels that have named steps. If none has, any of them may be a cycle."""
    every = [(label, bouts) for line in timelines for label, bouts in line.bouts.items()]
    stepped = {label for label, bouts in every if bouts.step_names}
    return sorted(stepped or {label for label, _ in every}, key=natural_order)


def step_names(many: Iterable[Bouts]) -> list[str]:
    """In the order of whichever video has the most of them."""
    orders = sorted((bouts.step_names for bouts in many), key=len, reverse=True)
    return list(dict.fromkeys(name for order in orders for name in order))


def natural_order(name: str) -> list[str]:
    """A sort key that puts `rat 2` before `rat 10`."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)]


def looks_like_unix_time(seconds: float) -> bool:
    """For tables, and events of version 0.1.0, which do not say. No recording lasts 30 years."""
    return seconds > 1e9


def _table(values: "array[float]", row: np.dtype[np.void]) -> NDArray[np.void]:
    return np.frombuffer(values, [(name, "f8") for name in row.names or ()]).astype(row)
