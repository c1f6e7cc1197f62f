"""How `learned` does against Master on seeded mixes of common house rules."""

import argparse
import random
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from dominoes_env import PRESETS, InputError, Rules, RulesWarning
from dominoes_training import evaluate
from dominoes_training.trainer.config import read_config

MIXES, MATCHES, SEED = 100, 600, 2
RECIPES = Path(__file__).parents[1] / "configs/weights"


def any_mix(rng: random.Random) -> Rules:
    """Each choice is one that rule books list. It may raise for a mix that cannot be played."""
    players, nine, fives = rng.choice([2, 2, 3, 4, 4]), rng.random() < 0.2, rng.random() < 0.4
    draw = rng.random() < 0.65
    return Rules(
        players=players,
        teams=players == 4 and rng.random() < 0.6,
        max_pip=9 if nine else 6,
        hand_size=rng.choice([7, 9, 10] if nine else [5, 6, 7]),
        draw=draw,
        draw_limit=rng.choice([0, 0, 1, 3]) * draw,
        reserve=rng.choice([0, 0, 2]) * draw,
        opening=rng.choice(["highest-double", "winner", "rotate"]),
        blocked_score=rng.choice(["difference", "rivals"]),
        blocked_tie=rng.choice(["fewer-tiles", "no-score"]),
        scoring="fives" if fives else "rounds",
        spinner=rng.random() < (0.7 if fives else 0.1),
        target_score=rng.choice([150, 200, 250] if fives else [100, 150, 200]),
        capicua=rng.choice([0, 0, 0, 25]) * (not fives),
    )


def mixes(seed: int) -> Iterator[Rules]:
    """Endless, and none that any shipped weights were trained on."""
    rng = random.Random(seed)
    seen = {*PRESETS.values(), *(each for f in RECIPES.iterdir() for each in read_config(f).mix)}
    while True:
        try:
            rules = any_mix(rng)
        except InputError:
            continue
        if rules not in seen:
            seen.add(rules)
            yield rules


def changes(rules: Rules) -> dict[str, object]:
    """Return the fields in which `rules` differ from the defaults."""
    return {key: value for key, value in vars(rules).items() if value != vars(Rules())[key]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("agent", nargs="?", default="learned")
    parser.add_argument("--seed", type=int, default=SEED)
    options, verdicts = parser.parse_args(), Counter[str]()
    warnings.simplefilter("ignore", RulesWarning)
    for _, rules in zip(range(MIXES), mixes(options.seed), strict=False):
        [result] = evaluate(options.agent, rules=rules, matches=MATCHES, seed=options.seed).results
        (low, high), even = result.ci95, 1 / rules.sides
        verdict = "ahead" if low > even else "behind" if high < even else "level"
        verdicts[verdict] += 1
        print(f"{verdict:6} {result.win_rate:5.1%} (even {even:.0%}) {changes(rules)}", flush=True)
    print(", ".join(f"{verdict}: {verdicts[verdict]}" for verdict in ("ahead", "level", "behind")))
