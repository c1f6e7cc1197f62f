"""Which rounds a solution must cover, and whether they fit in memory."""

from collections.abc import Iterator
from contextlib import suppress

from dominoes_agents.bots.named_rules import rules_name
from dominoes_agents.solver.public_tree import (
    Opening,
    all_deals,
    estimated_size,
    openings,
    opens_freely,
    unlike_a_duel,
)
from dominoes_agents.solver.solution import leader_matters
from dominoes_env import InputError, Rules
from dominoes_env.checks.memory import require_memory

_BYTES_AN_ENDING, _BYTES_A_DECISION = 3.3, 105
_BEYOND_ANY_MEMORY = 1e12  # decisions


def _kinds(rules: Rules) -> list[tuple[bool, int]]:
    """The kinds of round: whether the lead is free, and the leader's seat if seat 0 opens."""
    after_ties = rules.opening == "winner" and rules.blocked_tie == "no-score"
    required = not opens_freely(rules) or rules.opening == "highest-double" or after_ties
    free = opens_freely(rules) or rules.opening != "highest-double"
    leads = [False] * required + [True] * free
    return [(lead, leader) for lead in leads for leader in range(1 + leader_matters(rules))]


def all_openings(rules: Rules) -> list[Opening]:
    return [each for free, leader in _kinds(rules) for each in openings(rules, free, 0, leader)]


def require_solvable(rules: Rules, *, trees_here: bool) -> None:
    cause = unlike_a_duel(rules)
    if cause:
        raise InputError(
            f"Solving needs two seats and no draws, but this game ({rules_name(rules)}) {cause}. "
            "The rules tiny, small and medium can be solved."
        )
    try:
        _require_room(rules, trees_here)
    except InputError as error:
        fitting = " or ".join(_what_fits(rules, trees_here)) or "the rules small"
        raise InputError(
            f"This game ({rules_name(rules)}) is too large to solve. About {error} "
            f"It would fit with {fitting}."
        ) from None


def _require_room(rules: Rules, trees_here: bool) -> None:
    sizes = [estimated_size(rules, free) for free, _ in _kinds(rules)]
    deals = [all_deals(rules) / (1 if free else 2) for free, _ in _kinds(rules)]
    decisions = sum(n * size.decisions for n, size in zip(deals, sizes, strict=True)) + 1
    endings = sum(n * size.endings for n, size in zip(deals, sizes, strict=True))
    if decisions > _BEYOND_ANY_MEMORY:
        raise InputError(f"{decisions:.0e} positions are more than any memory holds.")
    each = _BYTES_A_DECISION + trees_here * _BYTES_AN_ENDING * endings / decisions
    require_memory(int(float(f"{decisions:.2g}")), round(each), "positions")


def _what_fits(rules: Rules, trees_here: bool) -> Iterator[str]:
    """The largest hands on this set, and the largest smaller set with these hands."""
    for name, least in ("hand_size", 1), ("max_pip", 2):
        for value in range(getattr(rules, name) - 1, least - 1, -1):
            with suppress(InputError):
                _require_room(Rules.from_dict(rules.to_dict() | {name: value}), trees_here)
                yield f"{name} = {value}"
                break
