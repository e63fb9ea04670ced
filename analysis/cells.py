"""The cells of a table that people read, be it on a page, in LaTeX or in a terminal."""

import math
import numbers
from dataclasses import dataclass
from typing import Any

import pandas as pd

from siotsim.analysis.statistics import Estimate

MARKS = (
    "The best is bold. Underlined ones tie with it: a paired t-test, corrected for "
    "the number of comparisons, does not set them apart at the 5% level. A tie may only mean "
    "that there is too little data."
)
PAPER_NOTE = (
    "Means ± half their 95% intervals. The best is bold, and those that corrected paired tests do "
    "not set apart from it are underlined."
)
TEXT_MARKS = "* is the best, and = ties with it (corrected paired t-tests, at the 5% level)."
_SIGNS = {"best": "*", "tied": "="}


@dataclass(frozen=True)
class Marked:
    """A cell that is the "best" of its kind, or "tied" with the best."""

    text: str
    verdict: str

    def __str__(self) -> str:
        return self.text + _SIGNS[self.verdict]


def marked(text: str, verdict: str) -> Marked | str:
    """The cell, with its mark if it has earned one."""
    return Marked(text, verdict) if verdict in _SIGNS else text


def cell(value: Any) -> str:
    """A value as a table shows it, without its mark. A missing one is a dash, never a zero."""
    if isinstance(value, Marked):
        return value.text
    if pd.isna(value) is True:
        return "–"
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        return str(value)
    whole = isinstance(value, numbers.Integral) or abs(float(value)) >= 1000
    return f"{float(value):,.{0 if whole else 3}f}"


def plus_minus(found: Estimate, runs: int = 0) -> str:
    """A mean and half its interval. It says so if fewer than all the `runs` have a value."""
    if not found.n:
        return "–"
    digits = 0 if abs(found.mean) >= 1000 else 1 if abs(found.mean) >= 10 else 3
    if 0 < (half := found.high - found.mean) < 0.0005 and abs(found.mean) < 0.1:
        digits = 4
    spread = "" if math.isnan(half) else f" ± {half:,.{digits}f}"
    partial = f" ({found.n} of {runs})" if found.n < runs else ""
    return f"{found.mean:z,.{digits}f}{spread}{partial}"
