"""Poll a URL that gives one JPEG or PNG picture at a time."""

import io
import time
from collections.abc import Iterator
from contextlib import ExitStack

from stream_svp.frames import LONGEST_INTERVAL
from stream_svp.sources.cameras.web import WebClient
from stream_svp.sources.demuxing import Demuxer, Packet, new_packet
from stream_svp.sources.failures import NOT_VIDEO, READ_ERRORS
from stream_svp.sources.source import LoginRefused

POLL_RATE = 5.0
"""Pictures a second, unless the source gives a rate."""

_FORMATS = {b"\xff\xd8\xff": "jpeg_pipe", b"\x89PNG": "png_pipe"}


def picture_format(data: bytes) -> str | None:
    return next((name for magic, name in _FORMATS.items() if data.startswith(magic)), None)


class Snapshots(Demuxer):
    def __init__(self, client: WebClient, first: bytes, resources: ExitStack) -> None:
        self._format = picture_format(first)
        source = client.source
        super().__init__(source, io.BytesIO(first), resources, live=True, format=self._format)
        self.burst = 1 / (source.rate or POLL_RATE)
        self._client = client
        self._first = first

    def packets(self) -> Iterator[Packet]:
        """Polls are never made up for, so a slow camera is asked for one picture at a time."""
        due = time.monotonic()
        yield _packet(self._first)
        failing_since = None
        while True:
            due = max(due + self.burst, time.monotonic())
            time.sleep(max(due - time.monotonic(), 0))
            try:
                picture = self._client.fetch(self._client.url)
                if picture_format(picture) != self._format:
                    raise self.source.failure(NOT_VIDEO)
            except READ_ERRORS as error:
                # A busy camera fails now and then, which is not worth a gap.
                failing_since = failing_since or due
                lasting = time.monotonic() - failing_since > LONGEST_INTERVAL / 2
                if lasting or isinstance(error, LoginRefused):
                    raise
            else:
                failing_since = None
                yield _packet(picture)


def _packet(picture: bytes) -> Packet:
    now = time.monotonic()
    return new_packet(picture, now, now, keyframe=True)
