import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.one_model import OneModel
from support.worlds import Watched

from siotsim.agents.trust import guarded
from siotsim.scenarios.config.loading import load_scenario
from siotsim.sim.run import simulate

SMALL = {"world.objects": 100, "attack.share": 0.3, "selector.kind": "trust", "metrics.panel": 0}


def summaries(model, changes):
    scenario = load_scenario("default", SMALL | changes | {"trust.model": model}, seed=77)
    return [simulate(load_scenario(scenario, {"replicate": each})).summary for each in range(3)]


def test_trust_pools_the_prior_own_experience_and_an_untried_report():
    model, prior = OneModel("guarded"), 1 / (1 + math.exp(-1.45))
    assert model.assess(2).trust == pytest.approx(prior)
    # At a belief of 0.4 the voice is 0.064, and a claim levels off at about 0.4 + 30 × 0.064.
    most = 0.4 + 30 * 0.064 + 500 * 0.064**6
    proven = 0.064 * most / (most + 1)
    heard = (proven + 4 * 0.4 * 0.6) / (1 + proven / 50)
    assert model.assess(2, {1: (1, 1)}).trust == pytest.approx((2 * prior + heard) / (2 + heard))
    model.use(2, [0])
    prior = 1 / (1 + math.exp(0.1 * prior - 1.45))
    assert model.assess(2).trust == pytest.approx(2 * prior / 3)
    assert model.assess(2, now=170).trust == pytest.approx(2 * prior / 2.5)


def test_a_report_is_judged_by_bayes_rule():
    model = OneModel("guarded")
    model.use(2, [1], {1: (0.9, 10)})
    # Ten claimed uses count as five, so the report foretold (4.5 + 1.55) / 7.5 against 0.62.
    odds = 0.4 / 0.6 * (6.05 / 7.5 / 0.62) ** 2 * 1.14
    assert model.mind.credibility(1) == pytest.approx(odds / (1 + odds))


def test_a_good_name_cannot_be_saved_up():
    model = OneModel("guarded")
    model.use(2, [1] * 500 + [0] * 3, {1: (1, 1e6)})
    assert model.mind.credibility(1) < guarded.UNTRIED


def test_nobody_is_believed_to_have_borne_ten_failures_in_a_row():
    model = OneModel("guarded")
    unknown, tried_once, run_down = (
        model.assess(2, reports).priority for reports in ({}, {1: (0, 1)}, {1: (0, 10)})
    )
    assert tried_once < unknown < run_down


def test_liars_who_bluff_are_no_longer_read_in_reverse():
    model = OneModel("guarded", peers=99)
    for provider in range(2, 40):
        model.use(provider, [0], {1: (0, 10)})
    assert model.assess(98, {1: (0, 10)}).priority < model.assess(98).priority


def test_a_gap_in_taste_is_learned_and_chance_is_not_taken_for_one():
    def taste(outcomes):
        model = OneModel("guarded")
        model.use(2, outcomes * 10, {1: (0.9, 100)})
        return model.mind.taste

    assert taste([1] * 5 + [0] + [1] * 4) < 0.002
    assert taste([1] * 4 + [0] * 3 + [1] * 3) > 0.01


@given(st.lists(st.tuples(st.floats(0, 1), st.floats(1e-300, 1e300), st.floats(0, 1)), max_size=9))
def test_trust_and_rank_stay_in_range_whatever_is_claimed(uses):
    model = OneModel("guarded", optimism=10)
    for value, evidence, outcome in uses:
        model.use(2, [outcome], {1: (value, evidence), 3: (1 - value, evidence)})
    found = model.assess(2)
    assert 0 <= found.trust <= 1
    assert 0 <= found.priority <= 1


@pytest.mark.parametrize(
    "liars",
    [
        {},
        {"attack.low": 0.1, "attack.high": 0.9},
        {"attack.evidence": 1e6},
        {"attack.lie_probability": 0.3},
    ],
    ids=str,
)
def test_it_beats_tass_and_direct_with_no_more_messages(liars):
    ours, tass, direct = (summaries(model, liars) for model in ("guarded", "tass", "direct"))
    for own, *rivals in zip(ours, tass, direct, strict=True):
        assert own["regret"] < min(rival["regret"] for rival in rivals)
        assert own["messages"] <= rivals[0]["messages"]


def test_it_stops_asking_liars():
    scenario = load_scenario("default", SMALL | {"trust.model": "guarded", "trust.recommenders": 5})
    run = Watched(scenario)
    late = np.concatenate(
        [
            ~run.honest[each.senders]
            for each in run.seen
            if each.now > 150 and run.honest[each.trustor]
        ]
    )
    assert np.mean(late) < 0.1  # three in ten friends lie


def test_true_praise_of_a_mediocre_provider_does_not_license_lies_about_the_rest():
    kinds = ["bad_mouthing", "ballot_stuffing", "sybil", "forged_friends"]
    attack = {"attack.kinds": kinds, "attack.quality": 0.5, "attack.high": 0.5, "attack.share": 0.2}
    for own, tass in zip(summaries("guarded", attack), summaries("tass", attack), strict=True):
        assert own["regret"] < tass["regret"]


@pytest.mark.parametrize(("evidence", "low"), [(1, 0.2), (1000, 0.5)])
def test_a_crowd_of_plausible_lies_does_not_steer_it(evidence, low):
    kinds = ["self_promoting", "sybil", "forged_friends", "adaptive"]
    faint = {"attack.evidence": evidence, "attack.low": low, "attack.standing": 0.45}
    attack = {"attack.kinds": kinds, "attack.whitewash": 3, "attack.share": 0.2} | faint
    deaf = summaries("guarded", attack | {"trust.recommenders": 0})
    for own, alone in zip(summaries("guarded", attack), deaf, strict=True):
        assert own["regret"] < alone["regret"]
