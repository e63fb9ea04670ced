import inspect
import shlex
from pathlib import Path

import pandas as pd
import pytest
from support.paper import needs_latex, typeset

import siotsim
from siotsim.agents.attacks.tactics import KINDS
from siotsim.agents.trust.direct import Direct
from siotsim.analysis.league import rows, running
from siotsim.analysis.league.rows import TUNED_ON, Size, real_data
from siotsim.core.output import read_csv

pytestmark = pytest.mark.usefixtures("performed")
TINY = Size(objects=12, hours=10, replicates=2, budget=2, confirming=0, attacks=0, rows=TUNED_ON)
PLAIN = """
class Mine:
    def __init__(self, me):
        self.me = me
    def assess(self, trustee, reports, now):
        return {}
    def learn(self, *_):
        pass
"""


@pytest.fixture(autouse=True)
def tiny_league(monkeypatch):
    monkeypatch.setattr(running, "QUICK", TINY)


def play(models=None, **options):
    return siotsim.league(models, **{"quick": True, "rivals": "direct", "report": False} | options)


def mine(trust="0.5"):
    Path("mine.py").write_text(PLAIN.format(trust))
    return "mine.py:Mine"


@pytest.mark.slow
@needs_latex
def test_a_copy_ties_with_its_original_on_every_row_of_a_whole_league(cli, monkeypatch, tmp_path):
    names = (*TUNED_ON, "sybil with two lies", "drift")
    monkeypatch.setattr(running, "FULL", Size(20, 30, 3, 4, 1, 2, names))
    Path("copy.py").write_text(Path(inspect.getfile(Direct)).read_text("utf-8"), "utf-8")
    Path("data/deep").mkdir(parents=True)
    pairs = [(a, (a + step) % 8) for step in (1, 2, 3) for a in range(8)]
    contacts = (f"{20 * t} {a} {b}\n" for t in range(900) for a, b in pairs)
    Path("data/deep/SFHH_tij.dat").write_text("".join(contacts))
    ratings = (f"{n % 50},{50 + n % 23},{1 - 2 * (n % 23 < 5)},{n + 10**9}\n" for n in range(300))
    Path("data/soc-sign-bitcoinotc.csv").write_text("".join(ratings))
    code, printed = cli(
        "league", "copy.py:Direct", "--rivals", "direct,peertrust", "--data", "data"
    )
    assert code == 0, printed
    folder = Path("results/league-1")
    table = read_csv(folder / "league.csv")
    assert list(table)[:6] == ["row", "model", "regret", "regret_low", "regret_high", "rank"]
    assert set(table["row"]) == {*names, "worst attack found", "SFHH"}
    by_model = {
        name: it.drop(columns=["model", "p"]).reset_index(drop=True)
        for name, it in table.groupby("model")
    }
    pd.testing.assert_frame_equal(by_model["copy.py:Direct"], by_model["direct"])
    assert set(table.query("needs_server")["model"]) == {"peertrust"}
    page = (folder / "report.html").read_text("utf-8")
    assert "peertrust wins, with the highest AUC" in page
    assert str(tmp_path) not in page
    for name in ("league", "standings"):
        overfull, text = typeset((folder / f"{name}.tex").read_text("utf-8"), tmp_path)
        assert (overfull, "peertrust" in text) == ([], True)
    (folder / "report.html").unlink()
    assert cli("report", folder)[0] == 0
    assert (folder / "report.html").read_text("utf-8") == page
    result = siotsim.load(folder)
    for row, name, command in result.commands[["row", "model", "command"]][-6:].to_numpy():
        assert cli(*shlex.split(command)[1:], "--out", "one", "--overwrite", "--no-report")[0] == 0
        first = result.runs[(result.runs["row"] == row) & (result.runs["model"] == name)].iloc[0]
        assert siotsim.load("one").summary["regret"] == pytest.approx(first["regret"])


