"""Many games at once, in which the caller plays every seat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.entry import step_episodes
from dominoes_env.engine.episode import EPISODE
from dominoes_env.envs.episodes import NO_ACTIONS, EpisodeBatch
from dominoes_env.envs.options import new_episodes
from dominoes_env.envs.threads import share_out
from dominoes_env.jit.dtypes import Array, repeat
from dominoes_env.jit.streams import fresh_seed
from dominoes_env.positions.view import refusal
from dominoes_env.rules import DEFAULT_RULES, RulesSpec


@dataclass(frozen=True)
class BatchStep:
    """What a batch returns: new arrays, with a row for each game.

    Attributes:
        seat: The seat now on turn.
        observation: That seat's vector, of shape (games, `layout.size`).
        action_mask: That seat's legal actions, of shape (games, actions).
        rewards: What the actions just taken paid each seat, of shape (games, players).
        terminated: Whether they ended the episode. The position is then the next episode's first.
        round_ended: Whether they ended a round.
    """

    seat: Array
    observation: Array
    action_mask: Array
    rewards: Array
    terminated: Array
    round_ended: Array


class GameBatch(EpisodeBatch):
    """`size` games in which you play every seat, stepped in one compiled call on `threads` cores.

    `rules` is a preset's name, a `Rules` or a rules file. An `episode` is a "match" or only its
    first "round". `reward` is "win", which pays 1 at the episode's end, or "points", which pays the
    points scored divided by `target_score`. With `skip_forced`, draws, passes and only-moves are
    played for you.

    `reset` and `step` each return a `BatchStep`. Reset with a list of seeds, each game equals the
    AEC environment with its seed step for step. A bad option, or a size that the memory cannot
    hold, is an `InputError`.

    Any use before `reset` raises `ResetNeeded`, and use by two threads at once a `RuntimeError`.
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
        """Begin an episode in every game, and return the first positions as a `BatchStep`.

        `seed` is one number, which is hashed for each game, or a list with one for each. Without
        it, each game's sequence of episodes goes on. A bad seed is an `InputError`.
        """
        with self._exclusive:
            self._reseed(seed, np.ones(self.size, bool))
            return self._advance(NO_ACTIONS)

    def step(self, actions: Any) -> BatchStep:
        """Take one of `actions` in each game, for its seat on turn, and return a `BatchStep`.

        If any is illegal, none is taken, and the `IllegalMove` names its game.
        """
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
