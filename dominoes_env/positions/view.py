"""Read what one seat may know and how a round ended, and explain illegal actions."""

import hashlib
from collections import namedtuple
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dominoes_env.actions import END_NAMES, Tile, action_name, decode_play, play_action, tile_name
from dominoes_env.checks.errors import IllegalMove
from dominoes_env.engine import entry
from dominoes_env.engine.belief import BELIEF, CLUE, find_places
from dominoes_env.engine.entry import PAIRS
from dominoes_env.engine.state import NO_END, NOBODY, SIGHT, RoundEnd
from dominoes_env.engine.tiles import DRAW, LEFT, MAX_TILES, PASS, RIGHT
from dominoes_env.jit.dtypes import Array, reader
from dominoes_env.jit.kernel import Direct
from dominoes_env.layout import Layout, legal_masks, listed_actions, observe
from dominoes_env.rules import Rules, plays_score

Line: TypeAlias = tuple[tuple[int, int], ...]
Arms: TypeAlias = tuple[Line, Line]

_SEAT = reader(SIGHT, "seat")
_TURN, _ENDS, _SIZES, _SCORES, _BONEYARD = (
    reader(SIGHT, f"table.{name}") for name in ("turn", "ends", "sizes", "scores", "boneyard_size")
)
_ACTIONS: Direct[tuple[int, ...]] = Direct(entry.actions_in_record)
_HAND: Direct[tuple[Tile, ...]] = Direct(entry.hand_in_record)
_HISTORY: Direct[tuple[tuple[int, int], ...]] = Direct(entry.history_in_record)
_LAID: Direct[tuple[Line, Arms, Tile | None, tuple[int, ...]]] = Direct(entry.laid_in_record)
_SUMMARY = Direct(entry.round_summary)
Reckoning = namedtuple("Reckoning", RoundEnd.__annotations__)  # type: ignore[misc]


