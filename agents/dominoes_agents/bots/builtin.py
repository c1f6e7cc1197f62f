"""The scripted and network bots, and the packing of agents into arrays for the compiled loops."""

import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from dominoes_agents.bots import seats
from dominoes_agents.bots.agent import Agent, Description
from dominoes_agents.bots.seats import BOT, Packed, choose_each, turn_number, write_policy
from dominoes_agents.networks import NETWORKS
from dominoes_agents.networks.forward import MAX_INPUTS, SCRATCH, pack
from dominoes_agents.networks.kind import Weights, forward_code
from dominoes_env import DRAW, Rules, Views, decode_play
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.streams import derive_keys
from dominoes_env.layout import legal_masks
from dominoes_env.views import all_sights, sights_in

SCRIPTED = {"casual": seats.CASUAL, "smart": seats.SMART, "master": seats.MASTER}
CACHE_LINE = 64
_this_thread = threading.local()


def _scratches() -> Array:
    """Return this thread's working memory, which is large enough for any kind of network."""
    if not hasattr(_this_thread, "scratches"):
        room = np.zeros(max(kind.scratch.itemsize for kind in NETWORKS.values()), np.uint8)
        _this_thread.scratches = room[: SCRATCH.itemsize].view(SCRATCH)
    scratches: Array = _this_thread.scratches
    return scratches


class PackedBots:
    """Agents as arrays for kernels. After them come bots of the `extra` kinds, as for a learner."""

    def __init__(self, agents: Sequence[Agent], *extra: int) -> None:
        self.agents, self._extra = list(agents), extra
        self.bots = np.zeros(len(agents) + len(extra), BOT)
        self.bots["kind"] = [*(agent.kind for agent in agents), *extra]
        parts, start = [np.empty(0, np.float32)], 0
        starts: dict[int, int] = {}  # layers that several bots share are packed once
        for network, agent in zip(self.bots["network"], agents, strict=False):
            if not agent.weights:
                continue
            kind = NETWORKS[agent.weights.network]
            network["code"], network["has_value"] = forward_code(kind), kind.has_value
            for index, layers in enumerate(agent.weights.parts.values()):
                if id(layers) not in starts:
                    parts.append(pack(layers))
                    starts[id(layers)], start = start, start + len(parts[-1])
                widths = [layers[0][0].shape[1], *(len(bias) for _, bias in layers)]
                assert widths[0] <= MAX_INPUTS
                part = network["parts"][index]
                part["start"], part["layers"] = starts[id(layers)], len(layers)
                part["widths"][: len(widths)] = widths
        spare = np.empty(start + CACHE_LINE // 4, np.float32)
        aligned = spare[-spare.ctypes.data % CACHE_LINE // 4 :][:start]
        self.weights: Array = np.concatenate(parts, out=aligned)

    def arguments(self) -> Packed:
        """Return the arrays to pass to a kernel, with this thread's own working memory."""
        return self.bots, self.weights, _scratches()

    def ask(self, rows: Array, states: Array, waiting: Array, *, forgiving: bool = False) -> None:
        """Set the `answer` of the rows numbered in `waiting`, with one call to each agent.

        With `forgiving`, an illegal move is answered as `NO_ACTION`, and raises no error.
        """
        tables = states["table"]
        movers = tables["turn"][waiting]
        on_turn = rows["seating"][waiting, movers]
        for index in np.flatnonzero(np.bincount(on_turn)):
            which, their_seats = waiting[on_turn == index], movers[on_turn == index]
            agent, keys = self.agents[index], turn_keys(rows, states, which)
            views = Views(agent.rules, sights_in(states, which, their_seats))
            rows["answer"][which] = agent.choose_moves(views, keys, forgiving)

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedBots, (self.agents, *self._extra)


def turn_keys(rows: Array, states: Array, which: Array) -> Array:
    """Return the random key of the current turn in each of the rows numbered in `which`."""
    tables = states["table"]
    turn = turn_number(tables["round"][which], tables["length"][which])
    return derive_keys(0, derive_keys(0, rows["key"][which]) + turn)


class CompiledBot(Agent):
    """An agent whose moves come from a kernel."""

    _packed: PackedBots | None = None

    def arguments(self) -> Packed:
        self._packed = self._packed or PackedBots([self])
        return self._packed.arguments()

    def choose_moves(self, views: Views, keys: Array, forgiving: bool = False) -> Array:
        actions = np.empty(len(views), np.int64)
        choose_each(all_sights(views), keys, self.arguments(), actions)
        return actions

    def __getstate__(self) -> dict[str, object]:
        return self.__dict__ | {"_packed": None}


@cache
def _same_tile(actions: int) -> Array:
    """Return a square matrix with 1 where two action ids are equal or play the same tile."""
    tiles = [decode_play(action)[0] if action > DRAW else action for action in range(actions)]
    return np.array([[one == other for one in tiles] for other in tiles], float)


class ScriptedBot(CompiledBot):
    """One of the bots Casual, Smart and Master, which scripted.py defines."""

    about = Description(thread_safe=True, any_rules=True)

    def __init__(self, name: str, rules: Rules, *, seed: int = 0) -> None:
        super().__init__(name, rules, seed=seed)
        self.kind = SCRIPTED[name]
        self.has_policy = self.kind == seats.CASUAL

    def policy(self, views: Views) -> Array:
        """Return the policy of Casual, which picks first a tile and then an end for it."""
        masks = legal_masks(all_sights(views), views.rules).astype(float)
        shares = masks / np.maximum(masks @ _same_tile(masks.shape[1]), 1)
        return np.asarray(shares / shares.sum(1, keepdims=True))


class NetworkBot(CompiledBot):
    """An agent that plays its network's best move or, with `sample`, draws one from it."""

    about = Description(sampling="greedy", thread_safe=True)
    weights: Weights
    has_policy = True

    def __init__(
        self,
        name: str,
        rules: Rules,
        weights: Weights,
        about: Description | None = None,
        seed: int = 0,
        sample: bool | None = None,
    ) -> None:
        super().__init__(name, rules, about, seed, sample)
        self.kind = seats.SAMPLING if self.samples else seats.GREEDY
        self.weights = weights

    def policy(self, views: Views) -> Array:
        chances = np.zeros((len(views), self.rules.num_actions))
        write_policy(all_sights(views), self.arguments(), chances)
        return chances
