"""Users' objects and batched functions as agents, given directly or as `module:attribute`."""

import importlib
import inspect
import re
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial, reduce
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError, Description, Source, digest_of
from dominoes_agents.bots.named_rules import require_fit
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.loaders.logits import LiveModelAgent, describe_model, is_sb3_model
from dominoes_env import IllegalMove, InputError, Rules, RulesWarning, View, Views
from dominoes_env.actions import as_action
from dominoes_env.checks.errors import brief
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import legal_masks
from dominoes_env.positions.view import real_choices, refusal
from dominoes_env.views import all_sights

_METHODS = ("act", "act_batch", "probabilities", "probabilities_batch")
_WAYS_TO_ACT = {"act", "act_batch", "call"}
_SLACK = 1e-3  # in a sum of probabilities


def checked_move(name: str, view: View, move: Any, forgiving: bool) -> int:
    """Return the id of a move that is given as an id, as text, or as the error of reading it.

    An illegal move is an `AgentError` or, with `forgiving`, is returned as `NO_ACTION`.
    """
    try:
        if isinstance(move, IllegalMove):
            raise move
        if isinstance(move, str):
            return view.read_move(str(move))
        if (action := as_action(move, view.rules.num_actions)) not in view.legal_actions:
            raise refusal(view, action)
        return action
    except IllegalMove as error:
        if forgiving:
            return NO_ACTION
        raise move_error(name, view, error) from None


def move_error(name: str, view: View, error: IllegalMove) -> AgentError:
    return AgentError(f"Agent {name!r} chose an illegal move at {view}. {error}")


@contextmanager
def _errors_named(name: str, where: Callable[[], str]) -> Iterator[None]:
    """Turn a failure in a user's code, even `sys.exit`, into an `AgentError` that names it."""
    try:
        yield
    except SystemExit as stop:
        raise AgentError(f"Agent {name!r} called sys.exit({stop.code!r}) at {where()}.") from stop
    except Exception as error:
        cause = f"{type(error).__name__} at {where()}: {error}"
        raise AgentError(f"Agent {name!r} raised {cause}") from error


def _batch(views: Views) -> str:
    return f"a batch of {len(views)}, the first {views[0]}"


def _as_array(given: Any) -> Any:
    """Convert a torch tensor, which may be on a GPU or have a gradient. Leave anything else."""
    return given.detach().cpu().numpy() if hasattr(given, "detach") else given


def as_row(given: Any, view: View) -> Array:
    """Turn a mapping or a sequence of probabilities by action id into a row of an array."""
    row = np.zeros(view.rules.num_actions)
    for action, chance in given.items() if isinstance(given, Mapping) else enumerate(given):
        if float(chance):
            row[as_action(int(action), len(row))] = float(chance)
    return row


def checked_policy(name: str, views: Views, chances: Array) -> Array:
    """Check an outside agent's probabilities, and return them with rounding errors removed."""
    legal = np.where(legal_masks(all_sights(views), views.rules), chances, 0.0)
    totals = legal.sum(1)
    right = (abs(totals - 1) <= _SLACK) & (abs(chances.sum(1) - 1) <= _SLACK) & (legal.min(1) >= 0)
    for index in np.flatnonzero(~right)[:1]:
        given = {a: round(p, 4) for a, p in enumerate(chances[index].tolist()) if p}
        raise AgentError(
            f"Agent {name!r} must give the legal actions {views[index].legal_actions} "
            f"probabilities that sum to 1, by action id, not {brief(given)}, at {views[index]}."
        )
    return np.asarray(legal / totals[:, None])


def name_of(player: Any) -> str:
    """Return an agent's own `name`, or else that of the function or class."""
    own = getattr(player, "name", None)
    if isinstance(own, str) and own.strip():
        return own
    return str(getattr(player, "__name__", type(player).__name__))


def _digest(player: Any) -> str | None:
    """Return an agent's own `sha256`, or else that of the file with its class or function."""
    if isinstance(player, Agent):
        return player.digest
    if isinstance(own := getattr(player, "sha256", None), str):
        if not re.fullmatch("[0-9a-fA-F]{64}", own):
            raise InputError(
                f"The sha256 of {name_of(player)} must be 64 hexadecimal digits, not {brief(own)}."
            )
        return own.lower()
    while isinstance(player, partial):
        player = player.func
    code = inspect.unwrap(player) if inspect.isroutine(player) else type(player)
    try:
        return digest_of([Path(inspect.getfile(code))])
    except (TypeError, OSError):  # it was written in a notebook or at a prompt
        return None


def _declared_rules(player: Any) -> Rules | None:
    """Return the rules that a user's agent says it was made for."""
    own = getattr(player, "rules", None)
    try:
        return Rules.resolve(own) if isinstance(own, Rules | str | PathLike) else None
    except InputError as error:  # the attribute may mean something else
        warnings.warn(f"The rules of {name_of(player)} are ignored. {error}", RulesWarning, 2)
        return None


def _abilities(player: Any) -> set[str]:
    """Return which of `_METHODS` it has, and "call" if calling it gives its moves."""
    has = {method for method in _METHODS if callable(getattr(player, method, None))}
    # A torch module that has a policy is callable too, but its call gives no actions.
    return has | {"call"} if callable(player) and has <= {"probabilities"} else has


