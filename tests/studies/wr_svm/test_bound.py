import numpy as np
import pytest
from sklearn import svm
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from svmlab import RadiusMarginSVC, datasets
from svmlab.kernels import Kernel
from svmlab.studies.teaching import toys
from svmlab.studies.wr_svm import bound
from tests.naive import kernel_block


def test_the_comparison_equals_scikit_learns_cross_validation():
    data = datasets.load("iris")
    scores = bound.bound_against_grid([data], 1)
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for method, model in {bound.BOUND: RadiusMarginSVC(), bound.UNTUNED: svm.SVC()}.items():
        expected = cross_val_score(make_pipeline(StandardScaler(), model), data.X, data.y, cv=folds)
        np.testing.assert_allclose(scores.loc[scores["method"] == method, "accuracy"], expected)
    assert bound.by_dataset(scores, "solves").loc["iris", bound.GRID] == 126


def test_the_error_surface_is_that_of_the_l2_svm_and_descent_finds_the_bounds_floor():
    X, y = toys.moons(60)
    y = (y > 0).astype(int)
    model = RadiusMarginSVC().fit(X, y)
    surfaces = bound.surfaces(X, y, model, size=3)
    cell = surfaces.iloc[4]
    ridged = kernel_block(Kernel("rbf", cell["gamma"]), X) + np.eye(60) / cell["C"]
    folds = StratifiedKFold(10, shuffle=True, random_state=0)
    expected = cross_val_score(svm.SVC(kernel="precomputed", C=1e8), ridged, y, cv=folds).mean()
    assert cell["error"] == pytest.approx(1 - expected)
    assert model.bound_ <= 1.01 * surfaces["bound"].min()
    far = bound.descent_from(X, y, C=5 * model.C_, gamma=2 * model.gamma_)
    assert min(step["bound"] for step in far) == pytest.approx(model.bound_, rel=0.01)


@pytest.mark.filterwarnings("error")
def test_r_svm_moves_the_weight_from_the_noise_to_the_real_features():
    scores = bound.among_noise([datasets.load("iris").subsample(60)], [12], 1)
    weight = bound.by_dataset(scores, "real_weight").iloc[0]
    assert weight[bound.EQUAL] == pytest.approx(4 / 16)
    assert weight[bound.RSVM] > 0.7
