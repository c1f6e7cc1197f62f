"""Users' objects and batched functions as agents, given directly or as `module:attribute`."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from typing import Any, TypeVar

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError, Description, Source
from dominoes_agents.bots.named_rules import require_fit
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.loaders.imported import Code, loaded_code, require_same_code
from dominoes_agents.loaders.logits import LiveModelAgent, describe_model, is_sb3_model
from dominoes_env import IllegalMove, InputError, Rules, View, Views
from dominoes_env.actions import as_action
from dominoes_env.checks.errors import brief, naming
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import ENCODINGS, Layout, as_encoding, legal_masks
from dominoes_env.positions.view import real_choices, refusal
from dominoes_env.views import all_sights

_METHODS = ("act", "act_batch", "probabilities", "probabilities_batch")
_WAYS_TO_ACT = {"act", "act_batch", "call"}
_SLACK = 1e-3  # in a sum of probabilities
_ROUNDING = 0.005  # in a probability that was rounded to two places
T = TypeVar("T")


def checked_move(name: str, view: View, move: Any, forgiving: bool, encoding: str = "plain") -> int:
    """Return the plain id of a move that is given as an id, as text, or as the error of reading it.

    An illegal move is an `AgentError` or, with `forgiving`, is returned as `NO_ACTION`.
    """
    try:
        if isinstance(move, IllegalMove):
            raise move
        if isinstance(move, str):
            return view.read_move(str(move))
        action = as_action(move, view.rules.num_actions)
        if encoding == "moves" and action < len(listed := view.listed_actions):
            return listed[action]
        if encoding == "plain" and action in view.legal_actions:
            return action
        raise refusal(view, action, encoding)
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


def _as_moves(given: Any) -> Any:
    """Convert what a user's agent returned as its move or moves, and refuse SB3's pair."""
    match given:
        case (np.ndarray(), None | tuple()):
            raise TypeError("it returned predict's pair (action, state). Return predict(...)[0].")
    return _as_array(given)


def as_row(given: Mapping[Any, Any], view: View, width: int | None = None) -> Array:
    """Turn a mapping of probabilities by action id into a row of an array."""
    row = np.zeros(width or view.rules.num_actions)
    for action, chance in given.items():
        if float(chance):
            row[as_action(int(action), len(row))] = float(chance)
    return row


def checked_policy(name: str, views: Views, chances: Array) -> Array:
    """Check an outside agent's probabilities, which are in the encoding of `views`.

    Return them by plain action id, scaled so that rounding does not keep their sum from 1.
    """
    masks = legal_masks(all_sights(views), views.rules)
    legal = np.where(masks, views.plain_probabilities(chances), 0.0)
    totals, slack = legal.sum(1), _SLACK + _ROUNDING * masks.sum(1)
    right = (abs(totals - 1) <= slack) & (abs(chances.sum(1) - totals) <= _SLACK)
    for index in np.flatnonzero(~right | (legal.min(1) < 0))[:1]:
        given = {a: round(p, 4) for a, p in enumerate(chances[index].tolist()) if p}
        actions = tuple(np.flatnonzero(views[index].action_mask(encoding=views.encoding)).tolist())
        raise AgentError(
            f"Agent {name!r} must give the legal actions {actions} "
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
    """Return an agent's own `sha256`. Nothing else can tell which weights and files it uses."""
    if isinstance(player, Agent):
        return player.digest
    if not isinstance(own := getattr(player, "sha256", None), str):
        return None
    if not re.fullmatch("[0-9a-fA-F]{64}", own):
        raise InputError(
            f"The sha256 of {name_of(player)} must be 64 hexadecimal digits, not {brief(own)}."
        )
    return own.lower()


def _declared(player: Any, attribute: str, read: Callable[[Any], T]) -> T | None:
    """Read an attribute of a user's agent, unless its type shows that it means something else."""
    own = None if isinstance(player, Agent) else getattr(player, attribute, None)
    with naming(f"{name_of(player)}.{attribute}"):
        return read(own) if isinstance(own, Rules | str | PathLike) else None


