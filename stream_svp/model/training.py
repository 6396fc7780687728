"""What a model remembers of how it was made."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LabelRecord:
    """What the trainer chose for a label, and how that did on its inner, held-out folds."""

    examples: int
    ambiguity: float
    penalty: float
    found: int
    missed: int
    false_alarms: int
    """These three ask for good times: an IoU of 0.4 with the true action."""
    noticed: int | None
    false_alerts: int | None
    """These two ask only for a true action nearby. Files of format 1 do not have them."""

    def estimate(self) -> str:
        actions = self.found + self.missed
        if self.examples < 2 or not actions:
            return "too few examples to judge; label about 20"
        if self.noticed is None:
            text = f"found {self.found} of {actions}; false alarms: {self.false_alarms}"
        else:
            text = (
                f"noticed {self.noticed} of {actions}; false alerts: {self.false_alerts}; "
                f"found with good times: {self.found}"
            )
        # One endless detection notices everything, so only good times show that it has learned.
        return text if self.found else f"{text}; NOT LEARNED, so do not rely on it"


@dataclass(frozen=True)
class Training:
    """How a model was made. Parsing does not depend on it."""

    version: str
    preset: str
    seed: int
    videos: int
    seconds: float
    mirrored: bool
    """Whether it also learned from mirror images, as some models of 0.1.0 did."""
    labels: dict[str, LabelRecord]
    recordings: tuple[str, ...] | None = None
    """A digest of each file that it learned from. Models of 0.2.0 and before do not say."""
    simulation: tuple[float, ...] | None = None
    """For the ready-made model: a fingerprint of the simulated episodes that it learned from."""
