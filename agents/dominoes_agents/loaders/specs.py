"""From an agent spec to an agent."""

import os
import re
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.builtin import SCRIPTED, NetworkBot, ScriptedBot
from dominoes_agents.bots.named_rules import require_fit, warn_of_changes
from dominoes_agents.loaders.onnx_model import is_onnx, load_onnx, onnx_rules
from dominoes_agents.loaders.outside import declared_rules, imported, load_imported, wrap
from dominoes_agents.loaders.program import MOVE_SECONDS, ProgramAgent, is_program, move_limit
from dominoes_agents.loaders.sb3_zip import is_zip, load_zip, zip_rules
from dominoes_agents.networks.checkpoint import BEST, Checkpoint, read_checkpoint, run_checkpoints
from dominoes_agents.networks.shipped import VERSIONS, nearest_checkpoint
from dominoes_agents.solver.solution import is_solution, load_solution, solution_rules
from dominoes_env import InputError, Rules, View, Views
from dominoes_env.checks.errors import brief, unknown
from dominoes_env.checks.files import named_file, user_path
from dominoes_env.checks.values import MAX_SEED, flag, fold, whole
from dominoes_env.jit.dtypes import Array
from dominoes_env.rules import DEFAULT_RULES, RulesSpec


class Actor(Protocol):
    def act(self, view: View, /) -> Any: ...


class BatchActor(Protocol):
    def act_batch(self, views: Views, /) -> Any: ...


class Policy(Protocol):
    def probabilities_batch(self, views: Views, /) -> Any: ...


class Model(Protocol):
    """Of Stable-Baselines3."""

    def get_vec_normalize_env(self) -> Any: ...


_Object: TypeAlias = Actor | BatchActor | Policy | Model | type[Actor | BatchActor | Policy]
AgentSpec: TypeAlias = str | PathLike[str] | _Object | Callable[[Array, Array], Any]
NAMES = (*SCRIPTED, "learned", "search")
_SEARCH_WITH = re.compile(r"\s*search(?::([^@]*))?@(.*)", re.IGNORECASE)
_IMPORT = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")
_SOURCE = re.compile(r"(.+\.py)(?::([\w.]+))?")


def load(
    spec: AgentSpec,
    rules: RulesSpec = DEFAULT_RULES,
    seed: int = 0,
    *,
    sample: bool = False,
    move_seconds: float | None = None,
) -> Agent:
    """The agent that `spec` names, ready to play under `rules`.

    Args:
        spec: `casual`, `smart`, `master`, `learned[:N]` or `search[:BUDGET][@AGENT]`; the path of a
            checkpoint, a run folder, a solution, an ONNX model or a MaskablePPO zip;
            `module:attribute`; `exec:COMMAND`; an object with `act(view)`, `act_batch(views)` or
            `probabilities_batch(views)`; a live SB3 model; or a function `(observations, masks) ->
            actions`. A spec can run code, so never take one from a stranger.
        rules: A preset's name, a `Rules` or a rules file.
        seed: Picks the agent's random numbers.
        sample: A network draws its moves from its policy. By default it plays the likeliest.
        move_seconds: How long a program may take over each answer; by default 30.

    Returns:
        An `Agent`. One from an earlier call is returned as it is, or is loaded again if these
            arguments ask for something else.

    Raises:
        InputError: If `spec` names nothing, its file is damaged, or it cannot play under `rules`.
            An agent that was made for other rules, but can play these, gives a `RulesWarning`.
    """
    rules, seed = Rules.resolve(rules), whole("seed", seed, 0, MAX_SEED)
    flag("sample", sample)
    seconds = None if move_seconds is None else move_limit(move_seconds)
    if isinstance(spec, ProgramAgent) and (rules != spec.rules or seconds):
        return ProgramAgent(spec.name, rules, seconds or spec.seconds)
    if isinstance(spec, Agent):
        if spec.origin is None or (rules == spec.rules and sample <= spec.samples):
            spec.require_rules(rules)
            return spec
        (spec, seed), sample = spec.origin, sample or spec.samples
    if is_program(spec):
        return ProgramAgent(str(spec), rules, seconds or MOVE_SECONDS)
    agent = _create(spec, rules, seed, sample)
    agent.origin = spec, seed
    return agent


def _create(spec: AgentSpec, rules: Rules, seed: int, sample: bool) -> Agent:
    if not isinstance(spec, str | PathLike):
        return wrap(spec, rules, seed, sample)
    path = spec_path(spec)
    if path is None:
        return _load_named(str(spec), rules, seed, sample)
    if is_onnx(path):
        return load_onnx(path, str(spec), rules, seed=seed, sample=sample)
    if is_solution(path):
        return load_solution(str(spec), path, rules, seed)
    if is_zip(path):
        return load_zip(path, rules, seed=seed, sample=sample)
    checkpoint = read_checkpoint(path)
    require_fit(str(spec), checkpoint.rules, rules)
    return _network_bot(str(spec), checkpoint, rules, seed, sample)


