"""Small samples: each p-value against a count of every assignment, and each test's level."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import stats as scipy_stats
from sklearn.metrics import roc_auc_score

from svmlab import stats
from svmlab.stats import permutation


def share_as_extreme(statistic, a, b):
    """Swap `a` and `b` on every subset of the rows."""
    swaps = np.array(list(itertools.product([False, True], repeat=len(a))))
    swaps = swaps.reshape(swaps.shape + (1,) * (np.ndim(a) - 1))
    values = np.abs([statistic(np.where(swap, b, a), np.where(swap, a, b)) for swap in swaps])
    return np.mean(values >= values[0] - 1e-9)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("margin", [0.01, 1 / 3, 1 / 8192])
def test_wilcoxon_with_nine_wins_three_draws_and_two_losses(margin, dtype):
    b = np.random.default_rng(0).uniform(0.5, 0.6, 14)
    a = (b + margin * np.repeat([1, 0, -1], [9, 3, 2])) / 3 * 3
    result = stats.wilcoxon(a.astype(dtype), b.astype(dtype))
    assert result.pvalue == pytest.approx(scipy_stats.binomtest(9, 11).pvalue)
    assert "cannot tell" in result.verdict()


@pytest.mark.parametrize("seed", range(5))
def test_wilcoxon_with_ties_counts_every_sign(seed):
    a, b = np.random.default_rng(seed).integers(5, size=(2, 9)) + np.array([[1], [0]])
    ranks = scipy_stats.rankdata(np.abs(a - b))
    expected = share_as_extreme(lambda a, b: ranks @ np.sign(a - b), a, b)
    assert stats.wilcoxon(a / 10, b / 10).pvalue == pytest.approx(expected)


@pytest.mark.parametrize(("n", "method"), [(6, "exact"), (50, "exact"), (300, "exact"), (1000, "asymptotic")])
def test_wilcoxon_without_ties_agrees_with_scipy(n, method):
    a, b = np.random.default_rng(n).normal([[0.1], [0]], size=(2, n))
    assert stats.wilcoxon(a, b).pvalue == pytest.approx(scipy_stats.wilcoxon(a, b, method=method).pvalue)


@pytest.mark.parametrize("shape", [(7, 2), (4, 3), (3, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_friedman_and_nemenyi_count_every_shuffle(shape, seed):
    n, k = shape
    scores = np.random.default_rng(seed).integers(3, size=shape) + np.arange(k)
    ranks = scipy_stats.rankdata(scores, axis=1)
    sums = np.array(list(itertools.product(*map(itertools.permutations, ranks)))).sum(axis=1)
    result = stats.friedman(scores)
    assert result.pvalue == pytest.approx(np.mean(sums.var(axis=1) >= sums[0].var() - 1e-9))
    gaps = np.abs(sums[0][:, None] - sums[0])
    exact = np.mean(np.ptp(sums, axis=1) >= gaps[..., None], axis=2)
    textbook = scipy_stats.studentized_range.sf(gaps / np.sqrt(n * k * (k + 1) / 12), k, np.inf)
    np.testing.assert_allclose(result.nemenyi, np.maximum(exact, textbook))
    np.testing.assert_array_equal(result.nemenyi < 0.05, gaps / n > result.critical_difference)


def test_four_wins_in_four_are_not_significant():
    ranking = stats.friedman([[1, 0]] * 4)
    assert (ranking.pvalue, ranking.nemenyi.loc[0, 1]) == (0.125, 0.125)
    assert ranking.critical_difference > 1


def test_sampled_shuffles_agree_with_the_count_in_any_order(demsar, monkeypatch):
    exact = stats.friedman(demsar.iloc[:, :3]).pvalue
    monkeypatch.setattr(permutation, "_BATCH_CELLS", 1)
    sampled = stats.friedman(demsar.iloc[:, :3]).pvalue
    assert sampled != exact
    assert sampled == pytest.approx(exact, abs=0.004)
    assert stats.friedman(demsar.iloc[::-1, 2::-1]).pvalue == sampled


@pytest.mark.parametrize("metric", stats.METRICS)
@pytest.mark.parametrize("n_differ", [4, 6])
def test_models_that_differ_on_few_of_36_rows(metric, n_differ):
    y = np.arange(36) % 2
    outputs = {"A": y, "B": np.r_[1 - y[:n_differ], y[n_differ:]]}
    result = stats.bootstrap(y, outputs, outputs).difference("A", "B", metric)
    assert result.pvalue == pytest.approx(2 / 2**n_differ)
    assert (result.low > 0) == ("scores higher" in result.verdict()) == (n_differ == 6)
    delong = stats.delong(y, *outputs.values())
    assert (delong.pvalue, delong.low > 0) == (2 / 2**n_differ, n_differ == 6)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_metrics_pvalue_counts_every_swap(n_classes):
    rng = np.random.default_rng(n_classes)
    y = np.minimum(np.arange(7) % 4, n_classes - 1)
    a, b = rng.normal(size=(2, 7, n_classes)) + np.multiply.outer([2, 0], np.eye(n_classes)[y])
    result = stats.bootstrap(y, {"A": a.argmax(1), "B": b.argmax(1)}, {"A": a, "B": 50 * b + 7}, 20)
    for metric in stats.METRICS:

        def difference(a, b, metric=metric):
            of_a, of_b = (stats.metrics(y, *((y, x) if x.ndim == 2 else (x,)))[metric] for x in (a, b))
            return of_a - of_b

        pair = scipy_stats.rankdata([a, b], axis=1) if metric == "auc" else (a.argmax(1), b.argmax(1))
        test = result.difference("A", "B", metric)
        least = 2 * scipy_stats.norm.sf(abs(test.statistic)) if metric == "auc" else 0
        assert test.pvalue == pytest.approx(max(share_as_extreme(difference, *pair), least))


def test_delong_on_few_rows_agrees_with_scipys_permutation_test():
    y, a, b = [0, 0, 0, 1, 1, 1], [1, 2, 3.5, 3.5, 5, 6], [4, 2, 6, 1, 5, 3]
    expected = scipy_stats.permutation_test(
        (a, b), lambda a, b: roc_auc_score(y, a) - roc_auc_score(y, b), permutation_type="samples"
    )
    assert stats.delong(y, a, np.exp(b), exact=True).pvalue == pytest.approx(expected.pvalue)
    assert stats.delong([0, 0, 1, 1], [0, 1, 2, 3], [3, 2, 1, 0]).pvalue >= 2 / 2**4


def test_delong_on_few_rows_claims_no_more_than_either_of_its_forms():
    rng, y, swaps_claim_more = np.random.default_rng(0), np.arange(30) < 8, set()
    for _ in range(20):
        a, b = np.outer([2, 1], y) + rng.standard_normal((2, 30))
        default, swaps, normal = (stats.delong(y, a, b, exact) for exact in (None, True, False))
        assert default.pvalue == max(swaps.pvalue, normal.pvalue)
        assert (default.pvalue < 0.05) == (default.low > 0 or default.high < 0)
        swaps_claim_more.add(swaps.pvalue < normal.pvalue)
    assert swaps_claim_more == {True, False}


def test_sampled_swaps_agree_with_the_count():
    terms = np.random.default_rng(0).integers(-20, 40, size=30)
    exact, sampled = permutation.signed_sum_pvalue(terms), permutation.signed_sum_pvalue(terms / 7)
    assert sampled != exact
    assert sampled == pytest.approx(exact, abs=4 * np.sqrt(exact / permutation.N_DRAWS))


def test_equal_differences_get_the_sign_tests_pvalue():
    a, b = [0.9, 0.8, 0.7], [0.8, 0.7, 0.6]
    for result in (stats.paired_ttest(a, b), stats.corrected_ttest(a, b, 2, 1)):
        assert (result.pvalue, result.low) == (0.25, 0)


def test_the_level_is_kept_on_small_samples():
    rng, y, n_experiments = np.random.default_rng(0), np.arange(24) < 3, 300
    rejected = []
    for _ in range(n_experiments):
        a, b = 0.5 * y + rng.standard_normal((2, 24))
        resampled = stats.bootstrap(y, {"A": a > 0.5, "B": b > 0.5}, n_replicates=2, random_state=rng)
        by_dataset = rng.integers(3, size=(2, 14))
        tests = [
            stats.delong(y, a, np.exp(b)),
            resampled.difference("A", "B", "mcc"),
            stats.wilcoxon(*by_dataset),
            stats.friedman(rng.random((4, 2))),
        ]
        rejected.append([test.pvalue < 0.05 for test in tests])
    assert (np.sum(rejected, axis=0) <= scipy_stats.binom.ppf(0.99, n_experiments, 0.05)).all()


def test_results_pickled_without_their_permutation_fields_still_work(demsar):
    y = np.arange(20) % 2
    resampled, ranking = stats.bootstrap(y, {"A": y, "B": 1 - y}), stats.friedman(demsar)
    del vars(resampled)["outputs"], vars(ranking)["range_chances"]
    resampled, ranking = pickle.loads(pickle.dumps((resampled, ranking)))
    with pytest.warns(UserWarning, match="may be too small"):
        assert resampled.difference("A", "B").pvalue == 2 / 1001
    assert ranking.critical_difference == pytest.approx(1.25, abs=5e-3)
    assert ranking.nemenyi.shape == (4, 4)
