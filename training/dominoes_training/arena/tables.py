"""Reports as Rich tables. Names go in as `Text`, so none is read as markup."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from dominoes_agents.bots.named_rules import differences
from dominoes_env import PRESETS, Rules
from dominoes_training.arena.comparison import Comparison
from dominoes_training.arena.evaluation import Evaluation, GroupResult, cross_play
from dominoes_training.arena.report import Report
from dominoes_training.arena.round_robin import Rating, Tournament
from dominoes_training.arena.tally import Result
from dominoes_training.output import new_table, percent, printable

_CROSS_COLUMNS = 8


def tabulate(report: Report) -> RenderableType:
    """Return `report` as Rich tables. Show them with `rich.print(tabulate(report))`."""
    parts: list[RenderableType] = [Text(setting(report), "bold")]
    if isinstance(report, Tournament):
        parts += [*_cross_tables(report), _ratings(report)]
    elif report.results:
        results = _with_short_names(report)
        parts += [_win_rates(results), _by_seat(results, report.rules), _by_round(results)]
        parts += _cross_play_tables(results)
    if faulty := [r for r in report.results if r.illegal_moves or r.opponent_illegal_moves]:
        parts.append(_illegal_moves(faulty, report.on_illegal))
    if isinstance(report, Evaluation) and report.groups:
        parts.append(
            across_runs("Groups: the mean win rate, with its interval across runs", report.groups)
        )
    parts += [Text(line, "dim") for line in _versions_and_hashes(report)]
    if report.caution:
        parts.append(Text(f"\n{report.caution}"))
    if isinstance(report, Comparison):
        parts.append(Text(f"\n{_verdict(report)}", "bold"))
    if report.interrupted:
        cause = "Stopped by an error" if report.error else "Interrupted"
        parts.append(Text(f"{cause}: these are the matches finished so far.", "bold"))
    return Group(*parts)


def setting(report: Report) -> str:
    """Describe the rules, the seed and the way of play in one line."""
    rules = report.rules
    if (name := rules.name) == "custom":
        near = min(PRESETS.values(), key=lambda preset: len(differences(preset, rules)))
        changes = (f"{field}={new}" for field, _, new in differences(near, rules))
        name = f"{near.name} with {' '.join(changes)}"
    ways = " and ".join(sorted(set(report.policies.values()) - {"own"}))
    play = f"{ways} play, " if ways else ""
    deals = "fresh" if report.fresh_deals else "duplicate"
    even = f"an even share is {1 / rules.sides:.1%}"
    return f"{name}, seed {report.seed}, {play}{deals} deals; {even}"


def _with_short_names(report: Report) -> list[Result]:
    """Return the results, with each checkpoint of a run named by its steps and not by its path."""
    runs = report.runs if isinstance(report, Evaluation) else {}
    run_of = {name: printable(run) for run, names in runs.items() for name in names}
    return [
        r if r.steps is None else replace(r, agent=f"{run_of[r.agent]} at {r.steps:,}")
        for r in report.results
    ]


def _pairings(
    title: str, figures: list[str], results: Sequence[Result], cells: Callable[[Result], list[str]]
) -> Table:
    table = new_table(title, ["agent", *_others(results)], figures)
    for result in results:
        table.add_row(Text(result.agent), *_other_names(result), *cells(result))
    return table


def _others(results: Sequence[Result | GroupResult]) -> list[str]:
    return ["with", "against"] if any(each.partner for each in results) else ["against"]


def _other_names(result: Result | GroupResult) -> list[Text]:
    return [Text(name) for name in (result.partner, result.opponent) if name is not None]


def _illegal_moves(results: Sequence[Result], on_illegal: str) -> Table:
    done = "each lost its match" if on_illegal == "forfeit" else "each replaced at random"
    return _pairings(
        f"Illegal, unreadable or late moves, {done}",
        ["agent's side", "rivals"],
        results,
        lambda r: [f"{r.illegal_moves:,}", f"{r.opponent_illegal_moves:,}"],
    )


def _cross_play_tables(results: Sequence[Result]) -> Iterator[Table]:
    for opponent, rows in cross_play(results).items():
        title = f"Won by the row with the column, against {opponent}, %"
        partners = list(dict.fromkeys(name for row in rows.values() for name in row))
        for first in range(0, len(partners), _CROSS_COLUMNS):
            columns = partners[first : first + _CROSS_COLUMNS]
            table = new_table(title, ["agent"], [])
            for name in columns:
                table.add_column(Text(name), justify="right", overflow="fold")
            for agent, row in rows.items():
                cells = (percent(row[name]) if name in row else "-" for name in columns)
                table.add_row(Text(agent), *cells)
            yield table


def _win_rates(results: Sequence[Result]) -> Table:
    # Enough decimals to tell the limits of the narrowest interval apart.
    narrowest = min(100 * (result.ci95[1] - result.ci95[0]) for result in results)
    decimals = max(1, math.ceil(-math.log10(narrowest / 2)))

    def cells(result: Result) -> list[str]:
        rate, low, high = (f"{100 * x:.{decimals}f}" for x in (result.win_rate, *result.ci95))
        return [f"{result.matches:,}", rate, f"{low} to {high}"]

    return _pairings("Matches won", ["matches", "won %", "95% interval"], results, cells)


def across_runs(title: str, groups: Sequence[GroupResult]) -> Table:
    """Return a table of each group's mean win rate, with its interval across the group's runs."""
    table = new_table(
        title, ["name", *_others(groups)], ["runs", "won %", "95% interval", "worst", "best"]
    )
    for group in groups:
        limits = " to ".join(map(percent, group.ci95)) if group.ci95 else "-"
        extremes = map(percent, (min(group.win_rates), max(group.win_rates)))
        cells = (str(len(group.agents)), percent(group.win_rate), limits, *extremes)
        table.add_row(Text(group.name), *_other_names(group), *cells)
    return table


def _by_seat(results: Sequence[Result], rules: Rules) -> Table:
    seats = ["+".join(map(str, range(s, rules.players, rules.sides))) for s in range(rules.sides)]
    return _pairings(
        "Matches won by seat and by who opened round one, %",
        [*(f"seat\n{seat}" for seat in seats), "agent\nopened", "rival\nopened"],
        results,
        lambda r: [
            percent(part.win_rate) if part.matches else "-"
            for part in (*r.by_seat, r.opening, r.not_opening)
        ],
    )


def _by_round(results: Sequence[Result]) -> Table:
    def cells(r: Result) -> list[str]:
        points = (r.points_per_round, r.opponent_points_per_round)
        shares = (r.round_win_rate_opening, r.round_win_rate_not_opening, r.blocked_share)
        return [*(f"{each:.2f}" for each in points), *map(percent, shares)]

    points = ["agent's\npoints", "a rival's\npoints"]
    shares = ["won % if\nopening", "won %\nif not", "blocked\n%"]
    return _pairings("Per round", points + shares, results, cells)


def _cross_tables(report: Tournament) -> Iterator[Table]:
    """Yield the cross-table in parts that fit a terminal."""
    names = dict(enumerate(report.standings(), 1))
    rates = {(r.agent, r.opponent): percent(r.win_rate) for r in report.results}
    sizes = sorted({r.matches for r in report.results} or {0})
    size = " to ".join(f"{each:,}" for each in dict.fromkeys((sizes[0], sizes[-1])))
    title = f"Won by the row against the column, % of {size}"
    for first in range(0, len(names), _CROSS_COLUMNS):
        columns = list(names)[first : first + _CROSS_COLUMNS]
        table = new_table(title, ["", "agent"], list(map(str, columns)))
        for number, name in names.items():
            cells = (rates.get((name, names[column]), "-") for column in columns)
            table.add_row(str(number), Text(name), *cells)
        yield table


def _ratings(report: Tournament) -> Table:
    def limits(rating: Rating) -> str:
        low, high = rating.ci95
        if low is not None and high is not None:
            return "anchor" if low == high else f"{low:+.0f} to {high:+.0f}"
        if low is not None:
            return f"above {low:+.0f}"
        return "unbounded" if high is None else f"below {high:+.0f}"

    table = new_table("Ratings", ["agent"], ["Elo", "95% interval"])
    for rating in report.ratings:
        table.add_row(Text(rating.agent), f"{rating.elo:+.0f}", limits(rating))
    return table


def _verdict(report: Comparison) -> str:
    first, second, margin = report.agent, report.opponent, f"{100 * report.margin:g}"
    after = f"after {report.matches_played:,} matches"
    if report.verdict == "undecided":
        advice = "" if report.interrupted else " The matches ran out: raise --matches or --margin."
        return f"Undecided {after}. This does not show that the two are level.{advice}"
    finding = {
        "stronger": f"{first} is stronger than {second}",
        "weaker": f"{second} is stronger than {first}",
        "level": f"{first} and {second} are level, to within the margin",
    }[report.verdict]
    return (
        f"{finding}.\nDecided {after} (margin {margin}%, "
        f"alpha {report.alpha:g}, beta {report.beta:g})."
    )


def _versions_and_hashes(report: Report) -> Iterator[str]:
    yield "\n" + ", ".join(f"{name} {number}" for name, number in report.versions.items())
    for name, digest in report.sha256.items():
        way = "" if report.policies[name] == "own" else f" ({report.policies[name]})"
        if digest or way:
            yield f"sha256 {digest[:16] if digest else 'unknown':<16}  {name}{way}"
