"""A review of recorded matches: every real choice, judged on what its seat could see."""

import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass
from itertools import accumulate, islice
from os import PathLike
from statistics import fmean

from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import count
from dominoes_env.records import MatchRecord, read_record, read_records, read_records_up_to
from dominoes_training.advice.advice import Advice, checked_effort, warn_of_borrowing
from dominoes_training.advice.judging import Dilemma, JudgedMove, dilemmas, judge
from dominoes_training.arena.statistics.intervals import half_width
from dominoes_training.workers import Workers, open_workers, worker_count

REVIEW_BUDGET = 6_000
MAX_MATCHES = 1_000
WORST = 5
_AHEAD = 4  # choices in hand for each further worker, so that none waits for a slow one

Records = str | PathLike[str] | MatchRecord | Iterable[MatchRecord]


@dataclass(frozen=True)
class SeatLoss:
    """What one `seat` gave up, over all the matches.

    `mean_loss` is the mean over its real `choices`, or 0 if it had none. `worst` has its five worst
    moves, or fewer if fewer have a label.
    """

    seat: int
    choices: int
    mean_loss: float
    worst: tuple[JudgedMove, ...]


@dataclass(frozen=True)
class KindLoss:
    """An agent's `mean_loss` over its `choices` in one `kind` of position.

    `ci95` is the 95% interval across matches, so it is None for a single match.
    """

    kind: str
    choices: int
    mean_loss: float
    ci95: tuple[float, float] | None


@dataclass(frozen=True)
class AgentLoss:
    """The `mean_loss` over all the `choices` of the players whose name is `agent`.

    `ci95` is the 95% interval across matches, so it is None for a single match. `kinds` has the
    same figures for each kind of position, the greatest mean loss first.
    """

    agent: str
    choices: int
    mean_loss: float
    ci95: tuple[float, float] | None
    kinds: tuple[KindLoss, ...]


@dataclass(frozen=True)
class ReviewedMatch:
    """Who played a match, and how it went.

    Attributes:
        match: Its number among the records, counted from 1.
        rules: The rules that it was played under.
        players: A name for each seat.
        lengths: How many actions each round has.
        scores: Each seat's score where the record stops.
        winner: The seat that won, or None if the record stops before the end of the match.
    """

    match: int
    rules: Rules
    players: tuple[str, ...]
    lengths: tuple[int, ...]
    scores: tuple[int, ...]
    winner: int | None

    @classmethod
    def of(cls, record: MatchRecord, number: int = 1) -> "ReviewedMatch":
        """`record` as match `number`. An action in it that cannot be taken is an `InputError`."""
        game = record.start()
        for turn in record.turns():
            game = turn.after
        lengths = tuple(len(each.actions) for each in record.rounds)
        return cls(number, record.rules, record.players, lengths, game.scores, game.winner)

    @property
    def starts(self) -> list[int]:
        """How many actions came before each round and, last, before the end."""
        return [0, *accumulate(self.lengths)]


@dataclass(frozen=True)
class Review:
    """What `review` found with that `budget` and `seed`. Chances and losses are fractions of 1.

    Attributes:
        matches: A `ReviewedMatch` for each match that was judged.
        seats: A `SeatLoss` for each seat.
        agents: An `AgentLoss` for each player's name, the least mean loss first.
        moves: A `JudgedMove` for each real choice, in the order of play.
        interrupted: Whether Ctrl-C stopped the review before its last match.
    """

    budget: int
    seed: int
    matches: tuple[ReviewedMatch, ...]
    seats: tuple[SeatLoss, ...]
    agents: tuple[AgentLoss, ...]
    moves: tuple[JudgedMove, ...]
    interrupted: bool = False

    def to_json(self) -> str:
        """The text that `dominoes-rl review --json` prints.

        Its keys are `format`, `version` and the attributes. Each match also names its `preset`.
        """
        fields = {"format": "dominoes-review", "version": 1} | asdict(self)
        fields["matches"] = [
            asdict(each) | {"preset": each.rules.name, "rules": each.rules.to_dict()}
            for each in self.matches
        ]
        return json.dumps(fields, indent=2, allow_nan=False)


