"""A socket that one thread reads while another writes. OpenSSL breaks if both do so at once."""

import io
import select
import socket
import ssl
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_NOT_READY = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_LONGEST_WAIT = 1.0  # seconds; after this, a socket that was closed meanwhile is noticed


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
