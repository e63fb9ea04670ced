"""When each object makes a request, and what it then sees around it."""

import math
from typing import NamedTuple

import numpy as np

from siotsim.agents.ledger import Ledger, recall
from siotsim.agents.view import NOBODY, View, open_request
from siotsim.core.arrays import Array, Record, fields, records, table
from siotsim.core.compiler import kernel
from siotsim.core.native import Shared
from siotsim.core.streams import Key, branch, normal, uniform
from siotsim.scenarios.world.building import World
from siotsim.sim.network.directory import (
    OFFER,
    Directory,
    add_offer,
    find_providers,
    find_through_friends,
    open_step,
)
from siotsim.sim.network.reach import Reach, look_from
from siotsim.sim.population.identities import Population
from siotsim.sim.population.social_graph import SocialGraph, introduce, list_friends

# What a request draws at random. Each draw is the same under every model.
ARRIVAL, SERVICE, DISCOVERY, TRUSTOR, MESSAGES, OUTCOME, JUDGEMENT, UPLOAD, VALUE = range(9)

# An object's latest request. It starts when it arrives, or else as soon as the object is free.
CLOCK = fields(
    identity=int,
    number=int,
    rng_key=np.uint64,
    arrival=float,
    start=float,
    stop=float,
    mean_value=float,
    explore=float,
)
_CURRENT = fields(obj=int, number=int, rng_key=np.uint64, wait=float)
_ENDED = fields(served=bool, success=bool)


class RequestState(NamedTuple):
    """The side of requests that no object sees."""

    current: Record  # the request that the view shows
    ended: Record  # the use that the view shows, once it is over
    offers: Array  # by candidate
    clocks: Array  # by object
    rate: float
    value_spread: float
    workflow: Array  # the services of every request; empty if each is for one of `wishes`
    wishes: Array
    rng_key: Key


class Topology(Shared):
    """All that decides whom an object finds. Its parts are updated as the world changes."""

    directory: Directory
    reach: Reach
    social_graph: SocialGraph
    by_server: bool  # whether a server speaks for friends that are out of reach


def new_request_state(
    world: World, population: Population, view: View, workflow: list[int]
) -> RequestState:
    """The state before any request."""
    stop = np.minimum(world.leaves, world.duration) * world.requests
    mean_value = world.given.reindex(columns=["request_value"])["request_value"].fillna(1)
    return RequestState(
        current=records(1, _CURRENT)[0],
        ended=records(1, _ENDED)[0],
        offers=records(len(view.candidates), OFFER),
        clocks=table(
            CLOCK,
            identity=population.objects["identity"],
            arrival=world.joins,
            stop=stop,
            mean_value=mean_value.to_numpy(float),
        ),
        rate=float(world.scenario.world.request_rate),
        value_spread=float(world.scenario.service.value),
        workflow=np.array(workflow, np.int64),
        wishes=world.wishes,
        rng_key=world.streams.key("requests"),
    )


@kernel
def next_request(request_state: RequestState, obj: int, now: float) -> float:
    """The time until the object's next request, or -1 if it makes no more."""
    clock = request_state.clocks[obj]
    clock.number += 1
    clock.rng_key = branch(branch(request_state.rng_key, obj), clock.number)
    clock.arrival -= math.log(uniform(clock.rng_key, ARRIVAL)) / request_state.rate
    clock.start = max(clock.arrival, now)
    return float(clock.start - now) if clock.start < clock.stop else -1.0


@kernel
def discover(
    topology: Topology,
    request_state: RequestState,
    ledger: Ledger,
    view: View,
    probing: bool,
) -> None:
    """Show the current object's request in the view: its candidates, and its friends in reach.

    The panel, which is `probing`, sees instead all services as they stand at `view.request.now`.
    """
    _open(topology.reach, request_state, view, request_state.current.obj, probing)
    directory, current, offers = topology.directory, request_state.current, request_state.offers
    services = len(directory.by_service.starts) - 1
    for number in range(services if probing else max(len(request_state.workflow), 1)):
        if probing:
            service = number
        elif len(request_state.workflow):
            service = request_state.workflow[number]
        else:
            wishes = request_state.wishes
            service = wishes[int(uniform(current.rng_key, SERVICE) * len(wishes))]
        step = open_step(view, service)
        if directory.hops:
            friends = topology.social_graph.friends
            find_through_friends(directory, topology.reach, friends, view, offers, step)
        else:
            rng_key = branch(branch(current.rng_key, DISCOVERY), number)
            find_providers(directory, topology.reach, view, offers, step, rng_key)
        step.stop = view.request.candidates
    _look_around(topology, ledger, view)


@kernel
def discover_one(
    topology: Topology,
    request_state: RequestState,
    ledger: Ledger,
    view: View,
    listing: Array,
    obj: int,
) -> None:
    """Like `discover` for the panel, with one listing as the only candidate, in reach or not."""
    _open(topology.reach, request_state, view, obj, True)
    step = open_step(view, listing[0].service)
    add_offer(topology.directory, topology.reach, view, request_state.offers, listing[0], math.inf)
    step.stop = view.request.candidates
    _look_around(topology, ledger, view)


@kernel
def _open(reach: Reach, request_state: RequestState, view: View, obj: int, probing: bool) -> None:
    clock, current, identities = request_state.clocks[obj], request_state.current, reach.identities
    now, identity = view.request.now if probing else clock.start, clock.identity
    while identities[identity].leaves <= now and identities[identity].successor != NOBODY:
        identity = identities[identity].successor
    current.obj, current.number = obj, clock.number
    current.rng_key = branch(branch(request_state.rng_key, obj), 0) if probing else clock.rng_key
    if not probing:
        clock.identity = identity
    open_request(view, identity, now)
    view.request.rng_key, view.request.probing = branch(current.rng_key, TRUSTOR), probing
    view.request.value = clock.mean_value * _value(request_state.value_spread, current.rng_key)
    look_from(reach, identity, now)


@kernel
def _value(spread: float, rng_key: Key) -> float:
    """A lognormal draw whose mean is 1."""
    return math.exp(spread * (normal(branch(rng_key, VALUE)) - spread / 2)) if spread else 1.0


@kernel
def _look_around(topology: Topology, ledger: Ledger, view: View) -> None:
    view.request.service = view.steps[0].service
    if view.request.candidates:
        introduce(topology.social_graph, view)
        list_friends(topology.social_graph, topology.reach, topology.by_server, view)
        recall(ledger, view)
