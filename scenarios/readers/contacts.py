"""Contact traces: which objects could reach each other, and when."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from siotsim.core.arrays import Array
from siotsim.core.errors import InputError
from siotsim.core.in_memory import Source
from siotsim.scenarios.readers.connections import (
    ONE,
    UP_AND_DOWN,
    WHEN,
    connected_spans,
    without_messages,
)
from siotsim.scenarios.readers.files import one_file
from siotsim.scenarios.readers.konect import is_konect
from siotsim.scenarios.readers.layout import ID, NUMBER, PAIR, TIME, Layout, header_key
from siotsim.scenarios.readers.order import ids_in, places_in
from siotsim.scenarios.readers.sigcomm import PROXIMITY, is_sigcomm, proximity_file, sightings
from siotsim.scenarios.readers.table import EARLIEST, FLAG, Table, read_table

# Seconds that a sighting is taken to last: until its scanner would have looked again.
BADGE_SECONDS = 20.0
HAGGLE_SECONDS = 120.0
SIGCOMM_SECONDS = 145.0  # in the data, successive scans are 120 to 143 s apart
COPENHAGEN_SECONDS = 300.0
INSTANT_SECONDS = 1.0  # where the scanner is not known

_SPAN = {"start": "start_time begin", "end": "end_time stop"}
_LENGTH = "(^|_)(end|stop|duration|length|seconds)(_|$)"
_GROUP = r"[^,;|\t]*[A-Za-z][^,;|\t]*"
_PLAIN = Layout(PAIR | _SPAN, bare=(ID, ID, TIME, TIME))
_HAGGLE = Layout(PAIR | _SPAN | {"count": "", "gap": ""}, bare=(ID, ID, *[NUMBER] * 4))
_COPENHAGEN = Layout({"time": "timestamp", "user_a": "", "user_b": "", "rssi": ""})
_BADGES = Layout(WHEN | PAIR, bare=(TIME, ID, ID))
_BADGES_IN_GROUPS = Layout(WHEN | PAIR, bare=(TIME, ID, ID, _GROUP, _GROUP))
_LAYOUTS = _PLAIN, _HAGGLE, ONE, UP_AND_DOWN, PROXIMITY, _COPENHAGEN, _BADGES, _BADGES_IN_GROUPS


@dataclass(frozen=True)
class Trace:
    """Contact k joins `ids[a[k]]` and `ids[b[k]]`, with a < b, from `start[k]` to `end[k]`.

    Times are hours from the first contact. Contacts are sorted by start, and those of one pair
    neither overlap nor touch. `rows` is the number of rows in the file.
    """

    ids: list[str]
    a: Array
    b: Array
    start: Array
    end: Array
    rows: int


def read_contacts(path: Source) -> Trace:
    """Read a SocioPatterns, Copenhagen, Haggle, ONE or SIGCOMM trace, or a plain table."""
    file = proximity_file(path) if is_sigcomm(path) else one_file(path)
    text = file.text()
    if file.name.endswith(".arff"):  # as Weka saves it: the same rows, under a longer header
        text = re.sub(r"(?m)^@.*", "", text.replace("@data", ",".join(PROXIMITY.columns)))
    table = read_table(file, *_LAYOUTS, text=without_messages(text))
    if is_konect(file, text) and not table.headed:
        raise _needs_header(table, "KONECT's third column is no time", "a, b, count, time")
    cure = "Remove it, or name it state and fill it with up and down."
    table.refuse_unused(cure, FLAG if table.layout is _BADGES else "")
    ids, contacts = _contacts(table)
    contacts = contacts[contacts["a"] != contacts["b"]]
    if contacts.empty:
        raise InputError(f"{file} has no contact between two of its objects. Check its columns.")
    merged = _merge(contacts)
    start, end = ((merged[it] - merged["start"].min()).to_numpy() / 3600 for it in _SPAN)
    a, b = (merged[it].to_numpy(copy=True) for it in PAIR)
    return Trace(ids, a, b, start, end, len(table.cells))


def _contacts(table: Table) -> tuple[list[str], pd.DataFrame]:
    """The ids, and a row of a, b (as indices), start and end (in seconds) for each contact."""
    if table.layout is PROXIMITY:
        seen = sightings(table).rename(columns={"time": "start"})
        return _numbered(seen.assign(end=seen["start"] + SIGCOMM_SECONDS), table.ids("user_id"))
    if table.layout is _COPENHAGEN:
        return _scans(table)
    rows = pd.DataFrame({"a": table.ids("a"), "b": table.ids("b")})
    if "state" in table:
        ids, rows = _numbered(rows)
        return ids, _lasting(_merge(connected_spans(table, rows)), INSTANT_SECONDS)
    if "time" in table:
        time = table.seconds("time")
        _check_badges(table, time)
        return _numbered(rows.assign(start=time - BADGE_SECONDS, end=time))
    rows["start"], rows["end"] = table.span("start", "end")
    if not table.headed:
        _check_spans(table, rows)
    if table.layout is _PLAIN:
        return _numbered(_lasting(rows, INSTANT_SECONDS))
    scanners = rows["a"]  # an outside device is seen, but never sees
    return _numbered(_lasting(rows[rows["b"].isin(scanners.unique())], HAGGLE_SECONDS), scanners)


def _scans(table: Table) -> tuple[list[str], pd.DataFrame]:
    """Copenhagen's scans, where -1 is one that found nothing, and -2 an outside device."""
    scanners, start = table.ids("user_a"), table.seconds("time")
    found = ~table.cells["user_b"].str.fullmatch(r"[-−][12](\.0)?")
    seen = replace(table, cells=table.cells[found]).ids("user_b")
    if scanners.str.isdigit().all():
        table.refuse(~seen.str.isdigit(), "user_b", "is not a user's number, -1 or -2. Correct it.")
    rows = pd.DataFrame({"a": scanners[found], "b": seen, "start": start[found]})
    return _numbered(rows.assign(end=rows["start"] + COPENHAGEN_SECONDS), scanners)


