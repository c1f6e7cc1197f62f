"""Choose the learner's opponents among named agents, objects, itself and its past checkpoints."""

import warnings
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from dominoes_agents import Agent, load
from dominoes_agents.loaders.outside import name_of
from dominoes_agents.loaders.specs import read
from dominoes_agents.networks.checkpoint import periodic_path
from dominoes_env import InputError, Rules
from dominoes_env.checks.values import fold, numbered

SELF, PAST = "self", "past"
_MOST_PAST = 8


def names_an_object(spec: str) -> bool:
    return spec.startswith("<") and spec.endswith(">")


class AgentObjects:
    """Agents that a run is given as objects. Its stored config holds only `<their names>`."""

    def __init__(self, overrides: Mapping[str, Any]) -> None:
        self._objects: dict[str, Any] = {}
        self.overrides = {
            key: self._with_names(fold(key), value) for key, value in overrides.items()
        }

    def load(self, spec: str, rules: Rules) -> Agent:
        if names_an_object(spec) and spec not in self._objects:
            raise InputError(
                f"The run plays against {spec}, an object, which a folder cannot hold. "
                "Call train in Python, with that object in overrides again."
            )
        return load(self._objects.get(spec, spec), rules)

    def _with_names(self, key: str, value: Any) -> Any:
        if key == "opponents" and isinstance(value, Mapping):
            return {self._named(agent): weight for agent, weight in value.items()}
        if key == "selection" and isinstance(value, Mapping):
            return {k: self._with_names(f"{key}.{fold(str(k))}", v) for k, v in value.items()}
        return self._named(value) if key in ("opponents", "selection.against") else value

    def _named(self, agent: Any) -> Any:
        if isinstance(agent, str | PathLike | list | int | float | None):
            return agent  # This is not an agent object, so the config will check it.
        specs = (f"<{name}>" for name in numbered(name_of(agent)))
        return next(spec for spec in specs if self._objects.setdefault(spec, agent) is agent)


class OpponentPool:
    """A run's opponents, by their weights. `rules` are those of the run's checkpoints."""

    def __init__(self, weights: Mapping[str, float], rules: Rules, objects: AgentObjects) -> None:
        self._weights, self._rules, self._objects = weights, rules, objects
        self._loaded: dict[Rules, dict[str, Agent]] = {}
        self._past: list[Agent] = []

    def named(self, rules: Rules) -> dict[str, Agent]:
        """Return every opponent but `self` and `past`, by its spec and loaded for `rules`."""
        if rules not in self._loaded:
            specs = (spec for spec in self._weights if spec not in (SELF, PAST))
            self._loaded[rules] = {spec: self._objects.load(spec, rules) for spec in specs}
        return self._loaded[rules]

    def load_past(self, run: Path, saved: Sequence[int]) -> None:
        """Load the opponents that `past` stands for, spread evenly over the steps in `saved`."""
        if saved and self._weights.get(PAST):
            chosen = np.unique(np.linspace(0, len(saved) - 1, _MOST_PAST).round().astype(int))
            self._past = []
            for path in (periodic_path(run, saved[i]) for i in chosen):
                try:
                    # Unlike `load`, `build` gives an agent that plays other rules with no warning.
                    self._past.append(read(path).build(self._rules, 0, False))
                except InputError as error:  # A deleted or damaged file need not end the run.
                    warnings.warn(f"A past self is left out. {error}", stacklevel=2)

    def opponents(self, present: Agent, rules: Rules) -> dict[Any, float]:
        """Return the `opponents` argument of an environment. A partner is always `present`."""
        weights = self._weights
        rivals = {agent: weights[spec] for spec, agent in self.named(rules).items()}
        rivals[present] = weights.get(SELF, 0.0)
        past = self._past or [present]
        for agent in past:
            rivals[agent] = rivals.get(agent, 0.0) + weights.get(PAST, 0.0) / len(past)
        teams = rules.teams
        return {(rival, present, rival) if teams else rival: each for rival, each in rivals.items()}
