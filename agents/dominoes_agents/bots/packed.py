"""Several agents in the form that the compiled loops take."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np

from dominoes_agents.bots.agent import Agent
from dominoes_agents.bots.features import feature_count
from dominoes_agents.compiled.bots import BOT, turn_number
from dominoes_agents.compiled.network.forward import SCRATCH, network_code
from dominoes_agents.compiled.network.perceptron import pack
from dominoes_env.engine.dtypes import Array
from dominoes_env.engine.streams import derive_keys
from dominoes_env.views import sights_in

CACHE_LINE = 64
_this_thread = threading.local()


def _scratches() -> Array:
    if not hasattr(_this_thread, "scratches"):
        _this_thread.scratches = np.zeros(1, SCRATCH)
    scratches: Array = _this_thread.scratches
    return scratches


class PackedBots:
    """Bot `i` is `agents[i]`. After them come seats of the `extra` kinds, such as a learner's."""

    def __init__(self, agents: Sequence[Agent], *extra: int) -> None:
        self.agents, self._extra = list(agents), extra
        self.bots = np.zeros(len(agents) + len(extra), BOT)
        self.bots["kind"] = [*(agent.kind for agent in agents), *extra]
        parts, start = [np.empty(0, np.float32)], 0
        starts: dict[int, int] = {}  # layers that several bots share are packed once
        for network, agent in zip(self.bots["network"], agents, strict=False):
            if not agent.weights:
                continue
            network["code"] = network_code(agent.weights.network)
            network["first_inputs"] = feature_count(agent.rules)
            for name, layers in agent.weights._asdict().items():
                if layers:
                    if id(layers) not in starts:
                        parts.append(pack(layers))
                        starts[id(layers)], start = start, start + len(parts[-1])
                    widths = [layers[0][0].shape[1], *(len(bias) for _, bias in layers)]
                    network[name]["start"], network[name]["layers"] = (
                        starts[id(layers)],
                        len(layers),
                    )
                    network[name]["widths"][: len(widths)] = widths
        spare = np.empty(start + CACHE_LINE // 4, np.float32)
        aligned = spare[-spare.ctypes.data % CACHE_LINE // 4 :][:start]
        self.weights: Array = np.concatenate(parts, out=aligned)

    def arguments(self) -> tuple[Array, Array, Array]:
        """`bots, weights, scratches` for a kernel. Each thread has its own scratch."""
        return self.bots, self.weights, _scratches()

    def ask(self, rows: Array, states: Array, waiting: Array) -> None:
        """Set the `answer` of the rows numbered in `waiting`, with one call to each agent."""
        tables = states["table"]
        seats = tables["turn"][waiting]
        on_turn = rows["seating"][waiting, seats]
        for index in np.flatnonzero(np.bincount(on_turn)):
            which, their_seats = waiting[on_turn == index], seats[on_turn == index]
            sights = sights_in(states, which, their_seats)
            turn = turn_number(tables["round"][which], tables["length"][which])
            keys = derive_keys(0, derive_keys(0, rows["key"][which]) + turn)
            rows["answer"][which] = self.agents[index].choose(sights, keys)

    def __reduce__(self) -> tuple[Any, ...]:
        return PackedBots, (self.agents, *self._extra)
