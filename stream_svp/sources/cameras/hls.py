"""Read HLS: follow a live playlist and date its frames, or read one that has ended.

A segment is listed as soon as it is complete. So a segment that has just appeared ends about now,
and all earlier ones can be dated backwards from it. FFmpeg's HLS reader does not tell when a
segment appeared, and looks for new ones only every few seconds.
"""

import io
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import groupby

from stream_svp.errors import SvpError
from stream_svp.frames import LONGEST_INTERVAL
from stream_svp.sources.cameras.playlist import MediaSegment, Playlist, is_playlist
from stream_svp.sources.cameras.web import Response, WebClient
from stream_svp.sources.demuxing import Demuxer, Packet, new_packet, open_container, video_in
from stream_svp.sources.failures import NO_VIDEO, NOT_VIDEO, READ_ERRORS, STOPPED
from stream_svp.sources.retiming import Coded, Retimer
from stream_svp.sources.source import LoginRefused

LONGEST_BACKLOG = 60.0
"""Seconds of missed video that are fetched on connecting, if the server still has them."""

_FIRST_BACKLOG = 3  # segments, when nothing was missed; players begin there too
_MAX_BACKLOG_BYTES = 48 * 2**20
# Seconds.
_POLL_EVERY = 0.4
_LONGEST_TARGET = 30.0
_LOST_BEYOND = 2.0
_MAX_SLEW = 0.005


def read_playlist(client: WebClient, body: Response) -> tuple[Playlist, str]:
    """Return a media playlist and its URL. From a master playlist, take the best variant."""
    playlist = _parsed(client, body)
    if playlist.variants:
        body = client.get(max(playlist.variants)[1])
        playlist = _parsed(client, body)
    return playlist, body.url


def _parsed(client: WebClient, body: Response) -> Playlist:
    data = client.whole(body)
    if not is_playlist(data):
        raise client.source.failure(NOT_VIDEO)
    try:
        return Playlist.parse(data.decode("utf-8-sig", "replace"), body.url)
    except ValueError:
        raise client.source.failure("its playlist is damaged") from None


class EndedPlaylist(Demuxer):
    """FFmpeg reads it, but fetches nothing, since it forgets the TLS options for segments."""

    def __init__(
        self, client: WebClient, playlist: Playlist, url: str, resources: ExitStack
    ) -> None:
        self._client, self._gap_urls = client, playlist.gap_urls
        self._failure: Exception | None = None
        options = {"http_persistent": "0", "http_multiple": "0"}
        with self._raising_failure():
            super().__init__(
                client.source,
                url,
                resources,
                live=False,
                format="hls",
                container_options=options,
                io_open=self._fetch,
            )

    def packets(self) -> Iterator[Packet]:
        with self._raising_failure():
            yield from super().packets()

    def _fetch(self, url: str, _flags: int, options: dict[str, str]) -> io.BytesIO:
        """An exception cannot pass cleanly through FFmpeg, so it is kept, and ends the video."""
        part = range(int(options.get("offset", 0)), int(options.get("end_offset", 0)))
        try:
            if not self._failure and url not in self._gap_urls:
                return io.BytesIO(self._client.fetch(url, part))
        except READ_ERRORS as error:
            self._failure = error
        return io.BytesIO()

    @contextmanager
    def _raising_failure(self) -> Iterator[None]:
        try:
            yield
        except READ_ERRORS as error:
            raise self._failure or error from None
        if self._failure:
            raise self._failure


class SegmentDates:
    """Lays batches of video end to end on the monotonic clock, never past the present."""

    def __init__(self) -> None:
        self._end: float | None = None
        self._late_by: deque[float] = deque([0.0], maxlen=3)
        self._skipped = 0.0

    def skip(self, length: float) -> None:
        """Leave room before the next batch."""
        self._skipped += length

    def place(self, length: float, seen_at: float, after_break: bool) -> tuple[float, float]:
        """Return the start and end of `length` seconds of video that were listed at `seen_at`."""
        start = seen_at - length
        if self._end is not None:
            start = min(max(start, self._end), self._end + self._skipped)
        self._skipped = 0.0
        self._late_by.append(seen_at - length - start)
        # A late segment proves nothing. If the next ones are late too, the camera lost time.
        late = self._late_by[-1] if after_break else min(self._late_by)
        if late > _LOST_BEYOND:
            start, late = start + late, 0.0
            self._late_by.append(0.0)
        self._end = min(start + length + min(max(late, 0), _MAX_SLEW * length), seen_at)
        return start, self._end


