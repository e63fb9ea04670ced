"""Computes a run's series and summary as it goes, in memory that does not grow."""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from siotsim.core.arrays import Array
from siotsim.core.errors import InputError
from siotsim.sim.engine import Simulation
from siotsim.sim.measure import costs, metrics
from siotsim.sim.measure.attacker_kinds import AttackerKinds, kind_name
from siotsim.sim.measure.convergence import STEPS, Checkpoints, convergence_metrics
from siotsim.sim.measure.metrics import LAST_QUARTER, Means, ratio
from siotsim.sim.measure.newcomers import HALFWAY, Newcomers
from siotsim.sim.measure.panel import Panel
from siotsim.sim.measure.trust_groups import TrustGroups
from siotsim.sim.measure.watch import Watch
from siotsim.sim.timers import at

_SETTLED = ("settled_utility", "bias", "mae", "bias_malicious", "mae_malicious")
_SERIES_ONLY = ("trust", "truth", "trust_malicious", "truth_malicious")
_TOTALS = ("messages", "messages_lost", "messages_late", "evictions")
_STOCKS = ("entries", "friendships", "present")


class Recorder:
    """Measures a simulation. `progress` is told the share of the run that is done."""

    def __init__(self, simulation: Simulation, progress: Callable[[float], None] | None) -> None:
        world, settings = simulation.world, simulation.world.scenario.metrics
        self._simulation, self._progress = simulation, progress
        self._honest, cohorts = simulation.population.honest, simulation.cohorts
        self._has_probability = cohorts.by_object([each.model.is_probability for each in cohorts])
        self._is_probability = bool(self._has_probability.all())
        self._times = _ends(world.duration, settings.intervals)
        self._last_quarter = LAST_QUARTER * world.duration
        # Each interval has two bins: before the last quarter, and in it.
        self._means, self._panel = Means(2 * settings.intervals), Panel(simulation)
        self._looks: list[dict[str, float]] = []
        self._pairs_seen: list[int] = []  # by each look
        self._own_series: dict[str, Array] = {}
        self.requests_simulated = 0
        self.on_pairs: list[Callable[[dict[str, Array]], None]] = []  # told of each look
        self.checkpoints = Checkpoints(world.duration, self._honest, self._is_probability)
        # The first gives the table by interval. The second gives times, which no setting changes.
        self.newcomers = self._ages = self._kinds = None
        if (world.joins > 0).any():
            self.newcomers, self._ages = (
                Newcomers(world.joins, self._honest, ages, self._is_probability)
                for ages in (self._times, _ends(world.duration, STEPS))
            )
            self.on_pairs.append(self.newcomers.note_pairs)
        if len(set(names := list(map(kind_name, world.scenario.attack.tactics())))) > 1:
            groups = simulation.population.objects["group"]
            self._kinds = AttackerKinds(names, groups, self._is_probability, settings.threshold)
        self._groups = (
            TrustGroups(simulation, self._has_probability) if world.scenario.trust.groups else None
        )
        self.watch = Watch(simulation) if settings.watch else None
        collectors = self.checkpoints, self.newcomers, self._ages, self._kinds, self._groups
        simulation.on_uses += [self._note_uses, *(each.note_uses for each in collectors if each)]
        simulation.public_info.on_record = self._note_own
        at(simulation.env, np.union1d(self._times, self.checkpoints.times).tolist(), self._look)

    def series(self) -> pd.DataFrame:
        """A row for each interval, with `time` at its end."""
        sums, counts = (
            {name: bins.reshape(-1, 2).sum(axis=1) for name, bins in table.items()}
            for table in (self._means.sums, self._means.counts)
        )
        columns = {n: ratio(sums[n], count) if n in sums else count for n, count in counts.items()}
        looks = pd.DataFrame([*self._looks[:-1], self._looks[-1] | self._traffic()])
        looks[list(_TOTALS)] = np.diff(looks[list(_TOTALS)], axis=0, prepend=0)
        series = pd.DataFrame({"time": self._times} | columns).join(looks)
        if taken := self._own_series.keys() & set(series):
            raise InputError(f"A plug-in records {min(taken)!r}, a built-in series. Rename it.")
        return series.assign(
            **{name: ratio(*bins) for name, bins in sorted(self._own_series.items())}
        )

    def summary(self) -> dict[str, Any]:
        """The run in one row. A metric with nothing to measure is NaN."""
        world, sums, counts = self._simulation.world, self._means.sums, self._means.counts
        summary: dict[str, Any] = {
            "objects": len(world.ids),
            "attackers": int((~self._honest).sum()),
        }
        for name, count in counts.items():
            part = slice(1, None, 2) if name in _SETTLED else slice(None)
            if name not in sums:
                summary[name] = int(count.sum())
            elif name not in _SERIES_ONLY:
                summary[name] = float(ratio(sums[name][part].sum(), count[part].sum()))
        summary |= convergence_metrics(self.checkpoints.table())
        summary |= self._late_looks()
        summary |= self._traffic() | costs.radio(self._simulation, self._honest)
        summary |= costs.entries(self._simulation, self._honest, world.duration)
        summary |= self._ages.summary() if self._ages else dict.fromkeys(HALFWAY, math.nan)
        summary |= self._kinds.summary() if self._kinds else {}
        return summary | (self._groups.summary() if self._groups else {})

    def _late_looks(self) -> dict[str, float]:
        """The last quarter's looks, each by its pairs. Where objects roam, some see very few."""
        is_late = self._times > self._last_quarter
        late = pd.DataFrame(self._looks)[is_late].drop(columns=[*_TOTALS, *_STOCKS])
        pairs = np.array(self._pairs_seen)[is_late]
        weights = late.notna().mul(pairs / max(pairs.max(), 1), axis=0)
        return dict(((late * weights).sum() / weights.sum()).items())

    def _note_uses(self, uses: dict[str, Array]) -> None:
        self.requests_simulated += int(np.count_nonzero(uses["use"] == 0))
        bins = 2 * self._interval(uses["time"]) + (uses["time"] >= self._last_quarter)
        for measure in metrics.use_measures(uses, self._honest, self._has_probability):
            self._means.add(bins, measure)

    def _interval(self, time: Any) -> Any:
        return self._times[:-1].searchsorted(time, "right")

    def _note_own(self, name: str, value: float, now: float) -> None:
        if name not in self._own_series:
            self._own_series[name] = np.zeros((2, len(self._times)))
        self._own_series[name][:, self._interval(now)] += value, 1

    def _look(self, _: int, now: float) -> None:
        ends_interval = now == self._times[len(self._looks)]
        pairs, liars = self._panel.look(now, ends_interval), self._panel.liars.take()
        if now in self.checkpoints.times:
            self.checkpoints.note_pairs(pairs, now)
            if self._ages:
                self._ages.note_pairs(pairs)
        if ends_interval or not now:
            for listener in self.on_pairs:
                listener(pairs)
            if self.watch:
                self.watch.look(now)
        if ends_interval:
            self._end_interval(now, pairs, liars)

    def _end_interval(
        self, now: float, pairs: dict[str, Array], liars: tuple[Array, Array]
    ) -> None:
        threshold = self._simulation.world.scenario.metrics.threshold
        look = metrics.panel_metrics(pairs, self._is_probability, threshold)
        look["liar_auc"] = float(ratio(liars[0].sum(), liars[1].sum()))
        self._pairs_seen.append(len(pairs["trust"]))
        self._looks.append(look | self._traffic() | self._stocks(now))
        if self._kinds and now > self._last_quarter:
            self._kinds.note_look(pairs, liars)
        if self._groups and now > self._last_quarter:
            self._groups.note_look(pairs)
        if self._progress:
            self._progress(now / self._times[-1])

    def _stocks(self, now: float) -> dict[str, int]:
        simulation = self._simulation
        present = simulation.population.present(now)
        objects = simulation.population.identities["obj"][present]
        return {
            "entries": int(simulation.context.ledger.size[present[self._honest[objects]]].sum()),
            "friendships": simulation.changes.count_friendships(now),
            "present": int(np.count_nonzero(np.bincount(objects))),
        }

    def _traffic(self) -> dict[str, int]:
        """The honest objects' totals so far."""
        return costs.traffic(self._simulation, self._honest)


def _ends(duration: float, intervals: int) -> Array:
    """Rounded once, so that an end and a checkpoint at the same share of the run are equal."""
    whole = Fraction(duration)
    return np.array([float(whole * number / intervals) for number in range(1, intervals + 1)])
