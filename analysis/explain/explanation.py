"""One trust value, term by term, in numbers and in words."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from siotsim.agents.view import NOBODY
from siotsim.analysis.explain.retrace import Decision

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def candidates_of(decision: Decision) -> pd.DataFrame:
    """A row for each candidate of the request, in the view's order."""
    moment, objects = decision.moment, decision.moment.offers["obj"]
    steps, identities = moment.steps, moment.candidates["identity"]
    services = decision.services[np.repeat(steps["service"], steps["stop"] - steps["first"])]
    used = set(zip(decision.uses["trustee_identity"], decision.uses["service"], strict=True))
    terms = ("prior", "direct", "indirect", "gamma", "trust", "strength", "score")
    table = pd.DataFrame(
        {"trustee": [decision.ids[obj] for obj in objects]}
        | {"identity": identities, "service": services}
        | {name: moment.candidates[name] for name in terms}
        | {"truth": moment.offers["chance"], "attacker": decision.malicious[objects]}
        | {"chosen": np.array([offer in used for offer in zip(identities, services, strict=True)])}
    )
    return table.assign(prior=np.nan, direct=np.nan) if _is_oracle(decision) else table


class Explanation:
    """The terms of one trust value. A term that the model lacks is NaN."""

    def __init__(self, decision: Decision, trustee: int) -> None:
        self.decision, self.time = decision, decision.moment.time
        self.trustor, self.trustee = decision.ids[decision.trustor], decision.ids[trustee]
        self.candidates = candidates_of(decision)
        """All candidates of the request."""
        # An object may stand several times, for several services or under several identities.
        own = self.candidates[decision.moment.offers["obj"] == trustee]
        self._row = int(own.sort_values(["chosen", "score"], kind="stable").index[-1])
        self._standings, terms = len(own), self.candidates.iloc[self._row]
        self.prior, self.direct, self.indirect, self.gamma, self.trust, self.score, self.truth = (
            float(terms[name])
            for name in ("prior", "direct", "indirect", "gamma", "trust", "score", "truth")
        )
        self.chosen, self.attacker = bool(terms["chosen"]), bool(terms["attacker"])
        log, identity = decision.log, decision.moment.candidates["identity"][self._row]
        earlier = (log["trustee_identity"] == identity) & (log["request"] < decision.moment.number)
        self.history = log[earlier].reset_index(drop=True)
        """The trustor's earlier uses of the trustee, as in the log."""
        self.terms = {name: value for row, name, value in decision.moment.shown if row == self._row}
        """What the model named with `me.show`."""
        self.reports = self._reports()
        """A row for each recommender that answered. One with no report has NaN."""

    def _reports(self) -> pd.DataFrame:
        decision, moment = self.decision, self.decision.moment
        told, true = moment.reports[self._row], moment.true_reports[self._row]
        reported, objects = told["evidence"] > 0, decision.objects[moment.recommenders["identity"]]
        weights = np.where(reported, told["weight"], np.nan)
        differs = (told["value"] != true["value"]) | (told["evidence"] != true["evidence"])
        return pd.DataFrame(
            {
                "recommender": [decision.ids[obj] for obj in objects],
                "identity": moment.recommenders["identity"],
                "similarity": moment.recommenders["similarity"],
                "credibility": moment.recommenders["credibility"],
                "value": np.where(reported, told["value"], np.nan),
                "evidence": np.where(reported, told["evidence"], np.nan),
                "age": np.where(reported, told["age"], np.nan),
                "share": weights / (np.nansum(weights) or np.nan),
                "attacker": decision.malicious[objects],
                "lie": differs & (reported | (true["evidence"] > 0)),
                "path": [
                    ", ".join(map(decision.name, path[path != NOBODY])) for path in moment.relays
                ],
                "true_opinion": np.where(true["evidence"] > 0, true["value"], np.nan),
            }
        )

    @property
    def title(self) -> str:
        """Who trusted whom, when and how much."""
        return (
            f"The trust of object {self.trustor} in object {self.trustee} was {self.trust:.6f} "
            f"at hour {self.time:.3f}, in its request {self.decision.moment.number}."
        )

    def steps(self) -> list[tuple[str, str]]:
        """The way to the trust, each step with its name."""
        steps = {
            "Prior": self._prior(),
            "Own experience": self._experience(),
            "Advice": self._advice(),
            "γ": self._gamma(),
            "Its own terms": (f"{name} = {value:.6f}." for name, value in self.terms.items()),
            "Trust": self._sum(),
            "Score": self._score(),
            "Choice": self._choice(),
            "Truth": self._truth(),
            "Check": self._check(),
        }
        return [
            (name, " ".join(sentences)) for name, each in steps.items() if (sentences := [*each])
        ]

    def advice(self) -> pd.DataFrame:
        """The reports, as they are shown: liars are marked in words."""
        shown = self.reports[self.reports["value"].notna() | self.reports["lie"]]
        notes = [
            _verdict(report.attacker, report.lie, report.value, report.true_opinion)
            for report in shown.itertuples()
        ]
        beliefs = ["credibility"] if shown["credibility"].notna().any() else []
        paths = ["path"] if shown["path"].any() else []
        table = shown[
            ["recommender", *paths, "similarity", *beliefs, "value", "evidence", "share"]
        ].assign(recommender=shown["identity"].map(self.decision.name), honesty=notes)
        return table.rename(columns={"value": "report", "share": "weight"})

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each term and each report on the scale of trust, beside the truth."""
        from siotsim.analysis.explain.figure import explanation_plot

        return explanation_plot(self, self.title).onto(ax)

    def _prior(self) -> Iterator[str]:
        if not math.isnan(self.prior):
            similarity = self.decision.moment.candidates["similarity"][self._row]
            yield f"{self.prior:.6f}, which is where a pair with no history would start now."
            if _same(self.prior, min(max(similarity, 0.01), 0.99)):
                yield f"The similarity of their friend lists is {similarity:.3f}."

    def _experience(self) -> Iterator[str]:
        moment, outcomes = self.decision.moment, self.history["outcome"]
        entry = moment.candidates["entry"][self._row]
        if len(outcomes):
            when, how = self.history["time"].iloc[-1], "well" if outcomes.iloc[-1] else "badly"
            yield f"{outcomes.sum()} of {len(outcomes)} earlier uses went well."
            if "satisfaction" in self.history and (self.history["satisfaction"] != outcomes).any():
                yield f"Their mean satisfaction was {self.history['satisfaction'].mean():.3f}."
            yield f"The last, at hour {when:.1f}, went {how}."
        else:
            yield "None."
        if entry == NOBODY and len(outcomes):
            yield "All of it is forgotten."
        elif entry != NOBODY and (evidence := moment.opinions["evidence"][entry]):
            yield f"Its opinion has evidence {evidence:.2f}."
        if not math.isnan(self.direct):
            yield f"Direct trust D = {self.direct:.6f}."

    def _advice(self) -> Iterator[str]:
        reports, heard = self.reports, self.reports["value"].notna()
        if reports.empty and self.decision.is_global:
            yield "The model asks no friends: a server pools everyone's opinions, lies included."
        elif reports.empty:
            yield "No recommender was heard."
        else:
            yield f"{heard.sum()} of {len(reports)} recommenders reported on it."
        if lies := reports["lie"].sum():
            share = reports.loc[reports["lie"], "share"].sum(min_count=1)
            yield (
                f"{lies} lied."
                if math.isnan(share)
                else f"{lies} lied, with {share:.0%} of the weight."
            )
        if not math.isnan(self.indirect):
            mean = (reports["share"] * reports["value"]).sum(min_count=1)
            how = ", the reports' weighted mean" if _same(mean, self.indirect) else ""
            yield f"Indirect trust I = {self.indirect:.6f}{how}."

    def _gamma(self) -> Iterator[str]:
        if not math.isnan(self.gamma):
            yield f"{self.gamma:.6f}, the weight of own experience against advice."

    def _sum(self) -> Iterator[str]:
        gamma, direct, indirect, trust = self.gamma, self.direct, self.indirect, self.trust
        if _is_oracle(self.decision):
            yield f"{trust:.6f}. This model is told the truth, and uses no experience or advice."
        elif _same(gamma * direct + (1 - gamma) * indirect, trust):
            yield (
                f"γ·D + (1 − γ)·I = {gamma:.6f} × {direct:.6f} + {1 - gamma:.6f} × {indirect:.6f} "
                f"= {trust:.6f}"
            )
        elif math.isnan(indirect) and _same(direct, trust):
            yield f"With no indirect trust, it is D = {trust:.6f}."
        else:
            yield f"{trust:.6f}, by the model's own rule."

    def _score(self) -> Iterator[str]:
        scenario, candidate = self.decision.scenario, self.decision.moment.candidates[self._row]
        priority, strength = candidate["priority"], candidate["strength"]
        kind, weight = scenario.selector_kind, scenario.selector.trust_weight
        if priority != self.trust and kind in ("trust", "tass", "hslcca"):
            yield f"The model ranks by a priority, T = {priority:.6f}, and not by its trust."
        if kind == "tass":
            yield (
                f"λ·T + (1 − λ)·strength = {weight:g} × {priority:.6f} + {1 - weight:g} × "
                f"{strength:.6f} = {self.score:.6f}"
            )

    def _choice(self) -> Iterator[str]:
        candidates, uses = self.candidates, self.decision.uses
        rivals = candidates[candidates["service"] == candidates["service"].iloc[self._row]]
        place = 1 + (rivals["score"] > self.score).sum()
        yield f"Its score was {self.score:.3f}, in place {place} of {len(rivals)}."
        if self._standings > 1:
            yield (
                f"It stood {self._standings} times among the candidates, for several services or "
                "under several identities; this is the foremost."
            )
        how = " at random, to explore" if uses["explored"].any() else ""
        if self.chosen:
            yield f"It was chosen{how}."
        elif len(chosen := rivals.loc[rivals["chosen"], "trustee"]):
            yield f"Object {chosen.iloc[0]} was chosen{how}."
        else:
            yield "No provider of its service was chosen."

    def _truth(self) -> Iterator[str]:
        role = "an attacker" if self.attacker else "honest"
        yield f"Object {self.trustee} is {role}. Its chance of success was {self.truth:.3f}."

    def _check(self) -> Iterator[str]:
        yield f"A rerun matched the trustor's {len(self.decision.log)} rows of the log up to here."
        if self.chosen:
            yield "The log has this very trust."
        else:
            yield "This trust is from the rerun, since the log keeps only that of chosen providers."

    def __repr__(self) -> str:
        from siotsim.analysis.cells import cell

        lines = [self.title, *(f"{name}: {text}" for name, text in self.steps())]
        advice = self.advice()
        return "\n".join(lines + ([advice.map(cell).to_string(index=False)] if len(advice) else []))

    def _repr_html_(self) -> str:
        from siotsim.analysis.page import notebook_view

        steps = pd.DataFrame(self.steps(), columns=["step", "what the run did"])
        return notebook_view("", steps, self.advice(), title=self.title)


def _is_oracle(decision: Decision) -> bool:
    return decision.scenario.trust.model == "perfect"


def _same(computed: float, used: float) -> bool:
    return math.isclose(computed, used, rel_tol=1e-12, abs_tol=1e-12)


def _verdict(attacker: bool, lie: bool, value: float, true_opinion: float) -> str:
    if not lie:
        return "attacker, truthful here" if attacker else "honest"
    word = "LIE" if attacker else "ALTERED on its way"
    if math.isnan(true_opinion):
        return f"{word}: has no opinion of it"
    return f"{word}: {'hides' if math.isnan(value) else 'thinks'} {true_opinion:.3f}"
