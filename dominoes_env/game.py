"""One match, behind checks."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from dominoes_env.actions import Tile, as_action, tiles_in
from dominoes_env.deal import NO_DECKS, Deal, as_decks, from_deck
from dominoes_env.engine import readout, single
from dominoes_env.engine.dtypes import Array, OwnsArrays, copy_of, reader
from dominoes_env.engine.kernel import Direct
from dominoes_env.engine.state import NOBODY, STATE, RoundEnd
from dominoes_env.engine.streams import as_key, fresh_seed
from dominoes_env.inputs import MAX_SEED, whole
from dominoes_env.refusals import refusal
from dominoes_env.render.text import describe
from dominoes_env.results import Reckoning, RoundResult
from dominoes_env.rules import DEFAULT_RULES, Rules, RulesSpec, empty_table
from dominoes_env.view import View

_HANDS, _TURN, _ROUND, _SCORES, _WINNER = (
    reader(STATE, path)
    for path in ("hands", "table.turn", "table.round", "table.scores", "table.winner")
)
_STEP, _DEAL_ON = Direct(single.step), Direct(single.deal_on)
_ACTIONS, _LOOK = Direct(readout.actions_in_state), Direct(readout.record_of)
_ENDING = reader(STATE, "table.blocked", "table.opener", "table.round_winner", "table.points")
_RECKONING = reader(STATE, *(f"reckoning.{name}" for name in RoundEnd.__annotations__))


class _UnreadResult(RoundResult):
    """Becomes a `RoundResult` at the first look, since working one out costs ten steps' time."""

    def __getattribute__(self, name: str) -> Any:
        if ended := object.__getattribute__(self, "__dict__").get("_ended"):
            rules, record = ended
            game = snapshot(rules, np.frombuffer(record, STATE))
            object.__setattr__(self, "__dict__", vars(round_result(game)))
            object.__setattr__(self, "__class__", RoundResult)
        return object.__getattribute__(self, name)


class Game(OwnsArrays):
    """A whole match. `deals` are played first, then shuffles that depend on `seed` alone.

    A game shows every hand. Give agents `game.view(seat)` instead.
    """

    def __init__(
        self,
        rules: RulesSpec = DEFAULT_RULES,
        *,
        seed: int | None = None,
        deals: Iterable[Deal] = (),
    ) -> None:
        self.rules = Rules.resolve(rules)
        seed = fresh_seed() if seed is None else whole("seed", seed, 0, MAX_SEED)
        self._num_actions = self.rules.num_actions
        self._decks = as_decks(deals, self.rules)
        self._states = copy_of(_undealt(self.rules))
        self._winner: int | None = None
        single.start(self._states, as_key(seed), self._decks)

    @property
    def seed(self) -> int:
        return int(self._states["key"][0]) % 2**64

    @property
    def turn(self) -> int:
        """The seat to act. Once the match is over, the one that would have been next."""
        return _TURN(self._states)[0]

    @property
    def round(self) -> int:
        """How many rounds came before this one."""
        return _ROUND(self._states)[0]

    @property
    def scores(self) -> tuple[int, ...]:
        """One for each seat. Partners have the same."""
        return _SCORES(self._states)[: self.rules.players]

    @property
    def winner(self) -> int | None:
        """None until the match ends, then the seat that won its last round."""
        return self._winner

    @property
    def hands(self) -> tuple[tuple[Tile, ...], ...]:
        return tuple(map(tiles_in, _HANDS(self._states)[: self.rules.players]))

    @property
    def deal(self) -> Deal:
        """This round's tiles as they were dealt."""
        return from_deck(self._states["deck"][0], self.rules)

    def legal_actions(self) -> list[int]:
        """The ids open to the seat on turn, ascending. Empty once the match is over."""
        return [*_ACTIONS.call(self._states)]

    def view(self, seat: int) -> View:
        seat = whole("seat", seat, 0, self.rules.players - 1)
        return View(self.rules, _LOOK.call(self._states, seat))

    def step(self, action: int) -> RoundResult | None:
        """Act for the seat on turn. At a round's end, return its result and deal the next."""
        if type(action) is not int or not 0 <= action < self._num_actions:
            action = as_action(action, self._num_actions)
        outcome = _STEP.call(self._states, action)
        if outcome >= 0:
            return None
        if outcome == single.REFUSED:
            raise refusal(self.view(self.turn), action)
        result = object.__new__(_UnreadResult)
        object.__setattr__(result, "_ended", (self.rules, self._states.tobytes()))
        self._winner = _winner_in(self._states)
        if self._winner is None:
            _DEAL_ON.call(self._states, self._decks)
        return result

    def copy(self) -> "Game":
        """An independent game in the same position, with the same deals to come."""
        return snapshot(self.rules, self._states, self._decks)

    def __copy__(self) -> "Game":
        return self.copy()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Game":
        return self.copy()

    def _repr_png_(self) -> bytes:
        from dominoes_env.render.picture import as_png, draw_game

        return as_png(draw_game(self))

    def __str__(self) -> str:
        from dominoes_env.render.points import ending

        return describe(self.view(self.turn), self.hands, self.winner, ending(self))


def _winner_in(states: Array) -> int | None:
    (winner,) = _WINNER(states)
    return None if winner == NOBODY else winner


@lru_cache(64)
def _undealt(rules: Rules) -> Array:
    states = np.zeros(1, STATE)
    states["table"] = empty_table(rules)
    return states


def snapshot(rules: Rules, states: Array, decks: Array = NO_DECKS) -> Game:
    """A `Game` over a copy of the engine's `states`, an array of one."""
    game = Game.__new__(Game)
    game.rules, game._states, game._decks = rules, copy_of(states), decks
    game._num_actions, game._winner = rules.num_actions, _winner_in(game._states)
    return game


def round_result(game: Game) -> RoundResult:
    """The result of a round that is over and not yet cleared away."""
    blocked, opener, winner, points = _ENDING(game._states)
    view, hands = game.view(0), game.hands
    return RoundResult(
        winner=None if winner == NOBODY else winner,
        points=points,
        blocked=bool(blocked),
        opener=opener,
        hands=hands,
        line=view.line,
        history=view.history,
        reckoning=_reckoning(game, hands),
        arms=view.arms,
        spinner=view.spinner,
        play_points=view.play_points,
    )


def _reckoning(game: Game, hands: Sequence[Sequence[Tile]]) -> Reckoning:
    *signs, level, in_play, fewest, subtotal, bonus = _RECKONING(game._states)
    blocked, _, winner, points = _ENDING(game._states)
    won = winner != NOBODY and not in_play
    counted: dict[int, dict[int, int]] = {1: {}, 0: {}, -1: {}}
    for seat, hand in enumerate(hands if won else ()):
        counted[signs[seat]][seat] = sum(map(sum, hand))
    return Reckoning(
        added=counted[1],
        taken_off=sum(counted[-1].values()) if counted[-1] else None,
        fewest=fewest if blocked else None,
        level=bool(blocked and level),
        subtotal=subtotal if won else 0,
        rounded=points - bonus if won else 0,
        bonus=bonus if won else 0,
        in_play=bool(in_play),
    )
