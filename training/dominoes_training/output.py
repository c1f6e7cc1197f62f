"""Helpers that turn results into JSON, CSV, Rich tables and Matplotlib figures."""

import csv
import io
import json
import platform
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import fields
from importlib.metadata import version
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from rich import box
from rich.table import Table
from rich.text import Text

from dominoes_env import Layout, Rules

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

VERSION = 1  # of the formats of results
MAX_NAME = 200
_MAX_LABEL = 40


def versions(rules: Rules) -> dict[str, str]:
    """Return the versions of the software that a result under `rules` depends on."""
    packages = {name: version(name) for name in ("dominoes-env", "numba", "numpy")}
    return packages | {"python": platform.python_version(), "observation": Layout(rules).id}


def printable(name: str) -> str:
    """Return `name` on one line and without terminal codes. A very long name keeps only its end."""
    text = "".join(each if each.isprintable() else ascii(each)[1:-1] for each in name)
    return text if len(text) <= MAX_NAME else f"...{text[3 - MAX_NAME :]}"


def as_json(format: str, contents: Mapping[str, Any], *, indent: int | None = 2) -> str:
    """Return one JSON object with `format`, `version` and `contents`.

    The contents may hold rules, paths and dataclasses at any depth.
    """
    head = {"format": format, "version": VERSION}
    return json.dumps({**head, **contents}, indent=indent, allow_nan=False, default=_json_value)


def _json_value(value: Any) -> object:
    if isinstance(value, Rules):
        return value.to_dict()
    if isinstance(value, PurePath):
        return str(value)
    return {each.name: getattr(value, each.name) for each in fields(value)}


def as_csv(nested_rows: Iterable[dict[str, Any]], only: Sequence[str] | None = None) -> str:
    """Return CSV in which each item of a nested dict or tuple has a column of its own.

    With `only`, it has just those of the columns, in that order.
    """
    rows, text = [dict(_cells("", row)) for row in nested_rows], io.StringIO()
    if only is not None:
        rows = [{column: row[column] for column in only if column in row} for row in rows]
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([*map(list, rows[:1]), *(row.values() for row in rows)])
    return text.getvalue()


def _cells(column: str, value: object) -> Iterator[tuple[str, object]]:
    if isinstance(value, tuple):
        keys = ("low", "high") if column.endswith("ci95") else range(len(value))
        value = dict(zip(keys, value, strict=True))
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _cells(f"{column}_{key}" if column else key, item)
    elif isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        yield column, f"'{value}"  # a spreadsheet would take it for a formula
    else:
        yield column, value


def new_table(title: str, names: Sequence[str], figures: Sequence[str]) -> Table:
    """Return an empty table with columns for `names` on the left and `figures` on the right."""
    table = Table(
        title=Text(f"\n{title}", "bold"),
        title_justify="left",
        header_style="",
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        collapse_padding=True,
        min_width=len(title),
    )
    for name in names:
        table.add_column(name, overflow="fold")
    for figure in figures:
        table.add_column(figure, justify="right", no_wrap=True)
    return table


def percent(rate: float) -> str:
    return f"{100 * rate:.1f}"


def new_figure(size: tuple[float, float] | None = None, dpi: int = 150) -> "Figure":
    """Return an empty figure, without opening a window or changing a global setting."""
    from matplotlib.figure import Figure

    return Figure(size, dpi=dpi, layout="constrained")


def plain_label(name: str) -> str:
    """Escape `name`, so that Matplotlib neither reads it as mathematics nor hides it."""
    text = printable(name)
    if len(text) > _MAX_LABEL:
        text = f"…{text[1 - _MAX_LABEL :]}"
    return (" " if text.startswith("_") else "") + text.replace("$", r"\$")


def draw_curve(
    axes: "Axes", steps: ArrayLike, points: ArrayLike, *, band_alpha: float = 0.25, **style: Any
) -> None:
    """Draw a curve with a band against training steps. Each point is (value, low, high)."""
    from matplotlib.ticker import EngFormatter

    values, low, high = np.reshape(points, (-1, 3)).T
    [line] = axes.plot(steps, values, ".-", **style)
    axes.fill_between(steps, low, high, color=line.get_color(), alpha=band_alpha, linewidth=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("training steps")
    axes.grid(alpha=0.3)


def draw_seeds(axes: "Axes", runs: Sequence[ArrayLike], **style: Any) -> None:
    """Draw the mean curve of a method's runs. Each run has rows of (steps, value, low, high).

    The band reaches from the lowest limit of any run to the highest. The mean is drawn over the
    steps that all runs span, and several runs also get a thin line each.
    """
    curves = [np.reshape(run, (-1, 4)).T for run in runs]
    first, last = max(curve[0, 0] for curve in curves), min(curve[0, -1] for curve in curves)
    steps = np.unique(np.clip(np.concatenate([curve[0] for curve in curves]), first, last))
    steps = steps[steps >= first]
    values, low, high = ([np.interp(steps, c[0], c[row]) for c in curves] for row in (1, 2, 3))
    points = np.column_stack([np.mean(values, 0), np.min(low, 0), np.max(high, 0)])
    draw_curve(axes, steps, points, **style)
    colour = axes.lines[-1].get_color()
    for curve in curves if len(curves) > 1 else ():
        axes.plot(curve[0], curve[1], ".-", color=colour, alpha=0.4, linewidth=0.6, markersize=2)


def draw_intervals(
    axes: "Axes", rows: ArrayLike, points: ArrayLike, *, capsize: int = 3, **style: Any
) -> None:
    """Draw a dot with a horizontal bar in each of `rows`. Each point is (value, low, high)."""
    values, *limits = np.reshape(points, (-1, 3)).T
    axes.errorbar(values, rows, xerr=np.abs(limits - values), fmt="o", capsize=capsize, **style)


def label_rows(axes: "Axes", labels: Sequence[str], *, margin: float = 0.6) -> None:
    """Label the rows of `draw_intervals` from the top down, with `margin` rows of space around."""
    axes.set_yticks(range(len(labels)), labels)
    axes.set_ylim(len(labels) - 1 + margin, -margin)
    axes.grid(axis="x", alpha=0.3)
