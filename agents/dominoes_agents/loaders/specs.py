"""Turning a spec into an agent: the built-in names, and telling them from paths."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np

from dominoes_agents.bots.agent import Agent, Description, Source
from dominoes_agents.bots.builtin import SCRIPTED, NetworkBot, ScriptedBot
from dominoes_agents.bots.named_rules import warn_of_changes
from dominoes_agents.loaders.imported import import_player, loaded_code, receive
from dominoes_agents.loaders.outside import read_object
from dominoes_agents.loaders.paths import as_saved, checkpoints_in, read_path
from dominoes_agents.loaders.program import ProgramAgent, is_program, read_program
from dominoes_agents.networks.checkpoint import Lineage
from dominoes_agents.networks.shipped import VERSIONS, nearest_checkpoint
from dominoes_env import InputError, Rules, View, Views
from dominoes_env.checks.errors import brief, unknown
from dominoes_env.checks.files import named_file, user_path
from dominoes_env.checks.values import MAX_SEED, flag, fold, real, whole
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import DEFAULT_RULES, RulesSpec


class Actor(Protocol):
    def act(self, view: View, /) -> Any: ...


class BatchActor(Protocol):
    def act_batch(self, views: Views, /) -> Any: ...


class Policy(Protocol):
    def probabilities_batch(self, views: Views, /) -> Any: ...


class SB3Model(Protocol):
    def get_vec_normalize_env(self) -> Any: ...


_Object: TypeAlias = Actor | BatchActor | Policy | SB3Model | type[Actor | BatchActor | Policy]
AgentSpec: TypeAlias = str | PathLike[str] | Source | _Object | Callable[[Array, Array], Any]
Lineup: TypeAlias = AgentSpec | Sequence[AgentSpec]
Opponents: TypeAlias = Lineup | Mapping[Any, float]
NAMES = (*SCRIPTED, "learned", "search")
_SEARCH_WITH = re.compile(r"\s*search(?::([^@]*))?@(.*)", re.IGNORECASE)
_IMPORT = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
_SOURCE = re.compile(r"(.+\.py)(?::([\w.]+))?")


def load(
    spec: "AgentSpec",
    rules: "RulesSpec" = DEFAULT_RULES,
    seed: int = 0,
    *,
    sample: bool | None = None,
    move_seconds: float | None = None,
) -> Agent:
    """Return the agent that `spec` names, ready to play under `rules`.

    Args:
        spec: `casual`, `smart`, `master`, `learned[:N]` or `search[:BUDGET][@AGENT]`; the path of a
            checkpoint, a run folder, a solution, an ONNX model, an SB3 zip, or a folder of zips or
            ONNX models; `module:attribute`; `exec:COMMAND`; an object with `act(view)`,
            `act_batch(views)` or `probabilities_batch(views)`; a live SB3 model; or a function
            `(observations, masks) -> actions`. A spec can run code, so never take one from a
            stranger.
        rules: A preset's name, a `Rules` or a rules file.
        seed: Picks the agent's random numbers.
        sample: Whether an agent that is only a policy draws its moves from it, or plays the
            likeliest. By default an object with only probabilities draws, while checkpoints, SB3
            models and ONNX models play the likeliest. An agent that picks its own moves ignores it.
        move_seconds: How long a program may take over each answer; by default 30.

    Returns:
        An `Agent`. One from an earlier call is returned as it is, or is loaded again if these
            arguments ask for something else.

    Raises:
        InputError: If `spec` names nothing, its file is damaged, or it cannot play under `rules`.
            An agent that was made for other rules, but can play these, gives a `RulesWarning`.
    """
    rules, seed = Rules.resolve(rules), whole("seed", seed, 0, MAX_SEED)
    sample = None if sample is None else flag("sample", sample)
    seconds = None if move_seconds is None else real("move_seconds", move_seconds, 0.001, 86_400)
    source = describe(spec)
    if isinstance(source, ProgramAgent) and (rules != source.rules or seconds):
        seconds, source = seconds or source.seconds, read(source.name)
    elif isinstance(source, Agent):
        if sample is None or source.about.sampling == "own":
            sample = source.samples
        # The digest of a live SB3 model changes as that learns on.
        wanted = rules, sample, source.digest
        if source.origin is None or wanted == (source.rules, source.samples, source.about.digest):
            source.require_rules(rules)
            return source
        spec, seed = source.origin
        source = read(spec)
    agent = source.build(rules, seed, sample)
    if isinstance(agent, ProgramAgent):
        agent.seconds = seconds or agent.seconds
    else:
        agent.origin = source.spec, seed
    again = partial(load, source.spec, seed=seed, sample=sample, move_seconds=seconds)
    if source.by_rules:
        agent.load_for = again
    if source.by_name:
        agent.recipe = receive, (source.spec, partial(again, rules), loaded_code())
    return agent


def describe(spec: AgentSpec) -> Source | Agent:
    """Read what `spec` names, without choosing rules or starting a program.

    The result's `about` says what the agent is, and its `rules` are those to play by if none are
    given. Pass it to `load` in place of `spec`, so that nothing is read twice. An agent that is
    loaded already is returned as it is.
    """
    return spec if isinstance(spec, Source | Agent) else read(spec)


def read(spec: AgentSpec) -> Source:
    """Read and describe a spec that is neither a `Source` nor a loaded agent.

    An agent that comes straight from the result's `build` is never made again by `load`.
    """
    if not isinstance(spec, str | PathLike):
        source = read_object(spec)
    elif (path := spec_path(spec)) is None:
        source = _read_name(str(spec))
    else:
        source = read_path(str(spec), path)
    return replace(source, spec=spec)


def trained_rules(spec: "AgentSpec") -> Rules | None:
    """Return the `Rules` that a checkpoint or model was trained on, or an object's own, or None.

    `spec` is as for `load`. A class is called, since it may set its rules only then. A spec that
    names nothing, or a file that cannot be read, is an `InputError`.
    """
    source = describe(spec)
    return None if isinstance(source, Agent) else source.rules


def load_lineups(opponents: Opponents, rules: Rules) -> tuple[list[Agent], Array, Array]:
    """Load an environment's `opponents`, and return the agents, the lineups and their chances.

    A lineup is a row of indices into the agents. It goes in turn order from the learner, whose
    index is one past the last agent's.
    """
    pool = list(opponents.items()) if isinstance(opponents, Mapping) else [(opponents, 1.0)]
    for lineup, weight in pool:
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 <= weight < math.inf:
            raise InputError(
                f"The weight of opponent {brief(lineup)} must be a number, 0 or more, "
                f"not {brief(weight)}."
            )
    if not any(weight for _, weight in pool):
        raise InputError("A pool of opponents needs at least one with a weight above 0.")

    agents: list[Agent] = []
    indices: dict[object, int] = {}
    rows = []
    for lineup, weight in pool:
        row = []
        for spec in _seats(lineup, rules.players - 1):
            identity = spec if isinstance(spec, str | PathLike) else id(spec)
            if identity not in indices:
                indices[identity] = len(agents)
                agents.append(load(spec, rules))
            row.append(indices[identity])
        if weight:
            rows.append(row)
    weights = np.array([weight for _, weight in pool if weight], float)
    lineups = np.array([[len(agents), *row] for row in rows], np.int64)
    return agents, lineups, weights / weights.sum()


def _seats(lineup: Any, others: int) -> Sequence[AgentSpec]:
    if not isinstance(lineup, list | tuple):
        return [lineup] * others
    if len(lineup) != others:
        raise InputError(
            f"A list of opponents needs one for each other seat, so {others}, not {len(lineup)}. "
            'For a pool, give weights: {"master": 3, "smart": 1}.'
        )
    return lineup


def absolute_spec(spec: str, base: Path) -> str:
    """Return `spec` with any path in it taken from `base`, so that it means the same anywhere.

    This is for the specs in configs, which travel with runs and so may not name a program.
    """
    if is_program(spec):
        raise InputError(
            f"A config cannot name a program, as {brief(spec)} does. To train against one, give "
            "dominoes_agents.load('exec:...') in the overrides of train."
        )
    if own := _SEARCH_WITH.fullmatch(spec):
        return spec[: own.start(2)] + absolute_spec(own[2].strip(), base)
    path = spec_path(spec, base)
    return spec if path is None else str(path.resolve())


def holds_path(spec: str) -> bool:
    """Say whether a result of `absolute_spec` names a file or folder."""
    own = _SEARCH_WITH.fullmatch(spec)
    return Path(own[2] if own else spec).is_absolute()


def spec_path(spec: str | PathLike[str], base: Path | None = None) -> Path | None:
    """Return the file or folder that `spec` means, or None for a name. Built-in names win."""
    if not isinstance(spec, str):
        return as_saved(user_path(spec, base))
    if not spec.strip() or _is_name(spec) or _SEARCH_WITH.fullmatch(spec):
        return None
    _refuse_source(spec, base)
    if (path := as_saved(user_path(spec, base))).exists():
        return path
    return None if _IMPORT.fullmatch(spec) else named_file(spec, NAMES, base)


def checkpoints_of(spec: AgentSpec) -> list[tuple[int, Path]] | None:
    """Return the steps and file of each checkpoint in order, or None if `spec` is not a run."""
    spec = spec.spec if isinstance(spec, Source) else spec
    if not isinstance(spec, str | PathLike) or (path := spec_path(spec)) is None:
        return None
    return checkpoints_in(path)


def _is_name(spec: str) -> bool:
    return fold(spec).partition(":")[0] in NAMES or is_program(spec)


def _refuse_source(spec: str, base: Path | None) -> None:
    """Refuse `my_bot.py` and `my_bot.py:Name`, with the advice to write `my_bot:Name`."""
    source = _SOURCE.fullmatch(spec)
    if source and os.path.isfile(user_path(source[1], base)):  # noqa: PTH113  (it never raises)
        file = Path(source[1])
        where = f" Run the command in {file.parent}." if file.parent != Path() else ""
        raise InputError(
            f"{source[1]} is Python source. Name the agent in it as module:attribute, like "
            f"{file.stem}:{source[2] or 'Name'}.{where}"
        )


def _read_name(spec: str) -> Source:
    name, colon, after = spec.partition(":")
    name, own = fold(name), _SEARCH_WITH.fullmatch(spec)
    if is_program(spec):
        return read_program(spec)
    if own:
        return _read_search(own[1], describe(own[2].strip()))
    if name == "search":
        return _read_search(after if colon else None, None)
    if name == "learned" and (not colon or after.strip() in map(str, VERSIONS)):
        return _read_learned(name + colon + after.strip(), int(after) if colon else VERSIONS[-1])
    if name in SCRIPTED and not colon:
        return Source(ScriptedBot.about, lambda rules, seed, _: ScriptedBot(name, rules, seed=seed))
    if _IMPORT.fullmatch(spec):
        return read_object(import_player(spec), spec)
    error = unknown("agent", spec, NAMES)
    raise InputError(
        f"{error} Or give a checkpoint, a run folder, a .onnx, a .zip, module:attribute or "
        "exec:COMMAND."
    )


def _read_search(budget: str | None, network: Source | Agent | None) -> Source:
    def build(rules: Rules, seed: int, sample: bool | None) -> Agent:
        from dominoes_agents.search.bot import SearchBot

        bot = load(network, rules) if network else None
        return SearchBot(rules, seed=seed, budget=budget, network=bot)

    about = Description(rules=network.rules if network else None, thread_safe=True)
    return Source(about, build, by_rules=True)


def _read_learned(name: str, version: int) -> Source:
    """Describe `learned`, which has a hash only once the rules have picked its weights."""

    def build(rules: Rules, seed: int, sample: bool | None) -> Agent:
        saved = nearest_checkpoint(rules, version)
        warn_of_changes("learned", saved.rules, rules)
        lineage = saved.lineage or Lineage(saved.steps)
        about = replace(NetworkBot.about, digest=saved.digest, lineage=lineage)
        return NetworkBot(name, rules, saved.weights, about, seed, sample)

    return Source(NetworkBot.about, build, by_rules=True)
