"""The processes that change the world: listings come and go, objects move, and ties grow."""

from collections.abc import Callable
from typing import Any

import numpy as np
import simpy

from siotsim.core.arrays import Array
from siotsim.scenarios.world.building import ContactsDuring, World
from siotsim.scenarios.world.contacts import Contacts
from siotsim.scenarios.world.ties import Ties, lower_first
from siotsim.sim.network.directory import new_directory, spans
from siotsim.sim.network.reach import Reach, new_reach
from siotsim.sim.network.requests import Topology
from siotsim.sim.population.evolving_ties import EvolvingTies, ties_change
from siotsim.sim.population.identities import Population
from siotsim.sim.population.social_graph import SocialGraph, new_social_graph
from siotsim.sim.timers import at, every


class Changes:
    """Keeps `topology` and the ties up to date."""

    def __init__(
        self,
        env: simpy.Environment,
        world: World,
        population: Population,
        flush: Callable[[], None],
    ) -> None:
        self._world, self._population, self._flush = world, population, flush
        self._ties = _between_identities(world.ties, population.objects["identity"])
        self._contacts = self._from(0, world.contacts)
        self._edges = spans(population, world.duration)
        directory = new_directory(world, population, *self._edges[:2])
        reach = self._reach(0)
        self._by_server = world.scenario.network.exchange == "central"
        self.topology = Topology(
            directory=directory,
            reach=reach,
            social_graph=self._social_graph(0),
            by_server=self._by_server,
        )
        self._evolving = EvolvingTies(world, population, self._ties) if ties_change(world) else None
        social = world.scenario.social
        self.on_uses = [self._evolving.note_uses] if self._evolving and social.per_success else []
        at(env, self._edges[1:-1], self._relist)
        at(env, population.forging_times(world.duration), self._forge)
        if self._evolving or world.contacts:
            every(env, world.duration, social.update, self._move_on)

    def friendships_at(self, now: float) -> Ties:
        """Those between objects, as they stand. One that is absent is nobody's friend."""
        ties = self._ties if self._evolving else self._world.ties
        chosen = np.flatnonzero(ties.friends)
        a, b, strength = (column[chosen] for column in ties[:3])
        counted = (self._world.joins <= now) & (now < self._world.leaves)
        objects = np.arange(len(counted))
        if self._evolving:  # each object under its first identity
            objects = self._population.identities["obj"].copy()
            is_first = self._population.objects["identity"][objects] == np.arange(len(objects))
            counted = counted[objects] & is_first
        kept = np.flatnonzero(counted[a] & counted[b])
        ends = lower_first(objects[a[kept]], objects[b[kept]])
        return Ties(*ends, strength[kept], np.ones(len(kept), bool))

    def count_friendships(self, now: float) -> int:
        """How many of those there are."""
        objects, identities = len(self._world.ids), len(self._population.identities)
        if objects == identities == len(self._population.present(now)):
            return int(np.count_nonzero(self._ties.friends))
        return len(self.friendships_at(now).a)

    def relabel(self, old: int, new: int) -> None:
        """List an attacker under its new identity."""
        listed = self.topology.directory.listings["identity"]
        listed[listed == old] = new

    def _relist(self, number: int, now: float) -> None:
        self.topology.update(
            directory=new_directory(self._world, self._population, now, self._edges[number + 2])
        )

    def _forge(self, _: int, now: float) -> None:
        self.topology.update(social_graph=self._social_graph(now))

    def _move_on(self, number: int, now: float) -> None:
        """Update the ties from the period that has ended, and load the next one's contacts."""
        if not number:  # no period has ended yet
            return
        parts: dict[str, Any] = {}
        if self._evolving:
            if self.on_uses:
                self._flush()
            if self._contacts:
                self._evolving.note_meetings(self._contacts, now)
            self._ties = self._evolving.update()
            parts["social_graph"] = self._social_graph(now)
        if self._contacts:
            self._contacts = self._from(now, self._world.contacts)
            parts["reach"] = self._reach(now)
        self.topology.update(**parts)

    def _reach(self, now: float) -> Reach:
        return new_reach(self._population, self._from(now, self._world.lingering) or self._contacts)

    def _from(self, now: float, contacts: ContactsDuring | None) -> Contacts | None:
        scenario = self._world.scenario
        # A request that starts late in the period must still learn when its contacts end.
        longest_request = scenario.network.deadline + scenario.world.service_time
        return (
            contacts(now, now + scenario.social.update + 2 * longest_request) if contacts else None
        )

    def _social_graph(self, now: float) -> SocialGraph:
        scenario, rng_key = self._world.scenario, self._world.streams.key("friends")
        # Among objects that roam, it is cheaper for a request to rank the few friends in reach.
        asks_further = scenario.network.hops > 1 or scenario.world.discovery == "friends"
        ranked = not self._world.contacts or self._by_server or asks_further
        return new_social_graph(self._population, self._ties, now, rng_key, self._by_server, ranked)


def _between_identities(ties: Ties, identity: Array) -> Ties:
    """The ties of each object's first identity, sorted by pair."""
    a, b = lower_first(identity[ties.a], identity[ties.b])
    order = np.argsort(a.astype(np.int64) << 32 | b)
    return Ties(a[order], b[order], ties.strength[order], ties.friends[order])
