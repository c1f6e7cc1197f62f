"""Whom the learner plays: named agents, objects, its present self and its past checkpoints."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents import Agent, load
from dominoes_agents.loaders.outside import name_of
from dominoes_agents.networks.checkpoint import periodic_path
from dominoes_env import InputError, Rules
from dominoes_env.checks.values import fold, numbered

SELF, PAST = "self", "past"
_MOST_PAST = 8


def is_guest(spec: str) -> bool:
    return spec.startswith("<") and spec.endswith(">")


class Guests:
    """Agents that a run is given as objects. Its stored config holds only `<their names>`."""

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self._objects: dict[str, Any] = {}
        self.overrides = {key: self._within(fold(key), value) for key, value in overrides.items()}

    def load(self, spec: str, rules: Rules) -> Agent:
        if is_guest(spec) and spec not in self._objects:
            raise InputError(
                f"The run plays against {spec}, an object, which a folder cannot hold. "
                "Call train in Python, with that object in overrides again."
            )
        return load(self._objects.get(spec, spec), rules)

    def _within(self, key: str, value: Any) -> Any:
        if key == "opponents" and isinstance(value, Mapping):
            return {self._named(agent): weight for agent, weight in value.items()}
        if key == "selection" and isinstance(value, Mapping):
            return {k: self._within(f"{key}.{fold(str(k))}", each) for k, each in value.items()}
        return self._named(value) if key in ("opponents", "selection.against") else value

    def _named(self, agent: Any) -> Any:
        if isinstance(agent, str | PathLike | list | int | float | None):
            return agent  # for the config to take or refuse
        specs = (f"<{name}>" for name in numbered(name_of(agent)))
        return next(spec for spec in specs if self._objects.setdefault(spec, agent) is agent)


class OpponentPool:
    """`rules` are those of the run's checkpoints, for which `by_spec` has the named agents."""

    def __init__(self, weights: Mapping[str, float], rules: Rules, guests: Guests) -> None:
        self._weights, self._rules, self._guests = weights, rules, guests
        self._loaded: dict[Rules, dict[str, Agent]] = {}
        self._past: list[Agent] = []
        self.by_spec = self.named(rules)

    def named(self, rules: Rules) -> dict[str, Agent]:
        """All but the learner's selves, loaded for `rules`."""
        if rules not in self._loaded:
            specs = (spec for spec in self._weights if spec not in (SELF, PAST))
            self._loaded[rules] = {spec: self._guests.load(spec, rules) for spec in specs}
        return self._loaded[rules]

    def recall(self, run: Path, saved: Sequence[int]) -> None:
        """Take checkpoints spread evenly over the steps in `saved` as the past selves."""
        if saved and self._weights.get(PAST):
            chosen = np.unique(np.linspace(0, len(saved) - 1, _MOST_PAST).round().astype(int))
            self._past = []
            for path in (periodic_path(run, saved[i]) for i in chosen):
                try:
                    self._past.append(past := load(path, self._rules))
                    past.origin = None  # it plays all the run's rules as it is, with no warning
                except InputError as error:  # pruned or damaged, which need not end the run
                    warnings.warn(f"A past self is left out. {error}", stacklevel=2)

    def opponents(self, present: Agent, rules: Rules) -> dict[Any, float]:
        """The `opponents` of an environment. In partnerships, the partner is always `present`."""
        weights = self._weights
        rivals = {agent: weights[spec] for spec, agent in self.named(rules).items()}
        rivals[present] = weights.get(SELF, 0.0)
        past = self._past or [present]
        for agent in past:
            rivals[agent] = rivals.get(agent, 0.0) + weights.get(PAST, 0.0) / len(past)
        teams = rules.teams
        return {(rival, present, rival) if teams else rival: each for rival, each in rivals.items()}
