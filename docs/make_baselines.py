"""Write baselines.md, beside this file."""

import os
from itertools import permutations
from pathlib import Path

from dominoes_env import PRESETS
from dominoes_training.arena import tournament

BOTS = ("casual", "smart", "master")
PAIRS = list(permutations(BOTS, 2))
MATCHES = 60_000
RATE_REACH, ELO_REACH = 0.005, 5  # the page gives these in place of each figure's interval
INTRODUCTION = f"""\
# Baselines

"A v B" is the percentage of matches that A wins when B plays all other sides. It comes from
{MATCHES:,} matches of [duplicate play](arena.md#duplicate-play) with seed 0. The Elo
[ratings](arena.md#ratings) are relative to Master. Every 95% interval lies within
{100 * RATE_REACH} percentage points, or {ELO_REACH} Elo, of its figure.

`python docs/make_baselines.py` writes this page. For one row with its intervals, run
`dominoes-rl tournament {" ".join(BOTS)} --rules PRESET --matches {MATCHES}`.

| rules | even share | {" | ".join(map(" v ".join, PAIRS))} | casual's Elo | smart's Elo |
{"|---" * (len(PAIRS) + 4)}|\
"""


def figure(value: float, interval: tuple[float, float], reach: float) -> float:
    """`value`, once its interval is known to be as narrow as the page says."""
    if any(abs(limit - value) > reach for limit in interval):
        raise ValueError(f"The interval {interval} reaches further than {reach} from {value}.")
    return value


def row(preset: str) -> str:
    report = tournament(BOTS, rules=preset, matches=MATCHES, workers=os.cpu_count() or 1)
    cells = {
        (each.agent, each.opponent): f"{100 * figure(each.win_rate, each.ci95, RATE_REACH):.1f}"
        for each in report.results
    }
    elo = {each.agent: f"{figure(each.elo, each.ci95, ELO_REACH):.0f}" for each in report.ratings}
    figures = [
        f"{100 / report.rules.sides:.3g}",
        *map(cells.get, PAIRS),
        elo["casual"],
        elo["smart"],
    ]
    return f"| `{preset}` | {' | '.join(figures)} |"


if __name__ == "__main__":
    page = "\n".join([INTRODUCTION, *map(row, PRESETS), ""])
    Path(__file__).with_name("baselines.md").write_text(page, encoding="utf-8")
