"""Importing this registers the game with OpenSpiel: `pyspiel.load_game("dominoes_env(rules=R)")`.

The game is a match's first round. Players take the project's action ids, chance takes tile indices,
and the returns are the round's points. See docs/openspiel.md.
"""

import re
from collections.abc import Callable, Iterable
from math import comb
from typing import Any

import numpy as np

from dominoes_env.actions import action_name, as_action, tile_name
from dominoes_env.checks.errors import InputError, brief, require_extra
from dominoes_env.checks.files import named_file
from dominoes_env.deal import from_deck
from dominoes_env.engine import entry
from dominoes_env.engine.tiles import DRAW, TILES
from dominoes_env.game import Game, View
from dominoes_env.layout import Layout
from dominoes_env.positions.view import refusal
from dominoes_env.rules import DEFAULT_RULES, PRESETS, Rules, empty_table

require_extra("openspiel", "The OpenSpiel game", "pyspiel")
import pyspiel  # noqa: E402

_AS_IN_RULES = -1
# Rules written out, as in "preset:block-2p;spinner:true". A game's name cannot hold "=" or ",".
_FIELDS = re.compile(r"\w\w+:[\w-]+(;\w+:[\w-]+)*")
_CHANCE, _TERMINAL = int(pyspiel.PlayerId.CHANCE), int(pyspiel.PlayerId.TERMINAL)
_TYPE = pyspiel.GameType(
    short_name="dominoes_env",
    long_name="Dominoes (dominoes-env)",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=4,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification={
        "rules": DEFAULT_RULES,
        "max_pip": _AS_IN_RULES,
        "hand_size": _AS_IN_RULES,
        "unordered": False,
    },
)


def _read_rules(spec: str) -> tuple[Rules, str]:
    """Return the rules and a spec that names no file, as OpenSpiel stores a game by its name."""
    if _FIELDS.fullmatch(spec):
        pairs = (field.split(":") for field in spec.split(";"))
        flags = {"true": True, "false": False}
        return Rules.from_dict({key: flags.get(text.lower(), text) for key, text in pairs}), spec
    rules = Rules.resolve(spec)
    if named_file(spec, PRESETS):
        spec = ";".join(f"{key}:{value}".lower() for key, value in rules.to_dict().items())
    return rules, spec


class SpielGame(pyspiel.Game):  # type: ignore[misc]
    """`pyspiel.load_game` returns this game, which has `rules`. Bad ones raise `InputError`."""

    def __init__(self, params: dict[str, Any] | None = None) -> None:
        params = dict(params or {})
        given = {key: value for key, value in params.items() if value != _AS_IN_RULES}
        named, params["rules"] = _read_rules(given.pop("rules", DEFAULT_RULES))
        self.unordered = given.pop("unordered", False)
        self.rules = rules = Rules.from_dict(named.to_dict() | given)
        most = entry.most_in_a_round(empty_table(rules).reshape(1))
        info = pyspiel.GameInfo(
            num_distinct_actions=rules.num_actions,
            max_chance_outcomes=len(rules.tiles),
            num_players=rules.players,
            min_utility=-most,
            max_utility=most,
            utility_sum=0.0,
            max_game_length=rules.longest_round,
        )
        super().__init__(_TYPE, info, params)

    def new_initial_state(self) -> "SpielState":
        return SpielState(self)

    def max_chance_nodes_in_history(self) -> int:
        return len(self.rules.tiles)

    def make_py_observer(self, kind: Any = None, params: Any = None) -> "SpielObserver | None":
        """Return an observer of one seat's tiles and all that is public. Other kinds get None."""
        if isinstance(kind, dict):  # from `make_observer(params)`
            kind, params = None, kind
        if params:
            raise InputError(f"The observers take no parameters, not {brief(params)}.")
        own_tiles = pyspiel.PrivateInfoType.SINGLE_PLAYER
        if kind and not (kind.public_info and kind.private_info == own_tiles):
            return None
        return SpielObserver(self.rules, recall=bool(kind and kind.perfect_recall))

    def __reduce__(self) -> tuple[Any, ...]:
        return SpielGame, (self.get_parameters(),)


