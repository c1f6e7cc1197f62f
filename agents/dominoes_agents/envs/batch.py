"""One learner against bots in many episodes at once: the core of every one-learner environment."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from dominoes_agents.bots.packed import PackedBots
from dominoes_agents.compiled.bots import ASK_ALWAYS, ASK_CHOICES
from dominoes_agents.compiled.loops import learner
from dominoes_agents.runners.lineups import Opponents, load_lineups
from dominoes_env import Game, IllegalActionWarning, InputError, Layout, MalformedAction, Rules
from dominoes_env.actions import as_action
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.dtypes import Array, repeat
from dominoes_env.engine.state import NOBODY
from dominoes_env.engine.streams import Stream, as_key, derive_key, derive_keys, fresh_seed
from dominoes_env.envs.options import given_decks, new_episodes
from dominoes_env.game import snapshot
from dominoes_env.inputs import MAX_SEED, pick, whole
from dominoes_env.memory import require_memory
from dominoes_env.rules import RulesSpec
from dominoes_env.view import refusal

_NO_ACTIONS = np.empty(0, np.int64)


@dataclass(frozen=True)
class LearnerStep:
    """New arrays with a row for each episode. `flags` has the rows named in `loops.learner`."""

    vectors: Array
    masks: Array
    rewards: Array
    flags: Array
    final_vectors: Array

    @property
    def terminated(self) -> Array:
        flags: Array = self.flags[learner.TERMINATED]
        return flags

    @property
    def info(self) -> dict[str, Array]:
        return {
            "action_mask": self.masks,
            "round_ended": self.flags[learner.ROUND_ENDED],
            "won": self.flags[learner.WON],
            "illegal_action": self.flags[learner.ILLEGAL],
        }


class LearnerBatch:
    """With `same_step`, an episode's last step deals the next; otherwise the step after does."""

    def __init__(
        self,
        size: int,
        *,
        rules: RulesSpec,
        opponents: Opponents,
        seat: int | None,
        episode: str,
        reward: str,
        skip_forced: bool,
        on_illegal: str,
        same_step: bool = False,
    ) -> None:
        self.rules = Rules.resolve(rules)
        self.layout = Layout(self.rules)
        self.size = whole("The number of environments", size, 1, 2**40)
        # The state; and of observations, this step's, the last's, the final ones and two bounds.
        each = learner.SLOT.itemsize + 5 * 4 * self.layout.size + 4 * self.rules.num_actions
        require_memory(self.size, each, "environments")
        self._raises = pick("on_illegal", on_illegal, ["forfeit", "raise"]) == "raise"
        self._same_step = same_step
        slot = np.zeros(1, learner.SLOT)
        slot["episode"] = new_episodes(self.rules, episode, reward, skip_forced)
        last_seat = self.rules.players - 1
        slot["fixed_seat"] = NOBODY if seat is None else whole("seat", seat, 0, last_seat)
        agents, self._lineups, self._chances = load_lineups(opponents, self.rules)
        self._packed = PackedBots(agents, ASK_CHOICES if skip_forced else ASK_ALWAYS)
        self._arguments = self._packed.arguments()
        self._slots = repeat(slot, self.size)
        self._slots["episode"]["seed"] = self._keys(fresh_seed())
        self._decks = NO_DECKS
        self._ready = False

    @property
    def seats(self) -> Array:
        """The learner's seat in each episode."""
        self._require_reset()
        return self._slots["learner"].copy()

    @property
    def ended(self) -> Array:
        return self._slots["phase"] == learner.ENDED  # type: ignore[no-any-return]

    def game(self, index: int) -> Game:
        self._require_reset()
        return snapshot(self.rules, self._slots["episode"]["state"][index : index + 1])

    def masks(self) -> Array:
        self._require_reset()
        masks = np.zeros((self.size, self.rules.num_actions), np.int8)
        learner.mark_slots(self._slots, masks)
        return masks

    def reset(
        self,
        seed: int | Sequence[int | None] | None,
        options: Mapping[str, Any] | None,
        which: Array | None = None,
    ) -> LearnerStep:
        """Begin new episodes: everywhere, or in the rows marked in `which`."""
        decks = given_decks(options, self.rules)
        if which is not None:
            self._require_reset()
        which = np.ones(self.size, bool) if which is None else which
        episodes = self._slots["episode"]
        pending = episodes["given"] > episodes["state"]["table"]["round"] + 1
        if len(decks) and (pending & ~episodes["done"] & ~which).any():
            raise InputError("Other environments still have given deals to play. Reset them too.")
        if seed is not None:
            keys = self._keys(seed)
            reseeded = which & (np.not_equal(seed, None))  # type: ignore[call-overload]
            episodes["seed"][reseeded], episodes["number"][reseeded] = keys[reseeded], 0
        if len(decks):
            self._decks, episodes["given"] = decks, 0
        self._slots["phase"][which], self._slots["use_decks"] = learner.UNDEALT, len(decks) > 0
        self._slots["use_decks"] &= which
        step = self._advance(_NO_ACTIONS, np.zeros((4, self.size), bool))
        for i in np.flatnonzero(~which).tolist():
            view = self.game(i).view(self._slots["learner"][i])
            step.vectors[i], step.masks[i] = view.observation(), view.action_mask()
        return step

    def step(self, actions: Any) -> LearnerStep:
        self._require_reset()
        actions = self._checked(actions)
        flags = np.zeros((4, self.size), bool)
        if learner.find_illegal(self._slots, actions, flags):
            index = int(flags[learner.ILLEGAL].argmax())
            if self._raises:
                game = self.game(index)
                error = refusal(game.view(game.turn), int(actions[index]))
                raise type(error)(f"Environment {index}: {error}" if self.size > 1 else error)
            warnings.warn(
                "A masked-out action forfeits the episode. Choose among env.action_masks() or "
                'info["action_mask"], as MaskablePPO does, or pass on_illegal="raise".',
                IllegalActionWarning,
                stacklevel=3,
            )
        return self._advance(actions, flags)

    def _advance(self, actions: Array, flags: Array) -> LearnerStep:
        step = LearnerStep(
            vectors=np.empty((self.size, self.layout.size), np.float32),
            masks=np.zeros((self.size, self.rules.num_actions), np.int8),
            rewards=np.zeros(self.size),
            flags=flags,
            final_vectors=np.zeros((self.size * self._same_step, self.layout.size), np.float32),
        )
        slots, setting = self._slots, (self._decks, self._lineups, self._chances, *self._arguments)
        outputs = (step.vectors, step.masks, step.rewards, step.flags, step.final_vectors)
        self._ready = False  # if an opponent raises, the step is half done
        while learner.advance_slots(slots, actions, *setting, *outputs):
            waiting = (slots["phase"] == learner.OPENING) | (slots["phase"] == learner.STEPPING)
            self._packed.ask(slots, slots["episode"]["state"], np.flatnonzero(waiting))
            actions = _NO_ACTIONS
        self._ready = True
        return step

    def _checked(self, actions: Any) -> Array:
        limit = self.rules.num_actions
        if isinstance(actions, list | tuple):  # NumPy would turn a stray True into 1
            actions = [as_action(action, limit) for action in actions]
        array = np.asarray(actions)
        if array.shape != (self.size,):
            raise MalformedAction(f"Expected {self.size} actions, not shape {array.shape}.")
        if array.dtype.kind not in "iu":
            raise MalformedAction(f"Actions are integer ids, not {array.dtype} values.")
        as_action(array.min(), limit)
        as_action(array.max(), limit)
        return np.array(array, np.int64)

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
            raise ResetNeeded("Call reset() first, and again after an opponent has raised.")
