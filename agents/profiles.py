"""Who each identity says that it is: its community, class, interests, relations and the like."""

from typing import Literal, TypeAlias, get_args

import numpy as np

from siotsim.agents.view import NOBODY
from siotsim.core.arrays import Array, Record, fields, table
from siotsim.core.native import Shared
from siotsim.core.rows import Rows

Relation: TypeAlias = Literal["ownership", "co_location", "co_work", "social", "parental"]
RELATIONS: tuple[Relation, ...] = get_args(Relation)
USUAL = ("community", "class")  # every world has these two attributes, and they come first
# `code` numbers the attribute's values from 0, with -1 for a blank. `text` is a hash.
CELL = fields(code=int, number=float, text=int)
RELATED = fields(identity=np.int32, kind=np.int32)
CLOCK_LAG = 1e-9  # hours by which SimPy's clock may lag behind a time that was waited for


class Profiles(Shared):
    """Machine code handles text slowly, so names and values go by their hashes."""

    names: Array
    is_text: Array  # by attribute. The two USUAL ones count as numbered.
    cells: Array  # by identity and attribute
    interests: Rows  # sorted
    relations: Rows
    joins: Array
    request: Record

    def known(self, identity: int) -> int:
        """One that has not joined yet is as unknown as one that never will."""
        exists = 0 <= identity < len(self.joins)
        if not exists or self.joins[identity] > self.request.now + CLOCK_LAG:
            raise KeyError("there is no such identity just now")
        return identity

    def column(self, name: int) -> int:
        for column in range(len(self.names)):
            if self.names[column] == name:
                return column
        raise KeyError("no such attribute: add it to world.table, or to world.attributes")

    def code(self, identity: int, column: int) -> int:
        return int(self.cells[self.known(identity), column].code)

    def number(self, identity: int, name: int) -> float:
        return float(self.cells[self.known(identity), self.numeric_column(name)].number)

    def numeric_column(self, name: int) -> int:
        if self.is_text[self.column(name)]:
            raise TypeError("not every cell of this attribute is a number: use me.has or me.shares")
        return self.column(name)

    def shares(self, one: int, other: int, column: int) -> bool:
        code = self.code(other, column)
        return code >= 0 and code == self.cells[one, column].code

    def has(self, identity: int, name: int, text: int) -> bool:
        return bool(self.cells[self.known(identity), self.column(name)].text == text)

    def common_interests(self, one: int, other: int) -> int:
        starts, items, common = self.interests.starts, self.interests.items, 0
        mine, theirs = starts[one], starts[self.known(other)]
        while mine < starts[one + 1] and theirs < starts[other + 1]:
            gap = items[mine] - items[theirs]
            common, mine, theirs = common + (gap == 0), mine + (gap <= 0), theirs + (gap >= 0)
        return common

    def relation(self, one: int, other: int) -> int:
        """A place in RELATIONS, or NOBODY."""
        self.known(other)
        for place in range(self.relations.starts[one], self.relations.starts[one + 1]):
            if self.relations.items[place].identity == other:
                return int(self.relations.items[place].kind)
        return NOBODY


def blank_profiles(identities: int, request: Record) -> Profiles:
    """All are of one community and one class, with no interests and no relations."""
    starts = np.zeros(identities + 1, np.int64)
    return Profiles(
        names=np.array([hash(name) for name in USUAL]),
        is_text=np.zeros(len(USUAL), bool),
        cells=table(CELL, text=np.full((identities, len(USUAL)), hash("0"))),
        interests=Rows(starts, np.zeros(0, np.int64)),
        relations=Rows(starts, np.zeros(0, RELATED)),
        joins=np.zeros((identities, 2))[:, 0],  # a column, as in a run, so one compilation serves
        request=request,
    )
