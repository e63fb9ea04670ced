"""Discovery, contacts, churn and changing ties, against brute force."""

import itertools
import math
from collections import Counter, defaultdict

import numpy as np
import pytest
from scipy import stats
from support.worlds import Results, Watched, small, summary, written

import siotsim
from siotsim.sim.service.uses import STATUSES

CHURN = {"churn.joining": 0.5, "churn.leaving": 0.5}
DROPPED, NOBODY_IN_REACH = STATUSES.index("dropped"), STATUSES.index("nobody_in_reach")


@pytest.fixture
def trace(tmp_path):
    """Twelve objects that meet at random: the keys of the scenario, and each pair's contacts."""
    rng, contacts = np.random.default_rng(0), {}
    for pair in itertools.combinations(range(12), 2):
        contacts[pair] = np.sort(rng.choice(2000, 12, replace=False)).reshape(-1, 2) * 36
    rows = [f"{a},{b},{s},{e}" for (a, b), spans in contacts.items() for s, e in spans]
    rows.append("0,1,0,0.001")  # the trace's clock starts at 0
    file = written(tmp_path, "\n".join(["a,b,start,end", *rows]), "contacts.csv")
    keys = {"network.contacts": file, "world.objects": None, "duration": None}
    return keys | {"attack.share": 0}, {pair: spans / 3600 for pair, spans in contacts.items()}


def link_ends(contacts, a, b, now):
    spans = contacts.get((min(a, b), max(a, b)), [])
    return next((end for start, end in spans if start <= now < end), None)


def test_requests_find_and_keep_only_those_in_contact(trace):
    keys, contacts = trace
    run = Watched(small(keys, {"world.candidates": 12, "world.service_time": 0.2}))
    for each, use in zip(run.seen, run.uses.itertuples(), strict=True):
        near = [b for b in range(12) if link_ends(contacts, each.trustor, b, each.now)]
        assert sorted(each.providers) == [b for b in near if run.world.offers[b] == each.services]
        assert set(each.senders) <= set(near)
        if len(each.providers):
            ends = link_ends(contacts, use.trustor, use.trustee, use.time)
            assert (use.status == DROPPED) == (use.finished >= ends)
            assert not (use.status == DROPPED and use.success)
        else:
            assert use.status == NOBODY_IN_REACH
    assert {DROPPED, NOBODY_IN_REACH} <= set(run.uses["status"])
    assert sum(len(each.senders) for each in run.seen) > 100


def test_objects_stay_in_reach_while_a_contact_lingers_and_grow_no_closer_for_it(trace):
    keys, contacts = trace
    run = Watched(small(keys, {"world.candidates": 12, "network.linger": 1.5}))
    longer = {pair: spans + np.array([0, 1.5]) for pair, spans in contacts.items()}
    for each in run.seen:
        near = [b for b in range(12) if link_ends(longer, each.trustor, b, each.now)]
        assert sorted(each.providers) == [b for b in near if run.world.offers[b] == each.services]
    ties = [it.simulation.changes.friendships_at(20).strength for it in (run, Watched(small(keys)))]
    assert ties[0].tolist() == ties[1].tolist()


def test_a_reply_arrives_only_if_it_beats_the_end_of_the_contact(trace):
    keys, contacts = trace
    slow = {"network.latency": 0.5, "network.deadline": "30h", "social.graph": "complete_graph"}
    run = Watched(small(keys, slow, {"trust.recommenders": 11, "network.exchange": "periodic"}))
    for each in run.seen:
        for sender, asked in zip(each.senders, each.recommenders["asked"], strict=True):
            assert link_ends(contacts, each.trustor, sender, asked)
    quick = {"network.latency": 0.3, "network.deadline": 0.6, "world.request_rate": 2}
    run, chances, heard = Watched(small(keys, slow, quick, {"trust.recommenders": 11})), [], 0
    for each in (each for each in run.seen if len(each.providers)):
        ends = [link_ends(contacts, each.trustor, b, each.now) for b in range(12)]
        chances += [stats.gamma.cdf(min(e - each.now, 0.6) / 0.3, 2) for e in ends if e]
        heard += len(each.senders)
    assert abs(heard - sum(chances)) < 4 * math.sqrt(sum(p * (1 - p) for p in chances))


def test_friendships_follow_from_past_meetings_alone(trace):
    keys, contacts = trace
    run = Watched(small(keys))
    for each in run.seen:
        for candidate, other in zip(each.candidates, each.providers, strict=True):
            spans = contacts[min(each.trustor, other), max(each.trustor, other)]
            hours = np.diff(np.minimum(spans, math.floor(each.now))).sum()
            assert candidate["strength"] == pytest.approx(1 - 0.8 ** (hours * 6), abs=2e-3)
            assert candidate["friend"] == (candidate["strength"] > 0.54)


def test_no_one_takes_part_before_joining_or_after_leaving():
    run = Watched(small(CHURN, {"world.service_time": 0.7}))
    joins, leaves = run.world.joins, run.world.leaves
    assert (joins > 0).sum() == np.isfinite(leaves).sum() == 20
    for each in run.seen:
        involved = [each.trustor, *each.providers, *each.senders]
        assert ((joins[involved] <= each.now) & (each.now < leaves[involved])).all()
    used = run.uses[run.uses["status"] != NOBODY_IN_REACH]
    cut = used["finished"] >= np.minimum(leaves[used["trustor"]], leaves[used["trustee"]])
    assert ((used["status"] == DROPPED) == cut).all()
    assert cut.any()
    assert not used["success"][cut].any()


