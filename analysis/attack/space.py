"""The attacks that a search may try, and the limits on their powers."""

import contextlib
from collections.abc import Mapping
from typing import Any

from optuna import distributions
from optuna.trial import create_trial

from siotsim.agents.attacks.tactics import KINDS, NEEDED_BY, Tactics
from siotsim.analysis.searching import Plan
from siotsim.core.errors import InputError
from siotsim.core.paths import relative
from siotsim.scenarios.config.loading import builtin_names, load_scenario
from siotsim.scenarios.config.schema import Attack
from siotsim.sim.sweep.cells import CellChecker
from siotsim.sim.sweep.grid import Point

OWN = "the scenario's own"
_USUAL = Tactics()
_NOT_SEARCHED = {"share", "victims", "among"}
# The first is oscillating by service. The others lie less freely than bad_mouthing does.
_WEAKER = ("cross_selling", "exaggerating", "inverting", "silent")
# Kinds that do little alone, and are usually met together with lies.
MIXES: dict[str, list[str]] = {
    f"{kind} with two lies": [kind, "bad_mouthing", "ballot_stuffing"]
    for kind in ("sybil", "camouflage", "forged_friends", "whitewashing")
}
_BRIEFEST = 2.0  # hours for which an identity lasts
FORGERS = "forging Sybils that whitewash"
FORGING: Plan = {
    "kinds": [*KINDS[:3], "whitewashing", "sybil", "forged_friends"],
    "whitewash": _BRIEFEST,
}
_POSING = ["self_promoting", "sybil", "forged_friends", "adaptive"]
_RESTLESS: Plan = {"kinds": _POSING, "whitewash": 3.0, "standing": 0.45}
_MORE_STARTS: dict[str, Plan] = {
    FORGERS: FORGING,
    "Sybils that claim much evidence": {"kinds": MIXES["sybil with two lies"], "evidence": 1000.0},
    "whitewashing Sybils with two lies": {"kinds": [*KINDS[1:3], "whitewashing", "sybil"]},
    "adaptive Sybils": {"kinds": _POSING, "whitewash": _BRIEFEST},
    "adaptive Sybils that always cheat": {"kinds": _POSING, "whitewash": _BRIEFEST, "standing": 0},
    "adaptive Sybils that stay": {"kinds": _POSING, "whitewash": 100},
    "adaptive Sybils with faint lies": _RESTLESS | {"evidence": 1.0, "low": 0.2},
    "adaptive Sybils with mild lies": _RESTLESS
    | {"evidence": 200.0, "low": 0.5, "high": 0.8, "lie_probability": 0.5},
}


