"""From a config file and overrides to a `Config`."""

import contextlib
from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from dominoes_agents.bots.specs import absolute_spec, holds_path
from dominoes_env import InputError, Rules
from dominoes_env.errors import brief
from dominoes_env.files import named_file, parse_toml, read_toml, shipped_files
from dominoes_env.inputs import fold, pick, require_version
from dominoes_env.rules import PRESETS
from dominoes_training.trainer.config import PAST, SELF, VERSION, Config
from dominoes_training.trainer.guests import is_guest


def read_config(spec: str | PathLike[str]) -> Config:
    """The config in a TOML file, or a shipped one by name."""
    shipped = shipped_files("train")
    path = named_file(spec, shipped) or shipped[pick("config", spec, shipped)]
    return _validate(read_toml(path), str(path), path.parent)


def override(config: Config, changes: Mapping[str, Any]) -> Config:
    """`config` with values replaced. A key may be dotted: `ppo.n_envs`, `rules.target_score`."""
    entries = config.model_dump(exclude_none=True)
    for dotted, value in changes.items():
        section, dot, key = dotted.partition(".")
        section = pick("key", section, Config.model_fields)
        if not dot:
            entries[section] = value
        elif section == "rules" and fold(key) == "preset":
            entries[section] = {key: value}
        else:
            inner = _as_section(section, entries.get(section))
            entries[section] = {name: inner[name] for name in inner if fold(name) != fold(key)}
            entries[section][key] = value
    return _validate(entries, "In the given settings", Path())


def _as_section(section: str, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if section == "rules":
        return Rules.resolve(value).to_dict()
    if section == "opponents":
        return {str(value): 1}
    raise InputError(f"{section} is a single value, with no keys inside.")


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` pairs, as `--set` takes them."""
    changes: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {brief(assignment)}.")
        changes[key.strip()] = parse_value(text)
    return changes


def parse_value(text: str) -> Any:
    """As TOML or, failing that, as text."""
    with contextlib.suppress(ValueError):
        [value] = parse_toml(f"value = {text}").values()
        return value
    return text.strip()


def _validate(entries: dict[str, Any], source: str, base: Path) -> Config:
    try:
        require_version(entries, VERSION, default=1)
        for key, value in entries.items():
            if fold(key) == "rules" and isinstance(value, str):
                entries[key] = named_file(value, PRESETS, base) or value
        return _anchored(Config.model_validate(entries), base)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error") or f"{first['msg']}, not {brief(first['input'])}."
        key = ".".join(str(part) for part in first["loc"])
        raise InputError(": ".join(filter(None, [source, key, str(cause)]))) from None


def _anchored(config: Config, base: Path) -> Config:
    """`config` with its agents' paths made absolute, so that it means the same anywhere."""

    def anchor(spec: str) -> str:
        if fold(spec) in (SELF, PAST):
            return fold(spec)
        return spec if is_guest(spec) else absolute_spec(spec, base)

    opponents = {anchor(spec): weight for spec, weight in config.opponents.items()}
    distinct = {name if holds_path(name) else fold(name) for name in opponents}
    if len(distinct) < len(config.opponents):
        raise InputError("opponents: one of them is given twice, in different spellings.")
    selection = config.selection.model_copy(update={"against": anchor(config.selection.against)})
    start_from = config.start_from and anchor(config.start_from)
    return config.model_copy(
        update={"opponents": opponents, "selection": selection, "start_from": start_from}
    )
