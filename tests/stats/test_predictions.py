import numpy as np
import pytest
from scipy.stats import norm
from sklearn.metrics import roc_auc_score

from svmlab import stats


def test_mcnemar_with_121_and_59_discordant_rows():
    y, a = np.ones(200), np.repeat([1, 0, 1, 2], [121, 59, 10, 10])
    b = np.repeat([0, 1, 1, 0], [121, 59, 10, 10])
    assert stats.mcnemar(y, a, b).pvalue == pytest.approx(4.4344e-6, rel=1e-4)
    assert stats.mcnemar(y, a, b, exact=False).statistic == pytest.approx(61**2 / 180)


@pytest.mark.parametrize("seed", range(3))
def test_delong_equals_the_comparison_of_every_pair(seed):
    rng = np.random.default_rng(seed)
    y = rng.random(60) < 0.3
    a, b = np.round(y + rng.standard_normal((2, 60)))
    gaps = (np.sign(a[y, None] - a[~y]) - np.sign(b[y, None] - b[~y])) / 2
    variance = gaps.mean(1).var(ddof=1) / y.sum() + gaps.mean(0).var(ddof=1) / (~y).sum()
    z = (roc_auc_score(y, a) - roc_auc_score(y, b)) / np.sqrt(variance)
    result = stats.delong(y, a, b, exact=False)
    assert (result.statistic, result.pvalue) == pytest.approx((z, 2 * norm.sf(abs(z))))


def test_separated_scores_have_an_auc_of_one_and_intervals_stay_inside():
    y = np.repeat(["no", "yes"], 7)
    assert stats.auc_interval(y, np.arange(14) / 3) == (1, 1, 1)
    assert stats.metrics(y, y, np.arange(14) / 3)["auc"] == 1
    auc, low, high = stats.auc_interval(y, np.r_[:6, 7, 6, 8:14])
    assert 0 < low < auc < high == 1


def test_delong_needs_two_classes():
    with pytest.raises(ValueError, match="two classes"):
        stats.delong([0, 0, 1, 1, 2, 2], range(6), range(6))
