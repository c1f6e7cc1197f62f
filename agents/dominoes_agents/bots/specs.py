"""From an agent spec to an agent."""

import re
import warnings
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.builtin import SCRIPTED, NetworkBot, ScriptedBot
from dominoes_agents.bots.checkpoint import Checkpoint, read_checkpoint
from dominoes_agents.bots.outside import ImportedAgent, wrap
from dominoes_env import InputError, Layout, Rules, RulesWarning, View
from dominoes_env.engine.dtypes import Array
from dominoes_env.errors import unknown
from dominoes_env.inputs import MAX_SEED, flag, fold, named_file, user_path, whole
from dominoes_env.rules import DEFAULT_RULES, RulesSpec


class Actor(Protocol):
    def act(self, view: View, /) -> Any: ...


AgentSpec: TypeAlias = str | PathLike[str] | Actor | type[Actor] | Callable[[Array, Array], Any]
NAMES = (*SCRIPTED, "learned", "search")
_IMPORT = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


def load(
    spec: AgentSpec, rules: RulesSpec = DEFAULT_RULES, seed: int = 0, *, sample: bool = False
) -> Agent:
    """The agent that `spec` names, ready to play under `rules`.

    A spec is `casual`, `smart`, `master`, `learned`, `search` or `search:BUDGET`; the path of a
    checkpoint, a run folder or a MaskablePPO zip; `module:attribute`; an object with `act(view)`;
    or a function `(observations, masks) -> actions`. A network plays its best move, unless
    `sample` has it draw from its policy. An agent from an earlier call is returned as it is, or
    loaded again if the rules or `sample` ask for something else.
    """
    rules, seed = Rules.resolve(rules), whole("seed", seed, 0, MAX_SEED)
    flag("sample", sample)
    if isinstance(spec, Agent):
        if spec.origin is None or (rules == spec.rules and sample <= spec.samples):
            spec.require_rules(rules)
            return spec
        (spec, seed), sample = spec.origin, sample or spec.samples
    agent = _create(spec, rules, seed, sample)
    agent.origin = spec, seed
    return agent


def _create(spec: AgentSpec, rules: Rules, seed: int, sample: bool) -> Agent:
    if not isinstance(spec, str | PathLike):
        return wrap(spec, rules)
    path = spec_path(spec)
    if path is None:
        return _load_named(str(spec), rules, seed, sample)
    if _is_zip(path):
        from dominoes_agents.bots.sb3_zip import load_zip

        return load_zip(path, rules, seed=seed, sample=sample)
    checkpoint = read_checkpoint(path)
    require_layout(str(spec), checkpoint, rules)
    return _network_bot(str(spec), checkpoint, rules, seed, sample)


def trained_rules(spec: AgentSpec) -> Rules | None:
    """The rules that a checkpoint or run was trained on. None for any other agent."""
    path = spec_path(spec) if isinstance(spec, str | PathLike) else None
    return None if path is None or _is_zip(path) else read_checkpoint(path).rules


def spec_path(spec: str | PathLike[str], base: Path | None = None) -> Path | None:
    """The file or folder that `spec` means, or None if it is a name. Built-in names come first."""
    if not isinstance(spec, str):
        return user_path(spec, base)
    if not spec.strip() or fold(spec).partition(":")[0] in NAMES:
        return None
    if (path := user_path(spec, base)).exists():
        return path
    return None if _IMPORT.fullmatch(spec) else named_file(spec, NAMES, base)


def require_layout(name: str, checkpoint: Checkpoint, rules: Rules) -> None:
    trained, wanted = Layout(checkpoint.rules).id, Layout(rules).id
    if trained != wanted:
        raise InputError(
            f"{name} was trained on {checkpoint.rules.name} rules, with observation layout "
            f"{trained}; {rules.name} rules have layout {wanted}. Use the rules it was trained on."
        )


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and not path.is_dir()


def _load_named(spec: str, rules: Rules, seed: int, sample: bool) -> Agent:
    name, colon, budget = spec.partition(":")
    name = fold(name)
    if name == "search":
        from dominoes_agents.bots.search import SearchBot

        return SearchBot(rules, seed=seed, budget=budget if colon else None)
    if name == "learned" and not colon:
        from dominoes_agents.bots.shipped import nearest_checkpoint

        return _network_bot(name, nearest_checkpoint(rules), rules, seed, sample)
    if name in SCRIPTED and not colon:
        return ScriptedBot(name, rules, seed=seed)
    if _IMPORT.fullmatch(spec):
        return ImportedAgent(spec, rules)
    error = unknown("agent", spec, NAMES)
    raise InputError(f"{error} Or give a checkpoint, a run folder, a .zip or module:attribute.")


def _network_bot(name: str, checkpoint: Checkpoint, rules: Rules, seed: int, sample: bool) -> Agent:
    trained = vars(checkpoint.rules)
    changes = [
        f"{field} {value} instead of {trained[field]}"
        for field, value in vars(rules).items()
        if value != trained[field]
    ]
    if changes:
        warnings.warn(
            f"{name} was trained on other rules ({checkpoint.rules.name}) and may be weaker "
            f"here, with {', '.join(changes)}.",
            RulesWarning,
            stacklevel=4,
        )
    return NetworkBot(
        name, rules, checkpoint.layers, seed=seed, sample=sample, digest=checkpoint.digest
    )
