"""Read a recorder's files in turn, as one recording. Times count from the first file's start.

Names are rounded, so files that follow one another seem to overlap a little, or to leave a small
hole. Each such file begins where the last one ended. Only a larger difference is believed: a hole
is then a break in the stream, and frames whose time has been given already are skipped.
"""

import logging
from collections import Counter
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace

from stream_svp.errors import InputError
from stream_svp.frames import LONGEST_INTERVAL
from stream_svp.sources.dozing import Watcher
from stream_svp.sources.live import Pause
from stream_svp.sources.pictures import DecodedFrame
from stream_svp.sources.recording import Recording
from stream_svp.sources.source import RecordedFile, Source
from stream_svp.sources.stream import Stream
from stream_svp.sources.timeline import slew

log = logging.getLogger(__name__)

SHORTEST_HOLE = 2.0
"""Seconds: one for the rounding of a name, and one for a recorder that was slow to write it."""

_LEAST_STEP = 1e-3  # seconds


class JoinedRecording:
    stream: Stream
    """Of the file that is being read."""

    def __init__(self, source: Source, watcher: Watcher | None = None) -> None:
        self.tally = Counter[str]()
        self._source = source
        self._watcher = watcher
        self._end = 0.0
        """Of the latest frame."""
        self._missing = 0.0
        """Seconds that could not be read since. Without dates, only they make a hole."""
        self._drift = 0.0
        """Seconds by which the names are ahead of the frames, to be made up slowly."""
        self._items = self._read_all()

    def __iter__(self) -> Iterator[DecodedFrame | Pause]:
        return self._items

    def close(self) -> None:
        self._items.close()

    def _read_all(self) -> Generator[DecodedFrame | Pause, None, None]:
        for file in self._source.files:
            try:
                self.stream = Stream(replace(self._source, location=file.path, files=()))
                with closing(Recording(self.stream, self._watcher)) as recording:
                    yield from self._read(recording, file)
                self.tally += recording.tally
            except InputError as error:
                log.warning("%s", error)
                self._missing = SHORTEST_HOLE  # nothing says how much
        if not self._end:
            raise self._source.failure("none of its videos can be read")

    def _read(self, recording: Recording, file: RecordedFile) -> Iterator[DecodedFrame | Pause]:
        start = self._start_of(file)
        if start > self._end:
            yield Pause.NO_FRAMES
        elif (early := self._end - start) > 0:
            log.warning(
                "%s: earlier files cover %.0f s from its start, so that is skipped",
                file.path,
                early,
            )
        covered, latest, interval = self._end, 0.0, 1 / self.stream.rate
        for frame in recording:
            step, latest = frame.time - latest, frame.time
            interval = step if 0 < step <= LONGEST_INTERVAL else interval
            made_up = slew(self._drift, step)
            start, self._drift = start + made_up, self._drift - made_up
            frame.time = round(start + latest, 6)
            if frame.time > covered - _LEAST_STEP:
                self._end = round(frame.time + interval, 6)
                yield frame
        self._missing = max(self.stream.stated_length - latest - interval, 0)

    def _start_of(self, file: RecordedFile) -> float:
        origin = self._source.began
        if file.began is None or origin is None:
            return self._end + self._missing * (self._missing >= SHORTEST_HOLE)
        ahead = round(file.began - origin - self._end, 3)
        if not -file.precision - 1 < ahead < SHORTEST_HOLE:
            self._drift = 0.0
            return file.began - origin
        if (
            abs(ahead) >= file.precision
        ):  # more than rounding: the two clocks run at different rates
            self._drift = ahead
        return self._end
