"""Do a camera's work on the clips' folder in a thread, so that no frame waits for the disk."""

import logging
import math
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue

from stream_svp.clips.folder import ClipFolder, NoRoom

log = logging.getLogger(__name__)

MAX_JOBS, MAX_BYTES = 1000, 256 * 2**20  # that may wait

# Seconds.
_CHECK_EVERY = 5.0
_STUCK_AFTER = 20.0
_DOUBT_FOR = 30.0  # after a failure, whose cause no check may be able to see

Job = Callable[[], object]


class ClipWriter:
    """Jobs are done in the order given."""

    def __init__(self, folder: ClipFolder) -> None:
        self.folder = folder
        self._jobs = SimpleQueue[tuple[Job, int] | None]()
        self._bytes_given = self._bytes_done = 0
        self._idle_at = time.monotonic()
        self._failure: str | None = None
        self._check_at = -math.inf
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str | None:
        """Why no clip can be saved just now."""
        is_stuck = time.monotonic() - self._idle_at > _STUCK_AFTER
        is_behind = self._bytes_given - self._bytes_done > MAX_BYTES / 2
        cause = "the disk does not keep up" if is_stuck or is_behind else self._failure
        return cause and f"no clips are being saved: {cause}"

    def do(self, job: Job, size: int = 0) -> None:
        """`size` is that of the video which it holds, in bytes."""
        if self._jobs.qsize() >= MAX_JOBS or self._bytes_given - self._bytes_done > MAX_BYTES:
            self._note_loss("the disk does not keep up")
        else:
            self._bytes_given += size
            self._jobs.put((job, size))

    def close(self) -> None:
        """Returns when all is done."""
        self._jobs.put(None)
        self._thread.join()

    def _run(self) -> None:
        while True:
            if time.monotonic() > self._check_at:
                error = _error_of(self.folder.check)
                self._failure = _text(error) if error else None
                self._check_at = time.monotonic() + _CHECK_EVERY
            self._idle_at = time.monotonic()
            with suppress(Empty):
                if (waiting := self._jobs.get(timeout=_CHECK_EVERY)) is None:
                    return
                self._do_now(*waiting)

    def _do_now(self, job: Job, size: int) -> None:
        self._check_at = -math.inf
        if error := _error_of(job):
            self._note_loss(_text(error))
            if not isinstance(error, NoRoom):
                self._failure, self._check_at = _text(error), time.monotonic() + _DOUBT_FOR
        self._bytes_done += size

    def _note_loss(self, cause: str) -> None:
        log.warning("%s: a clip or a correction was not kept: %s", self.folder.camera, cause)


def _error_of(job: Job) -> Exception | None:
    try:
        job()
    except Exception as error:  # whatever it is, the thread must live to save later clips
        return error
    return None


def _text(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error) or repr(error)
