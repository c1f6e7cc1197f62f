"""What a sweep found: as a table, JSON, CSV and a plot."""

import io
import json
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter
from rich.console import RenderableType

from dominoes_training.arena import GroupResult
from dominoes_training.arena.output.plots import draw_groups
from dominoes_training.arena.output.terminal import across_runs
from dominoes_training.arena.report import as_csv

PLOT = "sweep.png"


@dataclass(frozen=True)
class RunResult:
    seed: int
    path: str
    win_rate: float  # of its best checkpoint, on deals that did not choose it
    ci95: tuple[float, float]
    curve: tuple[tuple[int, float], ...]  # each checkpoint's steps and selection score


@dataclass(frozen=True)
class SettingResult:
    name: str
    setting: dict[str, object]  # the varied keys' values
    opponent: str
    win_rate: float  # the mean of its runs'
    ci95: tuple[float, float] | None  # across them; None with one seed
    runs: tuple[RunResult, ...]

    def as_group(self) -> GroupResult:
        paths, rates = zip(*((run.path, run.win_rate) for run in self.runs), strict=True)
        return GroupResult(self.name, self.opponent, self.win_rate, self.ci95, paths, rates)


@dataclass(frozen=True)
class Sweep:
    path: Path
    matches: int  # that each run's best checkpoint played
    results: tuple[SettingResult, ...]

    def to_json(self) -> str:
        head = {"format": "dominoes-sweep", "version": 1}
        return json.dumps(head | asdict(self) | {"path": str(self.path)}, indent=2)

    def to_csv(self) -> str:
        """A row for each setting."""
        return as_csv(
            {"name": each.name}
            | {key: str(value) for key, value in each.setting.items()}
            | {"opponent": each.opponent, "runs": len(each.runs), "matches": self.matches}
            | {"win_rate": each.win_rate, "ci95": each.ci95 or (None, None)}
            for each in self.results
        )

    def table(self) -> RenderableType:
        title = f"Mean of {self.matches:,} matches won, with its interval across seeds"
        return across_runs(title, [each.as_group() for each in self.results])

    def plot(self) -> Figure:
        """The final win rates above, and in the same colours the way there."""
        height = min(0.6 + 0.45 * len(self.results), 30)
        figure = Figure((9, height + 4.5), dpi=150, layout="constrained")
        final, curves = figure.subplots(2, height_ratios=[height, 3.5])
        draw_groups(final, [each.as_group() for each in self.results])
        for index, each in enumerate(self.results):
            points = min(len(run.curve) for run in each.runs)
            steps, rates = np.array([run.curve[:points] for run in each.runs]).T
            curves.plot(steps.mean(1), 100 * rates.mean(1), ".-", color=f"C{index}")
            low, high = 100 * rates.min(1), 100 * rates.max(1)
            curves.fill_between(steps.mean(1), low, high, color=f"C{index}", alpha=0.2, linewidth=0)
        curves.xaxis.set_major_formatter(EngFormatter(sep=""))
        curves.set(
            xlabel="training steps", ylabel="selection score, %\n(bands: worst to best seed)"
        )
        curves.grid(alpha=0.3)
        return figure

    def files(self) -> dict[str, bytes]:
        self.plot().savefig(picture := io.BytesIO(), format="png")
        texts = {"sweep.json": self.to_json() + "\n", "sweep.csv": self.to_csv()}
        return {name: text.encode() for name, text in texts.items()} | {PLOT: picture.getvalue()}
