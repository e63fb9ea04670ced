"""Settings that would silently do nothing, or something else."""

import tomllib
from pathlib import Path

import numpy as np
import pytest
from support.worlds import WORKFLOW, small

import siotsim
from siotsim import InputError
from siotsim.options import parse_value
from siotsim.scenarios.config.idle import why_idle
from siotsim.scenarios.config.keys import dotted
from siotsim.scenarios.config.loading import load_scenario
from siotsim.scenarios.config.writing import explained, to_toml
from siotsim.sim.run import check, simulate


@pytest.mark.parametrize(
    ("key", "number"),
    [
        ("network.latency", 10),
        ("network.latency", 0.05),
        ("network.deadline", 0.5),
        ("world.service_time", 3),
        ("world.service_time", "3"),
        ("social.window", 120),
    ],
)
def test_a_bare_number_that_makes_no_sense_needs_a_unit(tmp_path, key, number):
    (file := tmp_path / "mine.toml").write_text(f"{key} = {number!r}")
    for source, overrides in ((file, {}), ("default", {key: number})):
        with pytest.raises(InputError, match=f"{key} = {number} would mean .* Give it a unit"):
            load_scenario(source, overrides)
    meant = load_scenario(file, {key: f"{number}h"})
    for text in (to_toml(meant, tmp_path), explained(meant)):
        file.write_text(text, "utf-8")
        assert load_scenario(file) == meant


def test_a_bare_number_that_makes_sense_is_hours():
    keys = {"network.latency": 0.01, "network.deadline": 0.1, "world.service_time": 0.25}
    assert load_scenario("default", keys).world.service_time == 0.25


@pytest.mark.parametrize(
    ("text", "value"),
    [(".3", 0.3), ("-.5", -0.5), ("3.", 3.0), ("[.5, .9]", [0.5, 0.9]), ("'a .3'", "a .3")],
)
def test_a_number_needs_no_zero_beside_its_point(text, value):
    assert parse_value(text) == value


def test_nor_does_it_in_a_file(tmp_path):
    (tmp_path / "mine.toml").write_text('description = "v .3"  # don\'t\nattack.share = .3')
    scenario = load_scenario(tmp_path / "mine.toml")
    assert (scenario.attack.share, scenario.description) == (0.3, "v .3")


@pytest.mark.parametrize("keys", [{"attack.share": 0.2}, {"world.objects": 400}])
def test_data_never_overrules_a_key_that_is_set_to_its_default(tmp_path, keys):
    (table := tmp_path / "objects.csv").write_text("id,malicious\na,yes\nb,no")
    with pytest.raises(InputError, match="but the scenario's data makes it"):
        check(load_scenario("default", keys | {"world.table": table}))
    shown = tomllib.loads(explained(load_scenario()))
    assert check(load_scenario(shown, {"world.table": table}))[0].attack.share == 0.5


def test_a_built_in_description_goes_when_its_scenario_changes(tmp_path):
    assert "a fifth" in load_scenario("default", {"metrics.intervals": 9}, seed=3).description
    assert not load_scenario("default", {"attack.share": 0}).description
    edited = explained(load_scenario()).replace("share = 0.2", "share = 0")
    assert not load_scenario(tomllib.loads(edited)).description
    assert load_scenario({"description": "Mine"}, {"attack.share": 0}).description == "Mine"


@pytest.mark.parametrize(
    "options",
    [
        "--vary mobility.range=0.1,0.2",
        "--vary trust.decay=0,0.1 --set trust.model=beta_filtered",
        "--vary attack.period=10,20 --vary trust.model=tass,direct",
        "--vary attack.start=300,400",
        "--vary attack.share=0.001,0.002",
        "--vary trust.memory=64,128",
        "--vary world.candidates=100,200",
    ],
)
def test_a_key_that_changes_nothing_in_any_cell_cannot_be_varied(cli, options):
    code, printed = cli("sweep", "classroom", *options.split())
    assert (code, "changes nothing in any cell" in printed) == (2, True)
    assert not Path("results").exists()


def test_a_key_may_act_in_some_cells_only_and_equal_rows_are_pointed_out(tmp_path):
    vary = {"trust.gamma": [0, 1], "trust.model": ["direct", "tass"], "trust.memory": [8, 9]}
    with pytest.warns(siotsim.InputWarning) as told:
        siotsim.sweep(
            small({"duration": 2}), vary, replicates=1, jobs=1, out=tmp_path, report=False
        )
    assert [str(each.message) for each in told] == [
        "Every value of trust.memory gave the same results."
    ]


OTHER_VALUES = {
    "attack.kinds": ["sybil", "spy"],
    "attack.oscillate": "service",
    "attack.phase": "common",
    "attack.placement": "hubs",
    "attack.victims": ["1"],
    "mobility.range": 0.2,
    "mobility.speed": 3.0,
    "network.exchange": "periodic",
    "network.outage": [1, 3],
    "relations.kinds": ["social"],
    "trust.gamma": 0.1,
    "workflow.constraint": "cost",
    "workflow.parallel": "all",
}


@pytest.mark.filterwarnings("ignore::siotsim.InputWarning")
@pytest.mark.parametrize(
    "keys",
    [
        {"trust.gamma": 0.5, "attack.kinds": "oscillating", "attack.oscillate": "service"},
        {"trust.model": "direct", "mobility.model": "swim", "selector.kind": "random"},
        {"trust.model": "guarded", "network.exchange": "periodic", "social.relations": True},
        {
            "trust.model": "eigentrust",
            "social.graph": "cycle_graph",
            "attack.kinds": "whitewashing",
        },
        {"trust.recommenders": 0, "attack.share": 0, **WORKFLOW},
    ],
)
@pytest.mark.slow
def test_every_key_that_is_called_idle_really_changes_nothing(keys):
    base = small({"duration": 6, "world.objects": 20, "metrics.intervals": 1}, keys)
    changes = {}
    for key, value in dotted(base.model_dump()):
        if why_idle(base, key) and key in OTHER_VALUES:
            changes[key] = OTHER_VALUES[key]
        elif why_idle(base, key) and isinstance(value, bool | int | float):
            changes[key] = {bool: not value, int: value + 1, float: value / 2 or 0.3}[type(value)]
    assert len(changes) > 50
    before, after = (simulate(load_scenario(base, each)).summary for each in ({}, changes))
    np.testing.assert_array_equal(list(before.values()), list(after.values()))


def test_a_sweep_calls_its_files_by_their_last_parts(performed, tmp_path):
    tables = [tmp_path / "a" / "one.csv", tmp_path / "b" / "one.csv", tmp_path / "b" / "two.csv"]
    for number, table in enumerate(tables):
        table.parent.mkdir(exist_ok=True)
        table.write_text("id\n" + "".join(f"o{each}\n" for each in range(5 + number)))
    keys = {"duration": 2, "world.services": 1}
    result = siotsim.sweep(keys, {"world.table": tables}, replicates=1, out="out")
    assert list(result.summary["world.table"]) == ["a/one.csv", "b/one.csv", "two.csv"]
    for file in Path("out").glob("*.*"):
        assert str(tmp_path).encode() not in file.read_bytes(), file
    again = siotsim.sweep("out/scenario.toml", out="again", report=False)
    assert again.runs.equals(result.runs)
