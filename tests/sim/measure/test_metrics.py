"""Every metric of the summary, worked out again from the logs."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support.worlds import WORKFLOW, Results, small

WORLDS = {
    "plain": {"attack.kinds": ["bad_mouthing", "oscillating"], "world.noise": 0.05},
    "rough": {
        "churn.joining": 0.3,
        "churn.leaving": 0.3,
        "world.providers": 4,
        "world.service_time": 0.4,
        "network.loss": 0.2,
        "trust.memory": 2,
    },
    "workflow": WORKFLOW | {"workflow.constraint": "cost", "workflow.budget": 5},
}


@pytest.fixture(scope="module", params=WORLDS)
def results(request, tmp_path_factory):
    changes = {"duration": 80, "metrics.intervals": 18, "metrics.panel": 200}
    return Results(small(changes, WORLDS[request.param]), tmp_path_factory.mktemp("run"))


def honest_log(results):
    log, malicious = results.requests, results.objects["malicious"]
    log = log[~log["trustor"].map(malicious)]
    cheats = malicious.index[malicious]
    return log.assign(cheated=log["trustee"].isin(cheats), error=log["trust"] - log["truth"])


def log_metrics(log, late):
    """The metrics of these rows. Those that settle are taken from the rows where `late` holds."""
    requests, used = log[log["use"] == 0], log[log["trustee"].notna()]
    decided = requests[requests["status"] != "nobody_in_reach"]
    settled, known = decided[late(decided) & ~decided["explored"]], used[late(used) & used["known"]]
    utilities = ["utility", "ideal_utility", "random_utility", "social_utility"]
    metrics = decided[utilities].mean().to_dict() | {
        "requests": len(requests),
        "regret": decided["ideal_utility"].mean() - decided["utility"].mean(),
        "settled_utility": settled["utility"].mean(),
        "success_rate": decided["request_success"].mean(),
        "malicious_selected": used["cheated"].mean(),
        "gamma": used["gamma"].mean(),
    }
    for status in ("nobody_in_reach", "no_feasible_plan", "dropped"):
        metrics[status] = (log["status"] == status).sum()
    for suffix, rows in (("", known[~known["cheated"]]), ("_malicious", known[known["cheated"]])):
        metrics[f"bias{suffix}"] = rows["error"].mean()
        metrics[f"mae{suffix}"] = rows["error"].abs().mean()
    return metrics


def panel_metrics(pairs):
    bad, good = pairs[pairs["malicious"]]["trust"], pairs[~pairs["malicious"]]["trust"]
    caught, framed = (bad < 0.5).sum(), (good < 0.5).sum()
    known = pairs[pairs["known"] & ~pairs["malicious"]]
    both = len(good) * len(bad)
    return {
        "detection_auc": stats.mannwhitneyu(good, bad).statistic / both if both else np.nan,
        "precision": caught / (caught + framed) if caught + framed else np.nan,
        "recall": (bad < 0.5).mean(),
        "f1": 2 * caught / (caught + framed + len(bad)) if len(bad) else np.nan,
        "false_positive_rate": (good < 0.5).mean(),
        "panel_bias": (known["trust"] - known["truth"]).mean(),
        "panel_mae": (pairs["trust"] - pairs["truth"]).abs().mean(),
    }


def assert_holds(measured, expected):
    assert {name: measured[name] for name in expected} == pytest.approx(expected, nan_ok=True)


def test_the_summary_follows_from_the_request_log(results):
    assert_holds(results.summary, log_metrics(honest_log(results), lambda rows: rows["time"] >= 60))
    assert results.summary["attackers"] == results.objects["malicious"].sum() == 8


def test_every_interval_follows_from_the_request_log(results):
    log, series = honest_log(results), results.series
    assert np.allclose(series["time"], np.linspace(0, 80, 19)[1:])
    for number, rows in log.groupby((log["time"] * 18 // 80).astype(int)):
        assert_holds(series.loc[number], log_metrics(rows, lambda rows: rows["time"] >= 0))
    assert series["requests"].iloc[-1] > 0


def test_detection_follows_from_the_panel(results):
    panel, malicious = results.panel, results.objects["malicious"]
    assert not panel["trustor"].map(malicious).any()
    assert (panel["malicious"] == panel["trustee"].map(malicious)).all()
    looks = pd.DataFrame({time: panel_metrics(pairs) for time, pairs in panel.groupby("time")}).T
    assert looks.index[0] == 0
    for time, look in looks.iloc[1:].iterrows():
        assert_holds(results.series.set_index("time").loc[time], look.to_dict())
    late, pairs = looks[looks.index > 60], panel.groupby("time").size()
    means = {name: each.dropna() for name, each in late.items()}
    means = {name: np.average(each, weights=pairs[each.index]) for name, each in means.items()}
    assert_holds(results.summary, means)


def test_the_checkpoints_follow_from_the_logs(results):
    table, log = pd.read_csv(results.folder / "convergence.csv"), honest_log(results)
    decided = log[(log["use"] == 0) & (log["status"] != "nobody_in_reach")]
    regret = decided["ideal_utility"] - decided["utility"]
    means = regret.groupby(table["time"].searchsorted(decided["time"], "right")).mean()
    assert np.allclose(table["regret"][means.index], means)
    assert results.summary["final_regret"] == pytest.approx(regret[decided["time"] >= 60].mean())
    for row in (0, -1):
        pairs = results.panel[results.panel["time"] == table["time"].iloc[row]]
        assert_holds(table.iloc[row], {"panel_mae": panel_metrics(pairs)["panel_mae"]})


def test_the_totals_are_the_sums_of_the_series(results):
    totals = ["messages", "messages_lost", "messages_late", "evictions", "requests"]
    assert_holds(results.summary, results.series[totals].sum().to_dict())


def test_entries_are_the_pairs_that_have_met(tmp_path):
    results = Results(small(), tmp_path)
    met = honest_log(results).query("finished <= 40").drop_duplicates(["trustor", "trustee"])
    assert (results.summary["entries"], results.summary["evictions"]) == (len(met), 0)


def test_social_utility_mixes_the_truth_with_strength(tmp_path):
    results = Results(small({"social.graph": "barabasi_albert_graph(m=5)"}), tmp_path)
    log, links = results.requests, {frozenset(pair) for pair in results.friends[["a", "b"]].values}
    friends = np.array([frozenset(pair) in links for pair in log[["trustor", "trustee"]].values])
    assert np.allclose(log["social_utility"], 0.8 * log["truth"] + 0.2 * friends)
    assert np.allclose(log["utility"], log["trustee"].map(results.objects["quality"]))


def test_newcomers_regret_is_binned_by_age(tmp_path):
    results = Results(small({"churn.joining": 0.5}), tmp_path)
    log, curves = honest_log(results), pd.read_csv(tmp_path / "newcomers.csv")
    joined, regret = (
        log["trustor"].map(results.objects["joins"]),
        log.eval("ideal_utility - utility"),
    )
    by_age = regret[joined > 0].groupby((log["time"] - joined) // 5).mean()
    assert np.allclose(curves["regret"][: len(by_age)], by_age, atol=1e-4)
    founders = regret[(joined == 0) & (log["time"] >= 30)].mean()
    assert curves["founders_regret"][0] == pytest.approx(founders, abs=1e-4)
