"""The memory that a run needs, and the memory that there is."""

import subprocess
import sys
from types import SimpleNamespace

import networkx as nx
import numpy as np
import psutil
import pytest

from siotsim.core import memory
from siotsim.core.errors import InputError
from siotsim.scenarios.config import generators
from siotsim.scenarios.config.loading import load_scenario
from siotsim.scenarios.world.building import build_world
from siotsim.scenarios.world.sources import read_sources, resolve
from siotsim.sim.engine import Simulation
from siotsim.sim.limits import check_size
from siotsim.sim.links import first_links, met_links
from siotsim.sim.run import check
from siotsim.sim.sweep import pool

GB = 10**9
V1, V2 = "cgroup cgroup rw,memory", "cgroup2 cgroup2 rw"


@pytest.fixture
def cgroup(tmp_path, monkeypatch):
    """Makes up what Linux shows of a process's cgroups, on a machine of 64 GB."""
    monkeypatch.setattr(memory, "_PROC", tmp_path)
    machine = SimpleNamespace(total=64 * GB, available=60 * GB)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: machine)

    def write(files, member="0::/", kind=V2, root="/"):
        (tmp_path / "cgroup").write_text(f"3:cpu,cpuacct:/other\n{member}\n")
        mounts = (
            f"1 0 8:1 / / rw - ext4 /dev/a rw\n2 1 0:2 {root} {tmp_path}/fs rw shared:4 - {kind}\n"
        )
        (tmp_path / "mountinfo").write_text(mounts)
        for name, content in files.items():
            (tmp_path / "fs" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "fs" / name).write_text(f"{content}\n")

    return write


def resolved(changes):
    sources = read_sources(scenario := load_scenario("default", {"duration": 2} | changes))
    return resolve(scenario, sources), sources


@pytest.mark.parametrize(
    ("files", "place", "limit"),
    [
        ({"memory.max": 2 * GB, "memory.high": "max"}, (), 2),
        ({"memory.max": 2 * GB, "memory.high": GB}, (), 1),
        ({"memory.max": "max"}, (), 64),
        ({"job/memory.max": 3 * GB, "job/step/memory.max": "max"}, ("0::/job/step",), 3),
        ({"other/memory.max": GB}, ("0::/job",), 64),
        ({"job/memory.limit_in_bytes": 4 * GB}, ("4:memory:/job", V1), 4),
        ({"memory.limit_in_bytes": 5 * GB}, ("4:memory:/docker/a", V1, "/docker/a"), 5),
        ({"memory.limit_in_bytes": GB}, ("4:memory:/docker/a", V1, "/docker/b"), 64),
        ({"memory.limit_in_bytes": 2**63 - 4096}, ("4:memory:/", V1), 64),
    ],
)
def test_the_limit_of_a_container(cgroup, files, place, limit):
    cgroup(files, *place)
    assert memory.memory_limit()[0] == limit * GB


def test_a_system_without_cgroups(cgroup):
    assert (memory.memory_limit()[0], memory.free_memory()) == (64 * GB, 60 * GB)


def test_the_default_jobs_fit_in_what_a_container_has_free(cgroup, monkeypatch):
    cgroup({"memory.max": 5 * GB, "memory.stat": f"anon {GB}\nfile {3 * GB}"})
    started = []
    monkeypatch.setattr("joblib.cpu_count", lambda: 16)
    monkeypatch.setattr(pool, "Processes", lambda jobs, _: started.append(jobs))
    pool.Pool().start(SimpleNamespace(memory=1.3 * GB))
    assert started == [3]


@pytest.mark.skipif(sys.platform != "linux", reason="others do not enforce these limits")
@pytest.mark.parametrize(("name", "flag"), [("AS", "-v"), ("DATA", "-d")])
def test_the_limit_of_a_process(name, flag):
    code = f"""
import resource
from siotsim.core.memory import check_memory
resource.setrlimit(resource.RLIMIT_{name}, (10**9, 10**9))
check_memory({{"this": 1e8}})
check_memory({{"that": 6e8}})
"""
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert f"ulimit {flag} leaves" in said
    assert said.endswith("Lower that.\n")


