"""Call an SRT server through the system's libsrt, which PyAV's wheels are built without."""

import ctypes
import ctypes.util
import socket
from functools import cache
from urllib.parse import unquote, urlsplit

from stream_svp.errors import InputError
from stream_svp.sources.failures import STOPPED
from stream_svp.sources.source import Source

# From srt.h.
_RECEIVE_TIMEOUT, _LATENCY, _PASSPHRASE, _STREAM_ID = 14, 23, 26, 46
_BAD_SECRET, _UNSECURE, _TIMED_OUT = 10, 11, 16
_UNAUTHORIZED, _FORBIDDEN = 1401, 1403
_LARGEST_MESSAGE = 1500

_READ_TIMEOUT_MS = 5000
_IGNORED_OPTIONS = {"pbkeylen", "pkt_size", "transtype"}  # the sender decides these


@cache
def _library() -> ctypes.CDLL | None:
    for name in ("libsrt-gnutls.so.1.5", "libsrt.so.1.5", ctypes.util.find_library("srt")):
        try:
            library = ctypes.CDLL(name or "libsrt.so")
        except OSError:
            continue
        library.srt_startup()
        library.srt_setloglevel(0)  # its log quotes the stream id, which may hold a password
        return library
    return None


def _options(source: Source) -> dict[int, bytes]:
    """Named as in FFmpeg's SRT URLs. A stream id may hold "#", which here starts no fragment."""
    options = {_RECEIVE_TIMEOUT: bytes(ctypes.c_int(_READ_TIMEOUT_MS))}
    for pair in filter(None, source.location.partition("?")[2].split("&")):
        name, _, value = map(unquote, pair.partition("="))
        if name == "streamid" and len(value.encode()) <= 512:
            options[_STREAM_ID] = value.encode()
        elif name == "passphrase" and 10 <= len(value.encode()) <= 79:
            options[_PASSPHRASE] = value.encode()
        elif name == "latency" and value.isdecimal():
            options[_LATENCY] = bytes(ctypes.c_int(int(value) // 1000))
        elif name not in _IGNORED_OPTIONS and (name, value) != ("mode", "caller"):
            raise InputError(
                f"cannot read {source.name}: an SRT URL takes streamid, passphrase (10 to 79 "
                f"characters), latency (in microseconds) and mode=caller"
            )
    return options


class SrtConnection:
    def __init__(self, source: Source) -> None:
        options = _options(source)
        library = _library()
        if library is None:
            raise source.failure("SRT needs libsrt 1.5; on Debian, install libsrt1.5-gnutls")
        self._source = source
        self._library = library
        self._buffer = ctypes.create_string_buffer(_LARGEST_MESSAGE)
        self._unread = b""
        address = _socket_address(source)
        self._socket = library.srt_create_socket()
        for option, value in options.items():
            library.srt_setsockflag(self._socket, option, value, len(value))
        if library.srt_connect(self._socket, address, len(address)) < 0:
            reason = library.srt_getrejectreason(self._socket)
            self.close()
            if reason in (_BAD_SECRET, _UNSECURE):
                raise source.refusal("the passphrase was refused")
            if reason in (_UNAUTHORIZED, _FORBIDDEN):
                raise source.refusal()
            if reason == _TIMED_OUT:
                raise TimeoutError
            raise source.failure("it rejected the call; check the streamid and the passphrase")

    def read(self, size: int) -> bytes:
        if not self._unread:
            length = self._library.srt_recvmsg(self._socket, self._buffer, _LARGEST_MESSAGE)
            if length <= 0:
                raise self._source.failure(STOPPED)
            self._unread = self._buffer.raw[:length]
        chunk, self._unread = self._unread[:size], self._unread[size:]
        return chunk

    def close(self) -> None:
        self._library.srt_close(self._socket)


def _socket_address(source: Source) -> bytes:
    """As Linux lays out `sockaddr_in` and `sockaddr_in6`. IPv4 is preferred."""
    parts = urlsplit(source.location.partition("?")[0])
    if not (parts.hostname and parts.port):
        raise InputError(f"cannot read {source.name}: an SRT URL needs a host and a port")
    found = socket.getaddrinfo(parts.hostname, parts.port, type=socket.SOCK_DGRAM)
    family, *_, (host, *_) = min(found, key=lambda entry: entry[0])
    head = bytes(ctypes.c_ushort(family)) + parts.port.to_bytes(2)
    packed = socket.inet_pton(family, str(host))
    return head + (packed + bytes(8) if family == socket.AF_INET else bytes(4) + packed + bytes(4))
