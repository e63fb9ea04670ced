"""Owners, models, workplaces and movement: what the SIoT relations are made from."""

import itertools
import math
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from siotsim.core.arrays import Array
from siotsim.scenarios.config.mobility import MobilityParameters
from siotsim.scenarios.readers.santander import City
from siotsim.scenarios.world.contacts import Legs, as_complex, joined, rows
from siotsim.scenarios.world.walks import movement

# Santander's figures, which a synthetic town follows.
CITY_PEOPLE = 4000
CITY_REACH = 0.015
CITY_ALPHA = 0.9
HOURS = 240
DEVICES_PER_OWNER = 4
DEVICES_PER_MODEL = 8
MOBILE_SHARE = 0.58

PEOPLE_PER_WORKPLACE = 5
STATIC = -1  # as a carrier
MUNICIPALITY = 0  # as an owner in a city


class Town(NamedTuple):
    """Devices in the unit square, with an entry each in all but the last two fields."""

    place: Array  # complex; the usual one if the device moves
    owner: Array
    model: Array
    public: Array
    carrier: Array  # the person or vehicle that it moves with, or STATIC
    workplace: Array  # complex; NaN if nobody takes it to work
    rests: Legs  # of the carriers
    reach: float


def synthetic_town(positions: Array, rng: np.random.Generator) -> Town:
    """Group objects into households, whose owners work somewhere and move by SWIM."""
    objects = len(positions)
    positions = (positions - positions.min(axis=0)) / (np.ptp(positions, axis=0).max() or 1)
    people = math.ceil(objects / DEVICES_PER_OWNER)
    homes = rng.choice(positions, people, replace=False)
    owner = KDTree(homes).query(positions)[1]
    mobile = rng.random(objects) < MOBILE_SHARE
    workplaces = as_complex(rng.random((math.ceil(people / PEOPLE_PER_WORKPLACE), 2)))
    reach = CITY_REACH * math.sqrt(CITY_PEOPLE / people)
    swim = MobilityParameters(model="swim", range=reach, longest_pause=24.0, alpha=CITY_ALPHA)
    days = itertools.takewhile(lambda step: step[0] <= HOURS, movement(homes, swim, rng))
    rests = joined(*(legs for _, legs in days))
    return Town(
        place=as_complex(positions),
        owner=owner,
        model=rng.integers(math.ceil(objects / DEVICES_PER_MODEL), size=objects),
        public=np.zeros(objects, bool),
        carrier=np.where(mobile, owner, STATIC),
        workplace=np.where(mobile, rng.choice(workplaces, people)[owner], np.nan),
        rests=rests._replace(end=rests.end.clip(max=HOURS)),
        reach=reach,
    )


def city_town(city: City) -> Town:
    """The data set names no workplaces: each is where a person rests longest away from home."""
    devices, rests = city.devices, _rests(city)
    carrier, owner = devices["carrier"].to_numpy(), devices["owner"].to_numpy()
    public = owner == MUNICIPALITY
    place = city_places(city)
    # Home is where the owner's static devices are, or else the owner's usual place.
    static_first = np.argsort(carrier != STATIC, kind="stable")
    home = _lookup(owner[static_first], place[static_first], owner)
    home_of_rest = _lookup(carrier[~public], home[~public], rests.who)
    away = rows(rests, np.abs(rests.place - home_of_rest) > 2 * CITY_REACH)
    return Town(
        place=place,
        owner=owner,
        model=devices.groupby(["type", "brand", "model"]).ngroup().to_numpy(),
        public=public,
        carrier=carrier,
        workplace=_usual_places(away, carrier),
        rests=rests,
        reach=CITY_REACH,
    )


def city_places(city: City) -> Array:
    """Where each device stands or, if it moves, where it rests longest."""
    carrier = city.devices["carrier"].to_numpy()
    fixed = as_complex(city.devices[["x", "y"]].to_numpy(float))
    return np.where(carrier == STATIC, fixed, _usual_places(_rests(city), carrier))


def _rests(city: City) -> Legs:
    who, start, end = (city.rests[name].to_numpy() for name in ("carrier", "start", "end"))
    place = as_complex(city.rests[["x", "y"]].to_numpy(float))
    return Legs(who, start, end, place, np.zeros_like(place))


def _usual_places(rests: Legs, carriers: Array) -> Array:
    """For each of `carriers`, its longest rest in the cell where it spends most time, or NaN."""
    column, row = (axis // CITY_REACH for axis in (rests.place.real, rests.place.imag))
    hours = pd.Series(rests.end - rests.start)
    in_cell = hours.groupby([rests.who, column, row]).transform("sum")
    best = rows(rests, np.lexsort((-hours, -in_cell, rests.who)))
    return _lookup(best.who, best.place, carriers)


def _lookup(keys: Array, places: Array, wanted: Array) -> Array:
    """The first of `places` under each of the `wanted` keys, or NaN."""
    keys, first = np.unique(keys, return_index=True)
    return np.asarray(pd.Series(places[first], keys).reindex(wanted))
