"""Store a solved game in a file, and play it as an agent.

The file is safetensors. Its header has the version, the rules and a checksum. `keys` are the
ascending hashes of the positions that have a choice, and `counts` says how many plays each has.
`chances` and `points` have an entry for each of those plays. Of each set of mirror images, the file
holds only one.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy

from dominoes_agents.bots.agent import Agent, Description, Source, digest_of
from dominoes_agents.bots.named_rules import differences
from dominoes_agents.bots.seats import ASK_CHOICES
from dominoes_agents.networks.checkpoint import read_header
from dominoes_agents.solver.public_tree_kernel import distinct_plays, round_key
from dominoes_env import InputError, Rules, View, Views
from dominoes_env.checks.errors import naming
from dominoes_env.checks.memory import require_memory
from dominoes_env.engine.shape import ENDS
from dominoes_env.engine.state import TABLE, Table
from dominoes_env.engine.table import action_at, announce, as_choice, clear
from dominoes_env.engine.tiles import (
    PASS,
    any_play,
    count_plays,
    end_of,
    first_play,
    play_id,
    take_play,
    tile_of,
)
from dominoes_env.jit.dtypes import Array, OwnsArrays
from dominoes_env.jit.intrinsics import copy_record
from dominoes_env.jit.kernel import inline, kernel
from dominoes_env.jit.streams import Key, derive
from dominoes_env.rules import plays_score, stored_rules
from dominoes_env.views import all_sights

FORMAT = "dominoes-solution"
VERSION = 1
_TYPES = tuple(map(np.dtype, ("i8", "u1", "f4", "f2")))


def leader_matters(rules: Rules) -> bool:
    """Say whether a blocked round that is level in every way gives points to the last winner."""
    return rules.blocked_tie == "fewer-tiles" and rules.blocked_score == "rivals"


def _starts(counts: Array) -> Array:
    starts = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, dtype=np.int64, out=starts[1:])
    return starts


class Strategy(NamedTuple):
    """The arrays of a solution's file."""

    keys: Array
    counts: Array
    chances: Array
    points: Array

    @classmethod
    def joined(cls, pieces: Sequence["Strategy"]) -> "Strategy":
        columns = zip(zip(*pieces, strict=True), _TYPES, strict=True)
        return cls(*(np.concatenate(arrays, dtype=kind) for arrays, kind in columns))

    def sorted(self) -> "Strategy":
        """Return the same strategy with its keys in ascending order."""
        order, starts = self.keys.argsort(), _starts(self.counts)
        chances, points = np.empty_like(self.chances), np.empty_like(self.points)
        old = self.chances, self.points.view(np.int16)  # compiled code has no float16
        _reorder(order, starts, old, (chances, points.view(np.int16)))
        return Strategy(self.keys[order], self.counts[order], chances, points)

    def to_bytes(self, rules: Rules) -> bytes:
        about = {"version": VERSION, "rules": rules.to_dict(), "sha256": self.checksum(rules)}
        return safetensors.numpy.save(self._asdict(), {FORMAT: json.dumps(about)})

    def checksum(self, rules: Rules) -> str:
        digest = hashlib.sha256(json.dumps(rules.to_dict(), sort_keys=True).encode())
        for array in self:
            digest.update(array.data)
        return digest.hexdigest()


class SolutionAgent(OwnsArrays, Agent):
    """An agent that plays each round for its points, whatever the scores, by a stored solution.

    It always draws its moves from its policy. Among ends that are alike, it plays on the first.
    """

    kind = ASK_CHOICES
    about = Description(sampling="sampled", thread_safe=True, batched=True)
    has_policy = True

    def __init__(
        self, name: str, rules: Rules, strategy: Strategy, *, seed: int = 0, digest: str | None
    ) -> None:
        super().__init__(name, rules, replace(self.about, rules=rules, digest=digest), seed)
        self._keys, self._starts = strategy.keys, _starts(strategy.counts)
        self._chances, self._points = strategy.chances, strategy.points.astype(np.float32)

    def require_rules(self, rules: Rules) -> None:
        """Refuse rules whose rounds are not those that it solves."""
        if rules is not self.rules:
            _require_same(self.name, self.rules, rules)

    def chances_and_points(self, views: Iterable[View]) -> tuple[Array, Array]:
        """Return its probabilities and each play's expected points, as arrays (views, action ids).

        Points are the seat's lead over the whole round, if it plays on as well as can be done
        against the solution. They are NaN for an action that is illegal or mirrors an earlier one,
        and throughout a position with nothing to choose, such as how to go out where plays do not
        score. Raises `InputError` as `probabilities_batch` does.
        """
        views = self._all_checked(views)
        shape = len(views), self.rules.num_actions
        chances, points = np.zeros(shape), np.full(shape, np.nan)
        self._look_up(views, chances, points)
        return chances, points

    def policy(self, views: Views) -> Array:
        chances = np.zeros((len(views), self.rules.num_actions))
        self._look_up(views, chances, np.empty_like(chances))
        return chances

    def _look_up(self, views: Views, chances: Array, points: Array) -> None:
        stored = self._keys, self._starts, self._chances, self._points
        scratch = np.empty(1, TABLE), np.empty(ENDS, np.int64)
        matters = leader_matters(self.rules)
        if (lost := _find(all_sights(views), matters, stored, scratch, chances, points)) >= 0:
            raise InputError(f"No round under the rules of {self.name} leads to {views[lost]}.")


