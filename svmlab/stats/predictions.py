"""Tests of two fitted models on one test set, where the independent units are its rows."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import rankdata
from statsmodels.stats import contingency_tables

from svmlab.stats.inputs import encode, finite
from svmlab.stats.permutation import signed_sum_pvalue, swap_pvalue
from svmlab.stats.result import TestResult, t_result, with_pvalue
from svmlab.stats.scoring import weighted_metrics

# DeLong's z is taken as normal when the models differ on this many rows of each class.
_NORMAL_FROM = 30


def mcnemar(y: ArrayLike, pred_a: ArrayLike, pred_b: ArrayLike, exact: bool = True) -> TestResult:
    """McNemar's test of equal accuracy, from the rows that exactly one model gets right.

    Parameters
    ----------
    y, pred_a, pred_b : array-like of shape (n,)
        The true labels, of two or many classes, and each model's predictions.
    exact : bool, default True
        Use the binomial distribution; the statistic is then the smaller of the two counts. Otherwise it is
        χ² with a continuity correction.
    """
    _, (true, a, b) = encode(y, pred_a, pred_b)
    only_a, only_b = int(np.sum((a == true) & (b != true))), int(np.sum((a != true) & (b == true)))
    name = "McNemar's test"
    if only_a == only_b:
        return TestResult(name, float(only_a) if exact else 0.0, 1.0, 0.0)
    test = contingency_tables.mcnemar([[0, only_a], [only_b, 0]], exact=exact)
    return TestResult(name, float(test.statistic), float(test.pvalue), (only_a - only_b) / len(true))


def delong(y: ArrayLike, score_a: ArrayLike, score_b: ArrayLike, exact: bool | None = None) -> TestResult:
    """DeLong's test of equal ROC-AUC, for two classes. The statistic is a normal z.

    Parameters
    ----------
    y : array-like of shape (n,)
        The true labels, with at least two rows of each class.
    score_a, score_b : array-like of shape (n,)
        Each model's score for the class that is last in sorted order.
    exact : bool, optional
        True takes the p-value from swapping the two models' scores within rows, and False from the normal
        distribution. The normal one is too small on few rows, and the other can be if the ROC curves differ
        in shape. So the default is the larger, until the models differ on 30 rows of each class.
    """
    (wins_a, losses_a), (wins_b, losses_b) = _placements(y, score_a), _placements(y, score_b)
    result = _test_area(wins_a - wins_b, losses_a - losses_b)
    positive = encode(y)[1][0] == 1
    terms = _area_terms(positive, finite(score_a, "score"), finite(score_b, "score"))
    few_rows = min(np.count_nonzero(terms[positive]), np.count_nonzero(terms[~positive])) < _NORMAL_FROM
    if exact is None and few_rows:
        return with_pvalue(result, max(result.pvalue, signed_sum_pvalue(terms)))
    return with_pvalue(result, signed_sum_pvalue(terms)) if exact else result


def swap_labels_pvalue(y: ArrayLike, pred_a: ArrayLike, pred_b: ArrayLike, metric: str) -> float:
    """Return the p-value of a difference in `metric`, from swapping the models' predictions within rows."""
    if metric == "accuracy":
        return mcnemar(y, pred_a, pred_b).pvalue
    _, (true, a, b) = encode(y, pred_a, pred_b)
    # Rows with the same class and the same two predictions are one kind, whichever model made which.
    rows = np.column_stack([true, np.minimum(a, b), np.maximum(a, b)])
    kinds, kind, counts = np.unique(rows, axis=0, return_inverse=True, return_counts=True)
    differ = kinds[:, 1] != kinds[:, 2]
    truths, calls = np.tile(kinds[:, 0], 2), kinds[:, 1:].T.ravel()

    def difference(a_has_lower: np.ndarray) -> np.ndarray:
        lower = np.zeros((len(a_has_lower), len(counts)))
        lower[:, differ] = a_has_lower
        of_a, of_b = (
            weighted_metrics(np.hstack(weights), truths, calls, None, None)[metric]
            for weights in ([lower, counts - lower], [counts - lower, lower])
        )
        return of_a - of_b

    observed = difference(np.bincount(kind.ravel(), a < b)[None, differ]).item()
    return swap_pvalue(difference, counts[differ], observed)


def swap_scores_pvalue(
    y: ArrayLike, score_a: ArrayLike, score_b: ArrayLike, classes: ArrayLike | None
) -> float:
    """Return the p-value of a difference in the AUC of `metrics`, from swapping the scores within rows."""
    labels, (true,) = encode(y)
    members = labels[true][:, None] == (labels if classes is None else np.asarray(classes, dtype=object))
    scores = [finite(score, "score") for score in (score_a, score_b)]
    if scores[0].ndim == scores[1].ndim == 1:
        return signed_sum_pvalue(_area_terms(members[:, -1], *scores))
    a, b = (score if score.ndim == 2 else np.column_stack([-score, score]) for score in scores)
    pairs = members.sum(axis=0) * (~members).sum(axis=0)
    terms = [
        _area_terms(members[:, c], a[:, c], b[:, c]) * (pairs.max() / pairs[c]) for c in np.flatnonzero(pairs)
    ]
    return signed_sum_pvalue(np.sum(terms, axis=0))


def auc_interval(y: ArrayLike, score: ArrayLike) -> tuple[float, float, float]:
    """Return the ROC-AUC and the ends of DeLong's 95% interval, cut to [0, 1]. See `delong`.

    It is a large-sample interval: too narrow for few rows, and of no width if the classes are separated.
    """
    area = _test_area(*_placements(y, score))
    return area.difference, max(area.low, 0.0), min(area.high, 1.0)


def _placements(y: ArrayLike, score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return each positive's share of negatives below it, and each negative's share of positives above."""
    _, (true,) = encode(y)
    score, counts = finite(score, "score"), np.bincount(true)
    if len(counts) != 2 or counts.min() < 2:
        raise ValueError(f"DeLong's method needs two classes of two or more rows, not {counts.tolist()} rows")
    if score.shape != true.shape:
        raise ValueError(f"score must have shape {true.shape}, one value a row, not {score.shape}")
    ranks, positive = rankdata(score), true == 1
    return (
        (ranks[positive] - rankdata(score[positive])) / counts[0],
        1 - (ranks[~positive] - rankdata(score[~positive])) / counts[1],
    )


def _area_terms(positive: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Return each row's part of AUC(a) − AUC(b), in quarters of a pair. Swapping the row negates its part.

    Scores can be swapped only on a common scale, so they are ranked, unless their being equal on most rows
    shows that they have one. Ranking those would make rows differ on which the models agree.
    """
    scores = np.array([a, b]) if np.mean(a == b) >= 0.5 else rankdata([a, b], axis=1)
    terms = np.zeros(len(positive))
    for rows, sign in ((positive, 1), (~positive, -1)):
        rivals, own = np.sort(scores[:, ~rows], axis=None), scores[:, rows]
        beaten = rivals.searchsorted(own, "left") + rivals.searchsorted(own, "right")
        terms[rows] = sign * (beaten[0] - beaten[1])
    return terms


def _test_area(wins: np.ndarray, losses: np.ndarray) -> TestResult:
    variance = wins.var(ddof=1) / wins.size + losses.var(ddof=1) / losses.size
    return t_result("DeLong's test", wins.mean(), math.sqrt(variance), math.inf)
