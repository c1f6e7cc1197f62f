"""Running totals of a series, and the results worked out from them.

The totals are exact integers, so they do not depend on how the groups were batched, and their
size does not depend on the number of matches.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from dominoes_training.arena.intervals import Z95, critical_t, interval, mean, variance
from dominoes_training.arena.series import Outcomes, Series

MIN_GROUPS_FOR_POINTS_INTERVAL = 30


@dataclass(frozen=True)
class Rate:
    """The `win_rate` in a subset of so many `matches`, from 0 to 1, and its 95% interval `ci95`."""

    matches: int
    win_rate: float
    ci95: tuple[float, float]


@dataclass(frozen=True)
class Result:
    """How `agent` did on one side, with `opponent` on every other. Rates run from 0 to 1.

    Attributes:
        matches, win_rate, ci95: How many it played, the share that it won, and its 95% interval.
        group_wins: In how many deal groups it won 0, 1, 2, ... matches.
        duplicate_saving: The share of matches that duplicate play saved, for an interval of this
            width. It is noisy in a short run, and None at 0%, at 100% and with fresh deals.
        rounds, blocked_share: How many rounds were played, and the share that ended blocked.
        points_per_round: What its side scored in a round.
        points_ci95: The 95% interval of that. It is None below 30 groups, or if all scored alike.
        opponent_points_per_round: What a rival side scored in a round, as the mean of all rivals.
        by_seat: A `Rate` for each side. With teams those are seats 0 and 2, then seats 1 and 3.
        opening, not_opening: A `Rate` for the matches whose first round its side opened, and one
            for the others.
        round_win_rate_opening, round_win_rate_not_opening: The share of rounds that it won, among
            those that its side opened and among the others.
        steps: With `checkpoints`, the training steps behind this checkpoint. Else None.
        partner: Who sat opposite it, or None if no partner was given.
        illegal_moves, opponent_illegal_moves: How many moves `on_illegal` dealt with, for its side
            and for all other sides.
    """

    agent: str
    opponent: str
    matches: int
    win_rate: float
    ci95: tuple[float, float]
    group_wins: tuple[int, ...]
    duplicate_saving: float | None
    rounds: int
    points_per_round: float
    points_ci95: tuple[float, float] | None
    opponent_points_per_round: float
    blocked_share: float
    by_seat: tuple[Rate, ...]
    opening: Rate
    not_opening: Rate
    round_win_rate_opening: float
    round_win_rate_not_opening: float
    steps: int | None = None
    partner: str | None = None
    illegal_moves: int = 0
    opponent_illegal_moves: int = 0


class Tally:
    """The totals of the matches in which one agent takes each side in turn."""

    def __init__(self, sides: int, fresh_deals: bool, z: float = Z95) -> None:
        self._sides, self._fresh, self._z = sides, fresh_deals, z
        # Groups by [wins in the matches that it opened, wins in the others].
        self._groups = np.zeros((sides + 1, sides + 1), np.int64)
        self._seat_wins = np.zeros(sides, np.int64)
        self._sums: Counter[str] = Counter()

    def add(self, outcomes: Outcomes) -> None:
        """Count more groups; in column r the agent held side r."""
        sides, own = self._sides, np.arange(self._sides)
        won = _won(outcomes)
        opened = outcomes["first_opener"] % sides == own
        points = outcomes["scores"][:, own, own].sum(1, dtype=np.int64)
        rounds = outcomes["rounds"].sum(1, dtype=np.int64)
        columns = {
            "opened_match": opened,
            "points": points,
            "rounds": rounds,
            "points*points": points * points,
            "points*rounds": points * rounds,
            "rounds*rounds": rounds * rounds,
            "all_points": outcomes["scores"][:, :, :sides],
            "blocked": outcomes["blocked"],
            "rounds_won": outcomes["rounds_won"][:, own, own],
            "opened": outcomes["opened"][:, own, own],
            "opened_won": outcomes["opened_won"][:, own, own],
            "illegal": outcomes["illegal"][:, own, own],
            "all_illegal": outcomes["illegal"],
        }
        self._sums.update({name: int(each.sum(dtype=np.int64)) for name, each in columns.items()})
        np.add.at(self._groups, ((won & opened).sum(1), (won & ~opened).sum(1)), 1)
        self._seat_wins += won.sum(0)

    def result(self, agent: str, opponent: str, partner: str | None) -> Result:
        """Return the figures so far. At least one group must have been added."""
        sides, sums, groups = self._sides, self._sums, int(self._groups.sum())
        flipped = self._groups[::-1]  # its diagonals hold the groups with equal totals of wins
        counts = np.array([flipped.trace(wins - sides) for wins in range(sides + 1)])
        opening, not_opening = self._by_opening(groups * sides)
        overall, rounds = self._rate(counts), sums["rounds"]
        divisor = max(rounds, 1)  # every match may have been forfeited in its first round
        independent = overall.win_rate * (1 - overall.win_rate) / sides
        saving = 1 - float(variance(counts)) / independent if independent else None
        return Result(
            agent=agent,
            opponent=opponent,
            matches=overall.matches,
            win_rate=overall.win_rate,
            ci95=overall.ci95,
            group_wins=tuple(counts.tolist()),
            duplicate_saving=None if self._fresh else saving,
            rounds=rounds,
            points_per_round=sums["points"] / divisor,
            points_ci95=self._points_interval(groups),
            opponent_points_per_round=(sums["all_points"] - sums["points"]) / divisor / (sides - 1),
            blocked_share=sums["blocked"] / divisor,
            by_seat=tuple(self._rate(np.array([groups - wins, wins])) for wins in self._seat_wins),
            opening=opening,
            not_opening=not_opening,
            round_win_rate_opening=sums["opened_won"] / max(sums["opened"], 1),
            round_win_rate_not_opening=(sums["rounds_won"] - sums["opened_won"])
            / max(rounds - sums["opened"], 1),
            partner=partner,
            illegal_moves=sums["illegal"],
            opponent_illegal_moves=sums["all_illegal"] - sums["illegal"],
        )

    def _by_opening(self, matches: int) -> tuple[Rate, Rate]:
        opening, others = self._groups.sum(1), self._groups.sum(0)
        if not self._fresh:  # the deal sets the opening, so it falls to one rotation of each group
            return self._rate(opening[:2]), self._rate(others[:-1])
        opened = self._sums["opened_match"]
        won_opening, won_others = (int(each @ np.arange(len(each))) for each in (opening, others))
        return (
            self._rate(np.array([opened - won_opening, won_opening])),
            self._rate(np.array([matches - opened - won_others, won_others])),
        )

    def _rate(self, counts: NDArray[np.int64]) -> Rate:
        if not counts.any():
            return Rate(0, 0.0, (0.0, 1.0))
        low, high = interval(counts, self._z).tolist()
        return Rate(int(counts.sum()) * (len(counts) - 1), float(mean(counts)), (low, high))

    def _points_interval(self, groups: int) -> tuple[float, float] | None:
        """Return the interval of the points per round, by the delta method for a ratio of sums.

        It is worked out for their logarithm, since a few rounds score far more than the rest.
        """
        sums = self._sums
        points, rounds = sums["points"], sums["rounds"]
        residuals = (
            sums["points*points"] * rounds**2
            - 2 * sums["points*rounds"] * points * rounds
            + sums["rounds*rounds"] * points**2
        )
        if groups < MIN_GROUPS_FOR_POINTS_INTERVAL or not residuals:
            return None
        error = math.sqrt(residuals * groups / (groups - 1)) / (rounds * points)
        factor = math.exp(critical_t(groups - 1) * self._z / Z95 * error)
        return points / rounds / factor, points / rounds * factor


class Standing:
    """The totals of a series: a tally for each agent that it rotates, and the agent's scores."""

    def __init__(self, series: Series, z: float = Z95) -> None:
        self.series = series
        self.scores = np.zeros(series.group_size + 1, np.int64)  # a histogram of `group_scores`
        self._tallies = [
            Tally(series.rules.sides, series.fresh_deals, z) for _ in range(1 + series.both_ways)
        ]

    def add(self, outcomes: Outcomes) -> None:
        """Count more groups."""
        for tally, part in zip(self._tallies, self.series.split(outcomes), strict=True):
            tally.add(part)
        self.scores += np.bincount(group_scores(self.series, outcomes), minlength=len(self.scores))

    def results(self) -> list[Result]:
        """Return the agent's result and, with `both_ways`, the opponent's; [] before any play."""
        if not self.scores.any():
            return []
        names, partner = self.series.names, self.series.partner
        return [
            tally.result(names[who], names[1 - who], partner)
            for who, tally in enumerate(self._tallies)
        ]


def group_scores(series: Series, outcomes: Outcomes) -> NDArray[np.int64]:
    """Count, for each group, the matches that went the agent's way.

    Those are the ones it won alone against the opponent's table, and the ones that the opponent,
    alone against its table, lost.
    """
    sides = series.rules.sides
    scores = _won(outcomes[:, :sides]).sum(1)
    if series.group_size > sides:
        scores += sides - _won(outcomes[:, sides:]).sum(1)
    return np.asarray(scores, np.int64)


def _won(outcomes: Outcomes) -> NDArray[np.bool_]:
    sides = outcomes.shape[1]
    return np.asarray(outcomes["winner"] % sides == np.arange(sides))
