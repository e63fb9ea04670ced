"""Nothing is lost from an output folder, and a study can be moved."""

import contextlib
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.worlds import EXAMPLES

import siotsim
from siotsim import InputError
from siotsim.analysis.lab.settings import Setting
from siotsim.scenarios.config.writing import to_toml

SHORT = {"duration": 4}
TABLE = "id\n" + "\n".join("abcdefgh")


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(keys=None, scenario="classroom", **options):
    return siotsim.run(scenario, SHORT | (keys or {}), **{"out": "out", "report": False} | options)


def sweep(**options):
    small = {"overrides": SHORT, "replicates": 2, "jobs": 1, "report": False}
    return siotsim.sweep("classroom", out="out", **small, **options)


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_folder_in_use_is_refused():
    def second(_):
        with pytest.raises(InputError, match="Another command is writing to out"):
            run(overwrite=True)

    assert run(progress=second).summary["requests"]
    assert not list(Path("out").glob(".*"))


@pytest.mark.parametrize("own", ["newcomers.csv", "report.html", "figures/trust.png"])
@pytest.mark.filterwarnings("ignore:The results are in")
def test_overwrite_never_replaces_a_file_of_the_users(own):
    run()
    Path("out/figures").mkdir()
    Path("out", own).write_text("mine")
    with contextlib.suppress(InputError):
        run({"churn.joining": 0.3}, overwrite=True, report=True)
    assert Path("out", own).read_text() == "mine"


@pytest.mark.parametrize("command", [run, sweep])
def test_overwrite_never_replaces_a_scenario_that_was_edited(command):
    command()
    command(overwrite=True)
    with Path("out/scenario.toml").open("a") as file:
        file.write("# my notes\n")
    before = contents("out")
    with pytest.raises(InputError, match=r"scenario\.toml is your own file"):
        command(overwrite=True)
    assert contents("out") == before


def test_overwrite_never_replaces_an_input():
    run()
    before = contents("out")
    with pytest.raises(InputError, match=r"reads .*objects\.csv, which its results would replace"):
        run({"world.table": "out/objects.csv"}, overwrite=True, progress=pytest.fail)
    assert contents("out") == before


def test_a_run_can_be_repeated_in_place():
    first = run().summary["utility"]
    assert run(scenario="out/scenario.toml", overwrite=True).summary["utility"] == first


@pytest.mark.parametrize(
    "fatal",
    ["options['progress'] = die", "pathlib.Path.replace = die"],
    ids=["while it runs", "while its files move in"],
)
def test_a_killed_run_does_not_block_its_folder(fatal):
    script = (
        f"import os, pathlib, siotsim; die = lambda *_: os._exit(9); options = {{}}; {fatal}; "
        "siotsim.run('classroom', {'duration': 2}, out='out', **options)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert list(Path("out").glob(".*"))
    assert run(overwrite="replace" in fatal).duration == 4
    assert not list(Path("out").glob(".*"))


@pytest.mark.parametrize(
    "command",
    [
        "run",
        "sweep",
        "attack",
        "sensitivity",
        "reproduce tass",
        "replay x",
        "strength x",
        "embed x",
    ],
)
def test_a_bad_out_is_found_before_any_work(cli, monkeypatch, command):
    monkeypatch.setattr("siotsim.sim.engine.Simulation.run", pytest.fail)
    monkeypatch.setattr("siotsim.sim.sweep.pool.Pool.start", pytest.fail)
    Path("file").touch()
    few = ["classroom", "--samples", 8] if command == "sensitivity" else []
    code, printed = cli(*command.split(), *few, "--out", "file/inside")
    assert (code, "Cannot write to file" in printed) == (2, True)


@pytest.fixture
def study(tmp_path, monkeypatch):
    (tmp_path / "study/data").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "study")
    Path("data/objects.csv").write_text(TABLE)
    for name in ("my_model.py", "my_attacker.py"):
        shutil.copy(EXAMPLES / name, name)

    def move():
        texts = [file for file in Path().rglob("*.*") if file.suffix not in (".png", ".pyc")]
        assert [file for file in texts if str(tmp_path).encode() in file.read_bytes()] == []
        monkeypatch.chdir(tmp_path)
        (tmp_path / "far").mkdir()
        return shutil.move("study", "far/away")

    return move


KEYS = {"world.table": "data/objects.csv", "attack.kinds": "my_attacker:MyAttacker"}


@pytest.mark.parametrize("how", ["out", "save", "class"])
def test_a_moved_run_repeats_and_can_be_explained(study, how, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.delitem(sys.modules, "my_model", raising=False)
    model = __import__("my_model").MyModel if how == "class" else "my_model.py:MyModel"
    keys = KEYS | {"trust.model": model}
    if how == "save":
        run(keys, out=None).save("results/first")
    else:
        run(keys, out="results/first", report=True)
    moved = Path(study(), "results/first")
    run(scenario=moved / "scenario.toml")
    for name in ("summary.json", "series.csv", "objects.csv"):
        assert Path("out", name).read_bytes() == (moved / name).read_bytes()
    used = siotsim.load(moved).requests.iloc[-1]
    why = siotsim.explain(moved, used["trustor"], used["trustee"], run_plugins=True)
    assert why.trust == used["trust"]


@pytest.mark.slow
def test_a_moved_sweep_repeats_and_resumes(study, monkeypatch):
    def sweep(*arguments, **options):
        return siotsim.sweep(*arguments, replicates=1, jobs=1, **options)

    vary = {"trust.model": ["tass", "my_model:MyModel"], "attack.kinds": [KEYS["attack.kinds"]]}
    keys = SHORT | {"world.table": KEYS["world.table"]}
    sweep("classroom", vary, keys, out="results/first")
    moved = Path(study())
    sweep(moved / "results/first/scenario.toml", out="again", report=False)
    assert Path("again/runs.csv").read_bytes() == (moved / "results/first/runs.csv").read_bytes()
    monkeypatch.chdir(moved)
    assert sweep("classroom", vary, keys, out="results/first", report=False).reused == 2


def test_a_setting_saved_by_the_lab_can_be_moved(study):
    scenario = Setting(model="my_model.py:MyModel").scenario(0)
    Path("saved.toml").write_text(to_toml(scenario, Path.cwd()), "utf-8")
    before = run(scenario=scenario, out=None).summary["utility"]
    assert run(scenario=Path(study(), "saved.toml")).summary["utility"] == before
