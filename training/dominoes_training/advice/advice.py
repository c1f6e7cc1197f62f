"""Say what to play in one position, by the chance of winning the match after each move."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from dominoes_agents.search.analyst import Analyst
from dominoes_env import InputError, Rules, View, action_name
from dominoes_env.actions import Tile, tile_index, tile_name
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import MAX_SEED, count
from dominoes_env.positions.typed import MAX_ROUND, MAX_SCORE
from dominoes_env.positions.view import round_is_over, same_choice, unseen_tiles
from dominoes_env.rules import DEFAULT_RULES, RulesSpec
from dominoes_training.output import as_json

ADVICE_BUDGET = 30_000
MIN_BUDGET, MAX_BUDGET = 100, 10_000_000
NOISE = 2.0  # a loss of up to this many standard errors may be sampling noise
LABELS = {"blunder": 0.05, "mistake": 0.02, "inaccuracy": 0.005}  # each one's least loss

_analyst = lru_cache(maxsize=8)(Analyst)


@dataclass(frozen=True)
class Candidate:
    """A legal move with the analyst's figures. Plays with the same effect are one candidate.

    Attributes:
        action: Its action id.
        name: The move in words, such as "3-5 left".
        win_chance: The chance of winning the match after it.
        stderr: The standard error of that chance.
        loss: The chance that it gives up against the best move.
        loss_stderr: The standard error of the loss. It is smaller than two `stderr` suggest,
            because all moves are tried on the same deals.
        label: "inaccuracy", "mistake" or "blunder", or None if the loss is slight or may be luck.
    """

    action: int
    name: str
    win_chance: float
    stderr: float
    loss: float
    loss_stderr: float
    label: str | None


@dataclass(frozen=True)
class Advice:
    """The result of `advise`, with its `budget` and `seed`. Chances are fractions of 1.

    Attributes:
        view: The position as it was understood.
        moves: A `Candidate` for each move, the best first.
        holders: For each other seat, the chance that it holds each unseen tile, the likeliest
            first. A chance is 0 only if the seat cannot hold the tile.
        solved: Whether nothing was hidden, so that the round was worked out to its end.
    """

    view: View
    moves: tuple[Candidate, ...]
    holders: dict[int, dict[Tile, float]]
    solved: bool
    budget: int
    seed: int

    def candidate(self, action: int) -> Candidate:
        """Return the `Candidate` in `moves` for `action`, which must be a legal move's id."""
        same = same_choice(self.view, action)
        return next(move for move in self.moves if same_choice(self.view, move.action) == same)

    def to_json(self) -> str:
        """Return the text that `dominoes-rl advise --json` prints.

        Its keys are the attributes, with `position` in place of `view`, and `format`, `version`,
        `preset` and `rules`. Each entry of `holders` has a `seat` and its `tiles`.
        """
        view = self.view
        numbers = "opener", "round", "leader", "scores", "ends", "hand_sizes", "boneyard_size"
        position = {
            "seat": view.seat,
            "hand": [tile_name(tile) for tile in view.hand],
            "moves": [action_name(action) for _, action in view.history],
            **{name: getattr(view, name) for name in numbers},
        }
        fields = {
            "preset": view.rules.name,
            "rules": view.rules,
            "budget": self.budget,
            "seed": self.seed,
            "position": position,
            "solved": self.solved,
            "moves": self.moves,
            "holders": [
                {"seat": seat, "tiles": {tile_name(tile): each for tile, each in chances.items()}}
                for seat, chances in self.holders.items()
            ],
        }
        return as_json("dominoes-advice", fields)


