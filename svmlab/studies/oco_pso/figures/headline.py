"""The paper's headline results beside ours under every reading, drawn from the ledger alone."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from svmlab.compare.models import PRINTED
from svmlab.figures import style
from svmlab.studies.oco_pso.ledger import AT_OPTIMUM, OPTIMAL_GAP, PAPER, VIOLATION
from svmlab.studies.oco_pso.readings import choices
from svmlab.studies.oco_pso.tables import titles

_PANELS = {
    "accuracy": "Test accuracy",
    "support vector count": "Support vectors",
    VIOLATION: "Violation |Σαy|",
    AT_OPTIMUM: "Duality gap",
}
_STARTS = {"uniform": style.VERMILION, "feasible": style.ORANGE, "sparse": style.BLUE}
_FLOOR = 1e-6


def across_readings(ledger: pd.DataFrame) -> tuple[Figure, str] | None:
    """Return the figure and its Markdown caption, or None if the ledger has no tested readings."""
    ours = (ledger["paper"] == PAPER) & (ledger["method"] == PRINTED) & ledger["claim"].isin(list(_PANELS))
    repeated = ledger["source"].isin(["Abstract", "Table 8"])
    rows = ledger[ours & ~repeated & (ledger["reading"] != "") & (ledger["verdict"] != "not tested")]
    if set(rows["claim"]) != set(_PANELS):
        return None
    rows = rows.assign(start=[choices(reading)["start"] for reading in rows["reading"]])
    names = sorted(set(rows["dataset"]))
    figure, panels = plt.subplots(1, len(_PANELS), figsize=(style.WIDTH, 3.3), sharey=True)
    for axes, (claim, title) in zip(panels, _PANELS.items(), strict=True):
        for height, name in enumerate(names):
            own = rows[(rows["claim"] == claim) & (rows["dataset"] == name)]
            # Readings often tie, so each has its own height.
            own = own.sort_values("start", key=lambda starts: starts.map(list(_STARTS).index), kind="stable")
            heights = height + np.linspace(-0.3, 0.3, len(own))
            colours = own["start"].map(_STARTS).tolist()
            axes.scatter(own["measured"].clip(lower=_FLOOR), heights, s=13, c=colours, linewidths=0, zorder=3)
            published = OPTIMAL_GAP if claim == AT_OPTIMUM else own["published"].max()
            axes.vlines(published, height - 0.4, height + 0.4, color=style.BLACK, linewidth=2)
            if height % 2 == 0:
                axes.axhspan(height - 0.5, height + 0.5, color="#F3F3F3", linewidth=0, zorder=0)
        axes.set(title=title, xscale="log" if claim in (VIOLATION, AT_OPTIMUM) else "linear")
        axes.margins(x=0.08)
        axes.tick_params(axis="y", length=0)
        axes.tick_params(axis="x", labelsize=8.5)
        axes.spines["left"].set_visible(False)
    panels[1].set_xlim(left=0)
    panels[2].set_xticks([_FLOOR, 1e-3, 1], [f"≤{_FLOOR:.0e}".replace("e-0", "e−"), "0.001", "1"])
    for axes in panels[2:]:
        axes.minorticks_off()
    panels[0].set_yticks(
        range(len(names)), [titles().get(name, name).replace(" ", "\n", 1) for name in names]
    )
    panels[0].set_ylim(len(names) - 0.5, -0.5)
    handles = [Line2D([], [], linestyle="", marker="|", ms=11, mew=2, color=style.BLACK, label="The paper")]
    handles += [
        Line2D([], [], linestyle="", marker="o", ms=5, color=colour, label=f"Ours, {start} start")
        for start, colour in _STARTS.items()
        if start in set(rows["start"])
    ]
    figure.legend(handles=handles, loc="outside lower center", ncols=len(handles))
    gaps = rows.loc[rows["claim"] == AT_OPTIMUM, "measured"]
    caption = (
        f"OCO-PSO at the paper's settings. Each dot is the median over seeds under one of "
        f"{rows['reading'].nunique()} readings of the paper. The paper gives no duality gap, so that bar "
        f"marks {OPTIMAL_GAP:.0%}, under which we count the dual as solved. Our smallest gap is "
        f"{gaps.min():.0%}."
    )
    return figure, caption
