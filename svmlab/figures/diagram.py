"""A flow chart of steps, one under another."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from matplotlib.patches import FancyBboxPatch

from svmlab.figures import style


def flow(steps: Sequence[tuple[str, str, str]]) -> Figure:
    """Draw a box for each (name, formula, outcome), joined by arrows."""
    figure = Figure(figsize=(4.6, 0.95 * len(steps)), layout="constrained")
    ax = figure.add_subplot(xlim=(0, 1), ylim=(len(steps) - 0.15, -0.05))
    ax.set_axis_off()
    for top, (name, formula, outcome) in enumerate(steps):
        box = FancyBboxPatch((0.01, top), 0.98, 0.78, "square,pad=0", fc=(style.SKY, 0.12), ec=style.BLUE)
        ax.add_patch(box)
        ax.text(0.5, top + 0.15, name, ha="center", va="center", weight="bold")
        ax.text(0.5, top + 0.39, formula, ha="center", va="center")
        ax.text(0.5, top + 0.63, outcome, ha="center", va="center", color=style.BLUE)
        if top:
            arrow = {"arrowstyle": "-|>", "color": style.BLACK, "shrinkA": 0, "shrinkB": 0}
            ax.annotate("", (0.5, top), (0.5, top - 0.22), arrowprops=arrow)
    return figure
