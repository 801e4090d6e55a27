"""The whole book in brief: each paper's lead beside ours, and the chapters' findings."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from svmlab.figures import style
from svmlab.harness import claims


def leads(by_method: Mapping[str, pd.DataFrame]) -> Figure:
    """Draw each method's lead over a plain SVM: as published, as written, and under its kindest reading.

    A table has a row for each dataset, and the columns "paper" and then the readings, the closest first.
    """
    figure, column = plt.subplots(
        len(by_method), figsize=(6.4, 0.6 + 1.15 * len(by_method)), sharex=True, squeeze=False
    )
    for axes, (method, table) in zip(column.flat, by_method.items(), strict=True):
        ours = table.drop(columns="paper")
        rows = {
            "In the paper": table["paper"],
            "Rerun as written": ours.iloc[:, 0],
            "Rerun most kindly": ours[ours.mean().idxmax()],
        }
        for level, points in enumerate(rows.values()):
            colour = style.color(method if level else "paper")
            axes.plot(points, np.full(len(points), level), "o", color=colour, alpha=0.4, ms=6, mew=0)
            axes.plot(points.mean(), level, "|", color=colour, ms=14, mew=2.5)
            mean = f"{points.mean():+z.1f}".replace("-", "−").replace("+0.0", "0.0")
            axes.text(
                1.11,
                level,
                mean,
                transform=axes.get_yaxis_transform(),
                ha="right",
                va="center",
                color=colour,
                weight="bold",
            )
        axes.axvline(0, color=style.GREY, linewidth=1, zorder=0)
        axes.set_yticks(range(len(rows)), list(rows))
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.set_title(method, loc="left", fontweight="bold")
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        axes.grid(axis="y")
    column.flat[0].text(1.11, 1.05, "Mean", transform=column.flat[0].transAxes, ha="right")
    axes.set_xlabel("Accuracy gained over a plain SVM (points)")
    return figure


def finding(topic: str, page: str, label: str = "More") -> str:
    """Return in Markdown what the record says on a topic, and a link to the page that shows it."""
    said = " ".join(claims.recorded_findings().get(topic, "This has not been recorded yet.").split())
    return f"{said} {{doc}}`{label} <{page}>`."
