"""What a class that declares its state can do, as machine code and as Python alike."""

import json
import math
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support.worlds import EXAMPLES, WORKFLOW, Watched, small, summary, uses

import siotsim
from siotsim.core.errors import InputError, InputWarning
from siotsim.sim.run import simulate


class Grudge(siotsim.Model):
    penalty: float = 0.5
    failures = siotsim.per_peer(0.0)

    def assess(self, trustee, reports, now):
        told = 0.0
        for report in reports:
            told += report.value
        return (told + 1) / (len(reports) + 2) * self.penalty ** self.failures[trustee]

    def learn(self, trustee, outcome, now, reports):
        self.failures[trustee] += 1 - outcome
        return outcome, 1.0


class PlainGrudge:
    def __init__(self, me, penalty=0.5):
        self.penalty, self.failures = penalty, {}

    def assess(self, trustee, reports, now):
        advice = (sum(report.value for report in reports) + 1) / (len(reports) + 2)
        return advice * self.penalty ** self.failures.get(trustee, 0)

    def learn(self, trustee, outcome, now, reports):
        self.failures[trustee] = self.failures.get(trustee, 0) + 1 - outcome
        return outcome, 1.0


def in_python(cls):
    return type(cls.__name__, (cls,), {"compiles": False})


@pytest.fixture(params=[lambda cls: cls, in_python], ids=["compiled", "python"])
def form(request):
    return request.param


@pytest.mark.parametrize("world", [{}, WORKFLOW, {"network.exchange": "periodic"}], ids=str)
def test_a_compiled_class_equals_its_twins(world):
    keys = world | {"trust.parameters.penalty": 0.7, "duration": 12}
    runs = [
        Watched(small(keys, {"trust.model": cls}), False)
        for cls in (Grudge, in_python(Grudge), PlainGrudge)
    ]
    assert [run.simulation.cohorts.of(0).model.is_compiled for run in runs] == [True, False, False]
    for run in runs[1:]:
        pd.testing.assert_frame_equal(runs[0].uses, run.uses, rtol=1e-12)


class ByService(siotsim.Model):
    uses = siotsim.per_peer(0, each="service")
    total = siotsim.own(0)

    def assess(self, trustee, reports, now):
        self.terms.direct, self.terms.gamma = self.me.request.service, self.total
        return 1 / (1 + self.uses[trustee, self.me.request.service])

    def learn(self, trustee, outcome, now, reports):
        assert self.terms.direct == self.me.request.service
        self.uses[trustee, self.me.request.service] += 1
        self.total += self.me.request.value


def test_state_is_kept_for_each_object_peer_and_service(form):
    keys = {"trust.model": form(ByService), "attack.kinds": "self_promoting", "duration": 30}
    log = uses(keys)
    assert log.groupby("trustee")["service"].nunique().max() == 2
    assert (log["direct"] == log["service"]).all()
    assert (log["gamma"] == log.groupby("trustor").cumcount()).all()
    assert np.allclose(
        log["trust"], 1 / (1 + log.groupby(["trustor", "trustee", "service"]).cumcount())
    )


def test_the_run_bounds_and_counts_declared_state():
    keys = {"trust.model": Grudge, "selector.kind": "random", "duration": 20}
    assert summary(keys, {"trust.memory": 3})["state_entries"] == 3 * 32
    roomy = summary(keys)
    assert roomy["state_entries"] == roomy["entries"] > 3 * 32


class Clocked(siotsim.Model):
    interval = 4
    ticks = siotsim.own(0)

    def tick(self, now):
        self.ticks += 1

    def assess(self, trustee, reports, now):
        return self.ticks / 100

    def learn(self, trustee, outcome, now, reports):
        return None


