"""How far a point is from the optimum of a `DualProblem`, measured by code that no solver owns.

With G = Qα + p, row i lies exactly on its margin at the bias bᵢ = −yᵢGᵢ. The KKT conditions hold when one b
is at least every bᵢ of the rows whose yα can rise, and at most every bᵢ of those whose yα can fall. For any α
and b, the primal objective ½ αᵀQα + bδ + Σ uᵢ·max(0, −Gᵢ − byᵢ) bounds the optimum from above, as the dual
objective at a feasible α does from below. With a second equality, each sign of y has its own b and δ.
"""

import math
from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from svmlab._native.simd import compiled_leaf, inlined, internal
from svmlab.kernels import KernelMatrix
from svmlab.solvers.problem import DualProblem
from svmlab.solvers.problem_list import CELL, FIRST, LENGTH, Fits, Problems, unsolved

#: The share of its tolerance that rounding errors may take, before a solver leaves float32.
NOISE_SHARE = 0.25
# A solver's own gradient serves while its rounding moves the gap by less than this share of it, or of tol.
_GAP_ERROR = 0.1
# On features far from 0, the KKT violation has been off by 2.7 times the estimate of a gradient's error.
WORST_ERROR_FACTOR = 3


@dataclass(frozen=True)
class Certificate:
    """The evidence that a model, α with its bias, solves its problem, or of how far it falls short.

    Attributes
    ----------
    dual_objective : float
        The value maximised, −(½ αᵀQα + pᵀα). For the SVM it is Σα − ½ αᵀQα.
    duality_gap : float
        (primal − dual) / primal, which bounds the relative distance of both from the optimum. The primal
        objective is the model's own, at its bias. The dual is taken at α, or at its projection if α is
        infeasible. With a hard margin, the model is scaled until it meets every margin, and the gap is 1 if
        no scaling does. It is NaN if the matrix may not be positive semi-definite: the problem is then not
        convex, nothing bounds its optimum, and `converged` says only that α is a stationary point.
    kkt_violation : float
        The largest disagreement between two rows about the bias, or the distance outside the box if that
        is larger, in the problem's `DualProblem.unit`. LIBSVM stops on the same measure, with a unit of 1.
    equality_violation : float
        The size of yᵀα − δ, plus any error in the total.
    converged : bool
        Whether α is feasible, and the rows agree with each other and with the model's bias to within the
        tolerance, with room left for float64's rounding error.
    alpha_gap : float
        The gap at the best bias for α, or for its projection. It bounds the distance of that point's dual
        objective from the optimum, and at a large C it can be far below `duality_gap`.
    """

    dual_objective: float
    duality_gap: float
    kkt_violation: float
    equality_violation: float
    converged: bool
    alpha_gap: float = math.nan

    def _repr_html_(self) -> str:
        shown = {name: f"{value:.1e}" for name, value in asdict(self).items()}
        shown.update(dual_objective=f"{self.dual_objective:.8g}", converged="yes" if self.converged else "no")
        rows = (f"<tr><th>{name}</th><td>{text}</td></tr>" for name, text in shown.items())
        return f'<table class="dataframe"><caption>Certificate</caption>{"".join(rows)}</table>'


#: A `Certificate` as a record of a table.
CERTIFICATE = np.dtype([(field.name, field.type) for field in fields(Certificate)])


def certify(
    problem: DualProblem,
    alpha: ArrayLike,
    tol: float = 1e-3,
    bias: float | None = None,
    rho: float | None = None,
) -> Certificate:
    """Certify α with this bias and `Solution.rho`, by default the best, computing all afresh in float64."""
    alpha = checked_alpha(problem, alpha)
    return certify_gradient(problem, alpha, problem.gradient(alpha), bias, tol, rho).certificate


def checked_alpha(problem: DualProblem, alpha: ArrayLike) -> np.ndarray:
    """Return α as a finite float64 vector of the problem's length."""
    alpha = problem.vector(alpha)
    if not np.isfinite(alpha).all():
        raise ValueError("alpha contains NaN or infinity.")
    return alpha


class Judgement(NamedTuple):
    """A bias and a rho, which is 0 with one equality, and their certificate with α."""

    bias: float
    rho: float
    certificate: Certificate


