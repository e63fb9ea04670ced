"""The contacts and the stays of recorded movement.

Its legs are short and many, so a kernel walks each pair's legs side by side, where `encounters`
would hold a row for every two legs that are near.
"""

import math

import numpy as np
import pandas as pd

from siotsim.core.arrays import Array
from siotsim.core.compiler import batch_kernel, compiled
from siotsim.core.errors import InputError
from siotsim.scenarios.readers.contacts import Trace
from siotsim.scenarios.readers.movement import Movement
from siotsim.scenarios.world.contacts import (
    Contacts,
    Legs,
    joined,
    merged,
    place_at,
    rows,
    together,
)

MAX_CONTACTS = 20_000_000
_MOST_WINDOWS = 5000


def stays(movement: Movement) -> pd.DataFrame:
    """When each id `joins` and `leaves`. One that is there as the trace ends never leaves."""
    legs, (first, stop) = movement.legs, _own_legs(movement.legs)
    leaves = _open_ended(legs.end[stop - 1], legs)
    return pd.DataFrame({"joins": legs.start[first], "leaves": leaves}, movement.ids)


def contacts_of(movement: Movement, reach: float) -> Trace:
    """The exact times at which two objects are at most `reach` apart."""
    legs, (first, stop) = movement.legs, _own_legs(movement.legs)
    edges, current = _windows(legs, reach), first.copy()
    ongoing, over, room = Contacts(*np.zeros((2, 0), int), *np.zeros((2, 0))), [], MAX_CONTACTS
    for since, until in zip(edges[:-1].tolist(), edges[1:].tolist(), strict=True):
        found = compiled(_window)(legs, current, stop, since, until, float(reach), room)
        if len(found) > room:
            raise InputError(
                f"mobility.range = {reach:g} makes over {MAX_CONTACTS:,} contacts, which is the "
                "limit. Give the range in the trace's own unit, or lower it, or cut the trace."
            )
        new = Contacts(*found.T[:2].astype(int), *found.T[2:])
        contacts = merged(joined(ongoing, new))
        ongoing = rows(contacts, contacts.end >= until)
        over.append(rows(contacts, contacts.end < until))
        room -= len(over[-1].a)
    contacts = joined(*over, ongoing)
    a, b, start, end = rows(contacts, np.lexsort((contacts.b, contacts.a, contacts.start)))
    return Trace(movement.ids, a, b, start, _open_ended(end, legs), len(a))


def _own_legs(legs: Legs) -> tuple[Array, Array]:
    """The row at which each object's legs start, and that at which they stop."""
    first = np.flatnonzero(np.diff(legs.who, prepend=-1))
    return first, np.append(first[1:], len(legs.who))


def _open_ended(times: Array, legs: Legs) -> Array:
    """When the trace ends, all stay as they are."""
    return np.where(times < legs.end.max(), times, np.inf)


def _windows(legs: Legs, reach: float) -> Array:
    """Spans in which an object moves by about half of `reach`. They change only the cost."""
    first, stop = _own_legs(legs)
    joins, leaves = np.sort(legs.start[first]), np.sort(legs.end[stop - 1])
    crowd = (np.arange(len(joins)) + 1 - np.searchsorted(leaves, joins)).max()
    distance = (np.abs(legs.velocity) * (legs.end - legs.start)).sum() / crowd
    count = math.ceil(min(2 * distance / reach, _MOST_WINDOWS))
    return np.unique([*np.quantile(legs.start, np.linspace(0, 1, count + 1)), legs.end.max()])


@batch_kernel
def _window(
    legs: Legs, current: Array, stop: Array, since: float, until: float, reach: float, room: int
) -> Array:
    """Rows of a, b, start and end within one span. Moves each object's `current` leg on to it."""
    boxes = _boxes(legs, current, stop, since, until)
    present = np.flatnonzero(boxes[:, 0] < np.inf)
    present = present[np.argsort(boxes[present, 0])]
    found = [(0.0, 0.0, 0.0, 0.0)]  # a dummy, from which the list takes its type
    for turn, one in enumerate(present):
        _, right, bottom, top = boxes[one]
        for other in present[turn + 1 :]:
            if boxes[other, 0] > right + reach or len(found) > room + 1:
                break
            if boxes[other, 2] <= top + reach and boxes[other, 3] >= bottom - reach:
                a, b = min(one, other), max(one, other)
                _walk(legs, current[a], stop[a], current[b], stop[b], since, until, reach, found)
    return np.array(found)[1:]


@batch_kernel
def _boxes(legs: Legs, current: Array, stop: Array, since: float, until: float) -> Array:
    """The left, right, bottom and top of each object's way within the span."""
    boxes = np.empty((len(stop), 4))
    for who in range(len(stop)):
        while current[who] < stop[who] and legs.end[current[who]] <= since:
            current[who] += 1
        left, right, bottom, top = np.inf, -np.inf, np.inf, -np.inf
        for leg in range(current[who], stop[who]):
            if legs.start[leg] >= until:
                break
            for time in (max(legs.start[leg], since), min(legs.end[leg], until)):
                place = place_at(legs, leg, time)
                left, right = min(left, place.real), max(right, place.real)
                bottom, top = min(bottom, place.imag), max(top, place.imag)
        boxes[who, 0], boxes[who, 1], boxes[who, 2], boxes[who, 3] = left, right, bottom, top
    return boxes


@batch_kernel
def _walk(
    legs: Legs,
    i: int,
    i_stop: int,
    j: int,
    j_stop: int,
    since: float,
    until: float,
    reach: float,
    found: list[tuple[float, float, float, float]],
) -> None:
    """Add the contacts of two objects, whose next legs are `i` and `j`, to `found`."""
    a, b = float(legs.who[i]), float(legs.who[j])
    opened = closed = -np.inf
    while i < i_stop and j < j_stop:
        if max(legs.start[i], legs.start[j]) >= until:
            break
        start, end = together(legs, i, j, since, reach)
        end = min(end, until)
        if start < end:
            if start > closed:
                if opened < closed:
                    found.append((a, b, opened, closed))
                opened = start
            closed = end
        i, j = i + (legs.end[i] <= legs.end[j]), j + (legs.end[j] <= legs.end[i])
    if opened < closed:
        found.append((a, b, opened, closed))
