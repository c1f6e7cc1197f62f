"""How each checkpoint of a run is scored, so that the best can be chosen."""

from dominoes_agents import Agent
from dominoes_agents.bots.builtin import NetworkBot
from dominoes_agents.networks.checkpoint import Checkpoint, is_sound
from dominoes_env import InputError
from dominoes_env.checks.errors import naming
from dominoes_env.jit.streams import Stream, derive_key
from dominoes_training import arena
from dominoes_training.solver.best_responses import exploitability, require_exact
from dominoes_training.trainer.config import Config


def require_selectable(config: Config) -> None:
    """Refuse to choose by an exploitability that would only be an estimate."""
    if config.selection.by == "exploitability":
        with naming('selection.by = "exploitability" needs a game where it is exact, like small'):
            require_exact(config.mix[0])


def score(
    checkpoint: Checkpoint, yardstick: Agent, config: Config
) -> tuple[arena.Result, float | None]:
    """Its matches against `yardstick`, and its exploitability if the run chooses by that.

    Every checkpoint plays the same deals, which neither training nor `evaluate` uses.
    """
    if not all(map(is_sound, checkpoint.weights.tensors())):
        raise InputError("Training diverged: the weights blew up. Lower the learning_rate.")
    rules, selection = checkpoint.rules, config.selection
    bot = NetworkBot("checkpoint", rules, checkpoint.weights)
    seed = derive_key(config.seed, Stream.SELECTION) % 2**64
    report = arena.evaluate(bot, yardstick, rules=rules, matches=selection.matches, seed=seed)
    exact = exploitability(bot, rules=rules).points if selection.by == "exploitability" else None
    return report.results[0], exact