def certify_gradient(
    problem: DualProblem,
    alpha: np.ndarray,
    gradient: np.ndarray,
    bias: float | None,
    tol: float,
    rho: float | None = None,
) -> Judgement:
    """Certify α with a bias and a rho, by default the best, from α's gradient. If feasible, in O(n)."""
    if alpha.shape != (problem.n,) or gradient.shape != (problem.n,):
        raise ValueError(f"alpha and its gradient must have one value for each of {problem.n} rows.")
    if not math.isfinite((bias or 0) + (rho or 0)):
        raise ValueError(f"bias must be a finite number, and so must rho, not {bias!r} and {rho!r}.")
    note, certificate, verdict = _judge_one(problem, alpha, gradient, bias, rho, tol)
    if not verdict["is_feasible"]:
        near = problem.project(alpha)
        bound = _judge_one(problem, near, problem.gradient(near), None, None, tol)[1]
        certificate["alpha_gap"] = bound["alpha_gap"]
        if problem.matrix.is_positive_semidefinite and verdict["primal"] < math.inf:
            excess = max(0.0, verdict["primal"] - bound["dual_objective"])
            certificate["duality_gap"] = excess / verdict["primal_size"]
    return Judgement(float(note["bias"]), float(note["rho"]), Certificate(*certificate.item()))


def _judge_one(
    problem: DualProblem, alpha: np.ndarray, gradient: np.ndarray, bias: Any, rho: Any, tol: float
) -> tuple[Any, Any, Any]:
    problems = Problems.of(problem)
    fits = unsolved(problems)
    fits.beta[:], fits.gradient[:], note = problem.y * alpha, gradient, fits.notes[0, 0, 0]
    note["bias"] = math.nan if bias is None else bias
    note["rho"] = 0.0 if problem.total is None else math.nan if rho is None else rho
    certificates, verdicts = certify_many(problem.matrix, problems, fits, tol)
    return note, certificates[0], verdicts[0]


# What is found beside a certificate. A fit is in doubt if its float32 gradient could have changed that.
_VERDICT = np.dtype([("primal", float), ("primal_size", float), ("is_feasible", bool), ("in_doubt", bool)])


