"""Where the foreground is, what shape it has, and how it moves, in a few numbers."""

import numpy as np

from stream_svp.numeric import Floats, compiled, vectorised

_MOMENTS, _GRID, _FOLDED, _RINGS, _FLOW = 12, 5, 3, 5, 14
_PER_MAP = _MOMENTS + _GRID**2 + _FOLDED**2 + _RINGS
SHAPE_WIDTH = 3 * _PER_MAP + _FLOW
FOREGROUND_MASS, MOVED_MASS = 0, 2 * _PER_MAP
"""Places among the values."""

_GRID_CELL = 4.0  # pixels of the coarse picture
_LEAST_MASS = 2.0  # pixels; pulls the moments of a nearly empty map towards zero


@compiled
def describe_shape(
    foreground: Floats, fresh: Floats, moved: Floats, flow: Floats, values: Floats
) -> None:
    """Describe what differs from the scene, from the last moments and from the last picture."""
    values[:SHAPE_WIDTH] = 0
    pose = _describe_map(foreground, values[:_PER_MAP])
    _describe_map(fresh, values[_PER_MAP : 2 * _PER_MAP])
    _describe_map(moved, values[2 * _PER_MAP : 3 * _PER_MAP])
    if not _is_empty(moved):
        _describe_flow(moved, flow, pose, values[3 * _PER_MAP :])


@vectorised
def _is_empty(weights: Floats) -> bool:
    total = np.float32(0)
    for y in range(len(weights)):
        row = weights[y]
        for x in range(len(row)):
            total += row[x]
    return bool(total == 0)


@compiled
def _describe_map(weights: Floats, out: Floats) -> tuple[float, float, float, float]:
    """Fill `out`, and return the centroid and the direction of the long axis."""
    height, width = weights.shape
    middle_x, middle_y = (width - 1) / 2, (height - 1) / 2
    if _is_empty(weights):
        return middle_x, middle_y, 1.0, 0.0
    mass = sum_x = sum_y = at_edge = 0.0
    for y in range(height):
        for x in range(width):
            if weights[y, x] == 0:
                continue
            mass += weights[y, x]
            sum_x += weights[y, x] * x
            sum_y += weights[y, x] * y
            at_edge += weights[y, x] * (min(x, y, width - 1 - x, height - 1 - y) < 2)
    centre_x, centre_y, share = sum_x / mass, sum_y / mass, 1 / (mass + _LEAST_MASS)

    xx = xy = yy = 0.0
    for y in range(height):
        for x in range(width):
            if weights[y, x] == 0:
                continue
            xx += share * weights[y, x] * (x - centre_x) ** 2
            xy += share * weights[y, x] * (x - centre_x) * (y - centre_y)
            yy += share * weights[y, x] * (y - centre_y) ** 2
    spread = np.hypot((xx - yy) / 2, xy)
    long, short = np.sqrt((xx + yy) / 2 + spread), np.sqrt(max((xx + yy) / 2 - spread, 0))
    angle = np.arctan2(2 * xy, xx - yy) / 2
    cos, sin = np.cos(angle), np.sin(angle)
    off_x, off_y = (centre_x - middle_x) * mass * share, (centre_y - middle_y) * mass * share

    out[0], out[1], out[2], out[3] = np.sqrt(mass), off_x, off_y, np.hypot(off_x, off_y)
    out[4], out[5], out[6] = np.sqrt(xx), np.sqrt(yy), xy / (xx + yy + 1)
    out[7], out[8], out[9] = long, short, (long - short) / (long + short + 1)
    out[10], out[11] = mass / (long * short + 4), at_edge * share

    # Three views of the silhouette about its centroid: as seen, turned onto its axes, and in rings.
    grid = out[_MOMENTS:]
    folded = grid[_GRID**2 :]
    rings = folded[_FOLDED**2 :]
    for y in range(height):
        for x in range(width):
            if weights[y, x] == 0:
                continue
            dx, dy = (x - centre_x) / _GRID_CELL, (y - centre_y) / _GRID_CELL
            if max(abs(dx), abs(dy)) < _GRID / 2:
                grid[int(dy + _GRID / 2) * _GRID + int(dx + _GRID / 2)] += weights[y, x]
            along = min(int(abs(dx * cos + dy * sin)), _FOLDED - 1)
            across = min(int(2 * abs(dy * cos - dx * sin)), _FOLDED - 1)
            folded[along * _FOLDED + across] += weights[y, x]
            rings[min(int(1.5 * np.sqrt(dx * dx + dy * dy)), _RINGS - 1)] += weights[y, x]
    for index in range(len(grid)):
        grid[index] = np.sqrt(grid[index])
    return centre_x, centre_y, cos, sin


@compiled
def _describe_flow(
    moved: Floats, flow: Floats, pose: tuple[float, float, float, float], out: Floats
) -> None:
    centre_x, centre_y, cos, sin = pose
    mass = _LEAST_MASS
    mean_u = mean_v = speed = 0.0
    for y in range(moved.shape[0]):
        for x in range(moved.shape[1]):
            if moved[y, x] == 0:
                continue
            weight, u, v = moved[y, x], flow[y, x, 0], flow[y, x, 1]
            mass += weight
            mean_u += weight * u
            mean_v += weight * v
            speed += weight * np.sqrt(u * u + v * v)
    mean_u, mean_v, speed = mean_u / mass, mean_v / mass, speed / mass

    outward = stretch = widen = turn = strain_x = strain_y = scatter = 0.0
    for y in range(moved.shape[0]):
        for x in range(moved.shape[1]):
            if moved[y, x] == 0:
                continue
            dx, dy, u, v = x - centre_x, y - centre_y, flow[y, x, 0], flow[y, x, 1]
            weight = moved[y, x] / mass / (np.sqrt(dx * dx + dy * dy) + 1)
            outward += weight * (u * dx + v * dy)
            stretch += weight * (u * cos + v * sin) * (dx * cos + dy * sin)
            widen += weight * (v * cos - u * sin) * (dy * cos - dx * sin)
            u, v = u - mean_u, v - mean_v
            turn += weight * (v * dx - u * dy)
            strain_x += weight * u * dx
            strain_y += weight * v * dy
            scatter += moved[y, x] / mass * np.sqrt(u * u + v * v)

    drift = np.hypot(mean_u, mean_v)
    along, across = abs(mean_u * cos + mean_v * sin), abs(mean_v * cos - mean_u * sin)
    values = (mean_u, mean_v, speed, drift, along, across, outward, stretch, widen)
    for index, value in enumerate((*values, abs(turn), strain_x, strain_y, scatter)):
        out[index] = np.arcsinh(2 * value)  # a fall is tens of times faster than a fidget
    out[13] = drift / (speed + 0.1)
