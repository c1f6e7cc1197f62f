"""What one seat may know."""

import hashlib
from collections import deque
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from dominoes_env.actions import (
    MAX_ACTIONS,
    PLAYS,
    Tile,
    decode_play,
    play_action,
    tile_name,
)
from dominoes_env.engine import readout, single
from dominoes_env.engine.dtypes import Array, reader
from dominoes_env.engine.kernel import Direct
from dominoes_env.engine.state import MAX_SEATS, NO_END, SIGHT
from dominoes_env.engine.tiles import DOWN, DRAW, LEFT, RIGHT, TILES, UP
from dominoes_env.layout import Layout, observe
from dominoes_env.rules import Rules, RulesSpec

if TYPE_CHECKING:
    from dominoes_env.game import Game

Arms: TypeAlias = tuple[tuple[tuple[int, int], ...], tuple[tuple[int, int], ...]]

_SEAT, _TURN, _ENDS, _SIZES, _SCORES, _BONEYARD, _LENGTH = (
    reader(SIGHT, path)
    for path in (
        "seat",
        "table.turn",
        "table.ends",
        "table.sizes",
        "table.scores",
        "table.boneyard_size",
        "table.length",
    )
)
_ACTIONS: Direct[tuple[int, ...]] = Direct(readout.actions_in_record)
_HAND: Direct[tuple[Tile, ...]] = Direct(readout.hand_in_record)
_HISTORY: Direct[tuple[tuple[int, int], ...]] = Direct(readout.history_in_record)
_MOVES = tuple((seat, action) for action in range(MAX_ACTIONS) for seat in range(MAX_SEATS))


