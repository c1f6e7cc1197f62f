"""The agents of one contest: loaded once each, on common rules, under distinct names."""

from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any, TypeAlias, cast

from dominoes_agents import Agent, load
from dominoes_agents.bots.named_rules import rules_name
from dominoes_agents.loaders.specs import AgentSpec, own_rules
from dominoes_env import InputError, Rules
from dominoes_env.checks.values import flag, numbered
from dominoes_env.rules import DEFAULT_RULES, RulesSpec
from dominoes_training.output import printable as printable

MAX_AGENTS = 50_000  # a run may have 10,000 checkpoints

AgentSpecs: TypeAlias = AgentSpec | Sequence[AgentSpec]


class Field:
    """With `rules=None`, the rules are those that the trained agents share, else `usual_rules`."""

    def __init__(
        self,
        specs: Sequence[AgentSpec],
        rules: "RulesSpec | None",
        *,
        seed: int,
        sample: bool,
        move_seconds: float | None = None,
        usual_rules: str = DEFAULT_RULES,
    ) -> None:
        if len(specs) > MAX_AGENTS:
            raise InputError(f"{len(specs):,} agents are more than the limit of {MAX_AGENTS:,}.")
        self.rules = Rules.resolve(_common_rules(specs) or usual_rules if rules is None else rules)
        self._move_seconds = move_seconds
        self.agents: dict[str, Agent] = {}
        self._seed, self._sample = seed, flag("sample", sample)
        self._names: dict[object, str] = {}

    def enter(self, spec: AgentSpec) -> str:
        """The name under which `spec` plays. The same spec is the same agent."""
        key = str(spec) if isinstance(spec, str | PathLike) else id(spec)
        if key not in self._names:
            agent = load(
                spec, self.rules, self._seed, sample=self._sample, move_seconds=self._move_seconds
            )
            if agent.samples and not self._sample:
                raise InputError(f"{agent.name} was loaded to sample its moves. Pass sample=True.")
            name = next(n for n in numbered(printable(agent.name)) if n not in self.agents)
            self._names[key], self.agents[name] = name, agent
        return self._names[key]


def as_list(role: str, specs: AgentSpecs) -> list[AgentSpec]:
    """One agent spec or several, as a list."""
    several = isinstance(specs, Sequence | Iterator) and not isinstance(specs, str)
    listed: list[Any] = list(cast(Any, specs)) if several else [specs]
    if not listed:
        raise InputError(f"Name at least one {role}.")
    return listed


def _common_rules(specs: Sequence[AgentSpec]) -> Rules | None:
    known = set(map(own_rules, specs))
    found = [rules for rules in known if rules is not None]
    if len(found) > 1:
        names = ", ".join(sorted(rules_name(rules) for rules in found))
        raise InputError(f"The agents were made for different rules ({names}). Give --rules.")
    return found[0] if found else None