def _require_same(name: str, solved: Rules, rules: Rules) -> None:
    """Refuse rules that differ from the solved ones. The target may differ unless plays score."""
    changes = [
        f"{field} {old}, not {new}"
        for field, old, new in differences(solved, rules)
        if field != "target_score" or plays_score(solved)
    ]
    if changes:
        raise InputError(
            f"{name} is the solution of other rules, with {'; '.join(changes)}. "
            "Play it under its own rules, or solve these."
        )


def is_solution(path: Path) -> bool:
    """Say whether the file's header is a solution's. A damaged header is an `InputError`."""
    if not (path.is_file() and os.access(path, os.R_OK) and path.stat().st_size):
        return False
    with naming(path):
        return read_header(path, FORMAT, VERSION) is not None


def read_solution(name: str, path: Path) -> Source:
    """Describe a solution, whose arrays are read only when the agent is built.

    Raises `InputError` if the file is damaged, too new, too large or for other rules.
    """
    with naming(path):
        header = read_header(path, FORMAT, VERSION) or {}
        solved = stored_rules(header.get("rules"))
        require_memory(path.stat().st_size, 2, "bytes of a solution")
    about = replace(SolutionAgent.about, rules=solved, digest=digest_of([path]))

    def build(rules: Rules, seed: int, sample: bool | None) -> Agent:
        _require_same(name, solved, rules)
        with naming(path):
            try:
                strategy = Strategy(**safetensors.numpy.load_file(path))
            except Exception as error:  # the library's own, or one for a type or a name
                raise InputError(f"the file is truncated or damaged ({error}).") from None
            if header.get("sha256") != strategy.checksum(solved):
                raise InputError("the file is damaged: its contents do not match their checksum.")
            if not _is_sound(strategy):
                raise InputError("the file is damaged: its arrays do not fit together.")
        return SolutionAgent(name, rules, strategy, seed=seed, digest=about.digest)

    return Source(about, build)


def _is_sound(strategy: Strategy) -> bool:
    keys, counts, chances, points = strategy
    if [(each.ndim, each.dtype) for each in strategy] != [(1, kind) for kind in _TYPES]:
        return False
    if not (len(keys) == len(counts) and counts.sum() == len(chances) == len(points)):
        return False
    if (counts < 2).any() or (chances < 0).any() or (keys[1:] < keys[:-1]).any():
        return False
    return bool((abs(np.add.reduceat(chances, _starts(counts)[:-1]) - 1) < 1e-4).all())


@inline
def _replay(table: Table, twin: Table, ends: Array, leader_matters: bool) -> Key:
    """Make `twin` the mirror image that has each tile on the first of the ends that were alike.

    Return its key, and write in `ends` the real end for each of the twin's.
    """
    key = round_key(table.best_opens, leader_matters and table.leader != table.opener)
    copy_record(twin, table)
    clear(twin, table.opener, table.best_opens)
    for end in range(len(ends)):
        ends[end] = end
    for turn in range(table.length):
        action = action_at(table, turn)
        if action != PASS:
            end = 0
            while ends[end] != end_of(action):
                end += 1
            action = as_choice(twin, play_id(tile_of(action), end))
            ends[end], ends[end_of(action)] = ends[end_of(action)], ends[end]
        announce(twin, action)
        key = derive(key, action)
    return key


@inline
def _search(keys: Array, key: Key) -> int:
    """Return the last place in sorted `keys` that has no higher one, or 0."""
    place, span = 0, len(keys)
    while span > 1:
        place += span // 2 if keys[place + span // 2] <= key else 0
        span -= span // 2
    return place


@kernel
def _find(
    sights: Array,
    leader_matters: bool,
    stored: tuple[Array, Array, Array, Array],
    scratch: tuple[Array, Array],
    chances: Array,
    points: Array,
) -> int:
    """Fill in each sight's row of `chances` and `points`, by action id.

    `stored` has the sorted keys, where each one's plays start, and those plays' chances and points.
    Return the index of a sight that is not there, else -1.
    """
    (keys, starts, their_chances, their_points), twin, ends = stored, scratch[0][0], scratch[1]
    for s in range(len(sights)):
        table, hand = sights[s].table, sights[s].hand
        plays = distinct_plays(table, hand, False)
        if count_plays(plays) < 2:
            chances[s, first_play(plays) if any_play(plays) else PASS] = 1
            continue
        key = derive(_replay(table, twin, ends, leader_matters), hand)
        place, plays = _search(keys, key), distinct_plays(twin, hand, False)
        if not len(keys) or keys[place] != key:
            return s
        if starts[place + 1] - starts[place] != count_plays(plays):
            return s
        for at in range(starts[place], starts[place + 1]):
            action, plays = take_play(plays)
            action = as_choice(table, play_id(tile_of(action), ends[end_of(action)]))
            chances[s, action], points[s, action] = their_chances[at], their_points[at]
    return -1


@kernel
def _reorder(
    order: Array, old_starts: Array, old: tuple[Array, Array], new: tuple[Array, Array]
) -> None:
    """Copy the runs of two arrays that begin at `old_starts`, in this order."""
    at = 0
    for run in order:
        for place in range(old_starts[run], old_starts[run + 1]):
            new[0][at], new[1][at] = old[0][place], old[1][place]
            at += 1
