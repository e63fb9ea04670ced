"""Measures the manual's tables of results, and puts each in its page."""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from pages import FAIR, SEED, by_replicate, markdown, picture, publish, text

import siotsim
from siotsim.analysis.league import figures, report
from siotsim.analysis.league.answer import against_best_rival
from siotsim.analysis.verdict import readable

OWN = ("learned", "guarded")  # the project's own models, which are set against the published ones
SHARES = [0, 0.1, 0.2, 0.3, 0.4]
PICTURES = {"default": ("panel_bias",), "convergence": ("convergence_time", "panel_mae")}
OUT = Path("results", "findings")
QTM = {0: (95.5, 95.3), 0.2: (77.8, 90.1), 0.4: (59.5, 82.6), 0.7: (29.3, 59.8)}  # West et al.


def claims(data: Path) -> None:
    found = siotsim.reproduce("tass", data / "casas", out=OUT / "tass", overwrite=True)
    table = found.claims.set_axis(["Where", "The paper says", "Measured", "Verdict"], axis=1)
    topics = table["Where"].map(
        {"Figure 4": "trust", "Figure 5": "trust"}
        | {"Figure 6": "composition", "Figure 7": "composition"}
    )
    publish("reproduce.md", "count", repr(found))
    for topic, part in table.groupby(topics.fillna("strength")):
        publish("reproduce.md", topic, markdown(part))


def memory(_: Path) -> None:
    sweep = siotsim.sweep("small-memory", replicates=5, seed=2027, out=OUT / "memory", report=False)
    tass = sweep.where({"trust.model": "tass"}).set_index("trust.memory")
    names = {"malicious_selected": "Share of choices that go to an attacker", "regret": "Regret"}
    table = tass[list(names)].rename(columns=names).T.map("{:.2f}".format).rename(columns=str)
    publish("scenarios.md", "memory", markdown(table.rename_axis("Opinions kept").reset_index()))


def qtm(_: Path) -> None:
    vary = {"attack.share": list(QTM), "selector.kind": ["random", "trust", "ideal"]}
    sweep = siotsim.sweep("qtm", vary, replicates=10, out=OUT / "qtm", report=False)
    lines = []
    for share, (alone, trusting) in QTM.items():
        random, trust, ideal = (
            f"{100 * it.success_rate:.1f} ± {100 * (it.success_rate_high - it.success_rate):.1f}"
            for it in sweep.where({"attack.share": share}).itertuples()
        )
        lines.append((f"{share:.0%}", alone, random, trusting, trust, ideal))
    columns = ["Bad peers", "No trust: QTM", "`random`", "EigenTrust: QTM", "`trust`", "`ideal`"]
    publish("rivals.md", "qtm", markdown(pd.DataFrame(lines, columns=columns)))


def search(_: Path) -> None:
    found = siotsim.attack(out=OUT / "attack", overwrite=True)
    lines = found.comparison.query("index < 4 or attack == 'merely faulty'")
    table = pd.DataFrame(
        {
            "Attack, by 20% of the objects": it.attack,
            "Regret": f"{it.regret:.3f} ± {it.regret_high - it.regret:.3f}",
            "Utility": f"{it.utility:.3f}",
        }
        for it in lines.itertuples()
    )
    winner = f"The worst found is `{found.scenario.description}`."
    publish("attack-search.md", "search", f"{markdown(table)}\n\n{winner}")


def league(data: Path) -> None:
    found = siotsim.league(data=data, out=OUT / "league")
    regrets = found.three_lies()
    fields = {name: regrets.drop(columns=list(OWN)).join(regrets[name]) for name in OWN}
    lies = [
        f"Against the three lies, {name} {against_best_rival(found, name, field)}."
        for name, field in fields.items()
    ]
    publish("league.md", "answer", " ".join([found.answer, *lies]))
    publish(
        "league.md",
        "standings",
        markdown(report.standings(found).rename(columns={"model": "Model"})),
    )
    publish("league.md", "rows", markdown(report.by_row(found)))
    models = found.models.loc[found.order].rename_axis("Model")
    names = {"setting": "Tuned setting", "worst_attack": "Worst attack found"}
    kinds = models.assign(worst_attack=models["worst_attack"].str.partition(";")[0])
    publish(
        "league.md", "settings", markdown(kinds[list(names)].rename(columns=names).reset_index())
    )
    aucs = readable(found.auc_values, "auc")[
        found.auc_values.mean().sort_values(ascending=False).index
    ]
    publish("league.md", "ratings", markdown(aucs.rename("AUC").rename_axis("Model").reset_index()))
    for name in ("shares", "rows"):
        plot = figures.plots(found)[name]
        picture(f"league_{name}", plot.draw, plot.size)


