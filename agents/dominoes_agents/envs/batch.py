"""The batch of episodes that runs behind both Gymnasium environments."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from dominoes_agents.bots.agent import drawn
from dominoes_agents.bots.builtin import PackedBots
from dominoes_agents.bots.seats import ASK_ALWAYS, ASK_CHOICES, turn_number
from dominoes_agents.envs import batch_kernel
from dominoes_agents.loaders.specs import Opponents, load_lineups
from dominoes_env import IllegalActionWarning, IllegalMove, InputError
from dominoes_env.checks.values import pick, whole
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.state import NOBODY
from dominoes_env.envs.batch import NO_ACTIONS, EpisodeBatch, share_out
from dominoes_env.envs.options import given_decks, new_episodes
from dominoes_env.jit.dtypes import Array, repeat
from dominoes_env.jit.streams import derive, fresh_seed
from dominoes_env.layout import encoder
from dominoes_env.rules import RulesSpec

_NO_LIMIT = 2**62
_USE_MASKS = (
    'Choose among env.action_masks() or info["action_mask"], as MaskablePPO and the '
    'evaluate_policy of sb3_contrib do. Without masks, pass on_illegal="random".'
)


class LearnerStep(NamedTuple):
    """A step returns these new arrays. `batch_kernel` names the rows of `flags`."""

    vectors: Array
    masks: Array
    rewards: Array
    flags: Array
    final_vectors: Array
    final_masks: Array

    @property
    def info(self) -> dict[str, Array]:
        return {
            "action_mask": self.masks,
            "round_ended": self.flags[batch_kernel.ROUND_ENDED],
            "won": self.flags[batch_kernel.WON],
            "is_success": self.flags[batch_kernel.WON].copy(),
            "illegal_action": self.flags[batch_kernel.ILLEGAL],
        }


class LearnerBatch(EpisodeBatch):
    """This plays many episodes of one learner against bots.

    With `same_step`, an episode's last step deals the next one. Otherwise the step after does.
    """

    _ROW = "Environment"

    def __init__(
        self,
        size: int,
        rules: RulesSpec,
        opponents: Opponents,
        seat: int | None,
        episode: str,
        reward: str,
        skip_forced: bool,
        on_illegal: str,
        encoding: str,
        same_step: bool = False,
        threads: int = 1,
        step_limit: int | None = None,
    ) -> None:
        super().__init__(size, rules, encoding, threads, batch_kernel.SLOT)
        self._on_illegal = pick("on_illegal", on_illegal, ["forfeit", "raise", "random"])
        self._same_step = same_step
        slot = np.zeros(1, batch_kernel.SLOT)
        slot["episode"] = new_episodes(self.rules, episode, reward, skip_forced)
        slot["forfeits"] = self._on_illegal == "forfeit"
        last_seat = self.rules.players - 1
        slot["fixed_seat"] = NOBODY if seat is None else whole("seat", seat, 0, last_seat)
        limit = _NO_LIMIT if step_limit in (None, -1) else step_limit  # -1 as in gymnasium.make
        slot["step_limit"] = whole("max_episode_steps", limit, 1, _NO_LIMIT)
        self._slots = repeat(slot, self.size)
        self._slots["episode"]["seed"] = self._keys(fresh_seed())
        self._decks = NO_DECKS
        self._learner_kind = ASK_CHOICES if skip_forced else ASK_ALWAYS
        self._packed = PackedBots([], self._learner_kind)
        self.set_opponents(opponents)

    @property
    def _episodes(self) -> Array:
        return self._slots["episode"]

    @property
    def _seats(self) -> Array:
        return self._slots["learner"]

    @property
    def ended(self) -> Array:
        return self._slots["phase"] == batch_kernel.ENDED  # type: ignore[no-any-return]

    def set_opponents(self, opponents: Opponents) -> None:
        """Use these opponents in episodes that are still to be dealt. Others keep theirs."""
        agents, lineups, chances = load_lineups(opponents, self.rules)
        with self._exclusive:
            seating, former = self._slots["seating"][:, : self.rules.players], self._packed.agents
            seated = [index for index in np.unique(seating).tolist() if index < len(former)]
            # The new bots come first, then the former ones still seated, and last the learner.
            renumbered = np.full(len(former) + 1, len(agents) + len(seated))
            renumbered[seated] = len(agents) + np.arange(len(seated))
            packed = PackedBots([*agents, *(former[i] for i in seated)], self._learner_kind)
            seating[:], lineups[:, 0] = renumbered[seating], renumbered[-1]
            self._packed, self._lineups, self._chances = packed, lineups, chances

    def masks(self) -> Array:
        with self._exclusive:
            self._require_reset()
            return self._masks.copy()

    def reset(
        self,
        seed: int | Sequence[int | None] | None,
        options: Mapping[str, Any] | None,
        which: Array | None = None,
    ) -> LearnerStep:
        """Begin new episodes in the rows marked in `which`, or else in all."""
        decks = given_decks(options, self.rules)
        with self._exclusive:
            if which is not None:
                self._require_reset()
            which = np.ones(self.size, bool) if which is None else which
            episodes = self._slots["episode"]
            pending = episodes["given"] > episodes["state"]["table"]["round"] + 1
            if len(decks) and (pending & ~episodes["done"] & ~which).any():
                raise InputError(
                    "Other environments still have given deals to play. Reset them too."
                )
            self._reseed(seed, which)
            if len(decks):
                self._decks, episodes["given"] = decks, 0
            self._slots["phase"][which] = batch_kernel.UNDEALT
            self._slots["use_decks"] = which & (len(decks) > 0)
            step = self._advance(NO_ACTIONS, self._no_flags())
            if not which.all():
                others = self.views()[~which]
                step.vectors[~which], step.masks[~which] = others.observations, others.masks
                self._masks = step.masks.copy()
            return step

    def step(self, actions: Any) -> LearnerStep:
        with self._exclusive:
            self._require_reset()
            actions, flags = self._checked(actions), self._no_flags()
            if np.count_nonzero(illegal := self._masked_out(actions)):
                # A finished episode ignores its action.
                flags[batch_kernel.ILLEGAL] = illegal & ~self.ended & ~self._episodes["done"]
                self._handle_illegal(actions, flags[batch_kernel.ILLEGAL])
            return self._advance(self._plain(actions), flags)

    def _handle_illegal(self, actions: Array, illegal: Array) -> None:
        """Raise, warn of the forfeit, or replace the marked actions, as `on_illegal` says."""
        if not illegal.any():
            return
        if self._on_illegal == "raise":
            raise IllegalMove(f"{self._refusal(actions, illegal)} {_USE_MASKS}")
        if self._on_illegal == "forfeit":
            message = f"A masked-out action forfeits the episode. {_USE_MASKS}"
            warnings.warn(message, IllegalActionWarning, stacklevel=4)
            return
        # No bot uses the random key of the learner's own turn.
        tables = self._episodes["state"]["table"]
        turns = turn_number(tables["round"][illegal], tables["length"][illegal])
        keys: Any = derive(self._slots["key"][illegal], turns)  # type: ignore[arg-type]
        actions[illegal] = drawn(self._masks[illegal], keys)

    def _no_flags(self) -> Array:
        return np.zeros((len(batch_kernel.FLAGS), self.size), bool)

    def _advance(self, actions: Array, flags: Array) -> LearnerStep:
        slots, width, count = self._slots, self.layout.size, self.layout.num_actions
        finals = self.size if self._same_step else 0
        step = LearnerStep(
            vectors=np.empty((self.size, width), np.float32),
            masks=np.zeros((self.size, count), np.int8),
            rewards=np.zeros(self.size),
            flags=flags,
            final_vectors=np.zeros((finals, width), np.float32),
            final_masks=np.zeros((finals, count), np.int8),
        )

        def work(start: int, stop: int) -> int:
            setting = self._decks, self._lineups, self._chances, self._packed.arguments()
            writer = encoder(self.layout.encoding), self._listed
            return batch_kernel.advance_slots(start, stop, slots, actions, *setting, *writer, *step)

        self._ready = False  # if an opponent raises, the step is half done
        while any(share_out(work, self.size, self.threads)):
            phase = slots["phase"]
            waiting = (phase == batch_kernel.OPENING) | (phase == batch_kernel.STEPPING)
            self._packed.ask(slots, slots["episode"]["state"], np.flatnonzero(waiting))
            actions = NO_ACTIONS
        self._masks, self._ready = step.masks.copy(), True
        return step
