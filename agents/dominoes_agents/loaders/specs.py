"""Turning a spec into an agent: the built-in names, and the table of kinds of file."""

import os
import re
from collections.abc import Callable
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeAlias

from dominoes_agents.bots.agent import Agent, Description, Source
from dominoes_agents.bots.builtin import SCRIPTED, NetworkBot, ScriptedBot
from dominoes_agents.bots.named_rules import require_fit, warn_of_changes
from dominoes_agents.loaders.onnx_model import is_onnx, read_onnx
from dominoes_agents.loaders.outside import read_imported, read_object
from dominoes_agents.loaders.program import ProgramAgent, is_program, move_limit, read_program
from dominoes_agents.loaders.sb3_zip import is_zip, read_zip
from dominoes_agents.networks.checkpoint import BEST, PERIODIC, read_checkpoint, run_checkpoints
from dominoes_agents.networks.shipped import VERSIONS, nearest_checkpoint
from dominoes_agents.solver.solution import is_solution, read_solution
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
AgentSpec: TypeAlias = str | PathLike[str] | Source | _Object | Callable[[Array, Array], Any]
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
    """Return the agent that `spec` names, ready to play under `rules`.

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
        spec, seconds = spec.name, seconds or spec.seconds
    elif isinstance(spec, Agent) and spec.origin and (rules != spec.rules or sample > spec.samples):
        (spec, seed), sample = spec.origin, sample or spec.samples
    source = describe(spec)
    if isinstance(source, Agent):
        source.require_rules(rules)
        return source
    agent = source.build(rules, seed, sample)
    if isinstance(agent, ProgramAgent):
        agent.seconds = seconds or agent.seconds
    else:
        agent.origin = source.spec, seed
    return agent


def describe(spec: AgentSpec) -> Source | Agent:
    """Read what `spec` names, without choosing rules or starting a program.

    The result's `about` says what the agent is, and its `rules` are those to play by if none are
    given. Pass it to `load` in place of `spec`, so that nothing is read twice. An agent that is
    loaded already is returned as it is.
    """
    if isinstance(spec, Source | Agent):
        return spec
    if not isinstance(spec, str | PathLike):
        source = read_object(spec)
    elif (path := spec_path(spec)) is None:
        source = _read_name(str(spec))
    else:
        source = next(row for row in LOADERS if row.recognises(path)).read(str(spec), path)
    return replace(source, spec=spec)


def trained_rules(spec: AgentSpec) -> Rules | None:
    """Return the `Rules` that a checkpoint or model was trained on, or an object's own, or None.

    `spec` is as for `load`. A class is called, since it may set its rules only then. A spec that
    names nothing, or a file that cannot be read, is an `InputError`.
    """
    source = describe(spec)
    return None if isinstance(source, Agent) else source.rules


def own_rules(spec: AgentSpec) -> Rules | None:  # OLD
    return describe(spec).rules  # OLD


def _read_checkpoint(name: str, path: Path) -> Source:
    saved = read_checkpoint(path)
    folder = path.parent if path.name == BEST else None
    if path.parent.name == PERIODIC and path.suffix == ".safetensors":
        folder = path.parents[1]
    run = folder if folder and (folder / "config.toml").is_file() else None
    about = replace(
        NetworkBot.about, rules=saved.rules, digest=saved.digest, steps=saved.steps, run=run
    )

    def build(rules: Rules, seed: int, sample: bool) -> Agent:
        require_fit(name, saved.rules, rules)
        return NetworkBot(name, rules, saved.weights, about, seed, sample)

    return Source(about, build)


def _read_run(name: str, folder: Path) -> Source:
    if not (folder / BEST).is_file():
        raise InputError(f"{folder}: this folder has no {BEST}, so it is not a trained run.")
    return _read_checkpoint(name, folder / BEST)


class Loader(NamedTuple):
    """One kind of agent file or folder."""

    recognises: Callable[[Path], bool]
    read: Callable[[str, Path], Source]  # takes the agent's name and the path
    checkpoints: Callable[[Path], list[tuple[int, Path]]] | None = None  # only a run has these


# The first row that recognises a path reads it. The last takes whatever is left, and so explains
# a file that is missing or too damaged to recognise.
LOADERS = (
    Loader(Path.is_dir, _read_run, run_checkpoints),
    Loader(is_onnx, read_onnx),
    Loader(is_zip, read_zip),
    Loader(is_solution, read_solution),
    Loader(lambda path: True, _read_checkpoint),
)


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
    """Return the steps and file of each checkpoint in order, or None if `spec` is not a run."""
    spec = spec.spec if isinstance(spec, Source) else spec
    if not isinstance(spec, str | PathLike) or (path := spec_path(spec)) is None:
        return None
    listing = next(row for row in LOADERS if row.recognises(path)).checkpoints
    if (found := listing(path) if listing else None) == []:
        raise InputError(f"{path} holds no periodic checkpoints.")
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
        return read_imported(spec)
    error = unknown("agent", spec, NAMES)
    raise InputError(
        f"{error} Or give a checkpoint, a run folder, a .onnx, a .zip, module:attribute or "
        "exec:COMMAND."
    )


def _read_search(budget: str | None, network: Source | Agent | None) -> Source:
    def build(rules: Rules, seed: int, sample: bool) -> Agent:
        from dominoes_agents.search.bot import SearchBot

        return SearchBot(rules, seed=seed, budget=budget, network=network and load(network, rules))

    return Source(Description(rules=network.rules if network else None, thread_safe=True), build)


def _read_learned(name: str, version: int) -> Source:
    """Describe `learned`, which has a hash only once the rules have picked its weights."""

    def build(rules: Rules, seed: int, sample: bool) -> Agent:
        saved = nearest_checkpoint(rules, version)
        warn_of_changes("learned", saved.rules, rules)
        about = replace(NetworkBot.about, digest=saved.digest)
        return NetworkBot(name, rules, saved.weights, about, seed, sample)

    return Source(NetworkBot.about, build)
