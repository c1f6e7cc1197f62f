"""What every agent is."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any, SupportsIndex

import numpy as np

from dominoes_agents.bots.named_rules import rules_name
from dominoes_agents.bots.policies import write_forced
from dominoes_agents.bots.seats import ASK_ALWAYS, ASK_CHOICES, CASUAL
from dominoes_agents.networks.kind import Weights
from dominoes_env import Game, InputError, Rules, View, Views
from dominoes_env.checks.errors import brief
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.streams import Stream, derive_key, derive_keys, fraction
from dominoes_env.layout import layout_id
from dominoes_env.positions.view import real_choices, sights_of
from dominoes_env.views import all_sights, on_turn


class AgentError(InputError):
    """An outside agent failed, or chose a move that is not legal.

    When the arena raises it, `report` holds the deal groups that were finished. Else that is None.
    """

    report: Any = None


def certain(view: View, action: int) -> dict[int, float]:
    """All weight on one of the legal actions."""
    return {legal: float(legal == action) for legal in view.legal_actions}


def one_hot(actions: Array, rules: Rules) -> Array:
    """(len(actions), action ids): all weight on each of `actions`."""
    chances = np.zeros((len(actions), rules.num_actions))
    chances[np.arange(len(actions)), actions] = 1
    return chances


class Agent(ABC):
    """A player of one seat at a time, who sees that seat's view and nothing else.

    Get one from `load`. Your own bot needs no base class, only `act(view)`, `act_batch(views)` or
    `probabilities_batch(views)`. Every method raises `InputError` for a view that is not on turn
    or is of another table, and `AgentError` if an outside agent fails.

    Attributes: `name`; `rules`; `digest`, the SHA-256 that reports give, or None; `has_policy`,
    whether its probabilities are its own and not just the move that it makes; and `skip_forced`.
    """

    kind = ASK_ALWAYS  # how the compiled loops treat it
    weights: Weights | None = None  # of its network, if they run one
    has_policy = False
    mixes = False  # whether it plays each move as often as its policy says
    samples = False  # whether it does so because it was loaded with `sample`
    origin: tuple[Any, int] | None = None  # the spec and seed that it was loaded from
    thread_safe = False
    in_python = False  # whether it runs a user's code, which may remember what it has seen
    batched = False  # whether a call for many turns costs it little more than a call for one
    any_rules = False  # whether it can play at a table unlike the one that it was loaded for
    _recipe: tuple[Any, ...] | None = None  # a call that makes it anew in another process

    def __init__(self, name: str, rules: Rules, *, seed: int = 0, digest: str | None = None):
        self.name, self.rules, self.digest = name, rules, digest
        self._key, self._turns = derive_key(seed, Stream.BOTS), 0

    @property
    def compiled(self) -> bool:
        """Whether the compiled loops play it without coming back to Python."""
        return self.kind not in (ASK_ALWAYS, ASK_CHOICES)

    @property
    def skip_forced(self) -> bool:
        """Whether a turn without a real choice is played for it, on the first of equal ends."""
        return self.kind not in (ASK_ALWAYS, CASUAL)

    @abstractmethod
    def choose(self, sights: Array, keys: Array) -> Array:
        """A legal action for each of the engine's `sights`, all randomness taken from `keys`."""

    def attempt(self, sights: Array, keys: Array) -> Array:
        """`choose`, but `NO_ACTION` for a move that is illegal, unreadable or late."""
        return self.choose(sights, keys)

    def close(self) -> None:  # noqa: B027
        """End an agent's program now, if it has one. The next question starts it again."""

    def act(self, view: View) -> int:
        """The id of the action to take in `view`, whose seat must be on turn."""
        sights = self._checked(view)
        self._turns += 1
        keys = np.array([derive_key(self._key, self._turns)], np.int64)
        return int(self._moves(Views(view.rules, sights), keys)[0])

    def act_batch(self, views: Iterable[View]) -> Array:
        """An array with an action id for each of `views`: a list, or a batch's `views()`."""
        views = self._all_checked(views)
        turns = self._turns + 1 + np.arange(len(views))
        self._turns += len(views)
        return self._moves(views, derive_keys(self._key, turns)) if len(views) else turns

    def probabilities(self, view: View) -> dict[int, float]:
        """The chance that its policy gives each legal action in `view`, by action id.

        An agent without a policy gives 1 to the action that it takes.
        """
        if not self.has_policy:
            return certain(view, self.act(view))
        sights = self._checked(view)
        (chances,) = self._policy_in(Views(view.rules, sights))
        return {action: float(chances[action]) for action in view.legal_actions}

    def probabilities_batch(self, views: Iterable[View]) -> Array:
        """`probabilities` for many `views`, as an array (views, actions) whose rows sum to 1."""
        views = self._all_checked(views)
        if self.has_policy and len(views):
            return self._policy_in(views)
        return one_hot(self.act_batch(views), views.rules)

    def chances(self, views: Views) -> Array:
        """(views, action ids): the chance that it really takes each action as it plays."""
        if self.mixes:
            return self.probabilities_batch(views)
        return one_hot(self.act_batch(views), views.rules)

    def _choose_in(self, views: Views, keys: Array) -> Array:
        """`choose`, for views whose rules may differ from those that it was loaded for."""
        return self.choose(all_sights(views), keys)

    def _policy(self, views: Views) -> Array:
        """With `has_policy`: (views, action ids) for one or more views on which it is asked."""
        raise NotImplementedError

    def _moves(self, views: Views, keys: Array) -> Array:
        if self.kind != ASK_CHOICES:
            return self._choose_in(views, keys)
        actions = _forced(views)
        if (free := actions == NO_ACTION).any():
            actions[free] = self._choose_in(views[free], keys[free])
        return actions

    def _policy_in(self, views: Views) -> Array:
        if not self.skip_forced or (free := (actions := _forced(views)) == NO_ACTION).all():
            return self._policy(views)
        chances = one_hot(actions, views.rules)
        if free.any():
            chances[free] = self._policy(views[free])
        return chances

    def _all_checked(self, views: Iterable[View]) -> Views:
        views = Views.of(views)
        self.require_rules(views.rules)
        for index in np.flatnonzero(~on_turn(all_sights(views)))[:1]:
            self._checked(views[index])
        return views

    def require_rules(self, rules: Rules) -> None:
        """Refuse a table whose observations mean something else than those it was loaded for."""
        ours = self.rules
        if rules is ours or self.any_rules:
            return
        if (rules.players, rules.max_pip) != (ours.players, ours.max_pip):
            raise InputError(
                f"Agent {self.name!r} was loaded for {ours.players} players and max_pip "
                f"{ours.max_pip}, not {rules.players} and {rules.max_pip}. Pass rules= to load()."
            )
        if layout_id(rules) != layout_id(ours):
            raise InputError(
                f"Agent {self.name!r} was loaded for the observation layout {layout_id(ours)}, "
                f"not {layout_id(rules)}. Pass rules= to load()."
            )

    def _checked(self, view: View) -> Array:
        if not isinstance(view, View):
            raise InputError(f"An agent takes a View, as from game.view(seat), not {brief(view)}.")
        self.require_rules(view.rules)
        if not view.legal_actions:
            raise InputError(f"Seat {view.seat} has no move: it is not on turn, or play is over.")
        return sights_of(view)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return self._recipe or super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"<Agent {self.name!r} for {rules_name(self.rules)}>"


