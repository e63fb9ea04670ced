"""Exchanges: how recommendations get from the ledger to a trustor's view, and at what cost."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from siotsim.agents.ledger import Ledger, count_opinions, new_ledger, open_entry, read_reports
from siotsim.agents.view import PEER, View, open_request
from siotsim.core.arrays import Array, Record, records
from siotsim.core.compiler import bind, kernel
from siotsim.core.rows import copy_row
from siotsim.core.stages import Stage, in_turn
from siotsim.core.streams import Key, branch
from siotsim.sim.drivers.context import RunContext
from siotsim.sim.network.messages import (
    Network,
    ask,
    count_missed_reply,
    count_replies,
    is_lost,
    round_trip,
    send,
    server_is_down,
)
from siotsim.sim.network.reach import look_from
from siotsim.sim.network.relays import pass_on
from siotsim.sim.network.requests import MESSAGES, UPLOAD, RequestState, Topology
from siotsim.sim.population.identities import Population
from siotsim.sim.population.social_graph import list_friends


class Exchange:
    """What the engine asks of an exchange."""

    gather: Stage
    """Fill in the view's reports, and note the wait. For the panel, send nothing."""
    count_replies: Sequence[Stage] = ()
    """What counts the size of the replies, once the attackers have had their say."""
    share: Sequence[Stage] = ()
    """What is sent after an object has learned."""


class OnDemandExchange(Exchange):
    """Ask before each request. A reply holds what its sender knew when it was asked."""

    def __init__(
        self,
        network: Network,
        request_state: RequestState,
        context: RunContext,
        topology: Topology,
    ) -> None:
        view, current = context.view, request_state.current
        self.gather = bind(_gather_on_demand, topology, network, current, context.ledger, view)
        self.count_replies = [bind(count_replies, network, current, view, 0)]
        if view.relays.size:
            has_it = np.zeros(len(view.row_of), np.int64)
            flood = bind(_pass_on, topology, network, current, has_it, view)
            self.gather = in_turn(flood, self.gather)


@kernel
def _pass_on(
    topology: Topology, network: Network, current: Record, has_it: Array, view: View
) -> None:
    pass_on(network, topology, has_it, view, branch(current.rng_key, MESSAGES))


@kernel
def _gather_on_demand(
    topology: Topology, network: Network, current: Record, ledger: Ledger, view: View
) -> None:
    if not view.request.probing:
        current.wait = ask(network, topology.reach, ledger, view, branch(current.rng_key, MESSAGES))
    read_reports(ledger, view)


class _Round(NamedTuple):
    copies: Ledger  # the ledger as it stood at the last round
    heard: Array  # by trustor: the recommenders that answered then
    relays: Array  # the same, and by hop
    answered: Array
    has_it: Array  # scratch
    rng_key: Key


class PeriodicExchange(Exchange):
    """Ask once a period. A round's replies replace the last round's, and go stale in between."""

    def __init__(
        self,
        network: Network,
        context: RunContext,
        topology: Topology,
        population: Population,
        recommenders: Callable[[], None],
        rng_key: Key,
    ) -> None:
        self._network, self._view, self._ledger = network, context.view, context.ledger
        self._population, self._recommenders = population, recommenders
        identities, memory = self._ledger.trustees.shape
        heard = records((identities, len(self._view.recommenders)), PEER)
        self._round = _Round(
            new_ledger(identities, memory, self._ledger.extras.shape[2]),
            heard,
            np.zeros((identities, *self._view.relays.shape), np.int32),
            np.zeros(identities, int),
            np.zeros(identities, np.int64),
            rng_key,
        )
        self.gather = bind(_gather_stale, self._round, self._view)
        self._open = bind(_open_round, topology, self._view, takes=(int, float))
        state = self._round, self._network, topology, self._view
        steps = [_pass_round_on] * bool(self._view.relays.size) + [_close_round]
        self._steps = [bind(step, *state, takes=(int,)) for step in steps]

    def hold_round(self, number: int, now: float) -> None:
        """Let every object that is present ask its recommenders for their tables."""
        for name in ("size", "trustees", "opinions", "extras"):
            np.copyto(getattr(self._round.copies, name), getattr(self._ledger, name))
        for identity in self._population.requesters(now).tolist():
            self._open(identity, now)
            self._recommenders()
            for step in self._steps:
                step(number)


