"""Define the rules of a match, and the presets."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cache
from os import PathLike
from types import MappingProxyType
from typing import Any, TypeAlias

import numpy as np

from dominoes_env.checks.errors import InputError, brief, naming
from dominoes_env.checks.files import named_file, read_toml, shipped_files
from dominoes_env.checks.values import count, flag, fold, pick, pick_keys, require_version, whole
from dominoes_env.engine.scoring import IN_PLAY, SCORINGS
from dominoes_env.engine.state import BLOCKED_SCORES, BLOCKED_TIES, MAX_SEATS, OPENINGS, TABLE
from dominoes_env.engine.tiles import FIRST_ARM_ACTION, MAX_NUMBERS, MAX_TILES, TILES
from dominoes_env.jit.dtypes import Array

DEFAULT_RULES = "classic-duel"

_RANGES = {
    "players": (2, MAX_SEATS),
    "hand_size": (1, MAX_TILES // 2),
    "target_score": (1, 10_000),
    "max_pip": (2, MAX_NUMBERS - 1),
    "draw_limit": (0, MAX_TILES),
    "reserve": (0, MAX_TILES),
    "capicua": (0, 10_000),
}
_OPTIONS = {
    "opening": OPENINGS,
    "blocked_score": BLOCKED_SCORES,
    "blocked_tie": BLOCKED_TIES,
    "scoring": tuple(SCORINGS),
    "blocked_by": ("side", "hand"),
    "first_opening": ("best-tile", "any"),
}
_FILE_VERSION = 1
# Every stored copy of rules has these. A later field is stored only where it is not the default.
_FIRST_FIELDS = (
    "players", "hand_size", "draw", "opening", "blocked_score", "blocked_tie", "teams",
    "target_score", "max_pip",
)  # fmt: skip


@dataclass(frozen=True)
class Rules:
    """This is one consistent set of rules. The defaults are those of `classic-duel`.

    docs/rules.md defines the game. A value that is out of range, or values that cannot go together,
    are an `InputError`.

    Attributes:
        players: The number of seats, from 2 to 4.
        hand_size: The tiles dealt to each seat, from 1 for as long as the set has enough.
        draw: Whether a seat that cannot play draws.
        opening: Who opens from the second round on: the holder of the "highest-double", the last
            "winner", or each seat in turn ("rotate").
        blocked_score: What a blocked round is worth: the pips of the "rivals", or the "difference"
            between those and the winning side's.
        blocked_tie: Whether a blocked round that is level on pips goes to "fewer-tiles", or has
            "no-score".
        teams: Whether seats 0 and 2 play against 1 and 3. It needs four players.
        target_score: The score that wins the match, from 1 to 10,000.
        max_pip: The highest number in the set, from 2 (6 tiles) to 9 (55 tiles).
        scoring: "rounds", or "fives" if plays score too.
        spinner: Whether the first double opens two more ends.
        draw_limit: The most tiles that a seat draws in one turn, up to 55. 0 is no limit.
        reserve: How many tiles of the boneyard are never drawn, up to 55.
        blocked_by: Whether the lightest "side" or the lightest single "hand" wins a blocked round.
        all_pips: Whether the winning side also scores its own pips. It needs `blocked_score` to be
            "rivals".
        capicua: The bonus, up to 10,000, for going out with a tile that shows both open numbers. It
            cannot go with `spinner`.
        first_opening: Whether the "best-tile" dealt opens the first round, or seat 0 opens it with
            "any" tile.
    """

    players: int = 2
    hand_size: int = 7
    draw: bool = True
    opening: str = "highest-double"
    blocked_score: str = "difference"
    blocked_tie: str = "fewer-tiles"
    teams: bool = False
    target_score: int = 100
    max_pip: int = 6
    scoring: str = "rounds"
    spinner: bool = False
    draw_limit: int = 0
    reserve: int = 0
    blocked_by: str = "side"
    all_pips: bool = False
    capicua: int = 0
    first_opening: str = "best-tile"

    def __post_init__(self) -> None:
        for name, limits in _RANGES.items():
            object.__setattr__(self, name, whole(name, getattr(self, name), *limits))
        for name, options in _OPTIONS.items():
            object.__setattr__(self, name, pick(name, getattr(self, name), options))
        for name in ("draw", "spinner", "all_pips"):
            flag(name, getattr(self, name))
        if self.all_pips and self.blocked_score == "difference":
            raise InputError(
                'all_pips adds the pips of the winning side, and blocked_score = "difference" '
                'takes them off. With all_pips, set blocked_score = "rivals".'
            )
        if self.capicua and self.spinner:
            raise InputError("capicua is for a line with two ends, so it cannot go with spinner.")
        if flag("teams", self.teams) and self.players != 4:
            raise InputError(f"teams need 4 players, not {self.players}.")
        if self.players * self.hand_size > len(self.tiles):
            raise InputError(
                f"{self.players} players with a hand_size of {self.hand_size} need "
                f"{self.players * self.hand_size} tiles, but the set with max_pip "
                f"{self.max_pip} has {len(self.tiles)}."
            )

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "Rules":
        """Return the preset `name` with any fields changed. An unknown one is an `InputError`."""
        start = PRESETS[pick("preset", name, PRESETS)]
        return cls(**start.to_dict() | pick_keys("rule", changes, _FIELDS))

    @classmethod
    def from_dict(cls, table: Mapping[str, Any]) -> "Rules":
        """Make rules from a `table` as in a rules file, which may have `preset` and `version`.

        An unknown key, a bad value or a newer version is an `InputError`.
        """
        if not isinstance(table, Mapping):
            raise InputError(f"Rules must be a table of fields, not {brief(table)}.")
        require_version(table, _FILE_VERSION, default=1)
        given = pick_keys("rule", table, [*_FIELDS, "preset", "version"])
        given.pop("version", None)
        for name in given.keys() & _RANGES.keys():
            given[name] = count(name, given[name], *_RANGES[name])
        return cls.preset(given.pop("preset", DEFAULT_RULES), **given)

    @classmethod
    def resolve(cls, spec: "RulesSpec") -> "Rules":
        """Make rules from `spec`: a preset's or shipped file's name, a TOML path, or a `Rules`.

        An unknown name, or a file that cannot be read or holds bad rules, is an `InputError`.
        """
        if isinstance(spec, Rules):
            return spec
        if isinstance(spec, str) and spec in PRESETS:
            return PRESETS[spec]
        if not isinstance(spec, str | PathLike):
            raise InputError(
                f"rules must be a preset's name, a Rules or a file's path, not {brief(spec)}."
            )
        path = named_file(spec, PRESETS)
        if path is None:
            return named_rules()[pick("preset", spec, named_rules())]
        entries = read_toml(path)
        with naming(path):
            return cls.from_dict(entries)

    def __deepcopy__(self, memo: dict[int, Any]) -> "Rules":
        return self  # it never changes

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as files hold them, which `from_dict` reads back."""
        return {
            field.name: getattr(self, field.name)
            for field in fields(self)
            if field.name in _FIRST_FIELDS or getattr(self, field.name) != field.default
        }

    @property
    def name(self) -> str:
        """Return the name of the preset or shipped file with these rules, or else "custom"."""
        return next((name for name, rules in named_rules().items() if rules == self), "custom")

    @property
    def sides(self) -> int:
        """Return how many scores are kept. A seat plays for side `seat % sides`."""
        return 2 if self.teams else self.players

    @property
    def tiles(self) -> tuple[tuple[int, int], ...]:
        """Return the set's tiles, in the order of their indices."""
        return TILES[: (self.max_pip + 1) * (self.max_pip + 2) // 2]

    @property
    def num_actions(self) -> int:
        """Return how many action ids there are, which is the length of a mask."""
        return (FIRST_ARM_ACTION if self.spinner else 2) + 2 * len(self.tiles)

    @property
    def longest_round(self) -> int:
        """Return an upper bound on a round's actions: its plays, passes and draws."""
        dealt = self.players * self.hand_size
        draws = max(len(self.tiles) - dealt - self.reserve, 0) if self.draw else 0
        return (dealt + draws) * self.players + draws * (2 if self.draw_limit else 1)


RulesSpec: TypeAlias = Rules | str | PathLike[str]


@cache
def named_rules() -> dict[str, Rules]:
    """Return the presets and the shipped rules files by name."""
    files = shipped_files("rules")
    return {**PRESETS, **{name: Rules.resolve(path) for name, path in files.items()}}


def stored_rules(entries: Any) -> Rules:
    """Read the rules of a record or checkpoint, which must have all of `_FIRST_FIELDS`."""
    rules = Rules.from_dict(entries)
    if missing := [name for name in _FIRST_FIELDS if fold(name) not in map(fold, entries)]:
        raise InputError(f"its rules lack {', '.join(missing)}.")
    return rules


def plays_score(rules: Rules) -> bool:
    return rules.scoring in IN_PLAY


def has_shape(rules: Rules) -> bool:
    """Say whether the engine tracks more about the ends than two numbers."""
    return rules.spinner or plays_score(rules)


def empty_table(rules: Rules) -> Array:
    """Return a `Table` record for `rules`, with nothing dealt."""
    table = np.zeros((), TABLE)
    for name in ("players", "sides", "hand_size", "target_score", "spinner", "all_pips", "capicua"):
        table[name] = getattr(rules, name)
    for name in ("opening", "blocked_score", "blocked_tie", "scoring"):
        table[name] = _OPTIONS[name].index(getattr(rules, name))
    table["plays_score"], table["by_hand"] = plays_score(rules), rules.blocked_by == "hand"
    table["free_first"] = rules.first_opening == "any"
    table["draw_limit"] = rules.draw_limit or MAX_TILES
    table["reserve"] = rules.reserve if rules.draw else MAX_TILES
    table["numbers"], table["tiles"] = rules.max_pip + 1, len(rules.tiles)
    return table


def _winner_leads(players: int, hand_size: int, *, draw: bool) -> Rules:
    return Rules(players, hand_size, draw, "winner", "rivals", "no-score")


def _all_fives(players: int, hand_size: int) -> Rules:
    drawing = _winner_leads(players, hand_size, draw=True)
    return replace(drawing, scoring="fives", spinner=True, target_score=150)


_FIELDS = [field.name for field in fields(Rules)]
PRESETS: Mapping[str, Rules] = MappingProxyType(
    {
        "classic-duel": Rules(),
        "classic-4p": Rules(players=4),
        "draw-2p": _winner_leads(2, 7, draw=True),
        "draw-3p": _winner_leads(3, 5, draw=True),
        "draw-4p": _winner_leads(4, 5, draw=True),
        "block-2p": _winner_leads(2, 7, draw=False),
        "block-3p": _winner_leads(3, 7, draw=False),
        "block-4p": _winner_leads(4, 7, draw=False),
        "partners": Rules(4, 7, False, "rotate", "rivals", "no-score", teams=True),
        "fives-2p": _all_fives(2, 7),
        "fives-3p": _all_fives(3, 5),
        "fives-4p": _all_fives(4, 5),
        "fives-partners": replace(_all_fives(4, 5), teams=True),
        "cuban": Rules(
            4, 10, False, "winner", "rivals", "no-score", True, max_pip=9, blocked_by="hand"
        ),
    }
)
