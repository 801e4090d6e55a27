import numpy as np
import pytest
from sklearn.datasets import load_iris

from svmlab import FSVMClassifier
from svmlab.studies.wr_svm.fsvm import alternate

X, Y = load_iris(return_X_y=True)


@pytest.mark.parametrize("rows", [slice(50, None), slice(None)], ids=["two classes", "three classes"])
def test_the_smoothed_alternation_falls_to_the_direct_solvers_optimum(rows):
    optimum = FSVMClassifier(C=0.2, rho=2, tol=1e-7).fit(X[rows], Y[rows]).objective_
    run = alternate(X[rows], Y[rows], C=0.2, rho=2, epsilon=1e-2, rounds=60)
    assert np.diff(run["smoothed"]).max() < 1e-6
    assert optimum * (1 - 1e-7) <= run["objective"].iloc[-1] <= optimum * 1.002


def test_without_smoothing_it_stops_short():
    optimum = FSVMClassifier(C=0.2).fit(X[50:], Y[50:]).objective_
    objective = alternate(X[50:], Y[50:], C=0.2, epsilon=0, rounds=30)["objective"]
    assert objective.iloc[-1] == pytest.approx(objective.iloc[-10])
    assert objective.iloc[-1] > 1.005 * optimum
