"""Turn a typed hand and moves into a view, or say why there is no such position.

The first half reads the notation, which `action_name` writes. The second checks the position.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from dominoes_env.actions import (
    END_NAMES,
    MAX_ACTIONS,
    Tile,
    action_name,
    as_action,
    as_tile,
    outranking,
    play_action,
    tile_index,
    tile_name,
    tile_names,
    tiles_in,
)
from dominoes_env.checks.errors import IllegalMove, InputError, brief, naming
from dominoes_env.checks.values import flag, whole
from dominoes_env.engine import TileSet, entry
from dominoes_env.engine.state import NOBODY, SIGHT
from dominoes_env.engine.tiles import DRAW, LEFT, PASS
from dominoes_env.jit.dtypes import Array
from dominoes_env.positions.view import (
    BareView,
    free_lead_hint,
    possible_places,
    refusal,
    round_is_over,
    same_choice,
    sights_of,
    why_no_draw,
)
from dominoes_env.rules import Rules, empty_table

MAX_CHARACTERS = 10_000
MAX_ITEMS = 1000
MAX_ROUND = 10**6
MAX_SCORE = 10**6

_END_WORDS = {"l": "left", "r": "right", "u": "up", "d": "down"}
_NUMBERS = ["blank|zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
# Unicode's domino tiles, lying down and standing up.
_PICTURES = {start + i: f" {i // 7}-{i % 7} " for start in (0x1F031, 0x1F063) for i in range(49)}
# Each pattern is replaced by its plain form, in this order.
_PLAIN_FORMS = {
    r"""["'`*\N{BULLET}\u2018-\u201f]""": " ",
    r"[^\S\n]+": " ",
    r"^\s*(?:your |my )?(?:hand|moves)\b ?:?": "",  # a heading
    r"^\s*(?:-|none)\s*$": "",
    r"(?s)^\s*(?:\[(?!\s*\d\s*\W?\s*\d\s*\])|\{)(.*)[\]}]\s*$": r"\1",  # a program's list
    **{rf"\b(?:{words})\b": str(number) for number, words in enumerate(_NUMBERS)},
    r"\bdouble[ -]?(\d)\b": r"\1-\1",
    r"(?<!draw )\b(\d) ?[x\N{MULTIPLICATION SIGN}\N{MIDDLE DOT}] ?(\d)\b": r"\1-\2",
    r"(?m)(^|[,;]) ?(\d) (\d)(?= ?(?:[,;]|$))": r"\1 \2-\3",  # "6 4", alone between commas
    r"(?m)-+>|=>|\N{RIGHTWARDS ARROW}|\b(?:and|then)\b|[!?]|^ ?- ": ",",
    r"\b(?:passes|passed|pas[oa\N{LATIN SMALL LETTER O WITH ACUTE}]|knock(?:s|ed)?)\b": "pass",
    r"\b(\d\d?) ?x? draws\b|\b(\d\d?) ?x draw\b": r"draw x\1\2",
    r"\b(?:draws?|drew) \(?(\d)\)?(?: tiles?)?(?! ?[-|:/\d])": r"draw x\1",
    r"\b(?:draws|drew)\b(?! [\[(]?\d)": "draw",  # "drew 3-1" might name the tile, or a play
    r"(?:\(|\b(?:on|to|at) (?:the )?)(left|right|up|down|[lrud])\b(?: end| side)?\)?": r" \1",
    r"\(?(?:\bon the\b|\bon\b|@) ?(\d)\b\)?": r" on \1",
    r"\(?(?:\+|\bscor(?:es|ed) |\bfor )\d+(?: ?pts| points)?\)?": "",  # the engine works it out
}
_APART = re.compile(r"[\s,;.]*")
# This matches the name of the mover, as in "seat 1: 6-4", "Ann plays 6-4", "I pass" and "2: 6-4".
_PLAYER = re.compile(
    r"""
    (?: (?P<player> seat [ ]? (?P<seat> \d)
                  | (?! (?: pass | draw | play(s|ed)? ) \b ) [^\W\d] \w* (?: [ ] \d )? )
        (?: [ ]? : | (?= [ ] (?: play(s|ed)? | pass | draw ) \b ) )
      | (?P<label> \d) : (?= [ ] (?: \d \W \d | [a-z] ) ) )?
    \s* (?: play(s|ed)? [ ] (?: the [ ] )? )?
    """,
    re.VERBOSE,
)
_ITEM = re.compile(
    r"""
    (?: (?P<word> pass | draw ) (?: [ ]? x [ ]? (?P<times> \d\d? ) )?
      | (?: [\[(] \s* (?P<a> \d) \s* [-|:/,]? \s* (?P<b> \d) \s* [\])]
          | (?P<c> \d) (?: [ ]* [-|:/] [ ]* )? (?P<d> \d) (?! \d) )
        (?: \s* (?P<end> left | right | up | down | [lrud] ) (?! [a-z\d] | [ ]? : ) )?
        (?: \s* on \s* (?P<on> \d) )?
    ) (?: (?<= [\])]) | (?= [\s,;.\[(] | $) )
    """,
    re.VERBOSE | re.ASCII,
)


