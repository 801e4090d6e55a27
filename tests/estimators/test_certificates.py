"""A certificate describes the model that the user gets, so public attributes can confirm it."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning

from svmlab import SVC, SVDD, WRSVMClassifier
from svmlab.kernels import KernelMatrix
from svmlab.solvers import SMO, DualProblem, Solution, best_bias, certify
from tests.naive import kernel_block

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def recomputed(model, X, y):
    """Return the model's gap, the gap at the best bias, and the KKT violation."""
    beta = np.zeros(len(y))
    beta[model.support_] = model.dual_coef_[0]
    values, alpha = kernel_block(model.kernel_, X) @ beta, abs(beta)

    def gap(bias):
        primal = beta @ values / 2 + model.C * np.maximum(0, 1 - y * (values + bias)).sum()
        return 1 - (alpha.sum() - beta @ values / 2) / primal

    biases = y - values
    can_rise, can_fall = (np.where(sign * y > 0, alpha < model.C, alpha > 0) for sign in (1, -1))
    return gap(model.intercept_[0]), min(map(gap, biases)), biases[can_rise].max() - biases[can_fall].min()


def test_the_gap_is_that_of_the_intercept_returned():
    X = np.random.default_rng(20).normal(size=(40, 5))
    y = np.sign(X[:, 0])
    model = SVC(kernel="linear", C=1e6).fit(X, y)
    gap, _, _ = recomputed(model, X, y)
    assert gap > 0.1
    assert model.certificates_[0].duality_gap == pytest.approx(gap, rel=0.01)


@pytest.mark.parametrize("seed", range(60))
def test_public_attributes_confirm_the_certificate(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.choice([4, 12, 60]), rng.integers(1, 6)))
    y = np.sign(X[:, 0] + rng.choice([0, 0.5]) * rng.normal(size=len(X)))
    y[:2] = 1, -1
    settings = {"C": 10.0 ** rng.integers(-1, 8), "kernel": str(rng.choice(["linear", "rbf", "poly"]))}
    solver = SMO(max_iter=int(rng.choice([5, 20_000, 20_000])))
    if seed % 3:
        model = SVC(solver=solver, **settings).fit(X, y)
    else:
        model = WRSVMClassifier(solver=solver, margin="soft", **settings).fit(X, y)
    gap, alpha_gap, violation = recomputed(model, X, y)
    [certificate] = model.certificates_
    assert certificate.duality_gap == pytest.approx(gap, rel=0.1, abs=2e-6)
    assert certificate.alpha_gap == pytest.approx(alpha_gap, abs=0.1 * gap + 2e-6)
    assert certificate.converged == (violation <= model.tol)


@pytest.mark.parametrize("C", [0.3, 0.5, 0.7, 1, 1.4])
def test_a_solve_that_float32_ends_early_is_finished(C):
    X, y = load_iris(return_X_y=True)
    y = np.where(y == 1, 1, -1)
    model = SVC(C, "poly").fit(X, y)
    assert model.certificates_[0].converged
    assert recomputed(model, X, y)[2] <= model.tol


@pytest.mark.parametrize("tol", [0.3, 1e-6])
def test_the_gap_of_a_ball_is_that_of_its_radius(tol):
    X = np.random.default_rng(0).normal(size=(50, 3))
    model = SVDD(0.15, tol=tol).fit(X)
    outside = np.maximum(0, -model.score_samples(X) - model.radius_**2)
    primal, beta = model.radius_**2 + outside.sum() / (0.15 * 50), model.dual_coef_[0]
    dual = 1 - beta @ kernel_block(model.kernel_, model.support_vectors_) @ beta
    assert model.certificates_[0].duality_gap == pytest.approx(1 - dual / primal, abs=1e-10)
    assert model.certificates_[0].converged


def test_an_optimal_alpha_with_a_wrong_bias_has_not_converged():
    class Shifted:
        def solve(self, problem, start=None):
            found = SMO().solve(problem)
            return Solution(found.alpha, bias=found.bias + 0.5)

    with pytest.warns(ConvergenceWarning):
        [certificate] = SVC(C=10, solver=Shifted()).fit([[0], [1]], [0, 1]).certificates_
    assert certificate.alpha_gap < 1e-3 < 0.5 < certificate.duality_gap


def test_a_tolerance_that_rounding_hides_is_not_certified():
    # Adding a constant to K changes nothing but the digits left for the margins.
    for offset, converged in [(0, True), (2.0**50, False)]:
        problem = DualProblem.svm(KernelMatrix.precomputed(np.eye(2) + offset), [1, -1], 10)
        certificate = certify(problem, [1, 1])
        assert (certificate.kkt_violation, certificate.converged) == (0, converged)


def test_a_gradient_of_another_length_is_refused():
    problem = DualProblem.svm(KernelMatrix.precomputed(np.eye(2)), [1, -1], 10)
    for gradient in (np.zeros(1), np.zeros((2, 2))):
        with pytest.raises(ValueError, match="gradient must have one value"):
            best_bias(problem, [1, 1], gradient)
