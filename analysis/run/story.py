"""A run in a few sentences."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from siotsim.analysis import format_1
from siotsim.analysis.run.data import RunData
from siotsim.core.parameters import is_plugin
from siotsim.core.paths import relative
from siotsim.scenarios.config.generators import is_generator
from siotsim.scenarios.config.idle import why_idle
from siotsim.scenarios.config.schema import Scenario
from siotsim.sim.measure.convergence import Curve, Shape

_ENDINGS = {
    Shape.SETTLED: "and settled",
    Shape.STILL_FALLING: "and was still falling at the end",
    Shape.SWINGING: "but kept swinging, so it has not converged",
    Shape.NO_CLEAR_FALL: "which is no clear fall",
}


def story(result: RunData) -> str:
    """How trust converged, what the attackers achieved, and where the world came from."""
    summary, scenario = result.summary, result.scenario
    models = dict.fromkeys(relative(each.model, None) for each in scenario.trust.by_group())
    ran = f"the {' and '.join(models)} model{'s' * (len(models) > 1)} for {hours(result.duration)}"
    opening = f"{summary['objects']:,} objects ran {ran}."
    idle, parts = nothing_chosen(summary), (_trust, _attackers, _choices, _network, _newcomers)
    middle = [idle] if idle else [each for tell in parts for each in tell(result)]
    return " ".join([opening, *middle, origin(scenario), *[format_1.NOTICE] * result.is_format_1])


def hours(time: float) -> str:
    """A time in words."""
    number = f"{time:,.0f}" if time >= 100 else f"{time:.3g}"
    return f"{number} hour" if number == "1" else f"{number} hours"


def nothing_chosen(summary: Mapping[str, Any]) -> str:
    """Why the run has no honest choice to measure, if it has none."""
    if summary["attackers"] == summary["objects"]:
        return "Every object is an attacker, and only honest objects are measured."
    if not summary["requests"]:
        return (
            "No honest object made a request, so there is nothing to measure. "
            "Raise world.request_rate, or the duration."
        )
    if summary["nobody_in_reach"] == summary["requests"]:
        return "No request of an honest object found a provider, so there is nothing to measure."
    return ""


def has_mere_score(result: RunData) -> bool:
    """Whether the model's trust only ranks providers, and is no probability."""
    return bool(result.series["bias"].isna().all() and result.series["trust"].notna().any())


def has_late_replies(summary: Mapping[str, Any]) -> bool:
    """Whether more replies were late than the odd one that any network has."""
    return bool(summary["messages_late"] > summary["messages"] / 100)


def server_outage(result: RunData) -> tuple[float, float] | None:
    """When a server was down during the run, if there is a server."""
    outage = result.scenario.network.outage
    if not outage or outage[0] >= result.duration or why_idle(result.scenario, "network.outage"):
        return None
    if not result.summary["messages_lost"]:  # as with a plug-in that has no server part
        return None
    return outage[0], min(outage[1], result.duration)


def origin(scenario: Scenario) -> str:
    """Which parts of the world are real, and which are drawn from the seed."""
    social, world = scenario.social, scenario.world
    files = {
        "objects": world.table,
        "objects and their relations": world.dataset,
        "outcomes": scenario.service.measured,
        "qualities": scenario.service.table,
        "contacts": scenario.network.contacts,
        "movements": scenario.mobility.trace,
        "friendships": social.log or ("" if is_generator(social.graph) else social.graph),
        "positions": social.positions,
    }
    parts = [f"{what} come from {relative(file, None)}" for what, file in files.items() if file]
    if not parts:
        return f"The world is synthetic, drawn from seed {scenario.seed}."
    has_qualities = world.table or scenario.service.measured or scenario.service.table
    rest = "all that the data leaves open" if has_qualities else "qualities, attackers and requests"
    return f"The {', and the '.join(parts)}; seed {scenario.seed} gives {rest}."


def course_of(result: RunData, curve: str) -> str:
    """Where a curve began and ended, how long that took, and whether it settled."""
    if result.convergence is None:
        return ""
    points = Curve.of(result.convergence, curve)
    shape, start, level, time = points.course()
    if math.isnan(level):
        return ""
    what = {
        "panel_mae": f"The mean error of trust in all candidates went from {start:.2f} at first",
        "regret": f"Regret went from {start:.2f}, that of a random choice,",
    }[curve]
    when = "" if math.isnan(time) else f" It made 90% of that fall in {hours(time)}."
    ending = _ENDINGS[shape]
    if shape is Shape.NO_CLEAR_FALL and start - level > points.errors[0] > 3 * points.errors[-1]:
        ending = "but too little was measured at first to time that fall"
    return f"{what} to {level:.2f} in the last quarter, {ending}.{when}"


