"""Where a sweep and its runs are kept. Stored ones are known by their configs, not their names."""

import contextlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from dominoes_agents.loaders.specs import NAMES
from dominoes_env import InputError
from dominoes_env.checks.values import fold
from dominoes_training.trainer.config import Config, read_config
from dominoes_training.trainer.folder import CONFIG
from dominoes_training.trainer.loop import RUNS
from dominoes_training.trainer.sweeps.plan import Setting, short_hash
from dominoes_training.trainer.sweeps.results import JSON

_FIRST_NAMES = "sweep-????????"  # as version 0.1.0 named them, after the arguments as written


class Place(NamedTuple):
    folder: Path
    config: Config


def identity(config: Config) -> str:
    """Equal for configs of one experiment, however they are written.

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
    """Named after the settings with their first seed, unless version 0.1.0 has begun them."""
    wanted = {identity(setting.configs[0]) for setting in settings}
    named = RUNS / f"sweep-{short_hash(sorted(wanted), 10)}"
    if named.exists():
        return named
    begun = []
    for root in sorted(RUNS.glob(_FIRST_NAMES)):
        configs = _stored(root).values()
        first = min((config.seed for config in configs), default=0)
        found = {identity(config) for config in configs if config.seed == first}
        if found == wanted:
            return root
        if found and found < wanted and not (root / JSON).exists():  # it was stopped on its way
            begun.append(root)
    return begun[0] if begun else named


def places(root: Path, settings: Sequence[Setting]) -> list[list[Place]]:
    """For each setting and seed: the run that `root` has of it, or else a new one.

    A stored run keeps its own config, in which the order of the opponents counts. Raises
    `InputError` if a new run's folder holds another.
    """
    stored = _stored(root)
    known = {identity(config): Place(folder, config) for folder, config in stored.items()}

    def place(folder: Path, config: Config) -> Place:
        key = identity(config)
        if folder in stored and identity(stored[folder]) == key:
            return Place(folder, stored[folder])
        if key not in known and (folder / CONFIG).exists():
            changed = ", ".join(config.differences(read_config(folder / CONFIG)))
            raise InputError(
                f"{folder} was begun with other settings for {changed}, and is never "
                "overwritten. Choose another --out."
            )
        return known.setdefault(key, Place(folder, config))

    return [[place(each.folder(root, run), run) for run in each.configs] for each in settings]


def _stored(root: Path) -> dict[Path, Config]:
    found = {}
    for path in sorted(root.glob(f"*/seed-*/{CONFIG}")):
        with contextlib.suppress(InputError):  # `places` says so, if that folder is needed
            found[path.parent] = read_config(path)
    return found
