"""How long a recording is, for labels that do not say, found without decoding its pictures."""

from pathlib import Path

import av
import numpy as np

from stream_svp.errors import InputError
from stream_svp.for_trainer.media import Source, frames_of, open_container
from stream_svp.numeric import Doubles
from svp_trainer.annotations.folders import CONTAINERS


def has_timestamps(recording: Path) -> bool:
    return recording.suffix.lower() in CONTAINERS


def stated_length(video: Path) -> float:
    """The seconds that the container says. Zero if it does not say."""
    try:
        with open_container(str(video.absolute())) as container:
            return (container.duration or 0) / av.time_base
    except av.FFmpegError:
        return 0


def array_shape(recording: Path) -> tuple[int, ...]:
    """Empty unless this is a `.npy` array that can be read."""
    try:
        return tuple(np.lib.format.open_memmap(recording, mode="r").shape)
    except (OSError, ValueError):
        return ()


def frame_edges(recording: Path, rate: float | None) -> Doubles:
    """When each frame begins, and then when the last ends. `rate` is for one with no timestamps."""
    if not has_timestamps(recording):
        assert rate
        shape = array_shape(recording)
        count = shape[0] if shape else sum(1 for _ in frames_of(Source(str(recording), rate)))
        return np.arange(count + 1, dtype=float) / rate
    times = np.sort(_timestamps(recording))
    if len(times) < 2:
        raise InputError(f"cannot read {recording}: it has no video with timestamps")
    times -= times[0]
    return np.append(times, 2 * times[-1] - times[-2])


def _timestamps(video: Path) -> list[float]:
    try:
        with open_container(str(video.absolute())) as container:
            stream = container.streams.best("video")
            return [
                float(stamp * packet.time_base)
                for packet in (container.demux(stream) if stream else ())
                if packet.size and packet.time_base and not packet.is_discard
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None
            ]
    except av.FFmpegError as error:
        raise InputError(f"cannot read {video}: {error.strerror}") from None
