"""What the lab's controls stand for, and where each lesson starts."""

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from siotsim.agents.attacks.tactics import KINDS, NEEDED_BY
from siotsim.scenarios.config.loading import MOST_BYTES, load_scenario
from siotsim.scenarios.config.schema import Scenario
from siotsim.scenarios.config.trust import MODEL_NAMES


@dataclass(frozen=True)
class Setting:
    """One side of the lab: the classroom scenario, with these keys changed."""

    share: float = 0.2
    kinds: Sequence[str] = KINDS[:3]
    period: float = 50
    model: str = "tass"
    gamma: float | str = "adaptive"
    trust_weight: float = 0.8
    decay: float = 0.03
    recommenders: int = 5

    def scenario(self, seed: int) -> Scenario:
        """The scenario that the lab runs, and saves."""
        keys = {
            "attack.share": self.share,
            "attack.kinds": self.kinds,
            "attack.period": self.period,
            "trust.model": self.model,
            "trust.gamma": self.gamma,
            "trust.decay": self.decay,
            "trust.recommenders": self.recommenders,
            "selector.lambda": self.trust_weight,
            "metrics.intervals": 20,  # a finer curve of so few objects is mostly noise
        }
        if set(NEEDED_BY["phase"]) & set(self.kinds):
            keys["attack.phase"] = "common"  # so that the cycles show in the mean
        return load_scenario("classroom", keys, seed)


_ALONE = Setting(kinds=(), model="direct")
_LIES = Setting(share=0.4, kinds=("bad_mouthing", "ballot_stuffing"), gamma=0.5)
_ON_OFF = Setting(share=0.4, kinds=("oscillating",))
LESSONS = {
    "Free play": (Setting(), Setting(gamma=0.5)),
    "1. Learning and forgetting": (replace(_ALONE, decay=0), replace(_ALONE, decay=0.3)),
    "2. Advice and γ": (Setting(kinds=(), gamma=1), Setting(kinds=(), gamma=0.5)),
    "3. Lying in concert": (_LIES, replace(_LIES, gamma="adaptive")),
    "4. On-off attacks": (replace(_ON_OFF, decay=0), replace(_ON_OFF, decay=0.3)),
    "5. Your own defence": (_LIES, _LIES),
}


def models(folder: Path) -> list[str]:
    """The built-in models, and the classes in the folder's Python files that look like one.

    The files are parsed, not run. Only a model that the user then picks is run.
    """
    found = list(MODEL_NAMES)
    for name, source, tree in _parsed(folder):
        if isinstance(tree, ast.Module):
            found += [f"{name}:{vars(each)['name']}" for each in filter(_is_model, tree.body)]
        elif b"assess" in source:  # listed all the same, so that it can be picked and mended
            found += [
                f"{name}:{each.decode()}" for each in re.findall(rb"(?m)^class (\w+)", source)
            ]
    return found


def syntax_errors(folder: Path) -> list[str]:
    """What is wrong with each of the folder's Python files that cannot be parsed."""
    return [
        f"{name}, line {error.lineno or 1}: {error.msg}"
        for name, _, error in _parsed(folder)
        if isinstance(error, SyntaxError)
    ]


def _parsed(folder: Path) -> Iterator[tuple[str, bytes, ast.Module | SyntaxError]]:
    for file in sorted(folder.glob("*.py")):
        with contextlib.suppress(OSError, ValueError, RecursionError):
            if file.stat().st_size <= MOST_BYTES:
                source = file.read_bytes()
                try:
                    yield file.name, source, ast.parse(source)
                except SyntaxError as error:
                    yield file.name, source, error


def _is_model(node: ast.stmt) -> bool:
    return isinstance(node, ast.ClassDef) and any(
        isinstance(method, ast.FunctionDef) and method.name == "assess" for method in node.body
    )
