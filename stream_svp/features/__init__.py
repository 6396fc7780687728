"""Frames in, one observation a tick out, using only the past.

Nothing here is fitted to training data, so the trainer can cache what is measured.
"""

from collections.abc import Sequence
from typing import ClassVar, Protocol, runtime_checkable

from stream_svp.features.observations import Census, Measurement
from stream_svp.features.view import View
from stream_svp.frames import AnyFrame


class Extractor(Protocol):
    """Measures one unbroken run of frames, which come at exactly the features' rate."""

    def push(self, frame: AnyFrame) -> Sequence[Measurement | Census]:
        """Take the next sample, and return the ticks that it completes."""

    def finish(self) -> Sequence[Measurement | Census]:
        """Return the ticks that were waiting for more frames."""


@runtime_checkable
class Resumable(Protocol):
    """An extractor that knows things which outlast a gap."""

    def resume(self, first: AnyFrame) -> bool:
        """After `finish`, prepare to go on from this frame. False if it must be replaced."""


@runtime_checkable
class Idling(Protocol):
    """An extractor that can tell when its scene is empty."""

    @property
    def is_idle(self) -> bool:
        """Whether it needs no more frames until the picture changes."""


class Features(Protocol):
    """A way to measure frames, with its settings."""

    kind: ClassVar[str]
    """Its name in a model file."""
    follows_actors: ClassVar[bool]
    """Whether each person is measured apart, and not the scene as a whole."""

    @property
    def rate(self) -> float:
        """Samples a second. A source of any other rate is resampled to it."""

    @property
    def tick_seconds(self) -> float: ...

    @property
    def vector_width(self) -> int | None:
        """The number of values in a frame, or None if frames are pictures."""

    @property
    def value_width(self) -> int:
        """The number of values in an observation."""

    @property
    def channel_widths(self) -> tuple[int, ...]:
        """The parts of a local descriptor, each of which gets a codebook. There may be none."""

    def describe(self) -> str: ...

    def extractor(self, first: AnyFrame, view: View) -> Extractor: ...
