"""Recognise actions and their steps in video, as it arrives.

parser = Parser(Model.load("door.svp"))
for frame in read_frames("lobby.mp4"):
    for event in parser.push(frame):
        print(event)
print(parser.finish())
"""

from importlib import import_module
from typing import TYPE_CHECKING

from stream_svp.errors import InputError, SourceError, SvpError
from stream_svp.events import Action, Alarm, Cleared, Event, Gap, Segment, Started, Step, Withdrawn

if TYPE_CHECKING:
    from stream_svp.exports.alarm_parser import AlarmParser
    from stream_svp.features.view import View
    from stream_svp.frames import Frame, ImageFrame, PoseFrame, PoseLayout, VectorFrame
    from stream_svp.model import Model
    from stream_svp.parser import Parser
    from stream_svp.sources import read_frames

__all__ = [
    "Action",
    "Alarm",
    "AlarmParser",
    "Cleared",
    "Event",
    "Frame",
    "Gap",
    "ImageFrame",
    "InputError",
    "Model",
    "Parser",
    "PoseFrame",
    "PoseLayout",
    "Segment",
    "SourceError",
    "Started",
    "Step",
    "SvpError",
    "VectorFrame",
    "View",
    "Withdrawn",
    "read_frames",
]

# Imported on first use: Numba and FFmpeg take most of a second, which `--help` should not pay.
_HOMES = {
    "AlarmParser": "exports.alarm_parser",
    "Frame": "frames",
    "ImageFrame": "frames",
    "Model": "model",
    "Parser": "parser",
    "PoseFrame": "frames",
    "PoseLayout": "frames",
    "VectorFrame": "frames",
    "View": "features.view",
    "read_frames": "sources",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
