"""The pooled scorer's inner loops. Length is the last axis, so they run in vectors.

Every open window keeps two numbers for each unit: the sum of its own ticks' logits, and the mean of
those before it. A tick moves both up by one length, from one buffer into the other.
"""

import numpy as np

from stream_svp.numeric import Floats, vectorised

BEFORE, INSIDE, AFTER = range(3)

_F = np.float32
_LARGEST_LOGIT = _F(1e6)  # so that no sum overflows, whatever the model and its input
_LN_2 = _F(np.log(2))
_FAINTEST = _F(-60)


@vectorised
def score(
    logits: Floats,
    ring: Floats,
    rows: int,
    before: int,
    after: int,
    prior: Floats,
    open_windows: Floats,
    scratch: Floats,
    tables: Floats,
) -> int:
    """Add `logits` to a ring that has had `rows` rows. Returns how many tables that has filled."""
    units, filled = len(prior), 0
    for index in range(len(logits)):
        row = rows + index
        for part in range(3):
            for unit in range(units):
                logit = logits[index, part * units + unit]
                ring[row % len(ring), part, unit] = min(max(logit, -_LARGEST_LOGIT), _LARGEST_LOGIT)
        tick = row - before - after
        if tick < 0:
            continue
        earlier, later = scratch[0, :units], scratch[1, :units]
        _mean(ring, BEFORE, tick, before, earlier)
        _mean(ring, AFTER, row + 1 - after, after, later)
        old, new, table = open_windows[tick % 2], open_windows[1 - tick % 2], tables[filled]
        for unit in range(units):
            old[BEFORE, unit, 0] = earlier[unit]
            inside, shared = ring[(tick + before) % len(ring), INSIDE, unit], later[unit]
            old_sums, sums = old[INSIDE, unit], new[INSIDE, unit, 1:]
            old_means, means = old[BEFORE, unit], new[BEFORE, unit, 1:]
            shares, by_length, out = scratch[2, 1:], prior[unit, 1:], table[unit, 1:]
            for k in range(len(out)):
                sums[k] = old_sums[k] + inside
            for k in range(len(out)):
                means[k] = old_means[k]
            for k in range(len(out)):
                out[k] = sums[k] * shares[k] + means[k] + by_length[k] + shared
        _normalise(table, scratch[0], scratch[1])
        filled += 1
    return filled


@vectorised
def _mean(ring: Floats, part: int, first: int, count: int, out: Floats) -> None:
    for unit in range(len(out)):
        out[unit] = 0
    place, share = first % len(ring), _F(1 / max(count, 1))
    for _ in range(count):
        row = ring[place, part]
        for unit in range(len(out)):
            out[unit] += row[unit] * share
        place = place + 1 if place + 1 < len(ring) else 0


@vectorised
def _normalise(table: Floats, top: Floats, total: Floats) -> None:
    """Turn logits into log degrees."""
    lengths = table.shape[1] - 1
    for k in range(lengths):
        top[k], total[k] = -np.inf, 0
    for unit in range(len(table)):
        row = table[unit, 1:]
        for k in range(lengths):
            top[k] = max(top[k], row[k])
    for unit in range(len(table)):
        row = table[unit, 1:]
        for k in range(lengths):
            total[k] += _exp(max(row[k] - top[k], _FAINTEST))
    for k in range(lengths):
        top[k] += _log(total[k])
    for unit in range(len(table)):
        row = table[unit, 1:]
        for k in range(lengths):
            row[k] -= top[k]


# The C library's exp and log take one number at a time. These are good to about 3e-7.


@vectorised
def _exp(x: np.float32) -> np.float32:
    """2^n e^r, with e^r by Taylor's series and 2^n written straight into a float's exponent."""
    n = np.rint(x * (_F(1) / _LN_2))
    r = x - n * _LN_2
    tail = _F(1 / 6) + r * (_F(1 / 24) + r * (_F(1 / 120) + r * _F(1 / 720)))
    power = np.int32((np.int32(n) + 127) << 23).view(np.float32)
    return _F(power * (_F(1) + r * (_F(1) + r * (_F(1 / 2) + r * tail))))


@vectorised
def _log(x: np.float32) -> np.float32:
    """n ln 2 + ln m, for m between sqrt(1/2) and sqrt(2), with ln m by the series for artanh."""
    bits = _F(x).view(np.int32)
    n = np.int32(np.int32(bits - 0x3F3504F3) >> 23)
    m = np.int32(bits - (n << 23)).view(np.float32)
    z = (m - _F(1)) / (m + _F(1))
    series = _F(2) + z * z * (_F(2 / 3) + z * z * (_F(2 / 5) + z * z * _F(2 / 7)))
    return _F(_F(n) * _LN_2 + z * series)
