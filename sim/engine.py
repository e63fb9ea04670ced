"""The engine: a SimPy process for each object, and a few for the world around them."""

import contextlib
import functools
import gc
from collections.abc import Callable, Iterator

import numpy as np

from siotsim.agents.interface import Appearance, opinion_fields
from siotsim.core.arrays import Array
from siotsim.core.compiler import bind
from siotsim.core.stages import Stage, in_turn, repeated, with_argument
from siotsim.core.users_code import settled_code
from siotsim.scenarios.plugins.classes import Plugins
from siotsim.scenarios.world.building import World
from siotsim.sim import factories
from siotsim.sim.drivers.attacker import appearance
from siotsim.sim.drivers.attacks import Attacks
from siotsim.sim.drivers.cohorts import Cohorts
from siotsim.sim.drivers.model import ModelRunner
from siotsim.sim.drivers.runner import Runner
from siotsim.sim.network.changes import Changes
from siotsim.sim.network.exchange import (
    CentralExchange,
    Exchange,
    OnDemandExchange,
    PeriodicExchange,
)
from siotsim.sim.network.messages import REPORT_FIELDS, new_network
from siotsim.sim.network.opinion_collector import OpinionCollector
from siotsim.sim.network.requests import Topology, discover, new_request_state, next_request
from siotsim.sim.network.server import RunServer
from siotsim.sim.network.uploads import Uploads
from siotsim.sim.population.identities import populate
from siotsim.sim.service.quality import new_variation, vary_quality
from siotsim.sim.service.truth import before_attack
from siotsim.sim.service.uses import Service, SingleService
from siotsim.sim.service.workflows import WorkflowService, workflow_services
from siotsim.sim.timers import Action, Clock, Process, every


