"""Read result files, and show them side by side as tables, CSV, Markdown or a plot."""

import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any

from rich.console import Group, RenderableType
from rich.text import Text

from dominoes_env import InputError, Rules
from dominoes_env.checks.errors import brief, naming
from dominoes_env.checks.files import read_bytes, user_path
from dominoes_env.checks.values import pick, real, require_version, whole
from dominoes_env.rules import stored_rules
from dominoes_training import output
from dominoes_training.benchmarking.measuring import FORMAT, AgentScore, Benchmark, across
from dominoes_training.benchmarking.tasks import MATCHES, MAX_STATED, TASKS, Pairing, Task, track_of
from dominoes_training.output import VERSION, as_csv, new_table, plain_label, printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SHIPPED = Path(__file__).with_name("results")
MAX_BYTES = 32 << 20
MAX_FILES = 1000
_BOTS = {"casual": "Casual", "smart": "Smart", "master": "Master"}


@dataclass(frozen=True)
class Row:
    """One row of the scoreboard, which is read from one result file.

    Attributes:
        task, name, score, ci95, track, command: As in its `Benchmark`.
        seeds, sha256: How many agents it has, and the hash of each.
        steps, seconds: Their mean training, or None if that is unknown.
        also: The mean share of matches won in each pairing that is not part of the score.
        notes: Whatever sets it apart from a whole result within its track's terms.
        shipped: Whether it comes with the package.
    """

    task: str
    name: str
    score: float
    ci95: tuple[float, float]
    seeds: int
    track: str
    steps: int | None
    seconds: float | None
    also: dict[str, float]
    notes: str
    sha256: tuple[str | None, ...]
    command: str | None
    shipped: bool


@dataclass(frozen=True)
class Scoreboard:
    """Results side by side. The `rows` go task by task, with the best first.

    Its tables leave out any column that is empty for a whole task.
    """

    rows: tuple[Row, ...]

    def table(self) -> RenderableType:
        """Return tables for `rich.print`, in which rows that are not shipped have a mark."""
        parts: list[RenderableType] = []
        for task, rows in self._by_task():
            headings, *cells = _filled([_headings(task), *(_cells(task, row) for row in rows)])
            table = new_table(_title(task), ["", "name"], headings)
            for row, own in zip(rows, cells, strict=True):
                mark, style = ("", "") if row.shipped else (">", "bold")
                table.add_row(mark, Text(row.name), *own, style=style)
            parts += [table, *(Text(f"{row.name}: {row.notes}.") for row in rows if row.notes)]
        return Group(*parts)

    def to_csv(self) -> str:
        """Return CSV with a line for each row. Shares of matches are fractions of 1."""
        others = dict.fromkeys(name for row in self.rows for name in row.also)
        return as_csv(
            asdict(row)
            | {"also": others | row.also, "sha256": " ".join(each or "-" for each in row.sha256)}
            for row in self.rows
        )

    def to_markdown(self) -> str:
        """Return Markdown with a heading and a table for each task."""
        lines = []
        for task, rows in self._by_task():
            table = [["name", *_headings(task), "sha256", "command", "notes"]]
            for row in rows:
                hashes = " ".join(each[:8] for each in row.sha256 if each)
                texts = map(_escaped, (hashes, row.command or "", row.notes))
                table.append([_escaped(row.name), *_cells(task, row), *texts])
            headings, *cells = _filled(table)
            lines += [f"### {_title(task)}", "", _line(headings), "|---" * len(headings) + "|"]
            lines += [*map(_line, cells), ""]
        return "\n".join(lines)

    def plot(self) -> "Figure":
        """Return a figure with a panel for each task. Rows not shipped have another colour."""
        groups = list(self._by_task())
        heights = [1.1 + 0.24 * len(rows) for _, rows in groups]
        figure = output.new_figure((9, min(sum(heights), 100)), dpi=110)
        panels = figure.subplots(len(groups), height_ratios=heights, squeeze=False)[:, 0]
        for axes, (task, rows) in zip(panels, groups, strict=True):
            unit = 100 if task.scored else 1
            for place, row in enumerate(rows):
                point = [unit * each for each in (row.score, *row.ci95)]
                colour = "C0" if row.shipped else "C1"
                output.draw_intervals(axes, [place], point, c=colour, clip_on=False)
            if task.scored:
                axes.axvline(100 / Rules.resolve(task.rules).sides, color="grey", linestyle=":")
            marks = {"neither": " (on neither track)"}
            labels = [plain_label(row.name) + marks.get(row.track, "") for row in rows]
            output.label_rows(axes, labels)
            axes.set_xlim(0, 100 if task.scored else None)
            axes.set_title(f"{_title(task)} (bars: 95% intervals)", fontsize="medium", loc="left")
        return figure

    def _by_task(self) -> Iterator[tuple[Task, list[Row]]]:
        for task in TASKS.values():
            if rows := [row for row in self.rows if row.task == task.name]:
                yield task, rows


Results = str | PathLike[str] | Benchmark


def scoreboard(results: Results | Sequence[Results] = ()) -> Scoreboard:
    """Return a `Scoreboard` of `results` beside the shipped results of their tasks.

    `results` is one or up to 1,000 result files of at most 32 MiB, or what `benchmark` returned.
    Without any, the board has all the shipped results. A file that cannot be read, is damaged, or
    is for a task that this release does not have, is an `InputError` that names it.
    """
    given = list(results) if isinstance(results, list | tuple) else [results]
    whole("The number of results", len(given), 0, MAX_FILES)
    rows = [_read(each, shipped=False) for each in given]
    tasks = {row.task for row in rows} or TASKS
    rows += (_read(path, shipped=True) for task in tasks for path in SHIPPED.glob(f"{task}/*.json"))

    def rank(row: Row) -> tuple[int, float, str]:
        task = TASKS[row.task]
        return task.number, -row.score if task.scored else row.score, row.name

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
    return Row(
        task=task.name,
        name=printable(_text(stored["name"])),
        score=score,
        ci95=ci95,
        seeds=len(agents),
        track="neither" if stored["breaches"] else track_of(each.steps for each in agents),
        steps=None if steps is None else round(steps),
        seconds=seconds,
        also={name: fmean(won[name]) for name in _others(task) if name in won},
        notes="; ".join(map(printable, _notes(stored))),
        sha256=tuple(each.sha256 for each in agents),
        command=stored["command"] and " ".join(_text(stored["command"]).split()),
        shipped=shipped,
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
    if stored["sample"]:
        yield "samples its moves"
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


def _headings(task: Task) -> list[str]:
    return ["score", "95% interval", "seeds", "track", "steps", "seconds", *_others(task)]


def _cells(task: Task, row: Row) -> list[str]:
    shown = "{:.1%}" if task.scored else "{:.3f}"
    score, low, high = (shown.format(each).rstrip("%") for each in (row.score, *row.ci95))
    return [
        score,
        "exact" if not task.scored and row.seeds == 1 else f"{low} to {high}",
        str(row.seeds),
        row.track,
        *("-" if each is None else f"{each:,.0f}" for each in (row.steps, row.seconds)),
        *(f"{100 * row.also[name]:.1f}" if name in row.also else "-" for name in _others(task)),
    ]


def _filled(table: list[list[str]]) -> list[list[str]]:
    """Leave out the columns that are empty below their heading."""
    kept = [column for column in zip(*table, strict=True) if set(column[1:]) - {"", "-"}]
    return [list(line) for line in zip(*kept, strict=True)]


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$!@]|(?<=:)/|(?<=www)\.", r"\\\g<0>", text)
