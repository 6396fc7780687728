"""Reading, saving and drawing video, and the daemon's clips."""

from stream_svp.clips.coding import Coding, clip_path, clip_stem, suffix_for, write_clip
from stream_svp.clips.folder import (
    RECENT,
    ClipNote,
    clips_in,
    delete_clip,
    is_guess,
    note_of,
    note_path,
)
from stream_svp.clips.packets import MAX_BYTES, HeldVideo
from stream_svp.clips.record import Recorder
from stream_svp.delivery.backoff import Backoff
from stream_svp.exports.drawing import encode, even_size, write_text
from stream_svp.exports.palette import BACKGROUND, Colour, Palette
from stream_svp.sources import Feed, Source, frames_of, open_feed, read_frames
from stream_svp.sources.arrays import ArrayFile
from stream_svp.sources.demuxing import Packet, open_container
from stream_svp.sources.live import LiveCamera, LiveOptions, Pause
from stream_svp.sources.pictures import DecodedFrame, Scalers
from stream_svp.sources.poses import PoseFile
from stream_svp.sources.poses.text import has_pose_header
from stream_svp.sources.recording import Recording, timeline_of
from stream_svp.sources.source import POSE_FILES, LoginRefused
from stream_svp.sources.stream import Stream

__all__ = [
    "BACKGROUND",
    "MAX_BYTES",
    "POSE_FILES",
    "RECENT",
    "ArrayFile",
    "Backoff",
    "ClipNote",
    "Coding",
    "Colour",
    "DecodedFrame",
    "Feed",
    "HeldVideo",
    "LiveCamera",
    "LiveOptions",
    "LoginRefused",
    "Packet",
    "Palette",
    "Pause",
    "PoseFile",
    "Recorder",
    "Recording",
    "Scalers",
    "Source",
    "Stream",
    "clip_path",
    "clip_stem",
    "clips_in",
    "delete_clip",
    "encode",
    "even_size",
    "frames_of",
    "has_pose_header",
    "is_guess",
    "note_of",
    "note_path",
    "open_container",
    "open_feed",
    "read_frames",
    "suffix_for",
    "timeline_of",
    "write_clip",
    "write_text",
]