class LivePlaylist(Demuxer):
    dated = True

    def __init__(
        self,
        client: WebClient,
        playlist: Playlist,
        url: str,
        resources: ExitStack,
        since: float | None,
    ) -> None:
        """Video is wanted from `since`, on the monotonic clock."""
        source = client.source
        if playlist.encrypted:
            raise source.failure("live HLS with encrypted segments is not supported")
        filmed = [segment for segment in playlist.segments if segment.media]
        if not filmed:
            raise source.failure(NO_VIDEO)
        self._client = client
        self._url: str | None = url
        self._since = since
        self._newest = newest = playlist.segments[-1]
        self._header = client.fetch(*newest.header) if newest.header else b""
        sample = self._download(filmed[-1])
        self._downloaded = {filmed[-1]: sample}  # go2rtc would not send it again
        super().__init__(source, io.BytesIO(sample), resources, live=True)
        self.burst = min(max(playlist.target_duration, newest.duration), _LONGEST_TARGET)
        self._retime = Retimer(1 / float(self.video.guessed_rate or 25))
        self._dates = SegmentDates()

    def packets(self) -> Iterator[Packet]:
        """A failed request is tried again for as long as the server would still have the video."""
        grew_at, first = time.monotonic(), True
        while True:
            time.sleep(_POLL_EVERY)
            overdue = time.monotonic() - grew_at - (LONGEST_INTERVAL + 2 * self.burst)
            try:
                was_failing = self._url is None
                playlist = self._reload()
                seen_at = time.monotonic()
                if first and was_failing and self._wanted(playlist, False, seen_at):
                    # Nobody saw when these appeared, so the dates must wait for the next.
                    self._newest = self._newest._replace(number=playlist.segments[-1].number)
                wanted = self._wanted(playlist, first, seen_at)
                files = self._download_all(wanted)
            except READ_ERRORS as error:
                # With no password at stake, a refusal may mean only that a token has expired.
                final = self._client.has_password or self._url is None
                if overdue > self.kept or (isinstance(error, LoginRefused) and final):
                    raise
                self._url = None  # a session in it may have expired, so begin from the source's
                continue
            if files:
                expected = self._newest.number + 1
                if not first and wanted[-len(files)].number != expected:
                    raise self.source.failure("its playlist skipped some segments")
                if self._header_changed(wanted[-1]):
                    raise self.source.failure("its video format changed")
                yield from self._between_gaps(wanted[-len(files) :], files, seen_at, first)
                self._newest, grew_at, first = wanted[-1], seen_at, False
            if playlist.ended or (overdue > 0 and not files):
                raise self.source.failure(STOPPED)
            if playlist.segments and playlist.segments[-1].number < self._newest.number - 1:
                raise self.source.failure("its playlist began again")

    def _reload(self) -> Playlist:
        client = self._client
        playlist, self._url = read_playlist(client, client.get(self._url or client.url))
        self.kept = min(sum(segment.duration for segment in playlist.segments), LONGEST_BACKLOG)
        return playlist

    def _wanted(self, playlist: Playlist, first: bool, now: float) -> list[MediaSegment]:
        """The segments that are new. With the first of them comes the backlog."""
        new = [segment for segment in playlist.segments if segment.number > self._newest.number]
        if not (new and first):
            return new
        if self._since is None:
            segments, seconds = playlist.segments[-_FIRST_BACKLOG - len(new) :], LONGEST_BACKLOG
        else:
            segments, seconds = playlist.segments, min(now - self._since, LONGEST_BACKLOG)
        wanted: list[MediaSegment] = []
        for segment in reversed(segments):
            if wanted and (seconds <= 0 or segment.header != wanted[0].header):
                break
            wanted.insert(0, segment)
            seconds -= segment.duration
        return wanted

    def _download_all(self, segments: list[MediaSegment]) -> list[bytes]:
        """Returns the last of them: those after any that has gone, as far as there is room.

        The oldest is asked for first, since go2rtc ignores the number and sends what comes next.
        """
        files: list[bytes] = []
        for segment in segments:
            try:
                files.append(self._downloaded.pop(segment, b"") or self._download(segment))
            except SvpError:
                if segment.number > self._newest.number:
                    raise
                files.clear()
            while sum(map(len, files[1:])) > _MAX_BACKLOG_BYTES:
                del files[0]
        return files

    def _download(self, segment: MediaSegment) -> bytes:
        return self._header + self._client.fetch(*segment.media) if segment.media else b""

    def _header_changed(self, segment: MediaSegment) -> bool:
        if segment.header is None or segment.header == self._newest.header:
            return False
        return self._client.fetch(*segment.header) != self._header

    def _between_gaps(
        self, segments: list[MediaSegment], files: list[bytes], seen_at: float, first: bool
    ) -> Iterator[Packet]:
        """Each unbroken run is dated by itself, since timestamps may or may not count a gap."""
        end = seen_at - sum(segment.duration for segment in segments)
        pairs = zip(segments, files, strict=True)
        for is_gap, group in groupby(pairs, key=lambda pair: pair[0].media is None):
            run = list(group)
            length = sum(segment.duration for segment, _ in run)
            end += length
            if is_gap:
                self._dates.skip(length)
            else:
                yield from self._dated([file for _, file in run], end, first)

    def _dated(self, files: list[bytes], seen_at: float, first: bool) -> Iterator[Packet]:
        batch: list[Coded] = []
        after_break = False
        for file in files:
            for coded in self._demux_segment(file):
                if self._retime.jumped:
                    after_break = True
                    if first:  # the break's length is unknown, so what came before has no date
                        batch.clear()
                batch.append(coded)
        if not batch:
            return
        origin = min(coded.time + coded.delay for coded in batch)
        length = max(coded.time + coded.delay for coded in batch) + self._retime.interval - origin
        start, end = self._dates.place(length, seen_at, after_break)
        scale = (end - start) / length
        for coded in batch:
            decoded_at = start + (coded.time - origin) * scale
            shown_at = decoded_at + coded.delay * scale
            yield new_packet(coded.data, decoded_at, shown_at, coded.keyframe)

    def _demux_segment(self, file: bytes) -> Iterator[Coded]:
        kind = self.container.format.name.partition(",")[
            0
        ]  # a frame or two are too few to guess by
        with open_container(io.BytesIO(file), format=kind) as container:
            for packet in container.demux(video_in(container, self.source)):
                if packet.size:
                    yield self._retime(packet, 0)
