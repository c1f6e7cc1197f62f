"""The planner: a hand reader whose scorer also sees two moves past each play (see lines.py).

That pays where plays score, as the count after a reply is hard to learn from the ends alone.
"""

from collections.abc import Sequence
from typing import Protocol

from dominoes_agents.networks.forward import Network, run_scorer
from dominoes_agents.networks.hand_reader import (
    HAND_READER,
    POINTS_IN_A_UNIT,
    ReaderScratch,
    describe,
    take_notes,
)
from dominoes_agents.networks.planner.lines import LINE_INPUTS, Lines, describe_lines, weigh_threats
from dominoes_env.engine import Seat, TileSet
from dominoes_env.engine.state import State, Table
from dominoes_env.engine.table import unseen
from dominoes_env.jit.dtypes import Array, dtype_of
from dominoes_env.jit.kernel import kernel
from dominoes_env.rules import Rules


class PlannerScratch(Protocol):
    reader: ReaderScratch
    lines: Lines


@kernel
def _forward(
    network: Network, weights: Array, table: Table, seat: Seat, hand: TileSet, own: PlannerScratch
) -> int:
    scratch, chances = own.reader.common, own.reader.holders.chance[1]
    plays, first = describe(network, weights, table, seat, hand, own.reader)
    weigh_threats(table, unseen(table, hand), chances, own.lines)
    for i in range(plays):
        out = scratch.features[i, first - LINE_INPUTS :]
        describe_lines(table, seat, hand, scratch.actions[i], chances, own.lines, out)
    run_scorer(network, weights, plays, POINTS_IN_A_UNIT, scratch)
    return plays


@kernel
def _note(state: State, own: PlannerScratch, plays: int, extras: Array, lessons: Array) -> int:
    return take_notes(state, own.reader, plays, extras, lessons)


def _columns(rules: Rules) -> tuple[int, int, int]:
    features, extras, lessons = HAND_READER.columns(rules)
    return features + LINE_INPUTS, extras, lessons


def _widths(rules: Rules, hidden: Sequence[int]) -> dict[str, list[int]]:
    widths = HAND_READER.widths(rules, hidden)
    widths["scorer"][0] += LINE_INPUTS
    return widths


PLANNER = HAND_READER._replace(
    name="planner",
    widths=_widths,
    columns=_columns,
    forward=_forward,
    scratch=dtype_of(PlannerScratch),
    note=_note,
)
