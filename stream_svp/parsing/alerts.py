"""Early word of actions, from the open hypotheses, and what becomes of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from stream_svp.events import DeviationKind
from stream_svp.parsing.evidence import Evidence
from stream_svp.parsing.tree import Branch


@dataclass(slots=True)
class Alert:
    label: str
    start: int
    raised: int
    """The tick at which it was raised."""
    led_until: int
    """The last tick at which the leading parse was in this action."""
    evidence: Evidence
    """What there was when it was raised."""

    def concerns(self, label: str, start: int, end: int) -> bool:
        return label == self.label and start <= self.led_until and self.start < end


class Confirmation(NamedTuple):
    alert: Alert
    action: Branch


class Withdrawal(NamedTuple):
    alert: Alert


class Accusation(NamedTuple):
    """A deviation that is certain, in the action that will confirm this alert."""

    alert: Alert
    kind: DeviationKind
    unit: int


class Alerts:
    """Every alert is confirmed or withdrawn exactly once, and every action has an alert."""

    def __init__(
        self, margin: float, weigh: Callable[[str, int, int], Evidence], memory: int
    ) -> None:
        """`weigh(label, start, end)` is the evidence that those ticks hold for a label.

        It can look back `memory` ticks from what is settled.
        """
        self._memory = memory
        self._weigh = weigh
        self._margin = margin
        self._open: list[Alert] = []
        self._of_cycles: dict[tuple[str, int], Alert] = {}
        """Those of the open cycles that have been accused, by their label and start."""

    @property
    def are_open(self) -> bool:
        return bool(self._open)

    def lead(self, now: int, label: str, start: int, margin: float) -> list[Alert]:
        """The leading parse is in this action, by this much over any that is in another."""
        for alert in self._open:
            if alert.concerns(label, start, now):
                alert.led_until = now
                return []
        if margin <= self._margin:
            return []
        self._open.append(Alert(label, start, now, now, self._weigh(label, start, now)))
        return self._open[-1:]

    def announce(self, now: int, under_way: Branch, settled: int) -> list[Alert]:
        """The action's beginning is final. A long one may never lead by the margin, yet is sure."""
        label, start = under_way.label, under_way.start
        if any(alert.concerns(label, start, settled) for alert in self._open):
            return []
        evidence = self._weigh(label, max(start, settled - self._memory), settled)
        self._open.append(Alert(label, start, now, now, evidence))
        return self._open[-1:]

    def confirm(self, now: int, action: Branch) -> Iterator[Alert | Confirmation]:
        span = (action.label, action.start, action.end)
        concerned = (alert for alert in self._open if alert.concerns(*span))
        if alert := self._of_cycles.pop((action.label, action.start), None) or next(
            concerned, None
        ):
            self._open.remove(alert)
        else:
            alert = Alert(action.label, action.start, now, now, action.evidence)
            yield alert
        yield Confirmation(alert, action)

    def accuse(
        self, now: int, action: Branch, settled: int, kind: DeviationKind, unit: int
    ) -> Iterator[Alert | Accusation]:
        """An action that has been accused is always confirmed, and under the same alert."""
        yield from self.announce(now, action, settled)
        key = (action.label, action.start)
        concerned = (alert for alert in self._open if alert.concerns(*key, settled))
        alert = self._of_cycles.setdefault(key, min(concerned, key=lambda alert: alert.start))
        yield Accusation(alert, kind, unit)

    def withdraw(self, settled: int, under_way: Sequence[Branch]) -> list[Withdrawal]:
        """Drop the alerts whose time has been finalised as something else."""
        wrong = [
            alert
            for alert in self._open
            if alert.led_until <= settled
            and not any(alert.concerns(action.label, action.start, settled) for action in under_way)
        ]
        for alert in wrong:
            self._open.remove(alert)
        return [Withdrawal(alert) for alert in wrong]
