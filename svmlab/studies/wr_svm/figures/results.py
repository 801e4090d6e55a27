"""Figures for the WR-SVM experiment: one dataset's study, and all of them together."""

from collections.abc import Mapping

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator, PercentFormatter

from svmlab.compare.words import signed
from svmlab.figures import style
from svmlab.studies.wr_svm import Study
from svmlab.studies.wr_svm.figures.tables import SPLITS, shown_methods
from svmlab.studies.wr_svm.plan import LINEAR, METHODS, OWN, RBF, WRSVM
from svmlab.studies.wr_svm.published import published_accuracies
from svmlab.studies.wr_svm.readings import AUTHORS, OURS, WORDS, Reading

_KERNELS = (LINEAR, RBF)
_BALL_COUNTS = {
    "none": ("No ball", style.VERMILION),
    "one": ("One", style.BLUE),
    "several": ("Several", style.SAND),
}


def accuracies(runs: Mapping[str, Study]) -> Figure:
    """Draw the main methods' accuracy on each split, the range of the repeats, and the published figure."""
    methods, paper = shown_methods(runs[OURS]), 100 * published_accuracies(runs[OURS].data)["accuracy"]
    looks = {OURS: ("o", style.BLUE, -0.14), AUTHORS: ("s", style.ORANGE, 0.14)}
    figure, panels = _kernel_panels(list(methods), "Accuracy (%)", row_height=0.42)
    for axes, setting in zip(panels, _KERNELS, strict=True):
        for level, method in enumerate(methods.values()):
            cell = setting if method in METHODS else OWN, method
            if cell in paper:
                axes.plot(paper[cell], level, "x", color=style.color("paper"), ms=7, mew=1.8, label="Paper")
            for split, study in runs.items():
                if cell in (summary := 100 * study.summary()).index:
                    (marker, colour, shift), row = looks[split], summary.loc[cell]
                    height = level + shift * (len(runs) > 1)
                    axes.hlines(height, row["lowest"], row["highest"], colour, linewidth=2.5, alpha=0.5)
                    axes.plot(row["accuracy"], height, marker, color=colour, label=SPLITS[split])
    return _with_legend(figure, panels[0])


def leads(paper: pd.Series, ours: Mapping[Reading, pd.Series]) -> Figure:
    """Draw WR-SVM's lead over the SVM in the paper, and for each rule and split under the closest reading."""
    rows = {"The paper": paper}
    for rule, words in WORDS["rule"][1].items():
        for split, name in SPLITS.items():
            rows[f"{name},\nunclaimed {words}"] = ours[Reading(split, rule, "squared", "hard")]
    figure, axes = plt.subplots(figsize=(6.2, 3.5))
    for level, gains in enumerate(100 * own for own in rows.values()):
        colour = style.color("WR-SVM" if level else "paper")
        axes.plot(gains, np.full(len(gains), level), "o", color=colour, alpha=0.3, ms=6, mew=0)
        axes.plot(gains.mean(), level, "|", color=colour, ms=18, mew=2.5)
        mean = signed(gains.mean())
        axes.annotate(
            mean, (gains.mean(), level), (0, 11), textcoords="offset points", ha="center", color=colour
        )
    axes.axvline(0, color="#DDDDDD", linewidth=1, zorder=0)
    axes.set_yticks(range(len(rows)), list(rows))
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.set(xlabel="WR-SVM's lead over the plain SVM (points)", ylim=(len(rows) - 0.5, -0.7))
    return figure


def coverage(study: Study) -> Figure:
    """Draw the shares of test rows that fall in no ball, one or several."""
    shares = study.ball_shares()
    centers = [f"{center.capitalize()} ball" for center in shares.loc[LINEAR].index]
    figure, panels = _kernel_panels(centers, "Share of test rows")
    for axes, setting in zip(panels, _KERNELS, strict=True):
        part, left = shares.loc[setting], np.zeros(len(centers))
        for column, (label, colour) in _BALL_COUNTS.items():
            bars = axes.barh(range(len(centers)), part[column], left=left, color=colour, label=label)
            ink = style.BLACK if column == "several" else "white"
            texts = [f"{share:.0%}" if share >= 0.11 else "" for share in part[column]]
            axes.bar_label(bars, texts, label_type="center", color=ink, fontsize=9)
            left = left + part[column].to_numpy()
        axes.set_xlim(0, 1)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
    return _with_legend(figure, panels[0])


def radius_excess(radii: pd.DataFrame) -> Figure:
    """Draw each class's weighted radius against its mean radius, both as multiples of the exact one."""
    figure, panels = plt.subplots(1, 2, figsize=(style.WIDTH, 3.7))
    for axes, setting in zip(panels, _KERNELS, strict=True):
        part = radii[radii["setting"] == setting]
        limits = (0.99, 0.02 + part[["mean_excess", "weighted_excess"]].max(axis=None))
        axes.plot(limits, limits, color=style.GREY, linewidth=1, label="Equal radii")
        axes.scatter(
            part["mean_excess"], part["weighted_excess"], 18, style.color(WRSVM), alpha=0.7, label="A class"
        )
        axes.set(title=setting, xlabel="Mean radius ÷ exact", xlim=limits, ylim=limits, aspect="equal")
    panels[0].set_ylabel("Weighted radius ÷ exact")
    panels[0].legend(loc="upper left")
    return figure


def growth(times: pd.DataFrame, stated: pd.DataFrame) -> Figure:
    """Draw fit time against rows, with a guide line for each power of n in the paper's `stated` table."""
    figure, axes = plt.subplots(figsize=(style.WIDTH, 3.6))
    for method, part in times.groupby("method", sort=False):
        axes.loglog(part["rows"], 1000 * part["seconds"], "o-", color=style.color(str(method)), label=method)
    sizes, start = np.unique(times["rows"]), 1000 * times["seconds"].min()
    for power in sorted(set(stated["exponent"].astype(int))):
        guide = start * (sizes / sizes[0]) ** power
        axes.plot(sizes, guide, ":", color=style.GREY, linewidth=1.2, zorder=0)
        axes.annotate(f" n{'⁰¹²³⁴'[power]}", (sizes[-1], guide[-1]), va="center")
    axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set(xlabel="Training rows, n", ylabel="CPU time of a fit (ms)")
    axes.legend(loc="upper left")
    return figure


def _kernel_panels(rows: list[str], xlabel: str, row_height: float = 0.3) -> tuple[Figure, list[Axes]]:
    size = (style.WIDTH, 1.15 + row_height * len(rows))
    figure, panels = plt.subplots(1, 2, figsize=size, sharex=True, sharey=True)
    for axes, setting in zip(panels, _KERNELS, strict=True):
        axes.set(title=setting, xlabel=xlabel, ylim=(len(rows) - 0.5, -0.5))
        axes.set_yticks(range(len(rows)), map(style.text, rows))
        axes.tick_params(axis="y", length=0)
        axes.grid()
    return figure, list(panels)


def _with_legend(figure: Figure, axes: Axes) -> Figure:
    """Add one entry for each label, in the look of its first use."""
    handles, labels = axes.get_legend_handles_labels()
    entries = {label: handles[labels.index(label)] for label in labels}
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=min(4, len(entries)))
    return figure
