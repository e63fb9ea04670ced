"""The server of a run, as a class's `refresh` sees it."""

import functools
from typing import Any

import numpy as np

from siotsim.agents.profiles import Profiles
from siotsim.agents.server import OUTCOME
from siotsim.agents.view import NOBODY
from siotsim.core.arrays import Array, table
from siotsim.core.rows import each_item
from siotsim.scenarios.world.building import World
from siotsim.sim.network.changes import Changes
from siotsim.sim.network.opinion_collector import OpinionCollector
from siotsim.sim.population.identities import Population
from siotsim.sim.population.social_graph import ranked_friends

_NOTHING = np.zeros(0, OUTCOME).view(np.recarray)


class RunServer:
    """See `agents.server.Server`. It hears the objects that are its `members`."""

    def __init__(
        self,
        world: World,
        population: Population,
        changes: Changes,
        collector: OpinionCollector,
        profiles: Profiles,
        name: str,
        members: Array,
    ) -> None:
        self._profiles, self._members = profiles, members
        self._world, self._population, self._changes = world, population, changes
        self._collector, self._heard = collector, list[Array]()
        self.identities, self.duration = len(population.identities), world.duration
        self.random = world.streams.generator(name.lower())

    def advance(self, now: float, senders: Array) -> None:
        """Move on to a refresh at which the tables of `senders` arrive."""
        self._now, self._senders = now, senders
        self.outcomes = np.concatenate(self._heard).view(np.recarray) if self._heard else _NOTHING
        self._heard = []
        vars(self).pop("opinions", None)

    def note_uses(self, uses: dict[str, Array]) -> None:
        """Take in finished uses, as their requesters tell them."""
        used = (uses["trustee"] != NOBODY) & self._members[uses["trustor"]]
        columns = "trustor_identity", "trustee_identity", "satisfaction", "finished"
        trustor, trustee, outcome, time = (uses[name][used] for name in columns)
        told = self._collector.outcomes(trustor, trustee, outcome, time)
        heard = table(OUTCOME, trustor=trustor, trustee=trustee, outcome=told, time=time)
        self._heard.append(heard[~np.isnan(told)])

    @functools.cached_property
    def opinions(self) -> Any:
        return self._collector.opinions(self._senders, self._now)

    def pretrusted(self, count: int) -> list[int]:
        return self._founders[:count]

    @functools.cached_property
    def _founders(self) -> list[int]:
        population, world = self._population, self._world
        is_able = population.honest & (world.joins <= 0) & world.requests & self._members
        founders = population.objects["identity"][is_able]
        ranks = world.streams.generator("pretrusted").random(self.identities)[founders]
        return list(founders[np.argsort(ranks)].tolist())

    def present(self) -> Array:
        return np.isin(np.arange(self.identities), self._population.present(self._now))

    def positions(self) -> Array:
        is_placed = self.present() & (self._world.contacts is None)
        return np.where(is_placed[:, None], self._population.positions, np.nan)

    def friendships(self) -> Array:
        lists = ranked_friends(self._changes.topology.social_graph)
        owners, friends = each_item(lists, np.arange(self.identities))
        pairs = np.column_stack([owners, friends["identity"]])
        return np.asarray(pairs[self.present()[pairs].all(axis=1)])

    def attribute(self, name: str) -> Array:
        numbers = self._profiles.cells["number"][:, self._profiles.numeric_column(hash(name))]
        return np.where(self.present(), numbers, np.nan)

    def interests(self) -> Array:
        present = self._population.present(self._now)
        places, interests = each_item(self._profiles.interests, present)
        return np.column_stack([present[places], interests])

    def adverts(self) -> Array:
        listings = self._population.listings
        listed = listings[(listings["since"] <= self._now) & (self._now < listings["until"])]
        return np.column_stack([listed["identity"], listed["service"]])
