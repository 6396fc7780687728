"""A camera on loopback, for the faults that MediaMTX cannot produce."""

import io
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import numpy as np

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


@contextmanager
def serving(pieces, content_type="video/mp2t", fps=FPS):
    """Each client is sent the pieces in real time, and then the connection is closed."""

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", content_type)
            self.end_headers()
            began = time.monotonic()
            with suppress(OSError):
                for number, piece in enumerate(pieces):
                    time.sleep(max(0, began + number / fps - time.monotonic()))
                    self.wfile.write(piece)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
