from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
import pytest
from pydantic import Field

import siotsim
from siotsim.agents.trust.catalogue import MODELS
from siotsim.analysis.tuning.space import SettingSpace, ladder
from siotsim.core.parameters import Probability

pytestmark = pytest.mark.usefixtures("performed")
TENTHS = [n / 10 for n in range(11)]
SMALL = {"budget": 6, "replicates": 3, "report": False}


class Dial:
    """It follows its own experience only at 0.8, and breaks above 1."""

    def __init__(self, me, dial=0.5, word="held"):
        self.me, self.dial, self.seen = me, dial, {}

    def assess(self, trustee, reports, now):
        if self.dial > 1:
            return self.dial
        if self.me.random() < 2 * abs(self.dial - 0.8):
            return self.me.random()
        good, uses = self.seen.get(trustee, (1, 1))
        return good / uses

    def learn(self, trustee, outcome, now, reports):
        good, uses = self.seen.get(trustee, (1, 1))
        self.seen[trustee] = good + outcome, uses + 1


@pytest.mark.parametrize(
    ("kind", "start", "values"),
    [
        (Probability, 0.95, [*TENTHS[:-1], 0.95, 1]),
        (bool, True, [False, True]),
        (Literal["a", "b"], "b", ["b", "a"]),
        (Literal["auto"] | Probability, "auto", ["auto", *TENTHS]),
        (Annotated[int, Field(gt=0, le=5)], 2, [1, 2, 3, 4, 5]),
        (float, 20.0, [2, 4, 10, 20, 40, 100, 200]),
        (Annotated[float, Field(ge=0, le=100)], 2, [0, 0.2, 0.4, 1, 2, 4, *range(10, 101, 10)]),
        (Annotated[float, siotsim.TunedOver(3, 1)], 2, [1, 2, 3]),
        (Annotated[float, siotsim.TunedOver()], 2, [2]),
        (str, "file.csv", ["file.csv"]),
    ],
)
def test_the_values_that_a_type_gives(kind, start, values):
    assert ladder(kind, start) == values


@pytest.mark.parametrize("model", MODELS)
def test_every_value_of_a_built_in_model_is_allowed(model):
    space = SettingSpace(siotsim.load_scenario("default", {"trust.model": model}))
    assert len(space.ladders) > 1
    for key, values in space.ladders.items():
        for value in values if "direct_weight" not in key else ():  # these two must add up
            table = siotsim.load_scenario("default", {key: value})
            for part in key.split("."):
                table = getattr(table, part)
            assert table == value


@pytest.mark.slow
def test_it_finds_a_known_best_and_reports_on_other_replicates(tiny, performed):
    keys = {"trust.model": Dial, "duration": 60, "selector.explore": 0, "attack.share": 0.4}
    with pytest.warns(siotsim.InputWarning, match=r"settings failed.*line \d+.* returned"):
        found = siotsim.tune(tiny, keys, **SMALL | {"budget": 10, "replicates": 6})
    assert found.overrides["trust.parameters.dial"] == 0.8
    assert found.gain.low > 0
    assert "which is significant" in repr(found)
    assert "selector.explore" not in found.trials
    tried = found.trials.dropna(subset="regret")
    assert len(tried) == tried["trust.parameters.dial"].nunique() == 10  # failures are free
    reported = [task for task in performed if task.replicate in set(found.runs["replicate"])]
    assert len(reported) == 2 * 6


def test_the_command_saves_a_scenario_that_repeats_the_reported_runs(cli):
    keys = "--set", "trust.model=direct", "--set", "duration=20"
    code, printed = cli("tune", "classroom", *keys, "--budget", 5, "--replicates", 2, "--out", "o")
    assert code == 0, printed
    trials = pd.read_csv("o/trials.csv")
    assert list(trials)[-2:] == ["trust.decay", "selector.explore"]
    assert trials.iloc[0, -2:].tolist() == [0.03, 0.1]  # the scenario's own
    again, runs = siotsim.sweep("o/best.toml", report=False).runs, pd.read_csv("o/runs.csv")
    assert again["regret"].tolist() == pytest.approx(
        runs.query("arm == 'tuned'")["regret"].tolist()
    )
    page = Path("o/report.html").read_text("utf-8")
    assert "siotsim tune classroom --set trust.model=direct --set duration=20 --budget 5" in page


@pytest.mark.slow
def test_a_stopped_tuning_resumes(tiny, performed):
    def stop(done):
        if done > 0.5:
            raise KeyboardInterrupt

    whole = siotsim.tune(tiny, out="whole", **SMALL)
    runs = len(performed)
    with pytest.raises(KeyboardInterrupt):
        siotsim.tune(tiny, progress=stop, **SMALL)
    pd.testing.assert_frame_equal(siotsim.tune(tiny, **SMALL).trials, whole.trials)
    assert len(performed) == 2 * runs


def test_a_model_that_explores_by_itself_never_picks_at_random_too(tiny):
    trials = siotsim.tune(tiny, {"trust.model": "guarded"}, **SMALL).trials
    exploring = trials.reindex(columns=["selector.explore"])["selector.explore"].notna()
    assert exploring.equals(trials["trust.guarded.optimism"] == 0)


@pytest.mark.parametrize(
    ("keys", "options", "message"),
    [
        ({}, {"budget": 0}, "--budget is 0"),
        ({"trust.model": "perfect"}, {}, "nothing left to tune"),
        ({"trust.model": "direct", "trust.decay": 0, "selector.explore": 0}, {}, "nothing left"),
        ({"trust.model": Dial, "trust.parameters.dial": 7}, {}, "returned 7"),
        ({"attack.share": 1}, {}, "no regret"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_no_folder(tiny, keys, options, message):
    with pytest.raises(siotsim.InputError, match=message):
        siotsim.tune(tiny, keys, **SMALL | options)
    assert not Path("results").exists()
