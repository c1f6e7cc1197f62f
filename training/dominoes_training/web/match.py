"""A match at the table: who sits where, and every position so far.

Positions are numbered from 0 through the whole match. A round of n moves has n + 1 of them, the
last showing how it ended. Every move names the position that it answers, which is how a stale or
doubled one is told from a fresh one.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from dominoes_agents import Agent
from dominoes_env import Game, InputError, RoundResult
from dominoes_env.records import MatchRecord, RoundRecord, play_back
from dominoes_training.web.asking import Decision, Gate, decide
from dominoes_training.web.kept import KeptMatch

HUMAN = 0  # the seat that the person at the browser takes


class Conflict(InputError):
    """A request that does not suit the match as it stands. The match is unchanged."""


@dataclass(frozen=True)
class Player:
    """Who sits in one seat."""

    label: str  # what the page calls this seat
    detail: str  # the small print under that
    name: str  # what a record calls it
    agent: Callable[[], Agent] | None = None  # gives its bot, which the first call may have to load
    gate: Gate = field(default_factory=Gate)  # the way to that agent
    absence: str | None = None  # why its bot cannot be had, if the table does not offer it


@dataclass(frozen=True)
class Position:
    """One moment of a match. At a round's end, `game` is as it stood before the last move."""

    number: int
    game: Game
    scores: tuple[int, ...]
    result: RoundResult | None = None
    next_action: int | None = None


@dataclass
class _Round:
    first: int  # the number of its first position
    start: Game
    actions: list[int] = field(default_factory=list)


class LiveMatch:
    """`game`, from its first position on, among `players`.

    With `human`, the person at the browser has seat 0. `kept` is what its file began with, if it
    has one. Whatever does not suit the match as it stands raises `Conflict`.
    """

    def __init__(
        self,
        game: Game,
        players: list[Player],
        *,
        human: bool = False,
        kept: KeptMatch | None = None,
    ) -> None:
        self.game = game
        self.players = players
        self.human = human
        self.kept = kept
        self.setup: object = None  # what the start screen asked for, kept for "Play again"
        self.chances: dict[int, dict[int, float]] = {}  # the bots' own, by position
        self._rounds = [_Round(0, game.copy())]
        self._between_rounds = False

    @classmethod
    def from_record(cls, record: MatchRecord, players: list[Player]) -> "LiveMatch":
        """The match that `record` holds, at its last position."""
        match = cls(record.start(), players)
        match.play_back([each.actions for each in record.rounds])
        return match

    def play_back(self, rounds: Sequence[Sequence[int]]) -> None:
        """Take each round's actions, from the first position. Raises `InputError` for a bad one."""
        for turn in play_back(self.game, rounds):
            self._note(turn.action, turn.result)
            if turn.result and len(self._rounds) < len(rounds):
                self._next_round()

    @property
    def actions(self) -> list[list[int]]:
        """Those of each round that has begun, as `play_back` takes them."""
        return [list(each.actions) for each in self._rounds]

    @property
    def latest(self) -> int:
        """The number of the newest position."""
        return self._rounds[-1].first + len(self._rounds[-1].actions)

    @property
    def over(self) -> bool:
        """Whether no move is left to come. A record may stop before anyone has won."""
        unattended = not self.human and all(player.agent is None for player in self.players)
        return self.game.winner is not None or unattended

    @property
    def secret(self) -> bool:
        """Whether there are tiles that the page must not learn."""
        return self.human and not self.over

    def play(self, position: int, action: int) -> None:
        """Make the person's move."""
        self.require_turn(position)
        self._step(action)

    def decide(self, position: int) -> Decision | None:
        """The move of the bot on turn, or None after a round. It may be slow, and plays nothing."""
        self._require_latest(position)
        if self._between_rounds:
            return None
        player = self.players[self.game.turn]
        if player.agent is None:
            raise Conflict("It is your turn: the bots are waiting for you.")
        agent = player.agent()
        with player.gate.entered(player.detail):
            return decide(agent, self.game.view(self.game.turn))

    def advance(self, position: int, decision: Decision | None) -> None:
        """Make the move that `decide` gave at `position`, or after a round begin the next."""
        self._require_latest(position)
        if decision is None:
            self._next_round()
        else:
            self.chances[self.latest] = decision.chances
            self._step(decision.action)

    def require_turn(self, position: int) -> None:
        """Refuse unless `position` is the newest, and the person is to move in it."""
        self._require_latest(position)
        if self._between_rounds or not self.human or self.game.turn != HUMAN:
            raise Conflict("It is not your turn.")

    def position(self, number: int) -> Position:
        """The position with this number. Raises `InputError` if the match has none."""
        if not 0 <= number <= self.latest:
            raise InputError(f"This match has positions 0 to {self.latest}, not {number}.")
        played = self._rounds[bisect_right(self._rounds, number, key=lambda r: r.first) - 1]
        moves = number - played.first
        game = played.start.copy()
        for turn in play_back(game, [played.actions[:moves]]):
            if turn.result:
                return Position(number, turn.before, game.scores, turn.result)
        following = played.actions[moves] if moves < len(played.actions) else None
        return Position(number, game, game.scores, next_action=following)

    def record(self) -> MatchRecord:
        """The record of a match that is over."""
        if not self.over:
            raise Conflict("The record holds every hand, so it is ready when the match is over.")
        rounds = tuple(RoundRecord(r.start.deal, tuple(r.actions)) for r in self._rounds)
        return MatchRecord(self.game.rules, tuple(p.name for p in self.players), rounds)

    def _require_latest(self, position: int) -> None:
        if position != self.latest:
            raise Conflict(
                "The match has moved on since that position, perhaps in another tab. "
                "Nothing was played."
            )
        if self.over:
            raise Conflict("The match is over.")

    def _step(self, action: int) -> None:
        self._note(action, self.game.step(action))

    def _note(self, action: int, result: RoundResult | None) -> None:
        self._between_rounds = result is not None
        self._rounds[-1].actions.append(int(action))

    def _next_round(self) -> None:
        self._rounds.append(_Round(self.latest + 1, self.game.copy()))
        self._between_rounds = False
