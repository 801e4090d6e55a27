import numpy as np
import pytest
from scipy.stats import friedmanchisquare

from svmlab import stats


def test_demsars_example(demsar):
    demsar.loc["voting", "C4.5+cf"] = 0.9751  # breaks a tie that the table's rounding made
    result = stats.friedman(demsar)
    assert result.mean_ranks.tolist() == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    assert result.statistic == pytest.approx(10.228, abs=5e-4)
    assert stats.friedman(demsar, tie_correction=False).statistic == pytest.approx(9.28, abs=5e-3)
    assert result.critical_difference == pytest.approx(1.25, abs=5e-3)
    assert "separates no pair" in result.verdict()
    lenient = stats.friedman(demsar, alpha=0.1)
    assert lenient.groups == [["C4.5+m+cf", "C4.5+m", "C4.5+cf"], ["C4.5+cf", "C4.5"]]
    assert "ahead of C4.5." in lenient._repr_html_()


@pytest.mark.parametrize("seed", range(3))
def test_tied_scores_agree_with_scipy_and_the_pairs_with_the_critical_difference(seed):
    scores = np.random.default_rng(seed).integers(4, size=(12, 5)) + np.arange(5)
    result = stats.friedman(scores)
    assert result.statistic == pytest.approx(friedmanchisquare(*scores.T).statistic)
    gaps = np.abs(np.subtract.outer(*[result.mean_ranks.to_numpy()] * 2))
    np.testing.assert_array_equal(result.nemenyi < 0.05, gaps > result.critical_difference)


def test_many_datasets_give_scipys_pvalue():
    scores = np.random.default_rng(0).integers(4, size=(150, 5))
    assert stats.friedman(scores).pvalue == pytest.approx(friedmanchisquare(*scores.T).pvalue)


def test_identical_models_do_not_differ():
    result = stats.friedman([[0.1 + 0.2, 0.3], [0.5, 0.5]])
    assert (result.pvalue, result.groups) == (1, [[0, 1]])
    assert (result.nemenyi == 1).all(axis=None)


@pytest.mark.parametrize(("scores", "cause"), [([[1, 2]], "two or more"), ([[1, 2], [1, np.nan]], "NaN")])
def test_bad_scores_name_the_cause(scores, cause):
    with pytest.raises(ValueError, match=cause):
        stats.friedman(scores)
