import numpy as np
import pytest
from scipy.stats import ttest_rel
from statsmodels.stats.multitest import multipletests

from svmlab import stats


def test_wilcoxon_gives_demsars_rank_sums(demsar):
    result = stats.wilcoxon(demsar["C4.5+m"], demsar["C4.5"])
    assert (result.r_plus, result.r_minus, result.statistic) == (93, 12, 12)
    assert result.pvalue < 0.05


def test_wilcoxon_follows_the_ranks_when_the_mean_disagrees():
    result = stats.wilcoxon([*np.linspace(0.01, 0.02, 19), -5], np.zeros(20))
    assert result.difference < 0
    assert result.verdict().startswith("A scores higher")


@pytest.mark.parametrize("scale", [1e-15, 1, 1e9])
def test_the_t_test_agrees_with_scipy_at_any_scale(demsar, scale):
    a, b = scale * demsar["C4.5+m"], scale * demsar["C4.5"]
    ours, expected = stats.paired_ttest(a, b), ttest_rel(a, b)
    assert (ours.statistic, ours.pvalue) == pytest.approx((expected.statistic, expected.pvalue))
    assert (ours.low, ours.high) == pytest.approx(expected.confidence_interval(), rel=1e-6, abs=0)


def test_holm_keeps_the_input_order():
    assert stats.holm([0.04, 0.01, 0.6, 0.03]) == pytest.approx([0.09, 0.04, 0.6, 0.09])
    assert stats.holm([]).size == 0
    with pytest.raises(ValueError, match="NaN"):
        stats.holm([0.1, np.nan])


def test_holm_agrees_with_statsmodels():
    p = np.random.default_rng(0).integers(40, size=(4, 5)) ** 2 / 1600
    assert stats.holm(p) == pytest.approx(multipletests(p.ravel(), method="holm")[1].reshape(4, 5))


def test_effect_sizes():
    assert stats.cohens_d([1, 2, 3], [0, 0, 0]) == pytest.approx(2)
    assert stats.cohens_d([1, 2], [1, 2]) == 0
    assert [stats.effect_band(d) for d in (0.19, -0.2, 0.5, -0.8)] == ["negligible", "low", "medium", "high"]


@pytest.mark.parametrize(
    ("a", "b", "cause"), [([1], [1], "pairs"), ([1, 2], [1], "pairs"), ([1, np.nan], [1, 2], "NaN")]
)
def test_bad_scores_name_the_cause(a, b, cause):
    with pytest.raises(ValueError, match=cause):
        stats.wilcoxon(a, b)
