"""The text of a file that a person typed or a spreadsheet saved."""

from pathlib import Path

import charset_normalizer

from stream_svp.errors import InputError
from stream_svp.files import read_limited

MAX_BYTES = 64 * 2**20


def read_text(path: Path, kind: str = "labels file", limit: int = MAX_BYTES) -> str:
    data, encodings = read_limited(path, limit, kind), ["utf_8", "utf_16", "cp1252"]
    text = charset_normalizer.from_bytes(data, cp_isolation=encodings, threshold=1).best()
    if text is None:
        raise InputError(f"{path} is not text that can be read; save it as plain text in UTF-8")
    return str(text)
