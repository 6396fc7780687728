"""Reach an RTSP camera that FFmpeg cannot: one with SHA-256 digests, or a pinned certificate.

FFmpeg connects to this relay on loopback, with no password. The relay signs its requests, and
passes everything else through.
"""

import io
import secrets
import select
import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from email.message import Message
from http.client import parse_headers
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import av

from stream_svp.sources.cameras.login import Login, challenges_in
from stream_svp.sources.cameras.tls import PORTS, tls_context
from stream_svp.sources.failures import READ_ERRORS
from stream_svp.sources.source import LoginRefused, Source

_PORTS = PORTS | {"rtsp": 554}
_CONNECT_TIMEOUT = 10.0
_MAX_LINE = _MAX_BODY = 2**16
_FFMPEG_9_1 = av.library_versions["libavformat"] >= (63, 16)
_FFMPEG_DIGESTS = ("MD5", "SHA-256") if _FFMPEG_9_1 else ("MD5",)

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_NOT_READY = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_LONGEST_WAIT = 1.0  # seconds; after this, a socket that was closed meanwhile is noticed


class RtspRelay:
    """Serves one connection."""

    def __init__(self, source: Source, resources: ExitStack) -> None:
        self._source = source
        self._login = Login(source)
        self.refusal: LoginRefused | None = None
        """Why the relay gave up logging in, if it has."""
        self.user_agent = secrets.token_hex(16)
        """FFmpeg must send this, so that no other local program can borrow the login."""
        parts = urlsplit(self._login.url)
        camera = socket.create_connection(
            (parts.hostname, parts.port or _PORTS[parts.scheme]), _CONNECT_TIMEOUT
        )
        resources.enter_context(camera)
        if parts.scheme == "rtsps":
            camera = tls_context(source).wrap_socket(camera, server_hostname=parts.hostname)
            resources.enter_context(camera)
        self._camera = SharedSocket(camera)  # with no timeout, since FFmpeg has one
        self._listener = resources.enter_context(socket.create_server(("127.0.0.1", 0)))
        self._sockets = [camera, self._listener]
        resources.callback(self._hang_up)
        self._their_origin = f"{parts.scheme}://{parts.netloc}"
        self._our_origin = f"rtsp://127.0.0.1:{self._listener.getsockname()[1]}"
        self.url = self._our_origin + self._login.url.removeprefix(self._their_origin)
        self._sending = threading.Lock()
        self._request = b"", Message(), b""
        self._may_answer = True
        self._ffmpeg_has_tried = source.pin is None
        self._start(self._serve)

    def _start(self, job: Callable[[], None]) -> None:
        def run() -> None:
            with suppress(*READ_ERRORS, EOFError):  # FFmpeg reports the connection's end
                job()
            self._hang_up()

        threading.Thread(target=run, name="rtsp relay", daemon=True).start()

    def _hang_up(self) -> None:
        for connection in self._sockets:
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)  # below any TLS

    def _serve(self) -> None:
        ffmpeg, _ = self._listener.accept()
        self._sockets.append(ffmpeg)
        self._start(lambda: self._pass_responses(ffmpeg))
        with ffmpeg, ffmpeg.makefile("rb") as requests:
            while True:
                first, headers, body = _read_message(requests)
                if headers is None:
                    with self._sending:
                        self._camera.sendall(first + body)
                elif headers["User-Agent"] == self.user_agent:
                    headers.replace_header("User-Agent", "stream-svp")
                    self._request, self._may_answer = (first, headers, body), True
                    self._send_request()
                elif not first.startswith(b"RTSP/"):  # FFmpeg's reply to a keep-alive is harmless
                    return

    def _send_request(self) -> None:
        first, headers, body = self._request
        first = first.replace(self._our_origin.encode(), self._their_origin.encode(), 1)
        method, uri, version = (word.decode("latin-1") for word in first.split())
        lines = [f"{method} {uri} {version}", *(f"{key}: {text}" for key, text in headers.items())]
        with self._sending:
            if proof := self._login.authorization(method, uri):
                lines.append(f"Authorization: {proof}")
            self._camera.sendall("\r\n".join([*lines, "", ""]).encode("latin-1") + body)

    def _pass_responses(self, ffmpeg: socket.socket) -> None:
        with io.BufferedReader(self._camera) as responses:
            while True:
                first, headers, body = _read_message(responses)
                if headers is None:
                    ffmpeg.sendall(first + body)
                elif first.split()[1:2] == [b"401"]:
                    self._answer(headers)
                else:
                    lines = "".join(f"{key}: {text}\r\n" for key, text in headers.items())
                    ffmpeg.sendall(first + lines.encode("latin-1") + b"\r\n" + body)

    def _answer(self, headers: Message) -> None:
        challenges = challenges_in(headers.get_all("WWW-Authenticate", []))
        digests = [challenge.algorithm for challenge in challenges if challenge.scheme == "digest"]
        try:
            self._login.take(challenges)
            # FFmpeg answers the last digest, or else Basic. If it could, the password is wrong.
            was_tried = self._ffmpeg_has_tried and (not digests or digests[-1] in _FFMPEG_DIGESTS)
            if was_tried or not self._may_answer:
                raise self._source.refusal()
        except LoginRefused as refusal:
            self.refusal = refusal
            raise
        self._may_answer = self._ffmpeg_has_tried = False
        self._send_request()


def _read_message(file: io.BufferedIOBase) -> tuple[bytes, Message | None, bytes]:
    """Return the first line, the headers and the body. A packet of video has no headers."""
    start = file.read(4)
    if len(start) < 4:
        raise EOFError
    if start.startswith(b"$"):
        return start, None, file.read(int.from_bytes(start[2:]))
    first, headers = start + file.readline(_MAX_LINE), parse_headers(file)
    return first, headers, file.read(min(abs(int(headers["Content-Length"] or 0)), _MAX_BODY))


class SharedSocket(io.RawIOBase):
    """Takes turns at the socket, and waits for it only outside the turn."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._connection = connection
        self._turn = threading.Lock()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        while True:
            try:
                with self._turn:
                    return self._connection.recv_into(buffer)
            except _NOT_READY:
                select.select([self._connection], [], [], _LONGEST_WAIT)

    def sendall(self, data: bytes) -> None:
        while data:
            try:
                with self._turn:
                    data = data[self._connection.send(data) :]
            except _NOT_READY:
                select.select([], [self._connection], [], _LONGEST_WAIT)
