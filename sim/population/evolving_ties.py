"""Social strength that changes during a run: it fades, and grows as objects meet and cooperate."""

import math
from typing import NamedTuple

import numpy as np

from siotsim.core.arrays import Array
from siotsim.core.compiler import batch_kernel, compiled
from siotsim.core.rows import Rows, rows_by
from siotsim.scenarios.world.building import World
from siotsim.scenarios.world.contacts import Contacts
from siotsim.scenarios.world.ties import Ties, lower_first
from siotsim.sim.population.identities import Population

MEETING = 1 / 6  # hours in contact that count as one meeting
FORGOTTEN = 0.001  # a weaker tie is dropped, so that old ones do not pile up


def ties_change(world: World) -> bool:
    """Whether anything can change the world's ties."""
    social = world.scenario.social
    return bool(social.decay or social.per_success or (world.contacts and social.per_meeting))


class _Table(NamedTuple):
    """Ties, sorted by pair. Each is a friendship while it is stronger than its `least`."""

    a: Array
    b: Array
    strength: Array
    least: Array


class EvolvingTies:
    """Each update fades s by exp(−decay · time), then shrinks 1 − s by each event since."""

    def __init__(self, world: World, population: Population, ties: Ties) -> None:
        """The `ties` are between identities, and sorted by pair."""
        self._social, self._objects = world.scenario.social, len(population.objects)
        self._identities = population.identities
        # A graph or a relation can make friends of a pair below θ. Those stay friends until their
        # strength has faded to θ times what it was.
        weak = ties.friends & (ties.strength <= self._social.theta)
        least = self._social.theta * np.where(weak, ties.strength, 1.0)
        self._table = _Table(ties.a, ties.b, ties.strength, least)
        self._pairs, self._log_gaps = [np.zeros(0, np.int64)], [np.zeros(0)]

    def note_uses(self, uses: dict[str, Array]) -> None:
        """Count the services that their requesters judged a success."""
        a, b = (uses[side][uses["outcome"]] for side in ("trustor_identity", "trustee_identity"))
        self._note(a, b, np.ones(len(a)), self._social.per_success)

    def note_meetings(self, contacts: Contacts, until: float) -> None:
        """Count the time before `until` that the objects in contact spent under each identity."""
        joins, leaves = self._identities["joins"], self._identities["leaves"].clip(max=until)
        about = np.flatnonzero((joins < until) & (leaves > until - self._social.update))
        worn = rows_by(self._identities["obj"][about], about, self._objects)
        sizes = np.diff(worn.starts)
        room = int(sizes[contacts.a] @ sizes[contacts.b])
        a, b, hours = compiled(_meetings)(contacts, worn, joins.copy(), leaves, room)
        self._note(a, b, hours / MEETING, self._social.per_meeting)

    def update(self) -> Ties:
        """The ties after one more period."""
        pairs, log_gaps = np.concatenate(self._pairs), np.concatenate(self._log_gaps)
        del self._pairs[1:], self._log_gaps[1:]
        order, fading = np.argsort(pairs), math.exp(-self._social.decay * self._social.update)
        events = pairs[order], np.exp(log_gaps[order])
        self._table = compiled(_updated)(self._table, *events, fading, float(self._social.theta))
        a, b, strength, least = self._table
        return Ties(a, b, strength, strength > least)

    def _note(self, a: Array, b: Array, times: Array, gain: float) -> None:
        a, b = lower_first(a, b)
        self._pairs.append(a.astype(np.int64) << 32 | b)
        self._log_gaps.append(times * math.log1p(-min(gain, 1 - 1e-12)))


@batch_kernel
def _meetings(
    contacts: Contacts, worn: Rows, joins: Array, leaves: Array, room: int
) -> tuple[Array, Array, Array]:
    """The pairs of identities in each contact, and their hours together."""
    a, b, hours, count = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room), 0
    for contact in range(len(contacts.a)):
        one, other = contacts.a[contact], contacts.b[contact]
        for its_place in range(worn.starts[one], worn.starts[one + 1]):
            for their_place in range(worn.starts[other], worn.starts[other + 1]):
                it, they = worn.items[its_place], worn.items[their_place]
                start = max(contacts.start[contact], joins[it], joins[they])
                end = min(contacts.end[contact], leaves[it], leaves[they])
                a[count], b[count], hours[count] = it, they, max(end - start, 0.0)
                count += 1
    return a, b, hours


@batch_kernel
def _updated(old: _Table, pairs: Array, gaps: Array, fading: float, theta: float) -> _Table:
    """Merge in the events, which are sorted by pair too. Each leaves its share of 1 − s."""
    room, last = len(old.a) + len(pairs), np.int64(2**62)
    a, b = np.empty(room, np.int32), np.empty(room, np.int32)
    strength, least = np.empty(room), np.empty(room)
    tie = event = size = 0
    while tie < len(old.a) or event < len(pairs):
        known = np.int64(old.a[tie]) << 32 | old.b[tie] if tie < len(old.a) else last
        pair = min(known, pairs[event] if event < len(pairs) else last)
        value, least[size] = 0.0, theta
        if pair == known:
            value, least[size] = old.strength[tie] * fading, old.least[tie]
            tie += 1
        gap = 1.0
        while event < len(pairs) and pairs[event] == pair:
            gap *= gaps[event]
            event += 1
        value += (1 - value) * (1 - gap)
        a[size], b[size], strength[size] = pair >> 32, pair & 0xFFFFFFFF, value
        size += value >= FORGOTTEN
    return _Table(a[:size], b[:size], strength[:size], least[:size])
