"""Measure how far `advise` and `review` can be trusted.

python -m benchmarks.analyst [errors] [calibration] [house] [holders] [ranking] [speed]
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from itertools import count, islice, pairwise
from pathlib import Path
from statistics import median

import numpy as np
from matplotlib.figure import Figure

import dominoes_env
from benchmarks.house_rules import changes, mixes
from benchmarks.timing import hardware
from dominoes_agents import load
from dominoes_agents.bots.seats import play_on, unpacked
from dominoes_env import PRESETS, Game, Rules, RulesWarning, View
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.play import next_round, play
from dominoes_env.engine.state import NOBODY
from dominoes_env.engine.table import same_side
from dominoes_env.jit.dtypes import repeat
from dominoes_env.jit.kernel import kernel
from dominoes_env.jit.streams import derive
from dominoes_env.positions.view import real_choices
from dominoes_env.records import MatchRecord, RoundRecord
from dominoes_training import advise, review
from dominoes_training.advice.advice import NOISE
from dominoes_training.advice.reviews import agent_losses, judge, recorded_choices
from dominoes_training.arena.intervals import Z95

RULES = "classic-duel"
CALIBRATED = (RULES, "partners", "fives-2p")
BOTS = ("casual", "smart", "master", "learned")
SEEDS, TIMES_THE_BUDGET = 8, 20
ENDINGS = 4  # how often a match is played on from each position of the calibration
HOUSE_RULES, HOUSE_SEED = 12, 3  # how many mixes are drawn, and from which seed
AT_ONCE, TAKEN = 50, 0.02  # matches, and the share of their choices


def positions(rules: str, bot: str) -> Iterator[tuple[Game, int]]:
    """Yield real choices from the bot's matches against itself, each with the move that it made.

    Every choice is as likely to be taken as any other. A fixed number from each match would favour
    short matches, which are those that the leader went on to win.
    """
    agent, rng = load(bot, rules), np.random.default_rng(0)
    games = dominoes_env.batch(AT_ONCE, rules=rules, skip_forced=True)
    for seed in count():
        games.reset(seed=seed)
        playing, found = np.ones(AT_ONCE, bool), []
        while playing.any():
            actions = agent.act_batch(games.views())
            for index in np.flatnonzero(playing & (rng.random(AT_ONCE) < TAKEN)):
                if len(real_choices(games.view(index))) > 1:
                    found.append((games.game(index), int(actions[index])))
            playing &= ~games.step(actions).terminated
        yield from (found[index] for index in rng.permutation(len(found)))


def errors(options: argparse.Namespace) -> None:
    """Check the stated errors against several seeds, and against a far larger budget."""
    budget, large = options.errors_budget, options.errors_budget * TIMES_THE_BUDGET
    sources = [positions(rules, bot) for bot in ("casual", "learned") for rules in PRESETS]
    figures, labelled = {"chance": [], "loss": []}, []
    for number in range(options.errors_positions):
        game, _ = next(sources[number % len(sources)])
        view = game.view(game.turn)
        exact = advise(view, budget=large, seed=SEEDS)
        runs = [advise(view, budget=budget, seed=seed) for seed in range(SEEDS)]
        for move in exact.moves:
            same = [run.candidate(move.action) for run in runs]
            chances = [(each.win_chance, each.stderr) for each in same]
            figures["chance"].append((*np.transpose(chances), move.win_chance, move.stderr))
            # A loss is the same quantity only where the best move is the same.
            if move.loss and all(run.moves[0].action == exact.moves[0].action for run in runs):
                losses = [(each.loss, each.loss_stderr) for each in same]
                figures["loss"].append((*np.transpose(losses), move.loss, move.loss_stderr))
            clear = move.loss > NOISE * move.loss_stderr
            labelled += [(clear, bool(move.label)) for each in same if each.label]
    print(f"\n{options.errors_positions} positions, {budget:,} and {large:,} playouts\n")
    print("| figure | spread / error | within two errors | error / error at the large budget |")
    print("|---|---|---|---|")
    for name, rows in figures.items():
        said, stated, truth, finer = map(np.array, zip(*rows, strict=True))
        varies = (finer > 0) & stated.any(axis=1)
        said, stated, truth, finer = (each[varies] for each in (said, stated, truth, finer))
        typical = np.sqrt((stated**2).mean(axis=1))
        spread = np.sqrt((said.var(axis=1, ddof=1) / typical**2).mean())
        within = (abs(said - truth[:, None]) <= 2 * np.hypot(stated, finer[:, None])).mean()
        low, middle, high = np.percentile(typical / finer, [5, 50, 95])
        print(f"| {name} | {spread:.2f} | {within:.1%} | {middle:.1f} ({low:.1f} to {high:.1f}) |")
    clear, again = np.mean(labelled, axis=0)
    print(
        f"\nOf {len(labelled):,} labels, {clear:.1%} are clear losses and {again:.1%} stay labels."
    )


@kernel
def share_won(states, action, key, seating, no_decks, packed):
    """Return the share of copies won. Each finishes this round and then gets its own deals."""
    won = 0
    for i in range(len(states)):
        state = states[i]
        seat, state.key = state.table.turn, derive(key, i)
        play(state, action)
        play_on(state, seating, 0, unpacked(packed))
        while state.table.winner == NOBODY:
            next_round(state, no_decks)
            play_on(state, seating, 0, unpacked(packed))
        won += same_side(state.table, state.table.winner, seat)
    return won / len(states)


def tenths(rules: str, size: int, budget: int) -> Iterator[tuple[int, float, float, float]]:
    """For each tenth of the chances, yield its size, mean chance, share won and 95% margin."""
    given = np.zeros(4, np.int64), np.zeros((0, 0), np.int8), load("learned", rules).arguments()
    rows = []
    for number, (game, action) in enumerate(islice(positions(rules, "learned"), size)):
        played = advise(game.view(game.turn), budget=budget, seed=number).candidate(action)
        won = share_won(repeat(game._states, ENDINGS), action, number, *given)
        rows.append((played.win_chance, won))
    said, won = np.transpose(rows)
    for tenth in range(10):
        inside = np.minimum(said * 10, 9).astype(int) == tenth
        if (size := int(inside.sum())) > 1:
            reach = Z95 * (won - said)[inside].std(ddof=1) / np.sqrt(size)
            yield size, said[inside].mean(), won[inside].mean(), reach


def calibration(options: argparse.Namespace) -> None:
    size, budget = options.positions, options.calibration_budget
    title = f"learned against itself: {size:,} positions a preset, {budget:,} playouts each"
    print(f"\n{title}\n\n| preset | positions | said, % | won, % | gap, with its 95% interval |")
    print("|---|---|---|---|---|")
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.add_subplot(xlim=(0, 100), ylim=(-6, 6))
    axes.axhspan(-3, 3, color="0.92", label="within three points")
    for rules in CALIBRATED:
        sizes, said, won, reach = np.transpose(list(tenths(rules, size, budget)))
        said, won, reach = 100 * said, 100 * won, 100 * reach
        for row in zip(sizes, said, won, won - said, reach, strict=True):
            cells = "{:,.0f} | {:.1f} | {:.1f} | {:+.1f} ± {:.1f}".format(*row)
            print(f"| {rules} | {cells} |", flush=True)
        shift = CALIBRATED.index(rules) - 1  # so that the bars do not hide each other
        axes.errorbar(said + shift, won - said, reach, fmt="o", markersize=4, label=rules)
    axes.set(
        xlabel="chance given to the move played, %", ylabel="won less given, with 95% interval"
    )
    axes.set_title(title, fontsize="medium")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(options.plot, dpi=120)


def openings(rules: Rules, matches: int) -> Iterator[View]:
    """Yield the opener's view of every round, from matches of `learned:1` against itself."""
    agent = load("learned:1", rules)
    for seed in range(matches):
        game = Game(rules, seed=seed)
        while game.winner is None:
            if not (view := game.view(game.turn)).history:
                yield view
            game.step(agent.act(view))


