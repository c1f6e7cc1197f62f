"""A two-sided sequential probability ratio test over deal groups."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dominoes_training.arena.statistics.intervals import log_likelihood

Verdict = Literal["stronger", "weaker", "level", "undecided"]

# Looks are worked out together, a block at a time, so that little is wasted past the last one.
_BLOCK = 1024


class Sprt:
    """Sobel and Wald's test: two SPRTs, of an even score against 0.5 + margin and 0.5 - margin.

    Level agents are called stronger or weaker with a chance of at most `alpha`; a lead of `margin`
    or more is missed with a chance of at most `beta`. Each hypothesis stands for its likeliest
    distribution of groups, as in Fishtest's generalised SPRT. The test looks after every group,
    so where it stops does not depend on how the groups are handed in.
    """

    def __init__(self, size: int, *, margin: float, alpha: float, beta: float) -> None:
        self.verdict: Verdict = "undecided"
        self.bounds = (math.log(beta), math.log(2 / alpha))
        self.ratios = [0.0, 0.0]  # the log-likelihood ratios for "stronger" and for "weaker"
        self._rates = (0.5 + margin, 0.5 - margin)
        self._counts = np.zeros(size + 1, np.int64)

    def take(self, scores: NDArray[np.int64]) -> int | None:
        """Add groups in order, each scored 0 to `size`. With a verdict, say how many it used."""
        for start in range(0, len(scores), _BLOCK):
            if used := self._take_block(scores[start : start + _BLOCK]):
                return start + used
        return None

    def _take_block(self, scores: NDArray[np.int64]) -> int | None:
        low, high = self.bounds
        counts = self._counts + np.cumsum(scores[:, None] == np.arange(len(self._counts)), axis=0)
        even = log_likelihood(counts, 0.5)
        paths = np.empty((2, len(scores)))
        for path, ratio, rate in zip(paths, self.ratios, self._rates, strict=True):
            # A test that has accepted the even score stays where it stopped.
            path[:] = ratio if ratio <= low else log_likelihood(counts, rate) - even
            if len(stopped := np.flatnonzero(path <= low)):
                path[stopped[0] :] = path[stopped[0]]
        decided = np.flatnonzero((paths >= high).any(0) | (paths <= low).all(0))
        last = int(decided[0]) if len(decided) else len(scores) - 1
        self._counts, self.ratios = counts[last], paths[:, last].tolist()
        if not len(decided):
            return None
        stronger, weaker = (ratio >= high for ratio in self.ratios)
        self.verdict = "stronger" if stronger else "weaker" if weaker else "level"
        return last + 1
