"""OCO-PSO drawn: its flow, and a swarm on a problem of three rows."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmlab.figures import style
from svmlab.solvers import SMO, DualProblem, Solution

_BOXES = {
    "start": (2.0, 8.5, "Start\nα ~ U(0, C), v = 0", style.GREY),
    "inertia": (2.0, 7.0, "Next iteration\nlower the inertia w", style.PINK),
    "move": (2.0, 5.3, "Move each particle\nby pairs (Algorithm 2)", style.PINK),
    "best": (2.0, 3.6, "Keep the best\npbest and gbest", style.PINK),
    "due": (2.0, 2.1, "Is OCO due?", style.GREY),
    "done": (2.0, 0.9, "Last iteration?", style.GREY),
    "end": (2.0, -0.3, "Return gbest", style.GREY),
    "choose": (7.2, 7.0, "Each particle draws a way\nto learn, by its rank", style.VERMILION),
    "self": (5.35, 5.3, "Self\nactivate, or\nredistribute", style.VERMILION),
    "peer": (7.2, 5.3, "Peer\nblend with\nanother", style.VERMILION),
    "leader": (9.05, 5.3, "Leader\nblend with\ngbest", style.VERMILION),
    "project": (7.2, 3.6, "Project onto Σαy = 0,\nthen clip to [0, C]", style.VERMILION),
    "elite": (7.2, 2.1, "Pull the worst towards gbest", style.VERMILION),
}
_FLOW = (
    ("start", "inertia", "move", "best", "due", "done", "end"),
    ("choose", "self", "project", "elite"),
    ("choose", "peer", "project"),
    ("choose", "leader", "project"),
)


def flow() -> Figure:
    """Draw Algorithm 1 as a flow chart: the counterpart of the paper's Figure 1."""
    figure = Figure(figsize=(style.WIDTH, 5.4))
    ax = figure.add_subplot(xlim=(0, 10), ylim=(-0.8, 9.1))
    ax.axis("off")
    boxes = {}
    for name, (x, y, text, colour) in _BOXES.items():
        frame = {"boxstyle": "round,pad=0.45", "facecolor": colour + "26", "edgecolor": colour}
        boxes[name] = ax.text(x, y, text, ha="center", va="center", bbox=frame).get_bbox_patch()

    def arrow(tail: str, head: str, corners: tuple[tuple[float, float], ...] = ()) -> None:
        points = [_BOXES[tail][:2], *corners, _BOXES[head][:2]]
        for k in range(len(points) - 1):
            look: dict[str, Any] = {"arrowstyle": "-|>" if k == len(corners) else "-", "color": style.BLACK}
            look |= {"patchA": boxes[tail], "patchB": boxes[head], "shrinkA": 0, "shrinkB": 0}
            ax.annotate("", points[k + 1], points[k], arrowprops=look)

    for chain in _FLOW:
        for tail, head in pairwise(chain):
            arrow(tail, head)
    arrow("due", "choose", ((4.0, 2.1), (4.0, 7.0)))
    arrow("elite", "done", ((7.2, 0.9),))
    arrow("done", "inertia", ((0.2, 0.9), (0.2, 7.0)))
    for x, y, word in ((3.2, 2.2, "yes"), (2.15, 1.42, "no"), (2.15, 0.22, "yes"), (0.5, 1.0, "no")):
        ax.text(x, y, word, style="italic", size=9)
    ax.text(7.2, 7.9, "OCO (Algorithm 3)", ha="center", weight="bold", color=style.VERMILION)
    return figure


class Flight:
    """Two views of a swarm on a problem with the labels (+1, +1, −1), to draw with `slider`.

    Parameters
    ----------
    problem : DualProblem
        An SVM on three rows, for which the equality reads α₃ = α₁ + α₂.
    solution : Solution
        From ``OCOPSO(record_positions=True)``.
    """

    def __init__(self, problem: DualProblem, solution: Solution) -> None:
        self.C = problem.upper[0]
        self.positions = np.array([row["positions"] for row in solution.history or []])
        self.optimum = SMO(tol=1e-9).solve(problem).alpha
        self.axis = np.linspace(0, self.C, 60)
        first, second = np.meshgrid(self.axis, self.axis)
        plane = np.stack([first, second, first + second], axis=-1)
        self.heights = -(plane * (plane @ problem.rows(np.arange(3)) / 2 + problem.p)).sum(axis=-1)

    def landscape(self, ax: Axes, iteration: int) -> None:
        """Draw α₁ against α₂, over the contours of the dual objective on the hyperplane."""
        levels = self.heights.max() - np.ptp(self.heights) * np.linspace(1, 0.04, 13) ** 2
        ax.contour(
            self.axis, self.axis, self.heights, levels, colors="#BBBBBB", linewidths=0.8, linestyles="-"
        )
        ax.fill([self.C, self.C, 0], [0, self.C, self.C], color="#EEEEEE", zorder=0)
        self._particles(ax, iteration, np.array([[1, 0], [0, 1], [0, 0]]))
        ax.set(xlabel="α₁", ylabel="α₂", xlim=(-0.03 * self.C, 1.03 * self.C))
        ax.set_title("Contours of W\nwhere Σαy = 0", pad=12)

    def constraint(self, ax: Axes, iteration: int) -> None:
        """Draw α₁ + α₂ against α₃, where the hyperplane is the diagonal."""
        ax.plot([0, self.C], [0, self.C], color=style.GREY, linewidth=1.2, label="Σαy = 0")
        self._particles(ax, iteration, np.array([[1, 0], [1, 0], [0, 1]]))
        ax.set(xlabel="α₁ + α₂", ylabel="α₃", xlim=(-0.06 * self.C, 2.06 * self.C))
        ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, handlelength=1.2)

    def _particles(self, ax: Axes, iteration: int, view: np.ndarray) -> None:
        colour = style.color("printed")
        trail = self.positions[max(iteration - 1, 0) : iteration + 1] @ view
        ax.plot(*trail[:, :-1].transpose(2, 0, 1), color=colour, linewidth=0.9, alpha=0.5)
        ax.plot(*trail[-1, :-1].T, "o", color=colour, markersize=4.5, label="particle")
        ax.plot(*trail[-1, -1], "o", color=style.BLACK, markersize=11, fillstyle="none", label="gbest")
        ax.plot(*self.optimum @ view, "*", color=style.BLACK, markersize=9, label="optimum")
        ax.set_ylim(-0.03 * self.C, 1.03 * self.C)
