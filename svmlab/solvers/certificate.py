"""How far a point is from the optimum of a `DualProblem`, measured by code that no solver owns.

With G = Qα + p, each row *asks* for the bias bᵢ = −yᵢGᵢ, which would put it exactly on its margin. The KKT
conditions hold when one b is at least every request of the rows whose yα can rise, and at most every request
of those whose yα can fall. For any b, the primal objective ½ αᵀQα + bδ + Σ uᵢ·max(0, −Gᵢ − byᵢ) bounds the
optimum from above, as the dual objective at a feasible α does from below.
"""

from dataclasses import asdict, dataclass

import numpy as np
from numpy.typing import ArrayLike

from svmlab._native.simd import brief
from svmlab.solvers.problem import DualProblem


@dataclass(frozen=True)
class Certificate:
    """The evidence that α solves its problem, or of how far it falls short.

    Attributes
    ----------
    dual_objective : float
        The value maximised, −(½ αᵀQα + pᵀα). For the SVM it is Σα − ½ αᵀQα.
    duality_gap : float
        (primal − dual) / primal, which bounds the relative distance of both from the optimum. For an
        infeasible α it is taken at the projection of α. With a hard margin, the primal point is scaled
        until it meets every margin, and the gap is 1 if no scaling does.
    kkt_violation : float
        The largest disagreement between two rows about the bias, or the distance outside the box if that
        is larger. LIBSVM stops on the same measure.
    equality_violation : float
        The size of yᵀα − δ.
    converged : bool
        Whether α is feasible, and its KKT violation is within the tolerance.
    """

    dual_objective: float
    duality_gap: float
    kkt_violation: float
    equality_violation: float
    converged: bool

    def _repr_html_(self) -> str:
        shown = {name: f"{value:.1e}" for name, value in asdict(self).items()}
        shown.update(dual_objective=f"{self.dual_objective:.8g}", converged="yes" if self.converged else "no")
        rows = (f"<tr><th>{name}</th><td>{text}</td></tr>" for name, text in shown.items())
        return f'<table class="dataframe"><caption>Certificate</caption>{"".join(rows)}</table>'


def certify(problem: DualProblem, alpha: ArrayLike, tol: float = 1e-3) -> Certificate:
    """Certify α, computing everything afresh in float64."""
    alpha = checked_alpha(problem, alpha)
    gradient = problem.gradient(alpha)
    return certify_gradient(problem, alpha, gradient, best_bias(problem, alpha, gradient), tol)


def checked_alpha(problem: DualProblem, alpha: ArrayLike) -> np.ndarray:
    """Return α as a finite float64 vector of the problem's length."""
    alpha = problem.vector(alpha)
    if not np.isfinite(alpha).all():
        raise ValueError("alpha contains NaN or infinity.")
    return alpha


def certify_gradient(
    problem: DualProblem, alpha: np.ndarray, gradient: np.ndarray, bias: float, tol: float
) -> Certificate:
    """Certify α from its gradient and its `best_bias`, in O(n) if it is feasible."""
    dual, gap, kkt, equality = _measure(
        alpha, gradient, bias, problem.y, problem.p, problem.upper, problem.delta
    )
    feasible = problem.is_feasible(alpha)
    if not feasible:
        near = problem.project(alpha)
        gradient = problem.gradient(near)
        bias = best_bias(problem, near, gradient)
        gap = _measure(near, gradient, bias, problem.y, problem.p, problem.upper, problem.delta)[1]
    return Certificate(dual, gap, kkt, equality, feasible and kkt <= tol)


def best_bias(problem: DualProblem, alpha: ArrayLike, gradient: np.ndarray | None = None) -> float:
    """Return the b that minimises the primal objective for this α, which for the SVM is its hinge loss.

    Where a whole interval does, this is its middle. With a hard margin it is the b that balances the worst
    margins of the two classes.
    """
    requests = -problem.y * (problem.gradient(alpha) if gradient is None else gradient)
    return _weighted_quantile(requests, requests.argsort(), problem.y, problem.upper, problem.delta)


@brief
def _weighted_quantile(
    requests: np.ndarray, order: np.ndarray, y: np.ndarray, upper: np.ndarray, delta: float
) -> float:
    # The primal objective is piecewise linear in b, and its slope rises by uᵢ as b passes request i.
    slope, total, floor, ceiling = delta, 0.0, -np.inf, np.inf
    for i in range(len(y)):
        if upper[i] < np.inf:
            slope -= upper[i] if y[i] > 0 else 0.0
            total += upper[i]
        elif y[i] > 0:
            floor = max(floor, requests[i])
        else:
            ceiling = min(ceiling, requests[i])
    if floor > -np.inf and ceiling < np.inf:
        return (floor + ceiling) / 2
    left, right, flat = -np.inf, np.inf, 1e-12 * total
    for i in order:
        if 0 < upper[i] < np.inf:
            if slope < -flat:
                left = requests[i]
            slope += upper[i]
            if slope > flat:
                right = requests[i]
                break
    left, right = min(max(left, floor), ceiling), min(max(right, floor), ceiling)
    if left == -np.inf or right == np.inf:
        return left if left > -np.inf else right if right < np.inf else 0.0
    return (left + right) / 2


@brief
def _measure(
    alpha: np.ndarray,
    gradient: np.ndarray,
    bias: float,
    y: np.ndarray,
    p: np.ndarray,
    upper: np.ndarray,
    delta: float,
) -> tuple[float, float, float, float]:
    quadratic = linear = balance = hinge = outside = 0.0
    highest, lowest, stretch = -np.inf, np.inf, 1.0
    for i in range(len(y)):
        quadratic += alpha[i] * (gradient[i] - p[i])
        linear += alpha[i] * p[i]
        balance += alpha[i] * y[i]
        outside = max(outside, -alpha[i], alpha[i] - upper[i])
        can_grow, can_shrink = alpha[i] < upper[i], alpha[i] > 0
        request = -y[i] * gradient[i]
        highest = max(highest, request if (can_grow if y[i] > 0 else can_shrink) else -np.inf)
        lowest = min(lowest, request if (can_shrink if y[i] > 0 else can_grow) else np.inf)
        shortfall = max(0.0, y[i] * (request - bias))
        if upper[i] < np.inf:
            hinge += upper[i] * shortfall
        elif shortfall > 0:
            margin = -p[i] - shortfall
            stretch = max(stretch, -p[i] / margin if margin > 0 else np.inf)
    dual = -(quadratic / 2 + linear)
    # Stretching w and b by t stretches each finite hinge by at most t.
    primal = stretch * (stretch * quadratic / 2 + bias * delta + hinge)
    gap = max(0.0, primal - dual) / max(abs(primal), 1e-12 * abs(linear), 1e-300) if stretch < np.inf else 1.0
    return dual, gap, max(highest - lowest, outside), abs(balance - delta)
