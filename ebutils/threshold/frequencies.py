"""The frequency table N_x, which is all that a rule needs of the past counts."""

import numpy as np
from numpy.typing import ArrayLike

from ebutils._inputs import MAX_COUNT, Ints, as_column, as_counts, same_length

# np.bincount is the fast way, but its memory grows with the largest count.
DENSE_COUNTS = 2**16
# A block this long stays in the cache while it is checked and counted.
BLOCK = 2**17


def frequency_table(
    counts: ArrayLike, frequencies: ArrayLike | None = None
) -> tuple[Ints, Ints]:
    """The distinct counts in increasing order, and how often each occurs (> 0)."""
    column = as_column(counts, "counts")
    if frequencies is None:
        return _tabulate(column)
    times = as_counts(as_column(frequencies, "frequencies"), "frequencies")
    same_length(counts=column, frequencies=times)
    if not 0 < times.sum(dtype=float) <= MAX_COUNT:
        raise ValueError("frequencies must have a sum from 1 to 2**53")
    return _merge(as_counts(column, "counts"), times)


def _merge(values: Ints, times: Ints) -> tuple[Ints, Ints]:
    distinct, index = np.unique(values[times > 0], return_inverse=True)
    return distinct, np.bincount(index, times[times > 0]).astype(np.int64)


def _tabulate(column: np.ndarray) -> tuple[Ints, Ints]:
    values, times = [], []
    for start in range(0, len(column), BLOCK):
        block = as_counts(column[start : start + BLOCK], "counts", offset=start)
        if block.max() >= DENSE_COUNTS:
            large = block >= DENSE_COUNTS
            values.append(block[large])
            times.append(np.ones_like(values[-1]))
            block = block[~large]
        tally = np.bincount(block)
        values.append(np.flatnonzero(tally))
        times.append(tally[values[-1]])
    return _merge(np.concatenate(values), np.concatenate(times))


def distinct_counts(x: ArrayLike) -> tuple[Ints, Ints]:
    """The distinct counts in `x`, and indices into them with the shape of `x`."""
    counts = as_counts(x, "x")
    if counts.max(initial=0) >= DENSE_COUNTS:
        distinct = np.unique(counts)
        return distinct, np.searchsorted(distinct, counts)
    seen = np.bincount(counts.ravel()) > 0
    return np.flatnonzero(seen), (np.cumsum(seen) - 1)[counts]
