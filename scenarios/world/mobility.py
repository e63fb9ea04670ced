"""The contacts of objects that move by a model, worked out as a run needs them."""

import math
from collections.abc import Callable

import numpy as np

from siotsim.core.arrays import Array
from siotsim.core.errors import InputError
from siotsim.scenarios.config.mobility import MobilityParameters
from siotsim.scenarios.world.contacts import Contacts, encounters, joined, merged, rows
from siotsim.scenarios.world.walks import movement

MAX_PAIRS_IN_REACH = 5_000_000


def moving_contacts(
    homes: Array, parameters: MobilityParameters, rng: np.random.Generator, until: float
) -> Callable[[float, float], Contacts]:
    """A function that gives the contacts in a window, clipped to it and sorted by pair.

    No window may start before the one before it. The movement does not depend on the windows,
    nor on `until`, at which all contacts end.
    """
    reach = parameters.reach(len(homes))
    _check(homes, reach)
    coming = encounters(movement(homes, parameters, rng), reach)
    known_until, known = next(coming)
    forgotten = -math.inf

    def window(start: float, end: float) -> Contacts:
        nonlocal known_until, known, forgotten
        if start < forgotten:
            raise ValueError(f"The contacts before hour {forgotten} are gone.")
        end = min(end, until)
        parts = [known]
        while known_until < end:
            known_until, part = next(coming)
            parts.append(rows(part, part.end > start))
        known = joined(*parts)
        known, forgotten = rows(known, known.end > start), start
        clipped = known._replace(start=known.start.clip(min=start), end=known.end.clip(max=end))
        return merged(rows(clipped, clipped.start < clipped.end))

    return window


def _check(homes: Array, reach: float) -> None:
    if not ((homes >= 0) & (homes <= 1)).all():
        raise InputError("Objects that move need an x and a y from 0 to 1. Scale the positions.")
    pairs = len(homes) ** 2 / 2 * min(1, math.pi * reach**2)
    if pairs > MAX_PAIRS_IN_REACH:
        raise InputError(
            f"A radio range of {reach:g} keeps about {pairs:,.0f} pairs of objects in reach, and "
            f"the limit is {MAX_PAIRS_IN_REACH:,}. Lower `range`, or the number of objects."
        )
