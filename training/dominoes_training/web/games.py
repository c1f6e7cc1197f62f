"""The games on offer: every preset, and any rules that come from the command line.

The page names one by its id. Files are read here, before the server starts, and never again.
"""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from dominoes_agents.loaders.specs import trained_rules
from dominoes_env import PRESETS, Rules
from dominoes_env.checks.values import numbered
from dominoes_training.web.asking import Gate

MAX_LABEL = 20


@dataclass
class Offer:
    """One set of rules on the start screen."""

    id: str
    title: str  # games that share one differ in their number of players
    rules: Rules
    requested: bool = False  # whether the command line named it


def offers(specs: Sequence[str] = (), agents: Sequence[str] = ()) -> dict[str, Offer]:
    """The games by id: the presets, the rules in `specs`, and any that `agents` were made for.

    Raises `InputError` for rules or an agent that cannot be read.
    """
    games = {name: Offer(name, _family(name), rules) for name, rules in PRESETS.items()}
    for spec in specs:
        rules = Rules.resolve(spec)
        game_id = rules.name if rules.name in PRESETS else _custom_id(rules)
        if game_id not in games:
            games[game_id] = Offer(game_id, _title(spec, games), rules)
        games[game_id].requested = True
    for agent in agents:
        with Gate().entered(agent):
            own = trained_rules(agent)
        if own and borrows_weights(own) and (game_id := _custom_id(own)) not in games:
            games[game_id] = Offer(game_id, _title(agent, games), own)
    return games


def _family(preset: str) -> str:
    """A preset's name without its number of players, such as "Fives partners"."""
    return re.sub(r"-(duel|\dp)$", "", preset).replace("-", " ").capitalize()


def _custom_id(rules: Rules) -> str:
    """The same wherever the file lies, since saved settings and the Daily Match go by it."""
    fields = json.dumps(rules.to_dict(), sort_keys=True)
    return f"custom-{hashlib.sha256(fields.encode()).hexdigest()[:12]}"


def _title(spec: str, games: dict[str, Offer]) -> str:
    """The file's name, numbered if another game has it."""
    name = shorten(Path(spec).name.removesuffix(".toml")).strip() or "Custom"
    taken = {game.title.casefold() for game in games.values()}
    return next(title for title in numbered(name) if title.casefold() not in taken)


@lru_cache
def borrows_weights(rules: Rules) -> bool:
    """Whether the analyst's network was trained on other rules, the target score aside."""
    return all(replace(each, target_score=rules.target_score) != rules for each in PRESETS.values())


def shorten(name: str) -> str:
    """A name that fits the page. Paths differ at their ends, so the start goes."""
    name = "".join(filter(str.isprintable, name)).removesuffix(".safetensors")
    return name if len(name) <= MAX_LABEL else f"…{name[1 - MAX_LABEL :]}"
