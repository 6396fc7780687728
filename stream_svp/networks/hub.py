"""Download a part of one safetensors file from its maker's pages on Hugging Face, and read it."""

import json
import os
import ssl
from collections.abc import Iterator, Mapping
from http.client import HTTPException
from pathlib import Path
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import numpy as np
from rich.console import Console
from rich.progress import DownloadColumn, Progress

from stream_svp.errors import SvpError
from stream_svp.numeric import Floats

_HUB = "https://huggingface.co"
_LENGTH = 8  # bytes, which give the length of the header
_LONGEST_HEADER = 1 << 20
_BLOCK = 1 << 20
_TIMEOUT = 30  # seconds
_MOST_BREAKS = 3  # in a row, with nothing gained


class Weights(NamedTuple):
    repository: str
    revision: str
    prefix: str
    """Of the tensors that are wanted, which must lie side by side."""

    def download(self, checksums: Mapping[str, str], folder: Path) -> None:
        """As a safetensors file of their own, in which their names lack the prefix."""
        if os.environ.get("HF_HUB_OFFLINE", "").upper() in ("1", "ON", "YES", "TRUE"):
            raise SvpError("HF_HUB_OFFLINE forbids it")
        tensors, start, size = self._wanted()
        header, (name,) = json.dumps(tensors, sort_keys=True).encode(), checksums
        console = Console(stderr=True)
        columns = (*Progress.get_default_columns(), DownloadColumn())
        bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
        with (folder / name).open("wb") as file, bar:
            file.write(len(header).to_bytes(_LENGTH, "little") + header)
            task = bar.add_task("Fetching", total=size)
            for block in self._blocks(start, start + size):
                bar.advance(task, file.write(block))

    def _wanted(self) -> tuple[dict[str, object], int, int]:
        """The new file's header, and where its tensors start in the maker's, and their size."""
        length = int.from_bytes(b"".join(self._blocks(0, _LENGTH)), "little")
        try:
            header = b"".join(self._blocks(_LENGTH, _LENGTH + min(length, _LONGEST_HEADER)))
            tensors = {
                name.removeprefix(self.prefix): entry
                for name, entry in json.loads(header).items()
                if name.startswith(self.prefix)
            }
            edges = [edge for entry in tensors.values() for edge in entry["data_offsets"]]
            first, last = min(edges), max(edges)
        except (ValueError, LookupError, AttributeError):
            raise SvpError("what came is not a file of weights") from None
        for entry in tensors.values():
            entry["data_offsets"] = [edge - first for edge in entry["data_offsets"]]
        return tensors, _LENGTH + length + first, last - first

    def _blocks(self, start: int, end: int) -> Iterator[bytes]:
        """After a break, it goes on from where it was."""
        hub = os.environ.get("HF_ENDPOINT", _HUB).rstrip("/")
        url, breaks = f"{hub}/{self.repository}/resolve/{self.revision}/model.safetensors", 0
        while start < end:
            cause, breaks = "the download keeps breaking off", breaks + 1
            try:
                request = Request(url, headers={"Range": f"bytes={start}-{end - 1}"})
                with urlopen(request, timeout=_TIMEOUT) as answer:
                    if answer.status != 206:
                        raise SvpError("the server, or a proxy, will not send a part of a file")
                    while block := answer.read(min(_BLOCK, end - start)):
                        start, breaks = start + len(block), 0
                        yield block
            except (OSError, HTTPException, ValueError) as error:
                cause = _cause_of(error)
            if breaks == _MOST_BREAKS:
                raise SvpError(cause)


def _cause_of(error: Exception) -> str:
    """Its own words are not shown, since a mirror's URL may hold a password."""
    if isinstance(error, HTTPError):
        return f"Hugging Face answered with the status {error.code}"
    if isinstance(getattr(error, "reason", None), ssl.SSLCertVerificationError):
        return "the certificate of Hugging Face, or of a proxy, is not trusted"
    return "Hugging Face could not be reached; check the network and the proxy"


def read_weights(path: Path) -> dict[str, Floats]:
    """Of a file whose checksum is right. They are mapped, so they take no memory of their own."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(_LENGTH), "little")
        tensors = json.loads(file.read(length))
    content = np.memmap(path, np.uint8, "r", _LENGTH + length)
    return {
        name: content[slice(*entry["data_offsets"])].view("<f4").reshape(entry["shape"])
        for name, entry in tensors.items()
    }
