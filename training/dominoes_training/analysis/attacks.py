"""How much a frozen agent loses to opponents that are made against it alone."""

import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from typing import Any

from dominoes_agents import load
from dominoes_agents.networks import NETWORKS
from dominoes_agents.search.bot import SearchBot
from dominoes_agents.specs import AgentSpec, own_rules
from dominoes_env import InputError, Rules
from dominoes_env.checks.values import pick, whole
from dominoes_env.rules import DEFAULT_RULES, RulesSpec
from dominoes_training import arena
from dominoes_training.trainer.config import MAX_MATCHES, MAX_TRAINING_SEED
from dominoes_training.trainer.loop import train

STEPS, STEPS_AGAINST_SLOW = 3_000_000, 1_000_000  # the latter, if its network is not `quick`
ATTACKS = ("train", "search")
# Beside training, search gets a small budget and this share of the matches, to take less time.
QUICK_BUDGET, QUICK_SHARE = 300, 50


@dataclass(frozen=True)
class Attack:
    method: str  # "rollouts", "ppo" or "search"
    steps: int  # of training
    matches: int
    win_rate: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Exploit:
    """The strongest attack, whose `win_rate` is a lower bound on what the best response wins."""

    agent: str
    rules: Rules
    method: str
    steps: int
    seed: int
    matches: int
    win_rate: float
    ci95: tuple[float, float]
    even: float  # what a copy of the agent would win
    attacks: tuple[Attack, ...] = ()  # all of them, by their intervals' lower limits, best first

    def to_json(self) -> str:
        head = {"format": "dominoes-exploit", "version": 1}
        return json.dumps(head | asdict(self) | {"rules": self.rules.to_dict()})


def exploit(
    agent: AgentSpec,
    *,
    rules: RulesSpec | None = None,
    steps: int | None = None,
    matches: int | None = None,
    seed: int = 0,
    out: str | PathLike[str] | None = None,
    progress: bool = False,
    attacks: str | Sequence[str] | None = None,
) -> Exploit:
    """Attack a table of `agent`, and return the attack that is surest to win most as an `Exploit`.

    `attacks` are "train", a network trained from scratch for `steps`, and "search"; by default
    both. `rules` are by default the agent's own. Each attack then plays `matches`: by default
    20,000, or 2,000 for search alone. `seed` is for the training and the deals. The run is kept in
    `out`, if that is given, and `progress` shows it as it goes. A bad argument is an `InputError`.
    """
    rules = Rules.resolve(rules or own_rules(agent) or DEFAULT_RULES)
    named = ATTACKS if attacks is None else [attacks] if isinstance(attacks, str) else attacks
    if not (chosen := {pick("attack", attack, ATTACKS) for attack in named}):
        raise InputError(f"Name at least one attack: {' or '.join(ATTACKS)}.")
    trains = "train" in chosen
    matches = whole(
        "matches", (20_000 if trains else 2000) if matches is None else matches, 1, MAX_MATCHES
    )
    frozen, found = load(agent, rules), []
    if steps is None:
        slow = frozen.weights is not None and not NETWORKS[frozen.weights.network].quick
        steps = STEPS_AGAINST_SLOW if slow else STEPS

    def measure(method: str, steps: int, attacker: AgentSpec, matches: int) -> None:
        [result] = arena.evaluate(attacker, frozen, rules=rules, matches=matches, seed=seed).results
        found.append(Attack(method, steps, result.matches, result.win_rate, result.ci95))

    if trains:
        method = "rollouts" if frozen.compiled else "ppo"
        overrides: dict[str, Any] = {"rules": rules, "steps": steps, "seed": seed, "method": method}
        overrides |= {"opponents": agent, "selection.against": agent}
        with tempfile.TemporaryDirectory() as scratch:
            try:
                run = train(out=out or scratch, overrides=overrides, progress=progress)
            except KeyboardInterrupt as stop:  # a run that is not kept cannot be resumed
                raise (stop if out else KeyboardInterrupt()) from None
            measure(method, run.history[-1].steps, run.path, matches)
    # An agent written in Python may be slow, and search cannot know its policy.
    if "search" in chosen and (frozen.compiled or attacks is not None):
        budget, few = (QUICK_BUDGET, -(-matches // QUICK_SHARE)) if trains else (None, matches)
        seed, rival = whole("seed", seed, 0, MAX_TRAINING_SEED), frozen if frozen.compiled else None
        measure("search", 0, SearchBot(rules, seed=seed, budget=budget, rival=rival), few)
    found.sort(key=lambda attack: -attack.ci95[0])
    best = vars(found[0])
    return Exploit(
        frozen.name, rules, seed=seed, even=1 / rules.sides, attacks=tuple(found), **best
    )
