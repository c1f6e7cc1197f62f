"""Many games at once, in which the caller plays every seat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.dtypes import Array, repeat
from dominoes_env.engine.episode import EPISODE
from dominoes_env.engine.many import step_episodes
from dominoes_env.engine.streams import fresh_seed
from dominoes_env.envs.episode_batch import NO_ACTIONS, EpisodeBatch
from dominoes_env.envs.options import new_episodes
from dominoes_env.envs.threads import share_out
from dominoes_env.refusals import refusal
from dominoes_env.rules import DEFAULT_RULES, RulesSpec


@dataclass(frozen=True)
class BatchStep:
    """New arrays, with a row for each game. The first three are of the position now reached."""

    seat: Array  # (games,) now on turn
    observation: Array  # (games, layout.size) that seat's
    action_mask: Array  # (games, actions)
    rewards: Array  # (games, players) what the actions paid each seat
    terminated: Array  # (games,) the episode ended, and the position is the next one's first
    round_ended: Array  # (games,)


class GameBatch(EpisodeBatch):
    """`size` games, stepped in one compiled call. See docs/environments.md.

    Reset with a list of seeds, each game equals the AEC environment with its seed step for step.
    """

    def __init__(
        self,
        size: int,
        rules: RulesSpec = DEFAULT_RULES,
        episode: str = "match",
        reward: str = "win",
        skip_forced: bool = False,
        threads: int = 1,
    ) -> None:
        super().__init__(size, rules, threads, EPISODE)
        self._records = repeat(new_episodes(self.rules, episode, reward, skip_forced), self.size)
        self._records["seed"] = self._keys(fresh_seed())

    @property
    def _episodes(self) -> Array:
        return self._records

    @property
    def _seats(self) -> Array:
        return self._records["state"]["table"]["turn"]

    def reset(self, seed: int | Sequence[int | None] | None = None) -> BatchStep:
        """Begin an episode in every game. Without `seed`, each game's sequence of them goes on."""
        with self._exclusive:
            self._reseed(seed, np.ones(self.size, bool))
            return self._advance(NO_ACTIONS)

    def step(self, actions: Any) -> BatchStep:
        """Take one action in each game, for its seat on turn. If any is illegal, none is taken."""
        with self._exclusive:
            self._require_reset()
            actions = self._checked(actions)
            if np.count_nonzero(illegal := self._masked_out(actions)):
                index = int(illegal.argmax())
                raise self._naming(index, refusal(self.view(index), int(actions[index])))
            return self._advance(actions)

    def _advance(self, actions: Array) -> BatchStep:
        size, rules = self.size, self.rules
        step = BatchStep(
            seat=np.empty(size, np.int64),
            observation=np.empty((size, self.layout.size), np.float32),
            action_mask=np.zeros((size, rules.num_actions), np.int8),
            rewards=np.zeros((size, rules.players)),
            terminated=np.zeros(size, bool),
            round_ended=np.zeros(size, bool),
        )
        arrays = self._records, actions, NO_DECKS, *vars(step).values()
        self._ready = False
        share_out(lambda start, stop: step_episodes(start, stop, *arrays), size, self.threads)
        self._masks, self._ready = step.action_mask.copy(), True
        return step


batch = GameBatch
