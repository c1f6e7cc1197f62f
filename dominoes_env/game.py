"""Define `Game`, one match, and `View`, one seat's view of it. Each can make the other."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from dominoes_env.actions import Tile, as_action, tiles_in
from dominoes_env.checks.errors import InputError
from dominoes_env.checks.values import MAX_SEED, whole
from dominoes_env.deal import NO_DECKS, Deal, as_decks, from_deck
from dominoes_env.engine import entry
from dominoes_env.engine.belief import sample_states
from dominoes_env.engine.state import NOBODY, STATE
from dominoes_env.jit.dtypes import Array, OwnsArrays, copy_of, reader
from dominoes_env.jit.kernel import Direct
from dominoes_env.jit.streams import as_key, fresh_seed
from dominoes_env.positions.replies import chosen_action
from dominoes_env.positions.typed import typed_sights
from dominoes_env.positions.view import BareView, RoundResult, possible_places, refusal, result_of
from dominoes_env.render.text import ending_text, seat_text, table_text
from dominoes_env.rules import DEFAULT_RULES, Rules, RulesSpec, empty_table

MAX_SAMPLES = 100_000

_HANDS = reader(STATE, "hands")
_TURN, _ROUND, _SCORES, _WINNER = (
    reader(STATE, f"table.{name}") for name in ("turn", "round", "scores", "winner")
)
_START, _STEP, _DEAL_NEXT = Direct(entry.start), Direct(entry.step), Direct(entry.deal_next)
_NO_DEALS = ()
_ACTIONS: Direct[list[int]] = Direct(entry.actions_in_state)
_SIGHT = Direct(entry.sight_record)


class View(BareView):
    """A view is a snapshot of one seat's hand and of all that is public, and nothing else.

    Get one from `Game.view`, an environment's `view` or `from_moves`. Its `rules` are those of the
    game. Sequences with an entry for each seat, such as `scores`, begin with seat 0 whichever seat
    is looking. Views can be compared, hashed and pickled.
    """

    @staticmethod
    def from_moves(
        rules: RulesSpec,
        hand: str | Iterable[str | Sequence[int]],
        moves: str | Iterable[str | int | Sequence[int]] = (),
        seat: int = 0,
        opener: int | None = None,
        scores: Sequence[int] | None = None,
        round: int | None = None,
        *,
        leader: int | None = None,
        after_tie: bool = False,
    ) -> "View":
        """Return a seat's view of a typed position. docs/positions.md has the notation.

        Args:
            rules: A preset's name, a `Rules` or a rules file.
            hand: The tiles that the seat holds now, as text or as pairs.
            moves: Every action of the round so far, by all seats, as text, pairs or action ids.
            seat: Whose view it is.
            opener: The seat that made the first move. By default it is the one that the move names,
                or else seat 0.
            scores: The scores as they stand now, one for each seat or for each partnership. By
                default they are what these moves scored.
            round: How many rounds came before. By default it is 0, or 1 if `scores` or `after_tie`
                show that there was one. From the second round on, some rules let any tile open.
            leader: The seat that last won a round, which breaks ties. By default it is the opener
                under rules where winners open, and otherwise the first seat with the most points.
            after_tie: Whether nobody won the round before, so that the best tile had to open.

        Raises:
            InputError: No deal leads to the position, or it can be read in two ways. A text may
                have up to 10,000 characters, and a list up to 1,000 entries.
        """
        rules = Rules.resolve(rules)
        sights = typed_sights(rules, hand, moves, seat, opener, scores, round, leader, after_tie)
        return View(rules, sights)

    def describe(self) -> str:
        """Describe the rules, position and legal moves for a person or a language model."""
        return seat_text(self)

    def read_move(self, text: str) -> int:
        """Return the action id of the move in `text`, which is "3-5 on 5", say, or a whole reply.

        A reply must end with a sentence that only states its move, as in "I play 3-5 left", or mark
        it, as in "Final answer: 3-5 left". The last mark counts, unless what follows it names a
        tile or shows doubt. Only the last 10,000 characters are read.

        Raises:
            IllegalMove: The move cannot be taken, or fits two different ends and names neither.
                Text with no clear choice is its subclass `MalformedAction`.
        """
        return chosen_action(self, text)

    def sample_games(self, count: int, seed: int | None = None) -> "list[Game]":
        """Return `count` games in this position, up to 100,000, on deals that fit this view.

        Each such deal is equally likely, and `seed` repeats the choice. Later rounds are dealt
        afresh in each game. The method is rejection sampling, which can under-represent only deals
        that are too rare to turn up at all. A round that is over is an `InputError`.
        """
        states = np.zeros(whole("The number of games", count, 0, MAX_SAMPLES), STATE)
        key = as_key(fresh_seed() if seed is None else whole("seed", seed, 0, MAX_SEED))
        if self._table["over"]:
            raise InputError("The round is over, so there is no game to play on from here.")
        if not sample_states(self._sights, possible_places(self, len(self.history)), key, states):
            raise InputError(f"No deal of the tiles was found that leads to {self}.")
        return [snapshot(self.rules, states[i : i + 1]) for i in range(len(states))]

    def _repr_png_(self) -> bytes:
        from dominoes_env.render.picture import as_png, draw

        return as_png(draw(self, {self.seat: self.hand}, None))


class Game(OwnsArrays):
    """Play a whole match under `rules`: a preset's name, a `Rules` or a rules file.

    `deals` are played first, then shuffles that depend on `seed` alone. Without a seed it takes a
    random one. Unknown rules, or a deal that does not fit them, are an `InputError`.

    A game shows every hand. Give agents `game.view(seat)` instead.
    """

    def __init__(
        self,
        rules: RulesSpec = DEFAULT_RULES,
        *,
        seed: int | None = None,
        deals: Iterable[Deal] = _NO_DEALS,
    ) -> None:
        self.rules = Rules.resolve(rules)
        seed = fresh_seed() if seed is None else whole("seed", seed, 0, MAX_SEED)
        self._num_actions = self.rules.num_actions
        self._decks = NO_DECKS if deals is _NO_DEALS else as_decks(deals, self.rules)
        self._states = copy_of(_undealt(self.rules))
        self._winner: int | None = None
        _START.call(self._states, as_key(seed), self._decks)

    @property
    def seed(self) -> int:
        """Return the seed of the shuffles, whether it was given or taken at random."""
        return int(self._states["key"][0]) % 2**64

    @property
    def turn(self) -> int:
        """Return the seat to act, or after the match the one that would have been next."""
        return _TURN(self._states)[0]

    @property
    def round(self) -> int:
        """Return how many rounds came before this one."""
        return _ROUND(self._states)[0]

    @property
    def scores(self) -> tuple[int, ...]:
        """Return each seat's points in the match. Partners have the same."""
        return _SCORES(self._states)[: self.rules.players]

    @property
    def winner(self) -> int | None:
        """Return the seat that won the match's last round, or None until the match ends."""
        return self._winner

    @property
    def hands(self) -> tuple[tuple[Tile, ...], ...]:
        """Return each seat's tiles, as `(low, high)` pairs."""
        return tuple(map(tiles_in, _HANDS(self._states)[: self.rules.players]))

    @property
    def deal(self) -> Deal:
        """Return this round's tiles as they were dealt."""
        return from_deck(self._states["deck"][0], self.rules)

    def legal_actions(self) -> list[int]:
        """Return the legal ids of the seat on turn, ascending. After the match there are none."""
        return _ACTIONS.call(self._states)

    def view(self, seat: int) -> View:
        """Return all that `seat` may know now. The view does not change as the game goes on.

        A seat that the game does not have is an `InputError`.
        """
        if type(seat) is not int or not 0 <= seat < self.rules.players:
            seat = whole("seat", seat, 0, self.rules.players - 1)
        return View(self.rules, _SIGHT.call(self._states, seat))

    def step(self, action: int) -> RoundResult | None:
        """Take `action`, an action id, for the seat on turn.

        If that ends a round, this deals the next and returns a `RoundResult`, and otherwise None.
        An action that cannot be taken is an `IllegalMove`, and changes nothing.
        """
        if type(action) is not int or not 0 <= action < self._num_actions:
            action = as_action(action, self._num_actions)
        outcome = _STEP.call(self._states, action)
        if outcome >= 0:
            return None
        if outcome == entry.REFUSED:
            raise refusal(self.view(self.turn), action)
        result = result_of(self._states)
        self._winner = _winner_in(self._states)
        if self._winner is None:
            _DEAL_NEXT.call(self._states, self._decks)
        return result

    def copy(self) -> "Game":
        """Return an independent game in the same position, with the same deals to come."""
        return snapshot(self.rules, self._states, self._decks)

    __copy__ = copy

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        return self.copy()

    def _repr_png_(self) -> bytes:
        from dominoes_env.render.picture import as_png

        return as_png(draw_game(self))

    def __str__(self) -> str:
        return table_text(self.view(self.turn), self.hands, self.winner, _ending(self))


def _winner_in(states: Array) -> int | None:
    (winner,) = _WINNER(states)
    return None if winner == NOBODY else winner


@lru_cache(64)
def _undealt(rules: Rules) -> Array:
    states = np.zeros(1, STATE)
    states["table"] = empty_table(rules)
    return states


def snapshot(rules: Rules, states: Array, decks: Array = NO_DECKS) -> Game:
    """Return a `Game` that holds a copy of `states`, an array of one `State` record."""
    game = Game.__new__(Game)
    game.rules, game._states, game._decks = rules, copy_of(states), decks
    game._num_actions, game._winner = rules.num_actions, _winner_in(game._states)
    return game


def draw_game(game: Game) -> Array:
    """Draw the line, the scores and every hand as an RGB array."""
    from dominoes_env.render.picture import draw

    return draw(game.view(0), dict(enumerate(game.hands)), game.winner, _ending(game))


def _ending(game: Game) -> str | None:
    return None if game.legal_actions() else ending_text(result_of(game._states), game.rules)
