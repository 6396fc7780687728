"""Frames in, one observation a tick out, using only the past.

Nothing here is fitted to training data, so the trainer can cache what is measured.
"""

from collections.abc import Iterator, Sequence
from typing import ClassVar, Protocol, runtime_checkable

from stream_svp.features.observations import Census, Measurement, Roll
from stream_svp.features.steadying.steadier import Steadier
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
    """An extractor that knows who is in view, which outlasts a gap."""

    @property
    def roll(self) -> Roll: ...

    def expect(self, roll: Roll) -> None:
        """Before its first frame, take over from another."""

    def resume(self, first: AnyFrame) -> bool:
        """After `finish`, prepare to go on from this frame. False if it must be replaced."""


@runtime_checkable
class Idling(Protocol):
    """An extractor that can tell when nothing is going on."""

    @property
    def is_idle(self) -> bool:
        """Whether it needs no more frames until the picture changes."""


class Features(Protocol):
    """A way to measure frames, with its settings. `kinds` has what several ways share."""

    kind: ClassVar[str]
    """Its name in a model file."""
    reads_pictures: ClassVar[bool]
    needs_networks: ClassVar[bool]
    follows_actors: ClassVar[bool]
    """Whether each person is measured apart, and not the scene as a whole."""

    @property
    def rate(self) -> float:
        """Samples a second. A source of any other rate is resampled to it."""

    @property
    def tick_seconds(self) -> float: ...

    @property
    def value_width(self) -> int:
        """The number of values in an observation."""

    @property
    def channel_widths(self) -> tuple[int, ...]:
        """The parts of a local descriptor, each of which gets a codebook. There may be none."""

    def describe(self) -> str: ...

    def extractor(self, first: AnyFrame, view: View) -> Extractor: ...

    def check(self, frame: AnyFrame) -> None:
        """Raises `InputError` unless it reads frames of this kind."""

    def steadier(self, view: View) -> Steadier | None:
        """What each frame passes through first, if it is a picture."""

    def longest_doze(self, briefest_visit: float) -> float:
        """Seconds of an empty scene that may go unseen, given the briefest visit in training."""

    def sample_frames(self, times: list[float]) -> Iterator[AnyFrame]:
        """Made-up ones, which take a parser through all its kernels."""