class ReviewInterrupted(KeyboardInterrupt):
    """Ctrl-C stopped a review. `review` holds the matches that were finished."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self.review = review


def review(
    records: Records,
    *,
    match: int | None = None,
    first: int | None = None,
    seat: int | None = None,
    budget: int = REVIEW_BUDGET,
    seed: int = 0,
    workers: int = 1,
    progress: Callable[[int, int], None] | None = None,
) -> Review:
    """Judge each real choice of recorded matches, on what its seat could see.

    Args:
        records: A record file's path, a `MatchRecord` or a list of them. At most 1,000 matches can
            be judged at once. One that stops early is judged as far as it goes. Rules that are not
            a preset give one `RulesWarning`.
        match: Judge only this match, counting from 1.
        first: Judge only so many matches from the start.
        seat: Judge only this seat's moves.
        budget: How many playouts to spend on each choice, from 100 to 10,000,000.
        seed: Picks the deals that are sampled.
        workers: How many threads to use. The result does not depend on it.
        progress: Is called with how many choices are done, and how many there are.

    Returns:
        A `Review`.

    Raises:
        InputError: A record is damaged or an option is bad. It comes before any work is done.
        KeyboardInterrupt: On Ctrl-C. Its attribute `review` has the finished matches.
    """
    budget, seed = checked_effort(budget, seed)
    workers, chosen = worker_count(workers, None), _choose(records, match, first)
    seats: Sequence[int] = range(max(record.rules.players for record in chosen.values()))
    if seat is not None:
        seats = [seat := count("seat", seat, 0, seats[-1])]
    matches: list[ReviewedMatch] = []
    moves: list[JudgedMove] = []

    def summed_up(interrupted: bool) -> Review:
        numbers = {each.match for each in matches}
        kept = tuple(move for move in moves if move.match in numbers)
        by_seat = tuple(seat_loss(each, kept) for each in seats)
        return Review(budget, seed, tuple(matches), by_seat, agent_losses(kept), kept, interrupted)

    warn_of_borrowing(record.rules for record in chosen.values())
    sizes = [sum(1 for _ in dilemmas(record, seat=seat)) for record in chosen.values()]
    choices = (each for number in chosen for each in dilemmas(chosen[number], number, seat))
    try:
        with open_workers(workers, None, threads_will_do=True, needs=__name__) as pool:
            judged, total = _judged_in_order(choices, budget, seed, pool), sum(sizes)
            for number, size in zip(chosen, sizes, strict=True):
                for move in islice(judged, size):
                    moves.append(move)
                    if progress:
                        progress(len(moves), total)
                matches.append(ReviewedMatch.of(chosen[number], number))
    except KeyboardInterrupt:
        raise ReviewInterrupted(summed_up(True)) from None
    return summed_up(False)


def _judged_in_order(
    choices: Iterator[Dilemma], budget: int, seed: int, pool: Workers
) -> Iterator[JudgedMove]:
    pending: deque[Future[tuple[JudgedMove, Advice]]] = deque()
    while True:
        for choice in islice(choices, 1 + _AHEAD * (pool.slots() - 1) - len(pending)):
            pending.append(pool.executor.submit(judge, choice, budget, seed))
        if not pending:
            return
        [first] = pool.finished([pending.popleft()])
        yield first.result()[0]


def _choose(records: Records, match: int | None, first: int | None) -> dict[int, MatchRecord]:
    """The matches by number. All are read now, so that a damaged one wastes no work."""
    if match is not None and first is not None:
        raise InputError("Give match or first, not both.")
    match = None if match is None else count("match", match, 1, 10**12)
    first = None if first is None else count("first", first, 1, MAX_MATCHES)
    too_many = f"A review takes up to {MAX_MATCHES:,} matches. Choose with --match N or --first N."
    if isinstance(records, str | PathLike):
        if match:
            return {match: read_record(records, match)}
        records = (
            read_records(records) if first else read_records_up_to(records, MAX_MATCHES, too_many)
        )
    given = records if isinstance(records, Iterable) else [records]
    start, stop = (match - 1, match) if match else (0, first or MAX_MATCHES + 1)
    chosen = dict(islice(enumerate(given, 1), start, stop))
    if not chosen:
        raise InputError(f"There is no match {start + 1:,} among these records.")
    if len(chosen) > MAX_MATCHES:
        raise InputError(too_many)
    for each in chosen.values():
        if not isinstance(each, MatchRecord):
            raise InputError(f"review takes a file's path or match records, not {brief(each)}.")
    return chosen


def seat_loss(seat: int, moves: Sequence[JudgedMove]) -> SeatLoss:
    """What `seat` gave up in those of the `moves` that it made."""
    own = [move for move in moves if move.seat == seat]
    worst = sorted((move for move in own if move.label), key=lambda move: -move.loss)
    return SeatLoss(seat, len(own), _mean(own), tuple(worst[:WORST]))


def agent_losses(moves: Sequence[JudgedMove]) -> tuple[AgentLoss, ...]:
    """What the players of each name gave up in these `moves`, the least mean loss first."""
    by_agent: dict[str, list[JudgedMove]] = {}
    for move in moves:
        by_agent.setdefault(move.player, []).append(move)
    found = (
        AgentLoss(name, len(own), _mean(own), _interval(own), _kind_losses(own))
        for name, own in by_agent.items()
    )
    return tuple(sorted(found, key=lambda each: each.mean_loss))


def _kind_losses(moves: Sequence[JudgedMove]) -> tuple[KindLoss, ...]:
    by_kind: dict[str, list[JudgedMove]] = {}
    for move in moves:
        for kind in move.kinds:
            by_kind.setdefault(kind, []).append(move)
    found = (KindLoss(kind, len(own), _mean(own), _interval(own)) for kind, own in by_kind.items())
    return tuple(sorted(found, key=lambda each: -each.mean_loss))


def _mean(moves: Sequence[JudgedMove]) -> float:
    return fmean(move.loss for move in moves) if moves else 0.0


def _interval(moves: Sequence[JudgedMove]) -> tuple[float, float] | None:
    """The moves of a match share its scores, and so its stakes: the match is the sampled unit."""
    mean, excess = _mean(moves), {move.match: 0.0 for move in moves}
    for move in moves:
        excess[move.match] += move.loss - mean
    if len(excess) < 2:
        return None
    reach = half_width(list(excess.values())) * len(excess) / len(moves)
    return max(mean - reach, 0.0), min(mean + reach, 1.0)