class BareView:
    """This base of `View` has its contents, which suffice to check, describe and draw it."""

    def __init__(self, rules: Rules, sights: Array | bytes) -> None:
        """Copy `sights`, which is one `Sight` record in an array or as bytes."""
        self.rules = rules
        self._record = sights if type(sights) is bytes else bytes(sights)

    @cached_property
    def _sights(self) -> Array:
        return np.frombuffer(bytearray(self._record), SIGHT)

    @property
    def _table(self) -> Any:
        return self._sights["table"][0]

    @property
    def seat(self) -> int:
        """Return the seat whose view this is."""
        return _SEAT(self._record)[0]

    @property
    def turn(self) -> int:
        """Return the seat to act."""
        return _TURN(self._record)[0]

    @property
    def round(self) -> int:
        """Return how many rounds came before this one."""
        return int(self._table["round"])

    @property
    def opener(self) -> int:
        """Return the seat that opens, or opened, this round."""
        return int(self._table["opener"])

    @property
    def leader(self) -> int:
        """Return the seat that last won a round, or seat 0 until one has."""
        return int(self._table["leader"])

    @property
    def hand(self) -> tuple[Tile, ...]:
        """Return the seat's tiles as `(low, high)` pairs, in the order of their tile indices."""
        return _HAND.call(self._record, PAIRS)

    @property
    def ends(self) -> tuple[int, ...] | None:
        """Return the numbers open left, right and, beside a spinner, up and down.

        It is None before the first tile.
        """
        left, right = _ENDS(self._record)
        if self.rules.spinner:
            up, down, _ = entry.arms_and_count(self._sights)
            if up != NO_END:
                return left, right, up, down
        return None if left == NO_END else (left, right)

    @property
    def count(self) -> int | None:
        """Return the sum of the ends under rules where plays score, such as Fives, or else None."""
        return entry.arms_and_count(self._sights)[2] if plays_score(self.rules) else None

    @property
    def play_points(self) -> tuple[int, ...]:
        """Return what each action of `history` scored as it was made."""
        return _LAID.call(self._record, PAIRS)[3]

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        """Return how many tiles each seat holds."""
        return _SIZES(self._record)[: self.rules.players]

    @property
    def boneyard_size(self) -> int:
        """Return how many tiles lie face down, whether or not the rules let anyone draw them."""
        return _BONEYARD(self._record)[0]

    @property
    def scores(self) -> tuple[int, ...]:
        """Return each seat's points in the match. Partners have the same."""
        return _SCORES(self._record)[: self.rules.players]

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """Return the seat's legal action ids, ascending. There are none unless it is on turn."""
        return _ACTIONS.call(self._record)

    @property
    def listed_actions(self) -> tuple[int, ...]:
        """Return the plain id of each distinct legal move, in the order of the moves encoding."""
        listed, legal = listed_actions(self._sights, self.rules)[0].tolist(), self.legal_actions
        return tuple(action for action in listed if action in legal)

    @property
    def history(self) -> tuple[tuple[int, int], ...]:
        """Return this round's `(seat, action)` pairs."""
        return _HISTORY.call(self._record, PAIRS)

    @property
    def line(self) -> Line:
        """Return the played tiles from left to right, each as `(left half, right half)`."""
        return _LAID.call(self._record, PAIRS)[0]

    @property
    def spinner(self) -> Tile | None:
        """Return the round's first double under rules with a spinner, or else None."""
        return _LAID.call(self._record, PAIRS)[2]

    @property
    def arms(self) -> Arms:
        """Return the up and down tiles from the spinner outwards: `(inner half, outer half)`."""
        return _LAID.call(self._record, PAIRS)[1]

    def observation(self, encoding: str = "plain") -> NDArray[np.float32]:
        """Return the vector that the environments give this seat in `encoding`."""
        vector: NDArray[np.float32] = observe(self._sights, Layout(self.rules, encoding))[0][0]
        return vector

    def action_mask(self, encoding: str = "plain") -> NDArray[np.int8]:
        """Return the mask in an `encoding`. After play is over it allows action 0, and no other."""
        mask: NDArray[np.int8] = legal_masks(self._sights, self.rules, encoding)[0]
        return mask

    def key(self) -> str:
        """Return a string of 32 characters that is equal exactly when the views are."""
        return hashlib.blake2b(repr(self._known()).encode(), digest_size=16).hexdigest()

    def _known(self) -> tuple[Any, ...]:
        """Return the values that identify a view. All its other contents follow from them."""
        table = self._table
        return (
            self.rules.to_dict(),
            (self.seat, int(self._sights["hand"][0])),
            (self.round, self.scores, self.leader),
            (self.opener, bool(table["best_opens"]), bool(table["over"])),
            table["history"][: table["length"]].tolist(),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, BareView) and self._known() == other._known()

    def __hash__(self) -> int:
        return hash((self.hand, self.history, self.scores))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.rules, self._record)

    def __repr__(self) -> str:
        return (
            f"<View of seat {self.seat} in round {self.round}: "
            f"hand {' '.join(map(tile_name, self.hand))}, ends {self.ends}, "
            f"hand sizes {self.hand_sizes}, boneyard {self.boneyard_size}, scores {self.scores}>"
        )


def sights_of(view: BareView) -> Array:
    return view._sights


def same_choice(view: BareView, action: int) -> int:
    """Return the first legal action that has the same effect as `action`."""
    return entry.choice_for(view._sights, action)


def real_choices(view: BareView) -> list[int]:
    """Return the legal actions, less those that have the same effect as an earlier one."""
    return list(dict.fromkeys(same_choice(view, action) for action in view.legal_actions))


def round_is_over(view: BareView) -> bool:
    return bool(sights_of(view)["table"]["over"][0])


def unseen_tiles(view: BareView) -> list[Tile]:
    """Return the tiles in the other hands and the boneyard."""
    played = (decode_play(action)[0] for _, action in view.history if action > DRAW)
    seen = {*view.hand, *played}
    return [tile for tile in view.rules.tiles if tile not in seen]


def possible_places(view: BareView, trusted: int) -> Array:
    """Return a `Belief` of where each tile may lie, judging by the first `trusted` actions."""
    beliefs = np.zeros(1, BELIEF)
    find_places(sights_of(view), beliefs, np.zeros(MAX_TILES, CLUE), trusted)
    return beliefs