class SpielState(pyspiel.State):  # type: ignore[misc]
    """Chance deals each hand in turn, a tile at a time, and picks the tile after each `DRAW`.

    In an `unordered` game it deals a hand's tiles from the lowest up, so each deal comes once.
    """

    def __init__(self, game: SpielGame) -> None:
        super().__init__(game)
        self._rules, self._unordered = game.rules, game.unordered
        self._deck = b""  # the tiles that chance has given out
        self._moves: tuple[tuple[int, int], ...] = ()  # (seat, action)
        self._game: Game | None = None  # once the hands are dealt
        self._player = _CHANCE

    def view(self, seat: int) -> View:
        """Return the `View` of `seat`, so that the project's agents can play.

        It is an `InputError` before all hands are dealt.
        """
        if self._game is None:
            raise InputError("There is no view before all hands are dealt.")
        return self._game.view(seat)

    def current_player(self) -> int:
        return self._player

    def is_terminal(self) -> bool:
        return self._player == _TERMINAL

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.view(player).legal_actions)

    def _undealt(self) -> list[int]:
        return [tile for tile in range(len(self._rules.tiles)) if tile not in self._deck]

    def chance_outcomes(self) -> list[tuple[int, float]]:
        tiles, size = self._undealt(), self._rules.hand_size
        if not self._unordered or self._game is not None:
            return [(tile, 1 / len(tiles)) for tile in tiles]
        if held := len(self._deck) % size:
            tiles = [tile for tile in tiles if tile > self._deck[-1]]
        # For each tile, count the ways to complete the hand with higher tiles only.
        ways = [comb(higher, size - held - 1) for higher in reversed(range(len(tiles)))]
        return [(tile, own / sum(ways)) for tile, own in zip(tiles, ways, strict=True) if own]

    def _apply_action(self, action: int) -> None:
        if self._player == _CHANCE:
            self._give(action)
            return
        view = self.view(max(self._player, 0))
        if as_action(action, self._rules.num_actions) not in view.legal_actions:
            raise refusal(view, action)
        self._moves += ((self._player, action),)
        if action == DRAW:
            self._player = _CHANCE
        else:
            self._step(action)

    def _give(self, tile: int) -> None:
        rules = self._rules
        if tile not in (possible := [each for each, _ in self.chance_outcomes()]):
            raise InputError(f"Chance cannot give tile {tile}, only one of {possible}.")
        self._deck += bytes([tile])
        deck = np.array([*self._deck, *self._undealt()])
        if self._game is not None:
            self._game._states["deck"][0, : len(deck)] = deck
            self._step(DRAW)
        elif len(self._deck) == rules.players * rules.hand_size:
            self._game = Game(rules, seed=0, deals=[from_deck(deck, rules)])
            self._player = self._game.turn

    def _step(self, action: int) -> None:
        """Take an action. Unlike `Game.step`, this leaves a finished round on the table."""
        assert self._game is not None
        turn = entry.step(self._game._states, action)
        self._player = _TERMINAL if turn == entry.ROUND_OVER else turn

    def returns(self) -> list[float]:
        """Return for each seat its side's points, less the mean of the rival sides'."""
        rules = self._rules
        if self._game is None or not self.is_terminal():
            return [0.0] * rules.players
        scores = self._game.scores
        rivals = [sum(scores[: rules.sides]) - own for own in scores]
        return [own - other / (rules.sides - 1) for own, other in zip(scores, rivals, strict=True)]

    def _places(self, seat: int) -> list[int]:
        """Return the places of the seat's tiles in the deck: its hand, then its draws in order."""
        size, dealt = self._rules.hand_size, self._rules.players * self._rules.hand_size
        drawers = [who for who, action in self._moves if action == DRAW]
        drawn = (place for place, who in enumerate(drawers, dealt) if who == seat)
        return [p for p in (*range(seat * size, (seat + 1) * size), *drawn) if p < len(self._deck)]

    def resample_from_infostate(self, seat: int, sampler: Callable[[], float]) -> "SpielState":
        """Draw uniformly one of the states that `seat` cannot tell from this one.

        `sampler` gives a number from 0 to 1. Unless a player is to move, it is an `InputError`.
        """
        if self._player < 0:
            raise InputError("Only a state in which a player is to move can be resampled.")
        [twin] = self.view(seat).sample_games(1, seed=int(sampler() * 2**53))
        deck = twin._states["deck"][0].tolist()
        for place in self._places(seat):
            deck[place] = self._deck[place]
        size = self._rules.hand_size
        for start in range(0, self._rules.players * size * self._unordered, size):
            deck[start : start + size] = sorted(deck[start : start + size])
        state: SpielState = self.get_game().new_initial_state()
        tiles, moves = iter(deck), iter(self._moves)
        for _ in self.history():
            state.apply_action(next(tiles) if state._player == _CHANCE else next(moves)[1])
        return state

    def _action_to_string(self, player: int, action: int) -> str:
        return f"deal {_names([action])}" if player == _CHANCE else action_name(action)

    def __str__(self) -> str:
        moves = ", ".join(action_name(action) for _, action in self._moves)
        return f"tiles given: {_names(self._deck)}\nmoves: {moves}"