def pictures(_: Path) -> None:
    """Some of the league's tuned models in two scenarios. It needs `league` to have run."""
    found = siotsim.load(OUT / "league")
    warnings.filterwarnings("ignore", "selector.explore has no effect")  # in convergence
    arms = {name: found.arms[name] for name in ("tass", "direct", "peertrust", "fire", "guarded")}
    for scenario, metrics in PICTURES.items():
        keys = FAIR if scenario == "default" else {}
        sweep = siotsim.sweep(
            scenario,
            {"attack.share": SHARES},
            keys,
            arms=arms,
            seed=SEED,
            out=OUT / scenario,
            report=False,
        )
        for metric in metrics:
            picture(metric, lambda ax, sweep=sweep, metric=metric: sweep.plot(metric, ax=ax))


def ablation(_: Path) -> None:
    without = Path(__file__).resolve().with_name("ablated.py")
    arms = {
        "All of it": {"trust.model": "guarded"},
        "No advice": {"trust.model": "guarded", "trust.recommenders": 0},
        "No reading of liars": {"trust.model": f"{without}:IgnoresLiars"},
        "No discount of rumours": {"trust.model": f"{without}:IgnoresRumours"},
        "No learning of tastes": {"trust.model": f"{without}:IgnoresTastes"},
        "`learned`, for comparison": {"trust.model": "learned", "trust.learned.optimism": 0},
        "`learned`, deaf to the doubted": {"trust.model": f"{without}:LearnedIgnoresLiars"},
    }
    faint = {"evidence": 1, "low": 0.2, "standing": 0.45, "whitewash": 3}
    faint["kinds"] = ["self_promoting", "sybil", "forged_friends", "adaptive"]
    worlds = {
        "No attackers": ("default", {"attack.share": 0}),
        "Three lies, 40%": ("default", {"attack.share": 0.4}),
        "Sybils with faint lies": ("default", {f"attack.{k}": v for k, v in faint.items()}),
        "`taste`": ("taste", {}),
    }
    options = {"arms": arms, "replicates": 10, "seed": SEED, "report": False}
    small, columns = {"world.objects": 100, "metrics.panel": 0}, {}
    for number, (name, (scenario, keys)) in enumerate(worlds.items()):
        out = OUT / f"ablation-{number}"
        runs = siotsim.sweep(scenario, {}, small | keys, out=out, **options).runs
        columns[name] = by_replicate(runs).apply(text)
    table = pd.DataFrame(columns).rename_axis("`guarded` with")
    publish("guarded.md", "ablation", markdown(table.reset_index()))


def ratings(data: Path) -> None:
    folder = data / "bitcoin-otc"
    found = siotsim.replay(folder / "soc-sign-bitcoinotc.csv.gz", labels=folder / "otc_gt.csv")
    table = found.scores.set_index("model").sort_values("auc", ascending=False)
    names = {
        "auc": "AUC",
        "brier": "Brier score",
        "brier_skill": "Brier skill",
        "cheat_auc": "AUC for cheats",
    }
    table = table.assign(auc=readable(found.auc_values, "auc"))[list(names)].rename(columns=names)
    held_out = siotsim.replay(folder / "soc-sign-bitcoinotc.csv.gz", snapshots=10)
    table["AUC, snapshots"] = readable(held_out.auc_values, "auc")
    publish("replay.md", "ratings", markdown(table.rename_axis("Model").reset_index()))


def selectors(_: Path) -> None:
    hslcca, alone = {"selector.kind": "hslcca"}, {"selector.lambda": 0}
    forecast = hslcca | {"selector.hslcca.method": "forecast"}
    arms = {
        "`tass` (social strength)": {"selector.kind": "tass"},
        "`hslcca`": hslcca,
        "`hslcca` alone: the paper's rule": hslcca | alone,
        "`forecast`": forecast,
        "`forecast` alone": forecast | alone,
        "`random`": {"selector.kind": "random"},
    }
    options = {
        "arms": arms,
        "replicates": 3,
        "seed": SEED,
        "out": OUT / "selectors",
        "report": False,
    }
    runs = siotsim.sweep("default", {"attack.share": [0, 0.2, 0.4]}, **options).runs
    columns = {
        f"{share:.0%} attackers": by_replicate(part, "utility").apply(text)
        for share, part in runs.groupby("attack.share")
    }
    publish(
        "models.md",
        "selectors",
        markdown(pd.DataFrame(columns).rename_axis("Selector").reset_index()),
    )


if __name__ == "__main__":
    measures = (claims, memory, qtm, search, league, pictures, ablation, ratings, selectors)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets")
    parser.add_argument("--only", nargs="+", choices=[measure.__name__ for measure in measures])
    arguments = parser.parse_args()
    for measure in measures:
        if measure.__name__ in (arguments.only or [measure.__name__]):
            measure(arguments.data)
