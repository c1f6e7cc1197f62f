"""Read and check the settings of a training run. docs/training.md lists them."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    PlainSerializer,
    PlainValidator,
    ValidationError,
    model_validator,
)

from dominoes_agents.loaders.specs import absolute_spec, holds_path
from dominoes_agents.networks import NETWORKS
from dominoes_agents.networks.forward import MAX_HIDDEN_LAYERS, MAX_WIDTH
from dominoes_agents.networks.kind import Kind
from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief, naming
from dominoes_env.checks.files import named_file, parse_toml, read_toml, shipped_files, user_path
from dominoes_env.checks.values import count, fold, pick, require_version
from dominoes_env.layout import layout_id
from dominoes_env.rules import PRESETS
from dominoes_training.arena.contest import MAX_MATCHES
from dominoes_training.trainer.methods import Amount, Method, Section, counted
from dominoes_training.trainer.methods.ppo import PPO
from dominoes_training.trainer.methods.rollouts import Rollouts
from dominoes_training.trainer.pool import PAST, SELF, names_an_object
from dominoes_training.trainer.runs import SUMMARY

VERSION = 1
MAX_CHECKPOINTS = 10_000
MAX_MIX = 1000
MAX_STEPS = 10**13
MAX_TRAINING_SEED = 2**63 - 1  # TOML holds no larger integer.
_RULE_NEEDS = {"draw_limit": "draw", "reserve": "draw", "blocked_by": "teams"}


def _one_of(options: Any) -> BeforeValidator:
    return BeforeValidator(lambda value: pick("value", value, get_args(options)))


def _one_rules(value: Any) -> Rules:
    return Rules.from_dict(value) if isinstance(value, dict) else Rules.resolve(value)


def _as_rules(value: Any) -> Rules | tuple[Rules, ...]:
    if not isinstance(value, list | tuple):
        return _one_rules(value)
    count("the length of the list", len(value), 1, MAX_MIX)
    mix: list[Rules] = []
    for number, each in enumerate(value, 1):
        with naming(f"number {number} of the list"):
            mix.append(rules := _one_rules(each))
        if layout_id(rules) != layout_id(mix[0]):
            raise InputError(
                f"all in the list must share an observation layout, but the first has "
                f"{layout_id(mix[0])} and number {number} ({rules.name}) has {layout_id(rules)}."
            )
    return tuple(mix) if len(mix) > 1 else mix[0]


def _rules_stored(rules: Rules | tuple[Rules, ...]) -> Any:
    return rules.to_dict() if isinstance(rules, Rules) else [each.to_dict() for each in rules]


def _as_spec(value: Any) -> str:
    if not isinstance(value, str | PathLike):
        raise InputError(f"{brief(value)} is not a name, a path or a module:attribute.")
    return str(value)


def _as_pool(value: Any) -> Any:
    if isinstance(value, list):
        raise InputError("give one agent, or a table of weights such as {master = 1, self = 1}.")
    if isinstance(value, dict):
        return {_as_spec(spec): weight for spec, weight in value.items()}
    return {_as_spec(value): 1.0}


def _as_method(value: Any) -> str:
    return pick("value", value, Config.methods())


def _as_network(value: Any) -> str:
    """Return a network's name. Older configs give its place in `NETWORKS`, counted from 1."""
    if isinstance(value, str) and not value.strip().isdigit():
        return pick("network", value, NETWORKS)
    return list(NETWORKS)[count("it", value, 1, len(NETWORKS)) - 1]


Device = Literal["auto", "cpu", "cuda"]
Measure = Literal["win-rate", "exploitability"]
Spec = Annotated[str, BeforeValidator(_as_spec)]


class Selection(Section):
    by: Annotated[Measure, _one_of(Measure)] = "win-rate"
    against: Spec = "master"
    matches: Annotated[int, counted(1, MAX_MATCHES)] = 4000


