"""The linear SVM's primal, solved without the dual, so that the chapters can check one against the other."""

import numpy as np
from scipy.optimize import LinearConstraint, minimize


def hinge_objective(w: np.ndarray, b: float, X: np.ndarray, y: np.ndarray, C: float) -> float:
    """Return ½‖w‖² + C Σ max(0, 1 − y(w·x + b))."""
    return float(w @ w / 2 + C * np.maximum(0.0, 1 - y * (X @ w + b)).sum())


def solve_primal(X: np.ndarray, y: np.ndarray, C: float) -> tuple[np.ndarray, float]:
    """Return w and b from a general-purpose optimiser. It has a variable a row, so keep the data small."""
    n, d = X.shape
    cost = np.concatenate([np.zeros(d + 1), np.full(n, C)])
    is_weight = np.arange(d + 1 + n) < d
    # Dividing by C keeps the optimiser's absolute tolerance meaningful at any penalty.
    result = minimize(
        lambda z: ((z[:d] @ z[:d] / 2 + cost @ z) / C, (is_weight * z + cost) / C),
        np.concatenate([np.zeros(d + 1), np.ones(n)]),
        jac=True,
        method="SLSQP",
        bounds=[(None, None)] * (d + 1) + [(0, None)] * n,
        constraints=LinearConstraint(np.column_stack([y[:, None] * X, y, np.eye(n)]), lb=1),
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    return result.x[:d], float(result.x[d])
