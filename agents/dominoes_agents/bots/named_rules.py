"""Naming a set of rules, and checking that an agent made for one set can play another."""

import warnings
from functools import cache

from dominoes_env import PRESETS, InputError, Layout, Rules, RulesWarning
from dominoes_env.checks.files import shipped_files
from dominoes_env.checks.values import pick


@cache
def _shipped() -> dict[str, Rules]:
    files = shipped_files("rules")
    return {**PRESETS, **{name: Rules.resolve(path) for name, path in files.items()}}


def rules_name(rules: Rules) -> str:
    """Return a name to show. Unlike `rules.name`, this knows shipped files such as "small"."""
    return next((name for name, each in _shipped().items() if each == rules), rules.name)


def sent_rules(given: object) -> Rules:
    """Read the rules in a model or a question, which may be a name or fields but never a path."""
    if isinstance(given, dict):
        return Rules.from_dict(given)
    return _shipped()[pick("preset", given, _shipped())]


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
            f"{name} was trained on {rules_name(trained)} rules, with observation layout "
            f"{theirs}; {rules_name(rules)} rules have layout {ours}. "
            "Use the rules it was trained on."
        )
    warn_of_changes(name, trained, rules)


def warn_of_changes(name: str, trained: Rules, rules: Rules) -> None:
    """Warn that an agent is asked to play under other rules than it was trained on."""
    changes = [f"{field} {new} instead of {old}" for field, old, new in differences(trained, rules)]
    if changes:
        warnings.warn(
            f"{name} was trained on other rules ({rules_name(trained)}) and may be weaker "
            f"here, with {', '.join(changes)}.",
            RulesWarning,
            stacklevel=5,
        )
