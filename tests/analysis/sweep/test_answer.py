"""What a sweep says of its results, on runs whose numbers are set by hand."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import siotsim
from siotsim.analysis.sweep.answer import answer
from siotsim.analysis.sweep.report import against, difference
from siotsim.analysis.sweep.tables import Tables
from siotsim.sim.sweep.folder import Design
from siotsim.sim.sweep.store import open_store
from siotsim.sim.sweep.worker import Measured

LUCK = np.array([0.3, 0.1, 0.5, 0.2, 0.4])  # which pairing must cancel


def tables(vary, **metrics):
    """Each metric has a row of replicates for each cell."""
    cells = [dict(zip(vary, each, strict=True)) for each in itertools.product(*vary.values())]
    values = {name: np.array(rows, float) for name, rows in metrics.items()}
    replicates = range(next(iter(values.values())).shape[1])
    with open_store(None) as store:
        for cell, replicate in itertools.product(range(len(cells)), replicates):
            summary = {name: rows[cell, replicate] for name, rows in values.items()}
            store.save(str(cell), replicate, Measured(summary, np.zeros(0)))
        return Tables(Design([(each, str(n)) for n, each in enumerate(cells)], replicates), store)


@pytest.mark.parametrize(("lead", "is_significant"), [(0.0084, True), (0.0076, False)])
def test_two_leads_that_print_alike_get_different_verdicts(lead, is_significant):
    noise = np.array([-2, -1, 0, 1, 2]) * 0.008 / stats.t.ppf(0.975, 4) / np.sqrt(0.5)
    found = tables({"trust.model": ["a", "b"]}, regret=[LUCK + lead + noise, LUCK])
    text = answer(found, "regret")
    assert text.startswith("b wins" if is_significant else "There is no clear winner. b has")
    assert ("not significant" not in text) == is_significant
    assert f"runner-up, a, is {lead:.4f}" in text
    assert found.ranks()["rank"].tolist() == [1 + is_significant, 1]


def test_each_metric_is_best_in_its_own_direction():
    rows = [LUCK / 100 + level for level in (-0.5, 0.1, 0.6)]
    found = tables({"arm": list("abc")}, regret=rows, utility=rows, panel_bias=rows, gamma=rows)
    best = {it: found.ranks(it).query("verdict == 'best'")["arm"].tolist() for it in found.metrics}
    assert best == {"regret": ["a"], "utility": ["c"], "panel_bias": ["b"], "gamma": []}


def test_a_time_that_some_runs_lack_cannot_win():
    found = tables(
        {"arm": list("abc")}, convergence_time=[[1, 1, np.nan], [5, 6, 7], [9, 10, 11.1]]
    )
    assert found.ranks("convergence_time")["verdict"].tolist() == ["", "best", "worse"]
    assert "Some runs have no value for a" in answer(found, "convergence_time")


@pytest.mark.parametrize("order", [1, -1])
def test_gamma_is_compared_and_not_the_share_and_keeps_its_colours(order):
    vary = dict([("trust.gamma", [0.2, 0.5, 0.9]), ("attack.share", [0, 0.2])][::order])
    found = tables(vary, regret=np.random.default_rng(0).random((6, 3)))
    assert found.compared == "trust.gamma"

    def colours(plot):
        lines = plot.figure().axes[0].lines
        return {it.get_label(): it.get_color() for it in lines if it.get_label()[:1].isdigit()}

    plain, less = colours(against(found, "regret")), colours(difference(found, "regret", None, 0.5))
    assert len(set(plain.values())) == 3
    assert less == {"0.2": plain["0.2"], "0.9": plain["0.9"]}


def test_an_average_does_not_hide_that_the_winner_changes():
    rows = [LUCK + level + LUCK[::-1] * n / 1e3 for n, level in enumerate((0.1, 0.2, 0.9, 0.3))]
    text = answer(tables({"attack.share": [0, 0.4], "arm": ["a", "b"]}, regret=rows), "regret")
    assert text.startswith("b wins")
    assert "a where attack.share is 0; of b where attack.share is 0.4" in text


def test_whiskers_stand_apart_and_within_what_can_be():
    rows = [[0.1, 0.9], [0.2, 0.8], [0.5, 0.6], [0.3, 0.9]]
    found = tables({"attack.share": [0, 0.4], "arm": ["a", "b"]}, utility=rows, learning_time=rows)
    for metric, (low, high) in {"utility": (-0.05, 1.05), "learning_time": (-0.3, 9)}.items():
        ax = against(found, metric).onto(Figure().add_subplot())
        whiskers = np.concatenate([each.get_segments() for each in ax.collections])
        assert len(set(whiskers[:, 0, 0])) == 4
        assert low < ax.get_ylim()[0] <= whiskers[:, :, 1].min() == 0
        assert ax.get_ylim()[1] < high
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Share of attackers", "Learning time (hours)")


@pytest.mark.slow
def test_chosen_metrics_reach_the_page_the_latex_and_a_later_report(cli, performed, tiny):
    vary = {"selector.kind": ["ideal", "random"]}
    result = siotsim.sweep(
        tiny, vary, {"world.noise": 0.1}, metrics="Utility", out="o", report=False
    )
    assert result.answer.startswith("selector.kind = ideal wins, with the highest utility")
    assert list(result.table()) == ["selector.kind", "utility"]
    assert cli("report", "o", "--metrics", "success_rate,messages")[0] == 0
    assert list(siotsim.load("o").table())[1:] == ["success_rate", "messages"]
    assert r"ideal & \textbf{" in (text := Path("o/summary.tex").read_text("utf-8"))
    assert "Success" in text
    page = Path("o/report.html").read_text("utf-8")
    assert "<td>world.noise</td><td>0.0</td><td>0.1</td>" in page
    assert "The panel is a fixed sample" in page
    links = set(re.findall(r'<a href="(.+?)"', page))
    assert {"summary.tex", "ranks.csv", "figures/regret.pdf"} < links
    assert all(Path("o", link).is_file() for link in links)


def test_an_unknown_metric_is_refused_before_any_run(cli, performed):
    code, printed = cli("sweep", "classroom", "--metrics", "regert")
    assert (code, performed) == (2, [])
    assert "regret" in printed