class PolicyAgent(Agent):
    """Has nothing but a `_policy`. It plays the likeliest move or, if it `mixes`, draws one."""

    has_policy = True

    def choose(self, sights: Array, keys: Array) -> Array:
        return self._choose_in(Views(self.rules, sights), keys)

    def _choose_in(self, views: Views, keys: Array) -> Array:
        chances = self._policy(views)
        return drawn(chances, keys) if self.mixes else np.asarray(chances.argmax(1))


def drawn(weights: Array, keys: Array) -> Array:
    """For each row of `weights`, a column drawn in proportion to them by that row's key."""
    totals = weights.cumsum(1)
    return np.asarray((totals > (fraction(keys) * totals[:, -1])[:, None]).argmax(1))


def _forced(views: Views) -> Array:
    actions = np.empty(len(views), np.int64)
    write_forced(all_sights(views), actions)
    return actions


def first_choice(rules: Rules) -> Views:
    """An early position with a real choice, if the rules have one, on which to try an agent."""
    game = Game(rules, seed=0)
    view = game.view(game.turn)
    while game.winner is None and len(real_choices(view := game.view(game.turn))) == 1:
        game.step(view.legal_actions[0])
    return Views.of([view])


def digest_of(files: Iterable[Path]) -> str | None:
    """The SHA-256 of the files' contents, one after another. None if one cannot be read."""
    digest = hashlib.sha256()
    try:
        for path in files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    except OSError:
        return None
    return digest.hexdigest()
