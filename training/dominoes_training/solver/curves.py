"""Draw exploitability against training steps, for several methods and their seeds."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from dominoes_training.output import draw_seeds, new_figure, plain_label

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def plot_exploitability(
    methods: Mapping[str, Sequence[ArrayLike]],
    levels: Mapping[str, float] | None = None,
    title: str = "",
) -> "Figure":
    """Draw each method's mean curve, with a band that spans its seeds and their intervals.

    Args:
        methods: By name, a curve for each seed. A curve has rows of (steps, points) or, if the
            points are not exact, of (steps, points, low, high).
        levels: By name, the points of agents that have no curve. Each is a dashed line.
        title: Stands above the plot.
    """
    figure = new_figure((8, 5))
    axes = figure.add_subplot()
    for number, (name, seeds) in enumerate(methods.items()):
        curves = [np.asarray(curve, float) for curve in seeds]
        curves = [c[:, [0, 1, 1, 1]] if c.shape[1] == 2 else c for c in curves]
        draw_seeds(axes, curves, color=f"C{number}", label=plain_label(name))
    for number, (name, points) in enumerate((levels or {}).items(), len(methods)):
        axes.axhline(points, color=f"C{number}", linestyle="--", label=plain_label(name))
    axes.set(ylabel="points a round that a best response wins", ylim=(0, None))
    figure.suptitle(title, fontsize="medium")
    figure.legend(loc="outside lower center", ncols=2, frameon=False, fontsize="small")
    return figure
