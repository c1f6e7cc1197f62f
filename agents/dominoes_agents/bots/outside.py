"""Agents that users bring: objects, batched functions, and either as `module:attribute`."""

import importlib
import math
import sys
import warnings
from collections.abc import Callable, Mapping
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError, require_fit
from dominoes_agents.bots.logits import LiveModelAgent, is_sb3_model, model_rules
from dominoes_env import IllegalMove, InputError, Rules, RulesWarning, View, Views
from dominoes_env.actions import as_action
from dominoes_env.checks.errors import brief
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import legal_masks
from dominoes_env.positions.view import refusal
from dominoes_env.views import all_sights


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


def _method(player: Any, name: str) -> Callable[..., Any] | None:
    method = getattr(player, name, None)
    return method if callable(method) else None


def name_of(player: Any) -> str:
    """Its own `name` if it has one, else that of the function or class."""
    own = getattr(player, "name", None)
    if isinstance(own, str) and own.strip():
        return own
    return str(getattr(player, "__name__", type(player).__name__))


def declared_rules(player: Any) -> Rules | None:
    """The rules that a user's agent says it is for."""
    if is_sb3_model(player):
        return model_rules(player)
    own = getattr(player, "rules", None)
    try:
        return Rules.resolve(own) if isinstance(own, Rules | str | PathLike) else None
    except InputError as error:  # the attribute may mean something else
        warnings.warn(f"The rules of {name_of(player)} are ignored. {error}", RulesWarning, 2)
        return None


class ObjectAgent(Agent):
    """A user's object or batched function. It is asked on all its seat's turns, forced ones too."""

    in_python = True

    def __init__(self, player: Any, rules: Rules, *, name: str) -> None:
        super().__init__(name, rules)
        self._player = player
        self._has_act = _method(player, "act") is not None
        self.batched = _method(player, "act_batch") is not None or not self._has_act

    def act(self, view: View) -> int:
        self._checked(view)
        return self._ask(view) if self._has_act else int(self._ask_all(Views.of([view]))[0])

    def choose(self, sights: Array, keys: Array) -> Array:
        return self._choose_in(Views(self.rules, sights), keys)

    def _choose_in(self, views: Views, keys: Array) -> Array:
        if self.batched:
            return self._ask_all(views)
        return np.array([self._ask(view) for view in views], np.int64)

    def probabilities(self, view: View) -> dict[int, float]:
        if (own := _method(self._player, "probabilities")) is None:
            return super().probabilities(view)
        self._checked(view)
        try:
            given = own(view)
            pairs = given.items() if isinstance(given, Mapping) else enumerate(given)
            chances = {int(action): float(chance) for action, chance in pairs}
        except Exception as error:
            raise _failure(self.name, f"its probabilities for {view}", error) from error
        legal = {action: chances.get(action, 0.0) for action in view.legal_actions}
        totals = (sum(legal.values()), sum(chances.values()))
        if min(legal.values()) < 0 or not all(math.isclose(t, 1, abs_tol=1e-3) for t in totals):
            raise AgentError(
                f"Agent {self.name!r} must give the legal actions {view.legal_actions} "
                f"probabilities that sum to 1, by action id, not {brief(given)}, at {view}."
            )
        return legal

    def chances(self, views: Views) -> Array:
        if _method(self._player, "probabilities") is None:
            return super().chances(views)
        chances = np.zeros((len(views), self.rules.num_actions))
        for row, view in zip(chances, views, strict=True):
            given = self.probabilities(view)
            row[list(given)] = list(given.values())
        return np.asarray(chances / chances.sum(1, keepdims=True))

    def _ask(self, view: View) -> int:
        try:
            action = self._player.act(view)
        except Exception as error:
            raise _failure(self.name, repr(view), error) from error
        return _accepted(self.name, view, action)

    def _ask_all(self, views: Views) -> Array:
        act_batch = _method(self._player, "act_batch")
        try:
            given = act_batch(views) if act_batch else self._player(views.observations, views.masks)
            actions = np.asarray(given)
        except Exception as error:
            where = f"a batch of {len(views)}, the first {views[0]}"
            raise _failure(self.name, where, error) from error
        if actions.shape != (len(views),):
            raise AgentError(
                f"Agent {self.name!r} must return one action for each of {len(views)} "
                f"positions, not an array of shape {actions.shape}."
            )
        suspects, masks = np.arange(len(views)), legal_masks(all_sights(views), views.rules)
        if actions.dtype.kind in "iu" and 0 <= actions.min() <= actions.max() < masks.shape[1]:
            suspects = suspects[masks[suspects, actions] == 0]
        for i in suspects.tolist():
            _accepted(self.name, views[i], actions[i])
        return actions.astype(np.int64)


def wrap(player: Any, rules: Rules, seed: int, sample: bool, spec: str | None = None) -> Agent:
    """An agent over a user's object, class (called without arguments), function or SB3 model."""
    if isinstance(player, type):
        try:
            player = player()
        except Exception as error:
            raise _failure(spec or player.__name__, "its creation", error) from error
    own_name = isinstance(getattr(player, "name", None), str) and not isinstance(player, Agent)
    name = name_of(player) if own_name or spec is None else spec
    # An agent from `load` has been through this.
    if not isinstance(player, Agent) and (meant := declared_rules(player)) is not None:
        require_fit(name, meant, rules)
    if _method(player, "act") or _method(player, "act_batch") or callable(player):
        return ObjectAgent(player, rules, name=name)
    if is_sb3_model(player):
        return LiveModelAgent(name, player, rules, seed=seed, sample=sample)
    raise InputError(
        f"{spec or brief(player)} is no agent: it needs a method act(view) or act_batch(views), or "
        "must be a Stable-Baselines3 model or a function (observations, masks) -> actions."
    )


def imported(spec: str) -> Any:
    """What `module:attribute` names."""
    module, attribute = spec.split(":")
    # An installed command, unlike `python`, does not look in the working folder.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return reduce(getattr, attribute.split("."), importlib.import_module(module))
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"Agent {spec!r} cannot be imported: {cause}") from error


class ImportedAgent(Agent):
    """`module:attribute`. It pickles as that name, so each process imports its own."""

    def __init__(self, spec: str, rules: Rules, seed: int, sample: bool) -> None:
        self._arguments = spec, rules, seed, sample
        self._agent = agent = wrap(imported(spec), rules, seed, sample, spec)
        super().__init__(agent.name, rules, seed=seed)
        self.in_python, self.batched, self.samples = agent.in_python, agent.batched, agent.samples

    def act(self, view: View) -> int:
        return self._agent.act(view)

    def choose(self, sights: Array, keys: Array) -> Array:
        return self._agent.choose(sights, keys)

    def _choose_in(self, views: Views, keys: Array) -> Array:
        return self._agent._choose_in(views, keys)

    def probabilities(self, view: View) -> dict[int, float]:
        return self._agent.probabilities(view)

    def chances(self, views: Views) -> Array:
        return self._agent.chances(views)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImportedAgent, self._arguments
