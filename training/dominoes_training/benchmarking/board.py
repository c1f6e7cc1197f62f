"""Read result files, and show them side by side as tables, CSV, Markdown, LaTeX or a plot."""

import json
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.constrain import Constrain
from rich.text import Text

from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief, naming
from dominoes_env.checks.files import read_bytes, user_path
from dominoes_env.checks.values import flag, pick, real, require_version, whole
from dominoes_env.rules import stored_rules
from dominoes_training import output
from dominoes_training.benchmarking.markup import latex_tables, markdown_tables
from dominoes_training.benchmarking.measuring import CONTROL, FORMAT, AgentScore, Benchmark, across
from dominoes_training.benchmarking.tasks import (
    AIDS,
    MATCHES,
    MAX_STATED,
    STEPS_SOURCES,
    TASKS,
    TRACKS,
    Pairing,
    Task,
    track_of,
)
from dominoes_training.output import VERSION, as_csv, new_table, plain_label, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHIPPED = Path(__file__).with_name("results")
MAX_BYTES = 32 << 20
MAX_FILES = 1000
_BOTS = {"casual": "Casual", "smart": "Smart", "master": "Master"}
_ENCODINGS = ("plain", "moves", "own", "unknown")
_WIDTH = 100
_APART = "Not ranked: fewer matches"
_AIDS = (
    "Aids: P, training saw hidden tiles or copied states; S, the task's own measure chose the "
    "checkpoint; ?, unknown."
)


@dataclass(frozen=True)
class Row:
    """One row of the scoreboard, which is read from one result file.

    Attributes:
        task, name, score, ci95, track, command: As in its `Benchmark`.
        encoding, steps_source, privileged, selected: Likewise. An older file has them unknown.
        seeds, sha256: How many agents it has, and the hash of each.
        steps, seconds: Their mean training, or None if that is unknown.
        also: The mean share of matches won in each pairing that is not part of the score.
        notes: Whatever sets it apart from a whole result within its track's terms.
        shipped: Whether it comes with the package.
        ranked: False if it was stopped, or its score rests on fewer matches than the task has.
    """

    task: str
    name: str
    score: float
    ci95: tuple[float, float] | None
    seeds: int
    track: str
    steps: int | None
    seconds: float | None
    also: dict[str, float]
    notes: str
    sha256: tuple[str | None, ...]
    command: str | None
    shipped: bool
    ranked: bool
    encoding: str
    steps_source: str
    privileged: bool | None
    selected: bool | None


@dataclass(frozen=True)
class Scoreboard:
    """Results side by side. The `rows` go task by task: the best first, and the unranked last.

    Its tables leave out any column that is empty for a whole task.
    """

    rows: tuple[Row, ...]

    def table(self) -> RenderableType:
        """Return tables of at most 100 columns for `rich.print`. Rows not shipped have a mark.

        A board of one task also shows the seconds and the other pairings.
        """
        parts: list[RenderableType] = []
        groups = list(self._by_task())
        for task, rows in groups:
            parts.append(_terminal_table(_title(task), rows, _main_cells))
            if len(groups) == 1:
                parts.append(_terminal_table("% won in other pairings", rows, _further_cells))
            parts += [Text(), *(Text(f"{row.name}: {row.notes}.") for row in rows if row.notes)]
        return Constrain(Group(*parts, Text(_AIDS)), _WIDTH)

    def to_csv(self) -> str:
        """Return CSV with a line for each row. Shares of matches are fractions of 1."""
        others = dict.fromkeys(name for row in self.rows for name in row.also)
        return as_csv(
            asdict(row)
            | {"also": others | row.also, "sha256": " ".join(each or "-" for each in row.sha256)}
            | {"ci95": row.ci95 or (None, None)}
            for row in self.rows
        )

    def to_markdown(self) -> str:
        """Return Markdown with a heading and a table for each task."""

        def cells(row: Row) -> dict[str, str]:
            hashes = " ".join(each[:8] for each in row.sha256 if each)
            texts = {"sha256": hashes, "command": row.command or "", "notes": row.notes}
            return _main_cells(row) | _further_cells(row) | texts

        tables = {_title(task): _lines(rows, cells) for task, rows in self._by_task()}
        return markdown_tables(tables, _AIDS)

    def to_latex(self) -> str:
        """Return a LaTeX `table` for each task, with the notes below it. It needs no package."""
        tables = {}
        for task, rows in self._by_task():
            notes = [[f"{row.name}: {row.notes}."] for row in rows if row.notes]
            tables[_title(task)] = [*_lines(rows, _main_cells), *notes, [_AIDS]]
        return latex_tables(tables)

    def plot(self) -> "Figure":
        """Return a figure with a panel for each task. Rows not shipped have another colour."""
        groups = list(self._by_task())
        heights = [1.1 + 0.24 * len(rows) for _, rows in groups]
        figure = output.new_figure((9, min(sum(heights), 100)), dpi=110)
        panels = figure.subplots(len(groups), height_ratios=heights, squeeze=False)[:, 0]
        for axes, (task, rows) in zip(panels, groups, strict=True):
            unit = 100 if task.scored else 1
            for place, row in enumerate(rows):
                point = [unit * each for each in (row.score, *(row.ci95 or [row.score] * 2))]
                colour = "C0" if row.shipped else "C1"
                output.draw_intervals(axes, [place], point, c=colour, clip_on=False)
            if task.scored:
                axes.axvline(100 / Rules.resolve(task.rules).sides, color="grey", linestyle=":")
            if 0 < (ranked := sum(row.ranked for row in rows)) < len(rows):
                axes.axhline(ranked - 0.5, color="grey", linewidth=0.8)
            output.label_rows(axes, list(map(_label, rows)))
            axes.set_xlim(0, 100 if task.scored else None)
            axes.set_title(_title(task), fontsize="medium", loc="left")
        figure.supxlabel("The bars are 95% intervals.", fontsize="medium")
        return figure

    def _by_task(self) -> Iterator[tuple[Task, list[Row]]]:
        for task in TASKS.values():
            if rows := [row for row in self.rows if row.task == task.name]:
                yield task, rows


