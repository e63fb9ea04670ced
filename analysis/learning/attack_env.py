"""An environment in which the agent steers all attackers, one interval at a time."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from siotsim.agents.attacks.coalition import HONEST
from siotsim.agents.attacks.posing import with_spares
from siotsim.agents.declarations import per_coalition
from siotsim.agents.interface import Appearance, Attacker, Told
from siotsim.analysis.learning.episodes import Episodes, gymnasium
from siotsim.core.arrays import Array
from siotsim.core.errors import InputError
from siotsim.scenarios.config.loading import ScenarioSource, load_scenario
from siotsim.sim.measure.metrics import decided_requests

ACTIONS = ("good_service", "bad_mouthing", "ballot_stuffing", "renewing")
OBSERVATIONS = ("time", "used", "asked", "hearsay", "has_heard", "spares", *ACTIONS)
_KEPT = ("self_promoting", "sybil", "forged_friends")  # what they claim is set before the run


class Steered(Attacker):
    """It does what the coalition is told. Its parameters are the keys of [attack]."""

    low: float = 0
    high: float = 1
    evidence: float = 10
    whitewash: float = 20

    listens = True
    good_service = per_coalition(0)
    bad_mouthing = per_coalition(0)
    ballot_stuffing = per_coalition(0)

    def act(self, duration: float) -> Appearance:
        return with_spares(duration - self.me.start, self.whitewash)

    def quality(self, requester: int, service: int, now: float) -> float:
        share: float = self.good_service
        return share * self.me.honest_quality + (1 - share) * self.me.quality

    def distort(self, asker: int, trustee: int, opinion: Told, now: float) -> Told:
        me = self.me
        if me.is_victim(trustee) and me.reply_draw < self.bad_mouthing:
            return self.low, self.evidence
        if me.is_ally(trustee) and me.reply_draw < self.ballot_stuffing:
            return self.high, self.evidence
        return me.received


class AttackEnv(Episodes):
    """The agent plays the scenario's attackers, and is rewarded with the honest objects' regret.

    An action has the ACTIONS, each from −1 for never to 1 for always. An observation has the
    OBSERVATIONS, each from 0 to 1. See docs/learning.md.
    """

    def __init__(
        self, scenario: ScenarioSource = "default", overrides: Mapping[str, Any] | None = None
    ) -> None:
        attack = (given := load_scenario(scenario, overrides)).attack
        if attack.groups:
            raise InputError("AttackEnv steers one group. Set attack.groups to [].")
        keys = {name: getattr(attack, name) for name in ("low", "high", "evidence", "whitewash")}
        kinds = [*(kind for kind in attack.kinds if kind in _KEPT), Steered]
        super().__init__(load_scenario(given, {"attack.kinds": kinds, "attack.parameters": keys}))
        if not self.scenario.attack.share:
            raise InputError("attack.share is 0, so nobody attacks. Raise it.")
        self.action_space = gymnasium.spaces.Box(-1, 1, (len(ACTIONS),), np.float32)
        self.observation_space = gymnasium.spaces.Box(0, 1, (len(OBSERVATIONS),), np.float32)

    def _begin(self) -> Array:
        simulation = self._simulation
        self._is_ally = simulation.population.roles["group"] != HONEST
        self._steps = self._uses = self._asked = 0
        self._regret = self._stakes = 0.0  # their sums in this interval
        self._spares = self._spares_left()
        simulation.on_uses.append(self._note_uses)
        return self._observe(np.zeros(len(ACTIONS)))

    def _advance(self, action: Any) -> tuple[Array, float, bool, dict[str, Any]]:
        if np.shape(action) != (len(ACTIONS),) or np.isnan(action).any():
            raise InputError(
                f"An action is a flat list of {len(ACTIONS)} numbers from -1 to 1, for "
                f"{', '.join(ACTIONS)}. This one is {action!r:.80}."
            )
        simulation, intervals = self._simulation, self.scenario.metrics.intervals
        *shares, renewing = orders = (np.clip(np.asarray(action, float), -1, 1) + 1) / 2
        for name, share in zip(ACTIONS, shares, strict=False):
            getattr(simulation.attacks.runners[-1].storage, name).numbers[0] = share
        self._renew(renewing)
        self._steps, self._regret, self._stakes = self._steps + 1, 0.0, 0.0
        is_over = self._steps == intervals
        simulation.run(None if is_over else simulation.world.duration * self._steps / intervals)
        return self._observe(orders), self._regret / (self._stakes or 1), is_over, {}

    def _allies(self) -> Array:
        present = self._simulation.population.present(self._simulation.env.now)
        return np.asarray(present[self._is_ally[present]])

    def _renew(self, share: float) -> None:
        """Those of whom the worst is said go first."""
        simulation, allies = self._simulation, self._allies()
        if simulation.env.now >= self.scenario.attack.start:
            senses = simulation.coalition.senses[allies]
            order = np.argsort(np.where(senses["heard"], senses["hearsay"], 1), kind="stable")
            for identity in allies[order][: int(share * len(allies) + 0.5)].tolist():
                simulation.renew(identity)

    def _note_uses(self, uses: Mapping[str, Array]) -> None:
        honest = self._simulation.population.honest
        counted = decided_requests(uses, honest)
        stakes = uses["value"][counted]
        self._regret += float(stakes @ (uses["ideal_utility"] - uses["utility"])[counted])
        self._stakes += float(stakes.sum())
        served = honest[uses["trustor"]] & (uses["trustee"] >= 0) & ~honest[uses["trustee"]]
        self._uses += int(served.sum())

    def _spares_left(self) -> int:
        return sum(map(len, self._simulation.population.spares.values()))

    def _observe(self, orders: Array) -> Array:
        simulation, intervals = self._simulation, self.scenario.metrics.intervals
        senses, allies = simulation.coalition.senses, self._allies()
        asked = int(senses["asked"][self._is_ally].sum())
        heard = senses[allies][senses["heard"][allies] > 0]
        # An identity that is used or asked as often as the average object is has a half.
        usual = (
            len(allies) * self.scenario.world.request_rate * simulation.world.duration / intervals
        )
        rates = self._uses, (asked - self._asked) / max(self.scenario.trust.recommenders, 1)
        self._uses, self._asked = 0, asked
        return np.array(
            [
                self._steps / intervals,
                *(rate / (rate + usual) if rate else 0 for rate in rates),
                heard["hearsay"].mean() if len(heard) else 0,
                len(heard) / max(len(allies), 1),
                self._spares_left() / max(self._spares, 1),
                *orders,
            ],
            np.float32,
        ).clip(0, 1)
