"""A file played on loopback, in real time, as a network camera would send it."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import av


@contextmanager
def http_camera(video: Path) -> Iterator[str]:
    """Yield a URL at which each client gets the video once, as MPEG-TS."""

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.send_header("Content-Type", "video/mp2t")
            self.end_headers()
            with suppress(OSError, av.FFmpegError):  # the client has gone
                _play(video, self.connection.fileno())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def _play(video: Path, descriptor: int) -> None:
    options = {"flush_packets": "1"}
    with av.open(video) as source, av.open(f"pipe:{descriptor}", "w", "mpegts", options) as wire:
        stream = wire.add_stream_from_template(source.streams.video[0])
        began = time.monotonic()
        for packet in source.demux(video=0):
            if packet.dts is not None:
                time.sleep(max(0, began + float(packet.dts * packet.time_base) - time.monotonic()))
                packet.stream = stream
                wire.mux(packet)
