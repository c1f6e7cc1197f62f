"""Reports as Matplotlib figures. No window opens and no global setting changes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from dominoes_training.arena.evaluation import Evaluation, GroupResult, cross_play
from dominoes_training.arena.report import Report
from dominoes_training.arena.round_robin import Tournament
from dominoes_training.arena.tables import setting
from dominoes_training.arena.tally import Result
from dominoes_training.output import plain_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.image import AxesImage


def plot(report: Report) -> "Figure":
    """Draw `report`, and return the Matplotlib figure.

    A tournament or cross-play gives a heat map, groups give their means, and checkpoints give
    learning curves. Any other report gives its win rates with their intervals.
    """
    from matplotlib.figure import Figure

    figure = Figure(dpi=150, layout="constrained")
    axes = figure.add_subplot()
    if isinstance(report, Tournament):
        size = _heat_map(axes, report)
    elif isinstance(report, Evaluation) and report.groups:
        size = draw_groups(axes, report.groups)
        axes.axvline(100 / report.rules.sides, color="grey", linestyle=":")
    elif isinstance(report, Evaluation) and report.runs:
        size = _learning_curves(axes, report)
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
    """Rows of win rates, lower limits and upper limits."""
    return np.reshape(100 * np.array([(r.win_rate, *r.ci95) for r in results]), (-1, 3)).T


def _learning_curves(axes: "Axes", report: Evaluation) -> tuple[float, float]:
    from matplotlib.ticker import EngFormatter

    lines = 0
    for run, checkpoints in report.runs.items():
        names = set(checkpoints)
        for others in dict.fromkeys((r.opponent, r.partner) for r in report.results):
            results = [
                r for r in report.results if r.agent in names and (r.opponent, r.partner) == others
            ]
            steps, (rate, low, high) = [r.steps or 0 for r in results], _percents(results)
            axes.plot(steps, rate, ".-", color=f"C{lines}", label=_pairing(run, *others))
            axes.fill_between(steps, low, high, color=f"C{lines}", alpha=0.25, linewidth=0)
            lines += 1
    for result in report.results:
        if result.steps is None:
            label, (low, high) = (
                _pairing(result.agent, result.opponent, result.partner),
                result.ci95,
            )
            axes.axhline(100 * result.win_rate, color=f"C{lines}", linestyle="--", label=label)
            axes.axhspan(100 * low, 100 * high, color=f"C{lines}", alpha=0.15, linewidth=0)
            lines += 1
    axes.axhline(100 / report.rules.sides, color="grey", linestyle=":", label="even")
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(xlabel="training steps", ylabel="matches won, % (bands: 95% intervals)")
    axes.grid(alpha=0.3)
    axes.figure.legend(loc="outside lower center", frameon=False, fontsize="small")
    return 8, 4.5 + 0.2 * lines


def _win_rates(axes: "Axes", report: Report) -> tuple[float, float]:
    (rate, low, high), rows = _percents(report.results), range(len(report.results))
    axes.errorbar(rate, rows, xerr=[rate - low, high - rate], fmt="o", capsize=3)
    axes.axvline(100 / report.rules.sides, color="grey", linestyle=":")
    axes.set_yticks(rows, [_pairing(r.agent, r.opponent, r.partner) for r in report.results])
    axes.set(xlabel="matches won, % (bars: 95% intervals)", ylim=(len(rows), -1))
    axes.grid(axis="x", alpha=0.3)
    return 9, 1.6 + 0.35 * len(rows)


def draw_groups(axes: "Axes", groups: Sequence[GroupResult]) -> tuple[float, float]:
    for row, group in enumerate(groups):
        mean, colour = 100 * group.win_rate, f"C{row}"
        low, high = 100 * np.array(group.ci95 or (group.win_rate,) * 2)
        axes.errorbar(
            mean, row, xerr=[[mean - low], [high - mean]], fmt="o", capsize=3, color=colour
        )
        rates = 100 * np.array(group.win_rates)
        axes.plot(rates, np.full(len(rates), row + 0.2), "|", color=colour, alpha=0.6)
    axes.set_yticks(range(len(groups)), [_pairing(g.name, g.opponent, g.partner) for g in groups])
    axes.set(xlabel="matches won, % (bars: 95% intervals across runs; ticks: the runs)")
    axes.set(ylim=(len(groups) - 0.4, -0.6))
    axes.grid(axis="x", alpha=0.3)
    return 9, 1.6 + 0.45 * len(groups)


def _heat_map(axes: "Axes", report: Tournament) -> tuple[float, float]:
    names = report.standings()
    rates = {(result.agent, result.opponent): result.win_rate for result in report.results}
    image = _grid(axes, names, names, rates, report.rules.sides)
    axes.figure.colorbar(image, label="matches won by the row, %")
    elo = {rating.agent: f"\n{rating.elo:+.0f} Elo" for rating in report.ratings}
    axes.set_yticks(range(len(names)), [plain_label(name) + elo.get(name, "") for name in names])
    axes.set_xlabel("against a table of")
    longest = max(len(plain_label(name)) for name in names)
    return 3.8 + 0.6 * len(names) + 0.08 * longest, 2 + 0.55 * len(names) + 0.04 * longest


def _cross_play_maps(figure: "Figure", report: Report) -> tuple[float, float]:
    """One for each opponent, side by side."""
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
    """Win rates by (row, column), in colours that part at an even share."""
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
