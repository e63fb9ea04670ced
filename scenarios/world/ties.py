"""The social strengths and friendships with which a world starts."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from siotsim.agents.profiles import RELATIONS
from siotsim.agents.social.strength import Strengths
from siotsim.core.arrays import Array
from siotsim.core.streams import Streams
from siotsim.scenarios.config.schema import Scenario
from siotsim.scenarios.world.logged import logged_strengths
from siotsim.scenarios.world.relations import city_relations, synthetic_relations
from siotsim.scenarios.world.sources import Sources
from siotsim.scenarios.world.synthetic_log import synthetic_strengths


class Ties(NamedTuple):
    """A row for each pair of objects with some social strength, with `a < b`."""

    a: Array
    b: Array
    strength: Array
    friends: Array
    relations: Array | None = None  # places in RELATIONS, where the ties come from those

    @property
    def friendships(self) -> Array:
        """The pairs of friends."""
        return np.column_stack([self.a, self.b])[self.friends]


def first_ties(scenario: Scenario, sources: Sources, positions: Array, streams: Streams) -> Ties:
    """The ties from the scenario's one source of friendships."""
    ids, rng = pd.Index(sources.objects["id"]), streams.generator("ties")
    if sources.log:
        index = ids.get_indexer(sources.log.objects)
        strengths = logged_strengths(sources.log, positions[index], scenario.social)
        return _ordered(index[strengths.a], index[strengths.b], strengths)
    if sources.graph is not None:
        return _from_graph(sources.graph, ids)
    if sources.city:
        return _all_friends(city_relations(sources.city, scenario.relations, rng))
    if scenario.social.relations:
        return _all_friends(synthetic_relations(positions, rng, scenario.relations))
    if scenario.roams:  # friendships will follow from meetings
        return Ties(np.zeros(0, int), np.zeros(0, int), np.zeros(0), np.zeros(0, bool))
    strengths = synthetic_strengths(positions, rng, scenario.social)
    ties = _ordered(strengths.a, strengths.b, strengths)
    if (
        not sources.measured
        or (asks := ids.isin(sources.measured.requesters)).all()
        or asks.sum() < 2
    ):
        return ties
    # Only requesters have advice to give, so each gets as many friends among them as is usual.
    requesters, strengths = (
        np.flatnonzero(asks),
        synthetic_strengths(positions[asks], rng, scenario.social),
    )
    own, kept = (
        _ordered(requesters[strengths.a], requesters[strengths.b], strengths),
        ~(asks[ties.a] & asks[ties.b]),
    )
    return Ties(*(np.r_[old[kept], new] for old, new in zip(ties[:4], own[:4], strict=True)))


def lower_first(a: Array, b: Array) -> tuple[Array, Array]:
    """The two ends of some pairs, with the lower of each in the first."""
    return np.minimum(a, b), np.maximum(a, b)


def _ordered(a: Array, b: Array, strengths: Strengths) -> Ties:
    return Ties(*lower_first(a, b), strengths.strength, strengths.friends)


def _from_graph(graph: Any, ids: pd.Index) -> Ties:
    """Every link is a friendship, as strong as its weight over the largest weight."""
    links = pd.DataFrame(list(graph.edges(data="weight", default=1.0)), columns=["a", "b", "w"])
    links = links[links["a"] != links["b"]]
    ends = lower_first(ids.get_indexer(links["a"]), ids.get_indexer(links["b"]))
    strength = links["w"] / links["w"].max()
    return _all_friends(pd.DataFrame({"a": ends[0], "b": ends[1], "strength": strength}))


def _all_friends(pairs: pd.DataFrame) -> Ties:
    a, b = pairs["a"].to_numpy(int), pairs["b"].to_numpy(int)
    kinds = pd.Index(RELATIONS).get_indexer(pairs["relation"]) if "relation" in pairs else None
    return Ties(a, b, pairs["strength"].to_numpy(float), np.ones(len(pairs), bool), kinds)
