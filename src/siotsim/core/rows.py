"""Lists of uneven length, as kernels take them."""

from typing import NamedTuple

import numpy as np

from siotsim.core.arrays import Array
from siotsim.core.compiler import kernel, slice_kernel


class Rows(NamedTuple):
    """The items of owner i are `items[starts[i] : starts[i + 1]]`."""

    starts: Array
    items: Array


def rows_by(owners: Array, items: Array, count: int) -> Rows:
    """`items` dealt to `count` owners, in the order in which they come."""
    starts = np.concatenate([[0], np.cumsum(np.bincount(owners, minlength=count))])
    return Rows(starts, items.take(stable_order(owners)))


def stable_order(owners: Array) -> Array:
    """A stable argsort of numbers below 2³¹. A plain sort of packed keys is five times as fast."""
    keys = owners.astype(np.int64) << 32 | np.arange(len(owners))
    keys.sort()
    return keys & 0xFFFFFFFF


def each_item(rows: Rows, owners: Array) -> tuple[Array, Array]:
    """All the items of each of `owners`: for each, its owner's place in `owners`, and the item."""
    counts = np.diff(rows.starts)[owners]
    place = np.repeat(np.arange(len(owners)), counts)
    offset = np.arange(len(place)) - (np.cumsum(counts) - counts)[place]
    return place, rows.items[rows.starts[owners][place] + offset]


@slice_kernel
def row(rows: Rows, owner: int) -> Array:
    """The items of one owner."""
    return rows.items[rows.starts[owner] : rows.starts[owner + 1]]


@kernel
def copy_row(source: Array | tuple[float, ...], target: Array) -> None:
    """Copy as much as both have room for. Most such rows are empty."""
    for place in range(min(len(source), len(target))):
        target[place] = source[place]


@kernel
def first_from(values: Array, start: int, stop: int, least: float) -> int:
    """In a sorted stretch of `values`, the first place with `least` or more; or else `stop`."""
    while start < stop:
        middle = (start + stop) >> 1
        start, stop = (middle + 1, stop) if values[middle] < least else (start, middle)
    return start
