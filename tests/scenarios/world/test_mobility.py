import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from siotsim import InputError
from siotsim.core.arrays import table
from siotsim.core.compiler import bind
from siotsim.scenarios.config.mobility import MobilityParameters
from siotsim.scenarios.world.contacts import (
    Legs,
    as_complex,
    encounters,
    joined,
    merged,
    rows,
    steps,
)
from siotsim.scenarios.world.mobility import moving_contacts
from siotsim.scenarios.world.walks import WALKER, movement, near_home

MODELS = ["swim", "waypoint"]


def homes(objects):
    return np.random.default_rng(1).random((objects, 2))


def windows(objects, until, seed=0, **parameters):
    rng = np.random.default_rng(seed)
    return moving_contacts(homes(objects), MobilityParameters(**parameters), rng, until)


def legs(objects, until, seed=0, **parameters):
    moves = movement(homes(objects), MobilityParameters(**parameters), np.random.default_rng(seed))
    return joined(*(new for _, new in itertools.takewhile(lambda step: step[0] < until, moves)))


def places_at(moves, time):
    now = rows(moves, (moves.start <= time) & (time < moves.end))
    return now.at(time)[np.argsort(now.who)]


def test_a_passer_by_is_in_reach_along_a_chord():
    moves = Legs(*map(np.array, ([0, 1], [0.0, 0], [9.0, 9], [0j, -10 + 3j], [0j, 2 + 0j])))
    found = [(time, rows(moves, slice(2 * (time == 1)))) for time in range(1, 10)]
    contacts = joined(*(part for _, part in encounters(found, reach=5)))
    assert np.ravel(contacts) == pytest.approx([0, 1, 3, 7])


@pytest.mark.parametrize("model", MODELS)
@given(seed=st.integers(0, 1000), reach=st.sampled_from([0.03, 0.2, 2.0]))
def test_contacts_are_the_pairs_within_range(model, seed, reach):
    contacts = windows(25, 6, seed, model=model, range=reach)(0, 6)
    moves = legs(25, 9, seed, model=model, range=reach)
    edges = np.r_[contacts.start[:5], contacts.end[:5]]
    for time in np.r_[np.linspace(0, 6, 20), edges - 1e-7, edges + 1e-7].clip(0, 6 - 1e-7):
        places = places_at(moves, time)
        assert len(places) == 25
        close = np.argwhere(np.triu(np.abs(places[:, None] - places) <= reach, 1))
        up = rows(contacts, (contacts.start <= time) & (time < contacts.end))
        assert np.column_stack(up[:2]).tolist() == close.tolist()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("width", [0.3, 7])
def test_windows_and_duration_do_not_change_the_contacts(model, width):
    whole = windows(40, 50, model=model)(0, 50)
    window = windows(40, 20, model=model)
    for start in np.arange(0, 20, width):
        end = min(start + width + 0.01, 20)
        inside = rows(whole, (whole.end > start) & (whole.start < end))
        expected = inside._replace(start=inside.start.clip(start), end=inside.end.clip(0, end))
        np.testing.assert_array_equal(window(start, start + width + 0.01), expected)
    assert len(window(21, 22).a) == 0
    with pytest.raises(ValueError, match="gone"):
        window(0, 1)


@pytest.mark.parametrize("model", MODELS)
def test_a_contact_that_never_breaks_is_one_row(model):
    contacts = windows(5, 30, model=model, range=2.0)(0, 30)
    assert (contacts.end - contacts.start).tolist() == [30] * 10


def test_recorded_rests_give_the_same_contacts_at_any_step():
    rests = legs(30, 10, model="swim")
    found = [
        merged(joined(*(part for _, part in encounters(steps(rests, step), 0.2))))
        for step in (0.05, 100)
    ]
    assert len(found[0].a) > 100
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize("model", ["swim", "waypoint"])
def test_memory_does_not_grow_with_duration(model):
    window = windows(20, 400, model=model)
    tracemalloc.start()
    held = [
        (len(window(t, t + 10).a), tracemalloc.get_traced_memory()[0]) for t in range(0, 400, 10)
    ]
    tracemalloc.stop()
    assert held[-1][1] < 1.5 * max(size for _, size in held[:10])


def test_waypoint_trips_have_the_mean_length_of_two_points_in_a_square():
    moves = legs(200, 200, model="waypoint", speed=0.25)
    trips = rows(moves, moves.velocity != 0)
    assert np.abs(trips.at(trips.end) - trips.place).mean() == pytest.approx(0.5214, abs=0.015)
    assert np.abs(trips.velocity).mean() == pytest.approx(0.25, abs=0.005)


def test_swim_pauses_follow_a_bounded_power_law():
    moves = legs(50, 200, model="swim")
    law = stats.truncpareto(0.45, 48, scale=4 / 48)
    assert stats.kstest(moves.end - moves.start, law.cdf).pvalue > 0.001


def test_swim_prefers_places_near_home_by_the_inverse_square():
    home = 0.2 + 0.9j
    draw = bind(near_home, table(WALKER, home=[home])[0], 0.1)
    drawn = [abs(draw() - home) for _ in range(5000)]
    rng = np.random.default_rng(0)
    everywhere = np.abs(as_complex(rng.random((300_000, 2))) - home)
    thinned = everywhere[rng.random(300_000) < (1 + everywhere / 0.1) ** -2]
    assert stats.ks_2samp(drawn, thinned).pvalue > 0.001


def test_swim_forms_crowds_when_popularity_counts():
    def time_together(alpha):
        contacts = windows(100, 100, model="swim", range=0.05, alpha=alpha)(50, 100)
        return (contacts.end - contacts.start).sum()

    assert time_together(0.2) > 2 * time_together(1.0)


def test_bad_worlds_are_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(InputError, match="from 0 to 1"):
        moving_contacts(homes(9) * 50, MobilityParameters(model="swim"), rng, 1)
    with pytest.raises(InputError, match="Lower `range`"):
        windows(10_000, 1, model="swim", range=0.5)
