"""Cameras on loopback, for the faults that MediaMTX cannot produce."""

import base64
import hashlib
import io
import itertools
import socket
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from fractions import Fraction
from http.client import parse_headers
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.request import parse_http_list, parse_keqv_list

import av
import cv2
import numpy as np

from stream_svp.sources import Source, frames_of
from stream_svp.sources.cameras.rtsp_relay import SharedSocket

FPS = 25


def noise(count, size=(96, 64), seed=0):
    random = np.random.default_rng(seed)
    return [random.integers(100, 120, size[::-1], np.uint8) for _ in range(count)]


def broadcast(pictures, stamps=None, keyframe_every=FPS):
    """MPEG-TS, as one piece of bytes for each picture. `stamps` are in seconds."""
    wire, pieces = io.BytesIO(), []
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width = pictures[0].shape[:2]
    encoder.pix_fmt, encoder.time_base = "yuv420p", Fraction(1, FPS)
    encoder.options = {"preset": "ultrafast", "tune": "zerolatency", "qp": "26", "threads": "1"}
    encoder.gop_size = keyframe_every
    with av.open(wire, "w", "mpegts", {"flush_packets": "1"}) as container:
        stream = container.add_mux_stream("h264", FPS, width=encoder.width, height=encoder.height)
        for number, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture, "gray" if picture.ndim == 2 else "rgb24")
            frame.pts = number
            (packet,) = encoder.encode(frame.reformat(format="yuv420p"))
            packet.stream = stream
            container.mux(packet)
            piece = wire.getvalue()[sum(map(len, pieces)) :]
            pieces.append(piece if stamps is None else _restamped(piece, stamps[number]))
    return pieces


def _restamped(piece, seconds):
    """A muxer refuses the timestamps that cameras send, so they are written into its output."""
    data, ticks = bytearray(piece), round(seconds * 90_000) % 2**33
    header = data.index(b"\x00\x00\x01\xe0")
    for place in (9, 14) if data[header + 7] & 0x40 else (9,):
        bits = (ticks >> 30) << 33 | (ticks >> 15 & 0x7FFF) << 17 | (ticks & 0x7FFF) << 1
        marks = (data[header + place] & 0xF0) << 32 | 0x0100010001
        data[header + place : header + place + 5] = (bits | marks).to_bytes(5)
    return bytes(data)


def fragments(pictures, stated_duration=0, fragment_frames=1):
    """Fragmented MP4, as one piece for each picture. Only a fragment's last piece has bytes."""
    wire, pieces = io.BytesIO(), []
    options = {"movflags": "empty_moov+default_base_moof+frag_every_frame"}
    with av.open(wire, "w", "mp4", options) as container:
        stream = container.add_stream("libx264", FPS, {"preset": "ultrafast", "g": str(FPS)})
        stream.height, stream.width = pictures[0].shape[:2]
        for picture in pictures:
            pixels = "gray" if picture.ndim == 2 else "rgb24"
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, pixels)))
        container.mux(stream.encode())
    data, start, end = bytearray(wire.getvalue()), 0, 0
    for box in (b"mvhd", b"mdhd"):
        at = data.index(box) + 16  # the time scale, and then the duration
        data[at + 4 : at + 8] = (stated_duration * int.from_bytes(data[at : at + 4])).to_bytes(4)
    while end < len(data):
        kind, end = data[end + 4 : end + 8], end + int.from_bytes(data[end : end + 4])
        if kind == b"mdat":
            is_last = (len(pieces) + 1) % fragment_frames == 0
            pieces.append(bytes(data[start:end]) if is_last else b"")
            start = end if is_last else start
    return pieces


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def reply(self, body=b"", content_type="application/octet-stream", status=200, headers=()):
        self.send_response(status)
        for header in [("Content-Type", content_type), ("Content-Length", len(body)), *headers]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def stream(self, pieces, content_type="video/mp2t", fps=FPS, backlog=0):
        """Chunked, with no length. The first `backlog` pieces go at once, the rest in real time."""
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        began = time.monotonic()
        for number, piece in enumerate(pieces, -backlog):
            time.sleep(max(0, began + number / fps - time.monotonic()))
            if piece:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(piece), piece))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *_):
        pass