class Simulation:
    """One run of a world. A `watcher` is called in each request, just before the choice."""

    choose: Callable[[int], float]

    def live(self, obj: int) -> Process:
        """The life of one object: wait, look for a provider, use it, and learn from that."""
        env, after, service_time = self.env, self.env.alarm(), self.service_time
        next_request, choose, learn = self.next_request, self.choose, self.learn

        while (idle := next_request(obj, env.now)) >= 0:
            if waiting := after(idle):
                yield waiting
            # Discover candidates, ask for advice, hear lies, assess, and pick one.
            wait_for_advice = choose(obj)
            if being_served := after(wait_for_advice + service_time):
                yield being_served
            # See how it went. The model learns, and any selector or attacker observes.
            log_is_full = learn(obj)
            if log_is_full:
                self.flush()

    def __init__(
        self,
        world: World,
        plugins: Plugins | None = None,
        watcher: Callable[["Simulation"], None] | None = None,
    ) -> None:
        scenario, self.plugins = world.scenario, factories.load_plugins(world.scenario, plugins)
        self.env, self.world, self.service_time = Clock(), world, scenario.world.service_time
        self._kinds = factories.attacker_choices(scenario, self.plugins)
        with self.plugins.running():
            self.population = populate(world, self._act)
            self._build_world()
            self._build_agents()
        self._build_stages(watcher)
        self._start_periodic_work()
        for obj in range(len(world.ids)):
            self.env.process(self.live(obj))

    def run(self, until: float | None = None) -> None:
        """Run up to a time, or until the last request has been served."""
        with (
            _settled_memory(),
            settled_code(),
            self.plugins.running(),
            self.context.locating_errors(),
        ):
            self.env.run(until)
            self.flush()

    def after_choices(self, listener: Callable[[int], None]) -> None:
        """Before the run: have `listener` told of each object that has just chosen."""
        choose = self.choose

        def choose_and_tell(obj: int) -> float:
            wait = choose(obj)
            listener(obj)
            return wait

        self.choose = choose_and_tell

    def flush(self) -> None:
        """Pass on the uses that have ended."""
        uses = self.service.take_block()
        for listener in self.on_uses:
            listener(uses)

    def survey(self, obj: int, now: float) -> None:
        """Show an object's candidates for all services in the view."""
        self.context.view.request["now"] = now
        self._survey(obj)

    def probe(self, obj: int, now: float, look: Callable[[], None]) -> None:
        """Let an object assess and score all that it could choose from, with no message sent."""
        self.survey(obj, now)
        self.assess_quietly(look)

    def assess_quietly(self, look: Callable[[], None]) -> None:
        """The rest of a probe, once the view has its candidates."""
        self.gather_advice()
        self.consider()
        look()
        self.context.view.request["probing"] = False

    def _act(self, group: int, phase: float) -> list[Appearance]:
        start, duration = self._starts[group], self.world.duration
        return [
            appearance(kind, start, phase, duration)
            for kind in self._kinds[group]
            if hasattr(kind.cls, "act")
        ]

    @functools.cached_property
    def _starts(self) -> list[float]:
        return [each.start for each in self.world.scenario.attack.tactics()]

    def _build_world(self) -> None:
        world, population = self.world, self.population
        tables = world.scenario.trust.by_group()
        self._models = [factories.model_choice(each, self.plugins) for each in tables]
        self.context, self.public_info = factories.new_context(
            world, population, self._models, lambda: self.env.now
        )
        view, services = self.context.view, workflow_services(world)
        self.request_state = new_request_state(world, population, view, services)
        self.coalition = factories.new_coalition(
            world, population, view, self.request_state, self.renew
        )
        self.network = new_network(world, view)
        self.changes = Changes(self.env, world, population, self.flush)
        # These are told of each block of the log.
        self.on_uses: list[Callable[[dict[str, Array]], None]] = [*self.changes.on_uses]
        self.public_info.topology = self.changes.topology

    def _build_agents(self) -> None:
        state, context = self.request_state, self.context
        self.cohorts = Cohorts(
            self.world.scenario, self._models, self.population, context, state.offers, self.plugins
        )
        state.clocks["explore"] = self.cohorts.by_object([each.explore for each in self.cohorts])
        own_fields = self.cohorts.by_object([len(each.model.fields) for each in self.cohorts])
        self.network.traffic["report_fields"] = REPORT_FIELDS + own_fields
        tactics = self.world.scenario.attack.tactics()
        self.attacks = Attacks(self._kinds, tactics, context, self.coalition)

    def _build_stages(self, watcher: Callable[["Simulation"], None] | None) -> None:
        topology, state, of_cohort = self.changes.topology, self.request_state, self.cohorts.stage
        self.discovery = state, self.context.ledger, self.context.view
        self.next_request = bind(next_request, state, takes=(int, float))
        discovering = {
            probing: bind(discover, topology, *self.discovery, probing) for probing in (False, True)
        }
        self._choose_recommenders = of_cohort(lambda it: [it.model.choose_recommenders])
        self.exchange = self._new_exchange(topology)
        self.gather_advice = in_turn(*self._choose_recommenders, self.exchange.gather)
        common = self.world, self.population, state, self.context
        is_workflow = self.world.scenario.workflow.plan
        self.service: Service = (
            WorkflowService(*common, topology) if is_workflow else SingleService(*common)
        )
        attack = [*self._honest_qualities(), *self.attacks.lies(), *self.attacks.stages("quality")]
        attack += of_cohort(lambda it: it.model.complete_lies)
        consider = [*attack, *of_cohort(lambda it: [it.model.assess, it.selector.score])]
        watch = [lambda: watcher(self)] if watcher else []
        self.context.view.request["watched"] = bool(watcher)
        self.attack, self.consider = in_turn(*attack), in_turn(*consider)
        current_object, service = state.current.base["obj"], self.service
        self._survey = with_argument(discovering[True], current_object)
        decide = [*consider, *watch, *self.exchange.count_replies, service.choose]
        self.choose = with_argument(
            in_turn(discovering[False], self.gather_advice, *decide), current_object
        )
        learn = in_turn(
            service.look_back,
            *of_cohort(lambda it: [it.model.learn]),
            *self.exchange.share,
            *of_cohort(lambda it: it.selector.observe),
            *self.attacks.stages("observe"),
        )
        self.learn = with_argument(
            in_turn(repeated(service.settle, learn), service.is_full), current_object
        )

    def _honest_qualities(self) -> list[Stage]:
        """How well each candidate serves, unless an attack says otherwise."""
        objects, state, profiles = (
            self.population.objects,
            self.request_state,
            self.context.profiles,
        )
        stages = [bind(before_attack, self.coalition, objects)]
        if self.world.scenario.service.varies and not self.world.measured:
            request = self.context.view, state.current, state.offers
            stages += [
                bind(vary_quality, new_variation(self.world, profiles), profiles, objects, *request)
            ]
        return stages

    def _start_periodic_work(self) -> None:
        runners, groups = self.cohorts.runners(), self.population.objects["group"]
        runners |= {each: groups == each.group for each in self.attacks.runners}
        for runner, members in runners.items():
            interval = runner.setting("interval", None) or self.world.scenario.network.refresh
            if runner.defines("refresh"):
                self._every(interval, self._serving(runner, members))
            if runner.defines("tick"):
                self._every(interval, functools.partial(self._tick, runner, members))

    def _every(self, period: float, action: Action) -> None:
        every(self.env, self.world.duration, period, action)

    def _new_exchange(self, topology: Topology) -> Exchange:
        scenario, common = self.world.scenario, (self.network, self.request_state, self.context)
        if topology.by_server and any(each.model.takes_advice for each in self.cohorts):
            memory = factories.most_met(scenario, len(self.population.identities))
            return CentralExchange(*common, self.population, memory)
        if scenario.network.exchange != "periodic":
            return OnDemandExchange(*common, topology)
        rng_key = self.world.streams.key("rounds")
        recommenders = in_turn(*self._choose_recommenders)
        exchange = PeriodicExchange(
            self.network, self.context, topology, self.population, recommenders, rng_key
        )
        self._every(scenario.network.period, exchange.hold_round)
        return exchange

    def _serving(self, runner: Runner, members: Array) -> Action:
        """The periodic work of a server part.

        A model's hears its members, by messages that are counted and lost. Any other hears all.
        """
        world, population, context = self.world, self.population, self.context
        upload: Callable[[float], Array | None] = population.requesters
        if isinstance(runner, ModelRunner):
            scores = factories.most_known(world, population)
            rng = world.streams.generator("uploads")
            upload = Uploads(self.network, context.ledger, population, members, scores, rng)
        else:
            members = np.ones_like(members)
        collector = OpinionCollector(
            population, context, self.survey, self.attack, opinion_fields(runner.cls)
        )
        name = runner.cls.__name__
        server = RunServer(
            world, population, self.changes, collector, context.profiles, name, members
        )
        if hears_outcomes := runner.setting("hears_outcomes", False):
            self.on_uses.append(server.note_uses)

        def refresh(number: int, now: float) -> None:
            if hears_outcomes:
                self.flush()
            senders = upload(now)
            if senders is not None or not number:  # one that is down at first starts from nothing
                server.advance(now, np.zeros(0, int) if senders is None else senders)
                runner.refresh(server, now)

        return refresh

    def _tick(self, runner: Runner, members: Array, _: int, now: float) -> None:
        present = self.population.present(now)
        runner.tick(present[members[self.population.identities["obj"][present]]].tolist(), now)

    def renew(self, old: int) -> bool:
        """Let an attacker's identity give way to a spare one, if it has one left."""
        if (new := self.population.renew(old, self.env.now)) is not None:
            self.changes.relabel(old, new)
            self.public_info.note_renewal(old, new)
        return new is not None


@contextlib.contextmanager
def _settled_memory() -> Iterator[None]:
    """Keep the garbage collector from walking, again and again, over a large world's processes."""
    thresholds = gc.get_threshold()
    gc.set_threshold(1_000_000, *thresholds[1:])
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
