"""The games on offer: every preset, and any rules named on the command line.

The page names one by its id. Files are read here, before the server starts, and never again.
"""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from dominoes_env import PRESETS, Rules
from dominoes_training.names import numbered
from dominoes_training.web.labels import shorten


@dataclass
class Offer:
    """One set of rules on the start screen."""

    id: str
    title: str  # games that share one differ in their number of players
    rules: Rules
    requested: bool = False  # whether the command line named it


def offers(specs: Sequence[str] = ()) -> dict[str, Offer]:
    """The presets, then the rules in `specs` that are not among them, by id."""
    games = {
        name: Offer(name, name.split("-")[0].capitalize(), rules) for name, rules in PRESETS.items()
    }
    for spec in specs:
        rules = Rules.resolve(spec)
        game_id = rules.name if rules.name in PRESETS else _custom_id(rules)
        if game_id not in games:
            games[game_id] = Offer(game_id, _title(spec, games), rules)
        games[game_id].requested = True
    return games


def _custom_id(rules: Rules) -> str:
    """The same wherever the file lies, since saved settings and the Daily Match go by it."""
    fields = json.dumps(rules.to_dict(), sort_keys=True)
    return f"custom-{hashlib.sha256(fields.encode()).hexdigest()[:12]}"


def _title(spec: str, games: dict[str, Offer]) -> str:
    """The file's name, numbered if another game has it."""
    name = shorten(Path(spec).name.removesuffix(".toml")).strip() or "Custom"
    taken = {game.title.casefold() for game in games.values()}
    return next(title for title in numbered(name) if title.casefold() not in taken)
