import numpy as np
import pytest
from numpy.testing import assert_allclose

from svmlab.kernels import Kernel, KernelMatrix
from svmlab.solvers import SMO, DualProblem, best_bias, certify
from tests.naive import kernel_block, solve_qp


def random_problem(seed, n=25, upper=None, delta=0.0):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(n, 3)), np.resize([1.0, -1.0, 1.0], n)
    upper = rng.choice([0.0, 0.5, 2.0], n) if upper is None else upper
    kernel = Kernel("rbf", 0.7)
    return DualProblem(KernelMatrix(kernel, X), y, -1.0, upper, delta), np.outer(y, y) * kernel_block(
        kernel, X
    )


def hinge_loss(problem, Q, alpha, bias):
    return problem.upper @ np.maximum(0, 1 - Q @ alpha - bias * problem.y)


def test_rows_objective_and_gradient_follow_their_definitions():
    problem, Q = random_problem(0)
    alpha = np.random.default_rng(0).random(problem.n)
    assert_allclose(problem.row(3), Q[3])
    assert_allclose(problem.gradient(alpha), Q @ alpha - 1)
    assert_allclose(problem.objective(alpha), alpha @ Q @ alpha / 2 - alpha.sum())


@pytest.mark.parametrize("seed", range(9))
def test_projection_is_the_nearest_feasible_point(seed):
    problem, _ = random_problem(seed, upper=[None, np.inf, 1.0][seed % 3], delta=[0.0, 1.0, -0.5][seed // 3])
    point = np.random.default_rng(seed).normal(scale=3, size=problem.n)
    projected = problem.project(point)
    nearest, _ = solve_qp(np.eye(problem.n), -point, problem.y, problem.upper, problem.delta)
    assert_allclose(projected, nearest, atol=1e-6)
    assert abs(problem.y @ projected - problem.delta) < 1e-13
    assert_allclose(problem.project(projected), projected, atol=1e-14)


@pytest.mark.parametrize("seed", range(6))
def test_the_certificate_of_any_point_brackets_the_optimum(seed):
    problem, Q = random_problem(seed)
    point = np.random.default_rng(seed).random(problem.n) * problem.upper
    alpha = problem.project(point)
    certificate = certify(problem, alpha)

    kinks = problem.y * (1 - Q @ alpha)
    least_hinge = min(hinge_loss(problem, Q, alpha, bias) for bias in kinks)
    primal, dual = alpha @ Q @ alpha / 2 + least_hinge, alpha.sum() - alpha @ Q @ alpha / 2
    assert hinge_loss(problem, Q, alpha, best_bias(problem, alpha)) == pytest.approx(least_hinge)
    assert certificate.dual_objective == pytest.approx(dual)
    assert certificate.duality_gap == pytest.approx((primal - dual) / primal)
    assert dual < -solve_qp(Q, -1, problem.y, problem.upper)[1] < primal
    assert not certificate.converged

    infeasible = certify(problem, point)
    assert infeasible.equality_violation == pytest.approx(abs(problem.y @ point))
    assert infeasible.alpha_gap == pytest.approx(certificate.duality_gap)
    own_primal = point @ Q @ point / 2 + hinge_loss(problem, Q, point, best_bias(problem, point))
    assert infeasible.duality_gap == pytest.approx(1 - dual / own_primal)


def test_an_optimum_of_another_problem_is_not_certified():
    problem, _ = random_problem(0, upper=1.0)
    assert certify(problem, SMO().solve(problem).alpha).converged
    for other, _ in (random_problem(0, upper=1.0, delta=0.5), random_problem(0, upper=2.0)):
        assert not certify(problem, SMO().solve(other).alpha).converged


@pytest.mark.parametrize(
    ("y", "upper", "delta", "cause"),
    [
        ([0, 1], 1, 0, "y must hold"),
        ([1, -1], -1, 0, "upper must"),
        ([1, -1], 1, 3, "infeasible"),
        ([1], 1, 0, "2 rows"),
    ],
)
def test_a_malformed_problem_is_refused(y, upper, delta, cause):
    with pytest.raises(ValueError, match=cause):
        DualProblem(KernelMatrix.precomputed(np.eye(2)), y, -1, upper, delta)
