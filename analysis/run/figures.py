"""The figures of a run."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from siotsim.analysis.figures.graph import draw_graph
from siotsim.analysis.figures.style import BLUE, GREY, INK, RED, Plot, legend, literal, note
from siotsim.analysis.run.convergence_figures import convergence_figure
from siotsim.analysis.run.curves import Curves, RunFigure
from siotsim.analysis.run.data import RunData
from siotsim.analysis.run.feature_figures import feature_figures
from siotsim.analysis.run.story import has_mere_score, nothing_chosen
from siotsim.analysis.run.watch_figure import watch_figure
from siotsim.core.arrays import Array

MOST_OWN_SERIES = 10  # figures in a report; `RunResult.plot` draws any other
MERE_SCORE = (
    "This model's score is not a probability. Only its order counts, so its distance from the "
    "truth is no error."
)

_TRUST = Curves(
    "trust",
    "Trust against truth, at use",
    "Mean trust in the providers that were chosen and had been used before, just before the "
    "outcome, beside their true chance of success.",
    "trust at use, or chance of success",
    {
        "trust": "honest: trust",
        "truth": "honest: truth",
        "trust_malicious": "attackers: trust",
        "truth_malicious": "attackers: truth",
    },
    "No provider was used twice, so trust cannot be set against truth.",
    {
        "truth": {"color": BLUE, "linestyle": "--", "marker": "", "linewidth": 1},
        "trust_malicious": {"color": RED, "linestyle": "-", "marker": "^"},
        "truth_malicious": {"color": RED, "linestyle": "-.", "marker": "", "linewidth": 1},
    },
    span=(0, 1),
)
_BIAS = Curves(
    "bias",
    "Bias",
    "Trust less truth: below zero, providers are underrated. The panel sees every honest provider "
    "that has been tried. At use, those that nobody chooses any more drop out.",
    "trust − truth",
    {
        "panel_bias": "honest, on the panel",
        "bias_malicious": "attackers, at use",
        "bias": "honest, at use",
    },
    "There is no bias to measure, which needs a probability and a provider used before.",
    {"bias_malicious": {"marker": "^"}, "bias": {"marker": "s"}},
    level=0,
)
_GAMMA = Curves(
    "gamma",
    "The weight γ",
    "The mean weight of own experience against advice. At 1, advice is ignored.",
    "γ",
    {"gamma": ""},
    "This trust model has no γ.",
    span=(0, 1),
)
_UTILITY = Curves(
    "utility",
    "Utility",
    "The true chance of success of what was chosen, beside the best and a random choice among the "
    "same candidates.",
    "utility",
    {"utility": "chosen", "ideal_utility": "ideal", "random_utility": "random"},
    looks={
        "ideal_utility": {"color": INK, "marker": "", "linewidth": 1},
        "random_utility": {"color": GREY, "marker": "", "linewidth": 1},
    },
)
_DETECTION = Curves(
    "detection",
    "Detection of attackers",
    "On the panel. An AUC is the chance that an honest provider is trusted more than an attacker, "
    "or that an honest recommender gets more weight than a liar; 0.5 is guessing. A provider is "
    "flagged when it is trusted less than metrics.threshold.",
    "share",
    {
        "detection_auc": "AUC, providers",
        "recall": "attackers flagged",
        "false_positive_rate": "honest flagged",
        "liar_auc": "AUC, liars",
    },
    "The panel saw no candidates, so detection was not measured.",
    span=(0, 1),
)


def figures(result: RunData) -> list[RunFigure]:
    """Every figure of the run's report."""
    return [*trust_figures(result), *attack_figures(result), *world_figures(result)]


def trust_figures(result: RunData) -> Iterator[RunFigure]:
    """How trust converged."""
    if result.watched is not None:
        yield watch_figure(result, result.watched)
    if result.convergence is not None:
        yield from (convergence_figure(result, name) for name in ("convergence", "learning"))
    trust = _TRUST
    if has_mere_score(result):
        caption = f"{trust.caption} {MERE_SCORE}"
        trust = replace(trust, caption=caption, ylabel="score, or chance of success")
    for curves in (trust, _BIAS, _GAMMA):
        yield _unless_idle(curves, result)


def attack_figures(result: RunData) -> Iterator[RunFigure]:
    """What the attackers achieved."""
    yield _unless_idle(_UTILITY, result)
    if result.summary["attackers"]:
        yield _unless_idle(_DETECTION, result)
    else:
        yield replace(_DETECTION, curves={}, nothing="There are no attackers to detect.").of(result)
    if len(kinds := result.by_kind):
        caption = "The two AUCs in the last quarter. At 0.5, the model cannot tell them apart."
        yield RunFigure(Plot("kinds", "Detection by kind", caption, partial(_draw_kinds, kinds)))


def world_figures(result: RunData) -> Iterator[RunFigure]:
    """The social graph, the features that the scenario uses, and the plug-ins' own series."""
    yield RunFigure(_graph(result))
    yield from feature_figures(result)
    for number, name in enumerate(result.own_series[:MOST_OWN_SERIES], 1):
        yield series_figure(result, name, f"plugin-{number}")


def series_figure(result: RunData, column: str, name: str = "series") -> RunFigure:
    """One column of the series."""
    caption = "The mean of what the plug-in recorded in each interval."
    return Curves(name, column, caption, literal(column[:60]), {column: ""}).of(result)


def friend_pairs(result: RunData) -> Array:
    """The friendships, each as two row numbers of `result.objects`."""
    ids = pd.Index(result.objects["id"])
    return np.column_stack([ids.get_indexer(result.friends[end]) for end in "ab"])


def _unless_idle(curves: Curves, result: RunData) -> RunFigure:
    return replace(curves, nothing=nothing_chosen(result.summary) or curves.nothing).of(result)


def _draw_kinds(kinds: pd.DataFrame, ax: Axes) -> None:
    places = np.arange(len(kinds))
    ax.plot(kinds["detection_auc"], places - 0.1, "o", color=BLUE, ms=6, label="as providers")
    ax.plot(kinds["liar_auc"], places + 0.1, "^", color=RED, ms=6, label="as liars")
    ax.axvline(0.5, color=GREY, linewidth=0.8)
    ax.set_yticks(places, [literal(kind.replace("+", "\n+ ")) for kind in kinds["kind"]])
    ax.set(xlabel="AUC against honest objects", xlim=(-0.02, 1.02), ylim=(len(kinds) - 0.5, -0.5))
    legend(ax)


def _graph(result: RunData) -> Plot:
    objects, scenario, end = result.objects, result.scenario, result.duration
    present = ((objects["joins"] <= end) & ~(objects["leaves"] <= end)).to_numpy()
    pairs = friend_pairs(result)
    objects, pairs = objects[present], (present.cumsum() - 1)[pairs[present[pairs].all(axis=1)]]

    def draw(ax: Axes) -> None:
        places = None if scenario.roams else objects[["x", "y"]].to_numpy()
        attackers = objects["malicious"].to_numpy() if result.summary["attackers"] else None
        if objects.empty:
            note(ax, "every object has left")
        else:
            draw_graph(ax, objects["id"].astype(str).tolist(), pairs, places, attackers)

    caption = "No two objects are friends as the run ends."
    if len(pairs):
        caption = (
            f"The {len(objects):,} objects that are present as the run ends, with "
            f"{2 * len(pairs) / len(objects):.1f} friends each on average."
        )
    return Plot("graph", "The social graph", caption, draw, (5.2, 4.2))
