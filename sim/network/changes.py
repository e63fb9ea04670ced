"""The processes that change the world: listings come and go, objects move, and ties grow."""

from collections.abc import Callable
from typing import Any

import numpy as np
import simpy

from siotsim.scenarios.world.building import ContactsDuring, World
from siotsim.scenarios.world.contacts import Contacts
from siotsim.scenarios.world.ties import Ties
from siotsim.sim.network.directory import new_directory, spans
from siotsim.sim.network.reach import Reach, new_reach
from siotsim.sim.network.requests import Topology
from siotsim.sim.population.evolving_ties import EvolvingTies, ties_change
from siotsim.sim.population.identities import Population
from siotsim.sim.population.social_graph import SocialGraph, new_social_graph
from siotsim.sim.timers import at, every


class Changes:
    """Keeps `topology` and the ties up to date, and tells `move_to` of each new topology."""

    def __init__(
        self,
        env: simpy.Environment,
        world: World,
        population: Population,
        move_to: Callable[[Topology], None],
        flush: Callable[[], None],
    ) -> None:
        self._world, self._population, self._move_to, self._flush = (
            world,
            population,
            move_to,
            flush,
        )
        ends = np.sort(
            population.objects["identity"][np.stack([world.ties.a, world.ties.b])], axis=0
        )
        self._ties = world.ties._replace(a=ends[0], b=ends[1])  # between identities
        self._contacts = self._from(0, world.contacts)
        self._edges = spans(population, world.duration)
        directory = new_directory(world, population, *self._edges[:2])
        reach = self._reach(0)
        self._by_server = world.scenario.network.exchange == "central"
        self.topology = Topology(directory, reach, self._social_graph(0), self._by_server)
        self._evolving = EvolvingTies(world, population, self._ties) if ties_change(world) else None
        social = world.scenario.social
        self.on_uses = [self._evolving.note_uses] if self._evolving and social.per_success else []
        at(env, self._edges[1:-1], self._relist)
        at(env, population.forging_times(world.duration), self._forge)
        if self._evolving or world.contacts:
            every(env, world.duration, social.update, self._move_on)

    def ties_at(self, now: float) -> Ties:
        """The ties between objects as they stand. One that is absent is nobody's friend."""
        ties = self._world.ties
        if self._evolving:  # each object under its first identity
            ends, objects = (
                np.stack([self._ties.a, self._ties.b]),
                self._population.identities["obj"],
            )
            kept = (self._population.objects["identity"][objects[ends]] == ends).all(axis=0)
            a, b = np.sort(objects[ends[:, kept]], axis=0)
            ties = Ties(a, b, self._ties.strength[kept], self._ties.friends[kept])
        present = (self._world.joins <= now) & (now < self._world.leaves)
        if present.all():
            return ties
        return ties._replace(friends=ties.friends & present[ties.a] & present[ties.b])

    def relabel(self, old: int, new: int) -> None:
        """List an attacker under its new identity."""
        listed = self.topology.directory.listings["identity"]
        listed[listed == old] = new

    def _change(self, **parts: Any) -> None:
        self.topology = self.topology._replace(**parts)
        self._move_to(self.topology)

    def _relist(self, number: int, now: float) -> None:
        self._change(
            directory=new_directory(self._world, self._population, now, self._edges[number + 2])
        )

    def _forge(self, _: int, now: float) -> None:
        self._change(social_graph=self._social_graph(now))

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
        self._change(**parts)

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
        rng_key = self._world.streams.key("friends")
        return new_social_graph(self._population, self._ties, now, rng_key, self._by_server)
