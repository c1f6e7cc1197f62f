"""A run's exploitability as a Matplotlib figure."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from dominoes_training.arena.output.plots import plain_label
from dominoes_training.solver.best_responses import Exploitability


def draw_curve(found: Exploitability) -> Figure:
    """A run's exploitability against its training steps."""
    figure = Figure((8, 4.5), dpi=150, layout="constrained")
    axes = figure.add_subplot()
    steps, points, low, high = np.transpose(
        [(c.steps, c.points, *c.ci95) for c in found.checkpoints]
    )
    axes.plot(steps, points, ".-")
    axes.fill_between(steps, low, high, alpha=0.25, linewidth=0)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    how = "exact" if found.exact else f"band: 95% interval over {found.hands:,} hands"
    axes.set(
        xlabel="training steps", ylabel=f"points a round ({how})", ylim=(0, 1.1 * high.max() or 1)
    )
    axes.grid(alpha=0.3)
    play = "sampling its moves" if found.sample else "playing its likeliest moves"
    figure.suptitle(
        f"What a best response wins from {plain_label(found.agent)}, {play}", fontsize="medium"
    )
    return figure
