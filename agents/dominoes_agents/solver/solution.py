"""A solved game as a file and as an agent.

The file is safetensors. Its header has the version, the rules and a checksum. `keys` are the
ascending hashes of the positions that have a choice, and `counts` says how many plays each has.
`chances` and `points` have an entry for each of those plays.
"""

import hashlib
import json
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
from dominoes_agents.solver.solution_kernel import look_up, reorder
from dominoes_env import InputError, Rules, View, Views
from dominoes_env.checks.errors import naming
from dominoes_env.checks.memory import require_memory
from dominoes_env.engine.shape import ENDS
from dominoes_env.engine.state import TABLE
from dominoes_env.jit.dtypes import Array, OwnsArrays
from dominoes_env.rules import plays_score, stored_rules
from dominoes_env.views import all_sights

FORMAT = "dominoes-solution"
VERSION = 1
_TYPES = tuple(map(np.dtype, ("i8", "u1", "f4", "f2")))


def leader_matters(rules: Rules) -> bool:
    """Whether a blocked round that is level in every way gives points to the last winner."""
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
        order, starts = self.keys.argsort(), _starts(self.counts)
        chances, points = np.empty_like(self.chances), np.empty_like(self.points)
        old = self.chances, self.points.view(np.int16)  # compiled code has no float16
        reorder(order, starts, old, (chances, points.view(np.int16)))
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
    """Plays each round for its points, whatever the scores, and always mixes its moves.

    Of ends that are alike it plays on the first.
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
        """Two arrays (views, action ids): its probabilities, and each play's expected points.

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
        if (lost := look_up(all_sights(views), matters, stored, scratch, chances, points)) >= 0:
            raise InputError(f"No round under the rules of {self.name} leads to {views[lost]}.")


def _require_same(name: str, solved: Rules, rules: Rules) -> None:
    """The target changes a round only where a play's score can end it."""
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
    if not path.is_file() or not path.stat().st_size:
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

    def build(rules: Rules, seed: int, sample: bool) -> Agent:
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
    if any(
        (each.ndim, each.dtype) != (1, kind) for each, kind in zip(strategy, _TYPES, strict=True)
    ):
        return False
    if not (len(keys) == len(counts) and counts.sum() == len(chances) == len(points)):
        return False
    if (counts < 2).any() or (chances < 0).any() or (keys[1:] < keys[:-1]).any():
        return False
    return bool((abs(np.add.reduceat(chances, _starts(counts)[:-1]) - 1) < 1e-4).all())
