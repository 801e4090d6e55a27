"""Tests of methods over repeated splits of one dataset, whose scores are correlated by shared rows."""

import math
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats

from svmlab.stats.inputs import differences
from svmlab.stats.paired import holm
from svmlab.stats.result import CONFIDENCE, TestResult, mean_result, summary_html


@dataclass(frozen=True)
class Posterior:
    """The posterior of the difference A − B: Student's t with this `mean`, `scale` and `dof`.

    Differences within ±`rope`, the region of practical equivalence, are too small to matter.
    """

    mean: float
    scale: float
    dof: int
    rope: float

    @property
    def p_better(self) -> float:
        """The probability that A leads by more than `rope`."""
        return self._exceeds(self.mean, self.rope)

    @property
    def p_worse(self) -> float:
        """The probability that B leads by more than `rope`."""
        return self._exceeds(-self.mean, self.rope)

    @property
    def p_equivalent(self) -> float:
        """The probability that the difference is within ±`rope`."""
        return max(0.0, 1 - self.p_better - self.p_worse)

    @property
    def p_positive(self) -> float:
        """The probability that A leads at all, which is a half if the scores are the same."""
        return self._exceeds(self.mean, 0.0) if self.mean else 0.5

    def verdict(self, name_a: str = "A", name_b: str = "B") -> str:
        """Say in a sentence which of the three outcomes has 95% probability, if any has."""
        if self.p_better >= CONFIDENCE:
            return f"{name_a} leads {name_b} by more than {self.rope:g} (probability {self.p_better:.2f})."
        if self.p_worse >= CONFIDENCE:
            return f"{name_b} leads {name_a} by more than {self.rope:g} (probability {self.p_worse:.2f})."
        within = f"within {self.rope:g} of each other"
        if self.p_equivalent >= CONFIDENCE:
            return f"{name_a} and {name_b} are {within} (probability {self.p_equivalent:.2f})."
        return (
            f"The data do not decide: {name_a} is better with probability {self.p_better:.2f}, "
            f"{name_b} with {self.p_worse:.2f}, and they are {within} with {self.p_equivalent:.2f}."
        )

    def _exceeds(self, mean: float, threshold: float) -> float:
        return float(stats.t.sf(threshold, self.dof, mean, self.scale) if self.scale else mean > threshold)

    def _repr_html_(self) -> str:
        return summary_html("Bayesian correlated t-test", self.verdict())


def corrected_ttest(scores_a: ArrayLike, scores_b: ArrayLike, n_train: float, n_test: float) -> TestResult:
    """The corrected resampled t-test of Nadeau and Bengio (2003).

    With J splits, the variance of the mean difference is taken as ``(1/J + n_test/n_train) s²`` and not
    ``s²/J``, so that more splits of the same rows cannot make any difference significant. If every split
    gives the same difference, there is no variance to correct, and the p-value is the sign test's.

    Parameters
    ----------
    scores_a, scores_b : array-like of shape (n_splits,)
        The two methods' scores on the same splits.
    n_train, n_test : float
        The rows on each side of a split.
    """
    gaps = differences(scores_a, scores_b)
    return mean_result("Corrected t-test", gaps, _corrected_error(gaps, n_train, n_test))


def bayesian_ttest(
    scores_a: ArrayLike, scores_b: ArrayLike, n_train: float, n_test: float, rope: float = 0.01
) -> Posterior:
    """The Bayesian form of `corrected_ttest` (Benavoli et al., 2017), which can also find equivalence.

    Parameters
    ----------
    scores_a, scores_b, n_train, n_test
        As for `corrected_ttest`.
    rope : float, default 0.01
        The largest difference that is of no practical importance.
    """
    if not rope >= 0:
        raise ValueError(f"rope must be at least 0, not {rope}")
    gaps = differences(scores_a, scores_b)
    return Posterior(float(gaps.mean()), _corrected_error(gaps, n_train, n_test), gaps.size - 1, rope)


def corrected_comparisons(
    scores: pd.DataFrame, n_train: float, n_test: float, reference: str | None = None, rope: float = 0.01
) -> pd.DataFrame:
    """Compare each model with one reference, by `corrected_ttest` and `bayesian_ttest`.

    Parameters
    ----------
    scores : DataFrame of shape (n_splits, n_models)
    n_train, n_test, rope
        As for `bayesian_ttest`.
    reference : str, optional
        A column, chosen before the scores were seen. By default it is the one with the best mean, and since
        any pair could then have been picked, Holm's correction counts all pairs.

    Returns
    -------
    DataFrame
        For each other model: ``difference`` (model minus reference) with ``low`` and ``high``, ``pvalue``,
        ``p_holm``, and the posterior's ``p_better``, ``p_equivalent`` and ``p_worse``.
    """
    n_models = scores.shape[1]
    n_unreported = 0
    if reference is None:
        reference, n_unreported = scores.mean().idxmax(), math.comb(n_models - 1, 2)
    elif reference not in scores:
        raise ValueError(f"The reference {reference!r} is not among the models {list(scores)}")
    outcomes = ["p_better", "p_equivalent", "p_worse"]
    others, rows = scores.columns.drop(reference), []
    for model in others:
        arguments = scores[model], scores[reference], n_train, n_test
        posterior = bayesian_ttest(*arguments, rope)
        rows.append(asdict(corrected_ttest(*arguments)) | {p: getattr(posterior, p) for p in outcomes})
    table = pd.DataFrame(rows, others.rename("model"), ["difference", "low", "high", "pvalue", *outcomes])
    table.insert(4, "p_holm", holm([*table["pvalue"], *[1.0] * n_unreported])[: len(table)])
    return table


def _corrected_error(gaps: np.ndarray, n_train: float, n_test: float) -> float:
    if not (n_train > 0 and n_test > 0):
        raise ValueError(f"n_train and n_test must be above 0, not {n_train} and {n_test}")
    return math.sqrt((1 / gaps.size + n_test / n_train) * gaps.var(ddof=1))
