"""What the chapter on the radius-margin bound says of its results, from `bound.compare`'s scores."""

from collections.abc import Sequence

import pandas as pd

from svmlab import stats
from svmlab.compare import additions
from svmlab.compare.words import joined, signed
from svmlab.estimators.radius_margin import RadiusMarginSVC
from svmlab.figures import page
from svmlab.studies.wr_svm.bound import N_FOLDS, by_dataset
from svmlab.studies.wr_svm.figures import bound as plots
from svmlab.studies.wr_svm.figures.bound import DESCENT, EQUAL, GRID, ONE_OUT, RSVM, UNTUNED
from svmlab.studies.wr_svm.statements import ALPHA


def surfaces(grid: pd.DataFrame, model: RadiusMarginSVC, far: list[dict[str, float]], title: str) -> None:
    """Show the bound beside the true error, with the default descent and one from `far` away."""
    page.figure(
        plots.descent_on_surfaces(grid, model.history_, far),
        f"The bound and the true error of the same SVM on {page.text(title)}. Lighter is lower, and the "
        "highest quarter of each surface has one colour. Descent sees only the left surface, and only at "
        "its dots.",
    )
    floor = grid.loc[grid["bound"].idxmin()]
    ends = model.bound_, min(step["bound"] for step in far)
    page.say(
        f"At its lowest, the bound allows errors on {floor['bound']:.0%} of the rows, where the truth is "
        f"{floor['error']:.1%}. But to guide a search it need only have its valley in the right place. For "
        f"comparison, the best cell of the grid errs on {grid['error'].min():.1%}, and the median cell on "
        f"{grid['error'].median():.1%}. The rank correlation of the two surfaces is "
        f"{grid['bound'].corr(grid['error'], method='spearman'):.2f}.\n\nDescent tried {model.n_iter_} "
        f"settings. From a far start it tried {len(far)}, and the two bounds ended "
        f"{max(ends) / min(ends) - 1:.1%} apart."
    )


def against(scores: pd.DataFrame, rival: str) -> pd.DataFrame:
    """Set each method against one over the datasets: its lead in points, its record, p, and its time.

    The p is Wilcoxon's, after Holm's correction. A dataset's time is its median fold's, which leaves out
    the loading of compiled code.
    """
    accuracy, seconds = by_dataset(scores, "accuracy"), by_dataset(scores, "seconds", "median").sum()
    leads = (100 * accuracy.sub(accuracy[rival], axis=0)).round(9).drop(columns=rival)
    p = stats.holm([_p(leads[method]) for method in leads])
    columns = {
        "Accuracy (%)": 100 * accuracy.mean(),
        "Lead (points)": leads.mean(),
        "Won–lost": leads.apply(lambda own: f"{(own > 0).sum()}–{(own < 0).sum()}"),
        "p": pd.Series(p, leads.columns),
        "CPU time (×)": seconds / seconds[rival],
    }
    return pd.DataFrame(columns, accuracy.columns).rename_axis("Tuning")


def significance(table: pd.DataFrame) -> str:
    """Say which rows of `against` differ significantly from the rival."""
    clear = table[table["p"] < ALPHA]["Lead (points)"]
    sides = {"ahead": clear.index[clear > 0], "behind": clear.index[clear < 0]}
    said = [
        f"Significantly {side}: {page.text('; '.join(names))}." for side, names in sides.items() if len(names)
    ]
    return " ".join(said) or "No difference is significant."


def tuning(scores: pd.DataFrame, repeats: int, rows: int) -> None:
    """Show the bound against the two grids."""
    table, accuracy, solves = against(scores, GRID), 100 * by_dataset(scores, "accuracy"), _solves(scores)
    behind = accuracy[DESCENT] - accuracy[ONE_OUT]
    _show(
        table,
        f"Ways to choose C and γ, against the 5-fold grid. Means over {len(accuracy)} datasets of at most "
        f"{rows:,} rows, each scored by {repeats} × {N_FOLDS} outer folds. The p is Wilcoxon's, with Holm's "
        "correction.",
        f"{significance(table)} Against the leave-one-out grid, descent does best on "
        f"{page.text(behind.idxmax())} ({signed(behind.max())} points) and worst on "
        f"{page.text(behind.idxmin())} ({signed(behind.min())}).\n\nDescent solves {solves[DESCENT]:.0f} "
        f"problems where the 5-fold grid solves {solves[GRID]:.0f}, but it needs a new kernel matrix at "
        "every step. The grids {doc}`share their kernels and solutions <speed>`, so count seconds and not "
        "fits.",
    )
    with page.folded("Each dataset"):
        page.table(accuracy, "Accuracy in % on each dataset.", digits=1)


def searches(scores: pd.DataFrame) -> None:
    """Show the other searches against the grid."""
    table = against(scores, GRID)
    _show(
        table.assign(Fits=_solves(scores)),
        "Searches against the 5-fold grid, on the first shuffle of the same outer and inner folds.",
        f"{significance(table)} Only the rows without features search what the grid searches. With so few "
        "candidates evolution has little time to work, so this tests it at a grid's price and not at its "
        "best.",
    )


