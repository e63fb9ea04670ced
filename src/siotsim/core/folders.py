"""Output folders: one command at a time, nothing lost, and files that are whole or absent."""

import contextlib
import itertools
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import filelock

from siotsim.core.errors import InputError
from siotsim.core.output import MANIFEST, file_names, hash_input, read_manifest
from siotsim.core.paths import COPIES, is_copy

RESULTS = Path("results")
# What a command keeps in its folder while it works, and leaves there if it is killed.
_LOCK, _PARTIAL, _COMPLETE, UNFINISHED = ".siotsim.lock", ".partial-", ".complete", ".unfinished-"


class _InUseError(InputError):
    pass


@contextlib.contextmanager
def claimed(
    out: str | Path | None,
    name: str,
    overwrite: bool = False,
    inputs: Iterable[str | Path] = (),
    resumes: str = "",
) -> Iterator[Path]:
    """The folder for a command's results, which no other can take. Enter it before any work.

    With no `out`, it is the one under results/ that has the file `resumes`, or else a new one.
    """
    if out is None:
        with _numbered(name, resumes) as folder:
            yield folder
        return
    with held(folder := Path(out)):
        if (folder / MANIFEST).exists():
            if not overwrite:
                raise InputError(
                    f"{folder} already holds results. Add --overwrite, or change --out."
                )
            _protect(folder, inputs)
        elif [entry for entry in _contents(folder) if not entry.startswith(UNFINISHED)]:
            raise InputError(
                f"{folder} is not empty, and holds no results of siotsim that --overwrite "
                "could replace. Give --out a new or empty folder."
            )
        yield folder


def check_folder(out: str | Path | None, overwrite: bool, inputs: Iterable[str | Path]) -> None:
    """Refuse at once an `out` that could not be claimed for results that are saved later."""
    if out is not None:
        with claimed(out, "", overwrite, inputs):
            pass


def numbered_folders(name: str) -> list[Path]:
    """The folders under results/ that go by this name."""
    return sorted(RESULTS.glob(f"{_stem(name)}-[0-9]*"))


@contextlib.contextmanager
def held(folder: Path) -> Iterator[None]:
    """Lock a folder, and clear up after a killed command. One that is made in vain goes again."""
    made = list(itertools.takewhile(lambda path: not path.exists(), (folder, *folder.parents)))
    lock = filelock.FileLock(folder / _LOCK)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=0)
    except filelock.Timeout:
        raise _InUseError(
            f"Another command is writing to {folder}. Wait for it, or change --out."
        ) from None
    except OSError as error:
        problem = "it is a file" if folder.is_file() else error.strerror
        raise InputError(f"Cannot write to {folder}: {problem}. Give --out a folder.") from None
    try:
        for scratch in folder.glob(f"{_PARTIAL}*"):
            shutil.rmtree(scratch, ignore_errors=True)
        if (folder / _COMPLETE / MANIFEST).exists():
            _move_in(folder)
        yield
    finally:
        with contextlib.suppress(OSError):  # Windows removes it on release
            (folder / _LOCK).unlink()
        lock.release()
        with contextlib.suppress(OSError):
            for path in made:
                path.rmdir()


@contextlib.contextmanager
def staged(folder: Path) -> Iterator[Path]:
    """A scratch folder whose files move into the held `folder` if the block ends well.

    Earlier results go unless the new manifest lists them. Files that the user added stay.
    """
    scratch = Path(tempfile.mkdtemp(prefix=_PARTIAL, dir=folder))
    try:
        yield scratch
        if own := _users_files(folder, file_names(scratch)):
            aside = scratch.rename(f"{folder.resolve()}-{scratch.name.removeprefix(_PARTIAL)}")
            raise InputError(
                f"{own[0]} is your own file, so the results that would replace it are in {aside}."
            )
        shutil.rmtree(folder / _COMPLETE, ignore_errors=True)
        scratch.rename(folder / _COMPLETE)
        _move_in(folder)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def check_room(folder: Path, names: Iterable[str]) -> None:
    """Refuse, before any work, what `staged` would refuse after it."""
    if own := _users_files(folder, names):
        raise InputError(
            f"{own[0]} is your own file, and the results have one of that name. "
            "Move it, or change --out."
        )


@contextlib.contextmanager
def _numbered(name: str, resumes: str) -> Iterator[Path]:
    begun = [folder for folder in numbered_folders(name) if resumes and (folder / resumes).exists()]
    fresh = (RESULTS / f"{_stem(name)}-{number}" for number in itertools.count(1))

    def is_free(folder: Path) -> bool:
        others = [each for each in _contents(folder) if not (resumes and each.startswith(resumes))]
        return not others and not folder.is_file()

    for folder in filter(is_free, itertools.chain(begun, fresh)):
        with contextlib.ExitStack() as stack:
            try:
                stack.enter_context(held(folder))
            except _InUseError:
                continue
            if is_free(folder):  # another command may have finished there just now
                yield folder
                return


def _stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "-", name).strip("-")[:60] or "run"


def _contents(folder: Path) -> list[str]:
    names = (path.name for path in folder.glob("*"))
    return [name for name in names if not name.startswith((_LOCK, _PARTIAL, _COMPLETE))]


def _results(folder: Path) -> set[str]:
    """The files in `folder` that siotsim wrote. A scenario that was edited since is the user's."""
    if not (folder / MANIFEST).exists():
        return set()
    manifest = read_manifest(folder)
    written = {MANIFEST, *manifest.get("files", ())} & set(file_names(folder))
    hashes = manifest.get("settings", {})
    return {it for it in written if it not in hashes or hashes[it] == hash_input(folder / it)}


def _users_files(folder: Path, names: Iterable[str]) -> list[Path]:
    others = sorted(set(names) - _results(folder))
    return [folder / name for name in others if (folder / name).exists()]


def _protect(folder: Path, inputs: Iterable[str | Path]) -> None:
    replaced = [(folder / name).resolve() for name in _results(folder)]
    for path in itertools.filterfalse(is_copy, inputs):  # the new results keep those too
        if any(file.is_relative_to(Path(path).resolve()) for file in replaced):
            raise InputError(
                f"This command reads {path}, which its results would replace. "
                "Copy it out of the folder, or change --out."
            )


def _move_in(folder: Path) -> None:
    """This can be repeated from the start, if it is killed half way."""
    complete = folder / _COMPLETE
    for name in _results(folder) - {MANIFEST, *read_manifest(complete)["files"]}:
        (folder / name).unlink()
    # The manifest goes last, so a folder that has one is whole.
    (folder / MANIFEST).unlink(missing_ok=True)
    for name in sorted(file_names(complete), key=MANIFEST.__eq__):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (complete / name).replace(folder / name)
    shutil.rmtree(complete)
    with contextlib.suppress(OSError):  # unless the new results have copies too
        (folder / COPIES).rmdir()
