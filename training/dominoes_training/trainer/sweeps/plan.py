"""Work out which runs a sweep has, and where each is kept.

Stored sweeps and runs are recognised by their configs, not by the names of their folders.
"""

import contextlib
import hashlib
import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from dominoes_agents.loaders.specs import NAMES
from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import fold
from dominoes_training.output import printable
from dominoes_training.trainer.config import Config, override, parse_value, read_config
from dominoes_training.trainer.runs import CONFIG, RUNS

MAX_RUNS = 10_000
JSON, CSV, PLOT = "sweep.json", "sweep.csv", "sweep.png"
_FIRST_NAMES = "sweep-????????"  # Version 0.1.0 named sweeps after their arguments as written.
Place = tuple[Path, Config]  # A place is a run's folder and config.


@dataclass(frozen=True)
class Setting:
    """One combination of the varied values, with a config for each seed."""

    values: dict[str, Any]
    configs: tuple[Config, ...]

    @property
    def name(self) -> str:
        return printable(
            ", ".join(f"{key}={value}" for key, value in self.values.items()) or "base"
        )

    def folder(self, root: Path, config: Config) -> Path:
        """Name a run's folder after the setting, with a hash if the name had to be simplified."""
        name = self.name.replace(", ", "+")
        plain = re.sub(r"[^a-z0-9.=+_-]+", "_", name.lower())[:80]
        if plain != name or plain.endswith("."):
            plain += f"-{_short_hash(self.values)}"
        return root / plain / f"seed-{config.seed}"


def _short_hash(plain: object, digits: int = 8) -> str:
    """Hash lists, dicts, text and numbers, whose `repr` is the same in every process."""
    return hashlib.sha256(repr(plain).encode()).hexdigest()[:digits]


def grid(base: Config, vary: Mapping[str, Sequence[Any]], seeds: int) -> list[Setting]:
    """Return every combination of the varied values. Seeds count up from that of `base`."""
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
    """Return a value of a config as it would be read back from JSON."""

    def as_json(each: object) -> object:
        return each.to_dict() if isinstance(each, Rules) else str(each)

    return json.loads(json.dumps(value, default=as_json))


def parse_variations(assignments: Iterable[str]) -> dict[str, list[Any]]:
    """Read `KEY=A,B` pairs. A comma inside brackets, braces or quotes belongs to its value."""
    vary: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--vary takes KEY=A,B, not {brief(assignment)}.")
        values = re.findall(r"""(?:\[[^\]]*\]|\{[^}]*\}|"[^"]*"|'[^']*'|[^,])+""", text)
        vary.setdefault(key.strip(), []).extend(parse_value(v) for v in values if v.strip())
    return vary


def _identity(config: Config) -> str:
    """Return a text that is equal for all configs of one experiment, however they are written.

    It leaves out whatever is at its default, so a field that a later release adds changes nothing.
    """

    def spelled(spec: str) -> str:
        return fold(spec) if fold(spec).partition(":")[0] in NAMES and "@" not in spec else spec

    total, selection = sum(config.opponents.values()), config.selection
    plain = {
        "opponents": {spelled(s): round(w / total, 12) for s, w in config.opponents.items() if w},
        "selection": selection.model_copy(update={"against": spelled(selection.against)}),
        "start_from": config.start_from and spelled(config.start_from),
    }
    unread = config.methods().keys() - {config.method}
    entries = config.model_copy(update=plain).model_dump(exclude=unread, exclude_defaults=True)
    return json.dumps(entries, sort_keys=True)


def default_root(settings: Sequence[Setting]) -> Path:
    """Return a folder named after the settings, or the one in which version 0.1.0 began them."""
    wanted = {_identity(setting.configs[0]) for setting in settings}
    named = RUNS / f"sweep-{_short_hash(sorted(wanted), 10)}"
    if named.exists():
        return named
    begun = []
    for root in sorted(RUNS.glob(_FIRST_NAMES)):
        configs = _stored(root).values()
        first = min((config.seed for config in configs), default=0)
        found = {_identity(config) for config in configs if config.seed == first}
        if found == wanted:
            return root
        if found and found < wanted and not (root / JSON).exists():  # It was stopped early.
            begun.append(root)
    return begun[0] if begun else named


def places(root: Path, settings: Sequence[Setting]) -> list[list[Place]]:
    """Return a place for each setting and seed: the run that `root` has of it, or a new one.

    A stored run keeps its own config, in which the order of the opponents counts. Raises
    `InputError` if a new run's folder holds another.
    """
    stored = _stored(root)
    known = {_identity(config): (folder, config) for folder, config in stored.items()}

    def place(folder: Path, config: Config) -> Place:
        key = _identity(config)
        if folder in stored and _identity(stored[folder]) == key:
            return folder, stored[folder]
        if key not in known and (folder / CONFIG).exists():
            changed = ", ".join(config.differences(read_config(folder / CONFIG)))
            raise InputError(
                f"{folder} was begun with other settings for {changed}, and is never "
                "overwritten. Choose another --out."
            )
        return known.setdefault(key, (folder, config))

    return [[place(each.folder(root, run), run) for run in each.configs] for each in settings]


def is_begun(root: Path, settings: Sequence[Setting]) -> bool:
    """Say whether `root` holds a run of these settings, with all its keys just as they are now."""
    stored = _stored(root)
    return any(
        stored.get(each.folder(root, run)) == run for each in settings for run in each.configs
    )


def _stored(root: Path) -> dict[Path, Config]:
    found = {}
    for path in sorted(root.glob(f"*/seed-*/{CONFIG}")):
        with contextlib.suppress(InputError):  # `places` reports it, if that folder is needed.
            found[path.parent] = read_config(path)
    return found
