"""Rules by the names that the package ships them under."""

from functools import cache

from dominoes_env import PRESETS, Rules
from dominoes_env.checks.files import shipped_files
from dominoes_env.checks.values import pick


@cache
def _shipped() -> dict[str, Rules]:
    files = shipped_files("rules")
    return {**PRESETS, **{name: Rules.resolve(path) for name, path in files.items()}}


def rules_name(rules: Rules) -> str:
    """For people to read: like `rules.name`, but it also knows shipped files such as "small"."""
    return next((name for name, each in _shipped().items() if each == rules), rules.name)


def sent_rules(given: object) -> Rules:
    """Rules that a model or a question gives: a shipped name or the fields, and never a path."""
    if isinstance(given, dict):
        return Rules.from_dict(given)
    if isinstance(given, str) and given in PRESETS:
        return PRESETS[given]
    return _shipped()[pick("preset", given, _shipped())]
