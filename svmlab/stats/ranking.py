"""Friedman's test of many models over many datasets, with Nemenyi's comparison of pairs (Demšar, 2006)."""

import math
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from svmlab.stats.inputs import finite, merge_ties, rounding_error
from svmlab.stats.permutation import rank_sum_distribution
from svmlab.stats.result import p_text, standardised, summary_html

# With more datasets than this on which the models differ, the large-sample distributions are used.
_MAX_PERMUTED = 100


@dataclass(frozen=True, eq=False)
class Ranking:
    """The outcome of `friedman`.

    Attributes
    ----------
    statistic, pvalue : float
        Friedman's χ², and its p-value if all models are alike.
    mean_ranks : Series
        Each model's mean rank, in input order; 1 is best.
    n_datasets : int
    alpha : float
        The level of `critical_difference`, `groups` and `verdict`.
    range_chances : Series or None
        If all models are alike, the chance of each gap between the best and the worst mean rank. Nemenyi's
        test approximates this distribution, and is not allowed to claim more than it does.
    """

    statistic: float
    pvalue: float
    mean_ranks: pd.Series
    n_datasets: int
    alpha: float
    range_chances: pd.Series | None = field(default=None, repr=False)

    @property
    def critical_difference(self) -> float:
        """The gap between two mean ranks beyond which Nemenyi's test finds them different."""
        gap = stats.studentized_range.isf(self.alpha, len(self.mean_ranks), np.inf) * self._rank_error
        if self.range_chances is None:
            return float(gap)
        ranges = self.range_chances.index.to_numpy()
        return float(max(gap, ranges[self._chance_of_range(ranges) >= self.alpha].max() + self._half_step))

    @property
    def nemenyi(self) -> pd.DataFrame:
        """Nemenyi's p-value for each pair of models."""
        ranks, names = self.mean_ranks.to_numpy(), self.mean_ranks.index
        gaps = np.abs(ranks[:, None] - ranks)
        pvalues = stats.studentized_range.sf(gaps / self._rank_error, len(ranks), np.inf)
        return pd.DataFrame(np.maximum(pvalues, self._chance_of_range(gaps)), names, names)

    @property
    def groups(self) -> list[list[str]]:
        """The largest sets of models that cannot be told apart, best first.

        There is one set unless Friedman's test is significant.
        """
        ranks = self.mean_ranks.sort_values(kind="stable")
        reach = self.critical_difference if self.pvalue < self.alpha else np.inf
        ends, starts = np.unique(ranks.searchsorted(ranks + reach), return_index=True)
        return [ranks.index[start:end].tolist() for start, end in zip(starts, ends, strict=True)]

    def verdict(self) -> str:
        """Say in words whether the models differ, and which rank behind the best."""
        evidence = f"over {self.n_datasets} datasets ({p_text(self.pvalue)})"
        if self.pvalue >= self.alpha:
            return f"Friedman's test cannot tell the models apart {evidence}."
        leaders = self.groups[0]
        behind = ", ".join(map(str, self.mean_ranks.drop(leaders).sort_values().index))
        pairs = f"puts it ahead of {behind}" if behind else "separates no pair"
        return f"The models differ {evidence}. {leaders[0]} ranks best, and Nemenyi's test {pairs}."

    @property
    def _rank_error(self) -> float:
        k = len(self.mean_ranks)
        return math.sqrt(k * (k + 1) / (12 * self.n_datasets))

    @property
    def _half_step(self) -> float:
        """Half of the least amount by which two mean ranks can differ."""
        return 0.25 / self.n_datasets

    def _chance_of_range(self, gaps: np.ndarray) -> np.ndarray:
        if self.range_chances is None:
            return np.zeros_like(gaps)
        reached = self.range_chances.index.to_numpy() > gaps[..., None] - self._half_step
        return np.minimum(reached @ self.range_chances.to_numpy(), 1)

    def _repr_html_(self) -> str:
        ranks = self.mean_ranks.sort_values().to_frame("Mean rank").to_html(float_format="{:.2f}".format)
        text = f"{self.verdict()} The critical difference is {self.critical_difference:.2f}."
        return summary_html("Ranks", text) + ranks


def friedman(scores: ArrayLike, tie_correction: bool = True, alpha: float = 0.05) -> Ranking:
    """Test whether models rank alike over independent datasets.

    For up to 100 datasets the p-value comes from shuffling each dataset's ranks among the models. It is exact
    for small tables, and otherwise from a fixed sample of 50,000 shuffles. Beyond, it comes from χ².

    Parameters
    ----------
    scores : DataFrame or array-like of shape (n_datasets, n_models)
        Higher is better. Column names name the models.
    tie_correction : bool, default True
        Allow for tied ranks in the statistic, as SciPy does. Demšar's formula does not.
    alpha : float, default 0.05
        The level for the comparison of pairs.
    """
    table = pd.DataFrame(scores)
    n, k = table.shape
    if n < 2 or k < 2:
        raise ValueError(f"Friedman's test needs two or more datasets and models, not {n} and {k}")
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must lie between 0 and 1, not {alpha}")
    values = finite(table, "scores")
    # Means of the same folds, summed in another order, must tie.
    error = rounding_error(table)
    ranks = stats.rankdata([-merge_ties(row, error * np.abs(row).max()) for row in values], axis=1)
    variance = ranks.var(axis=1, ddof=1).mean() if tie_correction else k * (k + 1) / 12
    statistic = standardised(n * np.sum((ranks.mean(axis=0) - (k + 1) / 2) ** 2), variance)
    mean_ranks = pd.Series(ranks.mean(axis=0), table.columns, name="mean rank")
    decisive = ranks[np.ptp(ranks, axis=1) > 0]
    if not 0 < len(decisive) <= _MAX_PERMUTED:
        return Ranking(statistic, float(stats.chi2.sf(statistic, k - 1)), mean_ranks, n, alpha)
    sums, chances = rank_sum_distribution(decisive)
    as_extreme = np.square(sums).sum(axis=1) >= np.square(decisive.sum(axis=0)).sum()
    pvalue = 1.0 if as_extreme.all() else float(chances[as_extreme].sum())
    range_chances = pd.Series(chances).groupby(np.ptp(sums, axis=1) / n).sum()
    return Ranking(statistic, pvalue, mean_ranks, n, alpha, range_chances)
