"""The text of a file that a person typed or a spreadsheet saved."""

from pathlib import Path

from bs4.dammit import UnicodeDammit

from stream_svp.errors import InputError
from stream_svp.files import read_limited

MAX_BYTES = 64 * 2**20


def read_text(path: Path, kind: str = "labels file", limit: int = MAX_BYTES) -> str:
    data = read_limited(path, limit, kind)
    text = UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup
    if not text or text.isspace():
        raise InputError(f"the {kind} {path} is empty")
    return text