class TypedMove(NamedTuple):
    """This is a move as typed. A play may name its end, the number that it covers, or neither."""

    text: str
    tile: Tile | None = None  # None for a pass or a draw
    end: str | None = None
    covers: int | None = None
    player: str | None = None  # the name written before the move
    seat: int | None = None  # its number, if the name is such as "seat 1"


def _read_hand(hand: Any) -> list[Tile]:
    """Return the tiles in a text, or in a list of texts and pairs."""
    tiles = []
    for item in _items("hand", hand):
        if not isinstance(item, str):
            tiles.append(as_tile(item))
            continue
        for move in _scan("hand", item):
            if move.tile is None or move.end or move.covers is not None:
                raise InputError(f"The hand holds only tiles, not the move {move.text!r}.")
            tiles.append(move.tile)
    return tiles


def _read_moves(moves: Any) -> list[TypedMove]:
    """Return the moves in a text, or in a list of texts, pairs and action ids."""
    return [move for item in _items("moves", moves) for move in _scan("moves", _as_text(item))]


def _as_text(move: Any) -> str:
    if isinstance(move, list | tuple):
        return tile_name(as_tile(move))
    return move if isinstance(move, str) else action_name(as_action(move, MAX_ACTIONS))


def one_move(text: str) -> TypedMove | None:
    """Return the move that `text` is, or None if it holds anything more or less."""
    text = _plain(text).rstrip(" .,;").lstrip()
    return next(_scan("move", text)) if _ITEM.fullmatch(text) else None


def _items(name: str, given: Any) -> list[Any]:
    if isinstance(given, bytes) or not isinstance(given, Iterable):
        raise InputError(f"{name} must be text or a list, not {brief(given)}.")
    items = [given] if isinstance(given, str) else list(islice(given, MAX_ITEMS + 1))
    if len(items) > MAX_ITEMS:
        raise InputError(f"{name} has more than the limit of {MAX_ITEMS:,} entries.")
    if sum(len(item) for item in items if isinstance(item, str)) > MAX_CHARACTERS:
        raise InputError(f"{name} is longer than the limit of {MAX_CHARACTERS:,} characters.")
    return items


def _scan(name: str, text: str) -> Iterator[TypedMove]:
    """Yield the moves in a text. Numbering must run from 1 upwards, as "12." is also a tile."""
    text, at, number = _plain(text), 0, 1
    while (at := _APART.match(text, at).end()) < len(text):  # type: ignore[union-attr]
        if numbered := re.compile(rf"(?:move |#)?{number}[.)]\s*|move {number}:").match(text, at):
            at, number = numbered.end(), number + 1
            continue
        who = _PLAYER.match(text, at)
        found = who and _ITEM.match(text, who.end())
        if not who or not found:
            rest = re.split(r"[,;\n]", text[at : at + 20])[0].strip()
            raise InputError(
                f"In the {name}, {rest!r} cannot be read. "
                "Write a tile as 6-4, and a move as pass, draw, 6-4, 6-4 left or 6-4 on 6."
            )
        at, halves = found.end(), [int(half) for half in found.group(*"abcd") if half]
        yield from int(found["times"] or 1) * [
            TypedMove(
                text=found["word"] or " ".join(found[0].split()),
                tile=as_tile(halves) if halves else None,
                end=found["end"] and _END_WORDS[found["end"][0]],
                covers=int(found["on"]) if found["on"] else None,
                player=who["player"] or who["label"],
                seat=int(who["seat"]) if who["seat"] else None,
            )
        ]


def _plain(text: str) -> str:
    """Rewrite text in the plain notation, without what phones and word processors put in."""
    kinds = {"Pd": "-", "Cf": ""}
    text = unicodedata.normalize("NFKC", text).lower().replace("\N{MINUS SIGN}", "-")
    text = "".join(kinds.get(unicodedata.category(c), c) for c in text.translate(_PICTURES))
    for form, plain in _PLAIN_FORMS.items():
        text = re.sub(form, plain, text)
    return text