def advise(
    hand: View | str | Iterable[str | Sequence[int]],
    moves: str | Iterable[str | int] = (),
    *,
    rules: "RulesSpec" = DEFAULT_RULES,
    opener: int | None = None,
    scores: str | Sequence[int] | None = None,
    round: int | None = None,
    leader: int | None = None,
    after_tie: bool = False,
    budget: int = ADVICE_BUDGET,
    seed: int = 0,
) -> Advice:
    """Estimate seat 0's chance of winning after each move, in a position typed as text.

    Args:
        hand: The tiles that seat 0 holds now, written as for `View.from_moves`. It may instead be
            the `View` of any seat on turn, and then only `budget` and `seed` can go with it.
        moves: Every action of the round so far, by all seats.
        rules: A preset's name, a `Rules` or a rules file. The first call under them takes about a
            second more, to fit the chances to them.
        opener: The seat that made the first move.
        scores: The scores as they stand now, with seat 0's first.
        round: How many rounds came before. By default it is 0, or 1 if `scores` or `after_tie` show
            that there was one.
        leader: The seat that last won a round.
        after_tie: Whether nobody won the round before.
        budget: How many playouts to spend, from 100 to 10,000,000.
        seed: Picks the deals that are sampled.

    Returns:
        An `Advice`, which depends on the position, the budget and the seed, and on nothing else.

    Raises:
        InputError: The position is impossible, can be read in two ways or leaves the seat no move,
            or an option is out of range.
    """
    budget, seed = checked_budget_and_seed(budget, seed)
    if isinstance(hand, View):
        typed = moves or opener or round or after_tie or scores is not None or leader is not None
        if typed or rules not in (DEFAULT_RULES, hand.rules):
            raise InputError("A View is a whole position: give only a budget and a seed with it.")
        view = hand
    else:
        rules = Rules.resolve(rules)
        opener = None if opener is None else count("opener", opener, 0, rules.players - 1)
        round = None if round is None else count("round", round, 0, MAX_ROUND)
        leader = None if leader is None else count("leader", leader, 0, rules.players - 1)
        position = rules, hand, moves, 0, opener, _read_scores(scores), round
        view = View.from_moves(*position, leader=leader, after_tie=after_tie)
    _require_turn(view)
    return advice_on(view, budget, seed)


def advice_on(view: View, budget: int, seed: int) -> Advice:
    """Run `advise` without its checks. The seat of `view` must be on turn."""
    found = _analyst(view.rules).estimate(view, budget, seed)
    candidates = []
    for action, chance, error, loss_error in zip(*found[:4], strict=True):
        loss = found.chances[0] - chance
        figures = chance, error, loss, loss_error, label(loss, loss_error)
        candidates.append(Candidate(action, action_name(action), *figures))
    holders = {}
    for seat, row in enumerate(found.holders.tolist()):
        if seat != view.seat:
            held = [(tile, row[tile_index(tile)]) for tile in unseen_tiles(view)]
            holders[seat] = dict(sorted(held, key=lambda pair: -pair[1]))
    return Advice(view, tuple(candidates), holders, found.solved, budget, seed)


def label(loss: float, stderr: float) -> str | None:
    """Return a loss's name from `LABELS`, or None if it is slight or may be sampling noise."""
    if loss <= NOISE * stderr:
        return None
    return next((name for name, least in LABELS.items() if loss >= least), None)


def checked_budget_and_seed(budget: object, seed: object) -> tuple[int, int]:
    """Return both as integers, or raise an `InputError` that gives the limits."""
    return count("budget", budget, MIN_BUDGET, MAX_BUDGET), count("seed", seed, 0, MAX_SEED)


def _read_scores(scores: str | Sequence[int] | None) -> Sequence[int] | None:
    if not isinstance(scores, str):
        return scores
    parts = re.split(r"\s*[,;:/\-\N{EN DASH}]\s*|\s+", scores.strip(" \t\r\n,()[]"))
    if parts == [""]:
        return None
    if not all(parts):
        raise InputError(f"Write the scores as 10,20, with yours first, not as {brief(scores)}.")
    return [count("A score", part, 0, MAX_SCORE) for part in parts]


def _require_turn(view: View) -> None:
    if round_is_over(view):
        what = "match" if max(view.scores) >= view.rules.target_score else "round"
        raise InputError(f"The {what} is over after these moves, so there is nothing to choose.")
    if not view.legal_actions:
        raise InputError(
            f"It is the turn of seat {view.turn}, and the advice is for seat {view.seat}. Give "
            f"every move up to your turn, draws and passes too. Seat {view.opener} is taken to "
            "have opened."
        )
