"""Logs go to stderr, leaving stdout for data."""

import json
import logging
import time
from collections import Counter
from datetime import UTC, datetime
from typing import Literal

from stream_svp import urls

Style = Literal["plain", "text", "json"]

_REPEATS, _REPEAT_WINDOW = 3, 600.0  # times, in seconds
_OF_ONE_KIND = 20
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
    """A camera that comes and goes all night must not fill the log, nor may a flood of commands.

    Messages are of one kind if they differ only after their first value, which is the camera.
    """

    def __init__(self) -> None:
        super().__init__()
        self._seen = Counter[object]()
        self._since = time.monotonic()

    def filter(self, record: logging.LogRecord) -> bool:
        if time.monotonic() - self._since > _REPEAT_WINDOW or len(self._seen) > _MAX_REMEMBERED:
            self._seen, self._since = Counter(), time.monotonic()
        text = record.getMessage()
        subject = str(record.args[0]) if isinstance(record.args, tuple) and record.args else ""
        kind = (str(record.msg), subject)
        if self._seen[kind] >= _OF_ONE_KIND or self._seen[text] >= _REPEATS:
            return False
        self._seen.update([kind, text])
        if self._seen[kind] == _OF_ONE_KIND or self._seen[text] == _REPEATS:
            record.msg, record.args = f"{text} (repeats are left out for up to 10 minutes)", ()
        return True
