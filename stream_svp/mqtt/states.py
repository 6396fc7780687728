"""Which labels are under way, as the events tell it."""

from collections import defaultdict
from typing import Any


class States:
    def __init__(self) -> None:
        self._open: dict[tuple[str, str], set[str]] = defaultdict(set)

    def after(self, event: dict[str, Any]) -> str:
        """`ON` or `OFF` for the label of a `started`, `action` or `withdrawn`."""
        under_way = self._open[event["camera"], event["label"]]
        if event["type"] == "started":
            under_way.add(event["id"])
        else:
            under_way.discard(event["id"])
        return "ON" if under_way else "OFF"
