"""Training, the arena, the browser table and the command line.

Names load on first use, so that importing this package needs neither torch nor a compiled engine.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dominoes_training.advice.advice import advise
    from dominoes_training.advice.reviews import review
    from dominoes_training.arena import compare, evaluate, tournament
    from dominoes_training.benchmarking.attacks import exploit
    from dominoes_training.benchmarking.board import scoreboard
    from dominoes_training.benchmarking.measuring import benchmark
    from dominoes_training.solver.best_responses import exploitability
    from dominoes_training.solver.solving import solve
    from dominoes_training.trainer.loop import train
    from dominoes_training.trainer.policy import MoveScoringPolicy, save_checkpoint
    from dominoes_training.trainer.sweeps.sweep import sweep
    from dominoes_training.trainer.vec_env import make_vec_env

__all__ = [
    "MoveScoringPolicy",
    "advise",
    "benchmark",
    "compare",
    "evaluate",
    "exploit",
    "exploitability",
    "make_vec_env",
    "review",
    "save_checkpoint",
    "scoreboard",
    "solve",
    "sweep",
    "tournament",
    "train",
]

_TRAIN_EXTRA = ("torch", "sb3_contrib", "tensorboard", "pydantic", "tomli_w")
_HOMES = {
    "advise": "advice.advice",
    "benchmark": "benchmarking.measuring",
    "exploitability": "solver.best_responses",
    "review": "advice.reviews",
    "scoreboard": "benchmarking.board",
    "solve": "solver.solving",
}
_NEED_TORCH = {
    "MoveScoringPolicy": "trainer.policy",
    "exploit": "benchmarking.attacks",
    "make_vec_env": "trainer.vec_env",
    "save_checkpoint": "trainer.policy",
    "sweep": "trainer.sweeps.sweep",
    "train": "trainer.loop",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _NEED_TORCH:
        from dominoes_env.checks.errors import require_extra

        require_extra("train", name, *_TRAIN_EXTRA)
    home = (_HOMES | _NEED_TORCH).get(name, "arena")
    return getattr(import_module(f"{__name__}.{home}"), name)