@pytest.mark.parametrize(("kinds", "copies"), [([], 1), (["sybil"], 4), (["whitewashing"], 1)])
def test_nearest_discovery_equals_brute_force(kinds, copies):
    attack = {"attack.kinds": kinds, "attack.start": 10, "attack.whitewash": 3}
    run = Watched(small(CHURN, attack, {"world.objects": 60, "duration": 30}))
    world = run.world
    for each in run.seen:
        distance = np.linalg.norm(world.positions - world.positions[each.trustor], axis=1)
        listed = [
            obj
            for obj in np.argsort(distance)[1:]
            if world.offers[obj] == each.services
            and world.joins[obj] <= each.now < world.leaves[obj]
            for _ in range(1 if run.honest[obj] or each.now < 10 else copies)
        ]
        assert each.providers.tolist() == listed[:5]


def test_uniform_discovery_draws_every_subset_alike():
    world = {"world.objects": 7, "world.services": 1, "world.candidates": 2, "duration": 600}
    run = Watched(small(world, {"social.graph": "cycle_graph"}))
    subsets = Counter((each.trustor, *sorted(each.providers)) for each in run.seen)
    assert set(subsets) == {
        (trustor, *pair)
        for trustor in range(7)
        for pair in itertools.combinations(sorted(set(range(7)) - {trustor}), 2)
    }
    assert stats.chisquare(list(subsets.values())).pvalue > 1e-4


def test_strength_fades_and_grows_by_its_closed_form():
    keys = {"social.decay": 0.05, "social.per_success": 0.2, "social.update": 4, "duration": 20}
    run = Watched(small(keys, {"world.noise": 0.2}))
    ties = run.world.ties
    strengths = [
        defaultdict(float, zip(zip(ties.a, ties.b, strict=True), ties.strength, strict=True))
    ]
    for period in range(4):
        good = run.uses[run.uses["outcome"] & (run.uses["finished"] // 4 == period)]
        counts = Counter(map(tuple, np.sort(good[["trustor", "trustee"]].to_numpy())))
        strengths.append(
            {
                pair: 1 - (1 - strengths[-1][pair] * math.exp(-0.2)) * 0.8 ** counts[pair]
                for pair in itertools.combinations(range(40), 2)
            }
        )
    for each in run.seen:
        now = strengths[int(each.now // 4)]
        expected = [now[min(each.trustor, b), max(each.trustor, b)] for b in each.providers]
        assert np.allclose(each.candidates["strength"], expected, atol=1e-3)


def test_no_friendship_ends_while_nothing_fades(tmp_path):
    rows = [f"{i},{(i + 1) % 40},{1 + i % 4}" for i in range(40)]
    graph = written(tmp_path, "\n".join(["a,b,weight", *rows]), "graph.csv")
    keys = {"social.graph": graph, "social.per_success": 0.01, "duration": 4}
    assert Results(small(keys), tmp_path / "run").series["friendships"].min() >= 40


@pytest.mark.parametrize("model", ["swim", "waypoint"])
def test_a_shorter_radio_range_leaves_more_requests_unanswered(model):
    keys = {"mobility.model": model, "duration": 5}
    short, wide = (summary(keys, {"mobility.range": reach}) for reach in (0.05, 2))
    assert short["nobody_in_reach"] > short["requests"] / 4
    assert wide["nobody_in_reach"] == wide["dropped"] == 0


def test_overlapping_contacts_list_a_provider_once(tmp_path):
    file = written(tmp_path, "a,b,start,end\n0,1,0,20000\n1,0,100,30000\n0,1,200,9000", "trace.csv")
    keys = {"network.contacts": file, "world.objects": None, "world.services": 1, "duration": 8}
    run = Watched(small(keys, {"attack.share": 0}))
    assert {len(each.providers) for each in run.seen} == {1}


def test_a_newcomer_has_met_no_one():
    run = Watched(small(CHURN, {"mobility.model": "waypoint", "duration": 20}))
    new = [each for each in run.seen if each.now // 1 < run.world.joins[each.trustor]]
    assert sum(len(each.candidates) for each in new) > 10
    assert not any(each.candidates["strength"].any() for each in new)


def test_strength_grows_with_the_identity_that_served():
    keys = {"social.graph": "empty_graph", "social.per_success": 0.5, "attack.kinds": "sybil"}
    run = Watched(small(keys, {"duration": 10}))
    served = run.uses.groupby(["trustor_identity", "trustee_identity"])["finished"].min().to_dict()
    for each in (each for each in run.seen if run.honest[each.trustor]):
        own = run.simulation.population.objects["identity"][each.trustor]
        for other in each.candidates["identity"][each.candidates["strength"] > 0]:
            assert min(served.get(pair, 99) for pair in ((own, other), (other, own))) < each.now


def test_a_look_that_sees_few_pairs_counts_for_little(trace):
    result = siotsim.run(small(trace[0], {"metrics.intervals": 40}))
    late = result.trust[result.trust["time"] > 0.75 * result.duration]
    assert late.groupby("time").size().nunique() > 3
    assert result.summary["panel_mae"] == pytest.approx(
        (late["trust"] - late["truth"]).abs().mean()
    )
