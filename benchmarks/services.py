"""How the models do on measured quality, what context is worth, and what trust costs.

The tables and pictures go into docs/measured.md, services.md and cost.md. The sweeps are kept under
results/services, and resume.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd
from pages import FAIR, SEED, by_replicate, markdown, picture, publish, text

import siotsim
from siotsim.agents.trust.catalogue import MODELS
from siotsim.analysis.statistics import estimate

TUNING_SEED, SHARES = 1, [0, 0.2]
EXAMPLES = Path(__file__).resolve().parents[1] / "examples"
# Each model is tried at four settings, with and without exploring. The first is its default.
SETTINGS: dict[str, list[dict[str, Any]]] = {
    "tass": [{}, {"decay": 0.003}, {"decay": 0.3}, {"gamma": 1}],
    "direct": [{}, {"decay": 0.003}, {"decay": 0.3}, {"decay": 3}],
    "eigentrust": [{}, {"pretrusted": 20}, {"pretrusted": 50}, {"pretrust_weight": 0.15}],
    "peertrust": [{}, {"decay": 0.03}, {"decay": 0.3}, {"credibility": "trust"}],
    "adaptive_iot": [{}, {"alpha": 0.5}, {"beta": 0}, {"beta": 0.1}],
    "beta_filtered": [{}, {"quantile": 0.4}, {"quantile": 0.4, "decay": 0.03}, {"decay": 0.3}],
    "travos": [{}, {"confidence": 0.5}, {"confidence": 0.8}, {"error": 0.1}],
    "nitti": [
        {},
        *({"direct_weight": 0.9, "indirect_weight": 0.1, "recent_window": n} for n in (5, 2, 1)),
    ],
    "guarded": [{}, {"optimism": 0}, {"optimism": 0.25}, {"optimism": 1}],
}
# Each finding of the synthetic world: at this share, the first has less regret than the second.
FINDINGS = {
    "With no attackers, advice helps: `tass` beats `direct`": (0, "tass", "direct"),
    "With no attackers, PeerTrust's server beats `guarded`": (0, "peertrust", "guarded"),
    "Under the lies, `direct` beats `tass`": (0.2, "direct", "tass"),
    "Under the lies, `guarded` beats `tass`": (0.2, "guarded", "tass"),
    "Under the lies, `guarded` beats `direct`": (0.2, "guarded", "direct"),
    "Under the lies, `guarded` beats `travos`": (0.2, "guarded", "travos"),
}


def sweep(name: str, scenario: str, arms: dict, vary: dict, keys: dict, **options: Any) -> Any:
    options = {"replicates": 10, "seed": SEED, "report": False} | options
    out = Path("results", "services", name)
    return siotsim.sweep(scenario, vary, keys, arms=arms, out=out, **options)


def trials(model: str) -> dict[str, dict[str, Any]]:
    table = "trust" if model in ("tass", "direct") else f"trust.{model}"
    return {
        f"{model} {number} {explore}": {"trust.model": model, "selector.explore": explore}
        | {f"{table}.{key}": value for key, value in settings.items()}
        for explore in (0, 0.05)
        for number, settings in enumerate(SETTINGS[model])
    }


def measured(data: Path) -> None:
    worlds = {
        "Synthetic": ("default", {}),
        "WS-DREAM": ("measured", {"service.measured": data / "qos/wsdream2/rtdata.txt.gz"}),
        "Seattle": (
            "measured",
            {"service.measured": data / "qos/seattle.zip", "service.good_within": 0.25},
        ),
    }
    tried = {name: keys for model in SETTINGS for name, keys in trials(model).items()}
    regrets, vary = {}, {"attack.share": SHARES}
    for world, (scenario, keys) in worlds.items():
        keys = keys | FAIR | {"metrics.panel": 0}
        tuning = sweep(
            f"tuning {world}", scenario, tried, vary, keys, replicates=2, seed=TUNING_SEED
        )
        for share, rows in tuning.runs.groupby("attack.share"):
            means = by_replicate(rows).mean()
            arms = {model: tried[means[list(trials(model))].idxmin()] for model in SETTINGS}
            arms |= {f"{model}, untuned": {"trust.model": model} for model in SETTINGS}
            arms |= {"random": {"selector.kind": "random"}}
            found = sweep(f"{world} {share}", scenario, arms, {}, keys | {"attack.share": share})
            regrets[world, share] = by_replicate(found.runs)
    for mark, suffix in (("tuned", ""), ("untuned", ", untuned")):
        columns = {
            f"{world}, {share:.0%}": {
                f"`{name}`": text(table[name + suffix * (name in SETTINGS)])
                for name in (*SETTINGS, "random")
            }
            for (world, share), table in regrets.items()
        }
        publish(
            "measured.md", mark, markdown(pd.DataFrame(columns).rename_axis("Model").reset_index())
        )
    rows = [
        {"Finding": finding}
        | {
            world: verdict(regrets[world, share][loser] - regrets[world, share][winner])
            for world in worlds
        }
        for finding, (share, winner, loser) in FINDINGS.items()
    ]
    publish("measured.md", "findings", markdown(pd.DataFrame(rows)))


def verdict(leads: pd.Series) -> str:
    found = estimate(leads)
    word = "holds" if found.low > 0 else "**reversed**" if found.high < 0 else "cannot be told"
    return f"{word}: {text(leads)}"


def context(_: Path) -> None:
    in_context, own_kind = f"{EXAMPLES}/in_context.py:InContext", f"{EXAMPLES}/own_kind.py:OwnKind"
    calm = {"attack.share": 0}
    rows = []
    for name, scenario, keys, model, parameter, values in (
        ("`several-services`", "several-services", calm, in_context, "by_service", (False, True)),
        (
            "The same with `service.by_service=0`",
            "several-services",
            calm | {"service.by_service": 0},
            in_context,
            "by_service",
            (False, True),
        ),
        ("`value-imbalance`", "value-imbalance", {}, in_context, "by_value", (False, True)),
        (
            "The same with no attackers",
            "value-imbalance",
            calm,
            in_context,
            "by_value",
            (False, True),
        ),
        ("`communities`", "communities", calm, own_kind, "outsider", (1.0, 0.0)),
        (
            "The same with `service.taste=0`",
            "communities",
            calm | {"service.taste": 0},
            own_kind,
            "outsider",
            (1.0, 0.0),
        ),
    ):
        key = f"trust.parameters.{parameter}"
        arms = {"without": {key: values[0]}, "with": {key: values[1]}}
        found = by_replicate(
            sweep(f"context {len(rows)}", scenario, arms, {}, keys | {"trust.model": model}).runs
        )
        heeds = {"by_service": "the service", "by_value": "the value", "outsider": "the community"}
        rows.append(
            (name, heeds[parameter], *found.apply(text), text(found["without"] - found["with"]))
        )
    columns = ["World", "The model heeds", "Regret without", "Regret with", "Gain"]
    publish("services.md", "context", markdown(pd.DataFrame(rows, columns=columns)))


def cost(_: Path) -> None:
    arms: dict[str, dict[str, Any]] = {name: {"trust.model": name} for name in MODELS}
    arms["tass, central"] = {"network.exchange": "central"}
    arms["guarded, two hops"] = {"trust.model": "guarded", "network.hops": 2}
    result = sweep("cost", "default", arms, {}, FAIR)
    table = result.readable(["utility", "bytes", "millijoules", "entries"], result.cost)
    names = ["Model", "Utility", "Bytes a request", "Millijoules a request", "Entries an object"]
    publish("cost.md", "cost", markdown(table.set_axis(names, axis=1)))
    far_out = "eigentrust", "beta_filtered", "powertrust", "guarded, two hops"
    near = sweep(
        "cost, pictured", "default", {k: v for k, v in arms.items() if k not in far_out}, {}, FAIR
    )
    picture("cost", lambda ax: near.plot_cost(ax=ax))
    watched = siotsim.run("watch", seed=SEED)
    picture("watched", lambda ax: watched.plot("watched", ax))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the public data sets")
    parser.add_argument("--only", nargs="+", help="some of context, cost and measured")
    arguments = parser.parse_args()
    for measure in (context, cost, measured):
        if measure.__name__ in (arguments.only or [measure.__name__]):
            measure(arguments.data.resolve())
