"""Agents that users bring: objects, batched functions, and either as `module:attribute`."""

import importlib
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import reduce
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents.bots.agent import Agent, AgentError, PolicyAgent, require_fit
from dominoes_agents.bots.logits import LiveModelAgent, is_sb3_model, model_rules
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_env import IllegalMove, InputError, Rules, RulesWarning, View, Views
from dominoes_env.actions import as_action
from dominoes_env.checks.errors import brief
from dominoes_env.jit.dtypes import Array
from dominoes_env.layout import legal_masks
from dominoes_env.positions.view import real_choices, refusal
from dominoes_env.views import all_sights

METHODS = ("act", "act_batch", "probabilities", "probabilities_batch")
_SLACK = 1e-3  # in a sum of probabilities


def _accepted(name: str, view: View, action: Any) -> int:
    try:
        checked = as_action(action, view.rules.num_actions)
        if checked not in view.legal_actions:
            raise refusal(view, checked)
    except IllegalMove as error:
        raise AgentError(f"Agent {name!r} chose an illegal move at {view}. {error}") from None
    return checked


@contextmanager
def _blamed(name: str, where: Callable[[], str]) -> Iterator[None]:
    """Around a user's code, whose `sys.exit` must not end a worker or the table."""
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
    """A torch tensor may be on a GPU, or have a gradient."""
    return given.detach().cpu().numpy() if hasattr(given, "detach") else given


def checked_policy(name: str, views: Views, chances: Array, masks: Array) -> Array:
    """Probabilities from outside, rid of rounding: nothing on illegal actions, and sums of 1."""
    legal = np.where(masks, chances, 0.0)
    totals = legal.sum(1)
    right = (abs(totals - 1) <= _SLACK) & (abs(chances.sum(1) - 1) <= _SLACK) & (legal.min(1) >= 0)
    for index in np.flatnonzero(~right)[:1]:
        given = {a: round(p, 4) for a, p in enumerate(chances[index].tolist()) if p}
        raise AgentError(
            f"Agent {name!r} must give the legal actions {views[index].legal_actions} "
            f"probabilities that sum to 1, by action id, not {brief(given)}, at {views[index]}."
        )
    return np.asarray(legal / totals[:, None])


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


class ObjectAgent(PolicyAgent):
    """A user's object or batched function. With a way to act, that decides its moves."""

    in_python = True

    def __init__(
        self, player: Any, rules: Rules, *, name: str, seed: int = 0, sample: bool = False
    ) -> None:
        super().__init__(name, rules, seed=seed)
        self._player = player
        has = {method for method in METHODS if _method(player, method)}
        self._has_act = "act" in has
        self.has_policy = bool(has & {"probabilities", "probabilities_batch"})
        # A torch module is callable, but its call gives no actions.
        self._acts = bool(has & {"act", "act_batch"}) or not self.has_policy
        self.batched = not has or ("act_batch" if self._acts else "probabilities_batch") in has
        self.samples = sample and not self._acts
        self.mixes = self.has_policy if self._acts else sample
        if isinstance(player, Agent):
            self.has_policy, self.mixes = player.has_policy, player.mixes
        skips = getattr(player, "skip_forced", False)
        if isinstance(skips, int | np.bool_) and skips:
            self.kind = ASK_CHOICES

    def _choose_in(self, views: Views, keys: Array) -> Array:
        if not self._acts:
            return super()._choose_in(views, keys)
        if self.batched:
            return self._ask_all(views)
        return np.array([self._ask(view) for view in views], np.int64)

    def act(self, view: View) -> int:
        self._checked(view)
        skipped = self.skip_forced and len(real_choices(view)) == 1
        return self._ask(view) if self._has_act and not skipped else super().act(view)

    def _policy(self, views: Views) -> Array:
        masks = legal_masks(all_sights(views), views.rules)
        if own := _method(self._player, "probabilities_batch"):
            with _blamed(self.name, lambda: f"its probabilities for {_batch(views)}"):
                given = own(views)
                chances = np.array(_as_array(given), float)
            if chances.shape != masks.shape:
                raise AgentError(
                    f"Agent {self.name!r} must give probabilities of shape {masks.shape}, a row "
                    f"for each position and a column for each action id, not {chances.shape}."
                )
        else:
            chances = np.array([self._row(view) for view in views])
        return checked_policy(self.name, views, chances, masks)

    def _row(self, view: View) -> Array:
        row = np.zeros(view.rules.num_actions)
        with _blamed(self.name, lambda: f"its probabilities for {view}"):
            given = self._player.probabilities(view)
            for action, chance in given.items() if isinstance(given, Mapping) else enumerate(given):
                if float(chance):
                    row[as_action(int(action), len(row))] = float(chance)
        return row

    def _ask(self, view: View) -> int:
        with _blamed(self.name, lambda: repr(view)):
            action = self._player.act(view)
        return _accepted(self.name, view, action)

    def _ask_all(self, views: Views) -> Array:
        act_batch = _method(self._player, "act_batch")
        with _blamed(self.name, lambda: _batch(views)):
            given = act_batch(views) if act_batch else self._player(views.observations, views.masks)
            actions = np.asarray(_as_array(given))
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
        with _blamed(spec or player.__name__, lambda: "its creation"):
            player = player()
    own_name = isinstance(getattr(player, "name", None), str) and not isinstance(player, Agent)
    name = name_of(player) if own_name or spec is None else spec
    # An agent from `load` has been through this.
    if not isinstance(player, Agent) and (meant := declared_rules(player)) is not None:
        require_fit(name, meant, rules)
    if any(_method(player, method) for method in METHODS) or callable(player):
        return ObjectAgent(player, rules, name=name, seed=seed, sample=sample)
    if is_sb3_model(player):
        return LiveModelAgent(name, player, rules, seed=seed, sample=sample)
    raise InputError(
        f"{spec or brief(player)} is no agent: it needs a method act(view), act_batch(views) or "
        "probabilities_batch(views), or must be a Stable-Baselines3 model or a function "
        "(observations, masks) -> actions."
    )


def imported(spec: str) -> Any:
    """What `module:attribute` names."""
    module, attribute = spec.split(":")
    # An installed command, unlike `python`, does not look in the working folder.
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    try:
        return reduce(getattr, attribute.split("."), importlib.import_module(module))
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"Agent {spec!r} cannot be imported: {cause}") from error


class ImportedAgent(Agent):
    """`module:attribute`. It pickles as that name, so each process imports its own."""

    def __init__(self, spec: str, rules: Rules, seed: int, sample: bool) -> None:
        self._arguments = spec, rules, seed, sample
        self._agent = agent = wrap(imported(spec), rules, seed, sample, spec)
        super().__init__(agent.name, rules, seed=seed)
        self.in_python, self.batched, self.samples = agent.in_python, agent.batched, agent.samples
        self.kind, self.has_policy, self.mixes = agent.kind, agent.has_policy, agent.mixes

    def act(self, view: View) -> int:
        return self._agent.act(view)

    def choose(self, sights: Array, keys: Array) -> Array:
        return self._agent.choose(sights, keys)

    def _choose_in(self, views: Views, keys: Array) -> Array:
        return self._agent._choose_in(views, keys)

    def _policy(self, views: Views) -> Array:
        return self._agent._policy(views)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImportedAgent, self._arguments
