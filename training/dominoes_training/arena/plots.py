"""Reports as Matplotlib figures."""

from collections.abc import Sequence
from itertools import count, product
from typing import TYPE_CHECKING

import numpy as np

from dominoes_training.arena.evaluation import Evaluation, GroupResult, cross_play
from dominoes_training.arena.report import Report
from dominoes_training.arena.round_robin import Tournament
from dominoes_training.arena.tables import setting
from dominoes_training.arena.tally import Result
from dominoes_training.output import draw_intervals, draw_seeds, label_rows, new_figure, plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage

Size = tuple[float, float]  # the width and height that a drawing needs, in inches


def plot(report: Report) -> "Figure":
    """Draw `report`, and return the Matplotlib figure.

    A tournament or cross-play gives a heat map, and groups give their means. Checkpoints give a
    learning curve for each group of runs, and one for all other runs, which are taken for seeds.
    Any other report gives its win rates with their intervals.
    """
    figure = new_figure()
    axes = figure.add_subplot()
    if isinstance(report, Tournament):
        size = _heat_map(axes, report)
    elif isinstance(report, Evaluation) and report.runs:
        size = _learning_curves(axes, report)
    elif isinstance(report, Evaluation) and report.groups:
        size = draw_groups(axes, report.groups)
        axes.axvline(100 / report.rules.sides, color="grey", linestyle=":")
    elif cross_play(report.results):
        axes.remove()
        size = _cross_play_maps(figure, report)
    else:
        size = _win_rates(axes, report)
    figure.set_size_inches(*np.minimum(size, 40))
    figure.suptitle(setting(report), fontsize="medium", wrap=True)
    return figure


def _pairing(agent: str, opponent: str, partner: str | None) -> str:
    beside = "" if partner is None else f" with {plain_label(partner)}"
    return f"{plain_label(agent)}{beside} against {plain_label(opponent)}"


def _percents(results: Sequence[Result]) -> np.ndarray:
    """Return the win rate and its two limits for each result, in percent."""
    return np.array([[100 * rate for rate in (r.win_rate, *r.ci95)] for r in results])


def _seeds(report: Evaluation) -> dict[str, list[str]]:
    """Return the names of the runs that make up each learning curve, by the curve's name."""
    ends = {checkpoints[-1]: run for run, checkpoints in report.runs.items()}
    seeds = {g.name: [ends[agent] for agent in g.agents if agent in ends] for g in report.groups}
    if rest := [run for run in report.runs if not any(run in each for each in seeds.values())]:
        seeds[rest[0] if len(rest) == 1 else f"the mean of {len(rest)} runs"] = rest
    return seeds


def _learning_curves(axes: "Axes", report: Evaluation) -> Size:
    colours = (f"C{number}" for number in count())
    rows: dict[tuple[str, str | None], dict[str, list[float]]] = {}
    for r, point in zip(report.results, _percents(report.results), strict=True):
        rows.setdefault((r.opponent, r.partner), {})[r.agent] = [r.steps or 0, *point]
    for (name, runs), (others, found) in product(_seeds(report).items(), rows.items()):
        curves = [[found[each] for each in report.runs[run] if each in found] for run in runs]
        if curves := list(filter(None, curves)):
            draw_seeds(axes, curves, color=next(colours), label=_pairing(name, *others))
    for result in report.results:
        if result.steps is None:
            [(rate, low, high)], colour = _percents([result]), next(colours)
            label = _pairing(result.agent, result.opponent, result.partner)
            axes.axhline(rate, color=colour, linestyle="--", label=label)
            axes.axhspan(low, high, color=colour, alpha=0.15, linewidth=0)
    height = 4.5 + 0.2 * len(axes.get_legend_handles_labels()[1])
    axes.axhline(100 / report.rules.sides, color="grey", linestyle=":", label="even")
    axes.set_ylabel("matches won, %\n(a band spans the 95% intervals of all its runs)")
    axes.figure.legend(loc="outside lower center", frameon=False, fontsize="small")
    return 8, height


