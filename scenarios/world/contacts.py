"""Who is within reach of whom, and when: worked out exactly from straight legs of movement."""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from siotsim.core.arrays import Array
from siotsim.core.compiler import batch_kernel, compiled, kernel
from siotsim.core.rows import stable_order


class Contacts(NamedTuple):
    """A row for each time that two objects, `a < b`, are within reach. Times are hours."""

    a: Array
    b: Array
    start: Array
    end: Array


class Legs(NamedTuple):
    """A row for each rest or straight move. Places and velocities are complex: x + iy."""

    who: Array
    start: Array
    end: Array
    place: Array  # at `start`
    velocity: Array

    def at(self, time: Array) -> Array:
        """Where each leg is at its entry of `time`."""
        return np.asarray(self.place + self.velocity * (time - self.start))


Table = TypeVar("Table", Contacts, Legs)


def rows(table: Table, wanted: Array | slice) -> Table:
    """Some rows of a table."""
    if isinstance(wanted, np.ndarray) and wanted.dtype == bool:
        wanted = np.flatnonzero(wanted)  # once, and not for each column
    return type(table)(*(column[wanted] for column in table))


def joined(*tables: Table) -> Table:
    """Tables end to end."""
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def as_complex(xy: Array) -> Array:
    """Rows of x and y as x + iy."""
    return np.asarray(xy[:, 0] + 1j * xy[:, 1])


def as_rows(places: Array) -> Array:
    """The reverse of `as_complex`."""
    return np.column_stack([places.real, places.imag])


def merged(contacts: Contacts) -> Contacts:
    """Join each contact to the one that ends as it starts. Sorts by pair, then time."""
    order = np.argsort(contacts.start)
    for side in (contacts.b, contacts.a):
        order = order[stable_order(side[order])]
    a, b, start, end = rows(contacts, order)
    begins = np.ones(len(a) + 1, bool)
    begins[1:-1] = (a[1:] != a[:-1]) | (b[1:] != b[:-1]) | (start[1:] > end[:-1])
    edges = np.flatnonzero(begins)
    return Contacts(a[first := edges[:-1]], b[first], start[first], end[edges[1:] - 1])


def steps(legs: Legs, step: float) -> Iterator[tuple[float, Legs]]:
    """Recorded rests in the form that `encounters` takes."""
    legs = rows(legs, np.argsort(legs.start, kind="stable"))
    done = 0
    while done < len(legs.start):
        until = legs.start[done] + step
        stop = max(done + 1, int(np.searchsorted(legs.start, until)))
        yield until, rows(legs, slice(done, stop))
        done = stop


def encounters(
    movement: Iterable[tuple[float, Legs]], reach: float
) -> Iterator[tuple[float, Contacts]]:
    """The end of each step of `movement`, and the contacts that begin in it, not yet merged.

    A step is a time and the legs that start before it, less those of earlier steps. Steps change
    only the cost, which is least when a step is about as long as a leg, or as crossing `reach`.
    """
    since, live = -np.inf, None
    for until, new in movement:
        live = new if live is None else joined(rows(live, live.end > since), new)
        yield until, _beginning(live, reach, since, until)
        since = until


def _beginning(legs: Legs, reach: float, since: float, until: float) -> Contacts:
    """The contacts between `legs` that begin from `since` up to `until`."""
    first, last = np.maximum(legs.start, since), np.minimum(legs.end, until)
    drift = (np.abs(legs.velocity) * (last - first)).max(initial=0)
    near, middles = (reach + drift) * (1 + 1e-9), legs.at((first + last) / 2)
    order = np.lexsort((middles.real, middles.imag // near))
    spans = float(near), float(reach), float(since), float(until)
    found = compiled(_sweep)(rows(legs, order), middles[order], *spans)
    return Contacts(*found[:2].astype(np.int32), *found[2:])


@batch_kernel
def _sweep(
    legs: Legs, middles: Array, near: float, reach: float, since: float, until: float
) -> Array:
    """The four columns of `_beginning`. The legs are sorted by strips `near` high, then by x."""
    strips, count = middles.imag // near, len(middles)
    found, size, above = np.empty((4, 8 * count)), 0, 0
    for one in range(count):
        if size + count > found.shape[1]:
            found = np.concatenate((found, found), 1)
        x, strip = middles[one].real, strips[one]
        while above < count and (strips[above], middles[above].real) < (strip + 1, x - near):
            above += 1
        for other, own_strip in ((one + 1, strip), (above, strip + 1)):
            while other < count and strips[other] == own_strip and middles[other].real <= x + near:
                start, end = together(legs, one, other, -np.inf, reach)
                a, b = legs.who[one], legs.who[other]
                found[0, size], found[1, size] = min(a, b), max(a, b)
                found[2, size], found[3, size] = start, end
                size += (start < end) & (since <= start) & (start < until) & (a != b)
                other += 1
    return found[:, :size]


@kernel
def together(legs: Legs, i: int, j: int, since: float, reach: float) -> tuple[float, float]:
    """From when to when two legs are within reach. If they never are, the span is empty."""
    start, end = max(legs.start[i], legs.start[j], since), min(legs.end[i], legs.end[j])
    offset = place_at(legs, i, start) - place_at(legs, j, start)
    velocity = legs.velocity[i] - legs.velocity[j]
    squared_speed = velocity.real**2 + velocity.imag**2
    if squared_speed == 0:
        return start, end if offset.real**2 + offset.imag**2 <= reach**2 else start
    along = offset * velocity.conjugate()
    half_chord = math.sqrt(max(reach**2 * squared_speed - along.imag**2, 0.0))
    enter, leave = -along.real - half_chord, -along.real + half_chord
    return start + max(enter / squared_speed, 0.0), min(start + leave / squared_speed, end)


@kernel
def place_at(legs: Legs, leg: int, time: float) -> complex:
    """Where one leg is at a time."""
    velocity, elapsed = legs.velocity[leg], time - legs.start[leg]
    return complex(legs.place[leg] + complex(velocity.real * elapsed, velocity.imag * elapsed))
