"""Guarded trust, the project's own model: believe advice as far as it has come true.

TASS weighs advice by friendship, which a liar can have as well as anyone. This model tests each
recommender against its own outcomes. Its trust gives the unproven a hearing, but it chooses by
proven advice alone, and learns what the praise and blame of the others really foretell.
"""

import math
from typing import Annotated, NamedTuple

from pydantic import Field

from siotsim.agents.declarations import constant, own, per_peer
from siotsim.agents.interface import Model, Report, Reports, Told
from siotsim.core.parameters import TunedOver

# The chance that a recommender is honest. Its bounds keep a good name from being saved up.
LEAST_CREDIBLE, LIAR, UNTRIED, PROVEN, MOST_CREDIBLE = 0.001, 0.12, 0.4, 0.8, 0.997
# A report is tested against a guess, which it outweighs once it has enough evidence.
GUESS, GUESS_EVIDENCE, MOST_TESTED, GRACE = 0.62, 2.5, 10.0, 1.14
POOR, PATIENCE = 0.4, 4.0  # nobody bears many more failures than this from so poor a provider
# In uses: what the prior counts for in trust and in a choice, and the most that all advice can.
PRIOR_IN_TRUST, PRIOR_IN_CHOICE, ALL_ADVICE = 2.0, 7.0, 50.0
# The most uses that a report can claim: from anyone, to a newcomer, and from the fully proven.
ANY_CLAIM, EARLY_CLAIM, PROVEN_CLAIM = 0.4, 30.0, 500.0
OWN_FADES, ADVICE_FADES, RUMOUR_FADES = 170.0, 100.0, 1000.0  # hours to half the weight
VARIANCE = 0.18  # of one outcome
# How fast it learns the prior, what liars' words mean, what rumours mean, and how tastes differ.
PRIOR_STEP, LIAR_STEP, RUMOUR_STEP, TASTE_STEP = 0.1, 0.5, 0.15, 0.3
NEWCOMER, NOVICE, ACQUAINTED = 30.0, 100.0, 10.0  # uses of all providers, and for the last of one


class Evidence(NamedTuple):
    """Successes, and the uses that they came from."""

    good: float
    uses: float


class Advice(NamedTuple):
    """The reports on one candidate, sorted by how far their senders are believed."""

    proven: Evidence
    unproven: Evidence
    rumour: float  # what the unproven say, from −1 to 1
    praise: float  # from liars, from 0 to 1
    blame: float


