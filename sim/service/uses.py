"""Choosing a provider, using it, and writing down how it went."""

import math
from typing import NamedTuple

import numpy as np

from siotsim.agents.experience import Experiences, keep, look_back
from siotsim.agents.selection.picking import explores, pick
from siotsim.agents.selection.selectors import tass_score
from siotsim.agents.view import NOBODY, View
from siotsim.core.arrays import Array, Record, fields, records
from siotsim.core.compiler import bind, kernel
from siotsim.core.stages import Stage
from siotsim.core.streams import Key, beta, branch, uniform
from siotsim.scenarios.world.building import World
from siotsim.sim.drivers.context import RunContext
from siotsim.sim.network.requests import JUDGEMENT, OUTCOME, RequestState
from siotsim.sim.population.identities import Population

STATUSES = ("served", "dropped", "nobody_in_reach", "no_feasible_plan")
SERVED, DROPPED, NOBODY_IN_REACH, NO_FEASIBLE_PLAN = range(len(STATUSES))
_BLOCK = 16_384

# A row of the log: one use of a provider, or a request that found none. See docs/results.md.
USE_ROW = fields(
    time=float,
    finished=float,
    trustor=np.int32,
    trustee=np.int32,
    request=np.int32,
    use=np.int32,
    service=np.int32,
    trustor_identity=np.int32,
    trustee_identity=np.int32,
    reports=np.int32,
    status=np.int8,
    explored=bool,
    known=bool,
    success=bool,
    outcome=bool,
    request_success=bool,
    direct=float,
    indirect=float,
    gamma=float,
    trust=float,
    truth=float,
    utility=float,
    ideal_utility=float,
    random_utility=float,
    social_utility=float,
    value=float,
    satisfaction=float,
)
_FILL = fields(rows=int, next_use=int)  # the rows of the block, and the use to learn from next


class PendingUses(NamedTuple):
    """The uses under way, and the block of the log that finished ones go to."""

    trust_weight: float
    noise: float
    service_time: float
    graded: Array  # by provider: `service.graded`; empty if all outcomes are 0 or 1
    pending: Array  # by object and use
    closes: Array  # by object and use: when the provider goes out of reach
    uses: Array  # by object: how many it has under way
    block: Array
    fill: Record


class Service:
    """What requests for one service and requests for a workflow have in common."""

    choose: Stage
    """Pick from the view's scores, start using what was picked, and give the wait for advice."""
    settle: Stage
    """End the current object's request, and give how many providers it used."""

    def __init__(
        self,
        world: World,
        population: Population,
        request_state: RequestState,
        context: RunContext,
    ) -> None:
        scenario, objects = world.scenario, len(world.ids)
        self.steps = max(len(request_state.workflow), 1)
        graded = world.given.reindex(columns=["graded_outcomes"])["graded_outcomes"]
        graded = np.array(graded.fillna(scenario.service.graded), float)
        self.pending_uses = PendingUses(
            trust_weight=float(scenario.selector.trust_weight),
            noise=float(scenario.world.noise),
            service_time=float(scenario.world.service_time),
            graded=graded if graded.any() and not world.measured else np.zeros(0),
            pending=records((objects, self.steps), USE_ROW),
            closes=np.zeros((objects, self.steps)),
            uses=np.zeros(objects, np.int64),
            block=records(_BLOCK + self.steps, USE_ROW),
            fill=records(1, _FILL)[0],
        )
        self._state, self._view = (
            (self.pending_uses, request_state, context.experiences),
            context.view,
        )
        self.look_back = bind(_look_back, *self._state, self._view)
        self.is_full: Stage = bind(_block_is_full, self.pending_uses.fill)

    def take_block(self) -> dict[str, Array]:
        """The columns of the uses that have ended since the last call."""
        rows = self.pending_uses.block[: self.pending_uses.fill["rows"]]
        self.pending_uses.fill["rows"] = 0
        return {name: rows[name].copy() for name in USE_ROW.names or ()}


class SingleService(Service):
    """Requests for one service."""

    def __init__(
        self,
        world: World,
        population: Population,
        request_state: RequestState,
        context: RunContext,
    ) -> None:
        super().__init__(world, population, request_state, context)
        self.choose = bind(_choose, *self._state, self._view)
        self.settle = bind(_settle, self.pending_uses, request_state)


@kernel
def _block_is_full(fill: Record) -> float:
    return 1.0 if fill.rows >= _BLOCK else 0.0


@kernel
def _choose(
    pending_uses: PendingUses, request_state: RequestState, experiences: Experiences, view: View
) -> float:
    step, offers, exploring = (
        view.steps[0],
        request_state.offers,
        explores(view, request_state.clocks[request_state.current.obj].explore),
    )
    step.pick = pick(view, step, exploring)
    use = start_uses(pending_uses, request_state, experiences, view, exploring)
    if step.pick == NOBODY:
        return float(request_state.current.wait)
    best = total = 0.0
    for row in range(step.stop):
        chance = offers[row].chance
        best, total = chance if chance > best else best, total + chance
    use.utility, use.ideal_utility, use.random_utility = use.truth, best, total / step.stop
    strength = view.candidates[step.pick].strength
    use.social_utility = tass_score(pending_uses.trust_weight, use.truth, strength)
    return float(request_state.current.wait)


