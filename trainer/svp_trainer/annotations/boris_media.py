"""Turn BORIS's times, which run on through an observation's videos, into times in each video."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.for_trainer.media import Source, frames_of
from svp_trainer.annotations.folders import Folder
from svp_trainer.annotations.recordings import stated_length
from svp_trainer.annotations.records import Interval, Row

_LENGTH_SLACK = 1.0  # seconds
_REMEDY = "give the .boris project, or export it again with BORIS 8 or later"


class MediaList:
    """The videos of an observation's first player, in order."""

    def __init__(self, names: Sequence[str], lengths: Sequence[float], offset: float) -> None:
        """The last video's length is not needed. `offset` is the time at the first frame."""
        self._names = names
        self._starts = [0.0, *accumulate(lengths[: len(names) - 1])]
        self._ends = [*self._starts[1:], float("inf")]
        self._offset = offset

    def video_rows(self, where: str) -> Iterator[Row]:
        return (Row(where, name) for name in self._names)

    def rows(self, where: str, label: str, start: float, end: float) -> Iterator[Row]:
        """An event that runs from one video into the next gives a row in each."""
        start, end = (round(time - self._offset, 6) for time in (start, end))
        whole = Interval(start, end, label, where=where)
        for name, begins, ends in zip(self._names, self._starts, self._ends, strict=True):
            first, last = max(whole.start, begins) - begins, min(whole.end, ends) - begins
            if last - first > 1e-5:
                part = Interval(round(first, 6), round(last, 6), label, where=where)
                yield Row(where, name, part)


def measured_lengths(
    where: str, names: Sequence[str], total: float | None, folder: Folder
) -> list[float]:
    """For exports before BORIS 8, which name only the videos that have events, and their total."""
    if len(names) == 1:
        _check_only_video(where, names[0], total or 0, folder)
        return []
    problem = (
        f"{where}: the observation's times run on through {len(names)} files, "
        f"and the export does not say how long each is"
    )
    try:
        lengths = [_decoded_length(folder.find(where, name)) for name in names]
    except InputError:
        raise InputError(f"{problem}; give their folder with --videos") from None
    if total and abs(total - sum(lengths)) > _LENGTH_SLACK:
        raise InputError(
            f"{problem}. Those found last {sum(lengths):.1f} s, not {total:g}; {_REMEDY}"
        )
    return lengths


def _check_only_video(where: str, name: str, total: float, folder: Folder) -> None:
    """A video with no events may have come first, which would shift every time."""
    try:
        video = folder.find(where, name)
        if stated_length(video) >= total - _LENGTH_SLACK:
            return
        length = _decoded_length(video)
    except InputError:  # commands that need the video report this themselves
        return
    if length < total - _LENGTH_SLACK:
        raise InputError(
            f"{where}: the observation's Total length is {total:g} s, but {name} lasts "
            f"{length:.1f} s, so another file may have come first and shifted its times; {_REMEDY}"
        )


def _decoded_length(video: Path) -> float:
    """The time of the last frame, which is what BORIS takes for the length."""
    return max(frame.time for frame in frames_of(Source(str(video))))