Cause: TypeAlias = Literal[
    "hand-size",  # the hand has too many or too few tiles
    "viewer-must-open",  # `seat` cannot open, as the viewer holds the best tile of the set
    "other-must-open",  # the viewer cannot open, as another seat must hold one of `tiles`
    "outranked",  # the first tile was not the best dealt, as one of `tiles` was dealt
    "had-to-play",  # `seat` drew or passed while it held one of `tiles`
    "must-draw",  # `seat` passed while it could draw
    "draw-limit",  # `seat` drew more tiles in one turn than the rules allow
    "other",
]


class PositionError(InputError):
    """A typed position cannot have happened. The attributes let a caller word that differently.

    `reason` is the message without the move's number and text, and without the `hint` on
    `first_opening`. `seat` is the seat at fault, and `move` counts from 1.
    """

    def __init__(
        self,
        reason: str,
        cause: Cause = "other",
        seat: int | None = None,
        tiles: Sequence[Tile] = (),
        hint: str = "",
    ) -> None:
        super().__init__(reason + hint)
        self.reason, self.cause, self.seat, self.tiles, self.hint = reason, cause, seat, tiles, hint
        self.move: int | None = None

    def at(self, number: int, move: TypedMove) -> "PositionError":
        """Blame the error on a move, and return it."""
        self.move, self.args = number, (f"Move {number} ({move.text}): {self}",)
        return self


def typed_sights(
    rules: Rules,
    hand: Any,
    moves: Any,
    seat: int,
    opener: int | None,
    scores: Sequence[int] | None,
    round: int | None,
    leader: int | None,
    after_tie: bool,
) -> Array:
    """Check the arguments of `View.from_moves`, and return an array of one `Sight` record."""
    held, typed, last_seat = _read_hand(hand), _read_moves(moves), rules.players - 1
    _require_tiles_once(rules, held, typed)
    seat = whole("seat", seat, 0, last_seat)
    if opener is None:
        opener = (typed[0].seat if typed else None) or 0
    opener = whole("opener", opener, 0, last_seat)
    if round is None:  # points that these moves did not score are from an earlier round
        first = BareView(rules, _replay(rules, seat, held, typed, opener, 0, False)[0])
        round = int(after_tie is True or _scores_now(first, scores) != _scores_now(first, None))
    sights, open_numbers = _replay(rules, seat, held, typed, opener, round, after_tie)
    table = sights["table"]
    best_opens = table["best_opens"][0]
    table["scores"][0, : rules.players] = points = _scores_now(BareView(rules, sights), scores)
    if _won_in_play(BareView(rules, sights)):
        table["over"] = True
    if leader is None:
        winner_opens = rules.opening == "winner" and round and not best_opens
        leader = opener if winner_opens else points.index(max(points))
    table["leader"] = whole("leader", leader, 0, last_seat)
    view = BareView(rules, sights)
    if max(points) >= rules.target_score and not round_is_over(view):
        raise InputError(
            f"A score of {max(points)} has already won a match to {rules.target_score}."
        )
    _require_hand_size(view)
    if best_opens and not typed:
        _require_opener(view)
    if _crowded_tiles(view, len(typed)):
        raise _first_contradiction(view, typed, open_numbers)
    return sights


def _replay(
    rules: Rules,
    seat: int,
    held: list[Tile],
    moves: list[TypedMove],
    opener: int,
    round: int,
    after_tie: bool,
) -> tuple[Array, list[Any]]:
    """Return the sight after the moves, without its scores, and the ends before each move."""
    sights = np.zeros(1, SIGHT)
    sights["seat"], sights["hand"] = seat, sum(1 << tile_index(tile) for tile in held)
    sights["table"] = empty_table(rules)
    table = sights["table"]
    table["round"] = table["last_scoring_round"] = whole("round", round, 0, MAX_ROUND)
    table["winner"] = table["round_winner"] = NOBODY
    entry.begin_sight(sights, opener, not flag("after_tie", after_tie))
    open_numbers, seats = [], dict[str, int]()
    for number, move in enumerate(moves, 1):
        view = BareView(rules, sights)
        open_numbers.append(view.ends)
        try:
            action = _action(view, move)
            _require_mover(view, move, seats)
        except PositionError as error:
            raise error.at(number, move) from None
        except InputError as error:
            raise PositionError(str(error), seat=view.turn).at(number, move) from None
        entry.announce_in_sight(sights, action)
    return sights, open_numbers


