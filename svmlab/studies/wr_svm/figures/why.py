"""What the chapter on the published figures shows and says of WR-SVM. `means` is `why.mean_accuracies`."""

import math

import pandas as pd

from svmlab.compare.words import signed
from svmlab.figures import page
from svmlab.figures.walk import draw_walks, last_values
from svmlab.studies.wr_svm import why

#: A walk that ends within so many points of a figure has reached it.
NEAR = 1.0

_KERNELS = {"linear": "Linear", "rbf": "RBF"}
_METHODS = {why.DERIVED: why.DERIVED, why.CODED: why.CODED, why.WRSVM: "The balls"}


def _count_near(differences: pd.Series) -> int:
    return int((differences.abs() <= NEAR).sum())


def show_arithmetic(figures: pd.DataFrame) -> None:
    """Show which of `why.possible_figures` are possible, and how likely that is by chance."""
    own = figures["column"] == why.WRSVM
    borrowed, possible = figures[~own], figures["possible"]
    impossible = ", ".join(borrowed.loc[~borrowed["possible"], "dataset"].unique())
    power = math.ceil(math.log10(why.chance_of_so_many(borrowed)))
    page.say(
        f"Of the paper's {len(borrowed)} figures for the SVM and F-SVM on those sets, "
        f"{possible[~own].sum()} pass"
        + (f": all but those on {impossible}. " if impossible else ". ")
        + f"Arbitrary figures would do as well with a probability under $10^{{{power}}}$. "
        f"Of its {own.sum()} for WR-SVM itself, {possible[own].sum()} pass, which has probability "
        f"{why.chance_of_so_many(figures[own]):.2f}."
    )
    cells = figures.replace({"kernel": _KERNELS}).set_index(["dataset", "tests", "kernel", "column"])
    table = cells[["accuracy", "possible"]].unstack("column", sort=False)
    page.table(
        table["accuracy"].rename_axis(columns=None),
        "Published accuracies (%). Bold ones are a whole number of right answers out of that many tests, "
        "to two decimals. In the probabilities, a figure that is printed twice for a set counts once.",
        digits=2,
        bold=table["possible"].astype(bool),
        fold="Figure by figure",
        name="possible-figures",
    )


def show_walk(means: pd.DataFrame, first_on_test: str) -> None:
    """Show the walk to each published figure, and say what it leaves unexplained."""
    walks = why.walk(means, first_on_test)
    with_fsvm = means.xs(why.CODED, level="model").index.unique("dataset")

    def label(name: str, column: str) -> str:
        return f"{name}: {column}" + " †" * (column == "F-SVM" and name not in with_fsvm)

    panels = {title: walks.loc[kernel] for kernel, title in _KERNELS.items()}
    page.figure(
        draw_walks(
            {t: rows.set_axis([label(*row) for row in rows.index]) for t, rows in panels.items()},
            "points",
            squeezed=True,
        ),
        "From our estimate (dot) towards each published accuracy (the line at 0). The shaded part is "
        "unexplained. The SVM's walk stops before any choice on test rows. Beyond 3 points the axis is "
        "logarithmic. † No F-SVM ran on this large set, so the plain SVM stands in.",
        name="walk-wr-svm",
    )
    start, end = walks.iloc[:, 0], last_values(walks)
    reached = [
        f"{_count_near(ends)} of {len(ends)} for {column}"
        for column, ends in end.groupby("column", sort=False)
    ]
    furthest = end.abs().groupby("dataset").max().nlargest(2)
    page.say(
        f"Our folds put {_count_near(start)} of the {len(end)} figures within a {{term}}`point`. The walk "
        f"ends that near to {_count_near(end)}: {', '.join(reached)}. It leaves {(end < -NEAR).sum()} "
        f"published figures higher than ours and {(end > NEAR).sum()} lower. Most remains on "
        + " and on ".join(f"{name} ({points:.0f} points)" for name, points in furthest.items())
        + "."
    )
    with page.folded("Every step, in numbers"):
        ours = walks.add(why.published(), axis=0).loc[walks.index].assign(Published=why.published())
        page.table(
            ours.rename(_KERNELS), "Accuracy (%) after each step of each walk.", digits=2, name="walks"
        )
        page.table(
            means.rename(_KERNELS),
            f"Accuracy (%) of every model under every protocol. For *{why.WHOLE_GRID}*, the test rows choose "
            "from the whole grid.",
            digits=2,
            name="protocols",
        )


def _leads(means: pd.DataFrame) -> pd.DataFrame:
    return pd.concat({step: why.leads(means[step], means[step]) for step in means})


def _verdict(means: pd.DataFrame) -> str:
    if leaders := " or ".join(_leads(means).query("lead > margin").index.unique(1)):
        return f"only {leaders} ever clearly beats a plain SVM"
    return "neither F-SVM nor WR-SVM clearly beats a plain SVM"


def show_leads(means: pd.DataFrame, first_on_test: str) -> None:
    """Show each method's lead under each protocol, under an unequal one, and as published."""
    last_sound = means.columns[means.columns.get_loc(first_on_test) - 1]
    unequal = why.leads(means.iloc[:, -1], means[last_sound])
    rows = pd.concat([_leads(means), pd.concat({"Unequal: only the method sees test rows": unequal})])
    cells = rows.apply(lambda row: f"{signed(row['lead'])} ± {row['margin']:.1f}", axis=1).unstack(sort=False)
    cells.loc["Published"] = why.published_leads(means).map(signed)
    sizes = [len(means.xs(model, level="model").index.unique("dataset")) for model in (why.CODED, why.WRSVM)]
    plain = (
        means[first_on_test].unstack("model").dropna(subset=why.CODED)[[why.SVM, why.WHOLE_GRID]].max(axis=1)
    )
    reached = plain.round(2) >= why.published().xs("F-SVM", level="column").loc[plain.index]
    page.table(
        cells.replace("-", "−", regex=True).rename(columns=_METHODS).rename_axis("Protocol"),
        f"The lead over a plain SVM, in points, with a 95% interval over {sizes[0]} datasets for F-SVM and "
        f"{sizes[1]} for the balls. The balls are set against their own hyperplanes.",
        f"With every model treated alike, {_verdict(means)}; the largest lead is "
        f"{signed(_leads(means)['lead'].max())}. If only the method sees the test rows, F-SVM as coded shows "
        f"{signed(unequal.loc[why.CODED, 'lead'])} and the balls {signed(unequal.loc[why.WRSVM, 'lead'])}. A "
        f"plain SVM that is tuned on them reaches {reached.sum()} of the {len(reached)} published F-SVM "
        "figures on those sets.",
        name="leads",
    )


def finding(means: pd.DataFrame, first_on_test: str) -> str:
    """Return the chapter's result on this paper, in two plain sentences."""
    walks = why.walk(means, first_on_test)
    return (
        f"Fixed test sets and tuning on test rows, as in F-SVM's code, bring us within a point of "
        f"{_count_near(last_values(walks))} of {len(walks)} accuracies in the WR-SVM paper, up from "
        f"{_count_near(walks.iloc[:, 0])}. With all models treated alike, {_verdict(means)}."
    )
