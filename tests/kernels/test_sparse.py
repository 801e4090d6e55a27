import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.preprocessing import scale

from svmlab.kernels import Kernel, KernelMatrix
from svmlab.kernels.sources import DenseRows, SparseRows
from svmlab.solvers import SMO, DualProblem, certify, solve_certified
from tests.naive import kernel_block

KERNELS = [
    Kernel("linear"),
    Kernel("rbf", 0.1),
    Kernel("poly", 0.2, 3, 1.0),
    Kernel("sigmoid", 0.1, coef0=0.2),
]


def words(n, d, seed=0):
    """A few features are common and most are rare, as in text. The first row is empty."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0.5, 1.5, (n, d)) * (rng.random((n, d)) < 1 / (1.5 + rng.permutation(d)))
    X[0] = 0
    return X


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize(("n", "m", "d"), [(1, 1, 1), (3, 65, 2), (70, 130, 200)])
def test_blocks_and_products_equal_the_naive_kernel(kernel, n, m, d):
    X, Z, coef = words(n, d), words(m, d, 1), np.random.default_rng(2).normal(size=(m, 2))
    expected = kernel_block(kernel, X, Z)
    for left, right in [
        (sparse.csr_array, sparse.csc_matrix),
        (np.array, sparse.coo_array),
        (sparse.lil_array, np.array),
    ]:
        assert_allclose(kernel(left(X), right(Z)), expected, atol=1e-12)
        assert_allclose(kernel(left(X), right(Z), np.float32), expected, atol=1e-5, rtol=1e-5)
        assert_allclose(kernel.apply(left(X), right(Z), coef), expected @ coef, atol=1e-11)
    assert_allclose(kernel.diagonal(sparse.csr_array(X)), kernel_block(kernel, X).diagonal())


def test_repeated_and_unsorted_entries_are_summed_in_a_copy():
    X = sparse.csr_array(([1.0, 2.0, 3.0, 4.0], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    assert_allclose(Kernel()(X), kernel_block(Kernel(), np.array([[2.0, 0, 4], [0, 4, 0]])))
    assert_array_equal(X.indices, [2, 0, 2, 1])


def test_memory_does_not_follow_the_width():
    X = words(40, 50)
    narrow = sparse.csr_array(X)
    wide = sparse.csr_array((narrow.data, narrow.indices.astype(np.int64) << 34, narrow.indptr), (40, 2**40))
    assert_allclose(KernelMatrix(KERNELS[1], wide).dense(), kernel_block(KERNELS[1], X), atol=1e-12)


def test_gamma_is_scaled_by_the_variance_of_all_entries():
    X = words(30, 20)
    assert Kernel.for_data("rbf", "scale", sparse.csr_array(X)).gamma == pytest.approx(1 / (20 * X.var()))


@pytest.mark.parametrize(
    ("kernel", "tol"), [(KERNELS[0], 1e-3), (KERNELS[1], 1e-3), (KERNELS[1], 1e-7), (KERNELS[2], 1e-3)]
)
def test_smo_on_sparse_rows_solves_the_problem_of_the_dense_matrix(kernel, tol):
    X = words(1500, 400)
    y = np.sign(X @ np.random.default_rng(1).normal(size=400) + 0.01)
    rows = np.random.default_rng(2).permutation(1500)[:1400]
    matrix = KernelMatrix(kernel, sparse.csr_array(X)).subset(rows)
    assert isinstance(matrix._source, SparseRows)
    problem = DualProblem.svm(matrix, y[rows], 1.0)
    solution, certificate = solve_certified(SMO(tol), problem, tol=tol)
    settings = {"gamma": kernel.gamma, "degree": kernel.degree, "coef0": kernel.coef0}
    K = pairwise_kernels(X[rows], metric=kernel.name, filter_params=True, **settings)
    fresh = certify(
        DualProblem.svm(KernelMatrix.precomputed(K), y[rows], 1.0), solution.alpha, tol, solution.bias
    )
    assert certificate.converged
    assert fresh.converged
    assert_array_equal(SMO(tol, n_jobs=3).solve(problem).alpha, SMO(tol).solve(problem).alpha)


@pytest.mark.parametrize("cache_size", [200, 9])
def test_long_sparse_rows_are_computed_in_blocks_and_stored(cache_size):
    X, y = words(2500, 300), np.resize([1.0, -1.0], 2500)
    problem = DualProblem.svm(KernelMatrix(Kernel("rbf", 0.5), sparse.csr_array(X)), y, 5.0)
    solution = SMO(cache_size=cache_size, n_jobs=2).solve(problem)
    assert np.count_nonzero((solution.alpha > 0) & (solution.alpha < 5)) > 1500
    K = pairwise_kernels(X, metric="rbf", gamma=0.5)
    assert certify(DualProblem.svm(KernelMatrix.precomputed(K, True), y, 5.0), solution.alpha).converged


def test_standardised_indicators_are_held_sparse_but_unscaled_amounts_are_not():
    X = scale(np.random.default_rng(0).random((1200, 60)) < 0.1)
    matrix = KernelMatrix(Kernel("rbf", 1 / 60), X)
    assert isinstance(matrix._source, SparseRows)
    assert_array_equal(matrix.X, X)
    assert_allclose(matrix.rows([3, 5]), kernel_block(matrix.kernel, X[[3, 5]], X), atol=1e-13)
    X[:, 0] = 1e4 * np.arange(1200)
    assert isinstance(KernelMatrix(matrix.kernel, X)._source, DenseRows)


@pytest.mark.parametrize(("far", "n_far"), [(1.0, 20), (8.0, 20), (18.0, 3)])
@pytest.mark.parametrize("d", [16, 200])
def test_the_rounding_estimate_covers_distances_that_cancel(d, far, n_far):
    rng = np.random.default_rng(d)
    X, y = rng.normal(size=(1000, d)), np.resize([1.0, -1.0], 1000)
    X[:n_far] = far * X[0] + 0.02 * X[20 : 20 + n_far]  # near copies far from the centre, of both classes
    problem = DualProblem.svm(KernelMatrix(Kernel("rbf", 1 / d), X), y, 3.0)
    found = SMO(tol=0.5).solve(problem)
    matrix = problem.matrix
    estimate = matrix.rounding_error(np.float32) * np.sqrt(found.alpha**2 @ matrix.rounding_weights)
    assert matrix.rounding_weights.max() > 1
    assert 0 < np.abs(found.gradient - problem.gradient(found.alpha)).max() < 3 * estimate
