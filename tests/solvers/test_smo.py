import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import make_classification

from svmlab.kernels import Kernel, KernelMatrix
from svmlab.solvers import SMO, DualProblem, certify, solve_certified
from svmlab.solvers.smo import run
from tests.naive import kernel_block, solve_qp

KERNELS = [Kernel("rbf", 0.2), Kernel("linear"), Kernel("poly", 0.2, 2, 1.0)]


def noisy_svm(n, d, C, kernel=None, flip=0.1):
    X, y = make_classification(n, d, n_informative=4, n_redundant=0, flip_y=flip, random_state=n + d)
    return DualProblem.svm(KernelMatrix(kernel or Kernel("rbf", 1 / d), X), 2.0 * y - 1, C)


@pytest.mark.parametrize("seed", range(12))
def test_a_tight_solve_equals_the_qp_optimum(seed):
    rng = np.random.default_rng(seed)
    n, kernel = int(rng.integers(10, 90)), KERNELS[seed % 3]
    X, y = rng.normal(size=(n, 4)), np.resize([1.0, -1.0], n)
    X[1], X[4] = X[0], X[2]  # duplicates, with unlike and like labels
    p, upper = -rng.uniform(0.5, 1.5, n), rng.choice([0.0, 0.3, 5.0], n, p=[0.1, 0.45, 0.45])
    delta, scale = [(0.0, 1.0), (0.4, 2.0)][seed % 2]
    problem = DualProblem(KernelMatrix(kernel, X), y, p, upper, delta, scale)
    start = rng.normal(size=n) if seed % 4 == 0 else None
    _, certificate = solve_certified(SMO(tol=1e-9), problem, start, tol=1e-9)
    _, minimum = solve_qp(scale * np.outer(y, y) * kernel_block(kernel, X), p, y, upper, delta)
    assert certificate.converged
    assert certificate.dual_objective == pytest.approx(-minimum, rel=1e-9)
    assert certificate.duality_gap < 1e-8


def test_a_hard_margin_equals_the_qp_optimum():
    problem = noisy_svm(60, 5, np.inf)
    _, certificate = solve_certified(SMO(tol=1e-8), problem, tol=1e-8)
    _, minimum = solve_qp(problem.rows(np.arange(60)), -1, problem.y, np.inf)
    assert certificate.dual_objective == pytest.approx(-minimum, rel=1e-9)
    assert certificate.duality_gap < 1e-7


@pytest.mark.parametrize(
    ("n", "d", "C", "kernel", "cache_size"),
    [
        (2500, 5, 10, None, 200),  # rows are never stored
        (2500, 50, 10, None, 200),  # more free rows than an active set holds, so they are read in place
        (2500, 20, 10, None, 18),  # the same, until the cache is full
        (1500, 80, 1, None, 200),  # rows are prefetched
        (1500, 80, 10, None, 1),  # the cache overflows
        (1000, 5, 1e4, None, 200),  # float32 has too few digits
        (1000, 30, 1, KERNELS[1], 200),
        (1000, 30, 1, KERNELS[2], 200),
    ],
)
def test_the_cheap_certificate_agrees_with_a_float64_one(n, d, C, kernel, cache_size):
    problem = noisy_svm(n, d, C, kernel, flip=0.3)
    solution, cheap = solve_certified(SMO(cache_size=cache_size), problem)
    fresh = certify(problem, solution.alpha)
    assert cheap.converged
    assert fresh.converged
    assert cheap.dual_objective == pytest.approx(fresh.dual_objective, rel=1e-6)
    assert cheap.kkt_violation == pytest.approx(fresh.kkt_violation, abs=1e-4)
    assert cheap.duality_gap == pytest.approx(fresh.duality_gap, rel=0.05, abs=1e-6)
    assert_array_equal(SMO(cache_size=cache_size, n_jobs=3).solve(problem).alpha, solution.alpha)


@pytest.mark.parametrize("n", [601, 1601])  # the longer one is sampled first
@pytest.mark.parametrize("regression", [False, True])
def test_wide_rows_that_are_all_needed_come_from_half_of_the_matrix(monkeypatch, regression, n):
    found, compute = [], run.whole_matrix
    monkeypatch.setattr(run, "whole_matrix", lambda *given: found.append(compute(*given)) or found[-1])
    rng, kernel = np.random.default_rng(0), Kernel("rbf", 1 / 150)
    X, targets = rng.normal(size=(n, 150)), rng.normal(size=n)
    matrix = KernelMatrix(kernel, X)
    problem = (
        DualProblem.svr(matrix, targets, 1, 0.01)
        if regression
        else DualProblem.svm(matrix, np.sign(targets), 1)
    )
    assert certify(problem, SMO(n_jobs=2).solve(problem).alpha).converged
    assert np.abs(found[0][::8, :n] - kernel_block(kernel, X[::8], X)).max() < 1e-5


def test_the_history_rises_to_the_optimum():
    problem = noisy_svm(200, 5, 10)
    solution = SMO(tol=1e-6, record_every=25).solve(problem)
    objectives = [record["dual_objective"] for record in solution.history]
    assert [record["iteration"] for record in solution.history[:3]] == [0, 25, 50]
    assert (np.diff(objectives) > -1e-10).all()
    assert objectives[-1] == pytest.approx(-problem.objective(solution.alpha))
    assert certify(problem, solution.alpha, 1e-6).converged


def test_a_start_at_the_optimum_takes_no_steps():
    problem = noisy_svm(300, 5, 10)
    assert SMO().solve(problem, SMO(tol=1e-6).solve(problem).alpha).n_iter == 0


def test_a_long_solve_reports_its_progress():
    reports = []
    solver = SMO(on_progress=lambda *report: reports.append(report))
    solution = solver.solve(noisy_svm(2500, 5, 1e3, flip=0.3))
    steps, violations = zip(*reports, strict=True)
    assert list(steps) == sorted(steps)
    assert 0 < steps[0] < solution.n_iter
    assert violations[0] > solver.tol


@pytest.mark.parametrize("Cs", [[], [[1.0]], [2.0, 1.0], [0.0, 1.0], [1.0, np.inf], [1.0, np.nan, 2.0]])
def test_a_path_needs_rising_finite_values_of_c(Cs):
    with pytest.raises(ValueError, match="rising order"):
        SMO().solve_along(noisy_svm(20, 5, 1), Cs)


@pytest.mark.parametrize(("name", "value"), [("tol", -1), ("cache_size", np.nan), ("record_every", -5)])
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        SMO(**{name: value}).solve(noisy_svm(20, 5, 1))


def test_a_problem_keeps_its_shapes_when_it_is_changed():
    problem = noisy_svm(20, 5, 1)
    with pytest.raises(ValueError, match="each of 20 rows"):
        problem.upper = np.ones(3)
    with pytest.raises(ValueError, match="20 rows"):
        problem.matrix = problem.matrix.subset([0, 1])
    with pytest.raises(ValueError, match="each of 20 rows"):
        problem.is_feasible(np.zeros(3))
    problem.upper = 5
    assert_array_equal(SMO().solve(problem).alpha, SMO().solve(noisy_svm(20, 5, 5)).alpha)
