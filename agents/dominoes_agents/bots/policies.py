"""Compiled answers about many positions at once: the forced moves, and a network's policy."""

from dominoes_agents.bots.seats import Packed, unpacked
from dominoes_agents.networks.forward import score_plays, softmax
from dominoes_env.engine.table import forced_action
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.kernel import kernel


@kernel
def write_forced(sights: Array, actions: Array) -> None:
    """The action of each seat that has no real choice, else `NO_ACTION`."""
    for i in range(len(sights)):
        actions[i] = forced_action(sights[i].table, sights[i].hand)


@kernel
def write_policy(sights: Array, packed: Packed, chances: Array) -> None:
    """The first bot's policy, over zeroed rows. Each seat must have a tile to play."""
    kinds, weights, scratch = unpacked(packed)
    for i in range(len(sights)):
        sight = sights[i]
        plays = score_plays(kinds[0].network, weights, sight.table, sight.seat, sight.hand, scratch)
        softmax(scratch.scores[:], plays)
        for play in range(plays):
            chances[i, scratch.actions[play]] = scratch.scores[play]
