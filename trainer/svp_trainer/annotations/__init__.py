"""Annotation files in, labelled intervals out."""

from pathlib import Path

from stream_svp.files import read_text
from svp_trainer.annotations import activitynet, sheet, thumos
from svp_trainer.annotations.gathering import gather
from svp_trainer.annotations.records import Annotations, Clip, Interval

__all__ = ["Annotations", "Clip", "Interval", "read_annotations"]


def read_annotations(path: Path) -> Annotations:
    """Read a labels table, ActivityNet-style JSON, or one or a folder of THUMOS's class files."""
    if path.is_dir():
        return gather(path, thumos.rows_of_folder(path))
    text = read_text(path, 2**26, "labels file")
    if path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
        return gather(path, activitynet.rows(path, text))
    if thumos.recognises(path, text):
        return gather(path, thumos.rows_of_class(path))
    return gather(path, sheet.rows(path, text))