def conceivable_actions(view: BareView) -> list[int]:
    """Return what another seat on turn might do: draw or pass, or play an unseen tile."""
    if view.ends is None:
        return [play_action(tile, LEFT) for tile in unseen_tiles(view)]
    ends = list(enumerate(view.ends))
    plays = [play_action(tile, end) for tile in unseen_tiles(view) for end, n in ends if n in tile]
    return [entry.action_when_stuck(sights_of(view)), *plays]


def free_lead_hint(view: BareView) -> str:
    """Return a hint for an error about a match's first tile, which many tables leave free."""
    if view.round or view.rules.first_opening == "any":
        return ""
    return ' If any tile may open this match, its rules need first_opening = "any".'


def why_no_draw(view: BareView) -> str:
    rules = view.rules
    if not rules.draw:
        return "these rules have no drawing"
    if not view.boneyard_size:
        return "the boneyard is empty"
    if view.boneyard_size <= rules.reserve:
        return f"the boneyard is down to its reserve of {rules.reserve}"
    return f"the draw_limit is {rules.draw_limit} in a turn"


def refusal(view: BareView, action: int, encoding: str = "plain") -> IllegalMove:
    """Return the error that says why the seat on turn cannot take `action`."""
    legal = view.legal_actions
    if not legal:
        return IllegalMove("The match is over, so no action is legal.")
    if encoding == "moves":
        listed = (f"{i} ({action_name(move)})" for i, move in enumerate(view.listed_actions))
        return IllegalMove(
            f'Seat {view.seat} cannot take action {action}: in the encoding "moves" an action is '
            f'a place in the list of moves, not an id as in "plain". Legal: {", ".join(listed)}.'
        )
    if action in (PASS, DRAW):
        if legal[0] > DRAW:
            reason = "a tile can be played, so one must be"
        elif action == PASS:
            reason = "it must draw while the boneyard has tiles"
        else:
            reason = why_no_draw(view)
    else:
        tile, end = decode_play(action)
        if tile not in view.hand:
            reason = f"{tile_name(tile)} is not in its hand"
        elif end >= len(view.ends or (LEFT, RIGHT)):
            reason = f"the {END_NAMES[end]} end opens only when both sides of a spinner are covered"
        elif view.ends is not None:
            reason = f"{tile_name(tile)} does not match the {END_NAMES[end]} end, {view.ends[end]}"
        elif end == LEFT or action - 1 not in legal:
            reason = f"the round must open with {tile_name(decode_play(legal[0])[0])}"
        else:
            reason = "a round's first tile is played on the left"
    return IllegalMove(
        f"Seat {view.seat} cannot take action {action} ({action_name(action)}): {reason}. "
        f"Legal: {', '.join(f'{other} ({action_name(other)})' for other in legal)}."
        f"{'' if view.history else free_lead_hint(view)}"
    )


@dataclass(frozen=True)
class RoundResult:
    """A result says how a round ended.

    `winner` is a seat, or None after a tie that scores nothing, and `points` is what its side got
    for the round's end. `blocked` says that nobody could play, and `opener` who began. `hands` are
    the tiles left, and `line`, `arms`, `spinner`, `history` and `play_points` are as in a `View`.
    """

    winner: int | None
    points: int
    blocked: bool
    opener: int
    hands: tuple[tuple[Tile, ...], ...]
    line: Line
    history: tuple[tuple[int, int], ...]
    reckoning: RoundEnd | None = field(default=None, compare=False, repr=False)
    arms: Arms = field(default=((), ()), repr=False)
    spinner: Tile | None = field(default=None, repr=False)
    play_points: tuple[int, ...] = field(default=(), compare=False, repr=False)


def result_of(states: Array) -> RoundResult:
    """Return the result of a round that is over, before the next is dealt.

    The fields are set directly, since the `__init__` of a frozen class would double the cost.
    """
    result = object.__new__(RoundResult)
    it = result.__dict__
    (
        (winner, it["points"], it["blocked"], it["opener"]),
        (it["hands"], it["history"], (it["line"], it["arms"], it["spinner"], it["play_points"])),
        reckoning,
    ) = _SUMMARY.call(states, PAIRS)
    it["winner"] = None if winner == NOBODY else winner
    it["reckoning"] = tuple.__new__(Reckoning, reckoning)
    return result
