import json
import zlib
from pathlib import Path

import pandas as pd
import pytest

from siotsim.analysis.attack.search import attack
from siotsim.analysis.attack.space import AttackSpace
from siotsim.analysis.sweep.running import sweep
from siotsim.core.errors import InputError
from siotsim.scenarios.config.loading import load_scenario

pytest.importorskip("optuna")
pytestmark = pytest.mark.usefixtures("performed")
SMALL = {"budget": 12, "replicates": 2, "report": False}


@pytest.fixture
def few_known(monkeypatch):
    """A search starts from some thirty attacks. Three do where they are not what is tested."""
    known = AttackSpace.known
    monkeypatch.setattr(AttackSpace, "known", lambda space: dict([*known(space).items()][:3]))


def scenarios(tasks):
    return [json.loads(zlib.decompress(task.scenario)) for task in tasks]


@pytest.mark.slow
def test_the_winner_is_judged_on_fresh_replicates_and_reruns(tiny, performed):
    result = attack(tiny, **SMALL)
    assert [task.replicate for task in performed] == sorted(task.replicate for task in performed)
    assert set(result.runs["replicate"]) == {2, 3}
    built_in = result.trials[result.trials["origin"] != "search"]
    assert {"default", "mixed", "sybil", "spy", "whitewashing", "sybil with two lies"} < set(
        built_in["origin"]
    )
    assert len(result.trials) == len(built_in) + 12
    assert result.comparison["attack"][0] == "worst found"
    assert result.comparison["regret"].max() == result.regret.mean
    table = result.comparison.set_index("attack")
    assert table["margin"]["spy"] == pytest.approx(result.regret.mean - table["regret"]["spy"])
    again = sweep(result.folder / "worst.toml", report=False)
    assert again.summary["regret"][0] == result.regret.mean
    assert load_scenario("mixed", result.overrides).attack == result.scenario.attack


@pytest.mark.slow
def test_the_search_keeps_within_its_powers(tiny, performed):
    attack(tiny, {"attack.share": 0.25, "attack.quality": 0.3}, **SMALL)
    tried = scenarios(performed)
    assert {(it["attack"]["share"], it["attack"]["quality"]) for it in tried} == {(0.25, 0.3)}
    assert max(it["attack"]["sybils"] for it in tried) == 3
    assert min(it["attack"]["whitewash"] for it in tried) == 2
    assert all(it | {"attack": 0} == tried[0] | {"attack": 0} for it in tried)


def test_it_finds_the_known_worst_case_of_a_trustor_that_picks_at_random(tiny):
    # Lies cannot sway it, so nothing harms it more than serving as badly as can be from the start.
    overrides = {"selector.kind": "random", "attack.kinds": [], "attack.placement": "random"}
    worst = attack(tiny, overrides, **SMALL | {"budget": 24}).scenario.attack
    assert (worst.quality, worst.start, worst.kinds) == (0, 0, [])


@pytest.mark.parametrize(
    ("overrides", "budget", "message"),
    [
        ({"attack.share": 0}, 1, "nobody attacks"),
        ({"attack.share": 1}, 1, "no regret"),
        ({}, 0, "--budget is 0"),
    ],
)
def test_a_pointless_search_is_refused(tiny, overrides, budget, message):
    with pytest.raises(InputError, match=message):
        attack(tiny, overrides, budget=budget)
    assert not Path("results").exists()


def test_the_command(cli, few_known):
    options = "--set duration=4 --budget 2 --replicates 1 --out out"
    code, printed = cli("attack", "classroom", *options.split())
    assert code == 0
    assert "(one replicate)" in printed
    assert {"worst.toml", "trials.csv", "report.html"} < {it.name for it in Path("out").iterdir()}


@pytest.mark.slow
def test_a_built_in_attack_that_tops_the_table_is_the_one_saved(tiny, monkeypatch):
    def pick_the_mildest(search, *_):
        search.plans[-1] = {"kinds": [], "quality": 1.0}
        return pd.Series([1.0], [len(search.plans) - 1])

    monkeypatch.setattr("siotsim.analysis.attack.search._confirm", pick_the_mildest)
    result = attack(tiny, **SMALL | {"budget": 1})
    ranked = result.comparison["attack"].tolist()
    assert ranked[0] == "worst found"
    assert ranked.index("best of the search") > 2
    again = sweep(result.folder / "worst.toml", report=False)
    assert again.summary["regret"][0] == result.comparison["regret"].max()


@pytest.mark.parametrize("where", [{}, {"out": "out"}])
@pytest.mark.slow
def test_an_interrupted_search_resumes(tiny, performed, few_known, where):
    def interrupt(done):
        if done > 0.5:
            raise KeyboardInterrupt

    whole, needed = attack(tiny, **SMALL, out="whole"), len(performed)
    with pytest.raises(KeyboardInterrupt):
        attack(tiny, **SMALL, **where, progress=interrupt)
    result = attack(tiny, **SMALL, **where)
    assert len(performed) == 2 * needed
    assert result.comparison.equals(whole.comparison)
    assert result.trials.equals(whole.trials)
    assert not list(result.folder.glob(".*"))


@pytest.mark.slow
def test_two_searches_at_once_each_keep_their_results(tiny, few_known):
    inner = []

    def start_another(_):
        if not inner:
            inner.append(attack(tiny, {"trust.model": "direct"}, **SMALL | {"budget": 1}))

    outer = attack(tiny, **SMALL | {"budget": 1}, progress=start_another)
    models = [load_scenario(each.folder / "worst.toml").trust.model for each in (outer, *inner)]
    assert models == ["tass", "direct"]
