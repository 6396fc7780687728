"""Fetch over HTTP. FFmpeg could, but it hides the headers that tell a file from a camera."""

import time
from email.message import Message
from functools import cached_property
from http import HTTPStatus
from http.client import HTTPResponse
from urllib import request
from urllib.parse import quote, urljoin, urlsplit

from stream_svp import urls
from stream_svp.sources.cameras.login import Login, challenges_in
from stream_svp.sources.cameras.tls import tls_context
from stream_svp.sources.failures import NO_SUCH_PATH
from stream_svp.sources.source import Source

TIMEOUT = 15.0
"""Seconds. Some servers send nothing between keyframes, which may be 10 s apart."""
MAX_BYTES = 64 * 2**20
"""Of one snapshot, playlist or segment."""

_MAX_REQUESTS = 10  # for one URL, with its redirects
_CHUNK = 2**16
_UNESCAPED = "%/:=&?~#+!$,;'@()*[]{}|"
_ENDLESS = 2**31 - 1  # a length that cameras state when they have none


class Response:
    """A response whose first bytes can be looked at before it is read."""

    def __init__(self, response: HTTPResponse, url: str) -> None:
        self.url = url
        """After any redirects."""
        self.headers: Message = response.headers
        self.head = b""
        """The first 64 KiB or so of what has been received."""
        self._response = response
        self._length = response.length
        self._unread = bytearray()

    @property
    def has_length(self) -> bool:
        if self._length is None:
            return False
        return self._length < _ENDLESS or self.headers.get("Accept-Ranges") == "bytes"

    def peek(self, size: int, until: bytes | None = None) -> bytes:
        """Return at least `size` bytes and leave them unread. Stop early at the end, or `until`."""
        deadline = time.monotonic() + 2 * TIMEOUT
        while len(self._unread) < size and (chunk := self._receive(_CHUNK)):
            if time.monotonic() > deadline:
                raise TimeoutError
            self._unread += chunk
            if until and until in self._unread[-len(chunk) - len(until) :]:
                break
        return bytes(self._unread)

    def read(self, size: int) -> bytes:
        """Return what has come, without waiting for `size` bytes."""
        chunk = bytes(self._unread[:size])
        del self._unread[:size]
        return chunk or self._receive(size)

    def close(self) -> None:
        self._response.close()

    def _receive(self, size: int) -> bytes:
        chunk = self._response.read1(size)
        if not chunk and self._response.length:
            raise ConnectionResetError
        if len(self.head) < _CHUNK:
            self.head += chunk
        return chunk


class WebClient:
    """Sends the login only to the source's host, and sends a wrong password only once."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._login = Login(source)
        self.url = self._login.url
        self.has_password = bool(urls.split_login(source.location)[2])

    def get(self, url: str, byte_range: range | None = None) -> Response:
        answered = False
        for _ in range(_MAX_REQUESTS):
            response = self._request(url, byte_range)
            status, headers = response.status, response.headers
            if status < HTTPStatus.MULTIPLE_CHOICES:
                return Response(response, url)
            response.close()
            if status < HTTPStatus.BAD_REQUEST and "Location" in headers:
                url, answered = urljoin(url, headers["Location"]), False
            elif status == HTTPStatus.UNAUTHORIZED and not answered and self._may_log_in(url):
                # This is the first challenge, or the nonce of an earlier one has expired.
                self._login.take(challenges_in(headers.get_all("WWW-Authenticate", [])))
                answered = True
            elif status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
                raise self.source.refusal()
            elif status in (HTTPStatus.BAD_REQUEST, HTTPStatus.NOT_FOUND):
                raise self.source.failure(NO_SUCH_PATH)
            else:
                raise self.source.failure(f"it answered with HTTP status {status}")
        raise self.source.failure("it redirects without end")

    def fetch(self, url: str, byte_range: range | None = None) -> bytes:
        return self.whole(self.get(url, byte_range))

    def whole(self, body: Response) -> bytes:
        """Read a body to its end, and close it."""
        try:
            data = body.peek(MAX_BYTES + 1)
        finally:
            body.close()
        if len(data) > MAX_BYTES:
            raise self.source.failure(f"it sent over {MAX_BYTES // 2**20} MiB in one piece")
        return data

    def _may_log_in(self, url: str) -> bool:
        ours, theirs = urlsplit(self.url), urlsplit(url)
        return ours.hostname == theirs.hostname and theirs.scheme in (ours.scheme, "https")

    def _request(self, url: str, byte_range: range | None) -> HTTPResponse:
        if not url.lower().startswith(("http://", "https://")):
            raise self.source.failure("it refers to something that is not an HTTP URL")
        headers = {"User-Agent": "stream-svp", "Accept": "*/*", "Cache-Control": "no-cache"}
        asking = request.Request(quote(url, _UNESCAPED), headers=headers)
        if byte_range:
            asking.add_header("Range", f"bytes={byte_range[0]}-{byte_range[-1]}")
        proof = self._may_log_in(url) and self._login.authorization("GET", asking.selector or "/")
        if proof:
            asking.add_header("Authorization", proof)
        response: HTTPResponse = self._opener.open(asking, timeout=TIMEOUT)
        return response

    @cached_property
    def _opener(self) -> request.OpenerDirector:
        """Unlike the default one, it follows no redirect, raises for no status, opens no file."""
        opener = request.OpenerDirector()
        opener.add_handler(request.ProxyHandler())
        opener.add_handler(request.HTTPCookieProcessor())
        opener.add_handler(request.HTTPHandler())
        opener.add_handler(request.HTTPSHandler(context=tls_context(self.source)))
        return opener
