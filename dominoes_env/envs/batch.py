"""Step many games at once. `EpisodeBatch` is shared with the one-learner environments."""

import os
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from gymnasium.error import ResetNeeded

from dominoes_env.actions import as_action
from dominoes_env.checks.errors import InputError, MalformedAction
from dominoes_env.checks.memory import require_memory
from dominoes_env.checks.values import MAX_SEED, whole
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.entry import step_episodes, write_hidden
from dominoes_env.engine.episode import EPISODE
from dominoes_env.envs.options import new_episodes
from dominoes_env.game import Game, View, snapshot
from dominoes_env.jit.dtypes import Array, OwnsArrays, repeat
from dominoes_env.jit.streams import Stream, as_key, derive_key, derive_keys, fresh_seed
from dominoes_env.layout import Layout, encoder
from dominoes_env.positions.view import refusal
from dominoes_env.rules import DEFAULT_RULES, Rules, RulesSpec
from dominoes_env.views import Views, histories, sights_in

MAX_THREADS = 256
NO_ACTIONS = np.empty(0, np.int64)
T = TypeVar("T")


@cache
def _thread_pool(process: int) -> ThreadPoolExecutor:
    """Return a process's thread pool. A forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "dominoes")


def share_out(work: Callable[[int, int], T], rows: int, threads: int) -> list[T]:
    """Split the rows evenly, and call `work(start, stop)` on each part in a thread of its own."""
    if threads == 1:
        return [work(0, rows)]
    first, *others = pairwise(rows * part // threads for part in range(threads + 1))
    futures = [_thread_pool(os.getpid()).submit(work, *bounds) for bounds in others]
    try:
        return [work(*first), *(future.result() for future in futures)]
    finally:
        wait(futures)


class Exclusive:
    """Refuse a second thread, since compiled code could crash on half-written records."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        if not self._lock.acquire(blocking=False):
            raise RuntimeError(
                "Another thread is using this environment. Give each thread its own, or pass "
                "threads= to step one batch on several cores."
            )

    def __exit__(self, *error: object) -> None:
        self._lock.release()

    def __reduce__(self) -> tuple[Any, ...]:
        return Exclusive, ()


