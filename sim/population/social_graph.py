"""Friend lists and social strengths, by identity, and how they show in a view."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from siotsim.agents.view import NOBODY, View
from siotsim.core.arrays import Array, fields, table
from siotsim.core.compiler import bind, kernel, prefetch
from siotsim.core.rows import Rows, each_item, row, rows_by
from siotsim.core.streams import Key, branch, uniform
from siotsim.scenarios.world.ties import Ties
from siotsim.sim.network.reach import NEVER, Reach, in_reach_until
from siotsim.sim.population.identities import Population

_TIE = fields(identity=np.int32, common_friends=np.int32, value=float)


class SocialGraph(NamedTuple):
    """Each of the rows belongs to an identity."""

    circles: Rows  # itself, and those that it lists as its friends, truly or not
    friends: Rows  # those that it lists or that list it
    advisers: Rows  # those of its friends whose opinions it can get
    is_ranked: bool  # whether those two have their similarities, and come the most similar first
    strengths: Rows
    rng_key: Key  # it orders friends that are equally similar
    in_circle: Array  # scratch: all zero between uses


def new_social_graph(
    population: Population, ties: Ties, now: float, rng_key: Key, by_server: bool, ranked: bool
) -> SocialGraph:
    """The graph at one moment. These `ties` are between identities, and sorted by pair."""
    count, friendships = len(population.identities), np.flatnonzero(ties.friends)
    real = _both_ways(ties.a[friendships], ties.b[friendships], ties.strength[friendships], count)
    listed, friends = _as_claimed(population, real, now)
    members = np.insert(listed.items["identity"], listed.starts[:-1], np.arange(count))
    graph = SocialGraph(
        circles=Rows(listed.starts + np.arange(count + 1), members.view(np.uint32)),
        friends=friends,
        advisers=friends,
        is_ranked=False,
        strengths=_both_ways(*ties[:3], count),
        rng_key=rng_key,
        in_circle=np.zeros(count, np.uint8),
    )
    friends = ranked_friends(graph) if ranked else friends
    advisers = _advisers(population, friends, by_server)
    return graph._replace(friends=friends, advisers=advisers, is_ranked=ranked)


def ranked_friends(graph: SocialGraph) -> Rows:
    """Everyone's friends with their similarities, the most similar first."""
    if graph.is_ranked:
        return graph.friends
    ranks = np.zeros(len(graph.friends.items), np.int64)
    bind(_compare_friends, graph, ranks)()
    return graph.friends._replace(items=graph.friends.items.take(np.argsort(ranks, kind="stable")))


def _as_claimed(population: Population, real: Rows, now: float) -> tuple[Rows, Rows]:
    """Whom each identity lists as its friends; and those, with the ones that list it."""
    identities, identity = population.identities, population.objects["identity"]
    count, is_first = len(identities), identity[identities["obj"]] == np.arange(len(identities))
    # An identity made for the attack is forged from the first.
    started = population.objects["start"][identities["obj"]] <= now
    forging = (identities["forges"] != NOBODY) & (started | ~is_first)
    shown = np.where(forging, identities["forges"], identities["shows"])
    if not len(owners := np.flatnonzero((shown != NOBODY) & (forging | ~is_first))):
        return real, real
    shape, ones = (count, count), np.ones(len(real.items))
    true = sparse.csr_array((ones, real.items["identity"], real.starts), shape)
    copies = sparse.csr_array((np.ones(len(owners)), (owners, identity[shown[owners]])), shape)
    # A forger lists its victim too, and hides its own friends.
    listed = sparse.csr_array(true * ~forging[:, None] + copies @ true + copies * forging[:, None])
    listed = listed - sparse.diags_array(listed.diagonal())
    return _rows(listed), _rows(listed + listed.T)


def _advisers(population: Population, friends: Rows, by_server: bool) -> Rows:
    """Only requesters have opinions, and a fog server has only those of its own objects."""
    objects = population.objects
    if objects["requests"].all() and not (by_server and objects["server"].any()):
        return friends
    objects = objects[population.identities["obj"]]
    owners, items = each_item(friends, np.arange(len(objects)))
    theirs = objects[items["identity"]]
    kept = theirs["requests"] & ((theirs["server"] == objects["server"][owners]) | (not by_server))
    return rows_by(owners[kept], items[kept], len(objects))


def _rows(matrix: sparse.csr_array) -> Rows:
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return Rows(matrix.indptr.astype(np.int64), table(_TIE, identity=matrix.indices))


def _both_ways(a: Array, b: Array, values: Array, count: int) -> Rows:
    """Each pair in the rows of both its ends. Sorted pairs give sorted rows."""
    rows = Rows(np.zeros(count + 2, np.int64), np.empty(2 * len(a), _TIE))
    bind(_deal, a, b, values, rows)()
    return rows._replace(starts=rows.starts[:-1])


@kernel
def _deal(a: Array, b: Array, values: Array, rows: Rows) -> None:
    starts = rows.starts  # two places late while they are counted, and one while they are filled
    for pair in range(len(a)):
        starts[np.uint32(a[pair] + 2)] += 1
        starts[np.uint32(b[pair] + 2)] += 1
    for owner in range(2, len(starts)):
        starts[owner] += starts[owner - 1]
    for pair in range(len(a)):
        for owner, other in ((a[pair], b[pair]), (b[pair], a[pair])):
            tie = rows.items[np.uint64(starts[np.uint32(owner + 1)])]
            tie.identity, tie.value = other, values[pair]
            starts[np.uint32(owner + 1)] += 1