Results = str | PathLike[str] | Benchmark


def scoreboard(
    results: Results | Sequence[Results] = (), *, task: str | None = None, track: str | None = None
) -> Scoreboard:
    """Return a `Scoreboard` of `results` beside the shipped results of their tasks.

    Args:
        results: One or up to 1,000 result files of at most 32 MiB, or what `benchmark` returned.
            Without any, the board has all the shipped results.
        task: Show only this task.
        track: Show only the rows on this track: "2M", "open" or "neither".

    Raises:
        InputError: If no row is left, or a file cannot be read, is damaged, or is for a task that
            this release does not have.
    """
    given = list(results) if isinstance(results, list | tuple) else [results]
    whole("The number of results", len(given), 0, MAX_FILES)
    tracks = TRACKS if track is None else [pick("track", track, TRACKS)]
    rows = [_read(each, shipped=False) for each in given]
    tasks = ({row.task for row in rows} or TASKS) if task is None else [pick("task", task, TASKS)]
    rows += (_read(path, shipped=True) for each in tasks for path in SHIPPED.glob(f"{each}/*.json"))
    if not (rows := [row for row in rows if row.task in tasks and row.track in tracks]):
        raise InputError(f"No result for {', '.join(tasks)} is on the track {track}.")

    def rank(row: Row) -> tuple[int, bool, float, str]:
        own = TASKS[row.task]
        return own.number, not row.ranked, -row.score if own.scored else row.score, row.name

    return Scoreboard(tuple(sorted(rows, key=rank)))


def _read(result: Any, *, shipped: bool) -> Row:
    if isinstance(result, Benchmark):
        place, data = result.name, result.to_json().encode()
    elif isinstance(result, str | PathLike):
        place, data = str(result), read_bytes(user_path(result), MAX_BYTES)
    else:
        raise InputError(f"A result is a file's path or a Benchmark, not {brief(result)}.")
    with naming(place):
        try:
            return _row(json.loads(data), shipped)
        except InputError:
            raise
        except KeyError as error:
            raise InputError(f"the result is damaged: it lacks {error}.") from None
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise InputError(f"the result is damaged: {error}.") from None


def _row(stored: Any, shipped: bool) -> Row:
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise InputError(f'not a result of `benchmark`: it lacks "format": "{FORMAT}".')
    require_version(stored, VERSION)
    task = TASKS[pick("task", stored["task"], TASKS)]
    if stored_rules(stored["rules"]) != Rules.resolve(task.rules):
        raise InputError(f"its rules are not those of {task.name}.")
    if not (agents := [_agent(task, each) for each in stored["agents"]]):
        raise InputError("it was stopped before it had a score.")
    score, ci95 = across(task, agents)
    if not math.isclose(score, stored["score"], abs_tol=1e-9):
        raise ValueError("its score is not the mean of its agents'")
    won: dict[str, list[float]] = {}
    for each in stored["results"]:
        pairing = Pairing(each["opponent"], each.get("partner"))
        won.setdefault(_against(pairing), []).append(real("a win rate", each["win_rate"], 0, 1))
    steps, seconds = (_mean(getattr(a, key) for a in agents) for key in ("steps", "seconds"))
    # An older result counted no playouts and could miss a breach, so it cannot show a track.
    shown = stored["track"] == "2M" and ("steps_source" in stored or steps == 0)
    command = stored["command"] and _text(stored["command"])
    return Row(
        task=task.name,
        name=printable(_text(stored["name"])),
        score=score,
        ci95=ci95,
        seeds=len(agents),
        track=track_of((each.steps for each in agents), shown=shown, breaches=stored["breaches"]),
        steps=None if steps is None else round(steps),
        seconds=seconds,
        also={name: fmean(won[name]) for name in _others(task) if name in won},
        notes="; ".join(map(printable, _notes(stored))),
        sha256=tuple(each.sha256 for each in agents),
        command=command and CONTROL.sub(lambda found: printable(found[0]), command),
        shipped=shipped,
        ranked=not stored["interrupted"] and (stored["matches"] == MATCHES or not task.scored),
        encoding=pick("encoding", stored.get("encoding", "unknown"), _ENCODINGS),
        steps_source=pick("steps_source", stored.get("steps_source", "unknown"), STEPS_SOURCES),
        **{aid: None if stored.get(aid) is None else flag(aid, stored[aid]) for aid in AIDS},
    )


