"""The price and the gain of keeping fewer vectors."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from svmlab.compare.words import signed
from svmlab.estimators.reduced_set import ReducedSetClassifier
from svmlab.figures import page, style
from svmlab.figures.boundary import draw_boundary, panel_grid
from svmlab.studies.oco_pso import sparse
from svmlab.studies.oco_pso.sparse import GREEDY, RANDOM

# A loss of no more points than this counts as none.
_NEGLIGIBLE = 0.5
_FORMATS = {"Fewer by": "{:.0%}", "SVC vectors": "{:.0f}", "Kept": "{:.0f}", "SVC accuracy": "{:.1%}"}


def pareto_fronts(front: pd.DataFrame) -> Figure:
    """Draw held-out MCC against vectors kept, a panel a dataset, from `pareto_front`."""
    by_dataset = front.groupby("label", sort=False)
    figure, (*axes, key) = panel_grid(by_dataset.ngroups + 1, columns=2, height=2.3)
    for ax, (label, own) in zip(axes, by_dataset, strict=True):
        greedy, random = (own[own["method"] == method] for method in (GREEDY, RANDOM))
        ax.plot("vectors", "mcc", data=greedy, color=style.color(GREEDY), lw=1.2, label=GREEDY)
        best = greedy[greedy["on_front"]]
        ax.plot("vectors", "mcc", "o", data=best, color=style.color(GREEDY), ms=4, label="Pareto front")
        ax.plot("vectors", "mcc", "--", data=random, color=style.color(RANDOM), lw=1.2, label=RANDOM)
        ax.plot("vectors", "mcc", "*", data=greedy.tail(1), color=style.color("SVC"), ms=11, label="Full SVC")
        ax.set(title=style.text(label), xscale="log", xlabel="Vectors", ylabel="MCC")
    key.legend(*axes[0].get_legend_handles_labels(), loc="center")
    key.set_axis_off()
    return figure


def boundaries(model: ReducedSetClassifier, X: np.ndarray, y: np.ndarray) -> None:
    """Draw a fitted reduced model beside its full one."""
    figure, axes = panel_grid(2)
    for ax, (kind, each) in zip(axes, {"Full": model.estimator_, "Reduced": model}.items(), strict=True):
        draw_boundary(ax, each, X, y, margins=True, support=each.support_vectors_)
        ax.set_title(f"{kind}: {len(each.support_vectors_)} vectors")
        ax.label_outer()
    page.figure(
        figure,
        "An SVM and its reduced set, with their vectors ringed. Neighbours say nearly the same thing, so the "
        f"reduced model loses only {model.approximation_error_:.1%} of ‖w‖².",
    )


def headline(model: ReducedSetClassifier, accuracy: float, paper: pd.Series) -> None:
    """Set the reduced ionosphere model beside the `paper`'s, and do the same for the other datasets."""
    table = sparse.at_published_counts()
    scores = table["Accuracy"]
    short = scores.index[scores["Reduced"].round(3) < scores["Paper"]]
    page.say(
        f"That keeps {len(model.support_vectors_)} of {len(model.estimator_.support_)} vectors and scores "
        f"{accuracy:.1%}; the paper reports {paper['accuracy']:.1%}. The same recipe falls short of the "
        f"paper's accuracy on {_listed(short)}."
    )
    with page.folded("All five datasets"):
        page.table(
            table,
            "The optimum at OCO-PSO's published settings, and that model reduced to at most the paper's "
            f"count, on the published split. The speed-up is for {sparse.TIMED_ROWS:,} rows on one thread.",
            "Reducing leaves the accuracy at least as high on "
            f"{(scores['Reduced'] >= scores['Optimum']).sum()} of {len(table)} datasets. The crop data, and "
            "any stand-in, are {doc}`not the paper's rows <datasets>`. Models this small spend much of "
            "their time reading the rows, which limits the speed-up.",
            formats={("Accuracy", name): "{:.1%}" for name in scores}
            | {("Prediction", "Speed-up"): "{:.1f}×"},
        )


def _listed(names: pd.Index) -> str:
    return " and ".join(map(page.text, names)) or "no dataset"


