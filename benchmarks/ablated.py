"""`guarded` and `learned`, each with one part taken out. findings.py measures what is lost."""

import math

from siotsim.agents.trust.guarded import Guarded
from siotsim.agents.trust.learned import Learned


class IgnoresLiars(Guarded):
    def prior(self, advice):
        return 1 / (1 + math.exp(-self.odds))


class IgnoresRumours(Guarded):
    def rumour_shift(self, mine, advice):
        return 0.0


class IgnoresTastes(Guarded):
    def compare_tastes(self, mine, theirs):
        pass


class LearnedIgnoresLiars(Learned):
    """It sees no praise or blame from the doubted and the untried."""

    optimism: float = 0
    all_features = Learned.features

    def features(self, trustee, reports):
        found = self.all_features(trustee, reports)
        return found[:7] + (0.0, 0.0, 0.0, 0.0) + found[11:]  # noqa: RUF005
