"""Tests and effect sizes for independent pairs of scores, such as one pair a dataset."""

import math
from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from svmlab.stats.inputs import differences
from svmlab.stats.permutation import signed_sum_pvalue
from svmlab.stats.result import TestResult, mean_result, standardised


@dataclass(frozen=True, kw_only=True)
class SignedRankResult(TestResult):
    """A `TestResult` with the sums of the ranks that favour A (`r_plus`) and B (`r_minus`)."""

    r_plus: float
    r_minus: float

    def _favours_a(self) -> bool:
        # One large loss can turn the mean difference against the side that the ranks favour.
        return self.r_plus > self.r_minus


def paired_ttest(scores_a: ArrayLike, scores_b: ArrayLike) -> TestResult:
    """Student's t-test of the mean difference.

    The pairs must be independent. Splits of one dataset are not (use `corrected_ttest`), and neither are
    bootstrap replicates new data (use `Bootstrap.difference`). If every pair differs by the same amount, the
    p-value is the sign test's.
    """
    gaps = differences(scores_a, scores_b)
    return mean_result("Paired t-test", gaps, gaps.std(ddof=1) / math.sqrt(gaps.size))


def wilcoxon(scores_a: ArrayLike, scores_b: ArrayLike) -> SignedRankResult:
    """Wilcoxon's signed-rank test, with the ranks of zero differences split evenly (Demšar, 2006).

    The p-value is exact for up to 300 pairs, with or without draws and tied ranks: it counts every way of
    giving signs to the ranks. Scores that differ only by floating-point rounding are tied.

    Returns
    -------
    SignedRankResult
        Its statistic is the smaller of the rank sums ``r_plus`` and ``r_minus``.
    """
    gaps = differences(scores_a, scores_b)
    ranks = stats.rankdata(np.abs(gaps))
    r_plus = float(ranks @ (np.sign(gaps) + 1) / 2)
    r_minus = float(ranks.sum() - r_plus)
    pvalue = signed_sum_pvalue(2 * ranks * np.sign(gaps))  # Twice a shared rank is a whole number.
    name = "Wilcoxon signed-rank test"
    return SignedRankResult(
        name, min(r_plus, r_minus), pvalue, float(gaps.mean()), r_plus=r_plus, r_minus=r_minus
    )


def holm(pvalues: ArrayLike) -> np.ndarray:
    """Return Holm's adjusted p-values in input order, which bound the chance of any false positive."""
    p = np.asarray(pvalues, dtype=float)
    if not ((p >= 0) & (p <= 1)).all():
        raise ValueError("p-values must lie between 0 and 1, and cannot be NaN")
    # statsmodels' version runs the garbage collector, which takes a tenth of a second a call.
    order, adjusted = np.argsort(p, axis=None), np.empty(p.shape)
    adjusted.flat[order] = np.maximum.accumulate(p.flat[order] * np.arange(p.size, 0, -1))
    return np.minimum(adjusted, 1)


def cohens_d(scores_a: ArrayLike, scores_b: ArrayLike) -> float:
    """Return Cohen's d for pairs: the mean difference over the standard deviation of the differences."""
    gaps = differences(scores_a, scores_b)
    return standardised(gaps.mean(), gaps.std(ddof=1))


def effect_band(d: float) -> str:
    """Name the size of Cohen's d: "negligible", then "low" from 0.2, "medium" from 0.5, "high" from 0.8."""
    if math.isnan(d):
        raise ValueError("The effect size is NaN")
    return ("negligible", "low", "medium", "high")[bisect_right((0.2, 0.5, 0.8), abs(d))]
