"""What to play in one position, by the chance of winning the match after each move."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache

from dominoes_agents.search.bot import SearchBot
from dominoes_env import InputError, Rules, View, action_name
from dominoes_env.actions import Tile, tile_index, tile_name
from dominoes_env.checks.errors import brief
from dominoes_env.checks.values import MAX_SEED, count
from dominoes_env.positions.typed import MAX_ROUND, MAX_SCORE
from dominoes_env.positions.view import round_is_over, same_choice, unseen_tiles
from dominoes_env.rules import DEFAULT_RULES, RulesSpec

ADVICE_BUDGET = 30_000
MIN_BUDGET, MAX_BUDGET = 100, 10_000_000
NOISE = 2.0  # a loss of up to this many standard errors may be the luck of the sampled deals
LABELS = {"blunder": 0.05, "mistake": 0.02, "inaccuracy": 0.005}  # the least loss of each


@dataclass(frozen=True)
class Candidate:
    """One of the moves on offer. Plays that come to the same are one candidate."""

    action: int
    name: str
    win_chance: float
    stderr: float
    loss: float  # the chance that it gives up against the best move
    loss_stderr: float  # smaller than two `stderr` suggest, as all moves meet the same deals
    label: str | None  # one of `LABELS`, or None if the loss is slight or within the noise


@dataclass(frozen=True)
class Advice:
    view: View
    moves: tuple[Candidate, ...]  # the best first
    holders: dict[int, dict[Tile, float]]  # by other seat: the unseen tiles, the likeliest first
    solved: bool  # whether the round was worked out to its end, with nothing hidden
    budget: int
    seed: int

    def candidate(self, action: int) -> Candidate:
        """The entry of `moves` for a legal action."""
        same = same_choice(self.view, action)
        return next(move for move in self.moves if same_choice(self.view, move.action) == same)

    def to_json(self) -> str:
        view = self.view
        position = {
            "seat": view.seat,
            "hand": [tile_name(tile) for tile in view.hand],
            "moves": [action_name(action) for _, action in view.history],
            **{
                name: getattr(view, name)
                for name in ("opener", "round", "scores", "ends", "hand_sizes", "boneyard_size")
            },
        }
        fields = {
            "format": "dominoes-advice",
            "version": 1,
            "preset": view.rules.name,
            "rules": view.rules.to_dict(),
            "budget": self.budget,
            "seed": self.seed,
            "position": position,
            "solved": self.solved,
            "moves": [asdict(move) for move in self.moves],
            "holders": [
                {"seat": seat, "tiles": {tile_name(tile): each for tile, each in chances.items()}}
                for seat, chances in self.holders.items()
            ],
        }
        return json.dumps(fields, indent=2, allow_nan=False)


def advise(
    hand: View | str | Iterable[str | Sequence[int]],
    moves: str | Iterable[str | int] = (),
    *,
    rules: RulesSpec = DEFAULT_RULES,
    opener: int = 0,
    scores: str | Sequence[int] | None = None,
    round: int = 0,
    budget: int = ADVICE_BUDGET,
    seed: int = 0,
) -> Advice:
    """Weigh the moves of seat 0, in a position that is typed as for `View.from_moves`.

    In place of all that, `hand` may be the `View` of any seat on turn. The advice depends on the
    view, the `budget` of playouts and the `seed`, and on nothing else.
    """
    budget, seed = checked_effort(budget, seed)
    if not isinstance(hand, View):
        rules = Rules.resolve(rules)
        opener = count("opener", opener, 0, rules.players - 1)
        round = count("round", round, 0, MAX_ROUND)
        view = View.from_moves(rules, hand, moves, 0, opener, _read_scores(scores), round)
    elif moves or opener or round or scores is not None or rules not in (DEFAULT_RULES, hand.rules):
        raise InputError("A View is a whole position: give only a budget and a seed with it.")
    else:
        view = hand
    _require_turn(view)
    found = _analyst(view.rules, budget, seed).weigh(view)
    order = sorted(range(len(found.actions)), key=lambda index: -found.chances[index])
    chances = [min(max(chance, 0.0), 1.0) for chance in found.chances]
    candidates: list[Candidate] = []
    for index in order:
        action, loss = found.actions[index], chances[order[0]] - chances[index]
        error = found.gap_errors[index] if candidates else 0.0
        figures = chances[index], found.errors[index], loss, error
        candidates.append(Candidate(action, action_name(action), *figures, label(loss, error)))
    holders = {
        seat: _likeliest_first(view, row)
        for seat, row in enumerate(found.holders.tolist())
        if seat != view.seat
    }
    return Advice(view, tuple(candidates), holders, found.solved, budget, seed)


def label(loss: float, stderr: float) -> str | None:
    if loss <= NOISE * stderr:
        return None
    return next((name for name, least in LABELS.items() if loss >= least), None)


def checked_effort(budget: object, seed: object) -> tuple[int, int]:
    return count("budget", budget, MIN_BUDGET, MAX_BUDGET), count("seed", seed, 0, MAX_SEED)


@lru_cache(maxsize=8)
def _analyst(rules: Rules, budget: int, seed: int) -> SearchBot:
    return SearchBot(rules, seed=seed, budget=budget, between_equals=True)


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


def _likeliest_first(view: View, chances: list[float]) -> dict[Tile, float]:
    held = {tile: min(chances[tile_index(tile)], 1.0) for tile in unseen_tiles(view)}
    return dict(sorted(held.items(), key=lambda pair: -pair[1]))
