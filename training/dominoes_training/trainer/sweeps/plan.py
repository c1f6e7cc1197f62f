"""Which runs a sweep has."""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import fold
from dominoes_training.arena.field import printable
from dominoes_training.trainer.config import Config, override, parse_value

MAX_RUNS = 10_000


@dataclass(frozen=True)
class Setting:
    """One point of the grid, with a config for each seed."""

    values: dict[str, Any]
    configs: tuple[Config, ...]

    @property
    def name(self) -> str:
        return printable(
            ", ".join(f"{key}={value}" for key, value in self.values.items()) or "base"
        )

    def folder(self, root: Path, config: Config) -> Path:
        """Named after the setting, with a hash if any file system might mangle that name."""
        name = self.name.replace(", ", "+")
        plain = re.sub(r"[^a-z0-9.=+_-]+", "_", name.lower())[:80]
        if plain != name or plain.endswith("."):
            plain += f"-{short_hash(self.values)}"
        return root / plain / f"seed-{config.seed}"


def short_hash(plain: object, digits: int = 8) -> str:
    """Of lists, dicts, text and numbers, whose `repr` stays the same."""
    return hashlib.sha256(repr(plain).encode()).hexdigest()[:digits]


def grid(base: Config, vary: Mapping[str, Sequence[Any]], seeds: int) -> list[Setting]:
    """Every combination of the varied values. Seeds count up from that of `base`."""
    if not isinstance(vary, Mapping):
        raise InputError(f"vary must be a dict of keys and lists of values, not {brief(vary)}.")
    for key, values in vary.items():
        if fold(str(key)) == "seed":
            raise InputError("The seed cannot be varied as a setting: give the number of seeds.")
        if not isinstance(values, list | tuple | range) or not values:
            raise InputError(f"{key} needs a list of one or more values, not {brief(values)}.")
    if (runs := seeds * math.prod(map(len, vary.values()))) > MAX_RUNS:
        raise InputError(f"{runs:,} runs are more than the limit of {MAX_RUNS:,}.")
    settings: dict[str, Setting] = {}
    for point in product(*vary.values()):
        chosen = dict(zip(vary, point, strict=True))
        config = override(base, chosen)
        configs = tuple(override(config, {"seed": base.seed + k}) for k in range(seeds))
        setting = Setting({key: _plain(value) for key, value in chosen.items()}, configs)
        if (twin := settings.setdefault(config.model_dump_json(), setting)) is not setting:
            raise InputError(f"Two settings are the same: {twin.name} and {setting.name}.")
    return list(settings.values())


def _plain(value: Any) -> Any:
    """A value that the config has accepted, as JSON would give it back."""

    def as_json(each: object) -> object:
        return each.to_dict() if isinstance(each, Rules) else str(each)

    return json.loads(json.dumps(value, default=as_json))


def parse_variations(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """`KEY=A,B` pairs. A comma inside brackets, braces or quotes belongs to its value."""
    vary: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--vary takes KEY=A,B, not {brief(assignment)}.")
        values = re.findall(r"""(?:\[[^\]]*\]|\{[^}]*\}|"[^"]*"|'[^']*'|[^,])+""", text)
        vary.setdefault(key.strip(), []).extend(parse_value(v) for v in values if v.strip())
    return vary