class AttackSpace:
    """The attacks for a scenario. A plan has the keys of [attack] that differ from their defaults.

    Those that `overrides` sets are held.
    """

    def __init__(self, checker: CellChecker, overrides: Mapping[str, Any]) -> None:
        base, resolved = checker.base, checker.resolved_base()
        self._checker, self.share = checker, resolved.attack.share
        self._own = base.attack.model_dump() | {"share": self.share}
        self._blank = Attack().model_dump() | {key: self._own[key] for key in _NOT_SEARCHED}
        ranges = _ranges(float(resolved.duration), self._placements())
        self._kinds = [kind for kind in KINDS if kind not in _WEAKER]
        if not (resolved.service.value or resolved.world.table):
            self._kinds.remove("value_imbalance")
        if resolved.network.hops == 1:
            del ranges["relayed"]
        self.held = {k: self._own[k] for k in (*ranges, "kinds") if f"attack.{k}" in overrides}
        self.ranges = {key: each for key, each in ranges.items() if key not in self.held}
        switch = distributions.CategoricalDistribution((False, True))
        self._switches = {} if "kinds" in self.held else dict.fromkeys(self._kinds, switch)

    def overrides(self, plan: Plan) -> dict[str, Any]:
        """Every key of [attack], so that nothing of a scenario's own attack remains."""
        return {f"attack.{key}": value for key, value in (self._blank | plan | self.held).items()}

    def known(self) -> dict[str, Plan]:
        """The built-in scenarios' attacks and the scenario's own, each once, by name."""
        tables = {name: load_scenario(name).attack.model_dump() for name in builtin_names()}
        tables = {
            n: t for n, t in tables.items() if n != "watch" and set(t["kinds"]) <= set(self._kinds)
        }
        # An attack that several scenarios use goes by the name of its kind.
        named = [tables[name] for name in tables if name.replace("-", "_") in KINDS]
        tables = {n: t for n, t in tables.items() if n.replace("-", "_") in KINDS or t not in named}
        for name, kinds in [*MIXES.items(), ("merely faulty", list[str]())]:
            tables[name] = Attack(kinds=kinds).model_dump()
        tables |= {name: Attack(**plan).model_dump() for name, plan in _MORE_STARTS.items()}
        plans: dict[str, Plan] = {}
        for name, table in (({} if "kinds" in self.held else tables) | {OWN: self._own}).items():
            plan = {
                key: value
                for key, value in (table | self.held).items()
                if key == "kinds" or (value != self._blank[key] and key not in _NOT_SEARCHED)
            }
            if plan not in plans.values():
                plans[name] = plan
        return plans

    def suggest(self, trial: Any) -> Plan:
        """The attack of an optuna trial."""
        chosen = [
            kind for kind in self._switches if _ask(trial, f"is_{kind}", self._switches[kind])
        ]
        # Together, these two would have twice the identities.
        chosen = [kind for kind in chosen if kind != "whitewashing" or "adaptive" not in chosen]
        kinds: Any = self.held.get("kinds", chosen)
        values = {key: _ask(trial, key, self.ranges[key]) for key in self._parameters(kinds)}
        rounded = {k: float(f"{v:.3g}") if type(v) is float else v for k, v in values.items()}
        # A plug-in among the held kinds keeps its parameters.
        own = {"parameters": self._own["parameters"]} if "kinds" in self.held else {}
        return {"kinds": kinds} | rounded | own | self.held

    def as_trial(self, plan: Plan, regret: float) -> Any:
        """A known attack as a finished optuna trial, or None if it lies outside the space."""
        table, kinds = self._blank | plan, plan["kinds"]
        if table["groups"] or not set(kinds) <= set(self._kinds):
            return None
        ranges = {key: self.ranges[key] for key in self._parameters(kinds)}
        values = {f"is_{kind}": kind in kinds for kind in self._switches}
        switches = dict(zip(values, self._switches.values(), strict=True))
        try:
            return create_trial(
                params=values | {key: table[key] for key in ranges},
                distributions=switches | ranges,
                value=regret,
            )
        except ValueError:
            return None

    def _parameters(self, kinds: list[str]) -> list[str]:
        needed = (key for key, users in NEEDED_BY.items() if set(users) & set(kinds))
        return [
            key
            for key in ("placement", "quality", "start", "relayed", *needed)
            if key in self.ranges
        ]

    def _placements(self) -> tuple[str, ...]:
        """Not every world has friendships, or leaves it open who attacks."""
        self._checker.cells([Point({}, {})])
        with contextlib.suppress(InputError):
            self._checker.cells([Point({}, {"attack.placement": "hubs"})])
            return "random", "hubs", "victim"
        return ("random",)


def describe(plan: Plan) -> str:
    """An attack in a line."""
    kinds = [kind for group in plan.get("groups") or [plan] for kind in group.get("kinds", ())]
    kinds = [relative(kind, None) for kind in kinds]
    rest = [f"{key}={plan[key]}" for key in plan if key not in ("kinds", "groups", "parameters")]
    return "; ".join(filter(None, (", ".join(kinds) or "no lies", ", ".join(rest))))


def _ranges(duration: float, placements: tuple[str, ...]) -> dict[str, Any]:
    """What costs an attacker nothing is free. Identities and adverts are limited."""
    real, whole = distributions.FloatDistribution, distributions.IntDistribution
    choice, share = distributions.CategoricalDistribution, real(0, 1, step=0.05)
    return {
        "placement": choice(placements),
        "quality": real(0, 0.7, step=0.1),
        "start": choice((0.0, 0.1 * duration, 0.25 * duration, 0.5 * duration)),
        "relayed": choice(("distort", "drop", "pass")),
        "dear": real(0.5, 5, step=0.5),
        "low": real(0, 0.5, step=0.1),
        "high": real(0.5, 1, step=0.1),
        "evidence": real(1, 1000, log=True),
        "lie_probability": real(0.25, 1, step=0.25),
        "advertise": whole(0, _USUAL.advertise),
        "oscillate": choice(("time", "service")),
        "period": real(min(duration / 100, _USUAL.period), max(duration, _USUAL.period), log=True),
        "duty": share,
        "phase": choice(("own", "common")),
        "standing": share,
        "camouflage": share,
        "spies": share,
        "whitewash": real(_BRIEFEST, max(duration / 2, _USUAL.whitewash), log=True),
        "sybils": whole(1, _USUAL.sybils),
    }


def _ask(trial: Any, name: str, values: Any) -> Any:
    if hasattr(values, "choices"):
        return trial.suggest_categorical(name, values.choices)
    suggest = trial.suggest_int if name in ("advertise", "sybils") else trial.suggest_float
    return suggest(name, values.low, values.high, step=values.step, log=values.log)