def trained_rules(spec: AgentSpec) -> Rules | None:
    """The `Rules` that a checkpoint or model was trained on, or an object's own. Else None.

    `spec` is as for `load`. A class is called, since it may set its rules only then. A file that
    cannot be read is an `InputError`.
    """
    if not isinstance(spec, str | PathLike):
        return None if isinstance(spec, Agent) else declared_rules(spec)
    if (path := spec_path(spec)) is not None:
        if is_onnx(path):
            return onnx_rules(path)
        if is_solution(path):
            return solution_rules(path)
        return zip_rules(path) if is_zip(path) else read_checkpoint(path).rules
    if own := _SEARCH_WITH.fullmatch(str(spec)):
        return trained_rules(own[2].strip())
    if not _IMPORT.fullmatch(str(spec)) or _is_name(str(spec)):
        return None
    return None if isinstance(player := imported(str(spec)), Agent) else declared_rules(player)


def own_rules(spec: AgentSpec) -> Rules | None:
    """The rules to play by when none are given: also those that an agent was loaded for."""
    return spec.rules if isinstance(spec, Agent) else trained_rules(spec)


def absolute_spec(spec: str, base: Path) -> str:
    """`spec` with any path in it taken from `base`, so that it means the same anywhere.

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
    """Whether an `absolute_spec` names a file or folder."""
    own = _SEARCH_WITH.fullmatch(spec)
    return Path(own[2] if own else spec).is_absolute()


def spec_path(spec: str | PathLike[str], base: Path | None = None) -> Path | None:
    """The file or folder that `spec` means, or None if it is a name. Built-in names come first."""
    if not isinstance(spec, str):
        return _as_saved(user_path(spec, base))
    if not spec.strip() or _is_name(spec) or _SEARCH_WITH.fullmatch(spec):
        return None
    _refuse_source(spec, base)
    if (path := _as_saved(user_path(spec, base))).exists():
        return path
    return None if _IMPORT.fullmatch(spec) else named_file(spec, NAMES, base)


def checkpoints_of(spec: AgentSpec) -> list[tuple[int, Path]] | None:
    """The steps and file of each checkpoint, in order, if `spec` is a run folder. Else None."""
    folder = spec_path(spec) if isinstance(spec, str | PathLike) else None
    if not folder or not folder.is_dir():
        return None
    if not (found := run_checkpoints(folder)):
        raise InputError(f"{folder} holds no periodic checkpoints.")
    return found


def _is_name(spec: str) -> bool:
    return fold(spec).partition(":")[0] in NAMES or is_program(spec)


def _refuse_source(spec: str, base: Path | None) -> None:
    """Point from `my_bot.py` and `my_bot.py:Name` to `my_bot:Name`."""
    source = _SOURCE.fullmatch(spec)
    if source and os.path.isfile(user_path(source[1], base)):  # noqa: PTH113  (it never raises)
        file = Path(source[1])
        where = f" Run the command in {file.parent}." if file.parent != Path() else ""
        raise InputError(
            f"{source[1]} is Python source. Name the agent in it as module:attribute, like "
            f"{file.stem}:{source[2] or 'Name'}.{where}"
        )


def _as_saved(path: Path) -> Path:
    """`model.save("name")` writes `name.zip`, and the name should do as it does for SB3."""
    zipped = f"{path}.zip"
    taken = os.path.isfile(path) or os.path.isfile(path / BEST)  # noqa: PTH113  (these never raise)
    return Path(zipped) if not taken and os.path.isfile(zipped) else path  # noqa: PTH113


def _load_named(spec: str, rules: Rules, seed: int, sample: bool) -> Agent:
    name, colon, after = spec.partition(":")
    name, own = fold(name), _SEARCH_WITH.fullmatch(spec)
    if own or name == "search":
        from dominoes_agents.search.bot import SearchBot

        budget = own[1] if own else after if colon else None
        return SearchBot(
            rules, seed=seed, budget=budget, network=own and load(own[2].strip(), rules)
        )
    if name == "learned" and (not colon or after.strip() in map(str, VERSIONS)):
        checkpoint = nearest_checkpoint(rules, int(after) if colon else VERSIONS[-1])
        warn_of_changes(name, checkpoint.rules, rules)
        return _network_bot(name + colon + after.strip(), checkpoint, rules, seed, sample)
    if name in SCRIPTED and not colon:
        return ScriptedBot(name, rules, seed=seed)
    if _IMPORT.fullmatch(spec):
        return load_imported(spec, rules, seed, sample)
    error = unknown("agent", spec, NAMES)
    raise InputError(
        f"{error} Or give a checkpoint, a run folder, a .onnx, a .zip, module:attribute or "
        "exec:COMMAND."
    )


def _network_bot(name: str, checkpoint: Checkpoint, rules: Rules, seed: int, sample: bool) -> Agent:
    weights, digest = checkpoint.weights, checkpoint.digest
    return NetworkBot(name, rules, weights, seed=seed, sample=sample, digest=digest)
