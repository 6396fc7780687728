"""The trained bundle: everything that is needed to parse."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

from pydantic import Discriminator

from stream_svp import model_file
from stream_svp.errors import InputError
from stream_svp.features.encoder import Encoder, WordEncoder
from stream_svp.features.observer import Features
from stream_svp.features.view import View
from stream_svp.parsing.chi_squared import ChiSquaredHead
from stream_svp.parsing.track import Track

LONGEST_LAG = 600.0
MAX_CELLS = 20_000_000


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


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, so any number of parsers and threads may share one."""

    features: Annotated[Features, Discriminator("kind")]
    encoder: Annotated[Encoder, Discriminator("kind")]
    tracks: tuple[Track, ...]
    beam: float
    """How far below the leading parse, in log score, another may fall and still be waited for."""
    max_lag: float
    """Seconds after which the leading parse is final, whatever the others say."""
    training: Training
    view: View = field(default_factory=View)
    """The part of the picture that it looks at; at first, the part that it was trained on."""

    def __post_init__(self) -> None:
        if not self.beam > 0:
            raise InputError(f"the beam must be above 0, not {self.beam:g}")
        if not 0 < self.max_lag <= LONGEST_LAG:
            raise InputError(f"max_lag must be above 0 and at most {LONGEST_LAG:g} seconds")
        step = self.features.step_seconds
        if sum(track.cells(step, self.max_lag) for track in self.tracks) > MAX_CELLS:
            raise InputError("a parser would need over 1 GB; use fewer labels or a shorter max_lag")
        if not self.encoder.reads(self.features.value_width, self.features.channel_widths):
            raise InputError("the encoder does not match the features")
        wanted = {(isinstance(t.head, ChiSquaredHead), t.head.features) for t in self.tracks}
        if wanted != {(isinstance(self.encoder, WordEncoder), self.encoder.width)}:
            raise InputError("the tracks do not match the encoder")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file. One that is damaged, foreign or too new raises `InputError`."""
        return model_file.read(Path(path), cls)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write atomically: a reader finds the old file or the new one, never a part."""
        model_file.write(Path(path), self)

    def tuned(
        self,
        *,
        beam: float | None = None,
        max_lag: float | None = None,
        sensitivity: Mapping[str, float] | None = None,
        view: View | None = None,
    ) -> Self:
        """A copy with other values for the settings that need no retraining.

        `sensitivity` is added, by label, to what the trainer chose.
        """
        for label in sensitivity or {}:
            if label not in self.labels:
                raise InputError(f"the model has no label {label!r}, only {', '.join(self.labels)}")
        return replace(
            self,
            tracks=tuple(track.more_sensitive(sensitivity or {}) for track in self.tracks),
            beam=self.beam if beam is None else float(beam),
            max_lag=self.max_lag if max_lag is None else float(max_lag),
            view=view or self.view,
        )

    @cached_property
    def id(self) -> str:
        """A digest of the contents, which every `action` carries as `model`."""
        return model_file.digest(self).hex()[:12]

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for track in self.tracks for label in track.grammar.labels)
