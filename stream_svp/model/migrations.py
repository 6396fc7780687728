"""Bring the body of an older model file to the current format.

To change the format, change `stored.py`, add a function to `_MIGRATIONS`, and add files that the
last release wrote to `tests/formats/`. A migration works on plain maps and arrays, and uses none of
the program's classes, so that it never has to change again.
"""

from collections.abc import Callable
from typing import Any

Body = dict[str, Any]


def _from_1(body: Body) -> None:
    body.setdefault("view", {"box": (0, 0, 1, 1), "masks": ()})
    if body["features"]["kind"] == "vectors":
        body["features"]["per_tick"] = body["features"].pop("per_step")
    for track in body["tracks"]:
        paper = track.pop("running_mean")
        track["objective"] = {"kind": "running_mean" if paper else "weighted_sum"}


_MIGRATIONS: list[Callable[[Body], None]] = [_from_1]

VERSION = len(_MIGRATIONS) + 1


def migrate(body: Body, version: int) -> Body:
    for migration in _MIGRATIONS[version - 1 :]:
        migration(body)
    return body
