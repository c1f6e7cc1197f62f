"""Match records, and playing them back."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dominoes_env.deal import Deal
from dominoes_env.errors import InputError
from dominoes_env.game import Game
from dominoes_env.results import RoundResult
from dominoes_env.rules import Rules

FORMAT = "dominoes-match"
VERSION = 1


class Turn(NamedTuple):
    """One action of a match that is played back."""

    before: Game  # a copy
    action: int
    result: RoundResult | None  # if the action ended a round
    after: Game  # the game itself, which the next turn moves on


@dataclass(frozen=True)
class RoundRecord:
    """A deal and every action taken on it, draws and passes included."""

    deal: Deal
    actions: tuple[int, ...]


@dataclass(frozen=True)
class MatchRecord:
    """A match, or the start of one: only its last round may be unfinished."""

    rules: Rules
    players: tuple[str, ...]  # one name per seat
    rounds: tuple[RoundRecord, ...]

    def to_line(self) -> str:
        """The record as one line of ASCII JSON, without the line break."""
        rounds = [
            {"hands": each.deal.hands, "boneyard": each.deal.boneyard, "actions": each.actions}
            for each in self.rounds
        ]
        fields = {
            "format": FORMAT,
            "version": VERSION,
            "rules": self.rules.to_dict(),
            "players": self.players,
            "rounds": rounds,
        }
        return json.dumps(fields, separators=(",", ":"))

    def start(self) -> Game:
        """A game at the first position, which will deal the recorded deals."""
        return Game(self.rules, seed=0, deals=[each.deal for each in self.rounds])

    def turns(self) -> Iterator[Turn]:
        return play_back(self.start(), (each.actions for each in self.rounds))


def play_back(game: Game, rounds: Iterable[Sequence[int]]) -> Iterator[Turn]:
    """Take each round's actions in `game`. One that cannot be is refused, with its place."""
    ended = True
    for number, actions in enumerate(rounds, game.round + 1):
        if not ended:
            raise InputError(f"round {number - 1} stops before its end, yet another follows it.")
        if game.winner is not None:
            raise InputError(f"round {number} comes after the end of the match.")
        ended = False
        for move, action in enumerate(actions, 1):
            if ended:
                raise InputError(f"round {number}, move {move} comes after the end of the round.")
            before = game.copy()
            try:
                result = game.step(action)
            except InputError as error:
                raise type(error)(f"round {number}, move {move}: {error}") from None
            ended = result is not None
            yield Turn(before, action, result, game)
