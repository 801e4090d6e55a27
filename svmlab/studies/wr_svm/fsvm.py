"""F-SVM by alternating SVM fits and metric updates: the slow way to the optimum of `FSVMClassifier`."""

import numpy as np
import pandas as pd

from svmlab.estimators.svc import SVC


def covariance(X: np.ndarray) -> np.ndarray:
    """Return S, the covariance of the rows with divisor n."""
    return np.cov(X.T, bias=True)


def matrix_power(A: np.ndarray, power: float) -> np.ndarray:
    """Raise a positive semidefinite matrix to a power, on the directions where it is not null."""
    values, vectors = np.linalg.eigh(A)
    kept = values > 1e-13 * values[-1]
    return (vectors[:, kept] * values[kept] ** power) @ vectors[:, kept].T


def best_metric(W: np.ndarray, S: np.ndarray, rho: float, epsilon: float = 0.0) -> np.ndarray:
    """Return the M that minimises ½ tr(M⁻¹(WWᵀ + εS⁻¹)) + ρ·tr(MS). The columns of W are the normals."""
    V, whiten = matrix_power(S, 0.5) @ W, matrix_power(S, -0.5)
    return whiten @ matrix_power(V @ V.T + epsilon * np.eye(len(S)), 0.5) @ whiten / np.sqrt(2 * rho)


def alternate(
    X: np.ndarray, y: np.ndarray, *, C: float, rho: float = 1.0, epsilon: float, rounds: int
) -> pd.DataFrame:
    """Starting from M = S^(−½), alternate one-vs-all SVMs on the rows M^½x with `best_metric`.

    Returns
    -------
    DataFrame
        A row a round: F-SVM's ``objective`` at that round's hyperplanes, and the ε-``smoothed`` objective
        that the alternation minimises.
    """
    S = covariance(X)
    root, M = matrix_power(S, 0.5), matrix_power(S, -0.5)
    signs = np.where(y[:, None] == np.unique(y), 1, -1)
    svm = SVC(C=C, kernel="linear", multiclass="ovr", tol=1e-8, warm_start=True, n_jobs=1)
    records = []
    for _ in range(rounds):
        L = matrix_power(M, 0.5)
        W = L @ svm.fit(X @ L, y).coef_.T
        hinge = C * np.maximum(0, 1 - signs[:, -W.shape[1] :] * (X @ W + svm.intercept_)).sum()
        spreads = np.zeros(len(S))
        spreads[: min(W.shape)] = np.linalg.svd(root @ W, compute_uv=False)
        objective, smoothed = (np.sqrt(2 * rho * (spreads**2 + e)).sum() + hinge for e in (0, epsilon))
        records.append({"objective": objective, "smoothed": smoothed})
        M = best_metric(W, S, rho, epsilon)
    return pd.DataFrame(records, index=pd.RangeIndex(1, rounds + 1, name="round"))
