"""Annotation files in, labelled intervals out."""

from pathlib import Path

from stream_svp.files import read_limited
from svp_trainer.annotations.records import Annotations, Clip, Interval
from svp_trainer.annotations.sheet import read_sheet
from svp_trainer.annotations.tables import decode

__all__ = ["Annotations", "Clip", "Interval", "read_annotations"]

MAX_BYTES = 64 * 2**20


def read_annotations(path: Path) -> Annotations:
    return read_sheet(path, decode(path, read_limited(path, MAX_BYTES, "labels file")))