class View:
    """A snapshot of one seat's hand and of all that is public. It holds nothing else.

    Get one from `Game.view`, an environment's `view` or `from_moves`. Per-seat sequences go by
    absolute seat.
    """

    def __init__(self, rules: Rules, sights: Array | bytes) -> None:
        """`sights` is the engine's record, in an array of one or as bytes."""
        self.rules = rules
        self._record = sights if type(sights) is bytes else bytes(sights)

    @cached_property
    def _sights(self) -> Array:
        return np.frombuffer(bytearray(self._record), SIGHT)

    @property
    def _table(self) -> Any:
        return self._sights["table"][0]

    @staticmethod
    def from_moves(
        rules: RulesSpec,
        hand: str | Iterable[str | Sequence[int]],
        moves: str | Iterable[str | int] = (),
        seat: int = 0,
        opener: int = 0,
        scores: Sequence[int] | None = None,
        round: int = 0,
        *,
        leader: int | None = None,
        after_tie: bool = False,
    ) -> "View":
        """The view of a seat that now holds `hand`, after this round's `moves`.

        `leader` last won a round: by default the opener where winners open, else the first seat
        with the most points. `after_tie` says that nobody won the round before. A position that
        cannot be, or can be read in two ways, is an `InputError`. See docs/positions.md.
        """
        from dominoes_env.positions import typed_view

        return typed_view(
            Rules.resolve(rules),
            hand,
            moves,
            seat=seat,
            opener=opener,
            scores=scores,
            round=round,
            leader=leader,
            after_tie=after_tie,
        )

    @property
    def seat(self) -> int:
        return _SEAT(self._record)[0]

    @property
    def turn(self) -> int:
        return _TURN(self._record)[0]

    @property
    def round(self) -> int:
        """How many rounds came before this one."""
        return int(self._table["round"])

    @property
    def opener(self) -> int:
        """The seat that opens, or opened, this round."""
        return int(self._table["opener"])

    @property
    def leader(self) -> int:
        """The seat that last won a round; seat 0 until one has."""
        return int(self._table["leader"])

    @property
    def hand(self) -> tuple[Tile, ...]:
        """The seat's tiles, by tile index."""
        return _HAND.call(self._record, TILES)

    @property
    def ends(self) -> tuple[int, ...] | None:
        """The numbers open left, right and, beside a spinner, up and down. None at first."""
        left, right = _ENDS(self._record)
        if self.rules.spinner:
            up, down, _ = single.arms_and_count(self._sights)
            if up != NO_END:
                return left, right, up, down
        return None if left == NO_END else (left, right)

    @property
    def count(self) -> int | None:
        """What the ends add up to in Fives. None under other scoring."""
        return single.arms_and_count(self._sights)[2] if self.rules.scoring == "fives" else None

    @property
    def play_points(self) -> tuple[int, ...]:
        """What each action of `history` scored as it was made."""
        (length,) = _LENGTH(self._record)
        if self.rules.scoring != "fives":
            return (0,) * length
        points = np.zeros(length, np.int64)
        single.write_play_points(self._sights, points)
        return tuple(points.tolist())

    @property
    def hand_sizes(self) -> tuple[int, ...]:
        return _SIZES(self._record)[: self.rules.players]

    @property
    def boneyard_size(self) -> int:
        return _BONEYARD(self._record)[0]

    @property
    def scores(self) -> tuple[int, ...]:
        return _SCORES(self._record)[: self.rules.players]

    @property
    def legal_actions(self) -> tuple[int, ...]:
        """Ascending ids; none unless the seat is on turn."""
        return _ACTIONS.call(self._record)

    @property
    def history(self) -> tuple[tuple[int, int], ...]:
        """This round's `(seat, action)` pairs."""
        return _HISTORY.call(self._record, _MOVES)

    @property
    def _plays(self) -> list[tuple[Tile, int]]:
        return [PLAYS[action] for _, action in self.history if action > DRAW]

    @property
    def line(self) -> tuple[tuple[int, int], ...]:
        """The played tiles from left to right, each as it lies: `(left half, right half)`."""
        line: deque[tuple[int, int]] = deque()
        for tile, end in self._plays:
            if not line:
                line.append(tile)
            elif end == LEFT:
                line.appendleft(tile if tile[1] == line[0][0] else tile[::-1])
            elif end == RIGHT:
                line.append(tile if tile[0] == line[-1][1] else tile[::-1])
        return tuple(line)

    @property
    def spinner(self) -> Tile | None:
        """The round's first double, under rules with a spinner."""
        if not self.rules.spinner:
            return None
        return next((tile for tile, _ in self._plays if tile[0] == tile[1]), None)

    @property
    def arms(self) -> Arms:
        """The tiles played up and down, from the spinner outwards: `(inner half, outer half)`."""
        if (spinner := self.spinner) is None:
            return (), ()
        arms: dict[int, list[tuple[int, int]]] = {UP: [], DOWN: []}
        for tile, end in self._plays:
            if end in arms:
                inner = (arms[end] or [spinner])[-1][1]
                arms[end].append((inner, sum(tile) - inner))
        return tuple(arms[UP]), tuple(arms[DOWN])

    def observation(self) -> NDArray[np.float32]:
        """The vector that the environments give this seat."""
        vector: NDArray[np.float32] = observe(self._sights, Layout(self.rules))[0][0]
        return vector

    def action_mask(self) -> NDArray[np.int8]:
        """The environments' mask. Once play is over it allows a pass, so that it is never empty."""
        mask: NDArray[np.int8] = observe(self._sights, Layout(self.rules))[1][0]
        return mask

    def sample_games(self, count: int, seed: int | None = None) -> "list[Game]":
        """Games in this position, drawn uniformly from the deals that fit all that it shows."""
        from dominoes_env.deals_that_fit import sample_games

        return sample_games(self, count, seed)

    def key(self) -> str:
        """32 characters that are equal exactly when the views are: a name for what is known."""
        return hashlib.blake2b(repr(self._known()).encode(), digest_size=16).hexdigest()

    def _known(self) -> tuple[Any, ...]:
        """All else about a view follows from these."""
        table = self._table
        return (
            self.rules.to_dict(),
            (self.seat, int(self._sights["hand"][0])),
            (self.round, self.scores, self.leader),
            (self.opener, bool(table["best_opens"]), bool(table["over"])),
            table["history"][: table["length"]].tolist(),
        )

    def _repr_png_(self) -> bytes:
        from dominoes_env.render.picture import as_png, draw_view

        return as_png(draw_view(self))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._known() == other._known()

    def __hash__(self) -> int:
        return hash((self.hand, self.history, self.scores))

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.rules, self._record)

    def __repr__(self) -> str:
        return (
            f"<View of seat {self.seat} in round {self.round}: "
            f"hand {' '.join(map(tile_name, self.hand))}, ends {self.ends}, "
            f"hand sizes {self.hand_sizes}, boneyard {self.boneyard_size}, scores {self.scores}>"
        )


def sights_of(view: View) -> Array:
    return view._sights


def same_choice(view: View, action: int) -> int:
    """The first of the legal actions that come to the same as `action`."""
    return single.choice_for(view._sights, action)


def real_choices(view: View) -> list[int]:
    """The legal actions, less those that come to the same as an earlier one."""
    return list(dict.fromkeys(same_choice(view, action) for action in view.legal_actions))


def round_is_over(view: View) -> bool:
    return bool(sights_of(view)["table"]["over"][0])


def unseen_tiles(view: View) -> list[Tile]:
    """Those in the other hands and the boneyard."""
    played = (decode_play(action)[0] for _, action in view.history if action > DRAW)
    seen = {*view.hand, *played}
    return [tile for tile in view.rules.tiles if tile not in seen]


def conceivable_actions(view: View) -> list[int]:
    """For another seat on turn: each play of an unseen tile that fits, and the draw or pass."""
    if view.ends is None:
        return [play_action(tile, LEFT) for tile in unseen_tiles(view)]
    ends = list(enumerate(view.ends))
    plays = [play_action(tile, end) for tile in unseen_tiles(view) for end, n in ends if n in tile]
    return [single.action_when_stuck(sights_of(view)), *plays]
