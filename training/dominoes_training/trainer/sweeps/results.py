"""Give a sweep's results as a table, JSON, CSV and a plot."""

import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Self, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from rich.console import Group, RenderableType
from rich.text import Text

from dominoes_env import InputError
from dominoes_training.arena import GroupResult
from dominoes_training.arena.intervals import across_seeds
from dominoes_training.arena.plots import draw_groups
from dominoes_training.arena.tables import across_runs
from dominoes_training.output import as_csv, as_json, draw_curve, new_figure, new_table, printable
from dominoes_training.trainer.sweeps.plan import CSV, JSON, PLOT, Setting

Curve: TypeAlias = tuple[tuple[int, float], ...]  # A curve has each checkpoint's steps and score.
# How the files of a sweep begin, in every release.
_BEGINNINGS = {
    JSON: rb'\s*{\s*"format": "dominoes-sweep"',
    CSV: rb"name,(.*,)?opponent,runs,matches,win_rate,",
}


@dataclass(frozen=True)
class RunResult:
    """The finished run with this `seed`, in the folder `path`.

    `win_rate` and `ci95` are its best checkpoint's, on deals that did not choose it, and `curve`
    has each checkpoint's win rate on the deals kept for selection. `exploitability` and
    `exploitability_curve` are None and empty unless the run chose its best by that.
    """

    seed: int
    path: str
    win_rate: float
    ci95: tuple[float, float]
    curve: Curve
    exploitability: float | None
    exploitability_curve: Curve


@dataclass(frozen=True)
class Failure:
    """The run with this `seed` and `path`, and the `error` that kept it from a result."""

    seed: int
    path: str
    error: str


@dataclass(frozen=True)
class SettingResult:
    """The result of one combination of the varied values.

    Attributes:
        name, setting: The values of its varied keys, as a line of text and as a dict.
        runs, failures: A `RunResult` for each finished run, and a `Failure` for each other one.
        opponent, preset: The agent that each run's best checkpoint played, and the rules' name.
        win_rate, exploitability: The means over the `runs`, and None without any.
        ci95, exploitability_ci95: Their 95% intervals across the runs. They are None below two
            runs, and the second also if all runs are exactly as exploitable.
    """

    name: str
    setting: dict[str, object]
    opponent: str
    win_rate: float | None
    ci95: tuple[float, float] | None
    runs: tuple[RunResult, ...]
    failures: tuple[Failure, ...]
    exploitability: float | None
    exploitability_ci95: tuple[float, float] | None
    preset: str

    @classmethod
    def of(cls, setting: Setting, opponent: str, ends: Sequence[RunResult | Failure]) -> Self:
        """Return the result of `setting` against `opponent`. `ends` has each run's outcome."""
        runs = tuple(each for each in ends if isinstance(each, RunResult))
        failures = tuple(each for each in ends if isinstance(each, Failure))
        won = [(run.win_rate, run.ci95) for run in runs]
        rate, ci95 = across_seeds(won, same_deals=False) if runs else (None, None)
        exact = [(x, (x, x)) for run in runs if (x := run.exploitability) is not None]
        mean, limits = (
            across_seeds(exact, same_deals=False, most=math.inf) if exact else (None, None)
        )
        figures = rate, ci95, runs, failures, mean, limits
        return cls(setting.name, setting.values, opponent, *figures, setting.configs[0].mix[0].name)

    def as_group(self) -> GroupResult:
        """Return its finished runs, of which there must be some, as the arena's `GroupResult`."""
        paths, rates = zip(*((run.path, run.win_rate) for run in self.runs), strict=True)
        return GroupResult(_label(self), self.opponent, fmean(rates), self.ci95, paths, rates)


def _label(result: SettingResult) -> str:
    return result.name + f" ({len(result.failures)} failed)" * bool(result.failures)