HSLCCA = {"selector.kind": "hslcca"}


# The peaks are measured as in benchmarks/memory.py.
@pytest.mark.parametrize(
    ("changes", "peak"),
    [
        ({"world.objects": 100_000, "duration": 10}, 1.33),
        ({"world.objects": 20_000, "social.relations": True}, 0.47),
        ({"world.objects": 3000, "mobility.model": "swim", "duration": 20}, 0.64),
        ({"world.objects": 2000, "mobility": {"model": "swim", "range": 0.3}, "duration": 3}, 1.10),
        (HSLCCA | {"world.objects": 10_000}, 1.04),
        (HSLCCA | {"world.objects": 2000, "selector.hslcca.dimensions": 1024}, 1.34),
        (HSLCCA | {"world.objects": 3000, "social.graph": "star_graph"}, 2.14),
    ],
)
def test_the_estimate_is_a_little_above_the_peak(cgroup, changes, peak):
    assert peak <= check_size(*resolved(changes)) / GB <= 1.6 * peak


def test_the_estimate_for_a_complete_graph(cgroup):
    scenario, sources = resolved({"world.objects": 2000, "social.graph": "empty_graph"})
    sources.graph = SimpleNamespace(number_of_edges=lambda: 1_999_000)
    assert 1.76 <= check_size(scenario, sources) / GB <= 2.2


@pytest.mark.parametrize("source", ["log", "trace", "swim", "waypoint", "relations", "synthetic"])
def test_the_links_that_are_told_are_about_those_of_the_run(tmp_path, source):
    rng, file = np.random.default_rng(0), tmp_path / "data.csv"
    pairs = enumerate(rng.integers(200, size=(3000, 2)).tolist())
    header, line, changes = {
        "log": ("time,user,object", "{0}0,u,{1}\n{0}5,u,2{2}", {"social.log": str(file)}),
        "trace": ("a,b,start,end", "{1},x{2},{0}0,{0}9", {"network.contacts": str(file)}),
        "relations": ("", "", {"social.relations": True}),
        "synthetic": ("", "", {}),
    }.get(source, ("", "", {"mobility.model": source}))
    file.write_text("\n".join([header, *(line.format(n, *pair) for n, pair in pairs)]))
    scenario, sources = resolved(changes | {"duration": 10})
    told = first_links(scenario, sources).ties + met_links(scenario, sources, 0, 0).ties
    (simulation := Simulation(build_world(scenario, sources))).run()
    assert 1 <= 2 * told / len(simulation.changes.topology.social_graph.strengths.items) <= 1.5


@pytest.mark.parametrize(
    "call", ["complete_graph", "complete_graph(3000)", "gnp_random_graph(p=0.9)"]
)
def test_a_dense_graph_is_refused_before_it_is_built(cgroup, monkeypatch, call):
    cgroup({"memory.max": GB})
    sizes, count = [], nx.Graph.number_of_edges
    monkeypatch.setattr(nx.Graph, "number_of_edges", lambda it: sizes.append(len(it)) or count(it))
    with pytest.raises(InputError, match=r"cgroup\) allows 1.00 GB. Lower the number of links"):
        check(load_scenario("default", {"world.objects": 3000, "social.graph": call}))
    assert max(sizes) <= 500


def test_a_graph_that_looks_dense_only_when_small_is_built(cgroup):
    cgroup({"memory.max": 6 * GB // 10})
    assert generators.generate("gnm_random_graph(m=130000)", 2000, 0).number_of_edges() == 130_000


def test_a_generator_that_cannot_be_tried_small_is_stopped(cgroup):
    cgroup({"memory.max": GB // 2})
    with pytest.raises(InputError, match=r"too large for the 0\.50 GB"):
        generators.generate("complete_multipartite_graph(3000, 3000)", 2, 0)


def test_a_large_graph_file_is_refused_before_it_is_parsed(cgroup, tmp_path):
    cgroup({"memory.max": GB // 2})
    (file := tmp_path / "graph.txt").write_text("?\n" * 100_000)
    with pytest.raises(InputError, match=r"Lower the number of links in .*graph\.txt"):
        check(load_scenario("default", {"social.graph": str(file)}))