class EpisodeBatch(OwnsArrays, ABC):
    """Seed, check and inspect a batch of games. The caller sees each game from one seat."""

    _ROW = "Game"  # what a message calls one of them

    def __init__(
        self, size: int, rules: RulesSpec, encoding: str, threads: int, record: np.dtype[Any]
    ) -> None:
        self.rules = Rules.resolve(rules)
        self.layout = Layout(self.rules, encoding)
        listed = self.layout.num_actions if self.layout.encoding == "moves" else 0
        self.size = whole("The number of games", size, 1, 2**40)
        self.threads = min(whole("threads", threads, 1, MAX_THREADS), self.size)
        # A game needs its record and five observations: current, previous, final and two bounds.
        each = record.itemsize + 5 * 4 * self.layout.size + 5 * self.layout.num_actions
        require_memory(self.size, each + 8 * listed, "games")
        self._exclusive, self._ready = Exclusive(), False
        self._masks = np.zeros((self.size, self.layout.num_actions), np.int8)  # as last returned
        self._row_starts = np.arange(self.size) * self.layout.num_actions
        # Under the moves encoding, this has the plain id of each action that the masks allow.
        self._listed = np.zeros((self.size, listed), np.int64)

    @property
    @abstractmethod
    def _episodes(self) -> Array: ...

    @property
    @abstractmethod
    def _seats(self) -> Array: ...

    def game(self, index: int) -> Game:
        """Return a copy of game `index`, with every hand. A bad index is an `InputError`."""
        index = whole("index", index, 0, self.size - 1)
        with self._locked_states() as states:
            return snapshot(self.rules, states[index : index + 1])

    def view(self, index: int) -> View:
        """Return what the caller's seat in game `index` may know. Errors are as for `game`."""
        return self.game(index).view(self._seats[index])

    def views(self) -> Views:
        """Return the `view` of every game in the batch's encoding, as an agent takes them."""
        with self._locked_states() as states:
            sights = sights_in(states, np.arange(self.size), self._seats)
        return Views(self.rules, sights, self.layout.encoding)

    def history(self) -> Array:
        """Return this round's action ids, padded with -1 to (games, `rules.longest_round`)."""
        with self._locked_states() as states:
            return histories(states["table"], self.rules, of_seats=False)

    def history_seats(self) -> Array:
        """Return the seat that took each action of `history()`, padded alike."""
        with self._locked_states() as states:
            return histories(states["table"], self.rules, of_seats=True)

    def hidden(self) -> Array:
        """Return the hidden tiles for critics: zeros and ones of shape (games, players * tiles).

        A row has the other hands in turn order, and then the boneyard's tiles.
        """
        out = np.empty((self.size, self.rules.players, len(self.rules.tiles)), np.float32)
        with self._locked_states() as states:
            write_hidden(states, self._seats, out)
        return out.reshape(self.size, -1)

    @contextmanager
    def _locked_states(self) -> Iterator[Array]:
        with self._exclusive:
            self._require_reset()
            yield self._episodes["state"]

    def _reseed(self, seed: Any, which: Array) -> None:
        """Restart the sequence of episodes in the marked rows, except where the seed is None."""
        if seed is not None:
            keys, episodes = self._keys(seed), self._episodes
            which = which & np.not_equal(seed, None)  # type: ignore[call-overload]
            episodes["seed"][which], episodes["number"][which] = keys[which], 0

    def _checked(self, actions: Any) -> Array:
        limit = self.layout.num_actions
        array = actions if isinstance(actions, list | tuple) else np.asarray(actions)
        shape = (len(array),) if isinstance(array, list | tuple) else array.shape
        if shape != (self.size,):
            raise MalformedAction(f"Expected {self.size} actions, not shape {shape}.")
        if isinstance(array, np.ndarray):
            if array.dtype.kind not in "iu":
                raise MalformedAction(f"Actions are integer ids, not {array.dtype} values.")
            ids = np.array(array, np.int64)
            if np.maximum.reduce(ids.view(np.uint64)) < limit:  # as unsigned, negative ids are huge
                return ids
        for index, action in enumerate(array):  # one by one, as NumPy would turn True into 1
            try:
                as_action(action, limit)
            except MalformedAction as error:
                raise self._naming(index, error) from None
        return np.array(array, np.int64)

    def _masked_out(self, actions: Array) -> Array:
        """Mark the illegal actions by the saved masks. Asking the games adds a tenth to a step."""
        return np.logical_not(self._masks.take(self._row_starts + actions))

    def _plain(self, actions: Array) -> Array:
        return self._listed.take(self._row_starts + actions) if self._listed.size else actions

    def _refusal(self, actions: Array, illegal: Array) -> InputError:
        index = int(illegal.argmax())
        error = refusal(self.view(index), int(actions[index]), self.layout.encoding)
        return self._naming(index, error)

    def _naming(self, index: int, error: InputError) -> InputError:
        return type(error)(f"{self._ROW} {index}: {error}" if self.size > 1 else error)

    def _keys(self, seed: Any) -> Array:
        """Return a key for each row. One seed is hashed, and a list of seeds is used as it is."""
        if not isinstance(seed, list | tuple | range) and not getattr(seed, "ndim", 0):
            root = derive_key(whole("seed", seed, 0, MAX_SEED), Stream.BATCH)
            return derive_keys(root, np.arange(self.size))
        if len(seed) != self.size:
            raise InputError(f"Expected one seed or {self.size}, not {len(seed)}.")
        seeds = (0 if each is None else whole("seed", each, 0, MAX_SEED) for each in seed)
        return np.array([as_key(each) for each in seeds], np.int64)

    def _require_reset(self) -> None:
        if not self._ready:
            raise ResetNeeded("Call reset() first, and again after a step that was cut short.")


@dataclass(frozen=True)
class BatchStep:
    """A batch returns these new arrays, which have a row for each game.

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
    """Step `size` games in one compiled call on `threads` cores. You play every seat.

    `rules` is a preset's name, a `Rules` or a rules file. An `episode` is a "match" or only its
    first "round". `reward` is "win", which pays 1 at the episode's end, or "points", which pays the
    points scored divided by `target_score`. With `skip_forced`, draws, passes and only-moves are
    played for you. `encoding` is "plain" or "moves", which `Layout` describes.

    `reset` and `step` each return a `BatchStep`. Reset with a list of seeds, each game equals the
    AEC environment with its seed step for step. A bad option, or a size that the memory cannot
    hold, is an `InputError`.

    Any use before `reset` raises `ResetNeeded`, and use by two threads at once a `RuntimeError`.
    """

    def __init__(
        self,
        size: int,
        rules: "RulesSpec" = DEFAULT_RULES,
        episode: str = "match",
        reward: str = "win",
        skip_forced: bool = False,
        threads: int = 1,
        encoding: str = "plain",
    ) -> None:
        super().__init__(size, rules, encoding, threads, EPISODE)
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
                raise self._refusal(actions, illegal)
            return self._advance(self._plain(actions))

    def _advance(self, actions: Array) -> BatchStep:
        size, rules = self.size, self.rules
        step = BatchStep(
            seat=np.empty(size, np.int64),
            observation=np.empty((size, self.layout.size), np.float32),
            action_mask=np.zeros((size, self.layout.num_actions), np.int8),
            rewards=np.zeros((size, rules.players)),
            terminated=np.zeros(size, bool),
            round_ended=np.zeros(size, bool),
        )
        setting = self._records, actions, NO_DECKS, encoder(self.layout.encoding), self._listed
        arrays: tuple[Any, ...] = *setting, *vars(step).values()
        self._ready = False
        share_out(lambda start, stop: step_episodes(start, stop, *arrays), size, self.threads)
        self._masks, self._ready = step.action_mask.copy(), True
        return step


batch = GameBatch
