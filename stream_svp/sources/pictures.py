"""Decoded frames, turned into pixels only when they are asked for."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import cast

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from stream_svp.frames import WHOLE, Box, resized
from stream_svp.numeric import Bytes
from stream_svp.sources.shrinking import shrink

_LUMA_FIRST = {"gray", "nv12", *(f"yuv{j}{n}p" for j in ("", "j") for n in (420, 422, 444))}


class Scalers(defaultdict[tuple[int, int, str], VideoReformatter]):
    """One for each size and pixel format: setting one up costs more than using it."""

    def __init__(self) -> None:
        super().__init__(VideoReformatter)


@dataclass(slots=True)
class DecodedFrame:
    time: float
    decoded: av.VideoFrame
    _scalers: Scalers
    live: bool = False
    _whole: dict[str, Bytes] = field(default_factory=dict)
    """At full size, by pixel format, for the regions to share."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, upright."""
        width, height = self.decoded.width, self.decoded.height
        return (height, width) if self._turns % 2 else (width, height)

    def grey(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        decoded = self.decoded
        left, top, right, bottom = box
        across, down = decoded.width, decoded.height
        large = (right - left) * across > 2 * width and (bottom - top) * down >= height
        # FFmpeg's scaler reads any format, and is quick enough for a small picture.
        if not large or decoded.rotation or (name := decoded.format.name) not in _LUMA_FIRST:
            return self._picture(width, height, box, "gray")
        full_range = decoded.color_range == ColorRange.JPEG or name.startswith(("yuvj", "gray"))
        part = (int(left * across), int(top * down), int(right * across), int(bottom * down))
        plane = decoded.planes[0]
        pixels = np.frombuffer(cast(bytes, plane), np.uint8)
        return shrink(pixels, plane.line_size, part, full_range, width, height)

    def rgb(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        return self._picture(width, height, box, "rgb24")

    @property
    def _turns(self) -> int:
        return round(self.decoded.rotation / 90) % 4  # phones record the angle, not turned pixels

    def _picture(self, width: int, height: int, box: Box, pixel_format: str) -> Bytes:
        if box == WHOLE:
            return self._converted(width, height, pixel_format, (width, height))
        if pixel_format not in self._whole:
            self._whole[pixel_format] = self._converted(*self.size, pixel_format, (0, 0))
        return resized(self._whole[pixel_format], width, height, box)

    def _converted(self, width: int, height: int, pixel_format: str, key: tuple[int, int]) -> Bytes:
        turns = self._turns
        if turns % 2:
            width, height = height, width
        small = self._scalers[*key, pixel_format].reformat(
            self.decoded, width, height, pixel_format, interpolation="AREA", threads=1
        )
        pixels = first_plane(small) if pixel_format == "gray" else small.to_ndarray()
        return cast(Bytes, np.array(np.rot90(pixels, turns) if turns else pixels, order="C"))


def first_plane(frame: av.VideoFrame) -> Bytes:
    """Its bytes, not copied: the brightness, in the formats that cameras use."""
    plane = frame.planes[0]
    rows = np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, -1)
    return rows[:, : plane.width]
