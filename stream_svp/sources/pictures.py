"""Decoded frames, turned into pixels only when they are asked for."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import cast

import av
import numpy as np
from av.video.reformatter import ColorRange, VideoReformatter

from stream_svp.frames import WHOLE, Box, resized
from stream_svp.numeric import Bytes
from stream_svp.sources.display import Display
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
    display: Display
    _scalers: Scalers
    live: bool = False
    _whole: dict[str, Bytes] = field(default_factory=dict)
    """As stored, by pixel format, for the regions to share."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, upright and in proportion."""
        return self.display.size(self.decoded.width, self.decoded.height)

    @property
    def image(self) -> Bytes:
        """The upright picture, as RGB of shape (H, W, 3). Each use makes a new array."""
        return self.rgb(*self.size)

    def grey(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        return self._upright(width, height, box, "gray")

    def rgb(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        return self._upright(width, height, box, "rgb24")

    def _upright(self, width: int, height: int, box: Box, pixel_format: str) -> Bytes:
        """It is cut out and shrunk first, so that few pixels are left to turn."""
        display = self.display
        if not display.turns:
            return self._stored(width, height, box, pixel_format)
        pixels = self._stored(*display.turned(width, height), display.stored_box(box), pixel_format)
        return np.ascontiguousarray(np.rot90(pixels, display.turns))

    def _stored(self, width: int, height: int, box: Box, pixel_format: str) -> Bytes:
        decoded = self.decoded
        left, top, right, bottom = box
        across, down = decoded.width, decoded.height
        large = (right - left) * across > 2 * width and (bottom - top) * down >= height
        # FFmpeg's scaler reads any format, and is quick enough for a small picture.
        if large and pixel_format == "gray" and (name := decoded.format.name) in _LUMA_FIRST:
            full_range = decoded.color_range == ColorRange.JPEG or name.startswith(("yuvj", "gray"))
            part = (int(left * across), int(top * down), int(right * across), int(bottom * down))
            plane = decoded.planes[0]
            pixels = np.frombuffer(cast(bytes, plane), np.uint8)
            return shrink(pixels, plane.line_size, part, full_range, width, height)
        if box == WHOLE:
            return self._converted(width, height, pixel_format, (width, height))
        if pixel_format not in self._whole:
            self._whole[pixel_format] = self._converted(across, down, pixel_format, (0, 0))
        return resized(self._whole[pixel_format], width, height, box)

    def _converted(self, width: int, height: int, pixel_format: str, key: tuple[int, int]) -> Bytes:
        small = self._scalers[*key, pixel_format].reformat(
            self.decoded, width, height, pixel_format, interpolation="AREA", threads=1
        )
        pixels = first_plane(small) if pixel_format == "gray" else small.to_ndarray()
        return cast(Bytes, np.array(pixels, order="C"))


def first_plane(frame: av.VideoFrame) -> Bytes:
    """Its bytes, not copied: the brightness, in the formats that cameras use."""
    plane = frame.planes[0]
    rows = np.frombuffer(cast(bytes, plane), np.uint8).reshape(plane.height, -1)
    return rows[:, : plane.width]