def _win_rates(axes: "Axes", report: Report) -> Size:
    labels = [_pairing(r.agent, r.opponent, r.partner) for r in report.results]
    draw_intervals(axes, range(len(labels)), _percents(report.results))
    axes.axvline(100 / report.rules.sides, color="grey", linestyle=":")
    label_rows(axes, labels, margin=1)
    axes.set_xlabel("matches won, % (bars: 95% intervals)")
    return 9, 1.6 + 0.35 * len(labels)


def draw_groups(axes: "Axes", groups: Sequence[GroupResult]) -> Size:
    """Draw each group's mean win rate with its interval, above a tick for each of its runs."""
    for row, group in enumerate(groups):
        point = 100 * np.array([group.win_rate, *(group.ci95 or [group.win_rate] * 2)])
        draw_intervals(axes, row, point, color=f"C{row}")
        rates = 100 * np.array(group.win_rates)
        axes.plot(rates, np.full(len(rates), row + 0.2), "|", color=f"C{row}", alpha=0.6)
    label_rows(axes, [_pairing(g.name, g.opponent, g.partner) for g in groups])
    axes.set_xlabel("matches won, % (bars: 95% intervals across runs; ticks: the runs)")
    return 9, 1.6 + 0.45 * len(groups)


def _heat_map(axes: "Axes", report: Tournament) -> Size:
    names = report.standings()
    rates = {(result.agent, result.opponent): result.win_rate for result in report.results}
    image = _grid(axes, names, names, rates, report.rules.sides)
    axes.figure.colorbar(image, label="matches won by the row, %")
    elo = {rating.agent: f"\n{rating.elo:+.0f} Elo" for rating in report.ratings}
    axes.set_yticks(range(len(names)), [plain_label(name) + elo.get(name, "") for name in names])
    axes.set_xlabel("against a table of")
    longest = max(len(plain_label(name)) for name in names)
    return 3.8 + 0.6 * len(names) + 0.08 * longest, 2 + 0.55 * len(names) + 0.04 * longest


def _cross_play_maps(figure: "Figure", report: Report) -> Size:
    """Draw a heat map of agents and partners for each opponent, side by side."""
    tables = cross_play(report.results)
    agents = list(dict.fromkeys(result.agent for result in report.results))
    partners = list(dict.fromkeys(str(result.partner) for result in report.results))
    [panels] = figure.subplots(1, len(tables), sharey=True, squeeze=False)
    for axes, (opponent, rows) in zip(panels, tables.items(), strict=True):
        rates = {(agent, mate): rate for agent, row in rows.items() for mate, rate in row.items()}
        image = _grid(axes, agents, partners, rates, report.rules.sides)
        axes.set_title(f"against {plain_label(opponent)}", fontsize="medium")
        axes.set_xlabel("with the partner")
    figure.colorbar(image, ax=panels, label="matches won, %")
    longest = max(len(plain_label(name)) for name in [*agents, *partners])
    width = 3 + len(tables) * max(0.7 * len(partners), 2) + 0.08 * longest
    return max(width, 6.5), 2.2 + 0.55 * len(agents) + 0.04 * longest


def _grid(
    axes: "Axes",
    rows: list[str],
    columns: list[str],
    rates: dict[tuple[str, str], float],
    sides: int,
) -> "AxesImage":
    """Draw the win rates by (row, column), in red below an even share and in blue above it."""
    from matplotlib.colors import TwoSlopeNorm

    cells, norm = np.full((len(rows), len(columns)), np.nan), TwoSlopeNorm(100 / sides, 0, 100)
    for (row, column), share in rates.items():
        y, x = rows.index(row), columns.index(column)
        cells[y, x] = rate = 100 * share
        colour = "white" if abs(norm(rate) - 0.5) > 0.3 else "black"
        axes.text(x, y, f"{rate:.1f}", ha="center", va="center", color=colour)
    image = axes.imshow(cells, cmap="RdBu", norm=norm, aspect="auto")
    labels = [plain_label(name) for name in columns]
    axes.set_xticks(range(len(columns)), labels, rotation=30, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(rows)), [plain_label(name) for name in rows])
    return image