def _costs(scores: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the cost of each dataset's published reduction, and of the deepest one on all."""
    shares = sparse.paper_shares()
    return sparse.cost_of_reduction(scores, shares), sparse.cost_of_reduction(scores, shares.min())


def _table(costs: pd.DataFrame, caption: str, conclusion: str | None = None) -> None:
    page.table(costs, caption, conclusion, formats={name: _FORMATS.get(name, signed) for name in costs})


def reductions(scores: pd.DataFrame) -> None:
    """Show what the paper's reductions cost, from `svmlab.studies.oco_pso.sparse.compress_over_splits`."""
    (promised, deepest), n_splits = _costs(scores), scores["split"].nunique()
    _table(
        promised[["Fewer by", "Kept", GREEDY, RANDOM]],
        "The paper's reductions: the vectors kept, and the change in accuracy in {term}`points <point>`, "
        f"as means over {n_splits} splits.",
        "Where a random basis does as well, the budget is no test of the method. So we also make the paper's "
        f"deepest cut, {deepest['Fewer by'].max():.0%}, everywhere. The reduced set then loses over half a "
        f"point on {_listed(deepest.index[deepest[GREEDY] < -_NEGLIGIBLE])}. Its worst change is "
        f"{signed(deepest[GREEDY].min())} points, and a random basis's {signed(deepest[RANDOM].min())}.",
    )
    with page.folded("Both cuts, with their intervals"):
        _table(
            promised.drop(columns=["Fewer by", RANDOM]),
            "The paper's cuts, with the 95% interval of the {term}`corrected t-test` for the reduced "
            "set's change. Fewer vectors are kept than the budget allows where they already span the rest.",
        )
        _table(deepest[["Kept", GREEDY, "Low", "High", RANDOM]], "The deepest cut on every dataset.")
    front = sparse.pareto_front(scores)
    full = front[front["share"] == 1].groupby("label", sort=False)[["vectors", "mcc"]].first()
    close = front[front["mcc"] >= front["label"].map(full["mcc"]) - 0.01]
    needed = close.pivot_table("vectors", "label", "method", aggfunc="min").loc[full.index, [GREEDY, RANDOM]]
    with page.folded("Every budget: the Pareto front that the paper's §7.1 asks for"):
        page.figure(
            pareto_fronts(front),
            f"MCC on held-out rows against the vectors kept, as means over {n_splits} splits. A budget is "
            "on the front if it beats every smaller one. It is picked on these same rows, so a small lead "
            "over the full SVC is no evidence of a better model.",
        )
        page.table(
            needed.assign(**{"Full SVC": full["vectors"]}).rename_axis(index="Dataset", columns=None),
            "The fewest vectors, among the budgets tried, whose mean MCC is within 0.01 of the full SVC's.",
            "With few features or a wide kernel, the support vectors lie near a small subspace, and a "
            "handful span it.",
            digits=0,
        )


def times(timing: pd.DataFrame, n_rows: int) -> None:
    """Say what a budget saves, from `svmlab.studies.oco_pso.sparse.time_budgets`."""
    full = timing.loc["Full"]
    pick = timing[timing["Accuracy"] >= full["Accuracy"] - 0.01].iloc[0]
    page.say(
        f"There {pick['Vectors']:,.0f} of {full['Vectors']:,.0f} vectors stay within a point of the full "
        f"accuracy, and predict {pick['Speed-up']:.1f} times as fast. Training takes longer, since the full "
        "model comes first."
    )
    with page.folded("Accuracy and time at each budget"):
        page.table(
            timing,
            f"SVC on {n_rows:,} rows of the USPS digits, a fifth of them held out. Agreement is with the "
            f"full model's predictions. CPU times are the best of five, for {sparse.TIMED_ROWS:,} rows on "
            "one thread.",
            "Do not expect the full ratio of vectors: a vector kept now counts in every pair of classes, and "
            "reading the rows and counting the votes take as long as before.",
            formats={
                "Accuracy": "{:.1%}",
                "Agreement": "{:.1%}",
                "Time (ms)": "{:.0f}",
                "Speed-up": "{:.1f}×",
            },
        )


def answer(scores: pd.DataFrame) -> None:
    """Give the chapter's answer, and its finding for the first page."""
    promised, deepest = _costs(scores)
    greedy, random = ((promised[method] >= -_NEGLIGIBLE).sum() for method in (GREEDY, RANDOM))
    said = (
        "Compressing an exact SVM gave OCO-PSO's published cuts in support vectors, for at most half a "
        f"point of accuracy, on {greedy} of {len(promised)} datasets. Vectors chosen at random did so on "
        f"{random}, and deeper cuts cost up to {max(0, -deepest[GREEDY].min()):.1f} points."
    )
    page.finding("sparse", said)
    page.answer(f"{'Yes' if greedy == len(promised) else 'In part' if greedy else 'No'}. {said}")
