from dataclasses import astuple
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import random_array

from svmlab.kernels import Kernel, KernelMatrix
from svmlab.solvers import SMO, DualProblem, Problems, certify, solve_certified, solve_many


def case(seed, kind="rbf"):
    """Seven shuffled classes, with one of a single row and one whose pairs are not stored whole."""
    rng = np.random.default_rng(seed)
    codes = rng.permutation(np.repeat(np.arange(7), rng.permutation([1, 3, 8, 12, 15, 24, 130])))
    X = rng.normal(size=(len(codes), 4)) + rng.normal(size=(7, 4))[codes]
    upper = 10 ** rng.uniform(-1, 2) * rng.uniform(0.5, 2, len(codes))
    if kind == "stored":
        matrix = KernelMatrix.precomputed(Kernel("rbf", 0.3)(X).astype(np.float32))
    elif kind == "sparse":
        matrix = KernelMatrix(Kernel("rbf", 0.1), random_array((len(codes), 700), density=0.03, rng=rng))
    else:
        matrix = KernelMatrix(Kernel(kind, 0.3, 2, 1.0), X)
    return matrix, codes, upper


def solve_pairs(solver, matrix, codes, upper, start=None, nu=0):
    problems = Problems.of_classes(
        codes, upper + np.zeros(len(upper) if np.ndim(upper) else len(codes)), True, nu
    )
    return solve_many(solver, matrix, problems, start, solver.tol)


def each_pair(solved, matrix, codes, upper, nu=0):
    """Yield each pair's position, its problem as made from the labels alone, and its solution."""
    for output, (first, second) in enumerate(combinations(range(codes.max() + 1), 2)):
        rows = np.r_[np.flatnonzero(codes == first), np.flatnonzero(codes == second)]
        problem = DualProblem.svm(matrix.subset(rows), np.where(codes[rows] == first, 1, -1), upper[rows])
        if nu:
            problem = DualProblem.nu_svm(problem.matrix, problem.y, nu, problem.upper)
            problem.unit, problem.least_margin = solved.problems.unit, solved.problems.least_margin
        yield output, problem, solved.solution(output)


def assert_certified_afresh(solved, matrix, codes, upper, tol, nu=0):
    for output, problem, found in each_pair(solved, matrix, codes, upper, nu):
        assert_allclose(found.gradient, problem.gradient(found.alpha), atol=tol / 4)
        fresh = certify(problem, found.alpha, tol, found.bias, found.rho)
        assert_allclose(solved.certificates.item(output), astuple(fresh), rtol=1e-4, atol=tol / 4)


@pytest.mark.parametrize("kind", ["rbf", "linear", "poly", "stored", "sparse"])
@pytest.mark.parametrize("seed", range(2))
def test_each_pair_has_the_optimum_and_the_certificate_that_it_has_alone(seed, kind):
    matrix, codes, upper = case(seed, kind)
    fits = solve_pairs(SMO(1e-7), matrix, codes, upper)
    assert fits.certificates["converged"].all()
    assert_certified_afresh(fits, matrix, codes, upper, 1e-7)
    for output, problem, found in each_pair(fits, matrix, codes, upper):
        solution, certificate = solve_certified(SMO(1e-7), problem, tol=1e-7)
        assert fits.certificates["dual_objective"][output] == pytest.approx(certificate.dual_objective)
        assert found.bias == pytest.approx(solution.bias, abs=1e-4)


def test_held_out_rows_and_classes_get_no_weight_from_a_start_that_gave_them_some():
    matrix, codes, upper = case(2)
    start = solve_pairs(SMO(1e-7), matrix, codes, upper).fits.beta
    upper = np.where((codes < 2) | (np.arange(len(codes)) % 3 == 0), 0, upper / 3)
    cold, warm = (solve_pairs(SMO(1e-7), matrix, codes, upper, beta) for beta in (None, start))
    assert warm.certificates["converged"].all()
    assert not warm.fits.beta.reshape(6, -1)[:, upper[codes.argsort(kind="stable")] == 0].any()
    assert_allclose(warm.fits.beta, cold.fits.beta, atol=1e-4)
    assert_certified_afresh(warm, matrix, codes, upper, 1e-7)


@pytest.mark.parametrize("max_iter", [2, -1])
def test_nu_pairs_are_certified_with_both_equalities(max_iter):
    matrix, codes, _ = case(8)
    weights = 5 / np.bincount(codes)[codes] * (1 + codes / 7)
    fits = solve_pairs(SMO(1e-7, max_iter), matrix, codes, weights, nu=0.5)
    assert fits.certificates["converged"].all() == (max_iter < 0)
    assert_certified_afresh(fits, matrix, codes, weights, 1e-7, 0.5)


def test_a_hard_margin_is_met():
    matrix, codes, _ = case(3)
    fits = solve_pairs(SMO(1e-7), matrix, codes, np.inf)
    for _, problem, found in each_pair(fits, matrix, codes, np.full(len(codes), np.inf)):
        margins = problem.y * (problem.matrix.dot(problem.y * found.alpha) + found.bias)
        assert margins.min() == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("max_iter", [0, 3, 12, -1])
