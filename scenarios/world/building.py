"""Builds a scenario's world: objects, their places, services, qualities, ties and contacts.

Each part draws from a stream of its own, so changing one key leaves the other parts as they were.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from siotsim.core.arrays import Array
from siotsim.core.errors import InputError
from siotsim.core.streams import Streams
from siotsim.scenarios.config.schema import Scenario
from siotsim.scenarios.readers.contacts import Trace, lingering
from siotsim.scenarios.readers.measured import Measured
from siotsim.scenarios.readers.positions import read_positions
from siotsim.scenarios.world.attributes import attributes_of
from siotsim.scenarios.world.contacts import Contacts
from siotsim.scenarios.world.logged import logged_positions
from siotsim.scenarios.world.mobility import moving_contacts
from siotsim.scenarios.world.relations import city_positions
from siotsim.scenarios.world.sources import Sources
from siotsim.scenarios.world.ties import Ties, first_ties, lower_first

# The contacts from one time to another. Spans cost least in rising order.
ContactsDuring: TypeAlias = Callable[[float, float], Contacts]


@dataclass(frozen=True)
class World:
    """Everything but the attackers. Arrays have a row for each object."""

    scenario: Scenario
    streams: Streams
    duration: float
    ids: list[str]
    positions: Array  # NaN where unknown
    services: list[str]
    offers: list[list[int]]
    wishes: Array  # a request is for one of these services, drawn at random
    quality: Array  # the chance of success when serving honestly
    given: pd.DataFrame  # the user's own columns, `quality` and `malicious` among them
    attributes: pd.DataFrame  # those that are public
    requests: Array  # whether it makes any. A service that was only measured does not.
    measured: Measured | None
    qualities: pd.DataFrame | None  # the user's table of them
    joins: Array
    leaves: Array
    ties: Ties
    contacts: ContactsDuring | None  # None if all can reach all
    lingering: ContactsDuring | None  # who is in reach, if that outlasts the contacts

    @property
    def is_placed(self) -> bool:
        """Whether every object has a fixed position."""
        return self.contacts is None and bool(np.isfinite(self.positions).all())

    @property
    def finds_nearest(self) -> bool:
        """Whether a request's candidates are the nearest providers."""
        return self.is_placed and self.scenario.world.discovery in ("auto", "nearest")


def build_world(scenario: Scenario, sources: Sources) -> World:
    """The world of a scenario that `resolve` has completed."""
    streams, objects = Streams(scenario.seed, scenario.replicate), sources.objects
    positions = _positions(scenario, sources, streams)
    services = sources.services or list(map(str, range(scenario.world.services)))
    joins, leaves = _lifetimes(scenario, objects, streams)
    if sources.stays is not None:
        joins, leaves = _within(joins, leaves, sources.stays.reindex(objects["id"]))
    low, high = scenario.world.quality
    requests, provides = np.ones((2, len(objects)), bool)
    if measured := sources.measured:
        for name in objects.columns.intersection(["quality", "graded_outcomes"]):
            raise InputError(
                f"service.measured gives the outcomes. Remove {name} from world.table."
            )
        low = high = 1.0  # which each measurement then lets stand, or turns to 0
        requests, provides = (
            objects["id"].isin(ids).to_numpy() for ids in (measured.requesters, measured.providers)
        )
    offers = _offers(scenario, objects, provides, services, streams)
    world = World(
        scenario=scenario,
        streams=streams,
        duration=float(scenario.duration),
        ids=objects["id"].tolist(),
        positions=positions,
        services=services,
        offers=offers,
        # Some of a city's services have a handful of providers, so there demand follows supply.
        wishes=np.concatenate(offers).astype(int) if sources.city else np.arange(len(services)),
        quality=streams.generator("quality").uniform(low, high, len(objects)),
        given=objects,
        attributes=attributes_of(scenario, objects, streams),
        requests=requests,
        measured=measured,
        qualities=sources.qualities,
        joins=joins,
        leaves=leaves,
        ties=first_ties(scenario, sources, positions, streams),
        contacts=_contacts(scenario, sources, positions, streams),
        lingering=_lingering(scenario, sources),
    )
    if scenario.world.discovery == "nearest" and not world.is_placed:
        raise InputError(
            'world.discovery is "nearest", but not every object has a fixed position. '
            'Give social.positions for all, or set it to "uniform".'
        )
    return world


def _positions(scenario: Scenario, sources: Sources, streams: Streams) -> Array:
    objects, social = sources.objects, scenario.social
    positions = np.full((len(objects), 2), np.nan)
    if sources.city:
        positions = city_positions(sources.city)
    elif social.positions:
        positions = read_positions(social.positions, objects["id"].tolist())
    elif "x" in objects:
        positions = objects[["x", "y"]].to_numpy(float)
    elif sources.log:
        logged = pd.Index(objects["id"]).get_indexer(sources.log.objects)
        positions[logged] = logged_positions(sources.log, None)
    elif sources.graph is not None:
        places = [sources.graph.nodes.get(name, {}).get("pos", ()) for name in objects["id"]]
        positions = np.array(places, float) if {*map(len, places)} == {2} else positions
    has_ties = sources.log or sources.graph is not None or sources.trace
    if has_ties and not social.relations and scenario.mobility.model == "none":
        return positions
    if np.isnan(positions).all():
        return streams.generator("positions").random((len(objects), 2))
    if len(unplaced := objects["id"][np.isnan(positions).any(axis=1)]):
        raise InputError(
            f"Object {unplaced.iloc[0]!r} has no position, and this world is built from positions. "
            "Give x and y for every object, or for none."
        )
    return positions


