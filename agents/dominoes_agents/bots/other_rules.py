"""Whether an agent can play under other rules than its own, and where they differ."""

import warnings

from dominoes_agents.bots.named_rules import rules_name
from dominoes_env import InputError, Layout, Rules, RulesWarning


def differences(before: Rules, after: Rules) -> list[tuple[str, object, object]]:
    """Each field that differs, with its value in `before` and in `after`."""
    both = ((field, old, getattr(after, field)) for field, old in vars(before).items())
    return [(field, old, new) for field, old, new in both if old != new]


def require_fit(name: str, trained: Rules, rules: Rules) -> None:
    """Refuse rules whose observations mean something else, and warn of any other difference."""
    theirs, ours = Layout(trained).id, Layout(rules).id
    if theirs != ours:
        raise InputError(
            f"{name} was trained on {rules_name(trained)} rules, with observation layout "
            f"{theirs}; {rules_name(rules)} rules have layout {ours}. "
            "Use the rules it was trained on."
        )
    warn_of_changes(name, trained, rules)


def warn_of_changes(name: str, trained: Rules, rules: Rules) -> None:
    changes = [f"{field} {new} instead of {old}" for field, old, new in differences(trained, rules)]
    if changes:
        warnings.warn(
            f"{name} was trained on other rules ({rules_name(trained)}) and may be weaker "
            f"here, with {', '.join(changes)}.",
            RulesWarning,
            stacklevel=5,
        )