def _trust(result: RunData) -> Iterator[str]:
    summary = result.summary
    if has_mere_score(result):
        whose = "One model's" if result.scenario.trust.groups else "The model's"
        yield f"{whose} score is not a probability, so it has no error or bias to measure."
    if result.scenario.service.measured:
        yield "The truth is 1 or 0, as each measurement was in time or not, so errors stay large."
    yield from filter(None, [course_of(result, "panel_mae")])
    if not math.isnan(bias := summary["panel_bias"]):
        yield f"Trust in honest providers that had been tried ended {_gap(bias)} on average."
    if not math.isnan(bias := summary["bias_malicious"]):
        yield (
            f"When a known attacker was used in the last quarter, trust in it was wrong by "
            f"{summary['mae_malicious']:.2f}, and {_gap(bias)} on average."
        )


def _gap(bias: float) -> str:
    if abs(bias) < 0.005:
        return "neither above nor below the truth"
    return f"{abs(bias):.2f} {'above' if bias > 0 else 'below'} the truth"


def _attackers(result: RunData) -> Iterator[str]:
    summary, tactics = result.summary, result.scenario.attack.tactics()
    if not summary["attackers"]:
        yield "There are no attackers."
        return
    kinds = dict.fromkeys(
        relative(kind, None) if is_plugin(kind) else kind.replace("_", "-")
        for each in tactics
        for kind in each.kinds or ["merely faulty"]
    )
    start = min(each.start for each in tactics)
    when = f"; starting after {hours(start)}" if start else ""
    who = f"Attackers ({', '.join(kinds)}{when}) are "
    who += f"{summary['attackers'] / summary['objects']:.0%} of the objects"
    won = summary["malicious_selected"]
    yield f"{who}." if math.isnan(won) else f"{who}, and won {won:.0%} of the honest ones' choices."
    if not math.isnan(auc := summary["detection_auc"]):
        yield f"In the last quarter, honest providers outranked attackers in {auc:.0%} of pairs."
    if not math.isnan(auc := summary["liar_auc"]):
        yield f"Honest recommenders outweighed liars in {auc:.0%} of pairs, where chance gives 50%."


def _choices(result: RunData) -> Iterator[str]:
    summary = result.summary
    yield (
        f"Utility was {summary['utility']:.2f}, where a random choice gives "
        f"{summary['random_utility']:.2f} and the best gives {summary['ideal_utility']:.2f}."
    )
    if result.scenario.service.value or "request_value" in result.objects:
        yield "Utility and regret are weighted by the value of each request."
    if len(groups := result.by_group.dropna(subset="regret")):
        regrets = (f"{each.regret:.3f} with {each.group}" for each in groups.itertuples())
        yield f"Regret was {', and '.join(regrets)}."
    yield from filter(None, [course_of(result, "regret")])
    if alone := summary["nobody_in_reach"]:
        yield f"{alone:,} of {summary['requests']:,} requests found no provider in reach."
        world = result.scenario.world
        is_drawn = not (world.table or world.dataset)
        if alone > summary["requests"] / 10 and world.services > 1 and is_drawn:
            yield "Fewer services (world.services) would give each request more choice."
    if stuck := summary["no_feasible_plan"]:
        yield f"{stuck:,} of {summary['requests']:,} requests found no feasible plan."
    if not result.series["friendships"].any():
        yield "No two objects are friends."


def _network(result: RunData) -> Iterator[str]:
    summary = result.summary
    if lost := summary["messages_lost"]:
        yield f"{lost:,} of {summary['messages']:,} messages were lost."
    if has_late_replies(summary):
        yield f"{summary['messages_late']:,} replies missed the deadline, and went unheard."
    if outage := server_outage(result):
        yield f"The server was down from hour {outage[0]:g} to {outage[1]:g}."
    if forgotten := summary["evictions"]:
        yield f"Honest objects forgot {forgotten:,} opinions for lack of memory (trust.memory)."


def _newcomers(result: RunData) -> Iterator[str]:
    if result.newcomers is None:
        return
    yield "Some objects joined late."
    for name, what in (
        ("time_to_learn", "A newcomer's regret"),
        ("time_to_be_known", "The error of trust in a newcomer"),
    ):
        if not math.isnan(age := result.summary[name]):
            yield f"{what} came half way to the founders' within {hours(age)} of joining."
