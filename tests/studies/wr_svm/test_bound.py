from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn import svm
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmlab import SVC, SVCCV, RadiusMarginSVC, datasets
from svmlab.studies.teaching import toys
from svmlab.studies.wr_svm import bound
from svmlab.studies.wr_svm.figures import bound_page


@pytest.fixture(autouse=True)
def one_process_and_an_empty_store(tmp_path, monkeypatch, one_core):
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path))


def test_the_comparison_equals_scikit_learns_cross_validation():
    data = datasets.load("sonar").subsample(80)
    tuners = {"bound": lambda _: RadiusMarginSVC(), "plain": lambda _: SVC()}
    tuners |= {"grid": lambda fold: SVCCV([1, 10], [0.01], cv=fold.cv)}
    tuners |= bound.added_tuners({"k-NN": KNeighborsClassifier()}, tuners, 3)
    scores = bound.compare([data], tuners, 1)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for method, model in {
        "bound": RadiusMarginSVC(),
        "plain": svm.SVC(),
        "k-NN": KNeighborsClassifier(),
    }.items():
        expected = cross_val_score(make_pipeline(StandardScaler(), model), data.X, data.y, cv=folds)
        np.testing.assert_allclose(scores.loc[scores["method"] == method, "accuracy"], expected)
    assert bound.by_dataset(scores, "solves")["grid"].item() == 2 * 5 + 1


@pytest.mark.parametrize("copies", [False, True])
def test_groups_and_copies_stay_together_in_the_outer_and_inner_folds(copies):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(30), 3)
    X = pd.DataFrame(
        {"who": groups * 1.0, "jitter": rng.normal(size=30)[groups] if copies else rng.normal(size=90)}
    )
    data = datasets.Dataset("visits", X, pd.Series(groups % 2), None if copies else pd.Series(groups))
    for fold, training in bound.outer_folds(data, 1, 0, 2):
        who = fold.X_train[:, 0]
        assert set(who).isdisjoint(fold.X_test[:, 0])
        assert all(set(who[a]).isdisjoint(who[b]) for a, b in training.cv)
    with pytest.raises(ValueError, match="too few rows or groups"):
        bound.outer_folds(replace(data, groups=pd.Series(groups // 15)), 1, 0, 0)


def test_descent_finds_the_floor_of_the_bounds_surface():
    X, y = toys.moons(60)
    y = (y > 0).astype(int)
    model = RadiusMarginSVC().fit(X, y)
    surfaces = bound.surfaces(X, y, model, 3, lambda C, gamma: C / gamma)
    np.testing.assert_allclose(surfaces["error"], surfaces["C"] / surfaces["gamma"])
    assert model.bound_ / 60 <= 1.01 * surfaces["bound"].min()
    far = bound.descent_from(X, y, C=5 * model.C_, gamma=2 * model.gamma_)
    assert min(step["bound"] for step in far) == pytest.approx(model.bound_, rel=0.01)


@pytest.mark.filterwarnings("error")
def test_r_svm_moves_the_weight_from_the_noise_to_the_real_features():
    tuners = {"equal": lambda _: RadiusMarginSVC(), "learnt": lambda _: RadiusMarginSVC(feature_weights=True)}
    scores = bound.compare([datasets.load("iris").subsample(60)], tuners, 1, noise=[12])
    weight = bound.by_dataset(scores, "real_weight").iloc[0]
    assert weight["equal"] == pytest.approx(4 / 16)
    assert weight["learnt"] > 0.7


def test_the_standing_reads_truly_whichever_way_the_results_fall():
    scores = pd.DataFrame(
        {"dataset": k, "method": method, "accuracy": 0.6 + k / 30 + lead, "seconds": seconds}
        for k in range(8)
        for method, lead, seconds in [("grid", 0, 2), ("up", 0.01, 1), ("down", -0.02, 6), ("same", 0, 2)]
    )
    table = bound_page.against(scores, "grid").drop("grid")
    assert table["Won–lost"].tolist() == ["8–0", "0–8", "0–0"]
    np.testing.assert_allclose(table["p"], [3 * 2 / 2**8, 3 * 2 / 2**8, 1])
    np.testing.assert_allclose(table["CPU time (×)"], [0.5, 3, 1])
    assert bound_page.significance(table) == "Significantly ahead: up. Significantly behind: down."
    few = bound_page.against(scores.query("dataset < 6"), "grid")
    assert bound_page.significance(few) == "No difference is significant."
