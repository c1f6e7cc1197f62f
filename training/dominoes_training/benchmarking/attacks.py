"""Measure how much an agent loses to opponents that are made against it alone."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

from dominoes_agents import load
from dominoes_agents.loaders.specs import AgentSpec, describe
from dominoes_agents.networks import NETWORKS
from dominoes_agents.search.bot import SearchBot
from dominoes_env import InputError, Rules
from dominoes_env.checks.values import MAX_SEED, count, pick
from dominoes_env.rules import DEFAULT_RULES, RulesSpec
from dominoes_training import arena
from dominoes_training.arena.contest import MAX_MATCHES
from dominoes_training.output import as_json
from dominoes_training.trainer import require_train_extra
from dominoes_training.workers import keeping

STEPS, STEPS_AGAINST_SLOW = 3_000_000, 1_000_000  # A network is slow if it is not `quick`.
ATTACKS = ("train", "search")
# Beside training, search gets a small budget and this share of the matches, to take less time.
QUICK_BUDGET, QUICK_SHARE = 300, 50


@dataclass(frozen=True)
class Attack:
    """The `win_rate` of one attack in `matches`, with its 95% interval `ci95`.

    `method` is "rollouts", "ppo" or "search", and `steps` is how long it was trained.
    """

    method: str
    steps: int
    matches: int
    win_rate: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Exploit:
    """The strongest attack, whose `win_rate` is a lower bound on what a best response wins.

    Attributes:
        agent, rules, seed: The agent that was attacked, and the attack's rules and seed.
        method, steps, matches, win_rate, ci95: As in that `Attack`.
        even: The share of matches that a copy of the agent would win.
        attacks: Every `Attack`, from the highest lower limit of its interval down.
    """

    agent: str
    rules: Rules
    method: str
    steps: int
    seed: int
    matches: int
    win_rate: float
    ci95: tuple[float, float]
    even: float
    attacks: tuple[Attack, ...] = ()

    def to_json(self) -> str:
        """Return one JSON object with `format`, `version` and every field."""
        return as_json("dominoes-exploit", vars(self), indent=None)


def exploit(
    agent: "AgentSpec",
    *,
    rules: "RulesSpec | None" = None,
    steps: int | None = None,
    matches: int | None = None,
    seed: int = 0,
    sample: bool | None = None,
    out: str | PathLike[str] | None = None,
    progress: bool = False,
    attacks: str | Sequence[str] | None = None,
) -> Exploit:
    """Attack `agent` in all rival seats, to find a lower bound on what a best response wins.

    Args:
        agent: A spec, as for `dominoes_agents.load`.
        rules: By default the agent's own, or else `classic-duel`.
        attacks: "train", "search", or by default both. The first trains a fresh network against the
            agent alone: by paired rollouts against a scripted bot or a checkpoint, and by PPO
            against any other. The second is `search`, with the agent's own policy as that of its
            rivals. It knows only the policies of scripted bots and checkpoints, so it attacks other
            agents only if it is named here. Only the first needs the `train` extra.
        steps: How long to train. By default 3 million, or 1 million against a hand reader.
        matches: What an attack then plays, on new deals: by default 20,000, or 2,000 for search
            alone. Beside training, search has a budget of 300 and plays a fiftieth of them.
        seed: Picks the training and the deals.
        sample: As for `dominoes_agents.load`.
        out: A new folder in which to keep the training run.
        progress: Show the training as it goes.

    Returns:
        An `Exploit`, which leads with the attack whose interval has the highest lower limit.

    Raises:
        InputError: For a bad argument. Its subclass `AgentError` says that the agent failed.
            If an attack was finished by then, the error's `report` is its `Exploit`.
        Interrupted: After Ctrl-C, with such a `report`.
    """
    source = describe(agent)
    rules = Rules.resolve(rules or source.rules or DEFAULT_RULES)
    named = ATTACKS if attacks is None else [attacks] if isinstance(attacks, str) else attacks
    if not (chosen := {pick("attack", attack, ATTACKS) for attack in named}):
        raise InputError(f"Name at least one attack: {' or '.join(ATTACKS)}.")
    trains = "train" in chosen
    if not trains and (steps is not None or out is not None):
        raise InputError(
            'steps and out are for the attack "train", and search alone trains nothing.'
        )
    usual = 20_000 if trains else 2000
    matches = count("matches", usual if matches is None else matches, 1, MAX_MATCHES)
    seed = count("seed", seed, 0, MAX_SEED)
    frozen = load(source, rules, sample=sample)
    found: list[Attack] = []
    if steps is None:
        slow = frozen.weights is not None and not NETWORKS[frozen.weights.network].quick
        steps = STEPS_AGAINST_SLOW if slow else STEPS

    def measure(method: str, steps: int, attacker: AgentSpec, matches: int) -> None:
        [result] = arena.evaluate(attacker, frozen, rules=rules, matches=matches, seed=seed).results
        found.append(Attack(method, steps, result.matches, result.win_rate, result.ci95))

    def so_far() -> Exploit | None:
        done = tuple(sorted(found, key=lambda attack: -attack.ci95[0]))
        shared: dict[str, Any] = {"seed": seed, "even": 1 / rules.sides, "attacks": done}
        return Exploit(frozen.name, rules, **shared, **vars(done[0])) if done else None

    if trains:
        require_train_extra('The attack "train" (but not "search")')
        from dominoes_training.trainer.loop import train

        method = "rollouts" if frozen.compiled else "ppo"
        overrides: dict[str, Any] = {"rules": rules, "steps": steps, "seed": seed, "method": method}
        rival = agent if sample is None else frozen  # A name in a config cannot say `sample`.
        overrides |= {"opponents": rival, "selection.against": rival}
        with tempfile.TemporaryDirectory() as scratch:
            try:
                run = train(out=out or scratch, overrides=overrides, progress=progress)
            except KeyboardInterrupt as stop:  # A run that is not kept cannot be resumed.
                raise (stop if out else KeyboardInterrupt()) from None
            with keeping(so_far):
                measure(method, run.history[-1].steps, run.path, matches)
    # An agent written in Python may be slow, and search cannot know its policy.
    if "search" in chosen and (frozen.compiled or attacks is not None):
        budget, few = (QUICK_BUDGET, -(-matches // QUICK_SHARE)) if trains else (None, matches)
        known = frozen if frozen.compiled else None
        with keeping(so_far):
            measure("search", 0, SearchBot(rules, seed=seed, budget=budget, rival=known), few)
    result = so_far()
    assert result
    return result