def _require_mover(view: BareView, move: TypedMove, seats: dict[str, int]) -> None:
    """Refuse a move that names a player who is not on turn. `seats` has the names so far."""
    if move.player is None:
        return
    taken = [name for name, seat in seats.items() if seat == view.turn and name != move.player]
    if taken or view.turn != (
        seats.setdefault(move.player, view.turn) if move.seat is None else move.seat
    ):
        whose = taken[0] if taken else f"seat {view.turn}"
        raise InputError(
            f"it is given to {move.player}, but the turn is that of {whose}. Give every move, "
            f"draws and passes too. Seat {view.opener} is taken to have opened."
        )


def typed_action(view: BareView, move: TypedMove) -> int:
    """Return the legal action that a typed move means for the seat of `view`, which is on turn."""
    if move.tile is None:
        action = PASS if move.text == "pass" else DRAW
    elif move.tile not in view.hand:
        action = play_action(move.tile, LEFT)
    else:
        with naming(tile_name(move.tile)):
            action = play_action(move.tile, _end(view, move, move.tile))
    if action not in view.legal_actions:
        raise refusal(view, action)
    return action


def one_of(tiles: Sequence[Tile]) -> str:
    """Name a single tile as "3-5", and several as "one of 3-5, 5-6"."""
    return f"one of {tile_names(tiles)}" if len(tiles) > 1 else tile_names(tiles)


def _require_tiles_once(rules: Rules, held: list[Tile], moves: list[TypedMove]) -> None:
    where: dict[Tile, str] = {}
    played = [(move.tile, f"at move {number}") for number, move in enumerate(moves, 1)]
    for tile, place in [*((tile, "in the hand") for tile in held), *played]:
        if tile is None:
            continue
        if tile not in rules.tiles:
            raise InputError(
                f"{tile_name(tile)}, {place}, is not in a set that goes up to {rules.max_pip}."
            )
        if tile in where:
            hint = " The hand is what the seat holds now." if where[tile] != place else ""
            hint = hint if tile in held else ""
            raise InputError(f"{tile_name(tile)} comes twice: {where[tile]} and {place}.{hint}")
        where[tile] = place


def _scores(rules: Rules, scores: Sequence[int]) -> list[int]:
    """Check the scores, and return one for each seat. Partnerships may give one for each side."""
    if not hasattr(scores, "__len__") or len(scores) not in (rules.players, rules.sides):
        raise InputError(f"scores must be {rules.players} numbers, not {brief(scores)}.")
    points = [whole("A score", each, 0, MAX_SCORE) for each in scores]
    by_seat = [points[seat % rules.sides] for seat in range(rules.players)]
    if points != by_seat[: len(points)]:
        raise InputError(f"Partners share a score, so scores cannot be {brief(scores)}.")
    return by_seat


def _scores_now(view: BareView, scores: Sequence[int] | None) -> list[int]:
    """Return the present scores. They include this round's plays, and by default nothing else."""
    rules, made = view.rules, Counter[int]()
    for (seat, _), points in zip(view.history, view.play_points, strict=True):
        made[seat % rules.sides] += points
    least = [made[seat % rules.sides] for seat in range(rules.players)]
    given = least if scores is None else _scores(rules, scores)
    for seat in range(rules.players):
        if given[seat] < least[seat]:
            raise InputError(
                f"Seat {seat} has scored {least[seat]} in these moves alone, so its score cannot "
                f"be {given[seat]}. Give the scores as they stand now."
            )
    return given


def _won_in_play(view: BareView) -> bool:
    if not any(view.play_points[-1:]):
        return False
    score = view.scores[view.history[-1][0]]
    return score - view.play_points[-1] < view.rules.target_score <= score


def _action(view: BareView, move: TypedMove) -> int:
    """Return the id of a move, after checking it against what is public."""
    if round_is_over(view):
        how = "was blocked" if sights_of(view)["table"]["blocked"][0] else "was won"
        raise InputError(f"the round {how} by the move before.")
    if move.tile is not None:
        return play_action(move.tile, _end(view, move, move.tile))
    if view.ends is None:
        raise InputError("a round opens with a tile.")
    action = PASS if move.text == "pass" else DRAW
    if action == entry.action_when_stuck(sights_of(view)):
        return action
    if action == PASS:
        reason = f"seat {view.turn} must draw, and not pass, while it may."
        raise PositionError(reason, "must-draw", view.turn)
    limited = view.rules.draw and view.boneyard_size > view.rules.reserve
    raise PositionError(f"{why_no_draw(view)}.", "draw-limit" if limited else "other", view.turn)


