"""Logs go to stderr, leaving stdout for data."""

import json
import logging
import time
from datetime import UTC, datetime
from typing import Literal

from stream_svp import urls

Style = Literal["plain", "text", "json"]

_REPEATS, _REPEAT_WINDOW = 3, 600.0  # times, in seconds
_MAX_REMEMBERED = 10_000


def configure(style: Style = "plain") -> None:
    """`plain` is for commands that end; the others are a daemon's."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(style))
    if style != "plain":
        handler.addFilter(_Repeats())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for package in ("stream_svp", "svp_trainer"):
        logging.getLogger(package).setLevel(logging.INFO)
    # aiohttp logs a traceback for any stranger's malformed request.
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)


class _Formatter(logging.Formatter):
    def __init__(self, style: Style) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s" if style == "text" else None)
        self._json = style == "json"

    def format(self, record: logging.LogRecord) -> str:
        text = urls.scrubbed(super().format(record))  # a library's error may quote a password
        if not self._json:
            return text
        moment = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps({"time": moment, "level": record.levelname.lower(), "message": text})


class _Repeats(logging.Filter):
    """A camera that comes and goes all night must not fill the log."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[str, int] = {}
        self._since = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if time.monotonic() - self._since > _REPEAT_WINDOW or len(self._seen) > _MAX_REMEMBERED:
            self._seen, self._since = {}, time.monotonic()
        text = record.getMessage()
        count = self._seen[text] = self._seen.get(text, 0) + 1
        if count == _REPEATS:
            record.msg, record.args = f"{text} (repeats are left out for up to 10 minutes)", ()
        return count <= _REPEATS
