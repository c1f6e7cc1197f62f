"""What every batch of games shares: its seeds, its checks and the ways to look at it."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from dominoes_env.actions import as_action
from dominoes_env.checks.errors import InputError, MalformedAction
from dominoes_env.checks.memory import require_memory
from dominoes_env.checks.values import MAX_SEED, whole
from dominoes_env.engine.entry import write_hidden
from dominoes_env.envs.threads import MAX_THREADS, Exclusive
from dominoes_env.game import Game, View, snapshot
from dominoes_env.jit.dtypes import Array, OwnsArrays
from dominoes_env.jit.streams import Stream, as_key, derive_key, derive_keys
from dominoes_env.layout import Layout
from dominoes_env.rules import Rules, RulesSpec
from dominoes_env.views import Views, histories, sights_in

NO_ACTIONS = np.empty(0, np.int64)


class EpisodeBatch(OwnsArrays, ABC):
    """Each game has one seat that the caller looks from: the one on turn, or the learner's."""

    _ROW = "Game"  # what a message calls one of them

    def __init__(self, size: int, rules: RulesSpec, threads: int, record: np.dtype[Any]) -> None:
        self.rules = Rules.resolve(rules)
        self.layout = Layout(self.rules)
        self.size = whole("The number of games", size, 1, 2**40)
        self.threads = min(whole("threads", threads, 1, MAX_THREADS), self.size)
        # The state; and of observations, this step's, the last's, the final ones and two bounds.
        each = record.itemsize + 5 * 4 * self.layout.size + 5 * self.rules.num_actions
        require_memory(self.size, each, "games")
        self._exclusive, self._ready = Exclusive(), False
        self._masks = np.zeros((self.size, self.rules.num_actions), np.int8)  # as last handed out
        self._row_starts = np.arange(self.size) * self.rules.num_actions

    @property
    @abstractmethod
    def _episodes(self) -> Array: ...

    @property
    @abstractmethod
    def _seats(self) -> Array: ...

    def game(self, index: int) -> Game:
        """A copy of game `index`, with every hand. An index out of range is an `InputError`."""
        index = whole("index", index, 0, self.size - 1)
        with self._looking() as states:
            return snapshot(self.rules, states[index : index + 1])

    def view(self, index: int) -> View:
        """All that the caller's seat in game `index` may know. It raises as `game` does."""
        return self.game(index).view(self._seats[index])

    def views(self) -> Views:
        """The `view` of every game, as an agent's `act_batch` takes them."""
        with self._looking() as states:
            return Views(self.rules, sights_in(states, np.arange(self.size), self._seats))

    def history(self) -> Array:
        """(games, `rules.longest_round`): the action ids of each game's round, padded with -1."""
        with self._looking() as states:
            return histories(states["table"], self.rules, of_seats=False)

    def history_seats(self) -> Array:
        """The seat that took each action of `history()`, padded alike."""
        with self._looking() as states:
            return histories(states["table"], self.rules, of_seats=True)

    def hidden(self) -> Array:
        """The hidden tiles as zeros and ones, for critics. The shape is (games, players * tiles).

        A row has the other hands in turn order, and then the boneyard's tiles.
        """
        out = np.empty((self.size, self.rules.players, len(self.rules.tiles)), np.float32)
        with self._looking() as states:
            write_hidden(states, self._seats, out)
        return out.reshape(self.size, -1)

    @contextmanager
    def _looking(self) -> Iterator[Array]:
        with self._exclusive:
            self._require_reset()
            yield self._episodes["state"]

    def _reseed(self, seed: Any, which: Array) -> None:
        """Start the seeds' episodes over in the rows marked, except where the seed is None."""
        if seed is not None:
            keys, episodes = self._keys(seed), self._episodes
            which = which & np.not_equal(seed, None)  # type: ignore[call-overload]
            episodes["seed"][which], episodes["number"][which] = keys[which], 0

    def _checked(self, actions: Any) -> Array:
        limit = self.rules.num_actions
        array = actions if isinstance(actions, list | tuple) else np.asarray(actions)
        shape = (len(array),) if isinstance(array, list | tuple) else array.shape
        if shape != (self.size,):
            raise MalformedAction(f"Expected {self.size} actions, not shape {shape}.")
        if isinstance(array, np.ndarray):
            if array.dtype.kind not in "iu":
                raise MalformedAction(f"Actions are integer ids, not {array.dtype} values.")
            ids = np.array(array, np.int64)
            if np.maximum.reduce(ids.view(np.uint64)) < limit:  # unsigned, a negative one is huge
                return ids
        for index, action in enumerate(array):  # one by one, as NumPy would turn True into 1
            try:
                as_action(action, limit)
            except MalformedAction as error:
                raise self._naming(index, error) from None
        return np.array(array, np.int64)

    def _masked_out(self, actions: Array) -> Array:
        """From the masks: a pass over the games' records would take a tenth of a step's time."""
        return np.logical_not(self._masks.take(self._row_starts + actions))

    def _naming(self, index: int, error: InputError) -> InputError:
        return type(error)(f"{self._ROW} {index}: {error}" if self.size > 1 else error)

    def _keys(self, seed: Any) -> Array:
        """One seed is hashed into a key for each row. A seed for each row is used as it is."""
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
