"""Files and cameras in, timed frames out. The only part of the runtime that uses PyAV."""

from stream_svp.video.decoding import Video, check_source, read_frames

__all__ = ["Video", "check_source", "read_frames"]
