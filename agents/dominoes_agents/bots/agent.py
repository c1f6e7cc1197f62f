"""The base class of every agent, and the record that describes one."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self, SupportsIndex, cast

import numpy as np

from dominoes_agents.bots.seats import ASK_ALWAYS, ASK_CHOICES, CASUAL, write_forced
from dominoes_agents.networks.checkpoint import Lineage
from dominoes_agents.networks.kind import Weights
from dominoes_env import Game, InputError, Rules, View, Views
from dominoes_env.checks.errors import brief
from dominoes_env.engine.table import NO_ACTION
from dominoes_env.jit.dtypes import Array
from dominoes_env.jit.streams import Stream, derive_key, derive_keys, fraction
from dominoes_env.layout import layout_id
from dominoes_env.positions.view import real_choices, sights_of
from dominoes_env.views import all_sights, on_turn


class AgentError(InputError):
    """An outside agent failed, or chose a move that is not legal.

    When the arena raises it, `report` holds the results that were finished. Otherwise it is None.
    """

    report: Any = None


@dataclass(frozen=True)
class Description:
    """What an agent is, as far as that is known without choosing rules or starting a program."""

    rules: Rules | None = None  # the rules that it says it was made for
    encoding: str = "own"  # of the observation vector that it reads, or "own" for other inputs
    digest: str | None = None  # the SHA-256 that reports give
    steps: int | None = None  # the training steps that its file records
    lineage: Lineage | None = None  # what its training is known to be, if it is a checkpoint
    run: Path | None = None  # the folder, if it was given as one of our runs
    # It plays its policy's likeliest move, draws from its policy, or picks moves in its own way.
    # A `Source` gives the default here, and `sample` can turn either of the first two to the other.
    sampling: Literal["greedy", "sampled", "own"] = "own"
    thread_safe: bool = False
    in_python: bool = False  # it runs a user's code, which may remember what it has seen
    batched: bool = False  # a call for many turns costs it little more than a call for one
    any_rules: bool = False  # it can play at a table unlike the one that it was loaded for


@dataclass(frozen=True, eq=False)
class Source:
    """An agent that has been read and described, but not yet made for any rules."""

    about: Description
    build: Callable[[Rules, int, bool | None], "Agent"]  # takes the rules, the seed and `sample`
    spec: Any = None  # what it was read from
    by_name: bool = False  # its agent pickles as `spec`, so that each process loads its own
    by_rules: bool = False  # the rules pick its weights, so other rules need another agent

    @property
    def rules(self) -> Rules | None:
        """The rules to play by if none are given."""
        return self.about.rules


class Agent:
    """A player of one seat at a time, who sees that seat's view and nothing else.

    Get one from `load`. Your own bot needs no base class, only `act(view)`, `act_batch(views)` or
    `probabilities_batch(views)`. Every method raises `InputError` for a view that is not on turn
    or is of another table, and `AgentError` if an outside agent fails.

    Its attributes are `name`, `rules`, `digest`, `skip_forced` and `has_policy`, which says whether
    its probabilities are its own and not just the move that it makes.
    """

    # A subclass sets these and writes one or both of the hooks `choose_moves` and `policy`.
    about = Description()
    kind = ASK_ALWAYS  # how the compiled loops treat it
    has_policy = False
    weights: Weights | None = None  # of its network, if the compiled loops run one
    origin: tuple[Any, int] | None = None  # the spec and seed that `load` made it from
    recipe: tuple[Any, ...] | None = None  # the call that it pickles as, if its source is `by_name`
    load_for: Callable[[Rules], "Agent"] | None = None  # if its source is `by_rules`

    def __init__(
        self,
        name: str,
        rules: Rules,
        about: Description | None = None,
        seed: int = 0,
        sample: bool | None = None,
    ) -> None:
        self.name, self.rules, self.about = name, rules, about or self.about
        if sample is not None and self.about.sampling != "own":
            self.about = replace(self.about, sampling="sampled" if sample else "greedy")
        self.samples = self.about.sampling == "sampled"
        self._key, self._turns = derive_key(seed, Stream.BOTS), 0
        self._for_other_rules: dict[Rules, Agent] = {}

    def playing(self, rules: Rules) -> Self:
        """Return the agent that answers for it under `rules`, which may have other weights."""
        if self.load_for is None or rules == self.rules:
            return self
        if rules not in self._for_other_rules:
            self._for_other_rules[rules] = self.load_for(rules)
        return cast(Self, self._for_other_rules[rules])

    def choose_moves(self, views: Views, keys: Array, forgiving: bool = False) -> Array:
        """Return a legal action for each of `views`, taking all randomness from `keys`.

        By default this plays by `policy`. With `forgiving`, a move that is illegal, unreadable or
        late is returned as `NO_ACTION`, and raises no error.
        """
        chances = self.policy(views)
        return drawn(chances, keys) if self.mixes else np.asarray(chances.argmax(1))

    def policy(self, views: Views) -> Array:
        """Return a row of probabilities for each of `views`. It is needed with `has_policy`."""
        raise NotImplementedError

    @property
    def digest(self) -> str | None:
        """The SHA-256 that identifies the agent in reports, or None."""
        return self.about.digest

    @property
    def mixes(self) -> bool:
        """Whether it has a policy, and is not known to play only the likeliest move of that."""
        return self.about.sampling != "greedy" and self.has_policy

    @property
    def compiled(self) -> bool:
        """Whether the compiled loops play it without coming back to Python."""
        return self.kind not in (ASK_ALWAYS, ASK_CHOICES)

    @property
    def skip_forced(self) -> bool:
        """Whether a turn without a real choice is played for it, on the first of equal ends."""
        return self.kind not in (ASK_ALWAYS, CASUAL)

    def close(self) -> None:
        """End the agent's program now, if it has one. The next question starts it again."""

    def act(self, view: View) -> int:
        """Return the id of the action to take in `view`, whose seat must be on turn."""
        sights = self._checked(view)
        self._turns += 1
        keys = np.array([derive_key(self._key, self._turns)], np.int64)
        return int(self._moves_or_forced(Views(view.rules, sights), keys)[0])

    def act_batch(self, views: Iterable[View]) -> Array:
        """Return an array with an action id for each of `views`, a list or a batch's `views()`."""
        views = self._all_checked(views)
        turns = self._turns + 1 + np.arange(len(views))
        self._turns += len(views)
        return self._moves_or_forced(views, derive_keys(self._key, turns)) if len(views) else turns

    def probabilities(self, view: View) -> dict[int, float]:
        """Return the chance that its policy gives each legal action in `view`, by action id.

        An agent without a policy gives 1 to the action that it takes.
        """
        if not self.has_policy:
            return certain(view, self.act(view))
        sights = self._checked(view)
        (chances,) = self._policy_or_forced(Views(view.rules, sights))
        return {action: float(chances[action]) for action in view.legal_actions}

    def probabilities_batch(self, views: Iterable[View]) -> Array:
        """Return `probabilities` for many `views`, as an array of shape (views, actions)."""
        views = self._all_checked(views)
        if self.has_policy and len(views):
            return self._policy_or_forced(views)
        return one_hot(self.act_batch(views), views.rules)

    def _moves_or_forced(self, views: Views, keys: Array) -> Array:
        choose_moves = self.playing(views.rules).choose_moves
        if self.kind != ASK_CHOICES:
            return choose_moves(views, keys)
        actions = _forced(views)
        if (free := actions == NO_ACTION).any():
            actions[free] = choose_moves(views[free], keys[free])
        return actions

    def _policy_or_forced(self, views: Views) -> Array:
        policy = self.playing(views.rules).policy
        if not self.skip_forced:
            return policy(views)
        actions = _forced(views)
        if (free := actions == NO_ACTION).all():
            return policy(views)
        chances = one_hot(actions, views.rules)
        if free.any():
            chances[free] = policy(views[free])
        return chances

    def _all_checked(self, views: Iterable[View]) -> Views:
        views = Views.of(views)
        self.require_rules(views.rules)
        for index in np.flatnonzero(~on_turn(all_sights(views)))[:1]:
            self._checked(views[index])
        return views

    def require_rules(self, rules: Rules) -> None:
        """Refuse rules whose observations differ in meaning from those that it was loaded for."""
        ours = self.rules
        if rules is ours or self.about.any_rules:
            return
        if (rules.players, rules.max_pip) != (ours.players, ours.max_pip):
            raise InputError(
                f"Agent {self.name!r} was loaded for {ours.players} players and max_pip "
                f"{ours.max_pip}, not {rules.players} and {rules.max_pip}. Pass rules= to load()."
            )
        if layout_id(rules) != layout_id(ours):
            raise InputError(
                f"Agent {self.name!r} was loaded for the observation layout {layout_id(ours)}, "
                f"not {layout_id(rules)}. Pass rules= to load()."
            )

    def _checked(self, view: View) -> Array:
        """Check that it can move in `view`, and return that view as the engine's record."""
        if not isinstance(view, View):
            raise InputError(f"An agent takes a View, as from game.view(seat), not {brief(view)}.")
        self.require_rules(view.rules)
        if not view.legal_actions:
            raise InputError(f"Seat {view.seat} has no move: it is not on turn, or play is over.")
        return sights_of(view)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return self.recipe or super().__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return f"<Agent {self.name!r} for {self.rules.name}>"


