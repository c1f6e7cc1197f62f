"""Likelihoods and intervals for a win rate, from a histogram of deal groups.

`counts[..., w]` is the number of groups in which the agent won `w` of the group's
`counts.shape[-1] - 1` matches. Groups are independent; the matches inside one are not, and nothing
here assumes anything about them. Leading axes are batched.

The interval is a score interval: each candidate rate is tested with the variance of the likeliest
distribution that has that rate. So it keeps a width even when every group is split.
In the simulations of tests/arena/test_statistics.py it covers the true rate 94.5% to 96.5% of the
time with 5,000 groups, and at least 93.5% with few groups or a rare result.

The likeliest distribution of groups with a given win rate is `frequency / (1 + tilt * deviation)`,
where the tilt is a Lagrange multiplier and a deviation is a group's share of wins less that rate.
No divisor may fall below 0. Where one reaches it, the mass left over lies on a result that was
never seen: all lost, or all won.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache
from statistics import fmean, stdev

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]
Estimate = tuple[float, tuple[float, float]]  # a score and its 95% interval

Z95 = 1.959963984540054
# A sequential test tends to stop when luck has moved the figures, which leaves as few as 81% of
# usual intervals right. With this in place of Z95, the simulations give 95% or more.
Z_SEQUENTIAL = 2.8
_HALVINGS = 40
_TINY = 1e-100


def mean(counts: ArrayLike) -> Floats:
    """Return the observed win rate."""
    histogram = np.asarray(counts, np.float64)
    size = histogram.shape[-1] - 1
    return np.asarray((histogram * np.arange(size + 1)).sum(-1) / (histogram.sum(-1) * size))


def variance(counts: ArrayLike) -> Floats:
    """Return the observed variance of one group's share of wins."""
    histogram = np.asarray(counts, np.float64)
    squares = histogram * _deviations(histogram, mean(histogram)) ** 2
    return np.asarray(squares.sum(-1) / histogram.sum(-1))


def interval(counts: ArrayLike, z: float = Z95) -> Floats:
    """Return the 95% score interval for the win rate, as `[..., (low, high)]`.

    It holds the rates that a score test with a continuity correction would not reject. The test
    takes its variance from the likeliest distribution with that rate and not from the sample, so
    the interval keeps a width when all groups end alike. With groups of one it is Wilson's.
    """
    histogram = np.asarray(counts, np.float64)[..., None, :]
    groups, size, observed = histogram.sum(-1), histogram.shape[-1] - 1, mean(histogram)
    # Half the step by which the total of wins moves: groups won or lost whole move it by several.
    seen = histogram > 0
    step = np.gcd.reduce(seen * (np.arange(size + 1) - seen.argmax(-1)[..., None]), axis=-1)
    correction = np.maximum(step, 1) / (2 * groups * size)

    def accepted(rate: Floats) -> Bools:
        # That variance is gap / tilt, so the test rejects a rate whose tilt passes this one.
        gap = observed - rate
        critical = z**2 * gap / (groups * np.maximum(np.abs(gap) - correction, _TINY) ** 2)
        return ~_tilt_exceeds(histogram, _deviations(histogram, rate), critical)

    return bisect(accepted, observed, np.array([0.0, 1.0]))


def log_likelihood(counts: ArrayLike, rate: float) -> Floats:
    """Return the log-likelihood of the likeliest distribution with `rate`, which is not 0 or 1.

    It is relative to that of the observed frequencies, so never above 0.
    """
    histogram = np.asarray(counts, np.float64)
    deviations = _deviations(histogram, np.asarray(rate))
    limit = np.where(mean(histogram) > rate, 1 / rate, -1 / (1 - rate))
    tilt = bisect(lambda tilt: _tilt_exceeds(histogram, deviations, tilt), 0 * limit, limit)
    return np.asarray(-(histogram * np.log1p(tilt[..., None] * deviations)).sum(-1))


def _deviations(histogram: Floats, rate: Floats) -> Floats:
    shares: Floats = np.arange(histogram.shape[-1]) / (histogram.shape[-1] - 1)
    return shares - rate[..., None]


def _tilt_exceeds(histogram: Floats, deviations: Floats, tilt: Floats) -> Bools:
    """Say whether the likeliest distribution's tilt lies beyond `tilt`, seen from 0."""
    divisors = 1 + tilt[..., None] * deviations
    slope = (histogram * deviations / np.maximum(divisors, _TINY)).sum(-1)
    return np.asarray((divisors > 0).all(-1) & (slope * np.sign(tilt) > 0))


def bisect(holds: Callable[[Floats], Bools], inside: Floats, outside: Floats) -> Floats:
    """Return the last point on the way from `inside` to `outside` at which `holds` is true."""
    step = outside - inside
    for _ in range(_HALVINGS):
        step = step / 2
        inside = inside + step * holds(inside + step)
    return inside


def across_seeds(
    seeds: Sequence[Estimate], *, same_deals: bool, most: float = 1.0
) -> tuple[float, tuple[float, float] | None]:
    """Return the mean score of a method's seeds, and its 95% interval within 0 to `most`.

    Each seed has a score and that score's own interval, which has no width if the score is exact.
    Student's interval covers whatever differs between the seeds. On the `same_deals` they may
    share all their luck, which their spread does not show, so one seed's own error is added in
    squares. On separate deals the luck is in the spread, and only sets the least width, in case
    the scores happen to lie close together.

    There is no interval for one seed, or for exact scores that are all equal.
    """
    scores, limits = [score for score, _ in seeds], np.array([ci95 for _, ci95 in seeds])
    mean = fmean(scores)
    if len(seeds) < 2 or np.ptp(limits) == 0:
        return mean, None
    spread, luck = half_width(scores), np.sqrt(((limits.T - scores) ** 2).mean(1))
    below, above = (
        math.hypot(spread, each) if same_deals else max(spread, each / math.sqrt(len(seeds)))
        for each in luck.tolist()
    )
    return mean, (max(mean - below, 0.0), min(mean + above, most))


def half_width(values: Sequence[float]) -> float:
    """Return half the width of Student's 95% interval for the mean of `values`."""
    return critical_t(len(values) - 1) * stdev(values) / math.sqrt(len(values))


@cache
def critical_t(freedom: int) -> float:
    """Return the value that Student's t passes, either way, with a chance of 5%.

    Written as `sqrt(freedom) * tan(angle)`, t has a density proportional to a power of the cosine.
    """
    angles = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(freedom)), 20_001)
    density = np.cos(angles) ** (freedom - 1)
    mass = np.append(0, np.cumsum(density[1:] + density[:-1]))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, angles))