def true_chance(view: View, action: int, deals: int) -> float:
    """Return the share of matches won after `action`, if `learned:1` plays on for all seats.

    All deals that fit `view` are taken to be equally likely, as they are at a round's opening.
    """
    states = np.concatenate([game._states for game in view.sample_games(deals, seed=1)])
    bot = load("learned:1", view.rules).arguments()
    return share_won(states, action, 1, np.zeros(4, np.int64), NO_DECKS, bot)


def house(options: argparse.Namespace) -> None:
    """Print the share won less the chance given, on `small` and on random house rules."""
    size, deals, rng = options.house_positions, options.house_deals, np.random.default_rng(0)
    print(f"\n{size} openings of a round for each set of rules, each finished {deals:,} times\n")
    print("| mean gap | widest gap | rules |\n|---|---|---|")
    warnings.simplefilter("ignore", RulesWarning)
    for rules in (Rules.resolve("small"), *islice(mixes(HOUSE_SEED), HOUSE_RULES)):
        views, gaps = list(openings(rules, size)), []
        for index in rng.choice(len(views), size, replace=False):
            best = advise(views[index], budget=5000).moves[0]
            gaps.append(100 * abs(true_chance(views[index], best.action, deals) - best.win_chance))
        print(f"| {np.mean(gaps):.1f} | {max(gaps):.1f} | {changes(rules)} |", flush=True)


