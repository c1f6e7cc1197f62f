"""Advice and reviews for the terminal. Chances and losses are in percentage points."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from dominoes_agents.bots.named_rules import rules_name
from dominoes_env import View, action_name
from dominoes_env.actions import Tile, tile_name
from dominoes_env.render.text import view_text
from dominoes_training.advice.advice import Advice
from dominoes_training.advice.reviews import AgentLoss, KindLoss, Review, ReviewedMatch
from dominoes_training.arena.field import printable
from dominoes_training.arena.output.terminal import new_table, percent

_BARS = "▁▂▃▄▅▆▇█"
_TILES_IN_A_ROW = 7


def position_text(view: View) -> str:
    """`view` as text, with its moves. Print it unwrapped, so that the moves can be pasted."""
    history = ", ".join(f"seat {seat}: {action_name(action)}" for seat, action in view.history)
    return f"{view_text(view)}\nmoves  {history or '-'}"


def tabulate_advice(advice: Advice) -> RenderableType:
    """`advice` as tables for Rich to print: the moves, and who probably holds which tiles."""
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
    """`review` as tables for Rich to print, which end with the worst moves.

    One match is shown by seat, and several by agent and by kind of position.
    """
    parts = list(_one_match(review) if len(review.matches) == 1 else _many_matches(review))
    parts.append(Text(f"\n{review.budget:,} playouts a choice, seed {review.seed}", "dim"))
    if review.interrupted:
        parts.append(Text("Interrupted: these are the matches finished so far.", "bold"))
    return Group(*parts)


def outcome(match: ReviewedMatch) -> str:
    """How `match` ended, as in "classic-duel to 100, match 1: seat 0 wins. Scores: 104, 61."."""
    sides = match.rules.sides
    if match.winner is None:
        how = "the record stops before the end of the match"
    elif match.rules.teams:
        how = f"seats {match.winner % sides} and {match.winner % sides + sides} win"
    else:
        how = f"seat {match.winner} wins"
    return (
        f"{rules_name(match.rules)} to {match.rules.target_score}, match {match.match}: {how}. "
        f"Scores: {', '.join(map(str, match.scores[:sides]))}."
    )


def _chance(chance: float, decimals: int) -> str:
    """In %. Only what is certain or impossible reads as 100 or 0."""
    last = 10**-decimals
    if 0 < 100 * chance < last:
        return f"<{last:.{decimals}f}"
    if 100 - last < 100 * chance < 100:
        return f">{100 - last:.{decimals}f}"
    return f"{100 * chance:.{decimals}f}"


def _with_error(figure: str, stderr: float) -> str:
    """Only an exact figure has an error that reads as 0."""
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
    """A bar for each choice, from 0 to 100%, and a space between rounds."""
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
    yield Text(f"{len(review.matches):,} matches, {len(review.moves):,} choices.{note}", "bold")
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
