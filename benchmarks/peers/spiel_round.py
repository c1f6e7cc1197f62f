"""A round of a duel, with as much of OpenSpiel's `State` as its Python algorithms call.

`dominoes_env.openspiel` cannot start from a view in the middle of a match, and it is slower. This
also spares them all forced moves and the right of two equal ends, so it does not suit Fives.
"""

from typing import Any

import pyspiel

import dominoes_env.openspiel  # noqa: F401  (registers the game)
from dominoes_env import Game, Layout, View

_TYPE = pyspiel.load_game("dominoes_env").get_type()


class Duel:
    """The game. `steps` counts the real choices that were made in its rounds."""

    def __init__(self, rules: Any, seed: int = 0, encoding: str = "plain") -> None:
        self.rules, self.steps, self._next_deal = rules, 0, seed << 32
        self.layout = Layout(rules, encoding=encoding)
        self._kind = ListedRound if encoding == "moves" else Round

    def get_type(self) -> pyspiel.GameType:
        return _TYPE

    def num_players(self) -> int:
        return 2

    def new_initial_state(self) -> "Round":
        self._next_deal += 1
        return self._kind(self, Game(self.rules, seed=self._next_deal))


class Turn:
    """What the seat on turn knows."""

    def __init__(self, view: View) -> None:
        self._see(view)

    def _see(self, view: View) -> None:
        legal, ends = view.legal_actions, view.ends
        self.view, self._legal = view, legal[::2] if ends and ends[0] == ends[1] else legal

    def current_player(self) -> int:
        return self.view.seat

    def legal_actions(self, player: int | None = None) -> list[int]:
        return list(self._legal)

    def information_state_string(self, player: int | None = None) -> Any:
        """Only ever a key. It names no seat, so that both seats learn as one."""
        return self.view.hand, bytes(action for _, action in self.view.history)


class Round(Turn):
    """It has no chance nodes, since `game` is already dealt and holds the boneyard's order."""

    def __init__(self, duel: Duel, game: Game) -> None:
        super().__init__(game.view(game.turn))
        self._duel, self._game, self._result = duel, game, None
        if len(self._legal) == 1:
            self._play(self._legal[0])

    def get_game(self) -> Duel:
        return self._duel

    def is_chance_node(self) -> bool:
        return False

    def is_terminal(self) -> bool:
        return self._result is not None

    def returns(self) -> list[float]:
        return [self.player_return(0), self.player_return(1)]

    def player_return(self, player: int) -> float:
        return self._result.points * (1 if player == self._result.winner else -1)

    def clone(self) -> "Round":
        return type(self)(self._duel, self._game.copy())

    def child(self, action: int) -> "Round":
        state = self.clone()
        state.apply_action(action)
        return state

    def apply_action(self, action: int) -> None:
        self._duel.steps += 1
        self._play(action)

    def _play(self, action: int) -> None:
        """That action, and the forced ones after it."""
        while (result := self._game.step(action)) is None:
            self._see(self._game.view(self._game.turn))
            if len(self._legal) > 1:
                return
            action = self._legal[0]
        self._result = result


class ListedRound(Round):
    """A round in the `moves` encoding, for the algorithms that train a network."""

    def legal_actions(self, player: int | None = None) -> list[int]:
        return list(range(len(self._legal)))

    def information_state_tensor(self, player: int | None = None) -> Any:
        return self.view.observation(encoding="moves")

    def apply_action(self, action: int) -> None:
        super().apply_action(self.view.listed_actions[action])
