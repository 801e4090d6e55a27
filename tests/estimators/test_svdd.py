import cvxpy as cp
import numpy as np
import pytest
from sklearn.svm import OneClassSVM
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmlab import SVDD
from tests.naive import kernel_block, solve_qp

X, NEW = np.random.default_rng(0).exponential(size=(2, 83, 3))


@parametrize_with_checks([SVDD(tol=1e-11)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
def test_the_optimum_is_a_qp_solvers(kernel):
    model = SVDD(0.2, kernel, tol=1e-10).fit(X)
    K = kernel_block(model.kernel_, X)
    _, minimum = solve_qp(2 * K, -K.diagonal(), np.ones(len(X)), 1 / (0.2 * len(X)), 1.0)
    assert model.certificates_[0].dual_objective == pytest.approx(-minimum, rel=1e-8)


def test_the_linear_ball_solves_the_primal():
    center, squared_radius = cp.Variable(3), cp.Variable()
    excess = cp.pos(cp.sum(cp.square(X - center[None]), axis=1) - squared_radius)
    cp.Problem(cp.Minimize(squared_radius + cp.sum(excess) / (0.2 * len(X)))).solve(cp.CLARABEL)
    model = SVDD(0.2, "linear").fit(X)
    assert model.radius_**2 == pytest.approx(squared_radius.value, rel=1e-3)
    np.testing.assert_allclose(model.dual_coef_[0] @ model.support_vectors_, center.value, atol=1e-3)


@pytest.mark.parametrize("nu", [0.05, 0.3, 0.8])
def test_with_the_rbf_kernel_it_is_the_one_class_svm(nu):
    ours, theirs = SVDD(nu, tol=1e-9).fit(X), OneClassSVM(nu=nu, tol=1e-9).fit(X)
    expected = theirs.decision_function(NEW) * 2 / (nu * len(X))
    np.testing.assert_allclose(ours.decision_function(NEW), expected, atol=1e-6)
    np.testing.assert_array_equal(ours.support_, theirs.support_)


@pytest.mark.parametrize("nu", [1e-6, 0.1, 0.5, 1.0])
def test_nu_lies_between_the_shares_of_outliers_and_support_vectors(nu):
    model = SVDD(nu).fit(X)
    assert (model.predict(X) == -1).mean() <= nu <= len(model.support_) / len(X)


@pytest.mark.parametrize("nu", [0, 1.5, "half"])
def test_a_bad_nu_is_named(nu):
    with pytest.raises(ValueError, match="nu"):
        SVDD(nu).fit(X)
