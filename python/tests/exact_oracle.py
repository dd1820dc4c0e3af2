"""The exact rule in fractions, and data on which any rounding along the way would show."""

import math
from fractions import Fraction

import numpy as np


def accumulator(dtype):
    return np.float64 if dtype == np.float64 else np.float32


def rounded_sum(addends):
    """Of a vector in its accumulator. None stands for a sum of zero."""
    kind, numbers = addends.dtype.type, addends.tolist()
    if others := [x for x in numbers if not math.isfinite(x)]:
        return kind(math.nan if math.isnan(sum(others)) else others[0])
    total, info = sum(map(Fraction, numbers)), np.finfo(kind)
    if not total:
        return None
    smallest = Fraction(float(info.smallest_subnormal))
    steps = int(abs(total) / smallest)
    dropped = max(steps.bit_length() - info.nmant - 1, 0)
    size = (round(Fraction(steps, 1 << dropped)) << dropped) * smallest
    size = math.inf if size > Fraction(float(info.max)) else float(size)
    return kind(size if total > 0 else -size)


def exact_scatter(addends, index, size, start=None, alpha=1, is_mean=False):
    """Along the first axis, with entries out of range skipped."""
    wide = accumulator(addends.dtype)
    out = np.zeros((size, *addends.shape[1:]), addends.dtype) if start is None else start.copy()
    with np.errstate(all="ignore"):
        for row, *column in np.ndindex(out.shape):
            own, at = addends[(index == row, *column)].astype(wide), (row, *column)
            if (total := rounded_sum(own)) is not None:
                total = total / wide(len(own)) if is_mean else wide(alpha) * total
                total = total if start is None else wide(start[at]) + total
                out[at] = np.nan if np.isnan(total) else total
    return out


def _binades(rng, shape, dtype, low, high):
    signs = rng.choice([-1, 1], shape)
    return np.ldexp(signs * rng.uniform(1, 1.99, shape), rng.integers(low, high, shape)).astype(
        dtype
    )


def cancelling(rng, entries, width, size, dtype=np.float32):
    """An index and values, of which two thirds are large and cancel. No sum leaves the range."""
    third, top = entries // 3, 10 if dtype == np.float16 else 50
    index, large = rng.integers(0, size, entries), _binades(rng, (third, width), dtype, 0, top)
    values = _binades(rng, (entries, width), dtype, -12, 2)
    values[: 2 * third], index[third : 2 * third] = np.concatenate([large, -large]), index[:third]
    order = rng.permutation(entries)
    return index[order], values[order]


def hard(rng, entries, width, size, dtype):
    """As `cancelling`, but each column has its own way to defeat a shortcut."""
    index, values = rng.integers(0, size, entries), np.empty((entries, width), dtype)
    ranges = {"float16": (-24, 16), "bfloat16": (-133, 128), "float32": (-149, 128)}
    low, high = ranges.get(np.dtype(dtype).name, (-1074, 1024))
    bits, third = np.finfo(accumulator(dtype)).nmant + 1, entries // 3
    index[third : 2 * third] = index[:third]
    for column in values.T:
        way = rng.integers(6)
        spans = [(low, high), (low, low + 4), (high - 1, high), (-2, 2), (-2, 2), (0, 1)]
        column[:] = _binades(rng, entries, dtype, *spans[way])
        if way == 1:  # the whole range cancels, down to subnormals
            column[:third] = _binades(rng, third, dtype, low, high)
        elif way == 3:  # an outlier, or what is not finite
            column[rng.integers(entries, size=2)] = rng.choice(
                [np.inf, -np.inf, np.nan, 2.0 ** (high - 2), 2.0**low, -0.0], 2
            )
        elif way == 5:  # ties, which the smallest number may break
            ties = [2.0**10, 2.0 ** (10 - bits), 2.0**low, -(2.0**low), 0]
            column[2 * third :] = rng.choice(ties, entries - 2 * third)
        if way in (1, 2, 5):
            column[third : 2 * third] = -column[:third]
    order = rng.permutation(entries)
    return index[order], values[order]
