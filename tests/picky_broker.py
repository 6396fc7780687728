"""A relay in front of Mosquitto, for the habits of other brokers that Mosquitto cannot be given."""

import socket
import socketserver
import threading
from contextlib import contextmanager, suppress

CONNECT, CONNACK, PUBLISH, SUBSCRIBE = 1, 2, 3, 8
NO_WILDCARDS = b"\x28\x00"
RECEIVE_ONE = b"\x21\x00\x01"


def read_packet(stream):
    """Its first byte, and what follows its length."""
    (first,), size, shift = stream.read(1), 0, 0
    while True:
        (byte,) = stream.read(1)
        size, shift = size | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            return first, stream.read(size)


def packet(first, body):
    length, size = bytearray(), len(body)
    while size > 0x7F:
        length.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([first, *length, size]) + body


@contextmanager
def picky(broker, hangs_up_on=(), refuses_filters=(), refuses_will=False, announces=None):
    """Gives its URL. Topics and filters are matched by any part. `announces` is the properties
    of an MQTT 5 CONNACK."""

    class Relay(socketserver.StreamRequestHandler):
        disable_nagle_algorithm = True

        def handle(self):
            with socket.create_connection(("127.0.0.1", broker.port)) as upstream:
                upstream.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
                answers = threading.Thread(target=self.answer, args=[upstream])
                answers.start()
                with suppress(OSError, ValueError):
                    self.ask(upstream)
                with suppress(OSError):
                    upstream.shutdown(socket.SHUT_RDWR)
                answers.join()

        def ask(self, upstream):
            while True:
                first, body = read_packet(self.rfile)
                if first >> 4 == CONNECT:
                    is_5 = body[6] == 5
                    if refuses_will and body[7] & 4:
                        self.wfile.write(packet(0x20, b"\0\x87\0" if is_5 else b"\0\5"))
                        return
                if first >> 4 == PUBLISH:
                    topic = body[2 : 2 + int.from_bytes(body[:2])]
                    if any(part in topic for part in hangs_up_on):
                        return
                if first >> 4 == SUBSCRIBE and any(part in body[2:] for part in refuses_filters):
                    self.wfile.write(packet(0x90, body[:2] + (b"\0\x87" if is_5 else b"\x80")))
                else:
                    upstream.sendall(packet(first, body))

        def answer(self, upstream):
            with suppress(OSError, ValueError), upstream.makefile("rb") as stream:
                while True:
                    first, body = read_packet(stream)
                    if first >> 4 == CONNACK and announces:
                        body = body[:2] + bytes([len(announces)]) + announces
                    self.wfile.write(packet(first, body))
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"mqtt://127.0.0.1:{server.server_address[1]}"
        finally:
            server.shutdown()
