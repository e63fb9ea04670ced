"""Each run starts from fresh code and state, and objects learn nothing that they should not."""

import os
import pickle
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from scipy.spatial import KDTree
from support.worlds import Watched, small, summary

import siotsim
from siotsim import InputError
from siotsim.scenarios.plugins.copies import pack

SHORT = {"duration": 10}
MODEL = """
{top}
class M:
    {body}
    def __init__(self, me{arguments}): self.me, self.own = me, {own}
    def assess(self, trustee, reports, now):
        {before}
        return {trust}
    def learn(self, trustee, outcome, now, reports): {store}[trustee] = outcome
"""


def model(file="mine.py", store="self.own", **parts):
    usual = {"top": "", "body": "", "arguments": "", "own": "{}", "before": ""}
    parts = usual | {"trust": f"{store}.get(trustee, 0.5)"} | parts
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(MODEL.format(store=store, **parts))
    return f"{file}:M"


def trust_under(name):
    return set(siotsim.run("classroom", SHORT | {"trust.model": name}).requests["trust"])


def sweep(*names, **options):
    options = {"replicates": 1, "jobs": 1, "report": False} | options
    return siotsim.sweep("classroom", {"trust.model": names}, SHORT, **options)


@pytest.fixture(autouse=True)
def _at_home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("parts", "named"),
    [
        ({"body": "seen = {}", "store": "self.seen"}, "share M.seen"),
        ({"top": "SEEN = {}", "store": "SEEN"}, "share SEEN"),
        ({"top": "SEEN = {}", "own": "SEEN"}, "share SEEN"),
        ({"arguments": ", seen={}", "own": "seen"}, "a default argument of __init__"),
        ({"top": "import helper", "store": "helper.SEEN"}, "share helper"),
        ({"store": "__import__('helper').SEEN", "before": "import helper"}, "helper.py changed"),
    ],
)
def test_state_that_objects_share_is_refused_with_the_cure(parts, named):
    Path("helper.py").write_text("SEEN = {}")
    with pytest.raises(InputError, match=f"{named}.* Keep what an object learns on self"):
        trust_under(model(**parts))


def test_shared_state_is_refused_in_a_class_a_sweep_and_a_replay():
    name, cell = model(body="seen = {}", store="self.seen"), {"__name__": "__main__"}
    exec(Path("mine.py").read_text(), cell)
    with pytest.raises(InputError, match="all objects share"):
        trust_under(cell["M"])
    with pytest.warns(siotsim.InputWarning, match="all objects share"):
        assert sweep(name).runs.empty
    Path("log.csv").write_text("time,trustor,trustee,rating\n1,a,b,1\n2,c,b,0\n")
    with pytest.raises(InputError, match="all objects share"):
        siotsim.replay("log.csv", name)


def test_a_cache_or_a_log_is_no_shared_state():
    plain = sweep(model("plain.py")).runs["utility"][0]
    top = "import functools\nLOG, MEMO = [], {}\n@functools.cache\ndef prior(): return 0.5"
    trust = "self.own.get(trustee, MEMO.setdefault(trustee, prior()))"
    name = model(top=top, before="LOG.append(now)", trust=trust)
    assert sweep(name).runs["utility"][0] == plain
    assert siotsim.run("classroom", SHORT | {"trust.model": name}).summary["utility"] == plain


@pytest.mark.parametrize("where", ["top", "before"])
def test_an_edited_helper_is_read_again_and_never_mixed_in(where):
    name = model(**{where: "from helper import TRUST"}, trust="TRUST")
    Path("helper.py").write_text("from deeper.values import TRUST")
    Path("deeper").mkdir()
    Path("deeper/values.py").write_text("TRUST = 0.1")
    assert trust_under(name) == {0.1}
    sweep(name, out="out")
    Path("deeper/values.py").write_text("TRUST = 0.9")
    assert trust_under(name) == {0.9}
    with pytest.raises(InputError, match="other data, plug-ins"):
        sweep(name, out="out", replicates=2)
    assert "helper" not in sys.modules


@pytest.mark.parametrize("where", ["top", "before"])
def test_two_helpers_of_one_name_are_kept_apart(where):
    names = [model(f"{it}/model.py", **{where: "import helper"}, trust="helper.T") for it in "ab"]
    Path("a/helper.py").write_text("T = 1.0")
    Path("b/helper.py").write_text("T = 0.0")
    assert list(map(trust_under, names)) == [{1}, {0}]
    assert np.sign(sweep(*names).runs["panel_bias"]).tolist() == [1, -1]


@pytest.mark.parametrize(
    "parts",
    [
        {"body": "files = ['weights.txt']", "trust": "float(open('weights.txt').read())"},
        {"top": "with open('weights.txt') as file: T = float(file.read())", "trust": "T"},
    ],
    ids=["declared", "read at the top"],
)
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_a_resumed_sweep_notices_a_change_to_a_plugins_file(parts):
    Path("weights.txt").write_text("0.2")
    name = model(**parts)
    sweep(name, out="out")
    assert sweep(name, out="out").reused == 1
    Path("weights.txt").write_text("0.3")
    with pytest.raises(InputError, match="other data, plug-ins"):
        sweep(name, out="out")


def test_a_declared_file_must_be_there():
    with pytest.raises(InputError, match=r"lists forest\.joblib, which is not in"):
        trust_under(model(body="files = ['forest.joblib']"))


