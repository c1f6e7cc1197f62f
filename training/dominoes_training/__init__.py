"""Train, measure and analyse dominoes agents, and play against them in a browser.

Names load on first use, so that importing this package needs neither torch nor a compiled engine.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dominoes_training.advice.advice import advise as advise
    from dominoes_training.advice.reviews import review as review
    from dominoes_training.arena import compare as compare
    from dominoes_training.arena import evaluate as evaluate
    from dominoes_training.arena import tournament as tournament
    from dominoes_training.benchmarking.attacks import exploit as exploit
    from dominoes_training.benchmarking.board import scoreboard as scoreboard
    from dominoes_training.benchmarking.measuring import benchmark as benchmark
    from dominoes_training.solver.best_responses import exploitability as exploitability
    from dominoes_training.solver.solving import solve as solve
    from dominoes_training.trainer.loop import train as train
    from dominoes_training.trainer.policy import MoveScoringPolicy as MoveScoringPolicy
    from dominoes_training.trainer.policy import save_checkpoint as save_checkpoint
    from dominoes_training.trainer.sweeps import sweep as sweep
    from dominoes_training.trainer.vec_env import make_vec_env as make_vec_env

_MODULES = {
    "MoveScoringPolicy": "trainer.policy",
    "advise": "advice.advice",
    "benchmark": "benchmarking.measuring",
    "compare": "arena",
    "evaluate": "arena",
    "exploit": "benchmarking.attacks",
    "exploitability": "solver.best_responses",
    "make_vec_env": "trainer.vec_env",
    "review": "advice.reviews",
    "save_checkpoint": "trainer.policy",
    "scoreboard": "benchmarking.board",
    "solve": "solver.solving",
    "sweep": "trainer.sweeps",
    "tournament": "arena",
    "train": "trainer.loop",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _MODULES[name].startswith("trainer."):
        import_module(f"{__name__}.trainer").require_train_extra(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
