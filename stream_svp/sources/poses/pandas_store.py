"""DeepLabCut's HDF5: one pandas table, in the `table` or the `fixed` layout."""

import io
import pickle
from typing import Any

import h5py  # type: ignore[import-untyped]
import numpy as np

from stream_svp.errors import InputError
from stream_svp.sources.poses.datasets import text, texts, whole
from stream_svp.sources.poses.tracking import HAND_LABELLED, Numbers, Tracking, from_columns

Block = tuple[list[tuple[str, ...]], Numbers]
"""Columns of one type: their names, and their values by row."""


def read_deeplabcut(group: h5py.Group) -> Tracking:
    frames, blocks = _table(group) if "table" in group else _fixed(group)
    columns = [column for names, _ in blocks for column in names]
    return from_columns(columns, frames, np.hstack([values for _, values in blocks]))


def _table(group: h5py.Group) -> tuple[Numbers, list[Block]]:
    if text(group.attrs["table_type"]) != "appendable_frame":
        raise InputError(HAND_LABELLED)
    rows, attributes = whole(group, "table"), group["table"].attrs
    blocks = [
        ([tuple(map(text, name)) for name in _unpickled(attributes[f"{field}_kind"])], rows[field])
        for field in _unpickled(group.attrs["values_cols"])
    ]
    return rows["index"], blocks


def _fixed(group: h5py.Group) -> tuple[Numbers, list[Block]]:
    if "axis1" not in group:
        raise InputError(HAND_LABELLED)
    blocks = []
    for number in range(int(group.attrs["nblocks"])):
        items, levels = f"block{number}_items", []
        for level in range(int(group.attrs.get(f"{items}_nlevels", 0))):
            names = texts(group, f"{items}_level{level}")
            levels.append([names[code] for code in whole(group, f"{items}_label{level}")])
        blocks.append((list(zip(*levels, strict=True)), whole(group, f"block{number}_values")))
    return whole(group, "axis1"), blocks


class _NamesUnpickler(pickle.Unpickler):
    """Builds lists, tuples and text. It imports nothing, so a file has nothing that it can call."""

    def find_class(self, module: str, name: str) -> Any:
        # Names that came from a NumPy array are pickled as NumPy's scalars.
        if name in _STAND_INS:
            return _STAND_INS[name]
        raise InputError(f"its column names hold a Python object ({module}.{name}), never loaded")


class _Ignored:
    def __init__(self, *arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        pass


_STAND_INS = {
    "dtype": _Ignored,
    "encode": lambda characters, _: characters.encode("latin-1"),
    "scalar": lambda _, data: data.decode("utf-32-le"),
}


def _unpickled(attribute: bytes) -> Any:
    return _NamesUnpickler(io.BytesIO(attribute), encoding="utf-8").load()
