"""What a model thinks happened, until a person has said whether it did.

No verdict is stored. A proposal waits for as long as its time is unwatched and lacks its label, so
accepting it is adding the label, rejecting it is marking the time as watched. Both can be undone.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from svp_trainer.annotations.records import name_key
from svp_trainer.studio.labels import ClipLabels
from svp_trainer.studio.spans import shared_seconds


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
    if shared_seconds(span, labels.unwatched) <= half:
        return False
    return not any(
        mark.start < proposal.end
        and proposal.start < mark.end
        and (name_key(mark.label), mark.region) == (name_key(proposal.label), proposal.region)
        for mark in labels.marks
    )
