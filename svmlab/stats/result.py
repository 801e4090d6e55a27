"""What a test of two models returns."""

import math
from dataclasses import dataclass, replace
from html import escape
from typing import ClassVar

import numpy as np
from scipy import stats

CONFIDENCE = 0.95
ALPHA = 0.05


@dataclass(frozen=True)
class TestResult:
    """The outcome of a test of model A against model B.

    Attributes
    ----------
    name : str
        The test.
    statistic : float
    pvalue : float
        Two-sided.
    difference : float
        A's score minus B's.
    low, high : float
        A 95% interval for the difference, or NaN if the test gives none. It reaches zero whenever the
        p-value is 0.05 or more.
    """

    __test__: ClassVar[bool] = False  # or pytest would collect this class wherever it is imported

    name: str
    statistic: float
    pvalue: float
    difference: float
    low: float = math.nan
    high: float = math.nan

    def verdict(self, name_a: str = "A", name_b: str = "B", alpha: float = 0.05) -> str:
        """Say in a sentence which model scores higher, if the test can tell at level `alpha`."""
        if self.pvalue >= alpha:
            return f"The test cannot tell {name_a} and {name_b} apart ({p_text(self.pvalue)})."
        winner, loser = (name_a, name_b) if self._favours_a() else (name_b, name_a)
        return f"{winner} scores higher than {loser} ({p_text(self.pvalue)})."

    def _favours_a(self) -> bool:
        return self.difference > 0

    def _repr_html_(self) -> str:
        interval = "" if math.isnan(self.low) else f", 95% interval {self.low:+.3f} to {self.high:+.3f}"
        detail = f"A − B = {self.difference:+.3f}{interval}; statistic {self.statistic:.4g}."
        return summary_html(self.name, f"{self.verdict()} {detail.replace(' -', ' −')}")


def standardised(value: float, scale: float) -> float:
    """Return ``value / scale``, where no difference is 0 even if nothing varies."""
    if scale == 0:
        return math.copysign(math.inf, value) if value else 0.0
    return float(value / scale)


def t_result(name: str, difference: float, error: float, dof: float) -> TestResult:
    """Test a difference with standard error `error` by Student's t, which is normal at infinite `dof`."""
    statistic = standardised(difference, error)
    pvalue = float(2 * stats.t.sf(abs(statistic), dof))
    margin = float(error * stats.t.ppf((1 + CONFIDENCE) / 2, dof))
    difference = float(difference)
    return TestResult(name, statistic, pvalue, difference, difference - margin, difference + margin)


def mean_result(name: str, gaps: np.ndarray, error: float) -> TestResult:
    """Test the mean of `gaps`, whose standard error is `error`, by Student's t.

    Equal gaps leave no spread to estimate, and t would be infinite for two of them. The sign test decides.
    """
    if np.ptp(gaps) > 0:
        return t_result(name, gaps.mean(), error, gaps.size - 1)
    return with_pvalue(t_result(name, gaps[0], 0.0, 1), 2.0 ** (1 - gaps.size) if gaps[0] else 1.0)


def with_pvalue(result: TestResult, pvalue: float) -> TestResult:
    """Give `result` an exact p-value. Its approximate interval may not rule out zero if that does not."""
    if pvalue < ALPHA:
        return replace(result, pvalue=pvalue)
    return replace(result, pvalue=pvalue, low=min(result.low, 0.0), high=max(result.high, 0.0))


def p_text(pvalue: float) -> str:
    """Write a p-value for a sentence."""
    return f"p = {pvalue:.2g}" if pvalue >= 1e-300 else "p < 1e-300"


def summary_html(title: str, text: str) -> str:
    """Return the paragraph by which a result shows in Jupyter."""
    return f"<p><strong>{escape(title)}.</strong> {escape(text)}</p>"
