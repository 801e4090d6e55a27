"""Checks of the paper against itself. They need no data and no experiment.

Each gives the benefit of the doubt: a printed figure may have been rounded or cut short.
"""

from collections.abc import Iterator
from decimal import Decimal
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np
import pandas as pd

from svmlab.studies.oco_pso.published import (
    OCO_PSO,
    SECTION_7_DATASETS,
    printed,
    printed_figures,
    published_results,
)

N_REPLICATES = 1000
_TABLE_5_METRICS = ["accuracy", "f1", "mcc"]
_WORDS = {
    "f1": "macro F1",
    "mcc": "MCC",
    "auc": "ROC-AUC",
    "equality_violation": "constraint violation",
    "fit_seconds": "training time",
    "predict_seconds": "prediction time",
    "support_vectors": "support vector count",
}


class Check(NamedTuple):
    """One comparison of the paper with itself; `finding` says what was compared."""

    kind: str
    source: str
    dataset: str
    method: str
    finding: str
    consistent: bool


def in_words(statistic: str) -> str:
    """Return a statistic's name as a sentence would have it."""
    return _WORDS.get(statistic, statistic)


def _span(figure: str) -> tuple[float, float]:
    """Return the values that would print as `figure`, rounded or cut short."""
    unit = 10.0 ** int(Decimal(figure).as_tuple().exponent)
    return float(figure) - unit / 2, float(figure) + unit


def _prints_as(values: np.ndarray, figure: str) -> np.ndarray:
    low, high = _span(figure)
    return (low <= values) & (values < high)


def fitting_test_size(accuracies: list[str], stated: int) -> int | None:
    """Return the largest test size up to `stated` on which every accuracy is a whole number of rows."""
    for size in range(stated, 0, -1):
        reachable = {f"{right / size:.3f}" for right in range(size + 1)}
        if reachable.issuperset(accuracies):
            return size
    return None


def confusion_matrix_exists(figures: dict[str, str], size: int, minority_share: float) -> bool:
    """Say whether any 2 × 2 confusion matrix has all of `figures`.

    The test set has `size` rows, and its smaller class is within two rows of `minority_share`.
    Precision, recall and F1 are macro averages.
    """
    expected = round(minority_share * size)
    for positives in range(max(1, expected - 2), expected + 3):
        negatives = size - positives
        tp, tn = np.meshgrid(np.arange(positives + 1.0), np.arange(negatives + 1.0))
        called_positive = tp + negatives - tn
        called_negative = size - called_positive
        with np.errstate(divide="ignore", invalid="ignore"):
            metrics = {
                "accuracy": (tp + tn) / size,
                "precision": (tp / called_positive + tn / called_negative) / 2,
                "recall": (tp / positives + tn / negatives) / 2,
                "f1": tp / (positives + called_positive) + tn / (negatives + called_negative),
                "mcc": (tp * size - positives * called_positive)
                / np.sqrt(positives * negatives * called_positive * called_negative),
            }
        if np.all([_prints_as(metrics[name], figure) for name, figure in figures.items()], axis=0).any():
            return True
    return False


def _shapes() -> pd.DataFrame:
    """Join Tables 1 and 2, and add the test size that Table 5's accuracies imply."""
    shapes = printed("table1").merge(printed("table2"), on="dataset", suffixes=("_1", "_2"))
    counts = ["rows", "features", "majority", "minority", "test_rows", "features_kept", "features_removed"]
    shapes = shapes.astype(dict.fromkeys(counts, int)).set_index("dataset")
    accuracies = printed("table5").groupby("dataset")["accuracy"].agg(list)
    shapes["implied"] = [fitting_test_size(accuracies[name], n) for name, n in shapes["test_rows"].items()]
    return shapes


def _datasets() -> Iterator[Check]:
    for row in _shapes().itertuples():
        for kind, source, finding, consistent in [
            (
                "class counts",
                "Table 1",
                f"The classes have {row.majority} and {row.minority} rows, and the dataset {row.rows}.",
                row.majority + row.minority == row.rows,
            ),
            (
                "feature counts",
                "Table 2",
                f"Of {row.features} features, {row.features_removed} go and {row.features_kept} stay.",
                row.features - row.features_removed == row.features_kept,
            ),
            (
                "kind of data",
                "Tables 1 and 2",
                f"The data are {row.kind_1.lower()} in Table 1 and {row.kind_2.lower()} in Table 2.",
                row.kind_1 == row.kind_2,
            ),
            (
                "test size",
                "Tables 2 and 5",
                f"The accuracies fit {row.implied} test rows, and Table 2 gives {row.test_rows}.",
                row.implied == row.test_rows,
            ),
        ]:
            yield Check(kind, source, row.Index, "", finding, consistent)


