"""`siotsim check` and `siotsim show`."""

from pathlib import Path

import pytest
from support.worlds import EXAMPLES, summary

import siotsim
from siotsim.sim.factories import BUILT_IN, built_in

PLAIN = """import random
class M:
    def __init__(self, me): self.me, self.seen = me, {{}}
    def learn(self, trustee, outcome, now, reports): return outcome, 1
    def assess(self, trustee, reports, now):
        trust = 0.5
        {}
        return trust
"""
DECLARED = """import numpy as np, siotsim
class M(siotsim.Model):
    seen = siotsim.per_peer(0)
    def learn(self, trustee, outcome, now, reports): return outcome, 1
    def assess(self, trustee, reports, now):
        trust = 0.5
        {}
        return trust
"""


@pytest.mark.parametrize(
    ("source", "fault", "message"),
    [
        (PLAIN, "self.seen[trustee] = now", "line 7: M.assess changes"),
        (PLAIN, "trust = random.random()", "line 7: random.random uses chance"),
        (PLAIN, "trust = random.Random().random()", "line 7: random.Random"),
        (
            PLAIN,
            "trust = max((r.evidence / 1e5 for r in reports), default=0)",
            "line 5: M.assess returned 10.0",
        ),
        (DECLARED, "self.seen[trustee] = now", "line 7, in assess"),
        (DECLARED, "trust = np.random.random()", "line 7: np.random.random uses chance"),
        (DECLARED, "trust = len(reports) / 2", "line 5: M.assess returned"),
        (DECLARED, "trust = reports[0].value", "line 7, in assess"),
        (DECLARED, "trust = (trustee * 3**39 * 3**39) % 7 / 7", "other results as machine code"),
    ],
)
def test_a_fault_is_reported_at_the_users_line(cli, tmp_path, source, fault, message):
    (tmp_path / "mine.py").write_text(source.format(fault))
    code, printed = cli("check", "mine.py:M")
    assert (code > 0, message in printed) == (True, True), printed
    assert not [word for word in ("numba", "siotsim/", "Traceback") if word in printed]


@pytest.mark.parametrize(
    ("source", "verdict"), [(PLAIN, "does not compile"), (DECLARED, "It compiles")]
)
def test_a_sound_class_passes_and_is_told_whether_it_compiles(cli, tmp_path, source, verdict):
    (tmp_path / "mine.py").write_text(source.format("trust = self.me.random()"))
    code, printed = cli("check", "mine.py:M")
    assert (code, verdict in printed) == (0, True), printed


NAMES = [f"{table}.{name}" for table, own in BUILT_IN.items() for name in own]


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_every_built_in_passes_and_compiles(name):
    if "hslcca" in name:
        pytest.importorskip("torch")
    keys = (
        {"selector.parameters.training": {"epochs": 2, "dimensions": 4}} if "hslcca" in name else {}
    )
    # By name, the file is loaded as a user's copy would be, and so is compiled anew.
    by_name = name in ("trust.guarded", "attack.adaptive", "selector.hslcca")
    assert siotsim.check(name if by_name else built_in(name), keys).compiled


@pytest.mark.parametrize(
    "name",
    [
        "server_reputation.py:ServerReputation",
        "subjective_logic.py:SubjectiveLogic",
        "hit_and_run.py:HitAndRun",
        "in_context.py:InContext",
        "own_kind.py:OwnKind",
    ],
)
@pytest.mark.slow
def test_the_examples_pass_and_compile(name):
    assert siotsim.check(f"{EXAMPLES}/{name}").compiled


def test_the_examples_are_short():
    assert max(len(file.read_bytes().splitlines()) for file in EXAMPLES.glob("*.py")) < 40


@pytest.mark.parametrize(
    ("name", "key", "kind", "cls"),
    [
        ("tass", "trust.model", "tass", "Tass"),
        ("eigentrust", "trust.model", "eigentrust", "EigenTrust"),
        ("attack.sybil", "attack.kinds", "sybil", "Sybil"),
    ],
)
def test_a_copy_of_a_built_in_compiles_and_gives_its_results(cli, tmp_path, name, key, kind, cls):
    code, printed = cli("show", name)
    assert (code, Path(printed.splitlines()[0].split(" is in ")[1]).is_file()) == (0, True)
    (tmp_path / "mine.py").write_text(printed, "utf-8")
    keys = {"duration": 9, "selector.kind": "trust"}
    copy, original = (summary(keys, {key: it}) for it in (f"{tmp_path}/mine.py:{cls}", kind))
    assert (copy["regret"], copy["messages"]) == (original["regret"], original["messages"])
