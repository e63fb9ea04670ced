"""Which keys can change nothing in a scenario, because the part that reads them is not in use."""

import math
from collections.abc import Iterator

from siotsim.agents.attacks.tactics import NEEDED_BY, Tactics
from siotsim.agents.declarations import state_bytes, unattached
from siotsim.agents.trust.catalogue import MODELS
from siotsim.core.parameters import is_plugin
from siotsim.scenarios.config.schema import Scenario

Rule = tuple[str, object, str]  # keys or tables, separated by spaces; whether they act; why not
NO_ATTACK = "attack.share is 0"
_DEAF_TO_EVIDENCE = ("tass", "adaptive_iot", "nitti", "powertrust")
_LIES = "low high evidence lie_probability exaggeration"


def why_idle(scenario: Scenario, key: str) -> str:
    """Why `key` has no effect in this scenario, or "" if it may have one."""
    if key.startswith("trust.groups") or (scenario.trust.groups and key == "trust.model"):
        return ""
    reasons = [_why_idle_in_group(each, key) for each in scenario.by_group()]
    return reasons[-1] if all(reasons) else ""


def _why_idle_in_group(scenario: Scenario, key: str) -> str:
    for rules in (
        _trust,
        _selector,
        _network,
        _society,
        _service,
        _workflow,
        _attack,
        _never_reached,
    ):
        for keys, acts, why_not in rules(scenario):
            if not acts and any(f"{key}.".startswith(f"{each}.") for each in keys.split()):
                return why_not
    return ""


def _asks_friends(scenario: Scenario) -> bool:
    model = scenario.trust.model
    return is_plugin(model) or (model in MODELS and MODELS[model].takes_advice)


def _is_global(scenario: Scenario) -> bool:
    """A plug-in may be."""
    return is_plugin(scenario.trust.model) or hasattr(MODELS.get(scenario.trust.model), "refresh")


def _hears_lies(scenario: Scenario) -> bool:
    asks = _asks_friends(scenario) and scenario.trust.recommenders > 0
    return asks or _is_global(scenario) or scenario.selector.kind == "hslcca"


def _trust(scenario: Scenario) -> Iterator[Rule]:
    trust, model = scenario.trust, scenario.trust.model
    has_own = model in type(trust).model_fields
    other = f"{model} does not use it" + f". Its keys are in trust.{model}" * has_own
    yield "trust.gamma trust.gamma_fading", model == "tass", other
    yield "trust.gamma_fading", trust.gamma == "adaptive", "trust.gamma is fixed"
    yield "trust.decay", model in ("tass", "direct"), other
    yield from ((f"trust.{name}", model == name, other) for name in MODELS)
    yield "trust.parameters", is_plugin(model), "it is for plug-ins, and the model is built in"
    yield "trust.recommenders", _asks_friends(scenario), f"{model} asks no friends"
    kinds = [kind for tactics in scenario.attack.tactics() for kind in tactics.kinds]
    boasts = _hears_lies(scenario) and any(k == "self_promoting" or is_plugin(k) for k in kinds)
    yield "trust.self_reports", boasts, "the model hears no self-promoting attacker"


def _selector(scenario: Scenario) -> Iterator[Rule]:
    kind, model = scenario.selector_kind, scenario.trust.model
    yield "selector.explore", kind not in ("random", "ideal"), f"{kind} never explores"
    by_itself = model in MODELS and unattached(*scenario.trust.built_in()[:2]).explores
    yield "selector.explore", not by_itself, f"{model} explores in its own way"
    yield "selector.parameters", is_plugin(kind), "it is for plug-ins, and the selector is built in"
    yield "selector.hslcca", kind == "hslcca", 'selector.kind is not "hslcca"'
    forecasts = scenario.selector.hslcca.method == "forecast"
    yield "selector.hslcca.half_life", forecasts, 'selector.hslcca.method is not "forecast"'


def _network(scenario: Scenario) -> Iterator[Rule]:
    exchange, is_global = scenario.network.exchange, _is_global(scenario)
    asks = _asks_friends(scenario) and scenario.trust.recommenders > 0
    silent = "nobody asks friends for advice"
    yield "network.exchange", _asks_friends(scenario), silent
    yield "network.latency network.deadline network.period", asks, silent
    by_server = is_global or (exchange == "central" and _asks_friends(scenario))
    yield "network.loss", asks or by_server, silent
    yield "network.period", exchange == "periodic", 'network.exchange is not "periodic"'
    yield (
        "network.refresh",
        is_global or scenario.plugins(),
        "it is for global models, such as eigentrust",
    )
    no_server = 'there is no server. Set network.exchange to "central"'
    yield "network.outage network.servers", by_server, no_server
    is_traced = scenario.network.contacts or scenario.mobility.trace or scenario.world.dataset
    yield "network.linger", is_traced, "there is no trace. Set network.contacts"
    yield "cost", asks or by_server, "no message is sent"
    searches = scenario.world.discovery == "friends"
    yield "network.hops", asks or searches, silent
    yield "network.hops", exchange != "central" or searches, "questions go to the server"
    passes_on = asks and exchange != "central" and scenario.network.hops > 1
    yield "attack.relayed", passes_on, "nobody passes reports on. Set network.hops"


