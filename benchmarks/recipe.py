"""What each ingredient of the training recipe is worth, at an equal number of steps."""

import tempfile
from typing import Any

from dominoes_training import evaluate, train

STEPS = 1_000_000
SEEDS = (1, 2)
VARIANTS: dict[str, dict[str, Any]] = {
    "the recipe": {},
    "PPO in place of rollouts": {"method": "ppo"},
    "against Master alone": {"opponents": "master"},
    "against itself and its past alone": {"opponents": {"self": 1, "past": 1}},
    "no hidden layers": {"hidden": []},
    "a constant learning rate": {"rollouts.learning_rate": 1e-2},
}

if __name__ == "__main__":
    for method in ("rollouts", "ppo"):  # so that no row's seconds include compiling
        with tempfile.TemporaryDirectory() as folder:
            train("learned", out=folder, overrides={"steps": 1, "method": method})
    print("| variant | against Master | against `learned` | seconds |\n|---|---|---|---|")
    for name, changes in VARIANTS.items():
        rows = []
        for seed in SEEDS:
            settings = {"steps": STEPS, "seed": seed, "selection.matches": 2} | changes
            with tempfile.TemporaryDirectory() as folder:
                run = train("learned", out=folder, overrides=settings)
                last = max((run.path / "checkpoints").iterdir())
                report = evaluate(last, ["master", "learned"], matches=20_000, seed=seed)
            rows.append([100 * each.win_rate for each in report.results])
            rows[-1].append(run.history[-1].seconds)
        means = (f"{sum(column) / len(SEEDS):.1f}" for column in zip(*rows, strict=True))
        print("|", " | ".join([name, *means]), "|", flush=True)
