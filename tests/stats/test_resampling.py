import numpy as np
import pytest
from scipy import stats as scipy_stats

from svmlab import stats
from svmlab.stats import resampling


@pytest.fixture(scope="module")
def test_set():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=200)
    scores = {f"m{i}": 2 * y - 1 + (0.6 + 0.3 * i) * rng.standard_normal(200) for i in range(5)}
    return y, {name: (score > 0).astype(int) for name, score in scores.items()}, scores


def test_the_interval_agrees_with_scipys_paired_bootstrap(test_set):
    y, predictions, _ = test_set
    gaps = (predictions["m0"] == y).astype(float) - (predictions["m3"] == y)
    expected = scipy_stats.bootstrap((gaps,), np.mean, method="percentile", rng=1).confidence_interval
    ours = stats.bootstrap(y, predictions, n_replicates=4000).difference("m0", "m3")
    assert (ours.low, ours.high) == pytest.approx(expected, abs=0.006)
    assert ours.difference == pytest.approx(gaps.mean())


def test_the_papers_table_has_sixteen_corrected_comparisons(test_set):
    result = stats.bootstrap(*test_set)
    table = result.replicate_tests("m3").set_index(["metric", "model"])
    assert len(table) == 16
    expected = scipy_stats.ttest_rel(result.replicates["mcc", "m4"], result.replicates["mcc", "m3"])
    assert table.loc[("mcc", "m4"), "cohens_d"] == pytest.approx(expected.statistic / np.sqrt(1000))
    assert table.loc[("mcc", "m4"), "p_t"] == pytest.approx(expected.pvalue, rel=1e-6, abs=0)
    assert table["p_holm"].tolist() == stats.holm(table["p_t"]).tolist()
    assert result.observed.loc["m2"].to_dict() == stats.metrics(
        test_set[0], test_set[1]["m2"], test_set[2]["m2"]
    )


def test_one_row_in_seventy_is_significant_only_across_replicates():
    y = np.arange(70) % 2
    result = stats.bootstrap(y, {"A": y, "B": np.r_[1, y[1:]]})
    assert result.replicate_tests("A", ["accuracy"])["p_holm"].item() < 1e-100
    assert result.difference("A", "B").pvalue == 1


def test_resamples_with_one_class_are_redrawn_and_counted():
    y = [0, 0, 0, 0, 1]
    result = stats.bootstrap(y, {"<b>": y}, {"<b>": y})
    assert result.n_redrawn > 300
    assert (result.summary() == 1).all(axis=None)
    assert "drawn again" in result._repr_html_()
    assert "&lt;b&gt;" in result._repr_html_()


def test_batches_do_not_change_the_replicates(test_set, monkeypatch):
    whole = stats.bootstrap(*test_set, n_replicates=50).replicates
    monkeypatch.setattr(resampling, "_BATCH_CELLS", 7 * 200)
    np.testing.assert_allclose(stats.bootstrap(*test_set, n_replicates=50).replicates, whole)


def test_bad_input_names_the_cause():
    with pytest.raises(ValueError, match="two or more classes"):
        stats.bootstrap([1, 1], {"A": [1, 1]})
    with pytest.raises(ValueError, match="the same ones"):
        stats.bootstrap([0, 1], {"A": [0, 1]}, {"B": [0, 1]})
    with pytest.raises(ValueError, match="no 'auc'"):
        stats.bootstrap([0, 1], {"A": [0, 1]}).difference("A", "A", "auc")
