"""The tables that tell a run's world: its objects, their identities and their friendships."""

import numpy as np
import pandas as pd

from siotsim.agents.profiles import RELATIONS
from siotsim.core.paths import relative
from siotsim.sim.engine import Simulation
from siotsim.sim.measure.logs import labels


def objects_table(simulation: Simulation) -> pd.DataFrame:
    """The truth. An attacker's `quality` is that of its bad service."""
    world, population = simulation.world, simulation.population
    groups = world.scenario.attack.tactics()
    kinds = np.array([" ".join(relative(kind, None) for kind in each.kinds) for each in groups])
    table = pd.DataFrame(
        {
            "id": labels(world.ids),
            "services": [";".join(world.services[each] for each in own) for own in world.offers],
            "quality": np.where(
                population.honest, population.objects["good"], population.objects["bad"]
            ),
            "malicious": ~population.honest,
            "x": world.positions[:, 0],
            "y": world.positions[:, 1],
            "joins": world.joins,
            "leaves": np.where(np.isinf(world.leaves), np.nan, world.leaves),
            "honest_quality": population.objects["good"],
            "kinds": np.where(population.honest, "", kinds[population.objects["group"]]),
            "identity": population.objects["identity"],
        }
    )
    if world.scenario.trust.groups:
        models = np.array([relative(each.model, None) for each in world.scenario.trust.by_group()])
        table["trust_model"] = models[population.objects["trust_group"]]
    if world.scenario.network.servers > 1:
        table["fog_server"] = population.objects["server"]
    table = table.join(world.given.filter(["request_value", "graded_outcomes"])).join(
        world.attributes
    )
    if "interests" in table:
        table["interests"] = table["interests"].map(";".join)
    return table


def identities_table(simulation: Simulation) -> pd.DataFrame:
    """The object behind each identity, and when it went by it."""
    identities = simulation.population.identities
    return pd.DataFrame(
        {
            "identity": np.arange(len(identities)),
            "id": labels(simulation.world.ids)[identities["obj"]],
            "joins": identities["joins"],
            "leaves": np.where(np.isinf(identities["leaves"]), np.nan, identities["leaves"]),
        }
    )[np.isfinite(identities["joins"])]  # without the spares that were never taken


def friends_table(simulation: Simulation) -> pd.DataFrame:
    """The real friendships as the run ends."""
    ids, ties = (
        labels(simulation.world.ids),
        simulation.changes.friendships_at(simulation.world.duration),
    )
    a, b = ties.a, ties.b
    table = pd.DataFrame({"a": ids[a], "b": ids[b], "strength": ties.strength})
    if (first := simulation.world.ties).relations is not None:
        relations = pd.Series(np.array(RELATIONS)[first.relations], [first.a, first.b])
        table["relation"] = (
            relations.reindex(pd.MultiIndex.from_arrays([a, b])).fillna("").to_numpy()
        )
    return table
