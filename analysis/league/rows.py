"""The rows of the league, and the size of the league itself."""

import itertools
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from siotsim.agents.attacks.tactics import KINDS
from siotsim.analysis.attack.space import FORGERS, FORGING, MIXES
from siotsim.core.errors import InputError
from siotsim.sim.sweep.grid import Point

SHARES, ALONE, MIXED, WORST, WORLDS, REAL = SECTIONS = (
    "shares", "attacks", "mixes", "worst", "worlds", "real",
)  # fmt: skip
NO_ATTACK, WORST_FOUND = "no attackers", "worst attack found"
# Each model ranks by its own trust. Nothing is measured that the league does not show.
COMMON = {"selector.kind": "trust", "metrics.panel": 0, "metrics.intervals": 1}
_DEPTH, _MOST_ENTRIES = 4, 100_000  # of the folder of data


class Row(NamedTuple):
    """A built-in scenario, and the keys that are changed in it."""

    name: str
    section: str
    scenario: str = "default"
    keys: Mapping[str, Any] = {}

    def point(self, more: Mapping[str, Any] | None = None, **labels: str) -> Point:
        """It as a cell of a sweep, with `more` keys."""
        return Point({"row": self.name} | labels, {**self.keys, **(more or {})}, self.scenario)


def lies(share: float) -> str:
    """The name of the row in which this share of the objects tell the three lies."""
    return f"three lies, {share:.0%}" if share else NO_ATTACK


def _alone(kind: str) -> Row:
    """Three kinds need a world that gives them something to work with."""
    needs: dict[str, dict[str, Any]] = {
        "self_promoting": {"trust.self_reports": True},
        "value_imbalance": {"service.value": 1},
        "cross_selling": {"service.each": 2},
    }
    return Row(f"{kind} alone", ALONE, keys={"attack.kinds": [kind], **needs.get(kind, {})})


SHARE_OF = {lies(share): share for share in (0, 0.1, 0.2, 0.3, 0.4, 0.7)}
THREE_LIES = [lies(share) for share in (0, 0.2, 0.4)]
SYNTHETIC = (
    *(Row(name, SHARES, keys={"attack.share": share}) for name, share in SHARE_OF.items()),
    *map(_alone, KINDS),
    Row("four groups of one attack each", MIXED, "mixed"),
    *(Row(name, MIXED, keys={"attack.kinds": kinds}) for name, kinds in MIXES.items()),
    Row("three lies in one reply of four", MIXED, keys={"attack.lie_probability": 0.25}),
    Row(FORGERS, MIXED, keys={f"attack.{key}": value for key, value in FORGING.items()}),
    Row("scale-free graph", WORLDS, keys={"social.graph": "barabasi_albert_graph(m=9)"}),
    Row("subtle attackers", WORLDS, keys={"world.quality": [0.9, 1], "attack.quality": 0.6}),
    *(
        Row(name, WORLDS, name)
        for name in ("taste", "drift", "several-services", "churn", "two-hops")
    ),
)
# Advice is true in two of these and false in two, and in one the providers change.
TUNED_ON = (*THREE_LIES, "oscillating alone")
_QUICK = (
    *TUNED_ON, "bad_mouthing alone", "ballot_stuffing alone", "self_promoting alone",
    "whitewashing alone", "four groups of one attack each", "sybil with two lies", "taste", "drift",
)  # fmt: skip
_ONE_SERVICE: dict[str, float] = {"world.services": 1}
_FACE_TO_FACE = _ONE_SERVICE | {"social.per_meeting": 0.99}  # two minutes' talk make a friend
# By the name under which it is published: a data set's row, and the key that takes it.
# Among all 4,500 services of WS-DREAM, friends would seldom find the same providers.
_DATA = {
    "rtdata.txt": (Row("WS-DREAM", REAL, "measured", {"world.providers": 250}), "service.measured"),
    "seattle": (
        Row("Seattle", REAL, "measured", {"service.good_within": 0.25}),
        "service.measured",
    ),
    "sfhh_tij.dat": (Row("SFHH", REAL, "contacts", _FACE_TO_FACE), "network.contacts"),
    "contacts.exp3.dat": (Row("Infocom 2005", REAL, "contacts", _ONE_SERVICE), "network.contacts"),
    "haggle-one-cambridge-city-students.tsv": (
        Row("Cambridge", REAL, "contacts", _ONE_SERVICE),
        "network.contacts",
    ),
    "sigcomm2009": (Row("SIGCOMM 2009", REAL, "sigcomm"), "world.dataset"),
    "adlmr": (Row("CASAS", REAL, "smart-home"), "social.log"),
}
RATINGS = "soc-sign-bitcoinotc.csv"


@dataclass(frozen=True)
class Size:
    """How much work a league does for each model."""

    objects: int = 100
    hours: int = 200
    replicates: int = 10
    budget: int = 30  # settings tried
    confirming: int = 2  # replicates on which the best of them meet again
    attacks: int = 20  # tried after the built-in ones; with none, there is no row for the worst
    rows: tuple[str, ...] = tuple(row.name for row in SYNTHETIC)

    def synthetic(self) -> list[Row]:
        """Its rows that need no data."""
        return [self.sized(row) for row in SYNTHETIC if row.name in self.rows]

    def sized(self, row: Row) -> Row:
        """A row in a world of this size."""
        return row._replace(
            keys={"world.objects": self.objects, "duration": self.hours, **row.keys}
        )


FULL = Size()
QUICK = Size(objects=60, hours=120, replicates=5, budget=8, confirming=0, attacks=0, rows=_QUICK)


def real_data(folder: Path) -> tuple[list[Row], Path | None]:
    """A row for each data set below `folder`, and the file of Bitcoin-OTC's ratings."""
    if not folder.is_dir():
        raise InputError(f"--data is {folder}, which is no folder. Give the one with the data.")
    found: dict[str, Path] = {}
    for path in itertools.islice(_below(folder), _MOST_ENTRIES):
        found.setdefault(path.name.lower().removesuffix(".gz").removesuffix(".zip"), path)
    rows = [
        row._replace(keys={key: str(found[name]), **row.keys})
        for name, (row, key) in _DATA.items()
        if name in found
    ]
    if not rows and RATINGS not in found:
        raise InputError(
            f"{folder} holds none of the data sets that the league knows. Keep the names under "
            f"which they are published: {', '.join([*_DATA, RATINGS])}."
        )
    return rows, found.get(RATINGS)


def _below(folder: Path) -> Iterator[Path]:
    """The folder and what it holds, the nearest first."""
    level = [folder.resolve()]
    yield from level
    for _ in range(_DEPTH):
        folders, level = [path for path in level if path.is_dir() and os.access(path, os.R_OK)], []
        for each in folders:
            level += (entries := sorted(each.iterdir()))
            yield from entries
