"""How far `advise` and `review` can be trusted: calibration, the ranking of bots, and speed.

python -m benchmarks.analyst [calibration] [ranking] [speed]
"""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import numpy as np
from matplotlib.figure import Figure

import dominoes_env
from benchmarks.timing import hardware
from dominoes_agents import load
from dominoes_env import Game
from dominoes_env.positions.view import real_choices
from dominoes_env.records import MatchRecord, RoundRecord
from dominoes_training import advise, review
from dominoes_training.analysis.judging import dilemmas, judge
from dominoes_training.analysis.reviews import agent_losses
from dominoes_training.arena.statistics.intervals import Z95

RULES = "classic-duel"
BOTS = ("casual", "smart", "master", "learned")
PARTS = ("calibration", "ranking", "speed")
CHOICES_IN_A_DUEL = 90  # roughly
AT_ONCE = 500

Prediction = tuple[int, float, bool]  # the match, the chance of the move played, and whether it won
Tenth = tuple[int, int, float, float, float]  # its number, positions, said, won, 95% reach


def predictions(matches: int, positions: float, budget: int) -> Iterator[Prediction]:
    """From matches of `learned` against itself, each on deals of its own.

    Every choice is as likely to be taken as any other. A fixed number from each match would favour
    short matches, which are those that the leader went on to win.
    """
    agent, rng = load("learned", RULES), np.random.default_rng(0)
    for first in range(0, matches, AT_ONCE):
        size = min(AT_ONCE, matches - first)
        games = dominoes_env.batch(size, rules=RULES, episode="match", skip_forced=True)
        games.reset(seed=list(range(first, first + size)))
        playing, said = np.ones(size, bool), [[] for _ in range(size)]
        while playing.any():
            actions = agent.act_batch(games.views())
            for index in np.flatnonzero(
                playing & (rng.random(size) < positions / CHOICES_IN_A_DUEL)
            ):
                view = games.view(index)
                if len(real_choices(view)) > 1:
                    played = advise(view, budget=budget).candidate(int(actions[index]))
                    said[index].append((view.seat, played.win_chance))
            step = games.step(actions)
            for index in np.flatnonzero(playing & step.terminated):
                playing[index] = False
                for seat, chance in said[index]:
                    yield first + index, chance, step.rewards[index, seat] > 0


def tenths(found: Sequence[Prediction]) -> Iterator[Tenth]:
    """The positions of one match share its result, so the interval is across matches."""
    match, said, won = np.array(found, float).T
    for tenth in range(10):
        inside = np.minimum(said * 10, 9).astype(int) == tenth
        if size := int(inside.sum()):
            gaps = (won - said)[inside]
            by_match = np.bincount(match[inside].astype(int), gaps - gaps.mean())
            reach = Z95 * np.sqrt((by_match**2).sum()) / size
            yield tenth, size, said[inside].mean(), won[inside].mean(), reach


def calibration(options: argparse.Namespace) -> None:
    budget = options.calibration_budget
    rows = list(tenths(list(predictions(options.matches, options.positions, budget))))
    title = f"learned against itself: {options.matches:,} duels, {budget:,} playouts a position"
    print(f"\n{title}\n\n| tenth | positions | said, % | won, % | gap, with its 95% interval |")
    print("|---|---|---|---|---|")
    for tenth, size, said, won, reach in rows:
        figures = f"{100 * said:.1f} | {100 * won:.1f} | {100 * (won - said):+.1f}"
        print(f"| {10 * tenth} to {10 * tenth + 10}% | {size:,} | {figures} ± {100 * reach:.1f} |")

    _, _, said, won, reach = 100 * np.array(rows).T
    figure = Figure(figsize=(5.5, 5), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 100), ylim=(0, 100))
    axes.fill_between([0, 100], [-3, 97], [3, 103], color="0.88", label="within three points")
    axes.errorbar(
        said, won, reach, fmt="o", markersize=4, label="each tenth, with its 95% interval"
    )
    axes.set(xlabel="chance given to the move played, %", ylabel="matches then won, %")
    axes.set_title(title, fontsize="medium")
    axes.grid(alpha=0.3)
    axes.legend(loc="upper left")
    figure.savefig(options.plot, dpi=120)


def duel(names: tuple[str, str], seed: int) -> MatchRecord:
    game = Game(RULES, seed=seed)
    agents, rounds = [load(name, RULES, seed) for name in names], []
    while game.winner is None:
        deal, result = game.deal, None
        while result is None:
            result = game.step(agents[game.turn].act(game.view(game.turn)))
        rounds.append(RoundRecord(deal, tuple(action for _, action in result.history)))
    return MatchRecord(game.rules, names, tuple(rounds))


def ranking(options: argparse.Namespace) -> None:
    """Each bot plays itself on the same deals. In a lopsided match, mistakes would cost little."""
    print(
        f"\n{options.duels:,} duels of each bot with itself, {options.budget:,} playouts a choice\n"
    )
    print("| bot | choices | mean loss, in points | 95% interval |\n|---|---|---|---|")
    for name in BOTS:
        moves = []
        for number in range(options.duels):
            record = duel((name, name), number)
            moves += [judge(each, options.budget)[0] for each in dilemmas(record, number)]
        [loss] = agent_losses(moves)
        limits = " to ".join(f"{100 * limit:.2f}" for limit in loss.ci95 or ()) or "-"
        print(f"| {name} | {loss.choices:,} | {100 * loss.mean_loss:.2f} | {limits} |", flush=True)


def speed(options: argparse.Namespace) -> None:
    """In seconds of processor time, at the default budgets, once the engine is loaded."""
    records = [duel(("learned", "master"), seed) for seed in range(options.timings)]
    views = [each.view for record in records for each in list(dilemmas(record))[::20]]
    advise(views[0])
    print()
    for name, work, cases in [("one advice", advise, views), ("one review", review, records)]:
        seconds = []
        for case in cases:
            start = time.process_time()
            work(case)
            seconds.append(time.process_time() - start)
        print(
            f"{name}: median {median(seconds):.2f} s, slowest {max(seconds):.2f} s of {len(cases)}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all")
    add("--matches", type=int, default=10_000, help="for the calibration")
    add("--positions", type=float, default=4, help="sampled from each of those, roughly")
    add("--calibration-budget", type=int, default=200, help="playouts for each of those")
    add("--plot", type=Path, default=Path("docs/images/calibration.png"))
    add("--duels", type=int, default=200, help="of each bot, for the ranking")
    add("--budget", type=int, default=300, help="playouts for each choice of those")
    add("--timings", type=int, default=5, help="duels to time")
    given = parser.parse_args()
    if set(given.parts) - set(PARTS):
        parser.error(f"choose the parts from {', '.join(PARTS)}")
    print(hardware())
    for part in (calibration, ranking, speed):
        if part.__name__ in (given.parts or PARTS):
            part(given)