def certain(view: View, action: int) -> dict[int, float]:
    """Return the probabilities of the legal actions for an agent that always plays `action`."""
    return {legal: float(legal == action) for legal in view.legal_actions}


def one_hot(actions: Array, rules: Rules) -> Array:
    """Return a row of probabilities for each of `actions`, in which that action is certain."""
    chances = np.zeros((len(actions), rules.num_actions))
    chances[np.arange(len(actions)), actions] = 1
    return chances


def drawn(weights: Array, keys: Array) -> Array:
    """Draw a column for each row of `weights`, in proportion to them, with that row's key."""
    totals = weights.cumsum(1)
    return np.asarray((totals > (fraction(keys) * totals[:, -1])[:, None]).argmax(1))


def _forced(views: Views) -> Array:
    actions = np.empty(len(views), np.int64)
    write_forced(all_sights(views), actions)
    return actions


def first_choice(rules: Rules, seed: int = 0) -> Views:
    """Return an early position on which to try an agent, with a real choice if there is one."""
    game = Game(rules, seed=seed)
    view = game.view(game.turn)
    while game.winner is None and len(real_choices(view := game.view(game.turn))) == 1:
        game.step(view.legal_actions[0])
    return Views.of([view])


def digest_of(files: Iterable[Path]) -> str | None:
    """Return the SHA-256 of the files' joined contents, or None if one cannot be read."""
    digest = hashlib.sha256()
    try:
        for path in files:
            with path.open("rb") as file:
                hashlib.file_digest(file, lambda: digest)
    except OSError:
        return None
    return digest.hexdigest()