def _abilities(player: Any) -> set[str]:
    """Return which of `_METHODS` it has, and "call" if calling it gives its moves."""
    has = {method for method in _METHODS if callable(getattr(player, method, None))}
    # A torch module that has a policy is callable too, but its call gives no actions.
    return has | {"call"} if callable(player) and has <= {"probabilities"} else has


def _describe(player: Any) -> Description:
    has, loaded = _abilities(player), isinstance(player, Agent)
    acts = bool(has & _WAYS_TO_ACT)
    return Description(
        rules=_declared(player, "rules", Rules.resolve),
        encoding=_declared(player, "encoding", as_encoding)
        or ("plain" if "call" in has else "own"),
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
        self._encoding: str = "moves" if about.encoding == "moves" else "plain"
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
            return self._ask_all(Views.of(views, self._encoding), forgiving)
        return np.array([self._ask(view, forgiving) for view in views], np.int64)

    def act(self, view: View) -> int:
        self._checked(view)
        skipped = self.skip_forced and len(real_choices(view)) == 1
        return self._ask(view) if "act" in self._has and not skipped else super().act(view)

    def policy(self, views: Views) -> Array:
        views = Views.of(views, self._encoding)
        if "probabilities_batch" in self._has:
            with _errors_named(self.name, lambda: f"its probabilities for {_batch(views)}"):
                chances = np.array(_as_array(self._player.probabilities_batch(views)), float)
        else:
            chances = self._rows(views)
        if chances.shape != (shape := (len(views), views.layout.num_actions)):
            [other] = set(ENCODINGS) - {self._encoding}
            raise AgentError(
                f"Agent {self.name!r} must give probabilities of shape {shape}, a row for each "
                f"position and a column for each action id, not {chances.shape}. That is for the "
                f'encoding "{self._encoding}". If it answers in "{other}", which has '
                f'{Layout(views.rules, other).num_actions} actions, set its encoding = "{other}".'
            )
        return checked_policy(self.name, views, chances)

    def _rows(self, views: Views) -> Array:
        rows, width = [], views.layout.num_actions
        with _errors_named(self.name, lambda: f"its probabilities for {view}"):
            for view in views:
                given = _as_array(self._player.probabilities(view))
                rows.append(as_row(given, view, width) if isinstance(given, Mapping) else given)
            return np.array(rows, float)

    def _ask(self, view: View, forgiving: bool = False) -> int:
        with _errors_named(self.name, lambda: repr(view)):
            try:
                move = _as_moves(self._player.act(view))
            except IllegalMove as error:  # as from `view.read_move`
                move = error
        if isinstance(move, np.ndarray) and move.size == 1:
            move = move.item()
        return checked_move(self.name, view, move, forgiving, self._encoding)

    def _ask_all(self, views: Views, forgiving: bool) -> Array:
        act_batch = self._player.act_batch if "act_batch" in self._has else None
        with _errors_named(self.name, lambda: _batch(views)):
            try:
                given = _as_moves(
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
        if moves.shape not in ((len(views),), (len(views), 1)):
            raise AgentError(
                f"Agent {self.name!r} must return one action for each of {len(views)} "
                f"positions, not an array of shape {moves.shape}."
            )
        moves, rows = moves.reshape(-1), np.arange(len(views))
        masks, actions = legal_masks(all_sights(views), views.rules), np.full(len(views), NO_ACTION)
        if moves.dtype.kind in "iu" and 0 <= moves.min() <= moves.max() < masks.shape[1]:
            actions[:] = views.plain_actions(moves)
            rows = rows[(actions == NO_ACTION) | (masks[rows, actions] == 0)]
        elif isinstance(given, list | tuple):
            moves = np.array(given, object).reshape(-1)  # ids among texts stay ids
        for i in rows.tolist():
            actions[i] = checked_move(self.name, views[i], moves[i], forgiving, self._encoding)
        return actions

    def __getstate__(self) -> tuple[dict[str, Any], Code]:
        return vars(self), loaded_code()

    def __setstate__(self, state: tuple[dict[str, Any], Code]) -> None:
        vars(self).update(state[0])
        require_same_code(self.name, state[1])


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
