"""Read the rules that an agent states, and check that it can play under others."""

import warnings

from dominoes_env import InputError, Layout, Rules, RulesWarning
from dominoes_env.checks.values import pick
from dominoes_env.rules import named_rules


def sent_rules(given: object) -> Rules:
    """Read the rules in a model or a question, which may be a name or fields but never a path."""
    if isinstance(given, dict):
        return Rules.from_dict(given)
    return named_rules()[pick("preset", given, named_rules())]


def differences(before: Rules, after: Rules) -> list[tuple[str, object, object]]:
    """Return each field that differs, with its value in `before` and in `after`."""
    both = ((field, old, getattr(after, field)) for field, old in vars(before).items())
    return [(field, old, new) for field, old, new in both if old != new]


def require_fit(name: str, trained: Rules | None, rules: Rules) -> None:
    """Refuse rules whose observations mean something else, and warn of any other difference."""
    if trained is None:
        return
    theirs, ours = Layout(trained).id, Layout(rules).id
    if theirs != ours:
        raise InputError(
            f"{name} was trained on {trained.name} rules, with observation layout "
            f"{theirs}; {rules.name} rules have layout {ours}. "
            "Use the rules it was trained on."
        )
    warn_of_changes(name, trained, rules)


def warn_of_changes(name: str, trained: Rules, rules: Rules) -> None:
    """Warn that an agent is asked to play under other rules than it was trained on."""
    changes = [f"{field} {new} instead of {old}" for field, old, new in differences(trained, rules)]
    if changes:
        warnings.warn(
            f"{name} was trained on other rules ({trained.name}) and may be weaker "
            f"here, with {', '.join(changes)}.",
            RulesWarning,
            stacklevel=5,
        )
