"""Whether an agent that was made for some rules can play under others."""

import warnings

from dominoes_env import InputError, Layout, Rules, RulesWarning


def require_fit(name: str, trained: Rules, rules: Rules) -> None:
    """Refuse rules whose observations mean something else, and warn of any other difference."""
    theirs, ours = Layout(trained).id, Layout(rules).id
    if theirs != ours:
        raise InputError(
            f"{name} was trained on {trained.name} rules, with observation layout "
            f"{theirs}; {rules.name} rules have layout {ours}. Use the rules it was trained on."
        )
    warn_of_changes(name, trained, rules)


def warn_of_changes(name: str, trained: Rules, rules: Rules) -> None:
    changes = [
        f"{field} {value} instead of {getattr(trained, field)}"
        for field, value in vars(rules).items()
        if value != getattr(trained, field)
    ]
    if changes:
        warnings.warn(
            f"{name} was trained on other rules ({trained.name}) and may be weaker "
            f"here, with {', '.join(changes)}.",
            RulesWarning,
            stacklevel=5,
        )
