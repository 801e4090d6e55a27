from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import scale

from svmlab import SVC
from svmlab.compare.models import Model
from svmlab.compare.search import best_of
from svmlab.datasets.generators import crop_yields
from svmlab.studies.broad import multiclass
from svmlab.studies.broad.figures import multiclass as report
from svmlab.studies.broad.figures.multiclass import BENCHMARKS, DAG, JOINT, OVA, UNORDERED, YIELD


def test_cuts_are_bands_of_yield_of_the_stated_sizes_and_share_no_field():
    X, yields = crop_yields()
    yield_of, seen = dict(zip(X["rainfall"], yields, strict=True)), set()
    for k, skewed in [(3, False), (3, True), (4, False), (10, True)]:
        cut = multiclass.yield_bands(k, 20 if skewed else 1, 5000)
        shares = (20.0 if skewed else 1.0) ** np.linspace(0, 1, k)
        assert_allclose(np.bincount(cut.codes), 1250 * shares / shares.sum(), atol=1.01)
        assert (np.diff(cut.codes[np.argsort(cut.X["rainfall"].map(yield_of))]) >= 0).all()
        seen |= set(cut.X["rainfall"])
    assert len(seen) == 4 * 1250
    with pytest.raises(ValueError, match="3 to 10"):
        multiclass.yield_bands(11, 1, 100)


def test_the_crops_lie_along_no_one_direction():
    def second_direction(data):
        normals = LogisticRegression().fit(scale(data.X), data.y).coef_
        first, second = np.linalg.svd(normals, compute_uv=False)[:2]
        return second / first

    assert second_direction(multiclass.best_crop(5, 0.5, 599, 0)) > 0.4
    assert second_direction(multiclass.yield_bands(5, 1, 599)) < 0.2


def test_the_notebook_scores_as_scikit_learn_does_and_takes_a_readers_model(run_cells, said):
    data = multiclass.yield_bands(3, 20, 180)
    page = run_cells("broad_multiclass", datasets=[data], max_rows=180, extra_models=GaussianNB)
    assert "gives no general verdict" in said["answer"]
    assert page["results"].models == [*report.STRATEGIES, "GaussianNB"]

    folds, ova, grid = page["folds"], page["models"][1], {"C": page["Cs"], "gamma": page["gammas"]}
    truth, predicted = np.concatenate([fold.y_test for fold in folds]), []
    for fold in folds:
        best, rows = (
            best_of(ova, fold.X_train, fold.y_train, fold.inner, 4, method="halving"),
            (fold.X_train, fold.y_train),
        )
        peer = OneVsRestClassifier(svm.SVC(C=best.C, gamma=best.gamma))
        predicted += peer.fit(*rows).predict(fold.X_test).tolist()
        wide = best_of(page["wide"][0], fold.X_train, fold.y_train, fold.inner, 4, method="halving").fit(
            *rows
        )
        search = GridSearchCV(svm.SVC(tol=1e-8, break_ties=True), grid, cv=fold.inner).fit(*rows)
        assert wide.best_score_ == pytest.approx(search.best_score_)
    expected = np.mean(truth == predicted), balanced_accuracy_score(truth, predicted)
    assert_allclose(page["score"](ova, folds, 4, 0).iloc[0][["accuracy", "balanced"]], expected)
    assert page["score"](Model("Cut short", SVC(max_iter=2)), folds, 1, 0)["short"].item() == 2


def invented(leads):
    """Return results on 16 datasets of each source, where each model has its lead over one-vs-one."""
    kinds = [multiclass.yield_bands(k, skew, 599) for k in (3, 9) for skew in (1, 20)] * 4
    sources = {
        source: [replace(data, name=f"{source}{k}", full_name=f"Set {k}") for k, data in enumerate(kinds)]
        for source in (YIELD, UNORDERED, BENCHMARKS)
    }
    rows = [data.label for tables in sources.values() for data in tables]
    leads = dict.fromkeys(report.STRATEGIES + report.CONTROLS, 0.0) | leads
    frames = [pd.DataFrame({"dataset": rows, "model": m, "balanced": 0.5 + leads[m]}) for m in leads]
    return report.Results(pd.concat(frames).assign(accuracy=0.5), sources)


def test_the_sentences_follow_the_results(said):
    mixed = np.r_[[-0.05] * 16, [0.0] * 16, [0.05] * 8, [-0.06] * 8]
    loses = invented({OVA: mixed, DAG: 0.001})
    assert loses.advice.loc[YIELD, "verdict"].tolist() == ["holds", "fails", "fails"]
    assert report.headline(loses).startswith("Keep one-vs-one")
    report.conclude(loses, whole=True)
    assert said["finding"].endswith(
        "−5.0 on simulated ordered classes (worse), 0.0 on unordered ones (same) and −0.5 on benchmarks "
        "(undecided)."
    )
    assert len(said["finding"].split()) < 45

    wins = invented({OVA: np.repeat([0.05, 0, 0], 16), JOINT: np.repeat([0, 0, 0.08], 16)})
    assert wins.advice.loc[YIELD, "verdict"].tolist() == ["fails", "holds", "holds"]
    assert wins.choices() == {YIELD: OVA, BENCHMARKS: JOINT}
    assert "wider grid of settings it holds for equal classes, and fails for many or" in report.advice_says(
        wins
    )


def test_the_advice_on_weights_names_the_case_against_it():
    results = invented({report.WEIGHTED: np.r_[[0.03] * 47, -0.2]})
    assert (
        "on 23 of the 24 skewed datasets. They lower it on 1, by up to 20.0 points on Set 15"
        in report.weights_say(results)
    )