@kernel
def _open_round(topology: Topology, view: View, identity: int, now: float) -> None:
    open_request(view, identity, now)
    view.request.probing = False
    look_from(topology.reach, identity, now)
    list_friends(topology.social_graph, topology.reach, False, view)


@kernel
def _pass_round_on(
    round_: _Round, network: Network, topology: Topology, view: View, number: int
) -> None:
    rng_key = branch(branch(round_.rng_key, number), view.request.trustor)
    pass_on(network, topology, round_.has_it, view, rng_key)


@kernel
def _close_round(
    round_: _Round, network: Network, topology: Topology, view: View, number: int
) -> None:
    """A reply holds its sender's whole table."""
    trustor, reach = view.request.trustor, topology.reach
    ask(network, reach, round_.copies, view, branch(branch(round_.rng_key, number), trustor))
    round_.answered[trustor] = view.request.recommenders
    for column in range(view.request.recommenders):
        peer = view.recommenders[column]
        peer.reports = count_opinions(round_.copies, peer.identity, view)
        round_.heard[trustor, column] = peer
        copy_row(view.relays[column], round_.relays[trustor, column])
    count_replies(network, reach.origin, view, 0)


@kernel
def _gather_stale(round_: _Round, view: View) -> None:
    view.request.recommenders = round_.answered[view.request.trustor]
    for column in range(view.request.recommenders):
        view.recommenders[column] = round_.heard[view.request.trustor, column]
        copy_row(round_.relays[view.request.trustor, column], view.relays[column])
    read_reports(round_.copies, view)


class CentralExchange(Exchange):
    """Send each new opinion to a server, and ask it once a request for the friends' opinions."""

    def __init__(
        self,
        network: Network,
        request_state: RequestState,
        context: RunContext,
        population: Population,
        memory: int,
    ) -> None:
        server = new_ledger(len(population.identities), memory, context.ledger.extras.shape[2])
        self.gather = bind(
            _gather_from_server,
            network,
            request_state.current,
            population.identities,
            server,
            context.view,
        )
        # Each report names its rater too.
        reply = request_state.current, context.view, 1
        self.count_replies = [bind(count_replies, network, *reply)]
        state = network, request_state.clocks, population.identities, context.ledger, server
        self.share = [bind(_upload, *state, context.view)]


@kernel
def _gather_from_server(
    network: Network, current: Record, identities: Array, server: Ledger, view: View
) -> None:
    request, delay = view.request, 0.0
    open_for = 0.0 if server_is_down(network, request.now) else math.inf
    if request.recommenders and not request.probing:
        rng_key, traffic = branch(current.rng_key, MESSAGES), network.traffic[current.obj]
        size = request.candidates + request.recommenders
        delay, has_replied = round_trip(network, traffic, rng_key, open_for, size)
        if has_replied and delay > network.deadline:
            reports = 0
            for column in range(request.recommenders):
                reports += count_opinions(server, view.recommenders[column].identity, view)
            count_missed_reply(traffic, delay, reports * (traffic.report_fields + 1), 1)
    if delay > network.deadline or open_for == 0:
        request.recommenders = 0
    for column in range(request.recommenders):  # one that has left said its last word then
        recommender = view.recommenders[column]
        recommender.asked = min(request.now, identities[recommender.identity].leaves)
    read_reports(server, view)
    current.wait = min(delay, network.deadline)


@kernel
def _upload(
    network: Network,
    clocks: Array,
    identities: Array,
    ledger: Ledger,
    server: Ledger,
    view: View,
) -> None:
    trustor, now, provider = view.request.trustor, view.request.now, view.candidates[0]
    sender = identities[trustor]
    if now >= sender.leaves:
        return
    traffic, rng_key = network.traffic[sender.obj], branch(clocks[sender.obj].rng_key, UPLOAD)
    lost = server_is_down(network, now) or is_lost(network, rng_key, provider.identity)
    send(traffic, traffic.report_fields, lost)
    if lost:
        return
    entry = open_entry(server, trustor, provider.identity, now)
    server.opinions[trustor, entry] = ledger.opinions[trustor, provider.entry]
    copy_row(ledger.extras[trustor, provider.entry], server.extras[trustor, entry])
