"""Requests for a whole workflow."""

from typing import NamedTuple

import numpy as np

from siotsim.agents.experience import Experiences
from siotsim.agents.selection.composition import CHAIN, IMPOSSIBLE, Planner, fold, new_planner, plan
from siotsim.agents.selection.picking import PLAN_DRAWS, explores
from siotsim.agents.selection.selectors import tass_score
from siotsim.agents.view import NOBODY, View
from siotsim.core.arrays import Array
from siotsim.core.compiler import bind, kernel
from siotsim.core.errors import InputError
from siotsim.core.rows import Rows, row
from siotsim.core.streams import branch, uniform
from siotsim.scenarios.config.workflow import PRICES, flatten
from siotsim.scenarios.world.building import World
from siotsim.sim.drivers.context import RunContext
from siotsim.sim.network.requests import RequestState, Topology
from siotsim.sim.population.identities import Population
from siotsim.sim.service.uses import (
    NO_FEASIBLE_PLAN,
    PendingUses,
    Service,
    draw_outcomes,
    log_request,
    start_uses,
)

# The plans that are made for each request. The last is the one that is used.
_IDEAL, _RANDOM, _CHOSEN = range(3)
_TIE_BREAK = 1e-12


def workflow_services(world: World) -> list[int]:
    """The service of each step, or none if there is no workflow."""
    workflow = world.scenario.workflow
    names = flatten(workflow).services if workflow.plan else []
    if unknown := [name for name in names if name not in world.services]:
        raise InputError(
            f"workflow.plan uses the service {unknown[0]}, but the world has only "
            f"{', '.join(world.services[:20])}. Change the plan, or raise world.services."
        )
    return [world.services.index(name) for name in names]


class _Composer(NamedTuple):
    planner: Planner
    chained: Array  # by step: whether it follows a single service in sequence
    hop_weights: Array  # by object: the weight of social strength in its selector's scores
    priced: bool
    at_random: bool
    objects: Array
    hops: Array  # by step, the option before it, and option: their social strength
    values: Array  # by step
    taken: Array  # by object and step


class WorkflowService(Service):
    """Plans each request three times: on the truth, on chance, and on the selector's scores."""

    def __init__(
        self,
        world: World,
        population: Population,
        request_state: RequestState,
        context: RunContext,
        topology: Topology,
    ) -> None:
        super().__init__(world, population, request_state, context)
        scenario, nodes = world.scenario, flatten(world.scenario.workflow).nodes
        priced = scenario.workflow.constraint != "none"
        budget = min(scenario.workflow.budget, self.steps * PRICES[1]) * priced
        options = min(scenario.world.candidates, len(population.identities))
        planner = new_planner(nodes, self.steps, options, budget)
        chained = ~np.isin(np.arange(self.steps), nodes["left"][nodes["kind"] == CHAIN])
        by_tass = np.array([each.selector_kind == "tass" for each in scenario.by_group()])
        composer = _Composer(
            planner=planner,
            chained=chained,
            hop_weights=(1 - self.pending_uses.trust_weight)
            * by_tass[population.objects["trust_group"]],
            priced=priced,
            at_random=scenario.selector_kind == "random",
            objects=population.objects,
            hops=np.zeros_like(planner.scores),
            values=np.zeros(self.steps),
            taken=np.zeros((len(world.ids), self.steps), bool),
        )
        self.choose = bind(_choose, composer, topology, *self._state, self._view)
        self.settle = bind(_settle, composer, self.pending_uses, request_state)


