"""Movement in the unit square without a trace: SWIM and random waypoint."""

import heapq
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from siotsim.core.arrays import Array, Record, fields, records, table
from siotsim.core.compiler import batch_kernel, bind, kernel
from siotsim.core.streams import uniform
from siotsim.scenarios.config.mobility import MobilityParameters
from siotsim.scenarios.world.contacts import Legs, as_complex, joined

PAUSE_SLOPE = 1.45  # SWIM's pauses have the density t ** -PAUSE_SLOPE
PAUSE_SPAN = 48  # the longest of SWIM's pauses over the shortest
REMEMBERED_CELLS = 32
NONE = -1

WALKER = fields(
    home=complex,
    place=complex,
    due=float,  # when its next leg starts
    rng_key=np.uint64,
    draws=int,
    has_rested=bool,
    # For SWIM:
    cell=int,
    neighbour=int,  # the next walker in its bucket of cells
    met=int,  # how many others have been in its cell since it came
    remembered=int,
)
_LEG = fields(who=np.int32, start=float, end=float, place=complex, velocity=complex)
_VISIT = fields(cell=int, met=int)


class _Crowd(NamedTuple):
    walkers: Array
    legs: Array
    swims: bool
    reach: float
    longest_pause: float
    speed: float
    alpha: float
    side: int  # of SWIM's grid. All in one cell reach one another.
    buckets: Array  # the first walker in each. A fine grid has far more cells than walkers.
    visits: Array  # by walker: the cells in which it last met others, the oldest first


def movement(
    homes: Array, parameters: MobilityParameters, rng: np.random.Generator
) -> Iterator[tuple[float, Legs]]:
    """Endless steps, each a time and the legs that start before it but after the last step."""
    count, reach, swims = len(homes), parameters.reach(len(homes)), parameters.model == "swim"
    places, keys = as_complex(homes), rng.integers(2**64, size=count, dtype=np.uint64)
    crowd = _Crowd(
        walkers=table(WALKER, home=places, place=places, rng_key=keys),
        legs=records(2 * count, _LEG),
        swims=swims,
        reach=float(reach),
        longest_pause=float(parameters.longest_pause),
        speed=float(parameters.pace(count)),
        alpha=float(parameters.alpha),
        side=math.ceil(math.sqrt(2) / reach),
        buckets=np.full(2 * count + 1, NONE),
        visits=records((count * swims, REMEMBERED_CELLS + 1), _VISIT),
    )
    step = min(parameters.longest_pause / 8, 3)
    if not swims:
        step = min(max(reach, 1 / math.sqrt(count)) / crowd.speed / 3, 1)
    walk = bind(_walk, crowd, takes=(float,))
    for number in itertools.count(1):
        parts: list[Legs] = []
        while not parts or len(parts[-1].who) == len(crowd.legs):
            new = crowd.legs[: walk(number * step)]
            parts.append(Legs(*(new[name].copy() for name in Legs._fields)))
        yield number * step, joined(*parts)


@batch_kernel
def _walk(crowd: _Crowd, until: float) -> int:
    """Fill in the next legs in the order of time, as far as there is room. Gives their number."""
    due, count = [(crowd.walkers[who].due, who) for who in range(len(crowd.walkers))], 0
    heapq.heapify(due)
    while due[0][0] < until and count < len(crowd.legs):
        start, who = due[0]
        walker, leg = crowd.walkers[who], crowd.legs[count]
        leg.who, leg.start, leg.velocity = who, start, 0j
        duration = _swim(crowd, who, leg) if crowd.swims else _waypoint(crowd, walker, leg)
        walker.due = leg.end = start + duration
        heapq.heapreplace(due, (walker.due, who))
        count += 1
    return count


@kernel
def _draw(walker: Record) -> float:
    walker.draws += 1
    return uniform(walker.rng_key, walker.draws)


