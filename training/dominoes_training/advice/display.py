"""Show advice and reviews as terminal tables and as plots, in percentage points."""

from collections.abc import Iterator, Mapping
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np
from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from dominoes_env import View, action_name
from dominoes_env.actions import Tile, tile_name
from dominoes_env.render.text import view_text
from dominoes_training.advice.advice import Advice
from dominoes_training.advice.reviews import AgentLoss, KindLoss, Review, ReviewedMatch
from dominoes_training.output import (
    draw_intervals,
    label_rows,
    new_figure,
    new_table,
    percent,
    plain_label,
    printable,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_AGENTS = 10  # a plot has only this many colours
_MOST_TICKS = 25
_BARS = "▁▂▃▄▅▆▇█"
_TILES_IN_A_ROW = 7


def position_text(view: View) -> str:
    """Describe `view` and its moves. Print the text unwrapped, so the moves can be pasted."""
    history = ", ".join(f"seat {seat}: {action_name(action)}" for seat, action in view.history)
    return f"{view_text(view)}\nmoves  {history or '-'}"


def tabulate_advice(advice: Advice) -> RenderableType:
    """Return Rich tables of the moves, and of who probably holds which tiles."""
    title = "Your chance of winning the match, % ± its standard error"
    moves = new_table(title, ["move"], ["chance", "loss", ""])
    for move in advice.moves:
        chance = _with_error(_chance(move.win_chance, 1), move.stderr)
        loss = _with_error(percent(move.loss), move.loss_stderr)
        if move is advice.moves[0]:
            loss, verdict = "", "best" if advice.moves[1:] else "forced"
        elif not move.loss and not move.loss_stderr:
            loss, verdict = "", "as good"
        else:
            verdict = move.label or ""
        moves.add_row(move.name, chance, loss, verdict)
    holders = new_table("Who probably holds which tiles", ["seat", "likeliest tiles"], [])
    for seat, chances in advice.holders.items():
        holders.add_row(str(seat), _holdings(chances))
    how = f"{advice.budget:,} playouts, seed {advice.seed}"
    if advice.solved:
        how = "Nothing is hidden, so the round was worked out to its end."
    return Group(moves, holders, Text(f"\n{how}", "dim"))


def tabulate_review(review: Review) -> RenderableType:
    """Return Rich tables of `review`, which end with the worst moves.

    One match is shown by seat, and several by agent and by kind of position.
    """
    parts = list(_one_match(review) if len(review.matches) == 1 else _many_matches(review))
    parts.append(Text(f"\n{review.budget:,} playouts a choice, seed {review.seed}", "dim"))
    if review.interrupted:
        parts.append(Text("Interrupted: these are the matches finished so far.", "bold"))
    return Group(*parts)


def outcome(match: ReviewedMatch) -> str:
    """Say how `match` ended: "classic-duel to 100, match 1: seat 0 wins. Scores: 104, 61."."""
    sides = match.rules.sides
    if match.winner is None:
        how = "the record stops before the end of the match"
    elif match.rules.teams:
        how = f"seats {match.winner % sides} and {match.winner % sides + sides} win"
    else:
        how = f"seat {match.winner} wins"
    return (
        f"{match.rules.name} to {match.rules.target_score}, match {match.match}: {how}. "
        f"Scores: {', '.join(map(str, match.scores[:sides]))}."
    )


def _chance(chance: float, decimals: int) -> str:
    """Format a chance as a percentage that reads 100 or 0 only if it is exactly that."""
    last = 10**-decimals
    if 0 < 100 * chance < last:
        return f"<{last:.{decimals}f}"
    if 100 - last < 100 * chance < 100:
        return f">{100 - last:.{decimals}f}"
    return f"{100 * chance:.{decimals}f}"


def _with_error(figure: str, stderr: float) -> str:
    """Append the standard error, which reads 0 only if the figure is exact."""
    return f"{figure} ± {percent(max(stderr, 0.001) if stderr else 0)}"


def _holdings(chances: Mapping[Tile, float]) -> str:
    shown = [f"{tile_name(tile)} {_chance(each, 0)}%" for tile, each in chances.items() if each]
    rows = (shown[first : first + _TILES_IN_A_ROW] for first in (0, _TILES_IN_A_ROW))
    return "\n".join("  ".join(row) for row in rows).strip()


def _one_match(review: Review) -> Iterator[RenderableType]:
    [match] = review.matches
    yield Text(outcome(match), "bold")
    title = "Chance of winning the match given up, in percentage points a choice"
    seats = new_table(title, ["seat", "player"], ["choices", "mean loss"])
    graph = new_table(
        "Chance of winning at each choice, as the seat saw it", ["seat", "rounds"], []
    )
    for each in review.seats:
        name = Text(printable(match.players[each.seat]))
        mean = _hundredths(each.mean_loss) if each.choices else "-"
        seats.add_row(str(each.seat), name, str(each.choices), mean)
        graph.add_row(str(each.seat), _bars(review, each.seat))
    yield from (seats, graph, _worst(review))


def _bars(review: Review, seat: int) -> str:
    """Draw the chance of winning at each choice as a bar, with a space between rounds."""
    own = (move for move in review.moves if move.seat == seat)
    return " ".join(
        "".join(_BARS[min(int(move.win_chance * len(_BARS)), len(_BARS) - 1)] for move in moves)
        for _, moves in groupby(own, lambda move: move.round)
    )


def _worst(review: Review) -> RenderableType:
    several = len(review.matches) > 1
    names = ["seat", *["player", "match"] * several, "round", "move", "played", "best"]
    table = new_table("Worst moves, with losses in percentage points", names, ["loss", ""])
    for move in (move for seat in review.seats for move in seat.worst):
        where = [Text(printable(move.player)), Text(str(move.match))] * several
        when = str(move.round + 1), str(move.move + 1)
        loss = _with_error(percent(move.loss), move.loss_stderr)
        table.add_row(str(move.seat), *where, *when, move.name, move.best_name, loss, move.label)
    return table if table.rows else Text("\nNo move was clearly worse than the best.")


def _many_matches(review: Review) -> Iterator[RenderableType]:
    cut = sum(match.winner is None for match in review.matches)
    note = f" Records that stop before the end of their match: {cut:,}." if cut else ""
    rules = ", ".join(dict.fromkeys(match.rules.name for match in review.matches))
    sizes = f"{len(review.matches):,} matches, {len(review.moves):,} choices"
    yield Text(f"{rules}: {sizes}.{note}", "bold")
    agents = _losses("Chance of winning the match given up, in percentage points a choice", "agent")
    for agent in review.agents:
        agents.add_row(Text(printable(agent.agent)), *_cells(agent))
    seats = new_table("By seat", ["seat"], ["choices", "mean loss"])
    for seat in review.seats:
        seats.add_row(str(seat.seat), f"{seat.choices:,}", _hundredths(seat.mean_loss))
    yield from (agents, seats)
    for agent in review.agents:
        yield Text(f"\nWhere {printable(agent.agent)} loses most", "bold")
        kinds = _losses("", "kind of position")
        kinds.title = None
        for kind in agent.kinds:
            kinds.add_row(kind.kind, *_cells(kind))
        yield kinds
    yield _worst(review)


def _losses(title: str, name: str) -> Table:
    return new_table(title, [name], ["choices", "mean loss", "95% interval"])


def _cells(each: AgentLoss | KindLoss) -> list[str]:
    limits = " to ".join(map(_hundredths, each.ci95)) if each.ci95 else "-"
    return [f"{each.choices:,}", _hundredths(each.mean_loss), limits]


def _hundredths(loss: float) -> str:
    return f"{100 * loss:.2f}"


def plot_review(review: Review) -> "Figure":
    """Plot the chance of winning through one match, or the mean losses of several matches.

    The losses are by kind of position, for the ten agents that lose most.
    """
    figure = new_figure((9, 5))
    axes = figure.add_subplot()
    (_plot_chances if len(review.matches) == 1 else _plot_kinds)(axes, review)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return figure


def _plot_chances(axes: "Axes", review: Review) -> None:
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
            chances.append(100 if match.won(seat) else 0)
        name = f"seat {seat}: {plain_label(match.players[seat])}"
        axes.plot(times, chances, ".-", color=f"C{seat}", label=name)
    axes.plot([], [], "k|", markersize=10, label="given up against the best move")
    rounds = range(0, len(match.lengths), 1 + len(match.lengths) // _MOST_TICKS)
    axes.set_xticks([starts[each] for each in rounds], [str(each + 1) for each in rounds])
    axes.axhline(100 / sides, color="grey", linestyle=":")
    axes.set(xlabel="round", ylabel="chance of winning as each seat saw it, %", ylim=(-3, 103))
    axes.set_title(outcome(match), fontsize="medium")
    axes.grid(alpha=0.3)


def _plot_kinds(axes: "Axes", review: Review) -> None:
    agents = review.agents[-_MOST_AGENTS:]
    names = list(dict.fromkeys(each.kind for agent in agents[::-1] for each in agent.kinds))
    for index, agent in enumerate(agents):
        shift = 0.6 * ((index + 0.5) / len(agents) - 0.5)
        rows = [names.index(each.kind) + shift for each in agent.kinds]
        figures = [(each.mean_loss, *(each.ci95 or [each.mean_loss] * 2)) for each in agent.kinds]
        draw_intervals(
            axes, rows, 100 * np.array(figures), capsize=2, label=plain_label(agent.agent)
        )
    label_rows(axes, names, margin=1)
    axes.set_xlabel("mean loss, in percentage points a choice (bars: 95% intervals)")
    axes.set_title(f"Where the chance of winning goes, in {len(review.matches):,} matches")
