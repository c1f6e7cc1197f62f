"""What each ingredient of the `strong` recipe is worth, at an equal number of steps."""

import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any
from unittest import mock

import torch

from dominoes_agents.networks import modules
from dominoes_training import evaluate, train

STEPS = 500_000
SEED = 1


def without_the_reader() -> AbstractContextManager[Any]:
    """It stays as it began, near zero, so the chances are those that the rules alone give."""

    def no_loss(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        return 0 * logits.sum()

    return mock.patch.object(torch.nn.functional, "binary_cross_entropy_with_logits", no_loss)


def with_adam() -> AbstractContextManager[Any]:
    return mock.patch.object(modules, "Soap", torch.optim.Adam)


VARIANTS: dict[str, tuple[dict[str, Any], Callable[[], AbstractContextManager[Any]]]] = {
    "the recipe": ({}, nullcontext),
    "the reader left untrained": ({}, without_the_reader),
    "Adam in place of SOAP": ({}, with_adam),
    "against Master alone": ({"opponents": "master"}, nullcontext),
    "the move scorer": ({"network": "move-scorer"}, nullcontext),
    "the move scorer, by PPO": ({"network": "move-scorer", "method": "ppo"}, nullcontext),
}

if __name__ == "__main__":
    print("| variant | against Master | against `learned:1` | seconds |\n|---|---|---|---|")
    for name, (changes, patch) in VARIANTS.items():
        settings = {"steps": STEPS, "seed": SEED, "selection.matches": 2} | changes
        with tempfile.TemporaryDirectory() as folder, patch():
            train("strong", out=f"{folder}/compiling", overrides=settings | {"steps": 1})
            start = time.process_time()
            run = train("strong", out=f"{folder}/run", overrides=settings)
            seconds = time.process_time() - start
            last = max((run.path / "checkpoints").iterdir())
            report = evaluate(last, ["master", "learned:1"], matches=10_000, seed=SEED)
        rates = " | ".join(f"{100 * each.win_rate:.1f}" for each in report.results)
        print(f"| {name} | {rates} | {seconds:.0f} |", flush=True)