def holders(options: argparse.Namespace) -> None:
    """Print how often a seat held a tile minus the chance given, in percentage points."""
    limits = [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1]
    ranges = " | ".join(f"{low:.0%} to {high:.0%}" for low, high in pairwise(limits))
    print(f"\n| other seats | {ranges} | least chance of a held tile |\n{'|---' * 8}|")
    for bot in ("casual", "master", "learned"):
        rows = []
        for rules in (*CALIBRATED, "cuban"):
            for game, _ in islice(positions(rules, bot), options.holders_positions):
                for seat, tiles in advise(game.view(game.turn), budget=3000).holders.items():
                    rows += [(chance, tile in game.hands[seat]) for tile, chance in tiles.items()]
        said, held = np.transpose(rows)
        gaps = [(held - said)[(low < said) & (said < high)] for low, high in pairwise(limits)]
        cells = " | ".join(f"{100 * each.mean():+.1f}" for each in gaps)
        print(f"| {bot} | {cells} | {said[held > 0].min():.1%} |", flush=True)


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
    """Print each bot's mean loss against itself, as mistakes cost little in a lopsided match."""
    print(
        f"\n{options.duels:,} duels of each bot with itself, {options.budget:,} playouts a choice\n"
    )
    print("| bot | choices | mean loss, in points | 95% interval |\n|---|---|---|---|")
    for name in BOTS:
        moves = []
        for number in range(options.duels):
            record = duel((name, name), number)
            moves += [judge(each, options.budget)[0] for each in recorded_choices(record, number)]
        [loss] = agent_losses(moves)
        limits = " to ".join(f"{100 * limit:.2f}" for limit in loss.ci95 or ()) or "-"
        print(f"| {name} | {loss.choices:,} | {100 * loss.mean_loss:.2f} | {limits} |", flush=True)


def speed(options: argparse.Namespace) -> None:
    """Print seconds of processor time at the default budgets, once the engine is loaded."""
    records = [duel(("learned", "master"), seed) for seed in range(options.timings)]
    views = [each.view for record in records for each in list(recorded_choices(record))[::20]]
    games = (game for rules in PRESETS for game, _ in islice(positions(rules, "master"), 2))
    others = [game.view(game.turn) for game in games]
    review(records[0], budget=100)
    print()
    for name, work, cases in [
        ("advice in a duel", advise, views),
        ("advice on any preset", advise, others),
        ("a duel's review", review, records),
    ]:
        seconds = []
        for case in cases:
            start = time.process_time()
            work(case)
            seconds.append(time.process_time() - start)
        print(
            f"{name}: median {median(seconds):.2f} s, slowest {max(seconds):.2f} s of {len(cases)}"
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (errors, calibration, house, holders, ranking, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(parts)}; by default all")
    add("--errors-positions", type=int, default=200, help="over all presets")
    add("--errors-budget", type=int, default=2000, help="playouts for each of those")
    add("--positions", type=int, default=12_000, help="of each preset, for the calibration")
    add("--calibration-budget", type=int, default=200, help="playouts for each of those")
    add("--house-positions", type=int, default=6, help="of each set of house rules")
    add("--house-deals", type=int, default=3000, help="for each of those")
    add("--plot", type=Path, default=Path("docs/images/calibration.png"))
    add("--holders-positions", type=int, default=60, help="of each preset and bot")
    add("--duels", type=int, default=8, help="of each bot, for the ranking")
    add("--budget", type=int, default=300, help="playouts for each choice of those")
    add("--timings", type=int, default=3, help="duels to time")
    given = parser.parse_args()
    if set(given.parts) - set(parts):
        parser.error(f"choose the parts from {', '.join(parts)}")
    print(hardware())
    for name in given.parts or parts:
        parts[name](given)
