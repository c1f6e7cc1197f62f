"""Review recorded matches, by judging every real choice on what its seat could see."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, islice
from os import PathLike
from statistics import fmean
from typing import NamedTuple

from dominoes_env import DRAW, InputError, Rules, View, action_name, decode_play
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import count
from dominoes_env.positions.view import real_choices
from dominoes_env.records import MatchRecord, read_record, read_records, read_records_up_to
from dominoes_training.advice.advice import Advice, advice_on, checked_budget_and_seed
from dominoes_training.arena.intervals import half_width
from dominoes_training.output import as_json
from dominoes_training.workers import Interrupted, open_workers, worker_count

_CLEAR_LEAD = 0.1  # the share of the target score that counts as being ahead
_UNSEEN_LOSS = 0.5  # about the greatest loss of one move
REVIEW_BUDGET = 6_000
MAX_MATCHES = 1_000
WORST = 5  # how many of a seat's worst moves are listed

Records = str | PathLike[str] | MatchRecord | Iterable[MatchRecord]


class RecordedChoice(NamedTuple):
    """A recorded turn with several moves to choose from, at which `player` took `action`."""

    match: int
    player: str
    view: View
    action: int


@dataclass(frozen=True)
class JudgedMove:
    """A move from a real choice, with the chance of winning that it gave up.

    Attributes:
        match: The number of the match, counted from 1.
        round: How many rounds came before. The printed tables count from 1 instead.
        move: How many actions of that round came before. The printed tables count from 1 here too.
        seat: The seat that moved.
        player: The name that the record gives that seat.
        action: The id of the move that was made.
        name: That move in words.
        best: The id of the best move, which is `action` itself if that lost nothing.
        best_name: The best move in words.
        win_chance: The chance that the mover's side wins the match after `action`.
        loss: How much higher that chance is after the best move.
        loss_stderr: The standard error of the loss.
        label: "inaccuracy", "mistake" or "blunder", or None if the loss is slight or may be luck.
        kinds: The kinds of position that this one belongs to, as `kinds_of` defines them.
    """

    match: int
    round: int
    move: int
    seat: int
    player: str
    action: int
    name: str
    best: int
    best_name: str
    win_chance: float
    loss: float
    loss_stderr: float
    label: str | None
    kinds: tuple[str, ...]


@dataclass(frozen=True)
class SeatLoss:
    """The chance of winning that one `seat` gave up, over all the matches.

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
    """The `mean_loss` over all the `choices` of the players named `agent`.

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
    """The players and the result of a reviewed match.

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
        """Describe `record` as match `number`. Raise `InputError` if it has an illegal action."""
        game = record.start()
        for turn in record.turns():
            game = turn.after
        lengths = tuple(len(each.actions) for each in record.rounds)
        return cls(number, record.rules, record.players, lengths, game.scores, game.winner)

    @property
    def starts(self) -> list[int]:
        """Count the actions before each round. The last entry counts those of the whole match."""
        return [0, *accumulate(self.lengths)]

    def won(self, seat: int) -> bool | None:
        """Say whether the side of `seat` won, or return None if the match is unfinished."""
        return None if self.winner is None else (self.winner - seat) % self.rules.sides == 0


@dataclass(frozen=True)
class Review:
    """The result of `review`, with its `budget` and `seed`. Chances and losses are fractions of 1.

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
        """Return the text that `dominoes-rl review --json` prints.

        Its keys are `format`, `version` and the attributes. Each match also names its `preset`.
        """
        matches = [vars(each) | {"preset": each.rules.name} for each in self.matches]
        return as_json("dominoes-review", vars(self) | {"matches": matches})


def review(
    records: "Records",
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
            be judged at once. One that stops early is judged as far as it goes.
        match: Judge only this match, counting from 1.
        first: Judge only so many matches from the start.
        seat: Judge only this seat's moves.
        budget: How many playouts to spend on each choice, from 100 to 10,000,000.
        seed: Picks the deals that are sampled.
        workers: How many threads to use. The result does not depend on it.
        progress: A function to call with the number of choices judged so far and their total.

    Returns:
        A `Review`.

    Raises:
        InputError: A record is damaged or an option is bad. This is raised before any work.
        KeyboardInterrupt: On Ctrl-C. Its attribute `review` has the finished matches.
    """
    budget, seed = checked_budget_and_seed(budget, seed)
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

    sizes = [sum(1 for _ in recorded_choices(record, seat=seat)) for record in chosen.values()]
    choices = (each for number in chosen for each in recorded_choices(chosen[number], number, seat))
    try:
        with open_workers(workers, None, threads_will_do=True, needs=__name__) as pool:
            jobs = (partial(judge, choice, budget, seed) for choice in choices)
            judged, total = pool.run(jobs, pool.submit, in_order=True, per_slot=4), sum(sizes)
            for number, size in zip(chosen, sizes, strict=True):
                for _, (move, _) in islice(judged, size):
                    moves.append(move)
                    if progress:
                        progress(len(moves), total)
                matches.append(ReviewedMatch.of(chosen[number], number))
    except KeyboardInterrupt:
        raise Interrupted(summed_up(True)) from None
    return summed_up(False)