@kernel
def _choose(
    composer: _Composer,
    topology: Topology,
    pending_uses: PendingUses,
    request_state: RequestState,
    experiences: Experiences,
    view: View,
) -> float:
    offers, exploring, obj = (
        request_state.offers,
        explores(view, request_state.clocks[request_state.current.obj].explore),
        request_state.current.obj,
    )
    _post_prices(composer, offers, view)
    _find_hops(composer, topology.social_graph.strengths, view)
    ideal = random = utility = 0.0
    for purpose in range(_CHOSEN + 1):
        if purpose < _CHOSEN or not (exploring or composer.at_random):
            _score_options(composer, offers, view, purpose, composer.hop_weights[obj])
            plan(composer.planner, view)
            utility = _value(composer, offers, view, 1.0)
        ideal = utility if purpose == _IDEAL else ideal
        random = utility if purpose == _RANDOM else random
    first = start_uses(pending_uses, request_state, experiences, view, exploring)
    if not view.request.candidates:
        return float(request_state.current.wait)
    if not pending_uses.uses[obj]:
        first.status = NO_FEASIBLE_PLAN
    first.utility, first.ideal_utility, first.random_utility = utility, ideal, random
    first.social_utility = _value(composer, offers, view, pending_uses.trust_weight)
    for step in range(view.request.steps):
        composer.taken[obj, step] = view.steps[step].pick != NOBODY
    return float(request_state.current.wait)


@kernel
def _post_prices(composer: _Composer, offers: Array, view: View) -> None:
    for index in range(view.request.candidates):
        obj = composer.objects[offers[index].obj]
        boasts = obj.best_qos and view.request.now >= obj.start
        composer.planner.prices[index] = (PRICES[0] if boasts else obj.price) * composer.priced


@kernel
def _options_before(composer: _Composer, view: View, step: int) -> int:
    return int(
        view.steps[step - 1].stop - view.steps[step - 1].first if composer.chained[step] else 1
    )


@kernel
def _find_hops(composer: _Composer, strengths: Rows, view: View) -> None:
    """A hop's strength is with the provider before it in a chain, or else with the requester."""
    for step in range(view.request.steps):
        first, stop = view.steps[step].first, view.steps[step].stop
        for before in range(_options_before(composer, view, step)):
            source = view.request.trustor
            if composer.chained[step]:
                source = view.candidates[view.steps[step - 1].first + before].identity
            for option in range(stop - first):
                composer.hops[step, before, option] = 0.0
            for tie in row(strengths, source):
                index = view.row_of[tie.identity]
                while index >= first:
                    if index < stop:
                        composer.hops[step, before, index - first] = tie.value
                    index = view.candidates[index].twin


@kernel
def _score_options(
    composer: _Composer, offers: Array, view: View, purpose: int, hop_weight: float
) -> None:
    rng_key = branch(view.request.rng_key, PLAN_DRAWS)
    for step in range(view.request.steps):
        for index in range(view.steps[step].first, view.steps[step].stop):
            candidate, option = view.candidates[index], index - view.steps[step].first
            coin = uniform(rng_key, index)
            for before in range(_options_before(composer, view, step)):
                score = offers[index].chance if purpose == _IDEAL else coin
                if purpose == _CHOSEN:
                    gain = composer.hops[step, before, option] - candidate.strength
                    score = max(candidate.score + hop_weight * gain, 0.0)
                    score += _TIE_BREAK * (coin - score)
                composer.planner.scores[step, before, option] = score


@kernel
def _value(composer: _Composer, offers: Array, view: View, trust_weight: float) -> float:
    """The picks' true chances, mixed with their hops' strengths, folded through the workflow."""
    for step in range(view.request.steps):
        picked, before = view.steps[step].pick, 0
        composer.values[step] = IMPOSSIBLE
        if picked != NOBODY:
            if composer.chained[step]:
                before = view.steps[step - 1].pick - view.steps[step - 1].first
            hop = composer.hops[step, before, picked - view.steps[step].first]
            composer.values[step] = tass_score(trust_weight, offers[picked].chance, hop)
    return fold(composer.planner, composer.values)


@kernel
def _settle(composer: _Composer, pending_uses: PendingUses, request_state: RequestState) -> float:
    obj = request_state.current.obj
    draw_outcomes(pending_uses, request_state, obj)
    use = 0
    for step in range(len(composer.values)):
        composer.values[step] = IMPOSSIBLE
        if use < pending_uses.uses[obj] and composer.taken[obj, step]:
            composer.values[step] = pending_uses.pending[obj, use].success
            use += 1
    return log_request(pending_uses, obj, fold(composer.planner, composer.values) > 0)
