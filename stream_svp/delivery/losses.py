"""Work out which events are missing, and tell the log and `/health`."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from stream_svp.delivery.contents import Contents, Waiting

log = logging.getLogger(__name__)

_MAX_NAMED = 10
_MAX_NOTICES = 20


class Losses:
    def __init__(self) -> None:
        self.count = 0
        """Events that will never be published."""
        self._notices: dict[Path | str, str] = {}

    @property
    def notices(self) -> list[str]:
        """Deleting the file that a notice names is how a person says that they have read it."""
        return [
            text
            for about, text in self._notices.items()
            if isinstance(about, str) or os.path.exists(about)
        ]

    def report(self, text: str, kept: Path | None, count: int) -> None:
        log.error("%s", text)
        self.count += count
        self._notices[kept or text] = text
        if len(self._notices) > _MAX_NOTICES:
            del self._notices[next(iter(self._notices))]

    def report_damage(
        self, cause: str, kept: Path | None, holes: list[tuple[str, range]], doubts: list[str]
    ) -> None:
        count = sum(len(hole) for _, hole in holes)
        named = [f"{camera} seq {_span(hole)}" for camera, hole in holes[:_MAX_NAMED]]
        named += ["and more"] * (len(holes) > _MAX_NAMED)
        parts = [cause]
        if count:
            parts.append(f"waiting events lost: {count} ({', '.join(named)})")
        elif not doubts:
            parts.append("no waiting event was lost")
        parts += doubts
        if kept:
            parts.append(f"the damaged file is kept as {kept}")
        self.report("; ".join(parts), kept, count)


def find_holes(contents: Contents, queue: Iterable[Waiting]) -> list[tuple[str, range]]:
    """The numbers that have been given out, have not left the queue, and are not in it."""
    last = {name: state.removed for name, state in contents.cameras.items()}
    holes = []
    for waiting in queue:
        camera, seq = waiting.event["camera"], waiting.event["seq"]
        if hole := range(last[camera] + 1, seq):
            holes.append((camera, hole))
        last[camera] = max(seq, last[camera])
    holes += [(name, range(last[name] + 1, s.seq + 1)) for name, s in contents.cameras.items()]
    return [(camera, hole) for camera, hole in holes if hole]


def _span(numbers: range) -> str:
    return f"{numbers[0]} to {numbers[-1]}" if len(numbers) > 1 else str(numbers[0])