def _numbered(rows: pd.DataFrame, *others: pd.Series) -> tuple[list[str], pd.DataFrame]:
    ids = ids_in(rows["a"], rows["b"], *others)
    a, b = places_in(ids, rows["a"]), places_in(ids, rows["b"])
    return ids, rows.assign(a=np.minimum(a, b), b=np.maximum(a, b))


def _lasting(rows: pd.DataFrame, seconds: float) -> pd.DataFrame:
    return rows.assign(end=rows["end"].where(rows["end"] > rows["start"], rows["start"] + seconds))


def _check_badges(table: Table, time: pd.Series) -> None:
    """Refuse tables that resemble `t i j` but mean something else."""
    if lengths := [it for it in table.unused if re.search(_LENGTH, header_key(it))]:
        raise InputError(
            f"{table.file}, line {table.start.line + 1}: a table with the columns time and "
            f"{lengths[0]} is not a known trace. Give it the columns a, b, start, end."
        )
    if table.headed:
        return
    steps = np.diff(np.unique(time))
    ticking = len(time) == 1 or np.sum(steps % BADGE_SECONDS == 0) > len(steps) / 2
    last = pd.to_numeric(table.cells["b"], "coerce")
    if not ticking or time.max() < EARLIEST < last.min():
        raise _needs_header(
            table,
            "the first column does not hold SocioPatterns' times, which go in steps of 20 s",
            "a, b, time. If this is one Haggle device's file, put its id before each row, "
            "under a, b, start, end",
        )


def _check_spans(table: Table, rows: pd.DataFrame) -> None:
    """Refuse tables with no header that resemble `a b start end` but mean something else."""
    constant = rows["start"].nunique() == 1 and rows.duplicated(["a", "b"]).any()
    if constant or rows["start"].max() < EARLIEST < rows["end"].min():
        raise _needs_header(table, "the third column looks like weights", "a, b, count, time")
    if table.layout is _HAGGLE:
        problem = "is not Haggle's count of meetings. Add a header, such as a, b, start, end, x, y."
        table.refuse(~table.cells["count"].str.fullmatch(r"[0-9]+(\.0)?"), "count", problem)


def _needs_header(table: Table, sign: str, names: str) -> InputError:
    return InputError(
        f"{table.file}, line {table.start.line + 1}: there is no header, and {sign}. "
        f"Add a header that names the columns, such as {names}."
    )


def _merge(contacts: pd.DataFrame) -> pd.DataFrame:
    """Join each pair's contacts that overlap or touch."""
    rows = contacts.sort_values(["a", "b", "start"])
    pair = [rows["a"], rows["b"]]
    reach = rows["end"].groupby(pair).cummax().groupby(pair).shift()
    runs = rows.groupby((~(rows["start"] <= reach)).cumsum())
    merged = runs.agg({"a": "first", "b": "first", "start": "first", "end": "max"})
    return merged.sort_values(["start", "a", "b"], ignore_index=True)


def lingering(trace: Trace, hours: float) -> Trace:
    """The trace, if every contact lasted so much longer."""
    longer = pd.DataFrame(
        {"a": trace.a, "b": trace.b, "start": trace.start, "end": trace.end + hours}
    )
    return replace(trace, **{name: each.to_numpy() for name, each in _merge(longer).items()})