@dataclass(frozen=True)
class Sweep:
    """The `results` of the sweep in `path`, whose runs' best checkpoints each played `matches`."""

    path: Path
    matches: int
    results: tuple[SettingResult, ...]

    @property
    def failures(self) -> tuple[Failure, ...]:
        """Return the failed runs of all settings."""
        return tuple(dict.fromkeys(each for result in self.results for each in result.failures))

    def to_json(self) -> str:
        """Return the text of `sweep.json`."""
        return as_json("dominoes-sweep", vars(self))

    def to_csv(self) -> str:
        """Return CSV with a row for each setting."""
        return as_csv(
            {"name": each.name}
            | {key: str(value) for key, value in each.setting.items()}
            | {"opponent": each.opponent, "runs": len(each.runs), "matches": self.matches}
            | {"win_rate": each.win_rate, "ci95": each.ci95 or (None, None)}
            | {"failed": len(each.failures)}
            | {"error": " ".join(dict.fromkeys(failure.error for failure in each.failures))}
            | {"exploitability": each.exploitability}
            | {"exploitability_ci95": each.exploitability_ci95 or (None, None)}
            for each in self.results
        )

    def table(self) -> RenderableType:
        """Return tables for `rich.print`, of the win rates and any exploitability or failure."""
        rules = ", ".join(dict.fromkeys(each.preset for each in self.results))
        title = f"{rules}: mean win rate across seeds, from {self.matches:,} matches a run"
        won = across_runs(title, [each.as_group() for each in self.results if each.runs])
        title = "Mean exploitability of the best checkpoints, in points a round"
        exact = new_table(title, ["name"], ["points", "95% interval"])
        failed = new_table("Failed runs, which the means leave out", ["name", "seed", "cause"], [])
        for each in self.results:
            if not each.runs:
                won.add_row(Text(_label(each)), Text(each.opponent), "0", *"----")
            if each.exploitability is not None:
                limits = " to ".join(f"{x:.4f}" for x in each.exploitability_ci95 or ())
                exact.add_row(Text(_label(each)), f"{each.exploitability:.4f}", limits or "-")
            for failure in each.failures:
                failed.add_row(Text(each.name), str(failure.seed), Text(printable(failure.error)))
        return Group(*(table for table in (won, exact, failed) if table.rows))

    def plot(self) -> Figure:
        """Return a figure of the final win rates, with the learning curves below them."""
        shown = [each for each in self.results if each.runs]
        exact = any(each.exploitability is not None for each in shown)
        heights = [min(0.6 + 0.45 * len(shown), 30), *[3.5] * (1 + exact)]
        figure = new_figure((9, sum(heights) + 1))
        final, won, *lowest = figure.subplots(len(heights), height_ratios=heights)
        draw_groups(final, [each.as_group() for each in shown])
        curves = [[run.curve for run in each.runs] for each in shown]
        _draw_curves(won, curves, 100, "won on the selection deals, %")
        for axes in lowest:
            curves = [[run.exploitability_curve for run in each.runs] for each in shown]
            _draw_curves(axes, curves, 1, "exploitability, points a round")
        if failed := len(self.failures):
            figure.suptitle(f"Failed runs, which are left out: {failed:,}", fontsize="medium")
        return figure

    def files(self) -> dict[str, bytes]:
        """Return the contents of the JSON, the CSV and the plot, by their names in `path`."""
        self.plot().savefig(picture := io.BytesIO(), format="png")
        texts = {JSON: self.to_json() + "\n", CSV: self.to_csv()}
        return {name: text.encode() for name, text in texts.items()} | {PLOT: picture.getvalue()}


def require_own_files(root: Path) -> None:
    """Refuse a folder in which the results would replace a file that no sweep wrote."""
    ours = {
        name: (root / name).is_file() and re.match(beginning, (root / name).read_bytes())
        for name, beginning in _BEGINNINGS.items()
    }
    for name, own in (ours | {PLOT: any(ours.values())}).items():
        if (root / name).exists() and not own:
            raise InputError(
                f"{root / name} is not as a sweep wrote it, and is never overwritten. Move it, or "
                "choose another --out."
            )


def _draw_curves(axes: Axes, settings: Sequence[Sequence[Curve]], scale: int, label: str) -> None:
    for index, curves in enumerate(settings):
        if points := min(map(len, curves)):
            steps, scores = np.array([curve[:points] for curve in curves]).T
            bands = np.column_stack([scores.mean(1), scores.min(1), scores.max(1)])
            draw_curve(axes, steps.mean(1), scale * bands, band_alpha=0.2, color=f"C{index}")
    axes.set_ylabel(f"{label}\n(bands: worst to best seed)")
