"""A link from the page to each video, or to a copy if browsers cannot play the original."""

import hashlib
import os
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from stream_svp.exports.drawing import encode, even_size
from stream_svp.sources import Source, frames_of
from stream_svp.sources.pictures import DecodedFrame
from stream_svp.sources.stream import Stream
from svp_trainer.runner import Runner

_CODECS = {"h264": (".mp4", ".m4v", ".mov"), "vp8": (".webm",), "vp9": (".webm", ".mp4")}


def playable(
    videos: Sequence[Path], page: Path, rate: float | None, runner: Runner
) -> dict[Path, str | None]:
    """The URL of each video, relative to the page. An array has no picture, so it gets None."""
    folder = page.with_name(f"{page.stem}-videos")
    shown = {video: video for video in videos if not Source(str(video)).is_array}
    copies = [(video, folder / _copy_name(video)) for video in shown if not _plays(video, rate)]
    if copies:
        folder.mkdir(exist_ok=True)
        runner.map("Copying videos for the browser", partial(_copy, rate), copies)
    links = {
        video: quote(os.fsencode(os.path.relpath(target.resolve(), page.resolve().parent)))
        for video, target in (shown | dict(copies)).items()
    }
    return {video: links.get(video) for video in videos}


def _plays(video: Path, rate: float | None) -> bool:
    with closing(Stream(Source(str(video), rate))) as stream:
        decoder = stream.video.codec_context
        usual = decoder.pix_fmt in ("yuv420p", "yuvj420p")
        # A browser counts from the file's zero, and we from its first frame.
        late = (stream.video.start_time or 0) * (stream.video.time_base or 0) > 0.2
        return usual and not late and video.suffix.lower() in _CODECS.get(decoder.name, ())


def _copy_name(video: Path) -> str:
    return f"{hashlib.sha256(os.fsencode(video.resolve())).hexdigest()[:12]}.mp4"


def _copy(rate: float | None, job: tuple[Path, Path]) -> None:
    video, copy = job
    frames = (
        frame for frame in frames_of(Source(str(video), rate)) if isinstance(frame, DecodedFrame)
    )
    first = next(frames)
    size = even_size(first.size, 160, 640)
    encode(copy, ((frame.time, frame.rgb(*size)) for frame in chain([first], frames)))
