"""The mean of several training runs, and Student's t interval for it."""

import math
from collections.abc import Sequence
from statistics import fmean, stdev

import numpy as np


def mean_and_interval(rates: Sequence[float]) -> tuple[float, tuple[float, float] | None]:
    """The 95% interval is for the mean over all seeds. One run gives none."""
    mean = fmean(rates)
    if len(rates) < 2:
        return mean, None
    reach = half_width(rates)
    return mean, (max(mean - reach, 0.0), min(mean + reach, 1.0))


def half_width(values: Sequence[float]) -> float:
    """Of the 95% interval for their mean."""
    return critical_t(len(values) - 1) * stdev(values) / math.sqrt(len(values))


def critical_t(freedom: int) -> float:
    """The value that Student's t passes, either way, with a chance of 5%.

    Written as `sqrt(freedom) * tan(angle)`, t has a density proportional to a power of the cosine.
    """
    angles = np.linspace(0, min(math.pi / 2, 12 / math.sqrt(freedom)), 20_001)
    density = np.cos(angles) ** (freedom - 1)
    mass = np.append(0, np.cumsum(density[1:] + density[:-1]))
    return math.sqrt(freedom) * math.tan(np.interp(0.95 * mass[-1], mass, angles))
