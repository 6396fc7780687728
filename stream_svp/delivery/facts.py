"""The key-value store: small things to remember across restarts, such as paused cameras."""

from collections.abc import Callable
from typing import Any

import msgpack


class Facts:
    def __init__(self, packed: dict[str, bytes], commit: Callable[[], None]) -> None:
        self.changed: set[str] = set()
        """Those that have yet to reach the disk."""
        self._packed = packed
        self._commit = commit

    def get(self, name: str) -> Any:
        """A copy, or None."""
        return msgpack.unpackb(self._packed[name]) if name in self._packed else None

    def set(self, name: str, value: object) -> None:
        packed = msgpack.packb(value)
        if self._packed.get(name) != packed:
            self._packed[name] = packed
            self.changed.add(name)
            self._commit()