def _repeated_figures() -> Iterator[Check]:
    for (dataset, method, statistic), same in printed_figures().groupby(["dataset", "method", "statistic"]):
        if len(same) > 1:
            lows, highs = zip(*map(_span, same["value"]), strict=True)
            same = same if max(lows) < min(highs) else same.drop_duplicates("value")
            places = " and ".join(same["value"] + " in " + same["source"])
            yield Check(
                f"repeated {in_words(statistic)}",
                ", ".join(same["source"]),
                dataset,
                method,
                f"{method}'s {in_words(statistic)} is {places}.".replace("in Abstract", "in the abstract"),
                max(lows) < min(highs),
            )


def _rows_of_metrics() -> Iterator[tuple[str, str, str, dict[str, str], int, float]]:
    """Yield source, dataset, method, figures, test size and minority share for Tables 8 and 14."""
    shapes = _shapes()
    for number, metrics in [(8, ["accuracy", "mcc"]), (14, [*_TABLE_5_METRICS, "precision", "recall"])]:
        for _, row in printed(f"table{number}").iterrows():
            shape = shapes.loc[row["dataset"]]
            share = shape["minority"] / (shape["minority"] + shape["majority"])
            yield (
                f"Table {number}",
                row["dataset"],
                row["method"],
                row[metrics].to_dict(),
                shape["implied"],
                share,
            )


def _confusion_matrices() -> Iterator[Check]:
    for source, dataset, method, figures, size, share in _rows_of_metrics():
        exists = confusion_matrix_exists(figures, size, share)
        listed = ", ".join(f"{in_words(metric)} {figure}" for metric, figure in figures.items())
        finding = (
            f"{'A' if exists else 'No'} confusion matrix of {size} rows, {share:.0%} of them "
            f"in the smaller class, gives {method}'s {listed}."
        )
        yield Check("confusion matrix", source, dataset, method, finding, exists)


@cache
def impossible_figures() -> dict[tuple[str, str, str, str], str]:
    """Return the reason for each impossible figure, by source, dataset, method and statistic.

    Where no confusion matrix gives a row, these are the figures without which one does, unless another
    table confirms them.
    """
    everywhere, found = printed_figures(), {}
    for source, dataset, method, figures, size, share in _rows_of_metrics():
        if confusion_matrix_exists(figures, size, share):
            continue
        elsewhere = everywhere.query("dataset == @dataset and method == @method and source != @source")
        for statistic, figure in figures.items():
            rest = {name: value for name, value in figures.items() if name != statistic}
            again = elsewhere.loc[elsewhere["statistic"] == statistic, "value"].to_numpy(dtype=float)
            if confusion_matrix_exists(rest, size, share) and not _prints_as(again, figure).any():
                listed = ", ".join(f"{in_words(name)} {value}" for name, value in rest.items())
                found[source, dataset, method, statistic] = f"no confusion matrix gives it with {listed}"
    return found


def _differences() -> Iterator[Check]:
    """Compare Δ, which Tables 9 to 13 define as the model minus OCO-PSO, with the text and Table 5."""
    tables = printed("significance").astype({"difference": float, "cohens_d": float})
    read = printed("leaders").merge(tables, on=["dataset", "method", "metric"], suffixes=("_text", ""))
    for row in read.itertuples():
        leader = row.method if row.difference > 0 else OCO_PSO
        finding = (
            f"Δ = {row.difference:+.4f} puts {leader} ahead on {in_words(row.metric)}, "
            f"and the text has {row.said_to_lead} ahead."
        )
        source = f"{row.source}, {row.source_text}"
        kind = f"sign of the difference in {in_words(row.metric)}"
        yield Check(kind, source, row.dataset, row.method, finding, leader == row.said_to_lead)

    accuracy = published_results()["accuracy"]
    for row in tables.query("metric == 'accuracy'").itertuples():
        expected = accuracy[row.dataset, row.method] - accuracy[row.dataset, OCO_PSO]
        # The bootstrap mean of an accuracy is unbiased: allow four standard errors, and rounding.
        slack = 4 * row.difference / row.cohens_d / np.sqrt(N_REPLICATES) + 0.001
        finding = (
            f"{row.method} minus OCO-PSO in accuracy is {row.difference:+.4f} in {row.source}, "
            f"and {expected:+.3f} in Table 5."
        )
        consistent = abs(row.difference - expected) <= slack
        yield Check("size of Δ", f"Table 5, {row.source}", row.dataset, row.method, finding, consistent)


