"""What every agent is, and whether it can play under other rules than its own."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import numpy as np

from dominoes_agents.bots.seats import ASK_ALWAYS, ASK_CHOICES
from dominoes_agents.networks.kind import Weights
from dominoes_env import InputError, Layout, Rules, RulesWarning, View, Views
from dominoes_env.checks.errors import brief
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.streams import Stream, derive_key, derive_keys
from dominoes_env.layout import layout_id
from dominoes_env.positions.view import sights_of
from dominoes_env.views import all_sights, on_turn


class AgentError(InputError):
    """An outside agent raised, or chose a move that is not legal."""


def certain(view: View, action: int) -> dict[int, float]:
    """All weight on one of the legal actions."""
    return {legal: float(legal == action) for legal in view.legal_actions}


class Agent(ABC):
    """A player of one seat at a time, who sees that seat's view and nothing else.

    Get one from `load`. Your own bot needs no base class, only `act(view)` or `act_batch(views)`.
    """

    kind = ASK_ALWAYS  # how the compiled loops treat it
    weights: Weights | None = None  # of its network, if they run one
    samples = False  # whether it is a network that draws its moves
    origin: tuple[Any, int] | None = None  # the spec and seed that it was loaded from
    thread_safe = False
    in_python = False  # whether it runs a user's code, which may remember what it has seen
    batched = False  # whether a call for many turns costs it little more than a call for one
    any_rules = False  # whether it can play at a table unlike the one that it was loaded for

    def __init__(self, name: str, rules: Rules, *, seed: int = 0, digest: str | None = None):
        self.name, self.rules, self.digest = name, rules, digest
        self._key, self._turns = derive_key(seed, Stream.BOTS), 0

    @property
    def compiled(self) -> bool:
        """Whether the compiled loops play it without coming back to Python."""
        return self.kind not in (ASK_ALWAYS, ASK_CHOICES)

    @abstractmethod
    def choose(self, sights: Array, keys: Array) -> Array:
        """A legal action for each of the engine's `sights`, all randomness taken from `keys`."""

    def act(self, view: View) -> int:
        """The action to take on the seat's turn."""
        sights = self._checked(view)
        self._turns += 1
        return int(self.choose(sights, np.array([derive_key(self._key, self._turns)], np.int64))[0])

    def act_batch(self, views: Iterable[View]) -> Array:
        """An action for each of many views, such as a batch's `views()`."""
        views = Views.of(views)
        self.require_rules(views.rules)
        sights = all_sights(views)
        for index in np.flatnonzero(~on_turn(sights))[:1]:
            self._checked(views[index])
        turns = self._turns + 1 + np.arange(len(sights))
        self._turns += len(sights)
        return self._choose_in(views, derive_keys(self._key, turns)) if len(sights) else turns

    def _choose_in(self, views: Views, keys: Array) -> Array:
        """`choose`, for views whose rules may differ from those that it was loaded for."""
        return self.choose(all_sights(views), keys)

    def probabilities(self, view: View) -> dict[int, float]:
        """The policy over the legal actions. Without one, all weight is on the action taken."""
        return certain(view, self.act(view))

    def chances(self, views: Views) -> Array:
        """(views, actions): the chance that it takes each action, if it is not compiled."""
        return np.eye(self.rules.num_actions)[self.act_batch(views)]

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

    def __repr__(self) -> str:
        return f"<Agent {self.name!r} for {self.rules.name}>"


def require_fit(name: str, trained: Rules, rules: Rules) -> None:
    """Refuse rules whose observations mean something else, and warn of any other difference."""
    theirs, ours = Layout(trained).id, Layout(rules).id
    if theirs != ours:
        raise InputError(
            f"{name} was trained on {trained.name} rules, with observation layout "
            f"{theirs}; {rules.name} rules have layout {ours}. Use the rules it was trained on."
        )
    warn_of_changes(name, trained, rules)


def warn_of_changes(name: str, trained: Rules, rules: Rules) -> None:
    changes = [
        f"{field} {value} instead of {getattr(trained, field)}"
        for field, value in vars(rules).items()
        if value != getattr(trained, field)
    ]
    if changes:
        warnings.warn(
            f"{name} was trained on other rules ({trained.name}) and may be weaker "
            f"here, with {', '.join(changes)}.",
            RulesWarning,
            stacklevel=5,
        )
