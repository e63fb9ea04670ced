"""The files of a result: its manifest, and tables that a spreadsheet can open safely."""

import functools
import hashlib
import importlib.metadata
import io
import json
import math
import platform
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import pandas as pd

from siotsim.core.errors import InputError
from siotsim.core.paths import InMemory, in_results, is_copy

FORMAT_VERSION = 2
MANIFEST, REPORT = "manifest.json", "report.html"
_PACKAGES = ("siotsim", "simpy", "numpy", "numba", "scipy", "networkx", "pandas", "pyarrow")
_FORMULA = r"^('*[=+\-@\t\r])"


def write_manifest(
    scratch: Path, kind: str, inputs: Iterable[str | Path] = (), **facts: Any
) -> None:
    """Record what made the files now in `scratch`, which `staged` gave. Write it after them."""
    inputs = list(inputs)
    keep_copies(scratch, inputs)
    manifest = {
        "format_version": FORMAT_VERSION,
        "kind": kind,
        "versions": versions(),
        "inputs": {in_results(path, scratch.parent): hash_input(path) for path in inputs},
        "files": file_names(scratch),
        "settings": hash_settings(scratch),
    }
    write_json(scratch / MANIFEST, manifest | facts)


def keep_copies(scratch: Path, inputs: Iterable[str | Path]) -> None:
    """Write into `scratch` those of `inputs` that came from a frame or a graph."""
    for path in filter(is_copy, inputs):
        (copy := scratch / in_results(path, scratch)).parent.mkdir(exist_ok=True)
        copy.write_bytes(path.content if isinstance(path, InMemory) else Path(path).read_bytes())


def file_names(folder: Path) -> list[str]:
    """Every file under `folder`, as a manifest lists it."""
    return sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()
    )


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest of a result folder that this version can read."""
    try:
        manifest = dict(json.loads((folder / MANIFEST).read_bytes()))
        newer = manifest["format_version"] > FORMAT_VERSION
    except (OSError, ValueError, TypeError, KeyError):
        raise InputError(
            f"{folder} has no readable {MANIFEST}. Give a folder that siotsim wrote."
        ) from None
    if newer:
        raise InputError(f"{folder} was written by a newer siotsim. Upgrade to read it.")
    return manifest


def versions() -> dict[str, str]:
    """The versions of Python and of the packages that shape results."""
    packages = {name: importlib.metadata.version(name) for name in _PACKAGES}
    return {"python": platform.python_version()} | packages


def hash_input(path: str | Path) -> str:
    """The SHA-256 of a file, or of the names and hashes of the files in a folder."""
    if isinstance(path, InMemory):
        return hashlib.sha256(path.content).hexdigest()
    if (path := Path(path)).is_dir():
        parts = (f"{part.name} {hash_input(part)}\n" for part in sorted(path.iterdir()))
        return hashlib.sha256("".join(parts).encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_settings(folder: Path) -> dict[str, str]:
    """The hashes of a folder's TOML files, which are the results that users edit."""
    return {path.name: hash_input(path) for path in sorted(folder.glob("*.toml"))}


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    """Write JSON in which a missing number at the top level is null."""
    clean = {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in data.items()}
    path.write_bytes(json.dumps(clean, indent=2, allow_nan=False, default=int).encode() + b"\n")


def write_csv(path: Path, frame: pd.DataFrame) -> None:
    """Write a table. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    _rewritten(frame, _FORMULA, r"'\1").to_csv(path, index=False, lineterminator="\n")


def read_csv(file: Path | IO[bytes], text: Iterable[str] = ()) -> pd.DataFrame:
    """Read back what `write_csv` wrote. The columns named in `text` stay text."""
    content = file.read_bytes() if isinstance(file, Path) else file.read()
    parse = functools.partial(pd.read_csv, keep_default_na=False, na_values=[""])
    frame = parse(io.BytesIO(content), dtype=dict.fromkeys(text, str))
    floats = frame.select_dtypes(float).columns  # pandas before 3.1 loses their last digit
    frame[floats] = parse(io.BytesIO(content), usecols=floats, dtype=object).astype(float)
    return _rewritten(frame, f"^'{_FORMULA[1:]}", r"\1")


def _rewritten(frame: pd.DataFrame, pattern: str, replacement: str) -> pd.DataFrame:
    """Like `frame.replace`, which on pandas 2 warns, and changes the types of columns."""
    replace = functools.partial(re.compile(pattern).sub, replacement)

    def rewrite(cell: object) -> object:
        return replace(cell) if isinstance(cell, str) else cell

    frame = frame.rename(columns=rewrite)
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        kind = object if column.dtype == "category" else column.dtype
        frame[name] = pd.Series(map(rewrite, column), column.index, kind)
    return frame
