"""Figures of the chapters on the margin, kernels, SMO and Pegasos."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from svmlab.figures import style
from svmlab.figures.boundary import draw_points, draw_scores, evaluate_on_grid, panel_grid
from svmlab.kernels import Kernel
from svmlab.solvers import DualProblem, best_bias
from svmlab.studies.teaching.smo_trace import Step

_LINE_STYLES = ("-", "--", ":", "-.")


def draw_direction(ax: Axes, X: np.ndarray, y: np.ndarray, angle: float) -> None:
    """Draw the widest empty band whose normal points at `angle`, in radians."""
    normal = np.array([np.cos(angle), np.sin(angle)])
    low, high = (X[y < 0] @ normal).max(), (X[y > 0] @ normal).min()
    draw_points(ax, X, y)
    draw_scores(ax, lambda points: (2 * points @ normal - low - high) / (high - low))
    ax.set_aspect("equal")


def draw_margin_by_angle(ax: Axes, angles: np.ndarray, margins: np.ndarray, angle: float) -> None:
    """Draw the margin of every separating direction, and mark one."""
    separating = margins > 0
    ax.plot(np.degrees(angles[separating]), margins[separating], color=style.color("SVM"))
    ax.plot(np.degrees(angle), np.interp(angle, angles, margins), "o", color=style.BLACK)
    ax.set(xlabel="Direction of w (degrees)", ylabel="Margin", ylim=(0, None))


def duality(primal: np.ndarray, dual: np.ndarray, optimum: float) -> Figure:
    """Draw both objectives along straight paths that end at their optima."""
    figure, (ax,) = panel_grid(1, height=3.2)
    ax.plot(np.linspace(0, 1, len(primal)), primal, color=style.VERMILION, lw=0.8)
    ax.plot(np.linspace(0, 1, len(dual)), dual, color=style.BLUE, lw=0.8)
    ax.axhline(optimum, color=style.BLACK, lw=1, ls="--")
    ax.legend([ax.lines[0], ax.lines[-2], ax.lines[-1]], ["Primal P", "Dual D", "Optimum"])
    ax.set(xlabel="Share of the way from a random start to the solution", ylabel="Objective")
    return figure


def kkt(X: np.ndarray, y: np.ndarray, w: np.ndarray, b: float, alpha: np.ndarray, C: float) -> Figure:
    """Draw a linear SVM beside each point's multiplier against its score."""
    figure, (plane, stairs) = panel_grid(2)
    draw_points(plane, X, y, support=X[alpha > 0])
    draw_scores(plane, lambda points: points @ w + b)
    scores = y * (X @ w + b)
    draw_points(stairs, np.column_stack([scores, alpha / C]), y)
    left, right = stairs.get_xlim()
    stairs.plot([min(left, 1), 1, 1, max(right, 1)], [1, 1, 0, 0], color=style.GREY, lw=1)
    stairs.set(xlabel="y · f(x)", ylabel="α / C", ylim=(-0.1, 1.1))
    return figure


def draw_curves(
    ax: Axes, curves: Mapping[str, pd.Series] | pd.DataFrame, *, mark: float | None = None, **settings: object
) -> None:
    """Draw named series that are not methods. `mark` is a place on the x axis; `settings` go to `ax.set`."""
    for k, (name, curve) in enumerate(curves.items()):
        ax.plot(curve.index, curve, _LINE_STYLES[k % len(_LINE_STYLES)], label=name)
    if mark is not None:
        ax.axvline(mark, color=style.BLACK, lw=1)
    ax.set(**settings)
    ax.legend()


def curves(series: Mapping[str, pd.Series] | pd.DataFrame, **settings: object) -> Figure:
    """Return `draw_curves` as a figure of its own."""
    figure, (ax,) = panel_grid(1, height=3.4)
    draw_curves(ax, series, mark=None, **settings)
    return figure


def accuracy_map(accuracy: pd.DataFrame) -> Figure:
    """Draw accuracies, in per cent, with a row for each C and a column for each γ."""
    figure, (ax,) = panel_grid(1, height=3.6)
    ax.imshow(accuracy, origin="lower", aspect="auto")
    middle = (accuracy.max(axis=None) + accuracy.min(axis=None)) / 2
    for (row, column), value in np.ndenumerate(accuracy.to_numpy()):
        ax.text(column, row, f"{100 * value:.0f}", ha="center", va="center", c="k" if value > middle else "w")
    ax.set_xticks(range(accuracy.shape[1]), [f"{gamma:g}" for gamma in accuracy.columns])
    ax.set_yticks(range(accuracy.shape[0]), [f"{C:g}" for C in accuracy.index])
    ax.set(xlabel="γ", ylabel="C")
    return figure


def draw_step_boundary(ax: Axes, step: Step, problem: DualProblem, kernel: Kernel, X: np.ndarray) -> None:
    """Draw the model after a step of SMO, and join the pair that moved."""
    bias = best_bias(problem, step.after)
    draw_points(ax, X, problem.y, support=X[step.after > 0])
    draw_scores(ax, lambda points: kernel.apply(points, X, problem.y * step.after) + bias)
    ax.plot(*X[[step.i, step.j]].T, color=style.VERMILION, zorder=2)
    for name, index in (("i", step.i), ("j", step.j)):
        ax.annotate(
            name, X[index], xytext=(7, 6), textcoords="offset points", size=13, weight="bold", zorder=5
        )


def draw_step_box(ax: Axes, step: Step, problem: DualProblem) -> None:
    """Draw a step of SMO in the plane of its two multipliers, over the contours of the dual objective."""
    pair = [step.i, step.j]
    before, after, C = step.before[pair], step.after[pair], problem.upper[step.i]
    gradient, Q = problem.gradient(step.before)[pair], problem.rows(np.array(pair))[:, pair]

    def gain(points: np.ndarray) -> np.ndarray:
        move = points - before
        return -move @ gradient - ((move @ Q) * move).sum(axis=1) / 2

    limits = (-0.25 * C, 1.25 * C)
    ax.set(xlim=limits, ylim=limits, xlabel="α of point i", ylabel="α of point j", aspect="equal")
    ax.set_xticks([0, C], ["0", "C"])
    ax.set_yticks([0, C], ["0", "C"])
    ax.contourf(*evaluate_on_grid(ax, gain), levels=14, cmap="Blues", alpha=0.6)
    ax.add_patch(Rectangle((0, 0), C, C, fill=False, ec=style.BLACK, lw=1.5))
    direction = problem.y[pair] * [1, -1]
    ax.axline(tuple(before), tuple(before + direction), color=style.BLACK, lw=0.8, ls="--")
    ax.plot(*np.transpose([before, after]), color=style.VERMILION, lw=3)
    ax.plot(*before, "o", mfc="white", mec=style.VERMILION, mew=1.5, ms=8)
    ax.plot(*after, "o", color=style.VERMILION, ms=8)


def scientific(value: float) -> str:
    """Return a number to two digits as Markdown maths, such as 4.1 × 10⁻¹¹."""
    if value == 0:
        return "$0$"
    digits, exponent = f"{value:.1e}".split("e")
    return rf"${digits} \times 10^{{{int(exponent)}}}$"
