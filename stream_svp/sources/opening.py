"""Open any kind of source, and decide whether it is live. Nothing else decides that.

RTSP, RTMP and SRT are live unless the server states a duration, as for a recorder's playback.
A webcam is live, and a file is not. Over HTTP the response decides, never the URL's spelling.
"""

import os
import time
from contextlib import ExitStack, closing
from dataclasses import replace

import av

from stream_svp import urls
from stream_svp.sources.cameras import web
from stream_svp.sources.cameras.hls import EndedPlaylist, LivePlaylist, read_playlist
from stream_svp.sources.cameras.playlist import is_playlist
from stream_svp.sources.cameras.rtsp_relay import RtspRelay
from stream_svp.sources.cameras.snapshots import Snapshots, picture_format
from stream_svp.sources.cameras.srt import SrtConnection
from stream_svp.sources.cameras.tls import ffmpeg_tls_options, find_pin
from stream_svp.sources.cameras.web import Response, WebClient
from stream_svp.sources.demuxing import LIVE_OPTIONS, Demuxer, Pipe
from stream_svp.sources.failures import may_be_distrust
from stream_svp.sources.source import Source

_TIMEOUTS = (10.0, 5.0)  # seconds, to open and to read
_NEXT_JPEG = b"\xff\xd9\xff\xd8"


def open_source(source: Source, resources: ExitStack, since: float | None) -> Demuxer:
    """`resources` is given all that must be closed. For `since`, see `LivePlaylist`."""
    try:
        return _open(source, resources, since)
    except OSError as error:
        if not (may_be_distrust(error, source) and (pin := find_pin(source))):
            raise
    return _open(replace(source, pin=pin), resources, since)


def _open(source: Source, resources: ExitStack, since: float | None) -> Demuxer:
    asked_at = time.monotonic()
    if source.is_webcam:
        options = LIVE_OPTIONS | ({"framerate": f"{source.rate:g}"} if source.rate else {})
        device = os.path.realpath(source.location)
        return Demuxer(
            source, device, resources, live=True, format="v4l2", container_options=options
        )
    if not source.remote:
        # An absolute path keeps a name such as "12:30.mp4" from being read as a protocol.
        return Demuxer(source, os.path.abspath(source.location), resources, live=False)
    if source.scheme in ("http", "https"):
        return _open_http(source, resources, since)
    if source.scheme == "srt":
        pipe = Pipe(resources.enter_context(closing(SrtConnection(source))), source)
        demuxer = Demuxer(source, pipe, resources, live=True, container_options=LIVE_OPTIONS)
    else:
        demuxer = _open_session(source, resources)
        demuxer.live = not demuxer.container.duration
    if demuxer.live:
        demuxer.measure_backlog(asked_at)
    return demuxer


def _open_session(source: Source, resources: ExitStack) -> Demuxer:
    try:
        if not (source.pin and source.scheme == "rtsps"):
            return _open_url(source, resources, live=True)
    except av.error.HTTPUnauthorizedError:
        if source.scheme not in ("rtsp", "rtsps"):
            raise
    relay = RtspRelay(source, resources)
    options = LIVE_OPTIONS | {"rtsp_transport": "tcp", "user_agent": relay.user_agent}
    options |= ffmpeg_tls_options(source, resources)  # a redirect leads FFmpeg past the relay
    try:
        return Demuxer(
            source, relay.url, resources, live=True, container_options=options, timeout=_TIMEOUTS
        )
    except av.FFmpegError as error:
        raise relay.refusal or error from None


def _open_url(
    source: Source, resources: ExitStack, live: bool, container_format: str | None = None
) -> Demuxer:
    if source.pin and not source.pin.name:
        raise source.failure(
            "its certificate is in ca_file, but names no host, as this kind of source needs; "
            "make one on the camera with any host name, and give that as ca_file"
        )
    options = LIVE_OPTIONS | {"rtsp_transport": source.transport}
    options |= ffmpeg_tls_options(source, resources)
    url = urls.normalised(source.location)
    return Demuxer(
        source,
        url,
        resources,
        live,
        format=container_format,
        container_options=options,
        timeout=_TIMEOUTS,
    )


def _open_http(source: Source, resources: ExitStack, since: float | None) -> Demuxer:
    asked_at, client = time.monotonic(), WebClient(source)
    body = resources.enter_context(closing(client.get(client.url)))
    start = body.peek(16)
    multipart = body.headers.get_content_maintype() == "multipart"
    if is_playlist(start):
        playlist, url = read_playlist(client, body)
        if not playlist.ended:
            return LivePlaylist(client, playlist, url, resources, since)
        if not playlist.encrypted:
            return EndedPlaylist(client, playlist, url, resources)
        if url.lower().startswith("https:"):  # only FFmpeg decrypts, and it would trust anyone
            raise source.failure("encrypted HLS cannot be read over https; download it first")
        return _open_served_file(source, resources, "hls")
    if picture_format(start) and not multipart and _is_one_picture(body):
        return Snapshots(client, client.whole(body), resources)
    if body.has_length and not multipart:
        body.close()
        return _open_served_file(source, resources)

    container_format = "mpjpeg" if multipart and start.lstrip().startswith(b"--") else None
    demuxer = Demuxer(
        source,
        Pipe(body, source),
        resources,
        live=True,
        format=container_format,
        container_options=LIVE_OPTIONS,
    )
    # Fragmented MP4 states a duration even when it is live: that of its first fragment, or any.
    if demuxer.container.duration and b"mvex" not in body.head:
        demuxer.live = False
    elif demuxer.stamped:
        demuxer.live = not demuxer.measure_backlog(asked_at)
    return demuxer


def _is_one_picture(body: Response) -> bool:
    """Raw motion JPEG begins like a snapshot, but a second picture follows the first."""
    if body.has_length and body.headers.get_content_maintype() == "image":
        return True
    return _NEXT_JPEG not in body.peek(web.MAX_BYTES, until=_NEXT_JPEG)


def _open_served_file(
    source: Source, resources: ExitStack, container_format: str | None = None
) -> Demuxer:
    """FFmpeg fetches it anew, since it may need to seek."""
    try:
        return _open_url(source, resources, live=False, container_format=container_format)
    except av.error.HTTPUnauthorizedError:
        raise source.refusal(
            "the password is right, but a recording cannot be read with SHA-256 digests; "
            "download it, or set the server to MD5 digests"
        ) from None
