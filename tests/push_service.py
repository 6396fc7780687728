"""A web service on loopback that takes Apprise's json:// and ntfy://, and heartbeats."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "s3cretT0pic"


class PushService(ThreadingHTTPServer):
    def __init__(self, answer=200):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        """A status, or "hang": to go on answering for ever, a byte at a time."""
        self.attempts = 0
        self.taken = []
        """The path and body of each request that was answered with 200."""
        self.closing = threading.Event()
        self.address = f"127.0.0.1:{self.server_port}"
        self.url = f"json://{self.address}/{KEY}"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    @property
    def messages(self):
        return [json.loads(body) for _, body in self.taken]

    @property
    def titles(self):
        return [message["title"] for message in self.messages]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        service, answer = self.server, self.server.answer
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        service.attempts += 1
        if answer == "hang":
            with suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not service.closing.wait(0.5):
                    self.wfile.write(b"z")
            return
        if answer == 200:
            service.taken.append((self.path, body))
        self.send_response(answer)
        self.end_headers()
        self.wfile.write(json.dumps({"error": self.path}).encode())

    do_GET = do_POST

    def log_message(self, *_): ...
