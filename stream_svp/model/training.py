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

    def estimate(self) -> str:
        if self.examples < 2 or not self.found + self.missed:
            return "too few examples to judge; label about 20"
        text = (
            f"found {self.found} of {self.found + self.missed}; false alarms: {self.false_alarms}"
        )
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
    labels: dict[str, LabelRecord]