def among_noise(noisy: pd.DataFrame) -> None:
    """Say what feature weights gain among noise, and fold away the evidence."""
    most, worst = noisy["n_noise"].max(), _noisiest(noisy)
    weight, lead = by_dataset(worst, "real_weight")[RSVM], _weights_lead(worst)
    clean, seconds = _weights_lead(noisy[noisy["n_noise"] == 0]), by_dataset(worst, "seconds", "median").sum()
    page.say(
        f"Among {most} noise features, R-SVM puts {weight.min():.0%} to {weight.max():.0%} of its weight on "
        f"the real ones. Its lead over equal weights is {joined(map(signed, lead))} points on the three "
        f"datasets, for {seconds[RSVM] / seconds[EQUAL]:.0f} times the CPU time. With no noise it is "
        f"{joined(map(signed, clean))}. Three datasets are too few for a test; {{doc}}`broad-radius` tries "
        "more."
    )
    with page.folded("The accuracies and the weights"):
        page.figure(
            plots.weights_among_noise(noisy),
            "Left: accuracy as noise features are added, with C and γ chosen by the bound in both methods. "
            f"Right: R-SVM's weights with {most} noise features, as means over the folds. Weight left on "
            "noise is overfitting: the bound holds for a kernel fixed in advance, and these weights were "
            "fitted to the same rows.",
        )


def evolved(noisy: pd.DataFrame, searched: pd.DataFrame) -> None:
    """Set searches for a subset of the features beside R-SVM, among the most noise."""
    columns = {"solves": "Fits", "accuracy": "Accuracy", "real_weight": "Real features"}
    table = pd.concat([_noisiest(noisy), searched]).groupby("method", sort=False)[list(columns)].mean()
    page.table(
        table.rename(columns=columns).rename_axis("Method"),
        f"Means over the three datasets with {noisy['n_noise'].max()} noise features. The last column is "
        "the real features' share of the weight, or of the features kept. The searches fit `SVC`, and the "
        "other two square their slacks.",
        formats={"Fits": "{:.0f}", "Accuracy": "{:.1%}", "Real features": "{:.1%}"},
    )


def conclude(scores: pd.DataFrame, noisy: pd.DataFrame, added: Sequence[str]) -> None:
    """Give the chapter's answer and its finding."""
    accuracy, table = by_dataset(scores, "accuracy"), against(scores, ONE_OUT)
    leads, time = 100 * (accuracy[DESCENT] - accuracy[ONE_OUT]), table["CPU time (×)"]
    p = _p(leads)
    side = f"{abs(leads.mean()):.1f} points {'ahead of' if leads.mean() > 0 else 'behind'}"
    better = "descent on the bound" if leads.mean() > 0 else "the true error"
    verdict = f"The better guide is {better}" if p < ALPHA else "Neither is clearly the better guide"
    tuned = 100 * (accuracy[[DESCENT, ONE_OUT, GRID]].mean().max() - accuracy[UNTUNED].mean())
    cost = f"{time[DESCENT]:.0%} of its time and {time[DESCENT] / time[GRID]:.0%} of a 5-fold grid's"
    page.answer(
        f"{verdict}. Over {len(accuracy)} datasets, descent on the bound ends {side} a grid search by the "
        f"true leave-one-out error, in {cost}. The best tuning gains {signed(tuned)} points over none at "
        "all. But a gradient can also weight every feature, which a grid cannot: among added noise, that "
        f"changed the mean accuracy on three datasets by {signed(_weights_lead(_noisiest(noisy)).mean())} "
        "points. " + page.text(additions.standing(accuracy, added, ".1%"))
    )
    page.finding(
        "bound",
        f"Tuning by the radius-margin bound ended {side} a grid by exact leave-one-out "
        f"({signed(leads.min())} at worst), in {cost}. On these {len(accuracy)} datasets the best tuning "
        f"gained {signed(tuned)} points over none.",
    )


def _p(leads: pd.Series) -> float:
    return stats.wilcoxon(leads.round(9), 0 * leads).pvalue if len(leads) > 1 else 1.0


def _show(table: pd.DataFrame, caption: str, conclusion: str) -> None:
    formats = {"Accuracy (%)": "{:.1f}", "Lead (points)": signed, "CPU time (×)": "{:.2f}", "Fits": "{:.0f}"}
    page.table(table, caption, conclusion, formats={c: f for c, f in formats.items() if c in table})  # type: ignore[misc]


def _solves(scores: pd.DataFrame) -> pd.Series:
    return scores.groupby("method")["solves"].mean()


def _noisiest(noisy: pd.DataFrame) -> pd.DataFrame:
    return noisy[noisy["n_noise"] == noisy["n_noise"].max()]


def _weights_lead(scores: pd.DataFrame) -> pd.Series:
    accuracy = 100 * by_dataset(scores, "accuracy")
    return accuracy[RSVM] - accuracy[EQUAL]