@kernel
def _waypoint(crowd: _Crowd, walker: Record, leg: Record) -> float:
    """Random waypoint: rest, then go straight to a point drawn from the whole square."""
    leg.place, walker.has_rested = walker.place, not walker.has_rested
    if walker.has_rested:
        return crowd.longest_pause * _draw(walker)
    walker.place = complex(_draw(walker), _draw(walker))
    # Speeds near zero would trap ever more objects on endless trips.
    duration: float = abs(walker.place - leg.place) / (crowd.speed * (0.5 + _draw(walker)))
    leg.velocity = (walker.place - leg.place) * (1 / duration)
    return duration


@kernel
def _swim(crowd: _Crowd, who: int, leg: Record) -> float:
    """SWIM (Mei and Stefa, 2009): go near home, or to a cell where others were seen."""
    walker = crowd.walkers[who]
    if walker.has_rested:
        _leave(crowd, who)
        _remember(walker, crowd.visits[who])
        if walker.remembered and _draw(walker) >= crowd.alpha:
            x, y = divmod(_popular_cell(walker, crowd.visits[who]), crowd.side)
            walker.place = complex(x + _draw(walker), y + _draw(walker)) * (1 / crowd.side)
        else:
            walker.place = near_home(walker, crowd.reach)
    _enter(crowd, who)
    leg.place, walker.has_rested, power = walker.place, True, 1 - PAUSE_SLOPE
    # A draw from the bounded power law.
    spread = 1 + _draw(walker) * (math.pow(PAUSE_SPAN, -power) - 1)
    return crowd.longest_pause * math.pow(spread, 1 / power)


@kernel
def _enter(crowd: _Crowd, who: int) -> None:
    walker, last = crowd.walkers[who], crowd.side - 1
    x, y = int(walker.place.real * crowd.side), int(walker.place.imag * crowd.side)
    walker.cell, walker.met = min(x, last) * crowd.side + min(y, last), 0
    bucket = walker.cell % len(crowd.buckets)
    other = walker.neighbour = crowd.buckets[bucket]
    crowd.buckets[bucket] = who
    while other != NONE:
        if crowd.walkers[other].cell == walker.cell:
            crowd.walkers[other].met += 1
            walker.met += 1
        other = crowd.walkers[other].neighbour


@kernel
def _leave(crowd: _Crowd, who: int) -> None:
    walker = crowd.walkers[who]
    bucket = walker.cell % len(crowd.buckets)
    before = crowd.buckets[bucket]
    if before == who:
        crowd.buckets[bucket] = walker.neighbour
        return
    while crowd.walkers[before].neighbour != who:
        before = crowd.walkers[before].neighbour
    crowd.walkers[before].neighbour = walker.neighbour


@kernel
def _remember(walker: Record, visits: Array) -> None:
    """This visit replaces any earlier one to the cell. The least popular makes room."""
    kept = least = 0
    for place in range(walker.remembered):
        visits[kept] = visits[place]
        kept += visits[place].cell != walker.cell
    visits[kept].cell, visits[kept].met = walker.cell, walker.met
    walker.remembered = kept + (walker.met > 0)
    if walker.remembered > REMEMBERED_CELLS:
        for place in range(walker.remembered):
            least = place if visits[place].met < visits[least].met else least
        walker.remembered -= 1
        for place in range(least, walker.remembered):
            visits[place] = visits[place + 1]


@kernel
def _popular_cell(walker: Record, visits: Array) -> int:
    """A remembered cell, drawn by how many were met there."""
    total = place = 0
    for each in range(walker.remembered):
        total += visits[each].met
    left = int(_draw(walker) * total) - visits[0].met
    while left >= 0:
        place += 1
        left -= visits[place].met
    return int(visits[place].cell)


@kernel
def near_home(walker: Record, reach: float) -> complex:
    """A point of the square, with the density 1 / (1 + distance from home / reach)²."""
    while True:
        # This proposes distances with the density 1 / stretch, and thins them to d / stretch².
        stretch = math.pow(1 + math.sqrt(2) / reach, _draw(walker))
        if _draw(walker) * stretch > 1:
            angle, distance = 2 * math.pi * _draw(walker), (stretch - 1) * reach
            place: complex = walker.home + complex(math.cos(angle), math.sin(angle)) * distance
            if 0 <= place.real <= 1 and 0 <= place.imag <= 1:
                return place
