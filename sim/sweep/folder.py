"""Carries a sweep out in a folder, from wherever an earlier attempt stopped."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeAlias

from siotsim.core import folders, output
from siotsim.core.errors import InputError
from siotsim.core.paths import is_copy
from siotsim.sim.sweep.cells import Cell, CellChecker, cell_name, describe
from siotsim.sim.sweep.pool import Pool
from siotsim.sim.sweep.store import Store, open_store
from siotsim.sim.sweep.worker import code_version, differences

Progress: TypeAlias = Callable[[float], None] | None


@dataclass(frozen=True)
class Design:
    """Which runs make up a sweep: each cell's labels and fingerprint, and the replicates."""

    cells: list[tuple[dict[str, Any], str]]
    replicates: range

    @classmethod
    def of(cls, cells: Sequence[Cell], replicates: range) -> Self:
        """The design of these cells."""
        return cls([(cell.labels, cell.fingerprint) for cell in cells], replicates)

    @classmethod
    def read(cls, manifest: Mapping[str, Any]) -> Self:
        """The design that a manifest records."""
        try:
            cells = [(dict(labels), str(fingerprint)) for labels, fingerprint in manifest["cells"]]
            return cls(cells, range(*manifest["replicates"]))
        except (KeyError, TypeError, ValueError):
            raise InputError(f"The sweep's {output.MANIFEST} is damaged. Sweep anew.") from None

    @property
    def keys(self) -> list[str]:
        """The columns that tell the cells apart."""
        return list(self.cells[0][0])

    @property
    def size(self) -> int:
        """The number of runs."""
        return len(self.cells) * len(self.replicates)

    def by_name(self) -> dict[str, str]:
        """Each cell's fingerprint."""
        return {cell_name(labels): fingerprint for labels, fingerprint in self.cells}

    def covers(self, other: Self) -> bool:
        """Whether every run of `other` is one of its own."""
        enough = len(self.replicates) >= len(other.replicates)
        return enough and self.by_name().items() >= other.by_name().items()


def run_missing(
    checker: CellChecker,
    cells: Sequence[Cell],
    replicates: range,
    pool: Pool,
    store: Store,
    progress: Progress = None,
) -> int:
    """Run what `store` lacks, a whole replicate at a time. Gives how many runs it already had."""
    distinct = {cell.fingerprint: cell for cell in cells}
    total = len(distinct) * len(replicates)
    found = sum(store.has(cell, replicate) for cell in distinct for replicate in replicates)
    if found < total:
        pool.start(checker)
        tasks = (cell.task(replicate) for replicate in replicates for cell in distinct.values())
        missing = (task for task in tasks if not store.has(task.fingerprint, task.replicate))
        for done, (task, outcome) in enumerate(pool.run(missing), found + 1):
            checker.check_inputs()
            store.save(task.fingerprint, task.replicate, outcome)
            if progress:
                progress(done / total)
    return found


class SweepFolder:
    """A sweep and its folder."""

    def __init__(self, kind: str, checker: CellChecker, cells: Sequence[Cell]) -> None:
        self._kind, self._checker, self._cells = kind, checker, cells
        first = checker.base.replicate
        self.design = Design.of(cells, range(first, first + checker.base.sweep.replicates))
        self._kept = {cell.fingerprint for cell in cells}  # of the runs that are replaced

    @contextlib.contextmanager
    def claimed(
        self, out: str | Path | None, overwrite: bool, scenario_file: Iterable[str]
    ) -> Iterator[Path]:
        """Take a folder, and check what it holds. The sweep must run inside the block."""
        name = f"{self._checker.base.name[:40]}-{self._kind}"
        inputs = [*self._checker.files(), *scenario_file]
        with folders.claimed(out or self._earlier(name), name, True, inputs) as self.folder:
            self._resumes = self._carries_on(overwrite and out is not None)
            yield self.folder

    def run(self, pool: Pool, progress: Progress) -> int:
        """Run what is missing. Gives how many runs were found finished."""
        if not self._resumes:
            pool.start(self._checker)  # a wrong address must not cost the earlier results
        self._begin()
        with open_store(self.folder) as store:
            if not self._resumes:
                store.keep_only(self._kept)
            work = self._checker, self._cells, self.design.replicates
            return run_missing(*work, pool, store, progress)

    def _begin(self) -> None:
        checker, replicates = self._checker, self.design.replicates
        facts = {
            "name": checker.base.name,
            "finished": False,
            "code": code_version(),
            "basis": checker.basis(),
            "replicates": [replicates.start, replicates.stop],
            "cells": self.design.cells,
        }
        earlier = output.read_manifest(self.folder) if self._resumes else {}
        with folders.staged(self.folder) as scratch:
            # The saved scenario names the base's data, even where every cell has other data.
            output.keep_copies(scratch, {*checker.inputs, *checker.base.input_files()})
            files = sorted({*earlier.get("files", ()), *output.file_names(scratch)})
            facts |= {"files": files, "settings": earlier.get("settings", {})}
            output.write_manifest(scratch, self._kind, checker.inputs, **facts)

    def _earlier(self, name: str) -> Path | None:
        """The largest earlier sweep under results/ that this one extends."""
        sizes = {}
        for folder in folders.numbered_folders(name):
            with contextlib.suppress(InputError):
                manifest = output.read_manifest(folder)
                earlier = Design.read(manifest)
                if not self._conflict(manifest) and self.design.covers(earlier):
                    sizes[folder] = earlier.size
        return max(sizes, key=sizes.__getitem__, default=None)

    def _carries_on(self, overwrite: bool) -> bool:
        if not (self.folder / output.MANIFEST).exists():
            return False
        manifest = output.read_manifest(self.folder)
        conflict = self._conflict(manifest)
        if conflict and not overwrite:
            raise InputError(f"{self.folder} holds {conflict}. Add --overwrite, or change --out.")
        # A command with --overwrite that was interrupted must resume like any other.
        if overwrite and not conflict and manifest.get("finished"):
            self._kept = set()
            return False
        return not conflict

    def _conflict(self, manifest: Mapping[str, Any]) -> str:
        """What a folder holds, if this sweep cannot carry on from it."""
        if manifest.get("kind") != self._kind:
            return "the results of another command"
        if other := differences(manifest.get("code", {})):
            return f"runs of another version of the code ({other})"
        if manifest.get("basis") != self._checker.basis():
            return "runs of another scenario or seed"
        earlier = Design.read(manifest)
        if set(earlier.keys) != set(self.design.keys):
            return f"a sweep over other keys ({', '.join(earlier.keys)})"
        fingerprints = earlier.by_name()
        for labels, fingerprint in self.design.cells:
            if fingerprints.get(cell_name(labels), fingerprint) != fingerprint:
                return f"runs with other data, plug-ins or settings ({describe(labels)})"
        return ""


@contextlib.contextmanager
def adding_to(folder: Path, replace: bool, **facts: Any) -> Iterator[Path]:
    """Like `staged`, for a folder whose manifest stays, and learns of the new files and `facts`."""
    manifest = output.read_manifest(folder)
    with folders.staged(folder) as scratch:
        yield scratch
        kept = (name for name in manifest.get("files", ()) if not replace or is_copy(name))
        files = {*output.file_names(scratch), *kept}
        settings = manifest.get("settings", {}) | output.hash_settings(scratch)
        facts |= {"files": sorted(files), "settings": settings}
        output.write_json(scratch / output.MANIFEST, manifest | facts)
