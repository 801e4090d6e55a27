"""The paper's gain over the SVM beside ours under every reading, drawn from the ledger alone."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from svmlab.figures import style
from svmlab.studies.wr_svm.plan import LINEAR, RBF, SVM
from svmlab.studies.wr_svm.published import WISCONSIN
from svmlab.studies.wr_svm.readings import READINGS, Reading


def across_readings(ledger: pd.DataFrame) -> tuple[Figure, str] | None:
    """Return the figure and its Markdown caption, or None if the ledger has no cells judged by reading."""
    cells = ledger.query("paper == 'wr-svm' and kind == 'figure'")
    cells = cells[cells["dataset"] != WISCONSIN]
    if not (cells["reading"] == READINGS[0].name).any():
        return None
    paper = _gains(cells, READINGS[0], "published")
    ours = [_gains(cells, reading, "measured") for reading in READINGS]

    figure, axes = plt.subplots(figsize=(style.WIDTH, 3.5))
    levels = [0, *(1.5 + k + 0.5 * (reading.rule == "strict") for k, reading in enumerate(READINGS))]
    for level, gains in zip(levels, [paper, *ours], strict=True):
        colour = style.color("WR-SVM" if level else "paper")
        axes.plot(gains, np.full(len(gains), level), "o", color=colour, alpha=0.3, ms=5, mew=0)
        axes.plot(gains.mean(), level, "|", color=colour, ms=13, mew=2.5)
        axes.annotate(
            _signed(gains.mean()),
            (1.1, level),
            xycoords=("axes fraction", "data"),
            ha="right",
            va="center",
            color=colour,
            fontweight="bold",
        )
    axes.annotate("Mean", (1.1, 1), xycoords="axes fraction", ha="right", va="bottom")
    axes.axvline(0, color=style.GREY, linewidth=1, zorder=0)
    names = [f"{r.rule.capitalize()}, {r.weights} weights, {r.margin} margin" for r in READINGS]
    axes.set_yticks(levels, ["The paper", *names])
    axes.get_yticklabels()[0].set_fontweight("bold")
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="y")
    axes.set(xlabel="WR-SVM's accuracy less the plain SVM's (points)", ylim=(levels[-1] + 0.7, -0.7))

    means = [gains.mean() for gains in ours]
    caption = (
        f"What WR-SVM's balls add to the SVM: on average {_signed(paper.mean())} points in the paper, and "
        f"from {_signed(min(means))} to {_signed(max(means))} under our {len(READINGS)} readings of it. A "
        "dot is one dataset under one kernel, and a bar is their mean. A point that no class claims gets the "
        "SVM's answer under *fallback*, and is an error under *strict*."
    )
    if (cells["verdict"] == "not tested").any():
        caption += " This run subsampled some datasets, so it does not test the paper."
    return figure, caption


def _gains(cells: pd.DataFrame, reading: Reading, value: str) -> pd.Series:
    """Return WR-SVM less the SVM in points, for each table and dataset."""

    def column(name: str) -> pd.Series:
        parts = [
            cells[
                (cells["method"] == name)
                & (cells["claim"] == f"{kernel} {name} accuracy")
                & (cells["reading"] == reading.name_for(name, kernel))
            ]
            for kernel in (LINEAR, RBF)
        ]
        return pd.concat(parts).set_index(["source", "dataset"])[value]

    return 100 * (column("WR-SVM") - column(SVM))


def _signed(points: float) -> str:
    return f"{points:+z.2f}".replace("-", "−")
