from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.feature_selection import SelectFpr

from svmlab import MetricSVC, datasets
from svmlab.compare.search import best_of
from svmlab.studies.broad import radius, suite
from svmlab.studies.broad.figures import radius as report
from svmlab.studies.broad.figures.radius import FILTERED, RBF_SVM
from svmlab.studies.broad.radius import CLEAN, CONDITIONS, FilteredSVC


def planted(gains):
    """Results in which "New" gains on a linear SVM, 5 points behind the RBF SVM, by condition."""
    rng, iris = np.random.default_rng(0), datasets.load("iris")
    rows = [
        (f"d{k}", model, condition, level + offset + rng.normal(0, 1e-4), seconds, True)
        for k, level in enumerate(rng.uniform(0.6, 0.8, 20))
        for condition, gain in zip(CONDITIONS, gains, strict=True)
        for model, offset, seconds in [
            (RBF_SVM, -0.2 * (condition != CLEAN), 1),
            (FILTERED, 0, 1),
            ("Linear", -0.05, 1),
            ("New", gain - 0.05, 3),
        ]
    ]
    scores = pd.DataFrame(rows, columns=["dataset", "model", "condition", "accuracy", "seconds", "converged"])
    return report.Results(scores, [replace(iris, name=f"d{k}") for k in range(20)], {"New": "Linear"})


def test_planted_gains_are_found_against_both_rivals():
    results = planted([0, 0.1, -0.03])
    assert results.against_plain["outcome"].tolist() == ["same", "better", "worse"]
    assert results.against_plain["lead"].tolist() == pytest.approx([0, 10, -3], abs=0.1)
    assert results.against_practice["lead"].tolist() == pytest.approx([-5, 5, -8], abs=0.1)
    assert results.overview.at["New", "Time"] == 3


@pytest.mark.parametrize(
    ("gains", "lead", "recommended"),
    [
        ([0, 0, 0], "We found no clear gain", 0),
        ([0, 0.1, 0], "We found a clear gain only", 1),
        ([0.03, 0, 0], "It can help a plain model", 0),
        ([0.1, 0.1, 0.1], "Yes", 3),
    ],
)
def test_the_answer_and_the_advice_follow_the_results(gains, lead, recommended):
    results = planted(gains)
    assert report.headline(results).startswith(lead)
    assert report.advice(results).count("use New") == recommended


def test_a_lead_at_the_edge_of_mattering_is_called_undecided(said):
    results = planted([0, 0.06005, 0])
    report.conclude(results, whole=True)
    for text in said.values():
        assert "New beats" in text
        assert "by 1.0 points, which is undecided" in text
    assert len(said["finding"].split()) < 45
    assert "Try also New" in report.advice(results)


def test_the_conditions_learn_nothing_from_the_test_rows():
    fold = suite.folds(datasets.load("sonar").subsample(90, 0), 2, 1, 0)[0]
    moved = replace(fold, X_test=5 * fold.X_test + 1)
    ours, others = (dict(radius.conditions([each], 5, 1, 1, 6, 0)) for each in (fold, moved))
    assert [ours[name].X_train.shape[1] for name in CONDITIONS] == [6, 11, 6]
    for name in CONDITIONS:
        np.testing.assert_allclose(ours[name].X_train, others[name].X_train, atol=1e-12)
    clean, _, scaled = ours.values()
    factors = scaled.X_test / clean.X_test
    np.testing.assert_allclose(factors, (scaled.X_train / clean.X_train)[[0] * len(factors)])
    assert 2 < factors.max() / factors.min() <= 100


def test_with_two_classes_the_logdet_svm_is_an_svm_on_whitened_features_at_another_c():
    data = datasets.load("mammographic").subsample(120)
    X, y = data.X.to_numpy(), data.codes
    ours = MetricSVC(C=3, method="logdet", tol=1e-9).fit(X, y)
    white = PCA(whiten=True).fit_transform(X) * np.sqrt(len(X) / (len(X) - 1))
    stretch = np.linalg.eigvalsh(np.cov(X @ ours.components_.T, rowvar=False, bias=True)).max()
    theirs = svm.SVC(C=3 * stretch, kernel="linear", tol=1e-4).fit(white, y)
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(white), atol=1e-2)


def test_the_filter_is_scikit_learns_and_keeps_all_if_nothing_passes():
    rng = np.random.default_rng(0)
    y = np.arange(80) % 2
    X = np.c_[rng.normal(size=(80, 2)) + y[:, None], rng.normal(size=(80, 6))]
    ours, kept = FilteredSVC(C=3, gamma=2).fit(X, y), SelectFpr().fit_transform(X, y)
    theirs = svm.SVC(C=3, gamma=2 / kept.shape[1]).fit(kept, y)
    assert kept.shape[1] < 5
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(kept))
    assert FilteredSVC(alpha=1e-300).fit(X, y).kept_.all()


def test_the_notebook_scores_chosen_data_and_a_readers_model_and_gives_no_verdict(run_cells, said):
    page = run_cells(
        "broad_radius", datasets=["iris"], max_rows=40, extra_models={"Guess": DummyClassifier()}
    )
    assert "gives no general verdict" in said["answer"]
    assert "Guess trails the RBF SVM" in said["answer"]
    assert "Guess" not in page["results"].variants
    assert set(page["rivals"].values()) <= {model.name for model in page["plain"]}
    ours = page["scores"].query("model == @RBF_SVM")["accuracy"]
    for (_, fold), accuracy in zip(page["folds"]["iris"], ours, strict=True):
        best = best_of(page["plain"][0], fold.X_train, fold.y_train, fold.inner, 2, method="halving")
        theirs = svm.SVC(C=best.C, gamma=best.gamma, break_ties=True).fit(fold.X_train, fold.y_train)
        assert accuracy == pytest.approx(theirs.score(fold.X_test, fold.y_test))
