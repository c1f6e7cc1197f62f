"""The games on offer: every preset, and any rules named on the command line.

The page names one by its id. Files are read here, before the server starts, and never again.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from dominoes_env import PRESETS, Rules
from dominoes_env.checks.values import numbered
from dominoes_env.engine.scoring import SCORINGS
from dominoes_env.render.text import plural

MAX_LABEL = 20
_OPENINGS = {
    "highest-double": "The highest double opens every round.",
    "winner": "A round's winner opens the next.",
    "rotate": "The seats take turns to open.",
}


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


def about(rules: Rules) -> str:
    """The rules in a few sentences."""
    return " ".join(_sentences(rules))


def _sentences(rules: Rules) -> Iterator[str]:
    source = "" if rules.max_pip == 6 else f", from the double-{rules.max_pip} set"
    yield f"{plural(rules.hand_size, 'tile')} each{source}."
    if rules.teams:
        yield "Two against two, and partners share one score."
    if scoring := SCORINGS[rules.scoring].about:
        yield scoring
    if rules.spinner:
        yield "The first double opens four ways."
    if not rules.draw:
        yield "No drawing: when nothing fits, pass."
    elif rules.draw_limit:
        yield f"When nothing fits, draw at most {plural(rules.draw_limit, 'tile')}."
    else:
        yield "When nothing fits, draw until something does."
    if rules.draw and rules.reserve:
        yield f"The boneyard keeps its last {plural(rules.reserve, 'tile')}."
    yield _OPENINGS[rules.opening]
    if rules.teams and rules.blocked_by == "hand":
        yield "The lightest single hand wins a blocked round."
    if rules.all_pips:
        yield "The winners score their own pips too."
    if rules.capicua:
        yield f"Going out with a tile that shows both open numbers earns {rules.capicua} more."


def shorten(name: str) -> str:
    """A name that fits the page. Paths differ at their ends, so the start goes."""
    name = "".join(filter(str.isprintable, name)).removesuffix(".safetensors")
    return name if len(name) <= MAX_LABEL else f"…{name[1 - MAX_LABEL :]}"
