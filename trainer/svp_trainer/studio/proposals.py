"""What a model thinks happened, until a person has said whether it did.

A proposal waits for as long as its time is unwatched and lacks its label. Accepting it adds the
label, and rejecting it marks the time as watched. But no edit uncovers the time of a proposal that
still waits, so a rejection is also noted, in case another proposal keeps its time covered.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from svp_trainer.annotations.editing import Mark
from svp_trainer.annotations.records import name_key
from svp_trainer.spans import seconds_within
from svp_trainer.studio.labels import ClipLabels

_SAME_PERSON = 0.2  # of the picture


@dataclass(frozen=True)
class Proposal:
    clip: str
    start: float
    end: float
    label: str
    """Empty for a clip that a camera saved although it reported no action."""
    region: str = ""
    confidence: float | None = None
    detail: str = ""
    date: float = 0
    """For what a live camera reported: when it began, in Unix time."""
    point: Sequence[float] = ()
    """On the person whom it is about."""

    def is_among(self, marks: Iterable[Sequence[Any]]) -> bool:
        """Exactly. Each is a `Mark`, or one that has been through JSON."""
        wanted = [self.start, self.end, self.label, "", self.region, list(self.point)]
        return any([*mark[:5], list(mark[5])] == wanted for mark in marks)

    def is_labelled_by(self, mark: Mark) -> bool:
        has_points = self.point and mark.point
        return (
            mark.start < self.end
            and self.start < mark.end
            and (name_key(mark.label), mark.region) == (name_key(self.label), self.region)
            and not (has_points and math.dist(self.point, mark.point) > _SAME_PERSON)
        )


def waiting(proposals: Iterable[Proposal], clips: Mapping[str, ClipLabels]) -> list[Proposal]:
    return [
        proposal
        for proposal in proposals
        if proposal.clip not in clips or _is_waiting(proposal, clips[proposal.clip])
    ]


def most_informative_first(proposals: Iterable[Proposal]) -> list[Proposal]:
    """An answer teaches most where the model is least able to tell."""
    return sorted(proposals, key=lambda proposal: abs((proposal.confidence or 0) - 0.5))


def _is_waiting(proposal: Proposal, labels: ClipLabels) -> bool:
    span, half = (proposal.start, proposal.end), (proposal.end - proposal.start) / 2
    if seconds_within(span, labels.unwatched) <= half:
        return False
    return not any(map(proposal.is_labelled_by, labels.marks))