def _society(scenario: Scenario) -> Iterator[Rule]:
    social, movement = scenario.social, scenario.mobility.model
    modelled = "mobility.longest_pause mobility.speed mobility.alpha"
    yield modelled, not scenario.mobility.trace, "mobility.trace gives the movement"
    moves = movement != "none" or scenario.mobility.trace
    yield f"mobility.range {modelled}", moves, "nothing moves. Set mobility.model or mobility.trace"
    yield "mobility.speed", movement == "waypoint", 'mobility.model is not "waypoint"'
    yield "mobility.alpha", movement == "swim", 'mobility.model is not "swim"'
    related, meets = social.relations or scenario.world.dataset, scenario.roams
    yield "relations", related, "friendships do not come from relations. Set social.relations"
    from_uses = social.log or not (social.graph or related or meets)
    changing = social.decay or social.per_success or (meets and social.per_meeting)
    no_log = "friendships do not come from a usage log"
    yield "social.window social.alpha social.beta", from_uses, no_log
    yield "social.theta", from_uses or changing, f"{no_log}, and do not change"
    yield "social.columns", social.log, no_log
    yield "social.per_meeting", meets, "objects never meet. Set mobility.model, or give a trace"
    yield "social.update", changing or meets, "social strength does not change"


def _service(scenario: Scenario) -> Iterator[Rule]:
    service, drawn = scenario.service, "service.by_service service.taste service.drift"
    yield (
        f"{drawn} service.favour service.graded world.quality",
        not service.measured,
        "quality is measured",
    )
    yield "service.good_within", service.measured, "nothing is measured. Set service.measured"
    yield "service.taste_by", service.taste, "service.taste is 0"
    yield "service.drift_every service.drift_at", service.drift, "service.drift is 0"
    yield "service.drift_every", not service.drift_at, "quality jumps, at service.drift_at"
    jumps = scenario.duration == "auto" or min(service.drift_at, default=0) < scenario.duration
    yield "service.drift service.drift_at", jumps, "the run ends before service.drift_at"
    has_values = service.value or scenario.world.table
    yield "attack.dear", has_values, "all requests are worth the same. Set service.value"


def _workflow(scenario: Scenario) -> Iterator[Rule]:
    workflow = scenario.workflow
    keys = "workflow.parallel workflow.constraint workflow.budget"
    yield keys, workflow.plan, "there is no workflow. Set workflow.plan"
    yield "workflow.parallel", "parallel" in workflow.plan.lower(), "the plan has no parallel part"
    yield "workflow.budget", workflow.constraint != "none", "there is no workflow.constraint"


def _attack(scenario: Scenario) -> Iterator[Rule]:
    attack, everyones = scenario.attack, scenario.attack.tactics()
    keys = [f"attack.{name}" for name in (*Tactics.model_fields, "placement", "among", "victims")]
    attacked = attack.share or scenario.world.table
    yield " ".join(keys), attacked, NO_ATTACK
    for name in Tactics.model_fields:
        overruling = [name in group.model_fields_set for group in attack.groups] or [False]
        heeding = [each for each, own in zip(everyones, overruling, strict=True) if not own]
        yield f"attack.{name}", heeding, f"every group has its own. Set attack.groups.0.{name}"
        yield _parameter(scenario, f"attack.{name}", name, heeding)
        for number in range(len(attack.groups)):
            yield _parameter(scenario, f"attack.groups.{number}.{name}", name, [everyones[number]])


def _parameter(scenario: Scenario, key: str, name: str, groups: list[Tactics]) -> Rule:
    if name == "parameters":
        return key, any(tactics.plugin for tactics in groups), "no attacker is a plug-in"
    if name not in NEEDED_BY or (name == "phase" and any(each.plugin for each in groups)):
        return key, True, ""
    if name in _LIES.split() and not _hears_lies(scenario):
        return key, False, "the model takes no advice, so it hears no lies"
    if name == "evidence" and scenario.trust.model in _DEAF_TO_EVIDENCE:
        return key, False, f"{scenario.trust.model} weighs no report by its evidence"
    users = [each for each in groups if set(each.kinds) & set(NEEDED_BY[name])]
    if name in ("period", "duty") and users:
        return (
            key,
            any(each.oscillate == "time" for each in users),
            "attackers oscillate by service",
        )
    return key, users, f"it is for the kinds {', '.join(NEEDED_BY[name])}, which no attacker is"


def _never_reached(scenario: Scenario) -> Iterator[Rule]:
    """Limits that are too high to be met, and an attack that is too late or too small to begin."""
    world, attack, duration = scenario.world, scenario.attack, scenario.duration
    starts = [each.start for each in attack.tactics()]
    begins = duration == "auto" or min(starts) < duration
    yield "attack.start", begins, "the attack would begin after the run has ended"
    nobody = f"{attack.share:g} of {world.objects} objects is no attacker"
    yield "attack.share", not 0 < attack.share * world.objects < 0.5, nobody
    kinds = {kind for each in attack.tactics() for kind in each.kinds}
    if (
        kinds & {"sybil", "whitewashing", "adaptive"}
        or scenario.plugins()
        or scenario.input_files()
    ):
        return  # there is no telling how many identities and adverts there are
    providers = world.objects if world.providers == "all" else world.providers
    if not kinds & {"self_promoting", "oscillating", "cross_selling"}:  # which advertise more
        providers = min(providers, math.ceil(providers / world.services) * scenario.service.each)
    too_few = f"a service has only {providers} providers"
    yield "world.candidates", world.candidates < providers, too_few
    peers, model = world.objects, MODELS.get(scenario.trust.model, object)
    stays = not (scenario.roams or scenario.churn.joining or scenario.churn.leaving or max(starts))
    is_local = stays and world.discovery in ("auto", "nearest") and not scenario.social.graph
    if is_local and not state_bytes(model, 1):  # tables hold recommenders too
        peers = min(peers, world.services * world.candidates)
    yield "trust.memory", scenario.trust.memory < peers, f"an object meets {peers} others at most"