def _end(view: BareView, move: TypedMove, tile: Tile) -> int:
    if view.ends is None:
        if move.covers is not None or move.end not in (None, *END_NAMES[:2]):
            raise IllegalMove("it is the first tile, so there is no end to put it on.")
        return LEFT
    shown = ", ".join(f"{number} ({END_NAMES[end]})" for end, number in enumerate(view.ends))
    fitting = [end for end, number in enumerate(view.ends) if number in tile]
    if not fitting:
        raise IllegalMove(f"it fits no end. The ends are {shown}.")
    meant = [
        end
        for end in fitting
        if move.end in (None, END_NAMES[end]) and move.covers in (None, view.ends[end])
    ]
    if not meant:
        raise IllegalMove(
            f"it does not fit there. The ends are {shown}: the first tile lies with its lower half "
            f"on the left. Did you mean {tile_name(tile)} on {view.ends[fitting[0]]}?"
        )
    if len({same_choice(view, play_action(tile, end)) for end in meant}) > 1:
        ways = (f"{action_name(play_action(tile, end))} (on {view.ends[end]})" for end in meant)
        raise IllegalMove(f"it can be read in two ways. Write {' or '.join(ways)}.")
    return meant[0]


def _require_hand_size(view: BareView) -> None:
    held, expected = len(view.hand), view.hand_sizes[view.seat]
    if held != expected:
        own = Counter(min(action, DRAW + 1) for seat, action in view.history if seat == view.seat)
        reason = (
            f"The hand has {held} tiles, but should have {expected}: seat {view.seat} was dealt "
            f"{view.rules.hand_size}, drew {own[DRAW]} and played {own[DRAW + 1]}, given that "
            f"seat {view.opener} opened. If another did, give it as the opener."
        )
        raise PositionError(reason, "hand-size", view.seat)


def _require_opener(view: BareView) -> None:
    """Refuse an opener that cannot hold the best tile dealt, where that tile must open."""
    better = sorted(set(view.rules.tiles) & set(tiles_in(outranking(view.hand))))
    hint = free_lead_hint(view)
    if view.seat != view.opener and not better:
        reason = f"Seat {view.opener} cannot open: seat {view.seat} holds the best tile of the set."
        raise PositionError(reason, "viewer-must-open", view.opener, hint=hint)
    if view.seat == view.opener and len(better) > view.boneyard_size:
        reason = (
            f"Seat {view.seat} cannot open: another seat must hold one of {tile_names(better)}, "
            "which outrank its tiles. Give that seat as the opener."
        )
        raise PositionError(reason, "other-must-open", view.seat, better, hint)


def _crowded_tiles(view: BareView, trusted: int) -> TileSet:
    """Return a set of tiles that have too few possible places, or 0 if some deal fits.

    Only the first `trusted` actions count as evidence. This is bipartite matching: a tile takes a
    free place, or the place of another tile that can itself be moved elsewhere.
    """
    possible = possible_places(view, trusted)["possible"][0, : len(view.rules.tiles)].tolist()
    holder: dict[int, int] = {}

    def settle(tile: int, tried: set[int]) -> bool:
        places = [place for place in range(len(possible)) if possible[tile] >> place & 1]
        for place in sorted(places, key=holder.__contains__):
            if place not in tried:
                tried.add(place)
                if place not in holder or settle(holder[place], tried):
                    holder[place] = tile
                    return True
        return False

    for tile in sorted(range(len(possible)), key=lambda tile: possible[tile].bit_count()):
        if not settle(tile, tried := set[int]()):
            return sum(1 << each for each in (tile, *(holder[place] for place in tried)))
    return 0


def _first_contradiction(
    view: BareView, moves: list[TypedMove], open_numbers: list[Any]
) -> InputError:
    """Return the error for the first move that no deal can explain, given the later ones."""
    number = next(n for n in range(1, len(moves) + 1) if _crowded_tiles(view, n))
    crowded = tiles_in(_crowded_tiles(view, number))
    (seat, _), move = view.history[number - 1], moves[number - 1]
    if move.tile is not None:
        tiles = [tile for tile in crowded if tile in tiles_in(outranking([move.tile]))]
        reason = (
            f"the best tile dealt must open, and it is outranked by {one_of(tiles)}, "
            "which was dealt."
        )
        error = PositionError(reason, "outranked", seat, tiles, free_lead_hint(view))
    else:
        earlier = [each.tile for each in moves[:number]]
        numbers = set(open_numbers[number - 1])
        tiles = [tile for tile in crowded if numbers & set(tile) and tile not in earlier]
        reason = f"seat {seat} must then have held {one_of(tiles)}, which fits, and so had to play."
        error = PositionError(reason, "had-to-play", seat, tiles)
    return error.at(number, move)