@contextmanager
def web_server(answer, tls=None):
    """Calls `answer` with each request, and yields the server's URL."""

    class Handler(Request):
        def do_GET(self):
            self.close_connection = True
            with suppress(OSError):
                answer(self)

    with _running(ThreadingHTTPServer(("127.0.0.1", 0), Handler), tls) as address:
        yield f"http{address}"


@contextmanager
def _running(server, tls):
    """Yields the server's URL, from the end of its plain scheme."""
    server.daemon_threads = True
    with server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"{'s' if tls else ''}://127.0.0.1:{server.server_address[1]}/"
        finally:
            server.shutdown()


def serving(pieces, content_type="video/mp2t", **pace):
    """Every client is sent the pieces in real time, and then the connection is closed."""
    return web_server(lambda request: request.stream(pieces, content_type, **pace))


class Gate:
    """Asks for me:s3cr@t in these ways ("Basic", "MD5", "SHA-256"), and counts wrong logins."""

    def __init__(self, *ways, realm=b"a, camera"):
        self.nonce = "first"
        self.wrong_logins = 0
        self._ways = ways
        self._realm = realm.decode("latin-1")  # which is how Python holds a header's bytes
        self._stale = False

    def challenges(self):
        digest = f'Digest realm="{self._realm}", nonce="{self.nonce}", qop="auth", '
        digest += "stale=true, " * self._stale + "algorithm="
        return ['Basic realm="camera"' if way == "Basic" else digest + way for way in self._ways]

    def admits(self, method, proof):
        scheme, _, rest = (proof or "").partition(" ")
        self._stale = False
        if scheme == "Digest":
            sent = parse_keqv_list(parse_http_list(rest))
            algorithm = sent["algorithm"].replace("-", "").lower()

            def hashed(text):
                return hashlib.new(algorithm, text.encode("latin-1")).hexdigest()

            secret, request = hashed(f"me:{self._realm}:s3cr@t"), hashed(f"{method}:{sent['uri']}")
            middle = f"{sent['nonce']}:{sent['nc']}:{sent['cnonce']}:auth"
            right = sent["response"] == hashed(f"{secret}:{middle}:{request}")
            right = right and sent["realm"] == self._realm
            self.wrong_logins += not right
            self._stale = right
            return right and sent["nonce"] == self.nonce
        right = base64.b64decode(rest) == b"me:s3cr@t"
        self.wrong_logins += bool(proof) and not right
        return right

    def guarding(self, answer):
        def guarded(request):
            if self.admits("GET", request.headers["Authorization"]):
                return answer(request)
            asked = [("WWW-Authenticate", challenge) for challenge in self.challenges()]
            return request.reply(status=401, headers=asked)

        return guarded


@contextmanager
def guarded_rtsp(gate, open_port=None, tls=None):
    """Puts a gate before an RTSP server, since MediaMTX cannot ask for SHA-256 digests."""

    def copy(server, client):
        with suppress(OSError, ValueError):
            while data := server.recv(2**16):
                client.sendall(data)

    class Guard(BaseRequestHandler):
        def handle(self):
            client = SharedSocket(self.request)
            requests = io.BufferedReader(client)
            with suppress(OSError), ExitStack() as stack:
                server = None
                while start := requests.read(4):
                    if start.startswith(b"$"):  # a receiver's report
                        requests.read(int.from_bytes(start[2:]))
                        continue
                    line, headers = start + requests.readline(), parse_headers(requests)
                    if not gate.admits(line.split()[0].decode(), headers["Authorization"]):
                        lines = ["RTSP/1.0 401 Unauthorized", f"CSeq: {headers['CSeq']}"]
                        lines += [f"WWW-Authenticate: {way}" for way in gate.challenges()]
                        client.sendall("\r\n".join([*lines, "", ""]).encode("latin-1"))
                        continue
                    if server is None:
                        server = socket.create_connection(("127.0.0.1", open_port))
                        stack.enter_context(server)
                        threading.Thread(target=copy, args=[server, client], daemon=True).start()
                    del headers["Authorization"]
                    fields = "".join(f"{key}: {text}\r\n" for key, text in headers.items())
                    server.sendall(line + fields.encode() + b"\r\n")
                    gate.nonce += "+"  # every nonce is good for one request

    with _running(ThreadingTCPServer(("127.0.0.1", 0), Guard), tls) as address:
        yield f"rtsp{address}cam"


