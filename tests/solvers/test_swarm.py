from dataclasses import fields

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from svmlab.kernels import Kernel, KernelMatrix
from svmlab.solvers import SMO, DualProblem, certify
from svmlab.solvers.swarm import OCOPSO, count_support
from svmlab.solvers.swarm.parameters import VARIANTS, SwarmParameters
from tests.naive import solve_qp


def make_problem(n=45, seed=0, C=2.0, kernel="rbf"):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    y = np.where(X[:, 0] + rng.normal(size=n) > 0.3, 1.0, -1.0)
    return DualProblem.svm(KernelMatrix(Kernel(kernel, gamma=0.5), X), y, C)


def qp_optimum(problem):
    return -solve_qp(problem.rows(np.arange(problem.n)), problem.p, problem.y, problem.upper, problem.delta)[
        1
    ]


def naive_pso(problem, size, iterations, seed, projection="oco", feasible_start=False, kkt_screen=False):
    """Algorithms 1 and 2 without OCO, line by line, on the solver's random numbers."""
    rng, C, y = np.random.default_rng(seed).spawn(2)[0], problem.upper[0], problem.y
    positives, negatives = np.flatnonzero(y > 0), np.flatnonzero(y < 0)
    alphas = C * rng.random((size, problem.n))
    if feasible_start:
        alphas = np.array([problem.project(alpha) for alpha in alphas])
    velocities, pbests, gbest = (
        np.zeros_like(alphas),
        alphas.copy(),
        min(alphas, key=problem.objective).copy(),
    )
    for t in range(1, iterations + 1):
        w = 0.95 - (0.95 - 0.3) * t / iterations
        for alpha, v, pbest in zip(alphas, velocities, pbests, strict=True):
            for a, b, r1, r2 in rng.random((25, 4)):
                place, swapped = divmod(int(a * 2 * len(positives)), 2)
                j1, j2 = [negatives[int(b * len(negatives))], positives[place]][:: -1 if swapped else 1]
                low, high = max(0, alpha[j2] - alpha[j1]), min(C, C + alpha[j2] - alpha[j1])
                slope = problem.gradient(alpha)[[j1, j2]].sum()
                room = high - alpha[j2] if slope < 0 else alpha[j2] - low
                if kkt_screen and not (abs(slope) > 0.5 and room > 1e-12):
                    continue
                v[j2] = w * v[j2] + 2 * r1 * (pbest[j2] - alpha[j2]) + 2 * r2 * (gbest[j2] - alpha[j2])
                v[j2] = np.clip(v[j2], -0.25 * C, 0.25 * C)
                new = np.clip(alpha[j2] + v[j2], low, high)
                alpha[j1] += y[j1] * y[j2] * (alpha[j2] - new)
                alpha[j2] = new
            if projection == "iteration":
                alpha[:] = np.clip(alpha - y * (y @ alpha) / len(y), 0, C)
            if problem.objective(alpha) < problem.objective(pbest):
                pbest[:] = alpha
            if problem.objective(alpha) < problem.objective(gbest):
                gbest[:] = alpha
    return gbest


@pytest.mark.parametrize("n", [7, 32, 45, 64])
def test_plain_pso_follows_the_printed_pseudocode(n):
    problem = make_problem(n)
    solution = OCOPSO(5, 8, "printed", 3, oco=False).solve(problem)
    assert_allclose(solution.alpha, naive_pso(problem, 5, 8, 3), atol=1e-9)


@pytest.mark.parametrize(
    "reading", [{"projection": "iteration"}, {"feasible_start": True}, {"kkt_screen": True}], ids=str
)
def test_each_reading_follows_its_pseudocode(reading):
    problem = make_problem()
    alpha = OCOPSO(5, 8, "printed", 3, oco=False, tol=0.5, **reading).solve(problem).alpha
    assert_allclose(alpha, naive_pso(problem, 5, 8, 3, **reading), atol=1e-9)
    assert np.abs(alpha - naive_pso(problem, 5, 8, 3)).max() > 0.01


def test_projecting_at_each_iteration_meets_the_equality_and_keeps_the_books():
    problem = make_problem(120)
    literal, projected = (
        OCOPSO(20, 59, "printed", 0, projection=when).solve(problem) for when in ("oco", "iteration")
    )
    assert abs(problem.y @ projected.alpha) < 1e-8 < 1e-3 < abs(problem.y @ literal.alpha)
    assert projected.history[-1]["dual_objective"] == pytest.approx(-problem.objective(projected.alpha))


def test_a_solver_pickled_without_the_readings_takes_the_literal_one():
    stored = OCOPSO(5, 8, "printed", 3)
    for name in ("projection", "feasible_start", "kkt_screen"):
        del vars(stored)[name]
    problem = make_problem()
    assert_array_equal(stored.solve(problem).alpha, OCOPSO(5, 8, "printed", 3).solve(problem).alpha)


@pytest.mark.parametrize("name", ["y", "p", "upper", "matrix"])
def test_a_problem_whose_parts_do_not_fit_is_refused(name):
    problem = make_problem()
    vars(problem)[name] = getattr(make_problem(20), name)  # Assignment would be refused first.
    with pytest.raises(ValueError, match=r"each of (45|20) rows, but has shape \((20|45),\)"):
        OCOPSO(variant="printed").solve(problem)


@pytest.mark.parametrize("start", [np.zeros(44), np.zeros((45, 1)), np.full(45, np.nan)])
def test_a_bad_start_is_refused(start):
    with pytest.raises(ValueError, match="alpha"):
        OCOPSO().solve(make_problem(), start)