class SpielObserver:
    """Give the environments' observation or, with `recall`, all that a seat has seen in order."""

    def __init__(self, rules: Rules, *, recall: bool) -> None:
        self._recall, tiles = recall, len(rules.tiles)
        self._hand_size = rules.hand_size
        shapes: dict[str, tuple[int, ...]] = {"seat": (rules.players,)}
        shapes["observation"] = (Layout(rules).size,)
        if recall:
            shapes["dealt"] = (tiles,)
            shapes["drawn"] = (tiles,)  # the seat's kth draw holds k / tiles
            shapes["actions"] = (rules.longest_round, rules.num_actions)
        sizes = [int(np.prod(shape)) for shape in shapes.values()]
        self.tensor = np.zeros(sum(sizes), np.float32)
        parts = np.split(self.tensor, np.cumsum(sizes)[:-1])
        self.dict = {
            name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)
        }

    def _tiles(self, state: SpielState, seat: int) -> tuple[list[int], list[int]]:
        tiles = [state._deck[place] for place in state._places(seat)]
        return sorted(tiles[: self._hand_size]), tiles[self._hand_size :]

    def set_from(self, state: SpielState, player: int) -> None:
        self.tensor.fill(0)
        self.dict["seat"][player] = 1
        if state._game is not None:
            self.dict["observation"][:] = state.view(player).observation()
        if self._recall:
            dealt, drawn = self._tiles(state, player)
            self.dict["dealt"][dealt] = 1
            self.dict["drawn"][drawn] = np.arange(1, len(drawn) + 1) / len(self.dict["drawn"])
            self.dict["actions"][range(len(state._moves)), [move[1] for move in state._moves]] = 1

    def string_from(self, state: SpielState, player: int) -> str:
        dealt, drawn = self._tiles(state, player)
        if state._game is None:
            return f"seat {player}; dealt {_names(dealt)}"
        if not self._recall:
            return repr(state.view(player))
        opener = state._moves[0][0] if state._moves else state._player
        moves = ", ".join(action_name(action) for _, action in state._moves)
        own = f"seat {player}; dealt {_names(dealt)}; drew {_names(drawn)}"
        return f"{own}; seat {opener} opens; {moves}"


def _names(tiles: Iterable[int]) -> str:
    return " ".join(tile_name(TILES[tile]) for tile in tiles)


pyspiel.register_game(_TYPE, SpielGame)
