"""Foretelling how long an exact best response will take."""

import logging
import math
import time
from collections.abc import Callable, Sequence

from dominoes_agents import Agent
from dominoes_agents.solver.best_response import best_response_points

TRIAL_SECONDS, LONG_SECONDS = 3, 10  # how long it tries the pace, and what is worth a notice
_MOST_TRIED = 20  # hands in one trial


def seconds_for(agent: Agent, hands: Sequence[tuple[int, int]], rival_hands: int) -> float:
    """From trials in which the agent holds ever more of its `rival_hands`.

    Hands share their nodes, so the time grows like a power of their number, which the last two
    trials give. They go on until one takes a hundredth of what it foretells.
    """
    tried, every, before = hands[:_MOST_TRIED], rival_hands, 1e-9
    best_response_points(agent, tried[:1], every)  # it may have to compile
    while True:
        start, seconds, done = time.perf_counter(), 0.0, 0
        while done < len(tried) and seconds <= TRIAL_SECONDS:
            best_response_points(agent, tried[done : done + 1], every)
            seconds, done = time.perf_counter() - start, done + 1
        power = min(max(math.log(max(seconds / done / before, 1), 3), 0.7), 1)
        foretold: float = seconds / done * len(hands) * every**power
        if seconds > min(foretold / 100, TRIAL_SECONDS) or every == 1:
            return foretold
        every, before = max(every // 3, 1), max(seconds / done, 1e-9)


class Clock:
    """Reports progress in hands, and says once how long a `large` game will take."""

    def __init__(
        self, hands: int, progress: Callable[[int, int], None] | None, large: bool
    ) -> None:
        self._hands, self._progress, self._done, self._said = hands, progress, 0.0, not large
        self._first: tuple[float, float] | None = None  # the pace counts from here, after compiling

    def advance(self, share: float) -> None:
        self._done += share
        if self._progress:
            self._progress(round(self._done * self._hands), self._hands)
        began, before = self._first = self._first or (time.perf_counter(), self._done)
        if self._done > before and (seconds := time.perf_counter() - began) > TRIAL_SECONDS:
            self.announce(seconds * (1 - self._done) / (self._done - before))

    def announce(self, seconds: float) -> None:
        if seconds >= LONG_SECONDS and not self._said:
            logging.getLogger("dominoes_training").warning("This will take %s.", _roughly(seconds))
            self._said = True


def _roughly(seconds: float) -> str:
    units = {"years": 365 * 86400, "days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}
    unit = next(name for name, length in units.items() if seconds >= 2 * length or length == 1)
    return f"roughly {float(f'{seconds / units[unit]:.1g}'):,.0f} {unit}"