def _rankings() -> Iterator[Check]:
    table = published_results()[[*_TABLE_5_METRICS, "rank"]].dropna()
    for dataset, rows in table.groupby("dataset"):
        ranks, scores = rows["rank"][dataset], rows.loc[dataset, _TABLE_5_METRICS]
        upsets = [
            f"{a} above {b}"
            for a, b in permutations(ranks.index, 2)
            if ranks[a] < ranks[b] and (scores.loc[a] < scores.loc[b]).all()
        ]
        finding = f"Despite three lower scores, it ranks {' and '.join(upsets) or 'no model above another'}."
        yield Check("ranks", "Table 5", dataset, "", finding, not upsets)

        ahead = scores.index[(scores > scores.loc[OCO_PSO]).any(axis=1)]
        finding = (
            f"The abstract has OCO-PSO ahead throughout, and Table 5 has {' and '.join(ahead) or 'no model'} "
            "ahead of it on a metric."
        )
        yield Check("always ahead", "Abstract, Table 5", dataset, OCO_PSO, finding, ahead.empty)


def _summaries() -> Iterator[Check]:
    results = published_results()
    stated = printed("text").query("dataset == 'all'").set_index("statistic")["value"]
    firsts = int((results["rank"].xs(OCO_PSO, level="method") == 1).sum())
    finding = f"OCO-PSO ranks first {firsts} times in Table 5, and {stated['first_places']} under Table 6."
    yield Check(
        "first places", "Tables 5 and 6", "all", OCO_PSO, finding, firsts == int(stated["first_places"])
    )

    vectors = results["support_vectors"].unstack()
    reduction = 100 * (1 - vectors[OCO_PSO] / vectors["SVC"]).mean()
    figure = stated["mean_reduction_percent"]
    finding = f"The counts give {reduction:.1f}% fewer support vectors on average, and the text {figure}%."
    yield Check("mean reduction", "Section 6.2", "all", OCO_PSO, finding, bool(_prints_as(reduction, figure)))

    own = results.xs(OCO_PSO, level="method")
    minutes, figure = own["fit_seconds"].min() / 60, stated["shortest_minutes"]
    finding = f"The shortest training takes {minutes:.1f} minutes in Table 7, and {figure} in the text."
    yield Check(
        "shortest time", "Table 7, Section 6.4", "all", OCO_PSO, finding, bool(_prints_as(minutes, figure))
    )

    largest, bound = (
        own.loc[list(SECTION_7_DATASETS), "equality_violation"].max(),
        float(stated["largest_violation"]),
    )
    finding = (
        f"The text has three datasets' violations under {bound:.0%}, and Table 7 has up to {largest:.3f}."
    )
    yield Check("small violations", "Table 7, Section 7", "all", OCO_PSO, finding, largest < bound)


def arithmetic_checks() -> pd.DataFrame:
    """Run every check of the paper against itself.

    Returns
    -------
    DataFrame
        A row a check, passed or not: ``kind, source, dataset, method, finding, consistent``.
    """
    families = (_datasets, _repeated_figures, _confusion_matrices, _differences, _rankings, _summaries)
    return pd.DataFrame([check for family in families for check in family()])


def faults() -> pd.DataFrame:
    """Group the failed checks by their cause.

    Returns
    -------
    DataFrame
        A row a fault: ``kind, dataset, method, source, finding``, and the number of failed ``checks``.
    """
    failed = arithmetic_checks().query("not consistent")
    kind = failed["kind"].replace(
        {"^(repeated .*|confusion matrix)$": "agreement among its figures", "^sign of .*": "sign of Δ"},
        regex=True,
    )
    failed = failed.assign(kind=kind)
    failed.loc[kind.isin(["sign of Δ", "size of Δ", "always ahead"]), ["dataset", "method"]] = ["all", ""]

    def sources(each: pd.Series) -> str:
        return ", ".join(dict.fromkeys(", ".join(each).split(", ")))

    groups = failed.groupby(["kind", "dataset", "method"], sort=False)
    return groups.agg(
        source=("source", sources), finding=("finding", " ".join), checks=("kind", "size")
    ).reset_index()