def test_periodic_work_is_done_for_each_object(form):
    log = uses({"trust.model": form(Clocked), "duration": 14})
    assert np.allclose(log["trust"], (log["time"] // 4 + 1) / 100)


def test_a_batch_holds_the_candidates_of_one_service():
    class Batch(siotsim.Model):
        def assess_all(self, trustees, reports, now):
            assert len(trustees) == len(reports) == 5
            return np.full(len(trustees), self.me.request.service / 10)

        def learn(self, trustee, outcome, now, reports):
            return outcome, 1

    log = uses(WORKFLOW, {"trust.model": Batch, "attack.share": 0, "duration": 4})
    assert np.allclose(log["trust"], log["service"] / 10)


class Tagged(siotsim.Model):
    opinion_fields = ("tag",)

    def assess(self, trustee, reports, now):
        for report in reports:
            assert report.tag == (-1 if report.evidence == 10 else report.recommender)
        return len(reports) / 10

    def learn(self, trustee, outcome, now, reports):
        self.assess(trustee, reports, now)
        return outcome, 1.0, self.me.identity

    def forge(self, value, evidence):
        return (-1.0,)


@pytest.mark.parametrize("exchange", ["on_demand", "periodic", "central"])
def test_more_fields_travel_with_an_opinion_and_lies_cover_them(form, exchange):
    keys = {"trust.model": form(Tagged), "network.exchange": exchange, "duration": 22}
    reports = Watched(small(keys)).reports()
    assert {1, 10} <= set(reports["evidence"])


class Fickle(siotsim.Selector):
    seen = siotsim.per_peer(0)

    def score(self, trustee, trust, now):
        return 1 / (1 + self.seen[trustee])

    def observe(self, trustee, outcome, now):
        self.seen[trustee] += 1


def test_a_selector_hears_outcomes(form):
    keys = {"selector.kind": form(Fickle), "world.candidates": 40, "attack.share": 0}
    counts = (
        uses(keys, {"world.services": 1, "duration": 20}).groupby(["trustor", "trustee"]).size()
    )
    assert counts.max() == 1


class Rationed(siotsim.Attacker):
    ration: int = 0
    served = siotsim.per_coalition(0)

    def quality(self, requester, service, now):
        return 1.0 if self.served < self.ration else 0.0

    def observe(self, requester, service, success, now):
        self.served += success


def test_a_coalition_shares_what_its_members_observe(form):
    keys = {"attack.kinds": form(Rationed), "attack.parameters.ration": 17}
    run = Watched(small(keys, {"selector.kind": "random", "world.service_time": 0}), False)
    served = run.uses[~run.honest[run.uses["trustee"]]]
    assert served["success"].tolist() == [True] * 17 + [False] * (len(served) - 17)


def test_an_attacker_takes_new_identities_when_it_chooses():
    keys = {"attack.kinds": f"{EXAMPLES}/hit_and_run.py:HitAndRun", "duration": 150}
    run = Watched(small(keys, {"attack.parameters": {"bait": 3, "patience": 5}}), False)
    served = run.uses[~run.honest[run.uses["trustee"]]]
    assert served.groupby("trustee")["trustee_identity"].nunique().between(2, 4).any()
    spans = served.groupby(["trustee", "trustee_identity"])["time"].agg(["min", "max"])
    spans = spans.sort_values(["trustee", "min"])
    assert ((spans["min"] - spans.groupby("trustee")["max"].shift()).dropna() > 5).all()
    pleased = served.groupby("trustee_identity")["success"].cumsum() - served["success"]
    assert np.allclose(served.loc[pleased >= 4, "truth"], 0.2)
    assert (served.loc[pleased < 3, "truth"] > 0.5).all()


def test_lies_harm_the_example_server_and_its_messages_are_counted():
    keys = {"trust.model": f"{EXAMPLES}/server_reputation.py:ServerReputation", "attack.share": 0.4}
    faulty, lying = (
        summary(keys, {"attack.kinds": k}) for k in ([], "bad_mouthing,ballot_stuffing")
    )
    assert lying["regret"] > faulty["regret"] + 0.1
    refreshes = math.ceil(40 / small().network.refresh)
    assert faulty["messages"] == 2 * 24 * refreshes


def test_the_example_of_subjective_logic_explains_its_own_term(tmp_path):
    keys = {"trust.model": f"{EXAMPLES}/subjective_logic.py:SubjectiveLogic", "duration": 9}
    result = siotsim.run(small(keys), out=tmp_path, report=False)
    last = result.requests.iloc[-1]
    why = siotsim.explain(tmp_path, last["trustor"], last["trustee"], run_plugins=True)
    assert "uncertainty" in str(why.steps())
    assert json.loads((tmp_path / "manifest.json").read_text())["compiled"] is True


def test_the_example_forest_learns():
    pytest.importorskip("sklearn")
    keys = {"trust.model": f"{EXAMPLES}/forest.py:Forest", "attack.kinds": [], "attack.share": 0.4}
    late = uses(keys, {"world.objects": 14, "world.services": 1}).query("time > 25")
    assert late["utility"].mean() > late["random_utility"].mean() + 0.1


def test_a_class_that_cannot_compile_is_told_its_line_and_still_runs():
    class Lazy(Grudge):
        def assess(self, trustee, reports, now):
            advice = (sum(report.value for report in reports) + 1) / (len(reports) + 2)
            return advice * self.penalty ** self.failures[trustee]

    line = Lazy.assess.__code__.co_firstlineno + 1
    with pytest.warns(InputWarning, match=rf"test_interface.py, line {line}: write a loop"):
        outcome = simulate(small({"trust.model": Lazy, "duration": 5}))
    assert outcome.summary["regret"] == summary({"trust.model": Grudge, "duration": 5})["regret"]
    assert outcome.costs["compiled"] is False


@pytest.mark.parametrize(
    ("parameters", "message"), [({"penalty": "high"}, "penalty"), ({"penality": 1}, "mean penalty")]
)
def test_parameters_are_validated(parameters, message):
    with pytest.raises(InputError, match=message):
        summary({"trust.model": Grudge, "trust.parameters": parameters})


@pytest.mark.slow
def test_without_the_compiler_a_debugger_can_step_through_tass():
    script = """
import sys, siotsim
met, run = set(), siotsim.run
sys.settrace(lambda frame, *_: met.add(frame.f_code.co_qualname))
print(run("default", {"world.objects": 20, "duration": 4, "metrics.panel": 2}).summary["regret"])
assert {"Tass.assess", "Tass.learn", "BadMouthing.distort"} <= met
"""
    done = subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    compiled = siotsim.run("default", {"world.objects": 20, "duration": 4}).summary["regret"]
    assert float(done.stdout) == pytest.approx(compiled)


class Halving(Grudge):
    def assess(self, trustee, reports, now):
        return 1 - 2 ** -len(reports)


class Logarithm(Grudge):
    def assess(self, trustee, reports, now):
        return max(0.0, min(1.0, math.log(self.failures[trustee])))


class Unset(Grudge):
    def assess(self, trustee, reports, now):
        for report in reports:
            last = report.value
        return last


def test_a_negative_power_of_an_integer_is_a_fraction():
    run = Watched(small({"trust.model": Halving, "duration": 5}), False)
    assert run.simulation.cohorts.of(0).model.is_compiled
    assert np.allclose(run.uses["trust"], 1 - 0.5 ** run.uses["reports"])


@pytest.mark.parametrize(("cls", "error"), [(Logarithm, ValueError), (Unset, UnboundLocalError)])
def test_what_is_an_error_in_python_is_one_when_compiled(cls, error):
    with pytest.raises(error, match=r"domain|positive|last"):
        summary({"trust.model": cls, "duration": 5})


def test_an_attacker_can_index_an_opinion():
    class Contrary(siotsim.Attacker):
        def distort(self, asker, trustee, opinion, now):
            return None if opinion is None else (1 - opinion[0], opinion[1])

    run = Watched(small({"attack.kinds": Contrary, "duration": 2}), False)
    assert run.simulation.attacks.runners[0].is_compiled


class Counting(Grudge):
    hears_outcomes, interval = True, 2
    level = siotsim.published(0.0)

    def refresh(self, server, now):
        self.level = now / 100
        self.level[server.outcomes.trustee] = 1

    def assess(self, trustee, reports, now):
        return self.level[trustee]


def test_a_server_publishes_one_number_for_all_or_single_entries(form):
    log = uses({"trust.model": form(Counting), "selector.kind": "random", "duration": 9})
    rounds, heard = (
        log["time"] // 2,
        set(zip(log["finished"] // 2 + 1, log["trustee"], strict=True)),
    )
    was_used = [each in heard for each in zip(rounds, log["trustee"], strict=True)]
    assert np.allclose(log["trust"], np.where(was_used, 1, rounds / 50))


def test_a_server_cannot_set_a_plain_attribute_that_objects_read():
    class Unheard(Grudge):
        def refresh(self, server, now):
            self.penalty = 0.1

    with pytest.raises(InputError, match=r"sets self\.penalty"):
        summary({"trust.model": Unheard})


def test_a_misspelt_override_is_refused():
    with pytest.raises(InputError, match="Rename it assess"):
        summary({"trust.model": type("Typo", (Grudge,), {"asses": lambda *_: 1})})


def test_a_call_from_python_leaves_the_cache_on():
    script = """
from siotsim.agents.tables import PeerRows
from siotsim.core import compiler
from siotsim.core.code_digest import Frozen
before = Frozen(PeerRows).digest
compiler._method_caller(PeerRows.read)
assert Frozen(PeerRows).digest == before and Frozen.is_reliable
"""
    subprocess.run([sys.executable, "-c", script], check=True)
