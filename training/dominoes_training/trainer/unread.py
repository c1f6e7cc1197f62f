"""Warnings about settings that make no difference to a run."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from dominoes_env import Rules
from dominoes_env.checks.values import fold
from dominoes_training.trainer.config import Config

_RULE_NEEDS = {"draw_limit": "draw", "reserve": "draw", "blocked_by": "teams"}


def warn_of_unread(
    configs: Sequence[Config], overrides: Mapping[str, Any], vary: Mapping[str, Sequence[Any]] = {}
) -> None:
    """Name each key that was set and that none of `configs` reads, or was varied and one does not.

    A config file counts as setting only what is not the default, since a run's own lists all keys.
    """
    given = [*overrides, *vary]
    for place, key in enumerate(given):
        if later := next((other for other in given[place + 1 :] if _replaces(other, key)), None):
            warnings.warn(f"{key} has no effect, as a later {later} replaces it.", stacklevel=3)
    varied = {name for key, values in vary.items() for each in values for name in _keys(key, each)}
    named = varied.union(*(_keys(key, value) for key, value in overrides.items()))
    unread = [dict(_unread(config, named)) for config in configs]
    for key, cause in {key: cause for each in unread for key, cause in each.items()}.items():
        if fold(key) in varied or all(key in each for each in unread):
            warnings.warn(f"{key} has no effect with {cause}.", stacklevel=3)


def _replaces(later: str, key: str) -> bool:
    table = fold(key).partition(".")[0]
    afresh = fold(later) == "rules.preset" and table == "rules"
    return afresh or fold(later) in (fold(key), table)


def _keys(key: str, value: Any) -> list[str]:
    inner = value if isinstance(value, Mapping) and fold(key) != "rules" else ()
    return [fold(key), *(fold(f"{key}.{name}") for name in inner)]


def _unread(config: Config, named: set[str]) -> Iterator[tuple[str, str]]:
    """Each key that is `named` or not at its default and is not read, and the setting to blame."""
    for method, defaults in config.methods().items():
        for name, value in getattr(config, method) if method != config.method else ():
            if fold(key := f"{method}.{name}") in named or value != getattr(defaults, name):
                yield key, f'method = "{config.method}"'
    for name, needed in _RULE_NEEDS.items():
        changed = any(getattr(rules, name) != getattr(Rules, name) for rules in config.mix)
        read = any(getattr(rules, needed) for rules in config.mix)
        if not read and (changed or fold(f"rules.{name}") in named):
            yield f"rules.{name}", f"rules.{needed} = false"