class HlsCamera:
    """Lists each segment of a broadcast once it has been filmed, and keeps the latest."""

    def __init__(self, pieces, seconds, already_filmed, keeps=6):
        size = round(seconds * FPS)
        starts = range(0, len(pieces), size)
        self._segments = [b"".join(pieces[start : start + size]) for start in starts]
        self._seconds, self._keeps = seconds, keeps
        self.began = time.time() - already_filmed
        """When the first picture was taken."""
        self.down = self.ended = False
        self.gaps, self.gone = set(), set()
        """Numbers of segments that cannot be fetched. The playlist marks the gaps."""

    def __call__(self, request):
        if self.down:
            return request.reply(status=503)
        if request.path.endswith(".ts"):
            if (number := int(request.path[1:-3])) in self.gaps | self.gone:
                return request.reply(status=404)
            return request.reply(self._segments[number])
        filmed = min(int((time.time() - self.began) / self._seconds), len(self._segments))
        listed = range(max(filmed - self._keeps, 0), filmed)
        lines = ["#EXTM3U", f"#EXT-X-TARGETDURATION:{self._seconds}"]
        lines += [f"#EXT-X-MEDIA-SEQUENCE:{listed.start}"]
        for number in listed:
            lines += ["#EXT-X-GAP"] * (number in self.gaps)
            lines += [f"#EXTINF:{self._seconds},", f"{number}.ts"]
        return request.reply("\n".join(lines + ["#EXT-X-ENDLIST"] * self.ended).encode())


class BufferingHlsCamera:
    """Like go2rtc, whichever segment is asked for, it sends what it has filmed since the last."""

    def __init__(self, pieces):
        self._pieces = pieces
        self._tables = pieces[0][: 3 * 188]  # every segment must begin with them
        self._began = time.monotonic()
        self._sent = self._answers = 0

    def __call__(self, request):
        if not request.path.endswith(".ts"):
            lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1", f"#EXT-X-MEDIA-SEQUENCE:{self._answers}"]
            lines += [f"#EXTINF:0.5,\n{self._answers + ahead}.ts" for ahead in (0, 1)]
            return request.reply("\n".join(lines).encode())
        while (filmed := int((time.monotonic() - self._began) * FPS)) <= self._sent:
            time.sleep(0.05)
        body = self._tables + b"".join(self._pieces[self._sent : filmed])
        self._sent, self._answers = filmed, self._answers + 1
        return request.reply(body)


def first_frames(url, count=5, **options):
    """Each must be live, and dated between a minute ago and the moment when it is read."""
    frames = []
    with closing(frames_of(Source(url, **options))) as source:
        for frame in itertools.islice(source, count):
            assert frame.live
            assert time.time() - 60 < frame.time < time.time() + 0.1
            frames.append(frame)
    assert len(frames) == count
    return frames


def snapshots(suffix=".jpg"):
    pictures = itertools.cycle(cv2.imencode(suffix, picture)[1].tobytes() for picture in noise(20))
    return lambda request: request.reply(next(pictures))


def logged_in(url, password="s3cr@t"):
    return url.replace("://", f"://me:{password}@")
