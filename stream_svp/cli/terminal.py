"""Tables in which a user's text stays text."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table


def new_console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def new_table(*texts: str, numeric: Sequence[str] = ()) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in texts:
        table.add_column(title, overflow="fold")
    for title in numeric:
        table.add_column(title, justify="right", no_wrap=True)
    return table


def printable(text: str) -> str:
    """So that a stranger's text cannot steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