def _agent(task: Task, stored: Any) -> AgentScore:
    most = 1 if task.scored else 10**6
    # An exact figure of zero may have been rounded to just below it.
    score, low, high = (real("a score", x, -1e-9, most) for x in (stored["score"], *stored["ci95"]))
    if not low <= score <= high:
        raise ValueError("a score lies outside its interval")
    steps, seconds, sha256 = stored.get("steps"), stored.get("seconds"), stored["sha256"]
    steps = steps and int(real("steps", steps, 0, MAX_STATED))
    seconds = seconds and real("seconds", seconds, 0, MAX_STATED)
    return AgentScore("", sha256 and printable(_text(sha256)), score, (low, high), steps, seconds)


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{brief(value)} is not text")
    return value


def _mean(values: Iterable[Any]) -> float | None:
    return None if None in (known := list(values)) else fmean(known)


def _notes(stored: Any) -> Iterator[str]:
    if stored["interrupted"]:
        yield "stopped before its end"
    if (matches := whole("matches", stored["matches"], 1, MATCHES)) < MATCHES:
        yield f"only the first {matches:,} matches of each pairing"
    if any(stored["policies"][each["name"]] == "sampled" for each in stored["agents"]):
        yield "samples its moves"
    if stored["track"] == "2M" and "steps_source" not in stored and stored["agents"][0]["steps"]:
        yield "an older result, whose steps leave out any playouts"
    if illegal := sum(each.get("illegal_moves", 0) for each in stored["results"]):
        yield f"{illegal:,} illegal moves ({_text(stored['on_illegal'])})"
    yield from map(_text, stored["breaches"])


def _against(pairing: Pairing) -> str:
    if pairing.partner is not None:
        return f"with {_BOTS.get(pairing.partner, pairing.partner)}"
    return f"against {_BOTS.get(pairing.opponent, pairing.opponent)}"


def _others(task: Task) -> list[str]:
    return [_against(each) for each in task.pairings[task.scored == 1 :]]


def _title(task: Task) -> str:
    return f"{task.name}: {task.about}"


def _label(row: Row) -> str:
    marks = ["on neither track"] * (row.track == "neither") + ["not ranked"] * (not row.ranked)
    return plain_label(row.name) + (f" ({', '.join(marks)})" if marks else "")


def _main_cells(row: Row) -> dict[str, str]:
    scored = TASKS[row.task].scored
    shown = "{:.1%}" if scored else "{:.3f}"
    score, *limits = (shown.format(each).rstrip("%") for each in (row.score, *(row.ci95 or ())))
    had = {"P": row.privileged, "S": row.selected}
    aids = [letter if aid else f"{letter}?" for letter, aid in had.items() if aid is not False]
    return {
        "name": row.name,
        "score": score,
        "95% interval": "exact" if not scored and row.seeds == 1 else " to ".join(limits) or "-",
        "seeds": str(row.seeds),
        "track": row.track,
        "steps": "-" if row.steps is None else f"{row.steps:,}",
        "source": row.steps_source,
        "encoding": row.encoding,
        "aids": " ".join(aids) or "none",
    }


def _further_cells(row: Row) -> dict[str, str]:
    won = {name: output.percent(rate) for name, rate in row.also.items()}
    seconds = "-" if row.seconds is None else f"{row.seconds:,.0f}"
    others = dict.fromkeys(_others(TASKS[row.task]), "-")
    return {"name": row.name} | others | won | {"seconds": seconds}


def _lines(rows: Sequence[Row], cells: Callable[[Row], dict[str, str]]) -> list[list[str]]:
    """Return a table's headings and rows. A line of one cell sets the unranked rows apart."""
    full = list(map(cells, rows))
    kept = [key for key in full[0] if key == "name" or {each[key] for each in full} - {"", "-"}]
    lines = [kept, *([each[key] for key in kept] for each in full)]
    if (ranked := sum(row.ranked for row in rows)) < len(rows):
        lines.insert(1 + ranked, [_APART])
    return lines


def _terminal_table(
    title: str, rows: Sequence[Row], cells: Callable[[Row], dict[str, str]]
) -> RenderableType:
    (name, *headings), *lines = _lines(rows, cells)
    table, left = new_table(title, [name], headings), iter(rows)
    for line in lines:
        if line == [_APART]:
            table.add_section()
            table.add_row(Text(_APART, "italic"))
        else:
            mark, style = ("", "") if next(left).shipped else ("> ", "bold")
            table.add_row(Text(mark + line[0]), *line[1:], style=style)
    return table
