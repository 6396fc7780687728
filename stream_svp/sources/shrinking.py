"""Average a luma plane down to a small picture, reading each pixel once.

FFmpeg's scaler takes longer, and cannot crop.
"""

import numpy as np

from stream_svp.numeric import Bytes, Floats, compiled, vectorised

_BLACK, _WHITE = 16, 235  # of video that is not full range


@compiled
def shrink(
    pixels: Bytes,
    stride: int,
    part: tuple[int, int, int, int],
    full_range: bool,
    width: int,
    height: int,
) -> Bytes:
    """`part` is left, top, right and bottom, in pixels, and no smaller than the result."""
    left, top, right, bottom = part
    picture = np.empty((height, width), np.uint8)
    lines = np.zeros((2, right - left + 2), np.float32)
    halvings, across = 0, right - left
    while across % (2 * width) == 0:
        halvings, across = halvings + 1, across // 2
    edges = np.empty(width + 1, np.float32)
    for x in range(width + 1):  # an expression of arrays takes long to compile
        edges[x] = x * across / width

    tall = (bottom - top) / height
    gain = 1 if full_range else 255 / (_WHITE - _BLACK)
    scale = np.float32(gain * width / (right - left) / tall)
    offset = np.float32(0.5 - (0 if full_range else gain * _BLACK))
    for y in range(height):
        line, spare = lines[0, : right - left], lines[1]
        _sum_rows(
            pixels[top * stride + left :], stride, y * tall, (y + 1) * tall, bottom - top, line
        )
        for turn in range(halvings):  # pairs add up in vectors, and uneven shares do not
            _halve(line, spare)
            line, spare = spare[: len(line) // 2], lines[turn % 2]
        if across != width:
            line = _share_out(line, edges, spare)
        _round(line, scale, offset, picture[y])
    return picture


@vectorised
def _sum_rows(pixels: Bytes, stride: int, start: float, end: float, rows: int, out: Floats) -> None:
    """The rows at either end count in part."""
    first, last = int(start), min(int(np.ceil(end)), rows) - 1
    head, tail = pixels[first * stride :], pixels[last * stride :]
    head_share = np.float32(first + 1 - start if last > first else 0)
    tail_share = np.float32(end - max(last, start))
    for x in range(len(out)):
        out[x] = head_share * np.float32(head[x]) + tail_share * np.float32(tail[x])
    for y in range(first + 1, last):
        row = pixels[y * stride :]
        for x in range(len(out)):
            out[x] += np.float32(row[x])


@vectorised
def _halve(line: Floats, out: Floats) -> None:
    for x in range(len(line) // 2):
        out[x] = line[2 * x] + line[2 * x + 1]


@compiled
def _share_out(line: Floats, edges: Floats, out: Floats) -> Floats:
    total = before = np.float32(0)
    passed = 0
    for x in range(len(edges) - 1):
        whole = min(int(edges[x + 1]), len(line) - 1)
        while passed < whole:
            total, passed = total + line[passed], passed + 1
        upto = total + (edges[x + 1] - np.float32(whole)) * line[whole]
        out[x], before = upto - before, upto
    return out


@vectorised
def _round(line: Floats, scale: np.float32, offset: np.float32, out: Bytes) -> None:
    for x in range(len(out)):
        out[x] = np.int32(min(max(line[x] * scale + offset, np.float32(0)), np.float32(255)))
