"""A review as a Matplotlib figure."""

from typing import TYPE_CHECKING

import numpy as np

from dominoes_training.advice.reviews import Review
from dominoes_training.advice.tables import outcome
from dominoes_training.arena.output.plots import plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_AGENTS = 10  # as many as there are colours
_MOST_TICKS = 25


def plot_review(review: Review) -> "Figure":
    """A figure of `review`: the chance of winning through one match, or the losses of several.

    The losses are by kind of position, for the ten agents that lose most.
    """
    from matplotlib.figure import Figure

    figure = Figure((9, 5), dpi=150, layout="constrained")
    axes = figure.add_subplot()
    (_chances if len(review.matches) == 1 else _kinds)(axes, review)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return figure


def _chances(axes: "Axes", review: Review) -> None:
    [match] = review.matches
    starts, sides = match.starts, match.rules.sides
    for seat in (each.seat for each in review.seats):
        own = [move for move in review.moves if move.seat == seat]
        times = [starts[move.round] + move.move for move in own]
        chances = [100 * move.win_chance for move in own]
        for time, chance, move in zip(times, chances, own, strict=True):
            if move.label:
                axes.plot([time, time], [chance, chance + 100 * move.loss], "k_-", linewidth=1)
        if match.winner is not None:
            times.append(starts[-1])
            chances.append(100 * (match.winner % sides == seat % sides))
        name = f"seat {seat}: {plain_label(match.players[seat])}"
        axes.plot(times, chances, ".-", color=f"C{seat}", label=name)
    axes.plot([], [], "k|", markersize=10, label="given up against the best move")
    rounds = range(0, len(match.lengths), 1 + len(match.lengths) // _MOST_TICKS)
    axes.set_xticks([starts[each] for each in rounds], [str(each + 1) for each in rounds])
    axes.axhline(100 / sides, color="grey", linestyle=":")
    axes.set(xlabel="round", ylabel="chance of winning as each seat saw it, %", ylim=(-3, 103))
    axes.set_title(outcome(match), fontsize="medium")
    axes.grid(alpha=0.3)


def _kinds(axes: "Axes", review: Review) -> None:
    agents = review.agents[-_MOST_AGENTS:]
    names = list(dict.fromkeys(each.kind for agent in agents[::-1] for each in agent.kinds))
    for index, agent in enumerate(agents):
        shift = 0.6 * ((index + 0.5) / len(agents) - 0.5)
        rows = [names.index(each.kind) + shift for each in agent.kinds]
        figures = [(each.mean_loss, *(each.ci95 or [each.mean_loss] * 2)) for each in agent.kinds]
        mean, low, high = 100 * np.array(figures).T
        label = plain_label(agent.agent)
        axes.errorbar(mean, rows, xerr=[mean - low, high - mean], fmt="o", capsize=2, label=label)
    axes.set_yticks(range(len(names)), names)
    axes.set(
        xlabel="mean loss, in percentage points a choice (bars: 95% intervals)",
        ylim=(len(names), -1),
    )
    axes.set_title(f"Where the chance of winning goes, in {len(review.matches):,} matches")
    axes.grid(axis="x", alpha=0.3)
