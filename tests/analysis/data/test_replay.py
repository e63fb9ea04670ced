from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import siotsim
from siotsim.agents.trust.catalogue import MODELS
from siotsim.analysis.data.prediction import auc_values, calibration, calibration_error
from siotsim.analysis.statistics import estimate
from siotsim.scenarios.config.loading import load_table
from siotsim.scenarios.world.ratings import ReplaySettings, prepare_ratings

COLUMNS = ["time", "trustor", "trustee", "rating"]


def market(seed, rows=400, traders=30):
    """Traders keep arriving, and every fifth one cheats."""
    rng = np.random.default_rng(seed)
    pairs = np.array(
        [rng.choice(3 + traders * row // rows, 2, replace=False) for row in range(rows)]
    )
    good = rng.random(rows) < np.where(pairs[:, 1] % 5, 0.9, 0.15)
    table = zip(np.arange(rows) * 600, *pairs.T.astype(str), np.where(good, 1, -1), strict=True)
    return pd.DataFrame(table, columns=COLUMNS)


@pytest.fixture
def saved(tmp_path):
    def save(table, name="ratings.csv"):
        pd.DataFrame(table, columns=getattr(table, "columns", COLUMNS)).to_csv(
            tmp_path / name, index=False
        )
        return tmp_path / name

    return save


def test_tass_on_four_ratings_worked_by_hand(saved):
    log = saved([(0, "a", "x", 1), (1, "b", "x", -1), (2, "c", "x", 1), (3, "a", "x", 1)])
    got = siotsim.replay(log, "tass", {"trust.gamma": 0.5, "trust.decay": 0}).predictions
    # Strangers have the prior 0.01, so a says (0.01 + 1) / 2 and b says 0.01 / 2. Then c, whose
    # friends {c, x} overlap those of a by a third, outweighs b, who shares none.
    last = 0.5 * 0.505 + 0.5 * (0.505 / 3 + 0.005 * 0.01) / (1 / 3 + 0.01)
    assert got["tass"].tolist() == pytest.approx([0.01, 0.2575, 0.1325, last])
    assert got["pooled_beta"].tolist() == pytest.approx([1 / 2, 2 / 3, 2 / 4, 3 / 5])


@given(st.integers(0, 1000), st.integers(1, 4))
def test_advice_comes_from_the_latest_k_earlier_raters(seed, k):
    ratings = market(seed, rows=60, traders=6)
    log = prepare_ratings(ratings, load_table(ReplaySettings, {"trust.recommenders": k}), "")
    for row, (_, trustor, trustee, _) in enumerate(ratings.itertuples(index=False)):
        earlier = ratings[:row][ratings["trustee"][:row] == trustee]
        latest = earlier[::-1].drop_duplicates("trustor")
        asked = log.advisers["identity"][row, : log.rows["advisers"][row]]
        others = [rater for rater in latest["trustor"] if rater != trustor]
        assert [log.ids[each] for each in asked] == others[:k]
        filed = earlier.index[log.rows["current_until"][earlier.index] >= row]
        assert set(filed) == set(latest.index[:k])


def test_no_prediction_changes_when_later_rows_do(saved):
    ratings = market(1)
    rewritten = pd.concat([ratings[:200], market(2, rows=700, traders=90)[200:]])
    rewritten.loc[199, "rating"] *= -1  # nor when the predicted rating itself does
    first, second = (
        siotsim.replay(saved(each)).predictions[[*MODELS, "pooled_beta"]][:200]
        for each in (ratings, rewritten)
    )
    pd.testing.assert_frame_equal(first, second, check_exact=True)


def test_advice_finds_the_cheats_and_a_plug_in_gets_the_same(saved):
    class Average:
        def __init__(self, me):
            pass

        def assess(self, trustee, reports, now):
            return (sum(report.value for report in reports) + 1) / (len(reports) + 2)

        def learn(self, trustee, outcome, now, reports):
            return outcome, 1

    ratings = market(3).drop_duplicates(["trustor", "trustee"])
    labels = saved(pd.DataFrame({"id": range(20), "cheat": np.arange(20) % 5 == 0}), "labels.csv")
    result = siotsim.replay(
        saved(ratings), [Average, "direct"], {"trust.recommenders": 40}, labels=labels
    )
    np.testing.assert_allclose(result.predictions["Average"], result.predictions["pooled_beta"])
    scores = result.scores.set_index("model")
    assert scores.loc["Average", "cheat_auc"] > 0.95
    assert scores.loc["direct", ["auc", "brier", "cheat_auc"]].tolist() == [0.5, 0.25, 0.5]


def test_friends_can_come_from_a_graph(saved):
    friends = saved(pd.DataFrame({"source": "a", "target": ["x", "unrated"]}), "friends.csv")
    log = saved([(0, "a", "x", 1), (1, "b", "y", -1)])
    assert siotsim.replay(log, "tass", {"friends": friends}).predictions["tass"][0] == 2 / 3


def test_stars_need_a_threshold(cli, saved):
    log = saved([(0, "a", "x", 5), (1, "b", "x", 1), (2, "c", "x", 3)])
    code, printed = cli("replay", log, "--model", "tass")
    assert code == 2
    assert "good_above=3" in printed
    assert cli("replay", log, "--model", "tass", "--set", "good_above=3", "--out", "o")[0] == 0
    assert pd.read_csv("o/predictions.csv")["good"].tolist() == [True, False, False]
    assert list(pd.read_csv("o/scores.csv")["model"]) == ["tass", "pooled_beta"]


def test_the_interval_covers_a_known_auc():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(200):
        positive = rng.random(400) < 0.5
        _, low, high, _ = estimate(auc_values(rng.normal(positive), positive, np.arange(400)))
        covered += low < 0.76025 < high  # Φ(1 / √2)
    assert 180 <= covered <= 198


def test_calibration_by_hand():
    table = calibration(np.array([0.1, 0.1, 1.0, 0.9]), np.array([True, False, True, True]))
    assert calibration_error(table) == pytest.approx((0.4 + 0.05) / 2)


def test_bitcoin_otc(data):
    folder = data / "bitcoin-otc"
    log, labels = folder / "soc-sign-bitcoinotc.csv.gz", folder / "otc_gt.csv"
    result = siotsim.replay(log, "guarded", labels=labels)
    got, scores = result.predictions, result.scores.set_index("model")
    earlier = got.groupby("trustee")["good"]
    pooled = (earlier.cumsum() - got["good"] + 1) / (earlier.cumcount() + 2)
    assert len(got) == 35_592
    np.testing.assert_allclose(got["pooled_beta"], pooled)
    assert scores.loc["guarded", "auc_low"] > scores.loc["pooled_beta", "auc_high"]


@pytest.mark.parametrize("call", ["replay", "strength"])
def test_what_is_no_table_is_told_what_is_due(call):
    with pytest.raises(siotsim.InputError, match=r"a pandas frame .* not a float"):
        getattr(siotsim, call)(1.5)


@pytest.mark.parametrize("last", ["a", "c"])
def test_the_report_says_when_direct_can_only_guess(saved, tmp_path, last):
    log = saved([(0, "a", "x", 1), (1, "b", "x", -1), (2, last, "x", 1)])
    siotsim.replay(log, "direct", out=tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "Brier score is the mean squared error" in page
    assert ("can only guess" in page) == (last == "c")


def test_strength_names_its_window(tmp_path):
    (tmp_path / "uses.csv").write_text("time,user,object\n0,u,a\n10,u,b\n")
    assert "window of 2 h" in repr(siotsim.strength(tmp_path / "uses.csv", {"window": "2h"}))


def test_the_page_names_a_winner_measures_against_the_base_rate_and_is_redrawn(cli):
    rows = [(n, f"r{n}", f"t{n % 40}", int(n % 40 > 9)) for n in range(400)]
    frame = pd.DataFrame(rows, columns=["time", "trustor", "trustee", "rating"])
    result = siotsim.replay(frame, ["direct"], {"trust.recommenders": 3}, out="out")
    assert result.answer.startswith("pooled_beta wins, with the highest AUC")
    assert result.scores["brier_skill"][0] == pytest.approx(1 - 0.25 / (0.75 * 0.25))
    page = Path("out/report.html").read_text("utf-8")
    assert "(good + 1) / (all + 2)" in page
    assert "<td>trust.recommenders</td><td>10</td><td>3</td>" in page
    Path("out/report.html").unlink()
    assert cli("report", "out")[0] == 0
    assert Path("out/report.html").read_text("utf-8") == page


def test_snapshots_by_hand_and_none_is_learned_from_before_it_is_foretold():
    rows = [
        (0, "a", "x", 1), (10, "b", "x", -1), (15, "a", "y", 1),  # the first two of four
        (20, "b", "y", -1), (21, "c", "x", 1), (22, "a", "x", 1), (23, "b", "x", 1),
        (30, "c", "y", 1), (40, "d", "y", -1),
    ]  # fmt: skip
    frame = pd.DataFrame(rows, columns=["time", "trustor", "trustee", "rating"])
    found = siotsim.replay(frame, ["direct", "peertrust"], {"trust.decay": 0}, snapshots=4)
    table = found.predictions
    assert table[["time", "snapshot"]].to_numpy().tolist() == [[20, 3], [22, 3], [23, 3], [30, 4]]
    assert table["pooled_beta"].tolist() == pytest.approx([2 / 3, 2 / 4, 2 / 4, 2 / 4])
    assert table["direct"].tolist() == pytest.approx([1 / 2, 2 / 3, 1 / 3, 1 / 2])
    assert found.scores["auc"].tolist()[::2] == [0.5, 0]  # the last snapshot has no bad rating
    frame.loc[3:6, "rating"] *= -1
    other = siotsim.replay(frame, ["peertrust"], snapshots=4).predictions["peertrust"]
    assert (other == table["peertrust"]).tolist() == [True, True, True, False]
    with pytest.raises(siotsim.InputError, match="Give 3 to"):
        siotsim.replay(frame, snapshots=2)


@pytest.mark.slow
def test_the_snapshots_of_bitcoin_otc_are_trustguards(data):
    file = data / "bitcoin-otc/soc-sign-bitcoinotc.csv.gz"
    found = siotsim.replay(file, "guarded", snapshots=10)
    scores = found.scores.set_index("model")["auc"]
    # Counted by brute force. TrustGuard scores 9,205, which cuts one rating earlier would give.
    assert len(found.predictions) == 9199
    assert scores["pooled_beta"] == pytest.approx(0.697, abs=0.0005)
    assert scores["guarded"] > 0.766
