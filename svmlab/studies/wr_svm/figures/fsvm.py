"""How the alternation of F-SVM approaches its optimum."""

from collections.abc import Mapping

import pandas as pd
from matplotlib.figure import Figure

from svmlab.figures.boundary import panel_grid

# Smaller distances are within the tolerance of the solvers.
_FLOOR = 1e-7


def alternation(runs: Mapping[float, pd.DataFrame], optimum: float) -> Figure:
    """Draw each ε's relative distance from the optimum, round by round."""
    figure, (ax,) = panel_grid(1, height=3.2)
    for (epsilon, run), dashes in zip(runs.items(), ["-", "--", "-.", ":"] * len(runs), strict=False):
        ax.semilogy((run["objective"] / optimum - 1).clip(lower=_FLOOR), dashes, label=f"ε = {epsilon:g}")
    ax.set(xlabel="Round", ylabel="Relative distance from the optimum")
    ax.legend()
    return figure