def certify_many(
    matrix: KernelMatrix, problems: Problems, fits: Fits, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return a `CERTIFICATE` and a verdict for each problem's first fit, and fill in any NaN bias or rho."""
    certificates, verdicts = np.empty(len(problems.runs), CERTIFICATE), np.empty(len(problems.runs), _VERDICT)
    errors = float(matrix.rounding_error(np.float32)), float(matrix.rounding_error(np.float64))
    table = np.empty((len(_Variables._fields), problems.sizes.max() + 1))
    _certify_all(problems, fits, matrix.rounding_weights, errors, float(tol), certificates, verdicts, table)
    if not matrix.is_positive_semidefinite:
        certificates["duality_gap"] = certificates["alpha_gap"] = np.nan
    return certificates, verdicts


def best_bias(problem: DualProblem, alpha: ArrayLike, gradient: np.ndarray | None = None) -> float:
    """Return the b that minimises the primal objective for this α, which for the SVM is its hinge loss.

    Where a whole interval does, this is its middle. With a hard margin it is the b that balances the worst
    margins of the two classes.
    """
    gradient = problem.gradient(alpha) if gradient is None else problem.vector(gradient, "gradient")
    return float(_judge_one(problem, np.zeros(problem.n), gradient, None, None, 0.0)[0]["bias"])


class _Variables(NamedTuple):
    """The variables of one group, and room to search among them."""

    alpha: np.ndarray
    gradient: np.ndarray
    y: np.ndarray
    p: np.ndarray
    upper: np.ndarray
    rounding_weights: np.ndarray
    biases: np.ndarray
    slopes: np.ndarray


class _Measures(NamedTuple):
    dual: float
    primal: float
    primal_size: float  # never zero
    kkt_violation: float
    bias_violation: float
    equality_violation: float
    squared_size: float  # about Σ αᵢ²Kᵢᵢ, to whose root the gradient's rounding error is proportional
    squared_prices: float  # how far unit errors in the gradient move the primal objective, squared
    is_feasible: bool


@inlined
def _gap(model: _Measures, dual: float) -> float:
    return max(0.0, model.primal - dual) / model.primal_size if model.primal < math.inf else 1.0


@internal
def _summed(plus: _Measures, minus: _Measures) -> _Measures:
    primal = plus.primal + minus.primal
    return _Measures(
        plus.dual + minus.dual,
        primal,
        max(abs(primal), 1e-12 * plus.primal_size),
        max(plus.kkt_violation, minus.kkt_violation),
        max(plus.bias_violation, minus.bias_violation),
        plus.equality_violation + minus.equality_violation,
        plus.squared_size + minus.squared_size,
        plus.squared_prices + minus.squared_prices,
        plus.is_feasible and minus.is_feasible,
    )


@compiled_leaf
def _certify_all(
    problems: Problems,
    fits: Fits,
    weights: np.ndarray,
    errors: tuple[float, float],
    tol: float,
    certificates: np.ndarray,
    verdicts: np.ndarray,
    table: np.ndarray,
) -> None:
    n_groups = problems.sums.shape[1]
    for k in range(len(certificates)):
        note, record, verdict = fits.notes[0, 0, k], certificates[k], verdicts[k]
        first = last = 0.0
        model = _Measures(0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, True)
        # The first round finds the best biases, and the second measures the model with its own.
        for is_model in range(2):
            if is_model:
                note.bias = (first + last) / 2 if math.isnan(note.bias) else note.bias
                note.rho = (last - first) / 2 if math.isnan(note.rho) else note.rho
            for group in range(n_groups):
                if n_groups == 2 or not is_model:
                    variables = _gather(problems, fits, weights, k, group, table)
                delta = problems.sums[k, group]
                if is_model:
                    bias = note.bias + (note.rho if group else -note.rho)
                else:
                    bias = last = _best_bias(variables, delta)
                    first = first if group else last
                own = _measure(variables, bias, delta)
                model = _summed(model, own) if group else own
            if not is_model:
                record.alpha_gap = _gap(model, model.dual)
        unit = (
            min(problems.unit, max(note.rho, problems.least_margin))
            if problems.least_margin
            else problems.unit
        )
        size = problems.scale * math.sqrt(model.squared_size)
        violation = max(model.kkt_violation, model.bias_violation)
        record.dual_objective, record.duality_gap = model.dual, _gap(model, model.dual)
        record.kkt_violation, record.equality_violation = model.kkt_violation / unit, model.equality_violation
        record.converged = model.is_feasible and violation + size * errors[1] <= tol * unit
        verdict.primal, verdict.primal_size, verdict.is_feasible = (
            model.primal,
            model.primal_size,
            model.is_feasible,
        )
        # Errors at the rows on the margin cost C each and add like a random walk. A hard margin stretches w.
        gap_per_error = (
            math.sqrt(model.squared_prices) / model.primal_size if model.squared_prices < np.inf else 2.0
        )
        verdict.in_doubt = note.in_float32 and (
            (violation + WORST_ERROR_FACTOR * size * errors[0] > tol * unit and not note.stopped_short)
            or size * errors[0] * gap_per_error > _GAP_ERROR * max(record.duality_gap, tol)
        )


@internal
def _gather(
    problems: Problems, fits: Fits, weights: np.ndarray, k: int, group: int, table: np.ndarray
) -> _Variables:
    n, has_groups = 0, problems.sums.shape[1] == 2
    for part in range(2):
        for step in range(problems.runs[k, part, LENGTH]):
            i, cell = problems.runs[k, part, FIRST] + step, problems.runs[k, part, CELL] + step
            y = problems.y[i]
            table[0, n], table[1, n], table[2, n] = y * fits.beta[0, 0, cell], fits.gradient[0, 0, cell], y
            table[3, n], table[4, n], table[5, n] = (
                problems.p[i],
                problems.upper[0, i],
                weights[problems.points[i]],
            )
            n += not has_groups or (y < 0) == group
    # fmt: off
    return _Variables(
        table[0, :n], table[1, :n], table[2, :n], table[3, :n], table[4, :n], table[5, :n], table[6], table[7]
    )
    # fmt: on


@internal
def _best_bias(variables: _Variables, delta: float) -> float:
    # The primal objective is piecewise linear in b, and its slope rises by uᵢ as b passes bᵢ.
    _, gradient, y, _, upper, _, biases, slopes = variables
    slope, total, floor, ceiling, n = delta, 0.0, -np.inf, np.inf, 0
    for i in range(len(y)):
        biases[n], slopes[n] = -y[i] * gradient[i], upper[i]
        if upper[i] < np.inf:
            slope, total = slope - (upper[i] if y[i] > 0 else 0.0), total + upper[i]
            n += upper[i] > 0
        elif y[i] > 0:
            floor = max(floor, biases[n])
        else:
            ceiling = min(ceiling, biases[n])
    if floor > -np.inf and ceiling < np.inf:
        return (floor + ceiling) / 2
    flat = 1e-12 * total
    left = _first_past(biases[:n], slopes, min(-flat - slope, total - flat)) if slope < -flat else -np.inf
    # If the slope is flat from there, it stays so up to the next row.
    right = np.inf
    for i in range(n):
        slope += slopes[i] * (biases[i] <= left)
        right = min(right, biases[i] if biases[i] > left else np.inf)
    right = left if slope > flat else right
    left, right = min(max(left, floor), ceiling), min(max(right, floor), ceiling)
    if left == -np.inf or right == np.inf:
        return left if left > -np.inf else right if right < np.inf else 0.0
    return (left + right) / 2


@internal
def _first_past(values: np.ndarray, weights: np.ndarray, amount: float) -> float:
    """Return the least value at which the weights up to it exceed `amount`. It is a quickselect."""
    high, found, seed = len(values), np.inf, 1
    while high:
        seed = (seed * 48271) % 2147483647
        pivot, end, below, tied = values[seed % high], 0, 0.0, 0.0
        for i in range(high):
            below, tied = below + weights[i] * (values[i] < pivot), tied + weights[i] * (values[i] == pivot)
        is_past = below + tied > amount
        for i in range(high):
            value, weight = values[i], weights[i]
            values[i], weights[i], values[end], weights[end] = values[end], weights[end], value, weight
            end += value < pivot if is_past else value > pivot
        high, found, amount = end, pivot if is_past else found, amount if is_past else amount - below - tied
    return found


@internal
def _measure(variables: _Variables, bias: float, delta: float) -> _Measures:
    alpha, gradient, y, p, upper, rounding_weights, _, _ = variables
    quadratic = linear = balance = hinge = outside = squared_size = squared_prices = mass = 0.0
    highest, lowest, stretch = -np.inf, np.inf, 1.0
    for i in range(len(y)):
        quadratic += alpha[i] * (gradient[i] - p[i])
        linear += alpha[i] * p[i]
        balance, mass = balance + alpha[i] * y[i], mass + alpha[i]
        outside = max(outside, max(-alpha[i], alpha[i] - upper[i]))
        can_grow, can_shrink = alpha[i] < upper[i], alpha[i] > 0
        squared_size += alpha[i] * alpha[i] * abs(rounding_weights[i])
        squared_prices += upper[i] * upper[i] if can_grow and can_shrink else 0.0
        own_bias = -y[i] * gradient[i]
        highest = max(highest, own_bias if (can_grow if y[i] > 0 else can_shrink) else -np.inf)
        lowest = min(lowest, own_bias if (can_shrink if y[i] > 0 else can_grow) else np.inf)
        shortfall = max(0.0, y[i] * (own_bias - bias))
        if upper[i] < np.inf:
            hinge += upper[i] * shortfall
        elif shortfall > 0:
            margin = -p[i] - shortfall
            stretch = max(stretch, -p[i] / margin if margin > 0 else np.inf)
    dual = -(quadratic / 2 + linear)
    # Stretching w and b by t stretches each finite hinge by at most t.
    primal = stretch * (stretch * quadratic / 2 + bias * delta + hinge)
    primal = primal if stretch < np.inf else np.inf
    size, excess = max(abs(primal), 1e-12 * abs(linear) + 1e-300), abs(balance - delta)
    violations = max(highest - lowest, outside), max(highest - bias, bias - lowest), excess
    is_feasible = outside <= 0 and excess <= 1e-10 * (abs(delta) + mass)
    return _Measures(dual, primal, size, *violations, squared_size, squared_prices, is_feasible)