@pytest.mark.parametrize("seed", range(8))
def test_refined_reaches_the_qp_optimum(seed):
    C = 10.0 ** (seed % 4 - 2) * np.random.default_rng(seed).integers(0, 4, 70)
    problem = make_problem(70, seed, C, "rbf" if seed < 4 else "linear")
    certificate = certify(problem, OCOPSO(random_state=seed).solve(problem).alpha)
    assert certificate.converged
    assert certificate.dual_objective == pytest.approx(qp_optimum(problem), rel=1e-6)
    assert certificate.equality_violation <= 1e-10


def test_refined_solves_a_one_class_problem():
    matrix = make_problem().matrix
    ball = DualProblem(matrix, 1.0, -matrix.diagonal, 0.1, delta=1.0, scale=2.0)
    assert -ball.objective(OCOPSO(random_state=0).solve(ball).alpha) == pytest.approx(
        qp_optimum(ball), rel=1e-6
    )


@pytest.mark.parametrize("variant", VARIANTS)
def test_history_agrees_with_the_recorded_positions(variant):
    problem = make_problem()
    solver = OCOPSO(4, 12, variant, 0, oco_interval=3, kkt_stop=False, record_positions=True)
    solution = solver.solve(problem)
    assert [row["iteration"] for row in solution.history] == list(range(13))
    for row in solution.history:
        *particles, gbest = row["positions"]
        assert row["dual_objective"] == pytest.approx(-problem.objective(gbest))
        assert row["swarm_objective"] == pytest.approx(-np.mean([problem.objective(a) for a in particles]))
        assert row["equality_violation"] == pytest.approx(abs(problem.y @ gbest), abs=1e-12)
        assert 0 <= row["positions"].min() <= row["positions"].max() <= 2
        assert (np.abs(row["positions"] @ problem.y).max() < 1e-10) == (variant == "refined")
    assert np.diff([row["dual_objective"] for row in solution.history]).min() > -1e-12
    assert_array_equal(solution.alpha, gbest)


def test_a_variant_is_only_a_preset():
    problem = make_problem()
    spelt_out = OCOPSO(variant="printed", random_state=1, **VARIANTS["refined"])
    assert_array_equal(spelt_out.solve(problem).alpha, OCOPSO(random_state=1).solve(problem).alpha)


OTHER_VALUES = {
    "tol": None,  # these three decide when to stop, and have tests of their own
    "fitness_tol": None,
    "kkt_stop": None,
    "bias": None,
    "patience": 1,
    "inactive_below": 0.9,
    "leader_distance": 100.0,
    "leader_mix_near": None,
    "sparse_start": True,
    "exact_projection": True,
    "exact_steps": 1,
    "leader_steps": 1,
    "cooldown": 0,
}


def final_swarm(**parameters):
    parameters = {"oco_interval": 2, "inactive_below": 0.3} | parameters
    solver = OCOPSO(8, 30, "printed", 0, record_positions=True, **parameters)
    return solver.solve(make_problem()).history[-1]["positions"]


@pytest.mark.parametrize(
    "field",
    [f for f in fields(SwarmParameters) if OTHER_VALUES.get(f.name, 0) is not None],
    ids=lambda f: f.name,
)
def test_each_parameter_changes_the_flight(field):
    halved = {
        bool: lambda v: not v,
        int: lambda v: v // 2,
        float: lambda v: v / 2,
        tuple: lambda v: (0.2, 0.25),
    }
    value = (
        OTHER_VALUES[field.name] if field.name in OTHER_VALUES else halved[type(field.default)](field.default)
    )
    assert not np.array_equal(final_swarm(**{field.name: value}), final_swarm())


def test_the_kkt_stop_waits_for_both_tolerances():
    problem = make_problem(150, C=10.0)

    def stop(**tolerances):
        return certify(problem, OCOPSO(random_state=0, **tolerances).solve(problem).alpha)

    assert 1e-3 < stop(tol=0.5, fitness_tol=1.0).kkt_violation <= 0.5
    assert stop(tol=1e-9, fitness_tol=1.0).kkt_violation <= 1e-9
    assert stop(tol=0.5, fitness_tol=1e-8).duality_gap <= 1e-8


def test_patience_counts_iterations_without_progress():
    assert OCOPSO(5, 100, "printed", 0, patience=15, fitness_tol=1e9).solve(make_problem()).n_iter == 15


def test_the_mean_bias_averages_over_support_vectors():
    problem = make_problem()
    solution = OCOPSO(5, 40, "printed", 0, bias="mean").solve(problem)
    outputs = problem.matrix.dense() @ (problem.y * solution.alpha)
    assert solution.bias == pytest.approx((problem.y - outputs)[solution.alpha > 1e-5].mean())


def test_a_warm_start_is_never_lost():
    problem = make_problem()
    start = SMO(max_iter=10).solve(problem).alpha
    solution = OCOPSO(5, 20, "printed", 0).solve(problem, start)
    assert problem.objective(solution.alpha) <= problem.objective(start) + 1e-12 < 0


def test_support_vectors_are_counted_by_size():
    assert count_support(np.array([[0, 1e-6, -2e-5, 3]])) == 2


@pytest.mark.parametrize(
    "bad",
    [
        {"variant": "paper"},
        {"n_particles": 0},
        {"max_iter": 2.5},
        {"oco_interval": 0},
        {"inertia": 0.7},
        {"peer_probability": 70},
        {"social": np.nan},
        {"oco": "false"},
        {"bias": "median"},
        {"projection": "always"},
        {"kkt_screen": "no"},
    ],
)
def test_a_bad_parameter_is_refused_by_name(bad):
    with pytest.raises(ValueError, match=f"{next(iter(bad))} must be"):
        OCOPSO(**bad).solve(make_problem())


def test_a_hard_margin_is_refused():
    with pytest.raises(ValueError, match="C must be finite"):
        OCOPSO().solve(make_problem(C=np.inf))