def test_tuning_sees_no_reported_replicate_and_one_setting_serves_all_rows(performed):
    result = play(rivals=["direct", "tass"])
    assert result.models["trials"].tolist() == [2, 2]
    assert sum(task.replicate < 2 for task in performed) == len(result.runs) == 2 * 4 * 2
    keys = {"world.objects": 12, "duration": 10, "selector.kind": "trust"}
    vary = {"attack.share": [0, 0.2, 0.4]}
    again = siotsim.sweep("default", vary, keys, arms=result.arms, replicates=2, report=False)
    means = again.runs.groupby("arm")["regret"].mean()
    assert result.three_lies().mean().to_dict() == pytest.approx(means.to_dict())


@pytest.mark.parametrize("where", [{}, {"out": "out"}])
@pytest.mark.slow
def test_only_a_changed_model_runs_again_and_its_old_results_are_kept(performed, where):
    first = play(mine("0.5"), **where)
    before, performed[:] = first.table, []
    assert play("mine.py:Mine", **where).folder == first.folder
    assert performed == []
    second = play(mine("trustee / 100"), **where)
    assert performed
    assert all(task.plugins for task in performed)
    assert not second.table["regret"].equals(before["regret"])
    kept = siotsim.load(Path("out/earlier/1") if where else first.folder)
    pd.testing.assert_frame_equal(kept.table, before)


def test_a_stopped_league_resumes_and_another_one_is_not_replaced(performed):
    def stop(done):
        if done > 0.6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        play(mine(), progress=stop)
    with pytest.raises(siotsim.InputError, match="not finished"):
        siotsim.load("results/league-1")
    folder = play(mine()).folder
    assert folder == Path("results/league-1")
    assert len(performed) == len({task[:2] for task in performed})
    with pytest.raises(siotsim.InputError, match=r"another size, seed or data\. Add --overwrite"):
        play(mine(), seed=1, out=folder)


def test_a_model_that_breaks_in_one_row_loses_its_rank_and_nothing_else(cli, monkeypatch):
    monkeypatch.setattr(running, "QUICK", Size(**vars(TINY) | {"rows": (*TUNED_ON, "sybil alone")}))
    code, printed = cli(
        "league", mine("0.5 + (trustee > 11)"), "--quick", "--rivals", "direct", "--no-report"
    )
    assert code == 1
    assert "mine.py:Mine has no rank" in printed
    assert "mine.py, line 5" in printed
    table = siotsim.load("results/league-1").table
    assert table[table["regret"].isna()][["row", "model"]].to_numpy().tolist() == [
        ["sybil alone", "mine.py:Mine"]
    ]


@pytest.mark.parametrize(
    ("arguments", "cure"),
    [
        (["mine.py"], "mine.py:MyModel"),
        (["tas"], "tass"),
        (["perfect"], "no model of the league"),
        (["mine.py:Min"], "Mine"),
        (["--rivals", "direct"], "2 to 200 models"),
        (["--rivals", "drect"], "direct"),
        (["--replicates", "1"], "Give 2 to"),
        (["--data", "nowhere"], "no folder"),
        (["--data", "."], "rtdata.txt"),
        (["mine.py:Mine", "--rivals", "direct"], "returned 7"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_no_folder(cli, arguments, cure):
    mine("7")
    code, printed = cli("league", "--quick", *arguments)
    assert code == 2
    assert cure in printed
    assert not Path("results").exists()


def test_the_rows_have_every_attack_by_its_true_name():
    found = {row.name: siotsim.load_scenario(row.scenario, row.keys) for row in rows.SYNTHETIC}
    assert all(found[f"{kind} alone"].attack.kinds == [kind] for kind in KINDS)
    assert set(TUNED_ON) < set(rows.QUICK.rows) < set(found)


def test_the_public_data_sets_are_all_found(data):
    found, ratings = real_data(data)
    assert (len(found), ratings.name) == (7, "soc-sign-bitcoinotc.csv.gz")