def test_stop_iteration_is_reported_at_the_users_line(cli):
    name = model(trust="next(iter([]))")
    for command in (["run"], ["sweep", "--replicates", 1, "--jobs", 1]):
        code, printed = cli(*command, "classroom", "--set", f"trust.model={name}", "--no-report")
        assert (code, "StopIteration" in printed, "simpy" in printed) == (1, True, False)
        assert re.search(r'mine\.py"?, line 8', printed)


@pytest.mark.slow
def test_a_sweep_works_with_cloudpickle_on_the_python_path(tmp_path):
    (tmp_path / "libs").mkdir()
    shutil.copytree(Path(cloudpickle.__file__).parent, tmp_path / "libs/cloudpickle")
    paths = os.pathsep.join([str(tmp_path / "libs"), os.environ.get("PYTHONPATH", "")])
    command = "sweep classroom --set duration=2 --replicates 1 --jobs 1 --no-report --set"
    arguments = [sys.executable, "-m", "siotsim", *command.split(), f"trust.model={model()}"]
    done = subprocess.run(arguments, env=os.environ | {"PYTHONPATH": paths}, capture_output=True)
    assert done.returncode == 0, done.stderr


class Neutral:
    def __init__(self, me):
        self.me = me

    def assess(self, *_):
        return 0.5

    def learn(self, *_):
        return None


def test_a_position_does_not_give_a_false_identity_away():
    keys = {"attack.kinds": ["sybil", "whitewashing"], "attack.share": 0.1, "world.objects": 400}
    run = Watched(small(keys, {"duration": 0.1, "attack.whitewash": 0.1}), False)
    places = np.array([run.simulation.public_info._positions[each] for each in range(len(run.obj))])
    nearest = run.obj[KDTree(places).query(places, [2])[1][:, 0]]
    assert len(np.unique(places, axis=0)) == len(places)
    assert ((places >= 0) & (places <= 1)).all()
    assert (nearest == run.obj)[~run.honest[run.obj]].mean() < 0.3


@pytest.mark.parametrize("question", ["attributes", "similarity", "strength"])
def test_an_identity_that_is_not_born_yet_is_unknown(question):
    class Prying(Neutral):
        def learn(self, *_):
            for other in range(40 + 8 * 3):
                getattr(self.me, question)(other)

    keys = {"trust.model": Prying, "attack.kinds": "sybil", "duration": 1}
    assert summary(keys)["requests"]
    with pytest.raises(InputError, match="no identity that exists just now"):
        summary(keys, {"attack.start": 0.9})


def test_a_copy_of_the_true_opinion_is_no_lie():
    class Truthful(Neutral):
        def distort(self, asker, trustee, opinion, now):
            return opinion and [*opinion]

    copied, faulty = (Watched(small(SHORT, {"attack.kinds": kinds})) for kinds in (Truthful, []))
    assert copied.reports().query("evidence > 0").equals(faulty.reports().query("evidence > 0"))


@pytest.mark.parametrize("number", [np.float32(0.5), np.int64(1), np.True_, np.array([0.5])])
def test_numpy_numbers_are_numbers(number):
    class Numeric(Neutral):
        assess = score = quality = lambda *_: number
        learn = distort = lambda *_: (np.float32(0.5), np.int64(2))

    roles = dict.fromkeys(("trust.model", "selector.kind", "attack.kinds"), Numeric)
    assert set(Watched(small(roles, {"duration": 2}), False).uses["trust"]) == {number.item()}


def test_a_file_that_a_parameter_names_moves_with_the_study(tmp_path, monkeypatch):
    (study := tmp_path / "study").mkdir()
    (study / "level.txt").write_text("0.25")
    (study / "mine.py").write_text(
        "class M:\n"
        "    def __init__(self, me, file, word): \n"
        "        self.level = float(open(file).read()) * (word == 'a.b')\n"
        "    def assess(self, *_): return self.level\n"
        "    def learn(self, *_): return None\n"
    )
    monkeypatch.chdir(study)
    keys = {"trust.model": "mine.py:M", "trust.parameters": {"file": "level.txt", "word": "a.b"}}
    siotsim.run("classroom", keys | {"duration": 2}, out="out", report=False)
    assert str(tmp_path) not in (study / "out" / "scenario.toml").read_text()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "level.txt").write_text("0.75")
    again = siotsim.run(study.rename("moved") / "out" / "scenario.toml")
    assert set(again.requests["trust"]) == {0.25}


@pytest.mark.parametrize("warm", ["now > 150", "len(HEARD) > 1000"])
def test_sharing_is_refused_even_if_it_pays_off_only_late(tmp_path, warm):
    (tmp_path / "mine.py").write_text(
        "HEARD = []\n"
        "class M:\n"
        "    def __init__(self, me): pass\n"
        "    def assess(self, trustee, reports, now):\n"
        f"        return HEARD[-1 - trustee] if {warm} else 0.5\n"
        "    def learn(self, trustee, outcome, *_): HEARD.append(outcome)\n"
    )
    with pytest.raises(siotsim.InputError, match="all objects share HEARD"):
        siotsim.run("default", {"trust.model": f"{tmp_path}/mine.py:M", "world.objects": 30})


def test_a_copy_of_a_class_shares_nothing_with_it():
    class Hoarder:
        heard = set()  # noqa: RUF012

    copy = pickle.loads(pack(Hoarder))
    copy.heard.add(1)
    assert (copy is Hoarder, Hoarder.heard) == (False, set())
