"""Agents that a run is given as objects. Its stored config holds only `<their names>`."""

from collections.abc import Mapping
from os import PathLike
from typing import Any

from dominoes_agents import Agent, load
from dominoes_agents.bots.outside import name_of
from dominoes_env import InputError, Rules
from dominoes_env.inputs import fold
from dominoes_training.names import numbered


def is_guest(spec: str) -> bool:
    return spec.startswith("<") and spec.endswith(">")


class Guests:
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