def test_each_pair_has_the_limit_on_steps(max_iter):
    matrix, codes, upper = case(4)
    fits = solve_pairs(SMO(1e-7, max_iter), matrix, codes, upper)
    assert fits.certificates["converged"].all() == (max_iter < 0)
    assert max_iter in (-1, fits.fits.notes["n_iter"].max())
    assert_certified_afresh(fits, matrix, codes, upper, 1e-7)


def test_an_indefinite_kernel_gets_no_gap():
    certificates = solve_pairs(SMO(), *case(5, "sigmoid")).certificates
    assert certificates["converged"].all()
    assert np.isnan(certificates["duality_gap"]).all()
    assert np.isnan(certificates["alpha_gap"]).all()


@pytest.mark.parametrize("kind", ["rbf", "stored", "sparse"])
def test_threads_change_nothing(kind):
    matrix, codes, upper = case(6, kind)
    tripled = np.tile(np.arange(len(codes)), 3)
    one, three = (
        solve_pairs(SMO(n_jobs=n), matrix.subset(tripled), codes[tripled], upper[tripled]) for n in (1, 3)
    )
    for table, same in zip(one.fits, three.fits, strict=True):
        assert_array_equal(table, same)


@pytest.mark.parametrize(("sizes", "cache_size"), [((300,) * 4, 1), ((300,) * 4, 30), ((1100, 500, 40), 6)])
def test_threads_change_nothing_even_if_the_cache_is_too_small(sizes, cache_size):
    codes = np.repeat(np.arange(len(sizes)), sizes)
    matrix = KernelMatrix(Kernel("rbf", 0.02), np.random.default_rng(0).normal(size=(len(codes), 50)))
    solvers = (SMO(cache_size=cache_size, n_jobs=n) for n in (1, 2, 5))
    one, *others = (solve_pairs(solver, matrix, codes, 10.0) for solver in solvers)
    assert one.certificates["converged"].all()
    for other in others:
        assert_array_equal(other.fits.beta, one.fits.beta)


def test_any_solver_gives_the_fits_of_every_box_factor_and_fold():
    class Plain:
        def solve(self, problem, start=None):
            return SMO(1e-8).solve(problem, start)

    matrix, codes, upper = case(9)
    codes = codes % 3
    problems = Problems.of_classes(codes, upper, True).along(np.array([1.0, 4.0]))
    problems = problems.holding_out(np.arange(len(codes)) % 4 - 1, n_parts=2)
    together, alone = (solve_many(solver, matrix, problems).fits for solver in (SMO(1e-8), Plain()))
    assert np.count_nonzero(together.held_out) == 2 * 2 * np.count_nonzero(np.arange(len(codes)) % 4)
    assert_allclose(together.held_out, alone.held_out, atol=1e-5)
    assert_allclose(together.gradient, alone.gradient, atol=1e-5)


def test_bad_arguments_do_not_reach_compiled_code():
    matrix, codes, upper = case(7)
    for arguments, cause in [
        ((np.r_[codes, 0], np.r_[upper, 1]), "not those of a kernel matrix"),
        ((2 * codes, upper), "each class a row"),
        ((codes, upper[1:]), "a bound of zero or more"),
        ((codes, -upper), "a bound of zero or more"),
        ((codes, upper, np.zeros((7, len(codes)))), "start must"),
        ((codes, upper, np.full((6, len(codes)), np.nan)), "start must"),
    ]:
        with pytest.raises(ValueError, match=cause):
            solve_pairs(SMO(), matrix, *arguments)


@pytest.mark.parametrize("kind", ["rbf", "stored", "sparse"])
@pytest.mark.parametrize("share", [0.3, 1])
def test_problems_on_any_rows_have_the_optima_that_they_have_alone(kind, share):
    matrix, _, upper = case(0, kind)
    rng = np.random.default_rng(0)
    chosen = [np.flatnonzero(rng.random(matrix.n) < share) for _ in range(4)]
    tasks = [(rows, rng.choice([-1, 1], len(rows))) for rows in chosen]
    solved = solve_many(SMO(1e-7), matrix, Problems.of_rows(tasks, upper), tol=1e-7)
    for k, (rows, signs) in enumerate(tasks):
        fresh = certify(
            DualProblem.svm(matrix.subset(rows), signs, upper[rows]), solved.solution(k).alpha, 1e-6
        )
        assert fresh.converged
        assert solved.certificate(k).dual_objective == pytest.approx(fresh.dual_objective)


@pytest.mark.parametrize(
    "tasks", [[], [([0, 1], [1])], [([0, -1], [1, -1])], [([0, 3], [1, -1])], [([0, 1], [0, 1])], [([], [])]]
)
def test_bad_rows_or_signs_are_refused(tasks):
    with pytest.raises(ValueError, match="Each of one or more tasks"):
        Problems.of_rows(tasks, np.ones(3))
