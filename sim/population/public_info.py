"""Answers the questions of `me` about the world, with nothing but what is public."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from siotsim.agents.me import unknown_identity
from siotsim.agents.profiles import CLOCK_LAG
from siotsim.core.arrays import Record
from siotsim.core.compiler import bind, kernel
from siotsim.core.rows import row, rows_by
from siotsim.scenarios.world.building import World
from siotsim.sim.network.requests import Topology
from siotsim.sim.population.identities import Population
from siotsim.sim.population.social_graph import compare, ranked_friends


class RunInfo:
    """The `PublicInfo` of a run."""

    topology: Topology

    def __init__(
        self, world: World, population: Population, request: Record, now: Callable[[], float]
    ) -> None:
        self._attributes, self._poses_as = world.attributes, population.poses_as
        self.on_record: Callable[[str, float, float], None] = lambda name, value, now: None
        self._positions = population.positions
        adverts = population.listings[["service", "since"]]
        self._adverts = rows_by(
            population.listings["identity"], adverts, len(population.identities)
        )
        self._now, self._joins = now, population.identities["joins"]
        self._request, self._last_join = request, float(self._joins.max())
        self._inherits: dict[int, int] = {}  # whose adverts a spare identity took over
        self._listed: tuple[Any, ...] = (None,)  # a graph, and its friends' columns
        self.shown: list[
            tuple[int, str, float]
        ] = []  # the row, the name and the value of each term

    def note_renewal(self, old: int, new: int) -> None:
        """Follow an attacker's change of identity."""
        self._inherits[new] = self._inherits.get(old, old)

    def friends(self, identity: int) -> dict[int, float]:
        if self._listed[0] is not (graph := self.topology.social_graph):
            starts, items = ranked_friends(graph)
            self._listed = graph, starts.data, items["identity"].data, items["value"].data
        _, starts, identities, similarities = self._listed
        own = slice(starts[identity], starts[identity + 1])
        friends = zip(identities[own], similarities[own], strict=True)
        if self._last_join <= (now := self._now()):
            return dict(friends)
        return {friend: similarity for friend, similarity in friends if self._joins[friend] <= now}

    def compare(self, question: int, identity: int, other: int) -> float:
        return float(self._compare(question, identity, self._known(other)))

    @functools.cached_property
    def _compare(self) -> Any:
        return bind(_compare, self.topology, takes=(int, int, int))

    def attributes(self, identity: int) -> dict[str, Any]:
        place = self._positions[self._known(identity)]
        adverts = row(self._adverts, self._inherits.get(identity, identity))
        return self._rows[int(self._poses_as[identity])] | {
            "services": adverts["service"][adverts["since"] <= self._now()].tolist(),
            "position": tuple(place.tolist()) if np.isfinite(place).all() else None,
        }

    @functools.cached_property
    def _rows(self) -> list[dict[str, Any]]:
        return list(self._attributes.to_dict("records") or [{}] * len(self._attributes))

    def record(self, name: str, value: float) -> float:
        self.on_record(name, value, self._now())
        return value

    def show(self, name: str, value: float) -> float:
        self.shown.append((int(self._request["row"]), name, value))
        return value

    def _known(self, identity: int) -> int:
        """One that has not joined yet is as unknown as one that never will."""
        exists = isinstance(identity, int | np.integer) and 0 <= identity < len(self._joins)
        if not exists or self._joins[identity] > self._now() + CLOCK_LAG:
            raise unknown_identity(identity)
        return int(identity)


@kernel
def _compare(topology: Topology, question: int, identity: int, other: int) -> float:
    return compare(topology.social_graph, question, identity, other)