class Guarded(Model):
    """The project's own model.

    It needs no ground truth, no pre-trusted peers, and no more messages than TASS.
    """

    optimism: Annotated[float, Field(ge=0, le=10), TunedOver(0, 0.1, 0.25, 0.5, 1)] = 0.05
    """How many standard deviations it adds when it ranks. At 0, selector.explore acts."""

    honesty = per_peer(UNTRIED)
    uses = own(0)
    # The log-odds that a stranger serves well, and what a liar's praise and blame add to them.
    odds = own(1.45)
    odds_if_praised = own(-0.9)
    odds_if_blamed = own(1.8)
    rumour_weight = own(-0.1)
    taste = own(0)  # the variance between its own experience and advice, beyond chance

    @constant
    def explores(self) -> bool:
        return self.optimism > 0

    def credibility(self, recommender: int) -> float:
        """The most credible friends are asked, so caught liars lose their seats."""
        return float(self.honesty[recommender])

    def assess(self, trustee: int, reports: Reports, now: float) -> float:
        """Trust pools the prior, own experience and advice, each by its amount."""
        mine, advice, terms = self.experience(trustee), self.hear(reports), self.terms
        terms.prior, known = self.prior(advice), PRIOR_IN_TRUST + mine.uses
        told = advice.proven.good + advice.unproven.good
        heard = advice.proven.uses + advice.unproven.uses
        terms.direct = (PRIOR_IN_TRUST * terms.prior + mine.good) / known
        terms.indirect, terms.gamma = told / heard if heard else math.nan, known / (known + heard)
        chance, evidence = wary_estimate(terms.prior, mine, advice)
        doubt = self.optimism * math.sqrt(chance * (1 - chance) / evidence)
        shift = self.rumour_shift(mine, advice)
        terms.priority = min(max((chance + shift + doubt) / (1 + self.optimism / 2), 0.0), 1.0)
        self.me.show("own_uses", mine.uses)
        self.me.show("proven_uses", advice.proven.uses)
        self.me.show("unproven_uses", advice.unproven.uses)
        self.me.show("wary_estimate", chance)
        self.me.show("rumour_shift", shift)
        return float((known * terms.direct + told) / (known + heard))

    def experience(self, trustee: int) -> Evidence:
        mine = self.opinions[trustee]
        uses = mine.evidence * freshness(mine.age, OWN_FADES)
        return Evidence(mine.value * uses, uses)

    def hear(self, reports: Reports) -> Advice:
        """Only the proven can claim much, except while the trustor is too new to have proof."""
        early = EARLY_CLAIM / (1 + (self.uses / NEWCOMER) ** 2)
        good = uses = maybe_good = maybe_uses = rumour = rumours = praise = lies = 0.0
        for report in reports:
            belief, value = self.honesty[report.recommender] * plausibility(report), report.value
            voice = belief * belief * belief
            claim = capped(report.evidence, ANY_CLAIM + early * voice + PROVEN_CLAIM * voice**6)
            proven = voice * claim * freshness(report.age, ADVICE_FADES)
            unproven = 4 * belief * (1 - belief) * min(report.evidence, 1.0)
            unproven *= (2 - value) * freshness(report.age, RUMOUR_FADES)  # blame is the rarer
            is_rumour, is_lie = max(1 - belief / PROVEN, 0.0), max(1 - belief / LIAR, 0.0)
            good, uses = good + proven * value, uses + proven
            maybe_good, maybe_uses = maybe_good + unproven * value, maybe_uses + unproven
            rumour, rumours = rumour + is_rumour * (2 * value - 1), rumours + is_rumour
            praise, lies = praise + is_lie * value, lies + is_lie
            self.me.weigh(report, proven + unproven)
        # The more that tastes differ, the less any amount of advice can say of its own outcomes.
        kept = 1 / (1 + uses * (1 / ALL_ADVICE + max(self.taste, 0.0) / VARIANCE))
        return Advice(
            Evidence(kept * good, kept * uses),
            Evidence(kept * maybe_good, kept * maybe_uses),
            rumour / (rumours + 1.5),
            praise / max(lies, 1.0),
            (lies - praise) / max(lies, 1.0),
        )

    def prior(self, advice: Advice) -> float:
        """The chance that a stranger serves well, given what liars say of it."""
        odds = self.odds + self.odds_if_praised * advice.praise + self.odds_if_blamed * advice.blame
        return 1 / (1 + math.exp(-max(odds, -30.0)))

    def rumour_shift(self, mine: Evidence, advice: Advice) -> float:
        """Honest friends prove themselves in time. So later, unproven praise is mostly bait."""
        experience = self.uses / (self.uses + NOVICE)
        return float(self.rumour_weight * experience * unchecked_rumour(mine, advice))

    def learn(self, trustee: int, outcome: float, now: float, reports: Reports) -> Told:
        """Count the outcome, move each weight down the slope of its error, and judge the advice."""
        mine, advice = self.experience(trustee), self.hear(reports)
        chance, evidence = wary_estimate(self.prior(advice), mine, advice)
        surprise = (outcome - chance) * PRIOR_IN_CHOICE / evidence
        self.odds += PRIOR_STEP * surprise
        self.odds_if_praised += LIAR_STEP * surprise * advice.praise
        self.odds_if_blamed += LIAR_STEP * surprise * advice.blame
        error = outcome - chance - self.rumour_shift(mine, advice)
        self.rumour_weight += RUMOUR_STEP * error * unchecked_rumour(mine, advice)
        self.uses += 1
        self.compare_tastes(mine, advice.proven)
        for report in reports:
            self.judge(report, outcome)
        return (mine.good + outcome) / (mine.uses + 1), mine.uses + 1

    def compare_tastes(self, mine: Evidence, theirs: Evidence) -> None:
        """Follow how far its own experience and proven advice disagree, where both are ample."""
        if min(mine.uses, theirs.uses) > 0.1:
            gap = mine.good / mine.uses - theirs.good / theirs.uses
            shared = 1 / (1 / mine.uses + 1 / theirs.uses)
            step = TASTE_STEP * (shared / (shared + 5)) ** 2
            self.taste += step * (gap * gap - VARIANCE / shared - self.taste)

    def judge(self, report: Report, outcome: float) -> None:
        """Bayes's rule, counted twice: an honest report foretells the outcome, and a lie not."""
        evidence, belief = capped(report.evidence, MOST_TESTED), self.honesty[report.recommender]
        foretold = (evidence * report.value + GUESS_EVIDENCE * GUESS) / (evidence + GUESS_EVIDENCE)
        ratio = likelihood(foretold, outcome) / likelihood(GUESS, outcome)
        if_honest = belief * ratio * ratio * GRACE * plausibility(report)
        belief = if_honest / (if_honest + 1 - belief)
        self.honesty[report.recommender] = min(max(belief, LEAST_CREDIBLE), MOST_CREDIBLE)


def wary_estimate(prior: float, mine: Evidence, advice: Advice) -> tuple[float, float]:
    """The chance of success by a firm prior and what is proven, and the evidence behind it."""
    evidence = PRIOR_IN_CHOICE + mine.uses + advice.proven.uses
    chance = (PRIOR_IN_CHOICE * prior + mine.good + advice.proven.good) / evidence
    return min(chance, 1.0), evidence


def unchecked_rumour(mine: Evidence, advice: Advice) -> float:
    """A rumour matters only until the trustor knows the provider for itself."""
    return advice.rumour * ACQUAINTED / (ACQUAINTED + mine.uses)


def plausibility(report: Report) -> float:
    """Near 0 for a long run of failures, since an honest object would have stopped sooner."""
    failures = report.evidence * max(1 - report.value / POOR, 0.0) / PATIENCE
    return 1 / (1 + min(failures, 1e6) ** 4)


def freshness(age: float, half: float) -> float:
    return half / (half + age)


def capped(evidence: float, most: float) -> float:
    """About `evidence` while that is small, and never over `most`."""
    return most * (evidence / (evidence + most))


def likelihood(chance: float, outcome: float) -> float:
    """How well a chance of success foretells an outcome. A graded one is partly a success."""
    if 0 < outcome < 1:
        return math.pow(chance, outcome) * math.pow(1 - chance, 1 - outcome)
    return chance if outcome else 1 - chance
