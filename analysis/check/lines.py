"""Finds the line of a user's code at which it breaks the contract."""

import ast
import contextlib
import io
import pickle
import re
import sys
from pathlib import Path
from types import FrameType, FunctionType, ModuleType
from typing import Any

from siotsim.agents.me import Me
from siotsim.core.compiler import FromPython
from siotsim.core.errors import InputError
from siotsim.sim.drivers.runner import Runner

# The panel calls these too, so a change in one would let measuring alter the run.
_ONLY_LOOK = {"assess", "assess_all", "prepare", "recommenders", "credibility", "forge"}
_ONLY_LOOK |= {"score", "quality", "distort"}


class ChangeWatcher:
    """A block in which a method that may only look is refused if it changes its instance."""

    def __init__(self, files: list[str]) -> None:
        self._files, self._fault = set(files), ""
        self._call: FrameType | None = None

    def __enter__(self) -> None:
        self._before = sys.gettrace()
        sys.settrace(self._enter)

    def __exit__(self, *_: object) -> None:
        sys.settrace(self._before)
        if self._fault:
            raise InputError(
                f"{self._fault} changes its object's state. It may only look, since the panel "
                "calls it too. Move the change to learn, observe or tick."
            )

    def _enter(self, frame: FrameType, *_: Any) -> Any:
        code = frame.f_code
        if self._call or code.co_filename not in self._files or code.co_name not in _ONLY_LOOK:
            return None
        self._call, self._line = frame, frame.f_lineno
        self._agent = frame.f_locals.get(code.co_varnames[0])
        self._state = _state(self._agent)
        # To compare after every line is slow, so that waits until a whole call has made a change.
        frame.f_trace_lines = bool(self._fault)
        return self._step

    def _step(self, frame: FrameType, event: str, _: Any) -> Any:
        if (state := _state(self._agent)) != self._state:
            method = f"{type(self._agent).__name__}.{frame.f_code.co_name}"
            self._fault = f"{frame.f_code.co_filename}, line {self._line}: {method}"
            if frame.f_trace_lines:
                self._files = set()
                return None
        self._state, self._line = state, frame.f_lineno
        self._call = None if event == "return" else frame
        return self._step


class _StatePickler(pickle.Pickler):
    def persistent_id(self, thing: Any) -> int | None:
        is_outside = isinstance(thing, Me | FromPython | Runner | type | FunctionType | ModuleType)
        return id(thing) if is_outside else None


def _state(agent: Any) -> bytes:
    """Its attributes, as far as they can be read. An open file, for one, cannot."""
    stream = io.BytesIO()
    for value in getattr(agent, "__dict__", {}).items():
        with contextlib.suppress(TypeError, pickle.PicklingError):
            _StatePickler(stream).dump(value)
    return stream.getvalue()


def line_with_chance(files: list[str], cls: str) -> str:
    """The first line, in the class if possible, that seems to call for chance or the time."""
    for file in filter(lambda name: name.endswith(".py"), files):
        tree = ast.parse(Path(file).read_bytes())
        own = [each for each in tree.body if getattr(each, "name", "") == cls]
        calls = (n for part in (*own, tree) for n in ast.walk(part) if isinstance(n, ast.Call))
        for call in calls:
            name, text = ast.unparse(call.func), ast.unparse(call)
            is_seeded = re.search(r"\b(me|server)\.random\b", text)
            if (
                re.search(r"random|rand[in]|rng|secrets|uuid|\btime\b", name, re.I)
                and not is_seeded
            ):
                return f"{file}, line {call.lineno}: {name}"
    return ""