def _choose(records: Records, match: int | None, first: int | None) -> dict[int, MatchRecord]:
    """Return the chosen matches by number. Reading them all now finds damage before any work."""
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


def recorded_choices(
    record: MatchRecord, match: int = 1, seat: int | None = None
) -> Iterator[RecordedChoice]:
    """Yield the real choices of one `seat` or of all, from the record of match number `match`.

    Raise `InputError` if the record has an illegal action.
    """
    for before, action, _, _ in record.turns():
        view = before.view(before.turn)
        if seat in (None, view.seat) and len(real_choices(view)) > 1:
            yield RecordedChoice(match, record.players[view.seat], view, action)


def judge(choice: RecordedChoice, budget: int, seed: int = 0) -> tuple[JudgedMove, Advice]:
    """Judge the move that was made at `choice`. Return that verdict and the advice behind it."""
    match, player, view, action = choice
    advice = advice_on(view, budget, seed)
    played = advice.candidate(action)
    best = advice.moves[0].action if played.loss else action
    judged = JudgedMove(
        match=match,
        round=view.round,
        move=len(view.history),
        seat=view.seat,
        player=player,
        action=action,
        name=action_name(action),
        best=best,
        best_name=action_name(best),
        win_chance=played.win_chance,
        loss=played.loss,
        loss_stderr=played.loss_stderr,
        label=played.label,
        kinds=tuple(kinds_of(view)),
    )
    return judged, advice


def kinds_of(view: View) -> Iterator[str]:
    """Yield the kinds of position that `view` belongs to, by which a review groups losses.

    After its opening, a round is "late" once some seat holds at most two tiles. Until then it is
    "early" while the line has at most two tiles for each seat, and after that in its "middle". A
    seat is "ahead" or "behind" if the gap to its best rival is at least a tenth of the target.
    """
    rules = view.rules
    rivals = [seat for seat in range(rules.players) if (seat - view.seat) % rules.sides]
    plays = Counter(decode_play(action)[0] for action in real_choices(view))
    lead = view.scores[view.seat] - max(view.scores[seat] for seat in rivals)

    if not view.line:
        yield "opening a round"
    elif min(view.hand_sizes) <= 2:
        yield "late in a round"
    elif len(view.line) <= 2 * rules.players:
        yield "early in a round"
    else:
        yield "middle of a round"
    if abs(lead) < _CLEAR_LEAD * rules.target_score:
        yield "scores close"
    else:
        yield "ahead" if lead > 0 else "behind"
    if any(low == high for low, high in plays):
        yield "a double can be played"
    if max(plays.values()) > 1:
        yield "a tile fits different ends"
    if any(seat in rivals and action <= DRAW for seat, action in view.history):
        yield "a rival has drawn or passed"


def seat_loss(seat: int, moves: Sequence[JudgedMove]) -> SeatLoss:
    """Sum up the losses of the `moves` that `seat` made."""
    own = [move for move in moves if move.seat == seat]
    worst = sorted((move for move in own if move.label), key=lambda move: -move.loss)
    return SeatLoss(seat, len(own), _mean(own), tuple(worst[:WORST]))


def agent_losses(moves: Sequence[JudgedMove]) -> tuple[AgentLoss, ...]:
    """Sum up the losses of each player's name, with the least mean loss first."""
    found = []
    for name in dict.fromkeys(move.player for move in moves):
        own = [move for move in moves if move.player == name]
        found.append(AgentLoss(name, len(own), _mean(own), _interval(own), _kind_losses(own)))
    return tuple(sorted(found, key=lambda each: each.mean_loss))


def _kind_losses(moves: Sequence[JudgedMove]) -> tuple[KindLoss, ...]:
    found = []
    for kind in dict.fromkeys(kind for move in moves for kind in move.kinds):
        own = [move for move in moves if kind in move.kinds]
        found.append(KindLoss(kind, len(own), _mean(own), _interval(own)))
    return tuple(sorted(found, key=lambda each: -each.mean_loss))


def _mean(moves: Sequence[JudgedMove]) -> float:
    return fmean(move.loss for move in moves) if moves else 0.0


def _interval(moves: Sequence[JudgedMove]) -> tuple[float, float] | None:
    """Return the mean loss's 95% interval across matches, as one match's moves are correlated.

    A few great losses make much of the mean, and a sample often lacks them. So the upper limit
    allows for one more.
    """
    mean, excess = _mean(moves), {move.match: 0.0 for move in moves}
    for move in moves:
        excess[move.match] += move.loss - mean
    if len(excess) < 2:
        return None
    reach = half_width(list(excess.values())) * len(excess) / len(moves)
    return max(mean - reach, 0.0), min(mean + reach + _UNSEEN_LOSS / len(moves), 1.0)
