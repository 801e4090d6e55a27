"""The benchmark's figures."""

import pandas as pd
from matplotlib.figure import Figure

from svmlab.figures import style


def fit_times(timings: pd.DataFrame) -> Figure:
    """Draw each library's RBF fit time on each set, a panel for each C."""
    fits = timings[timings["work"] == "rbf fit"].dropna(axis=1, how="all")
    figure = Figure(figsize=(style.WIDTH, 1.4 + 0.28 * fits["set"].nunique()))
    axes = figure.subplots(1, fits["C"].nunique(), sharex=True, sharey=True, squeeze=False)[0]
    for ax, (C, panel) in zip(axes, fits.groupby("C"), strict=True):
        for library, marker in {"svmlab": "o", "scikit-learn": "s", "intelex": "^"}.items():
            if library in panel:
                ax.plot(1e3 * panel[library], panel["set"], marker, color=style.color(library), label=library)
        ax.set(xscale="log", xlabel="Fit time (ms)", title=f"C = {C:g}")
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside upper center", ncols=3)
    return figure


def growth(table: pd.DataFrame) -> Figure:
    """Draw the time and the peak memory of a fit against its rows."""
    fits = table[table["work"] == "fit"]
    figure = Figure(figsize=(style.WIDTH, 3))
    time, memory = figure.subplots(1, 2)
    time.loglog(fits["rows"], fits["seconds"], "o-", color=style.color("svmlab"))
    time.set(xlabel="Rows", ylabel="Fit time (s)")
    memory.loglog(fits["rows"], fits["peak MB"], "o-", color=style.color("svmlab"), label="The whole process")
    whole_matrix = 4 * fits["rows"] ** 2 / 2**20
    memory.loglog(fits["rows"], whole_matrix, "--", color=style.GREY, label="A float32 kernel matrix")
    memory.set(xlabel="Rows", ylabel="Peak memory (MB)")
    memory.legend()
    return figure
