"""Offer dominoes as a PettingZoo AEC environment."""

import copy
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from gymnasium.error import ResetNeeded
from pettingzoo.utils.env import AECEnv, AECIterable

from dominoes_env.actions import as_action
from dominoes_env.checks.errors import IllegalMove, brief, unknown
from dominoes_env.checks.values import MAX_SEED, whole
from dominoes_env.deal import NO_DECKS
from dominoes_env.engine.entry import observe_one, observe_one_with, reset_one, step_one
from dominoes_env.engine.state import NOBODY
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.envs.options import (
    RENDER_METADATA,
    as_render_mode,
    given_decks,
    new_episodes,
    render,
)
from dominoes_env.game import Game, View, snapshot
from dominoes_env.jit.dtypes import Array, OwnsArrays
from dominoes_env.jit.kernel import Direct
from dominoes_env.jit.streams import as_key, fresh_seed
from dominoes_env.layout import Layout, encoder
from dominoes_env.positions.view import refusal
from dominoes_env.rules import DEFAULT_RULES, Rules, RulesSpec

_STEP, _OBSERVE, _OBSERVE_WITH = Direct(step_one), Direct(observe_one), Direct(observe_one_with)
_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)
_NOT_RESET = "Call reset() before using the environment."
_EPISODE_OVER = "The episode is over. Call reset() to begin another."