def _offers(
    scenario: Scenario,
    objects: pd.DataFrame,
    provides: Array,
    services: list[str],
    streams: Streams,
) -> list[list[int]]:
    providers, each, able = scenario.world.providers, scenario.service.each, provides.sum()
    if "services" in objects:
        if providers != "all" or each > 1:
            key = "service.each" if each > 1 else "world.providers"
            raise InputError(f"The scenario's data says who provides. Leave {key} out.")
        number = {name: index for index, name in enumerate(services)}
        return [[number[name] for name in offered] for offered in objects["services"]]
    count = able if providers == "all" else providers
    if count > able:
        raise InputError(
            f"world.providers is {count}, but there are {able} objects that can provide. Lower it."
        )
    if each > len(services):
        raise InputError(
            f"service.each is {each}, but world.services is {len(services)}. Lower it."
        )
    turns = np.full(len(objects), count)
    turns[provides] = streams.generator("services").permutation(able)
    steps = np.zeros((len(objects), 1), int)  # from its first service to each of its own
    if each > 1:
        rng, others = streams.generator("more services"), np.arange(1, len(services))
        more = rng.permuted(np.broadcast_to(others, (len(objects), len(others))), axis=1)
        steps = np.hstack([steps, more[:, : each - 1]])
    dealt = ((turns[:, None] + steps) % len(services)).tolist()
    return [own if turn < count else [] for turn, own in zip(turns.tolist(), dealt, strict=True)]


def _lifetimes(scenario: Scenario, objects: pd.DataFrame, streams: Streams) -> tuple[Array, Array]:
    rng, count, duration = streams.generator("churn"), len(objects), float(scenario.duration)
    joining, leaving = (
        rng.permutation(count) < round(share * count)
        for share in (scenario.churn.joining, scenario.churn.leaving)
    )
    given = objects.reindex(columns=["joins", "leaves"]).to_numpy(float)
    joins = np.where(np.isnan(given[:, 0]), joining * rng.random(count) * duration, given[:, 0])
    drawn = np.where(leaving, joins + rng.random(count) * (duration - joins), np.inf)
    return joins, np.where(np.isnan(given[:, 1]), drawn, given[:, 1])


def _within(joins: Array, leaves: Array, stays: pd.DataFrame) -> tuple[Array, Array]:
    """An object is present only while its lifetime and its stay in the trace both last."""
    joins = np.fmax(joins, stays["joins"].to_numpy())
    return joins, np.fmin(leaves, stays["leaves"].to_numpy()).clip(min=joins)


def _contacts(
    scenario: Scenario, sources: Sources, positions: Array, streams: Streams
) -> ContactsDuring | None:
    if trace := sources.trace:
        return _rewinding(lambda: _replayed(trace, pd.Index(sources.objects["id"])))
    if scenario.mobility.model == "none":
        return None
    homes = positions
    if homes.min() < 0 or homes.max() > 1:  # objects move in the unit square
        homes = (homes - homes.min(axis=0)) / (np.ptp(homes, axis=0).max() or 1)
    until = float(scenario.duration) + scenario.network.deadline + scenario.world.service_time
    return _rewinding(
        lambda: moving_contacts(homes, scenario.mobility, streams.generator("mobility"), until)
    )


def _lingering(scenario: Scenario, sources: Sources) -> ContactsDuring | None:
    if not (sources.trace and scenario.network.linger):
        return None
    trace = lingering(sources.trace, scenario.network.linger)
    return _rewinding(lambda: _replayed(trace, pd.Index(sources.objects["id"])))


def _rewinding(from_the_start: Callable[[], ContactsDuring]) -> ContactsDuring:
    """Contacts are forgotten as time passes, so a second run of a world starts them anew."""
    onwards, reached = from_the_start(), -np.inf

    def during(start: float, end: float) -> Contacts:
        nonlocal onwards, reached
        if start <= reached:
            onwards = from_the_start()
        reached = start
        return onwards(start, end)

    return during


def _replayed(trace: Trace, ids: pd.Index) -> ContactsDuring:
    index, open_contacts, begun = ids.get_indexer(trace.ids), np.zeros(0, int), 0

    def during(start: float, end: float) -> Contacts:
        nonlocal open_contacts, begun
        rows = np.append(open_contacts, np.arange(begun, np.searchsorted(trace.start, end)))
        begun += len(rows) - len(open_contacts)
        open_contacts = rows = rows[trace.end[rows] > start]
        a, b = lower_first(index[trace.a[rows]], index[trace.b[rows]])
        return Contacts(
            a, b, np.maximum(trace.start[rows], start), np.minimum(trace.end[rows], end)
        )

    return during