class Config(Section):
    version: Annotated[int, counted(1, VERSION)] = VERSION
    rules: Annotated[
        Rules | tuple[Rules, ...], PlainValidator(_as_rules), PlainSerializer(_rules_stored)
    ] = Rules()
    seed: Annotated[int, counted(0, MAX_TRAINING_SEED)] = 0
    steps: Annotated[int, counted(1, MAX_STEPS)] = 2_000_000
    checkpoints: Annotated[int, counted(1, MAX_CHECKPOINTS)] = 8
    method: Annotated[str, BeforeValidator(_as_method)] = "ppo"
    network: Annotated[str, BeforeValidator(_as_network)] = "move-scorer"
    device: Annotated[Device, _one_of(Device)] = "cpu"
    threads: Annotated[int, counted(1, 1024)] = 1
    hidden: Annotated[
        tuple[Annotated[int, counted(1, MAX_WIDTH)], ...], Field(max_length=MAX_HIDDEN_LAYERS)
    ] = (64, 32)
    start_from: Spec | None = None
    opponents: Annotated[dict[str, Amount], BeforeValidator(_as_pool)] = Field({"master": 1.0})
    # Each training method has its own table, and `method` names the one to use.
    ppo: PPO = PPO()
    rollouts: Rollouts = Rollouts()
    selection: Selection = Selection()

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if not any(self.opponents.values()):
            raise InputError("opponents needs at least one with a weight above 0.")
        suited = [name for name, each in self.methods().items() if self.network in each.networks]
        if self.method not in suited:
            names = " or ".join(f'"{name}"' for name in suited)
            raise InputError(f'network = "{self.network}" learns only with method = {names}.')
        return self

    @classmethod
    def methods(cls) -> dict[str, Method]:
        """Return the training methods by name, each with its default settings."""
        fields = cls.model_fields.items()
        return {name: each.default for name, each in fields if isinstance(each.default, Method)}

    @property
    def mix(self) -> tuple[Rules, ...]:
        """Return the sets of rules, of which each match takes one.

        Checkpoints are made for the first, and are chosen on it. PPO divides its games among them,
        and loads the opponents for each. Paired rollouts pick one at random, and load the opponents
        only for the first with teams and the first without.
        """
        return self.rules if isinstance(self.rules, tuple) else (self.rules,)

    @property
    def chosen_method(self) -> Method:
        method: Method = getattr(self, self.method)
        return method

    @property
    def kind(self) -> Kind:
        return NETWORKS[self.network]

    def differences(self, other: "Config") -> list[str]:
        """Return the keys whose values differ."""
        return [name for name, value in self if value != getattr(other, name)]

    def next_checkpoint(self, steps: int) -> int:
        """Return the first of the evenly spaced step counts that lies beyond `steps`."""
        passed = steps * self.checkpoints // self.steps
        return -(-(passed + 1) * self.steps // self.checkpoints)


def read_config(spec: str | PathLike[str]) -> Config:
    """Read the config in a TOML file, or a shipped one by its name."""
    shipped = shipped_files("train")
    path = named_file(spec, shipped) or shipped[pick("config", spec, shipped)]
    return _validate(read_toml(path), str(path), path.parent)


def override(config: Config, changes: Mapping[str, Any]) -> Config:
    """Return `config` with some values replaced. A key may be dotted, like `ppo.n_envs`."""
    entries = config.model_dump(exclude_none=True)
    for dotted, value in changes.items():
        section, dot, key = dotted.partition(".")
        section = pick("key", section, Config.model_fields)
        if not dot:
            entries[section] = value
        elif section == "rules" and fold(key) == "preset":
            entries[section] = {key: value}
        elif section == "rules" and isinstance(mix := entries[section], list | tuple):
            entries[section] = [_with(_as_section(section, each), key, value) for each in mix]
        else:
            entries[section] = _with(_as_section(section, entries.get(section)), key, value)
    return _validate(entries, "In the given settings", Path())


def _with(table: dict[str, Any], key: str, value: Any) -> dict[str, Any]:
    return {name: table[name] for name in table if fold(name) != fold(key)} | {key: value}


def _as_section(section: str, value: Any) -> dict[str, Any]:
    if isinstance(value, dict):
        return value
    if section == "rules":
        return Rules.resolve(value).to_dict()
    if section == "opponents":
        return {str(value): 1}
    raise InputError(f"{section} is a single value, with no keys inside.")


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Read the `KEY=VALUE` pairs that `--set` takes."""
    changes: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not {brief(assignment)}.")
        changes[key.strip()] = parse_value(text)
    return changes


def parse_value(text: str) -> Any:
    """Read a value as TOML, or as plain text if it is not valid TOML."""
    with contextlib.suppress(ValueError):
        [value] = parse_toml(f"value = {text}").values()
        return value
    return text.strip()


def _validate(entries: dict[str, Any], source: str, base: Path) -> Config:
    try:
        require_version(entries, VERSION, default=1)
        for key, value in entries.items():
            if fold(key) == "rules":
                entries[key] = _rules_from(value, base)
        return _with_absolute_paths(Config.model_validate(entries), base)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error") or f"{first['msg']}, not {brief(first['input'])}."
        key = ".".join(str(part) for part in first["loc"])
        raise InputError(": ".join(filter(None, [source, key, str(cause)]))) from None


def _rules_from(value: Any, base: Path) -> Any:
    """Take the paths of any rules files in `value` from the folder `base`."""
    if isinstance(value, list):
        return [_rules_from(each, base) for each in value]
    return named_file(value, PRESETS, base) or value if isinstance(value, str) else value


def _with_absolute_paths(config: Config, base: Path) -> Config:
    """Make the paths of a config's agents absolute, so that it means the same anywhere."""

    def absolute(spec: str) -> str:
        if fold(spec) in (SELF, PAST):
            return fold(spec)
        return spec if names_an_object(spec) else absolute_spec(spec, base)

    opponents = {absolute(spec): weight for spec, weight in config.opponents.items()}
    distinct = {name if holds_path(name) else fold(name) for name in opponents}
    if len(distinct) < len(config.opponents):
        raise InputError("opponents: one of them is given twice, in different spellings.")
    selection = config.selection.model_copy(update={"against": absolute(config.selection.against)})
    start_from = config.start_from and absolute(config.start_from)
    return config.model_copy(
        update={"opponents": opponents, "selection": selection, "start_from": start_from}
    )


def require_read(
    spec: str | PathLike[str] | None,
    configs: Sequence[Config],
    overrides: Mapping[str, Any],
    vary: Mapping[str, Sequence[Any]] = {},
) -> None:
    """Refuse a setting that none of `configs` reads. They were made from the config `spec`.

    A key of that config counts only if it is not at its default, and is unread even without the
    overrides. A run's own config is a record that lists every key, so none of those counts.
    """
    given = [*overrides, *vary]
    for place, key in enumerate(given):
        if later := next((other for other in given[place + 1 :] if _replaces(other, key)), None):
            how = "varying" if later in vary else "the later setting of"
            raise InputError(f"The value set for {key} is never used: {how} {later} replaces it.")
    values = [*overrides.items(), *((key, each) for key in vary for each in vary[key])]
    named = {name for key, value in values for name in _keys(key, value)}
    if spec is not None and not (user_path(spec).parent / SUMMARY).exists():
        named.update(fold(key) for key, _, changed in _unread(read_config(spec)) if changed)
    unread = [{key: cause for key, cause, _ in _unread(config)} for config in configs]
    for key, cause in unread[0].items():
        if fold(key) in named and all(key in each for each in unread):
            raise InputError(f"{key} has no effect with {cause}. Leave it out.")


def _replaces(later: str, key: str) -> bool:
    table = fold(key).partition(".")[0]
    afresh = fold(later) == "rules.preset" and table == "rules"
    return afresh or fold(later) in (fold(key), table)


def _keys(key: str, value: Any) -> list[str]:
    inner = value if isinstance(value, Mapping) and fold(key) != "rules" else ()
    return [fold(key), *(fold(f"{key}.{name}") for name in inner)]


def _unread(config: Config) -> Iterator[tuple[str, str, bool]]:
    """Yield each unread key, the setting that makes it unread, and whether it was changed."""
    for method, defaults in config.methods().items():
        for name, value in getattr(config, method) if method != config.method else ():
            changed = value != getattr(defaults, name)
            yield f"{method}.{name}", f'method = "{config.method}"', changed
    for name, needed in _RULE_NEEDS.items():
        if not any(getattr(rules, needed) for rules in config.mix):
            changed = any(getattr(rules, name) != getattr(Rules, name) for rules in config.mix)
            yield f"rules.{name}", f"rules.{needed} = false", changed