@kernel
def start_uses(
    pending_uses: PendingUses,
    request_state: RequestState,
    experiences: Experiences,
    view: View,
    exploring: bool,
) -> Record:
    """Start on the steps' picks. Give the first row, which stands for the request."""
    current, uses = request_state.current, 0
    first = pending_uses.pending[current.obj, 0]
    first.time, first.finished = (
        view.request.now,
        view.request.now + current.wait + pending_uses.service_time,
    )
    first.trustor, first.trustor_identity = current.obj, view.request.trustor
    first.request, first.explored, first.value = current.number, exploring, view.request.value
    first.utility = first.ideal_utility = first.random_utility = first.social_utility = math.nan
    for index in range(view.request.steps):
        step = view.steps[index]
        if step.pick == NOBODY:
            continue
        if uses:
            pending_uses.pending[current.obj, uses] = first
        use, use_id = (
            pending_uses.pending[current.obj, uses],
            current.obj * pending_uses.pending.shape[1] + uses,
        )
        keep(experiences, use_id, view, step.pick, step.service)
        candidate, offer = view.candidates[step.pick], request_state.offers[step.pick]
        use.use, use.service, use.status = uses, step.service, SERVED
        use.trustee, use.trustee_identity, use.truth = offer.obj, candidate.identity, offer.chance
        use.known, use.reports = candidate.entry != NOBODY, experiences.uses[use_id].reports
        use.direct, use.indirect = candidate.direct, candidate.indirect
        use.gamma, use.trust = candidate.gamma, candidate.trust
        pending_uses.closes[current.obj, uses] = offer.until
        uses += 1
    pending_uses.uses[current.obj] = uses
    if not uses:
        first.service, first.status, first.reports = view.steps[0].service, NOBODY_IN_REACH, 0
        first.trustee = first.trustee_identity = NOBODY
        first.explored = first.known = first.success = first.outcome = False
        first.direct = first.indirect = first.gamma = first.trust = first.truth = math.nan
        first.satisfaction = math.nan
    return first


@kernel
def _settle(pending_uses: PendingUses, request_state: RequestState) -> float:
    obj = request_state.current.obj
    draw_outcomes(pending_uses, request_state, obj)
    return log_request(pending_uses, obj, pending_uses.pending[obj, 0].success)


@kernel
def draw_outcomes(pending_uses: PendingUses, request_state: RequestState, obj: int) -> None:
    """Decide how each use went. It fails if either side has left, or they have lost contact."""
    for index in range(pending_uses.uses[obj]):
        use = pending_uses.pending[obj, index]
        rng_key = branch(
            branch(branch(request_state.clocks[obj].rng_key, OUTCOME), use.trustee), use.service
        )
        rng_key = branch(rng_key, index)
        if use.finished >= pending_uses.closes[obj, index]:
            use.status, use.success, use.satisfaction = DROPPED, False, 0.0
        else:
            graded = pending_uses.graded[use.trustee] if len(pending_uses.graded) else 0.0
            served = _served(rng_key, use.truth, graded)
            misjudged = uniform(rng_key, JUDGEMENT) < pending_uses.noise
            use.success, use.satisfaction = served >= 0.5, 1 - served if misjudged else served
        use.outcome = use.satisfaction >= 0.5


@kernel
def _served(rng_key: Key, quality: float, graded: float) -> float:
    """A draw whose mean is the quality q, and whose variance is (1 − graded) · q · (1 − q)."""
    if not graded:
        return 1.0 if uniform(rng_key, OUTCOME) < quality else 0.0
    if graded == 1 or not 0 < quality < 1:
        return min(max(quality, 0.0), 1.0)
    weight = graded / (1 - graded)
    return beta(branch(rng_key, OUTCOME), weight * quality, weight * (1 - quality))


@kernel
def log_request(pending_uses: PendingUses, obj: int, success: bool) -> float:
    """Move an object's rows to the log, and give how many providers it used."""
    for index in range(max(pending_uses.uses[obj], 1)):
        pending_uses.pending[obj, index].request_success = success
        pending_uses.block[pending_uses.fill.rows] = pending_uses.pending[obj, index]
        pending_uses.fill.rows += 1
    pending_uses.fill.next_use = obj * pending_uses.pending.shape[1]
    return float(pending_uses.uses[obj])


@kernel
def _look_back(
    pending_uses: PendingUses,
    request_state: RequestState,
    experiences: Experiences,
    view: View,
) -> None:
    """Show in the view the next use of the request that has just been settled."""
    steps, use_id = pending_uses.pending.shape[1], pending_uses.fill.next_use
    pending_uses.fill.next_use += 1
    use, ended = pending_uses.pending[use_id // steps, use_id % steps], request_state.ended
    ended.served, ended.success = use.status == SERVED, use.success
    look_back(experiences, use_id, view, use.satisfaction, use.finished)
