"""Hold a match at the table, with its players and every position so far.

Positions are numbered from 0 through the whole match. A round of n moves has n + 1 positions, and
the last shows how it ended. Every move names the position that it is for, so that a stale or
repeated move can be refused.
"""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from dominoes_agents import Agent, AgentError
from dominoes_agents.bots.agent import certain
from dominoes_env import Game, InputError, RoundResult
from dominoes_env.records import MatchRecord, RoundRecord, play_back
from dominoes_training.web.background import AgentLock
from dominoes_training.web.kept import KeptMatch
from dominoes_training.web.refusals import Conflict

HUMAN = 0  # the seat that the person at the browser takes


@dataclass(frozen=True)
class Player:
    """The person or bot in one seat."""

    label: str  # what the page calls this seat
    detail: str  # the small print under that
    name: str  # what a record calls it
    agent: Callable[[], Agent] | None = None  # returns the bot, and loads it on the first call
    lock: AgentLock = field(default_factory=AgentLock)  # held during each call to the bot
    absence: str | None = None  # the message to show if the table does not offer the bot


@dataclass(frozen=True)
class Position:
    """One moment of a match. At a round's end, `game` is as it stood before the last move."""

    number: int
    game: Game
    scores: tuple[int, ...]
    result: RoundResult | None = None
    next_action: int | None = None


@dataclass(frozen=True)
class Decision:
    """A bot's move, with the probabilities that it gave at the time."""

    action: int
    chances: dict[int, float]  # empty if it failed to give them


@dataclass
class _Round:
    first: int  # the number of its first position
    start: Game
    actions: list[int] = field(default_factory=list)


class LiveMatch:
    """A match of `game` among `players`, from its first position on.

    With `human`, the person at the browser has seat 0. `kept` holds the settings from its file, if
    it has one. A call that does not suit the state of the match raises `Conflict`.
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
        self.chances: dict[int, dict[int, float]] = {}  # the bots' probabilities, by position
        self._rounds = [_Round(0, game.copy())]
        self._between_rounds = False

    def play_back(self, rounds: Sequence[Sequence[int]]) -> None:
        """Play each round's actions from the start. Raise `InputError` for an illegal one."""
        for turn in play_back(self.game, rounds):
            self._note(turn.action, turn.result)
            if turn.result and len(self._rounds) < len(rounds):
                self._next_round()

    @property
    def actions(self) -> list[list[int]]:
        """Return the actions of each round that has begun, as `play_back` takes them."""
        return [list(each.actions) for each in self._rounds]

    @property
    def latest(self) -> int:
        """Return the number of the newest position."""
        return self._rounds[-1].first + len(self._rounds[-1].actions)

    @property
    def over(self) -> bool:
        """Say whether no move is left to come. A record may stop before anyone has won."""
        unattended = not self.human and all(player.agent is None for player in self.players)
        return self.game.winner is not None or unattended

    @property
    def secret(self) -> bool:
        """Say whether some tiles must stay hidden from the page."""
        return self.human and not self.over

    def play(self, position: int, action: int) -> None:
        """Make the person's move."""
        self.require_turn(position)
        self._step(action)

    def decide(self, position: int) -> Decision | None:
        """Ask the bot on turn for its move, without making it. Return None between rounds."""
        self._require_latest(position)
        if self._between_rounds:
            return None
        player = self.players[self.game.turn]
        if player.agent is None:
            raise Conflict("It is your turn: the bots are waiting for you.")
        agent, view, chances = player.agent(), self.game.view(self.game.turn), {}
        with player.lock.held(player.detail):
            if len(view.legal_actions) == 1 or not agent.has_policy:
                action = agent.act(view)
                return Decision(action, certain(view, action))
            # Ask for the probabilities now, since the agent might give other ones later.
            with suppress(AgentError):  # the match goes on without them, and a replay shows why
                chances = agent.probabilities(view)
            return Decision(agent.act(view), chances)

    def advance(self, position: int, decision: Decision | None) -> None:
        """Make the move that `decide` gave at `position`. For None, begin the next round."""
        self._require_latest(position)
        if decision is None:
            self._next_round()
        else:
            self.chances[self.latest] = decision.chances
            self._step(decision.action)

    def require_turn(self, position: int) -> None:
        """Raise `Conflict` unless `position` is the newest and the person is to move in it."""
        self._require_latest(position)
        if self._between_rounds or not self.human or self.game.turn != HUMAN:
            raise Conflict("It is not your turn.")

    def position(self, number: int) -> Position:
        """Return the position with this number. Raise `InputError` if the match has none."""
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
        """Return the record of a match that is over."""
        if not self.over:
            raise Conflict("A record shows every hand, so it can be saved only after the match.")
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