@kernel
def _compare_friends(social_graph: SocialGraph, ranks: Array) -> None:
    """Fill in each friend's similarity, and a rank that sorts by owner first."""
    for owner in range(len(social_graph.in_circle)):
        _mark_circle(social_graph, owner, 1)
        for place in range(
            social_graph.friends.starts[owner], social_graph.friends.starts[owner + 1]
        ):
            friend = social_graph.friends.items[place]
            friend.value, friend.common_friends = _jaccard(social_graph, owner, friend.identity)
            ranks[place] = owner << 40 | _rank(social_graph, owner, friend.identity, friend.value)
        _mark_circle(social_graph, owner, 0)


@kernel
def _rank(social_graph: SocialGraph, owner: int, friend: int, similarity: float) -> int:
    """The lowest comes first: by similarity, then by chance."""
    coin = int(uniform(branch(social_graph.rng_key, owner), friend) * 2**14)
    return int((1 - similarity) * 2**26) << 14 | coin


@kernel
def _mark_circle(social_graph: SocialGraph, owner: int, mark: int) -> None:
    for member in row(social_graph.circles, owner):
        social_graph.in_circle[member] = mark


@kernel
def _jaccard(social_graph: SocialGraph, owner: int, other: int) -> tuple[float, int]:
    """TASS eq. 9, and the number of common friends. The owner's circle must be marked."""
    circle, overlap, themselves = (
        row(social_graph.circles, other),
        0,
        int(social_graph.in_circle[other]),
    )
    for place in range(len(circle)):
        overlap += social_graph.in_circle[circle[place]]
        themselves += circle[place] == owner
    union = len(row(social_graph.circles, owner)) + len(circle) - overlap
    return overlap / union, overlap - themselves


@kernel
def compare(social_graph: SocialGraph, question: int, owner: int, other: int) -> float:
    """The answer to SIMILARITY or one of its fellows, for any two identities."""
    _mark_circle(social_graph, owner, 1)
    similarity, common = _jaccard(social_graph, owner, other)
    is_friend, strength = social_graph.in_circle[other], 0.0
    _mark_circle(social_graph, owner, 0)
    for tie in row(social_graph.strengths, owner):
        strength = tie.value if tie.identity == other else strength
    friends = len(row(social_graph.circles, owner)) - 1
    return float((similarity, strength, float(common), float(is_friend), float(friends))[question])


@kernel
def introduce(social_graph: SocialGraph, view: View) -> None:
    """Fill in how the trustor stands to each candidate."""
    trustor = view.request.trustor
    prefetch(row(social_graph.strengths, trustor))
    prefetch(row(social_graph.advisers, trustor))
    for index in range(view.request.candidates):
        prefetch(row(social_graph.circles, view.candidates[index].identity))
    view.request.introduced = True
    view.request.friend_count = len(row(social_graph.circles, trustor)) - 1
    _mark_circle(social_graph, trustor, 1)
    for index in range(view.request.candidates):
        candidate = view.candidates[index]
        candidate.friend = social_graph.in_circle[candidate.identity]
        candidate.similarity, candidate.common_friends = _jaccard(
            social_graph, trustor, candidate.identity
        )
    _mark_circle(social_graph, trustor, 0)
    for tie in row(social_graph.strengths, trustor):
        index = view.row_of[tie.identity]
        while index != NOBODY:
            view.candidates[index].strength = tie.value
            index = view.candidates[index].twin


@kernel
def introduce_recommenders(social_graph: SocialGraph, view: View, first: int) -> None:
    """Fill in how the trustor stands to its recommenders from column `first` on."""
    _mark_circle(social_graph, view.request.trustor, 1)
    for column in range(first, view.request.recommenders):
        peer = view.recommenders[column]
        peer.similarity, peer.common_friends = _jaccard(
            social_graph, view.request.trustor, peer.identity
        )
    _mark_circle(social_graph, view.request.trustor, 0)


@kernel
def list_friends(social_graph: SocialGraph, reach: Reach, by_server: bool, view: View) -> None:
    """Fill in the friends that the trustor can hear from. A server speaks for absent ones too."""
    request, is_ranked = view.request, social_graph.is_ranked
    request.friends = 0
    if not is_ranked:
        _mark_circle(social_graph, request.trustor, 1)
    for friend in row(social_graph.advisers, request.trustor):
        if request.friends == len(view.friends) and is_ranked:
            break
        if by_server:
            heard = reach.identities[friend.identity].joins <= request.now
        else:
            heard = in_reach_until(reach, friend.identity) != NEVER
        if heard:
            place, similarity, common = request.friends, friend.value, friend.common_friends
            if not is_ranked:
                similarity, common = _jaccard(social_graph, request.trustor, friend.identity)
                place = _make_room(social_graph, view, friend.identity, similarity)
            if place < len(view.friends):
                peer = view.friends[place]
                peer.identity, peer.similarity = friend.identity, similarity
                peer.common_friends = common
            request.friends = min(request.friends + 1, len(view.friends))
    if not is_ranked:
        _mark_circle(social_graph, request.trustor, 0)


@kernel
def _make_room(social_graph: SocialGraph, view: View, friend: int, similarity: float) -> int:
    """A friend's place by rank among those listed so far. The ones after it move down."""
    trustor, place = view.request.trustor, int(view.request.friends)
    rank = _rank(social_graph, trustor, friend, similarity)
    while place:
        before = view.friends[place - 1]
        if _rank(social_graph, trustor, before.identity, before.similarity) <= rank:
            break
        if place < len(view.friends):
            view.friends[place] = before
        place -= 1
    return place
