"""How a stream's stored pictures are turned and stretched, to be upright and in proportion."""

from contextlib import suppress
from fractions import Fraction
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.frames import Box

MOST_ELONGATED = 10


def checked_rotate(degrees: object) -> int:
    """From 0 to 270."""
    with suppress(ValueError):
        if (angle := float(str(degrees))) in range(-270, 360, 90):
            return int(angle) % 360
    raise InputError(
        "rotate must be 0, 90, 180, 270 or -90: the degrees clockwise that make the picture upright"
    )


def checked_aspect(shape: object) -> float:
    """Width over height, from a number or from text such as "16:9"."""
    width, is_ratio, height = str(shape).replace("/", ":").partition(":")
    with suppress(ValueError, ZeroDivisionError):
        aspect = float(width) / (float(height) if is_ratio else 1)
        if 1 / MOST_ELONGATED <= aspect <= MOST_ELONGATED and float(width) > 0:
            return aspect
    raise InputError(
        f'aspect must be the width and height of the upright picture, such as "16:9" or 1.78, '
        f"from 1:{MOST_ELONGATED} to {MOST_ELONGATED}:1"
    )


class Display(NamedTuple):
    turns: int = 0
    """Quarter turns anticlockwise, from 0 to 3, as NumPy and FFmpeg count them."""
    pixel_shape: float = 1.0
    """The width of a stored pixel over its height."""

    def turned(self, width: int, height: int) -> tuple[int, int]:
        """A stored size as an upright one, or the other way."""
        return (height, width) if self.turns % 2 else (width, height)

    def size(self, width: int, height: int) -> tuple[int, int]:
        """Upright, of a stored picture. The squeezed side grows, so that no detail is lost."""
        shape = self.pixel_shape
        return self.turned(round(width * max(shape, 1)), round(height / min(shape, 1)))

    def stored_box(self, box: Box) -> Box:
        """Where this part of the upright picture is in the stored one."""
        for _ in range(self.turns):
            left, top, right, bottom = box
            box = (1 - bottom, left, 1 - top, right)
        return box


def display_of(
    size: tuple[int, int], clockwise: float, declared: Fraction | None, aspect: float | None
) -> Display:
    """`declared` is the stream's own shape of a pixel, which is ignored if it is absurd."""
    turns, (width, height) = round(-clockwise / 90) % 4, size
    if aspect:
        return Display(turns, (1 / aspect if turns % 2 else aspect) * height / width)
    shape = float(declared or 1)
    return Display(turns, shape if 1 / MOST_ELONGATED <= shape <= MOST_ELONGATED else 1.0)