def _describe(player: Any) -> Description:
    has, loaded = _abilities(player), isinstance(player, Agent)
    acts = bool(has & _WAYS_TO_ACT)
    return Description(
        rules=None if loaded else _declared_rules(player),
        encoding="plain" if "call" in has else "own",
        digest=_digest(player),
        sampling=player.about.sampling if loaded else "own" if acts else "sampled",
        in_python=True,
        batched=bool(has & {"call", "act_batch" if acts else "probabilities_batch"}),
    )


class ObjectAgent(Agent):
    """A user's object or batched function. If it has no way to act, it plays by its policy."""

    def __init__(
        self,
        name: str,
        rules: Rules,
        player: Any,
        about: Description,
        seed: int,
        sample: bool | None,
    ) -> None:
        self._player, self._has = player, _abilities(player)
        self._acts = bool(self._has & _WAYS_TO_ACT)
        super().__init__(name, rules, about, seed, None if self._acts else sample)
        self.has_policy = bool(self._has & {"probabilities", "probabilities_batch"})
        if isinstance(player, Agent):
            self.has_policy = player.has_policy
        skips = getattr(player, "skip_forced", False)
        if isinstance(skips, int | np.bool_) and skips:
            self.kind = ASK_CHOICES

    def choose_moves(self, views: Views, keys: Array, forgiving: bool = False) -> Array:
        if not self._acts:
            return super().choose_moves(views, keys)
        if self.about.batched:
            return self._ask_all(views, forgiving)
        return np.array([self._ask(view, forgiving) for view in views], np.int64)

    def act(self, view: View) -> int:
        self._checked(view)
        skipped = self.skip_forced and len(real_choices(view)) == 1
        return self._ask(view) if "act" in self._has and not skipped else super().act(view)

    def policy(self, views: Views) -> Array:
        shape = len(views), views.rules.num_actions
        if "probabilities_batch" in self._has:
            with _errors_named(self.name, lambda: f"its probabilities for {_batch(views)}"):
                chances = np.array(_as_array(self._player.probabilities_batch(views)), float)
            if chances.shape != shape:
                raise AgentError(
                    f"Agent {self.name!r} must give probabilities of shape {shape}, a row "
                    f"for each position and a column for each action id, not {chances.shape}."
                )
        else:
            chances = np.array([self._row(view) for view in views])
        return checked_policy(self.name, views, chances)

    def _row(self, view: View) -> Array:
        with _errors_named(self.name, lambda: f"its probabilities for {view}"):
            return as_row(self._player.probabilities(view), view)

    def _ask(self, view: View, forgiving: bool = False) -> int:
        with _errors_named(self.name, lambda: repr(view)):
            try:
                move = self._player.act(view)
            except IllegalMove as error:  # as from `view.read_move`
                move = error
        return checked_move(self.name, view, move, forgiving)

    def _ask_all(self, views: Views, forgiving: bool) -> Array:
        act_batch = self._player.act_batch if "act_batch" in self._has else None
        with _errors_named(self.name, lambda: _batch(views)):
            try:
                given = _as_array(
                    act_batch(views) if act_batch else self._player(views.observations, views.masks)
                )
            except IllegalMove as error:
                if not forgiving:
                    raise
                given = [error]
            moves = np.asarray(given)
        if len(views) > 1 and moves.shape == (1,) and isinstance(moves[0], IllegalMove):
            singles = (views[i : i + 1] for i in range(len(views)))  # to find which move it was
            return np.concatenate([self._ask_all(one, forgiving) for one in singles])
        if moves.shape != (len(views),):
            raise AgentError(
                f"Agent {self.name!r} must return one action for each of {len(views)} "
                f"positions, not an array of shape {moves.shape}."
            )
        masks, rows = legal_masks(all_sights(views), views.rules), np.arange(len(views))
        actions = np.full(len(views), NO_ACTION)
        if moves.dtype.kind in "iu" and 0 <= moves.min() <= moves.max() < masks.shape[1]:
            actions[:], rows = moves, rows[masks[rows, moves] == 0]
        elif isinstance(given, list | tuple):
            moves = np.array(given, object)  # ids among texts stay ids
        for i in rows.tolist():
            actions[i] = checked_move(self.name, views[i], moves[i], forgiving)
        return actions


def read_object(player: Any, spec: str | None = None) -> Source:
    """Describe a user's object, function or SB3 model. A class is called without arguments."""
    if isinstance(player, type):
        with _errors_named(spec or player.__name__, lambda: "its creation"):
            player = player()
    own_name = isinstance(getattr(player, "name", None), str) and not isinstance(player, Agent)
    name = name_of(player) if own_name or spec is None else spec
    if not _abilities(player) and not is_sb3_model(player):
        raise InputError(
            f"{spec or brief(player)} is no agent: it needs a method act(view), act_batch(views) "
            "or probabilities_batch(views), or must be a Stable-Baselines3 model or a function "
            "(observations, masks) -> actions."
        )
    kind = ObjectAgent if _abilities(player) else LiveModelAgent
    about = _describe(player) if kind is ObjectAgent else describe_model(player)

    def build(rules: Rules, seed: int, sample: bool | None) -> Agent:
        require_fit(name, about.rules, rules)
        return kind(name, rules, player, about, seed, sample)

    return Source(about, build, by_name=spec is not None)


def read_imported(spec: str) -> Source:
    """Describe the agent that `module:attribute` names."""
    module, attribute = spec.split(":")
    # An installed command, unlike `python`, does not look in the working folder.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        player = reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"Agent {spec!r} cannot be imported: {cause}") from error
    return read_object(player, spec)