class DominoesEnv(OwnsArrays, AECEnv):  # type: ignore[misc]
    """Play dominoes in PettingZoo's AEC API. Every seat is an agent: `player_0`, `player_1`, ...

    `rules` is a preset's name, a `Rules` or a rules file. An `episode` is a "match" or only its
    first "round". `reward` is "win", which pays 1 at the episode's end, or "points", which pays the
    points scored divided by `target_score`. With `skip_forced`, draws, passes and only-moves are
    played for you. `render_mode` is "ansi", "human" or "rgb_array". `encoding` is "plain" or
    "moves", which `Layout` describes.

    One tile that fits two equal ends is an only-move, unless Fives or a spinner makes them differ.
    If an episode has no choice at all, you are asked for its first forced move.

    An observation is a dict of `observation`, which `layout` describes, and `action_mask`. A bad
    option is an `InputError`, an illegal action an `IllegalMove` that changes nothing, and a step
    outside an episode Gymnasium's `ResetNeeded`. So it needs none of PettingZoo's wrappers.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "dominoes_v0",
        **RENDER_METADATA,
        "is_parallelizable": False,
    }

    def __init__(
        self,
        rules: "RulesSpec" = DEFAULT_RULES,
        episode: str = "match",
        reward: str = "win",
        skip_forced: bool = False,
        render_mode: str | None = None,
        encoding: str = "plain",
    ) -> None:
        self.rules = Rules.resolve(rules)
        self.layout = Layout(self.rules, encoding)
        self.render_mode = as_render_mode(render_mode)
        self._episodes = new_episodes(self.rules, episode, reward, skip_forced)
        self._episodes["seed"] = as_key(fresh_seed())
        self._decks, self._size = NO_DECKS, self.layout.size
        self._num_actions = actions = self.layout.num_actions
        self._listed = np.empty(actions, np.int64) if self.layout.encoding == "moves" else None
        self._started = self._paid = False

        self.possible_agents = [f"player_{seat}" for seat in range(self.rules.players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        self.action_spaces = {agent: spaces.Discrete(actions) for agent in self._seats}
        self.observation_spaces = {
            agent: spaces.Dict(
                observation=self.layout.space(), action_mask=spaces.Box(0, 1, (actions,), np.int8)
            )
            for agent in self._seats
        }
        hidden = self.rules.players * len(self.rules.tiles)
        self.state_space = spaces.Box(0.0, 1.0, (Layout(self.rules).size + hidden,), np.float32)

    def observation_space(self, agent: str) -> spaces.Dict:
        """Return the space of `agent`'s observations. An unknown agent is an `InputError`."""
        return self.observation_spaces[self.possible_agents[self._seat(agent)]]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        """Return the space of `agent`'s action ids. An unknown agent is an `InputError`."""
        return self.action_spaces[self.possible_agents[self._seat(agent)]]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        """Begin an episode. Without `seed`, the last seed's sequence of episodes goes on.

        `options` may have "deals", a list of `Deal`s for the first rounds of this episode only. A
        bad seed or deal is an `InputError`.
        """
        decks = given_decks(options, self.rules)
        if seed is not None:
            self._episodes["seed"] = as_key(whole("seed", seed, 0, MAX_SEED))
            self._episodes["number"] = 0
        self._decks, self._started = decks, True
        self.agent_selection = self.possible_agents[reset_one(self._episodes, decks)]
        self._skip_agent_selection = None
        self.agents = list(self.possible_agents)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, dict[str, Any]] = {agent: {} for agent in self.agents}
        if self.render_mode == "human":
            self.render()

    def step(self, action: int | None) -> None:
        """Take `action`, an action id, for the agent in `agent_selection`.

        Once the episode is over, every agent takes one last `step(None)`: first the seat that would
        have been on turn, and then the others by seat. An action that cannot be taken is an
        `IllegalMove`, and a step before `reset` or after the last of those is a `ResetNeeded`.
        """
        if not self.agents:
            raise ResetNeeded(_EPISODE_OVER if self._started else _NOT_RESET)
        agent = self.agent_selection
        if self.terminations[agent] or self.truncations[agent]:
            if action is not None:
                raise IllegalMove(
                    f"The episode is over: the only action left is None, not {brief(action)}."
                )
            self._was_dead_step(None)
            return
        plain = action = as_action(action, self._num_actions)
        if self._listed is not None:
            legal = self.observe(agent)["action_mask"][action]  # this lists the moves
            plain = self._listed.item(action) if legal else NO_ACTION
        turn, rewards_due = _STEP.call(self._episodes, plain, self._decks)
        if turn == NOBODY:
            raise refusal(self.view(agent), action, self.layout.encoding)
        self.agent_selection = self.possible_agents[turn]
        self._cumulative_rewards[agent] = 0.0
        if rewards_due:
            self._pay()
        elif self._paid:
            self.rewards = dict.fromkeys(self.agents, 0.0)
        self._paid = rewards_due
        if self.render_mode == "human":
            self.render()

    def _pay(self) -> None:
        due = self._episodes["rewards"][0]
        self.rewards = dict(zip(self.agents, due.tolist(), strict=False))
        due[:] = 0.0
        self._accumulate_rewards()
        if self._episodes["done"][0]:
            self.terminations = dict.fromkeys(self.agents, True)

    def observe(self, agent: str) -> dict[str, Array]:
        """Return `agent`'s `observation` and `action_mask`, as new arrays.

        Off turn, the mask is all zeros. An unknown agent is an `InputError`, and a call before
        `reset` a `ResetNeeded`.
        """
        if not self._started or agent not in self._seats:
            self._require_reset()
            self._seat(agent)
        vector, mask = np.empty(self._size, _FLOAT32), np.zeros(self._num_actions, _INT8)
        if self._listed is None:
            _OBSERVE.call(self._episodes, self._seats[agent], vector, mask)
        else:
            writer = encoder("moves"), self._listed
            _OBSERVE_WITH.call(self._episodes, self._seats[agent], vector, mask, *writer)
        return {"observation": vector, "action_mask": mask}

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Return the selected agent's observation, reward, `terminated`, `truncated` and info.

        The reward is all that it was paid since its last step, and the info is empty. The
        observation is None unless `observe`. Outside an episode this raises `ResetNeeded`.
        """
        if not self.agents:
            raise ResetNeeded(_EPISODE_OVER if self._started else _NOT_RESET)
        agent = self.agent_selection
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """Yield the agent to step next, until the episode ends or `max_iter` is reached.

        Before `reset` this raises `ResetNeeded`.
        """
        self._require_reset()
        return _Turns(self, max_iter)

    def view(self, agent: str) -> View:
        """Return all that `agent` may know, as bots take it. Errors are as for `observe`."""
        return self._game().view(self._seat(agent))

    def state(self) -> Array:
        """Return the whole position as a vector for critics. Before `reset`, raise `ResetNeeded`.

        With T tiles in the set, it is seat 0's plain observation, T entries for each other hand,
        and T for the boneyard. A tile there has 1 - (tiles behind it) / T, and any other has 0.
        """
        game, tiles = self._game(), self.rules.tiles
        view = game.view(0)
        hands = [[tile in hand for tile in tiles] for hand in game.hands[1:]]
        left = game.deal.boneyard[::-1][: view.boneyard_size]
        order = [1 - left.index(tile) / len(tiles) if tile in left else 0 for tile in tiles]
        return np.concatenate([view.observation(), *hands, order], dtype=np.float32)

    def render(self) -> str | Array | None:
        """Show the table and every hand: as text ("ansi") or a 960 by 704 image ("rgb_array").

        Under "human" it prints the text. Without a `render_mode` it only warns.
        """
        return render(self._game(), self.render_mode)

    def close(self) -> None:
        """Do nothing, as there is nothing to release."""

    def __copy__(self) -> "DominoesEnv":
        return copy.deepcopy(self)

    def _game(self) -> Game:
        self._require_reset()
        return snapshot(self.rules, self._episodes["state"])

    def _seat(self, agent: str) -> int:
        if agent not in self._seats:
            raise unknown("agent", agent, self._seats)
        return self._seats[agent]

    def _require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded(_NOT_RESET)


class _Turns(AECIterable):  # type: ignore[misc]
    """Iterate over the turns with a generator, which is quicker than PettingZoo's iterator."""

    def __iter__(self) -> Iterator[str]:
        env, left = self.env, self.max_iter
        while env.agents and left > 0:
            left -= 1
            yield env.agent_selection


env = DominoesEnv
