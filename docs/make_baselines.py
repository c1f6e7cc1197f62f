"""Write baselines.md, beside this file."""

import os
from pathlib import Path

from dominoes_env import PRESETS
from dominoes_training.arena import tournament

BOTS = ("casual", "smart", "master")
MATCHES = 60_000
INTRODUCTION = f"""\
# Baselines

The percentage of matches that the row's bot wins on one side, against a table of the column's bot,
with 95% intervals. Each cell is {MATCHES:,} matches of [duplicate play](arena.md#duplicate-play)
with seed 0. [Ratings](arena.md#ratings) are relative to Master under the same rules.

`python docs/make_baselines.py` writes this page. One table of it comes from
`dominoes-rl tournament {" ".join(BOTS)} --rules PRESET --matches {MATCHES}`.
"""


def section(preset: str) -> str:
    report = tournament(BOTS, rules=preset, matches=MATCHES, workers=os.cpu_count() or 1)
    cells = {
        (each.agent, each.opponent): "{:.1f} ({:.1f} to {:.1f})".format(
            *(100 * rate for rate in (each.win_rate, *each.ci95))
        )
        for each in report.results
    }
    elo = {
        each.agent: "{:.0f} ({:.0f} to {:.0f})".format(each.elo, *each.ci95) if each.elo else "0"
        for each in report.ratings
    }
    rows = [["", *BOTS, "Elo"], ["---"] * (len(BOTS) + 2)]
    rows += [[bot, *(cells.get((bot, other), "") for other in BOTS), elo[bot]] for bot in BOTS]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    return f"## `{preset}`\n\nAn even share is {100 / report.rules.sides:.3g}%.\n\n{table}"


if __name__ == "__main__":
    page = "\n".join([INTRODUCTION, *map(section, PRESETS)])
    Path(__file__).with_name("baselines.md").write_text(page, encoding="utf-8")
