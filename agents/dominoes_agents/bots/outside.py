"""Agents that users bring: objects with `act(view)`, batched functions, `module:attribute`."""

import importlib
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError
from dominoes_env import IllegalMove, InputError, Layout, Rules, View
from dominoes_env.actions import as_action
from dominoes_env.engine.dtypes import Array
from dominoes_env.errors import brief
from dominoes_env.layout import observe
from dominoes_env.view import refusal


def view_at(sights: Array, i: int, rules: Rules) -> View:
    return View(rules, sights[i : i + 1].copy())


def _accepted(name: str, view: View, action: Any) -> int:
    try:
        checked = as_action(action, view.rules.num_actions)
        if checked not in view.legal_actions:
            raise refusal(view, checked)
    except IllegalMove as error:
        raise AgentError(f"Agent {name!r} chose an illegal move at {view}. {error}") from None
    return checked


def _failure(name: str, where: str, error: Exception) -> AgentError:
    return AgentError(f"Agent {name!r} raised {type(error).__name__} at {where}: {error}")


class ObjectAgent(Agent):
    """Anything with `act(view)`. It is asked on every turn of its seat, forced ones too."""

    def __init__(self, player: Any, rules: Rules, *, name: str | None = None) -> None:
        super().__init__(name or type(player).__name__, rules)
        self._player = player

    def act(self, view: View) -> int:
        self._checked(view)
        return self._ask(view)

    def choose(self, sights: Array, keys: Array) -> Array:
        views = (view_at(sights, i, self.rules) for i in range(len(sights)))
        return np.array([self._ask(view) for view in views], np.int64)

    def _ask(self, view: View) -> int:
        try:
            action = self._player.act(view)
        except Exception as error:
            raise _failure(self.name, repr(view), error) from error
        return _accepted(self.name, view, action)


class FunctionAgent(Agent):
    """A batched function `(observations, masks) -> actions`."""

    def __init__(
        self,
        function: Callable[[Array, Array], Any],
        rules: Rules,
        *,
        name: str | None = None,
        digest: str | None = None,
    ) -> None:
        default = getattr(function, "__name__", type(function).__name__)
        super().__init__(name or default, rules, digest=digest)
        self._function, self._layout = function, Layout(rules)

    def choose(self, sights: Array, keys: Array) -> Array:
        vectors, masks = observe(sights, self._layout)
        try:
            actions = np.asarray(self._function(vectors, masks.copy()))
        except Exception as error:
            where = f"a batch of {len(sights)}, the first {view_at(sights, 0, self.rules)}"
            raise _failure(self.name, where, error) from error
        if actions.shape != (len(sights),):
            raise AgentError(
                f"Agent {self.name!r} must return one action for each of {len(sights)} "
                f"observations, not an array of shape {actions.shape}."
            )
        suspects = np.arange(len(sights))
        if actions.dtype.kind in "iu" and 0 <= actions.min() <= actions.max() < masks.shape[1]:
            suspects = suspects[masks[suspects, actions] == 0]
        for i in suspects.tolist():
            _accepted(self.name, view_at(sights, i, self.rules), actions[i])
        return actions.astype(np.int64)


def wrap(player: Any, rules: Rules, name: str | None = None) -> Agent:
    """An agent over a user's object, class (called without arguments) or batched function."""
    if isinstance(player, type):
        try:
            player = player()
        except Exception as error:
            raise _failure(name or player.__name__, "its creation", error) from error
    if callable(getattr(player, "act", None)):
        return ObjectAgent(player, rules, name=name)
    if callable(player):
        return FunctionAgent(player, rules, name=name)
    raise InputError(
        f"{name or brief(player)} is no agent: it needs an act(view) method, or must be a "
        "function (observations, masks) -> actions."
    )


class ImportedAgent(Agent):
    """`module:attribute`. It pickles as that name, so each process imports its own."""

    def __init__(self, spec: str, rules: Rules) -> None:
        super().__init__(spec, rules)
        module, attribute = spec.split(":")
        # An installed command, unlike `python`, does not look in the working folder.
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)
        try:
            player = reduce(getattr, attribute.split("."), importlib.import_module(module))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"Agent {spec!r} cannot be imported: {cause}") from error
        self._agent = wrap(player, rules, spec)

    def act(self, view: View) -> int:
        return self._agent.act(view)

    def choose(self, sights: Array, keys: Array) -> Array:
        return self._agent.choose(sights, keys)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImportedAgent, (self.name, self.rules)
