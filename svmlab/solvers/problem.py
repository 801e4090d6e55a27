"""The one problem behind the SVM, the enclosing ball and SVDD, and what a solver returns for it."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from svmlab._native.simd import compiled_with_gil
from svmlab.kernels import KernelMatrix
from svmlab.kernels.matrix import Indices
from svmlab.solvers.projection import project_into


class DualProblem:
    """Minimise ½ αᵀQα + pᵀα subject to yᵀα = δ and 0 ≤ α ≤ u, where Qᵢⱼ = scale · yᵢyⱼKᵢⱼ.

    Parameters
    ----------
    matrix : KernelMatrix
        The matrix K.
    y : array-like of shape (n,)
        Signs, each +1 or −1.
    p : float or array-like of shape (n,)
        The linear term.
    upper : float or array-like of shape (n,)
        The bounds u. Infinity gives a hard margin, and zero leaves a row out.
    delta : float
        The right side δ of the equality.
    scale : float
        A positive factor on Q: 1 for the SVM and 2 for a ball.
    """

    y: np.ndarray
    p: np.ndarray
    upper: np.ndarray

    def __init__(
        self,
        matrix: KernelMatrix,
        y: ArrayLike,
        p: ArrayLike,
        upper: ArrayLike,
        delta: float = 0.0,
        scale: float = 1.0,
    ) -> None:
        self.matrix = matrix
        self.y, self.p, self.upper = y, p, upper  # type: ignore[assignment]
        self.delta, self.scale = delta, scale
        if not self.scale > 0:
            raise ValueError(f"scale must be positive, not {scale!r}.")
        if fault := _first_fault(self.y, self.p, self.upper, self.delta):
            raise ValueError(_FAULTS[fault])

    def __setattr__(self, name: str, value: Any) -> None:
        # Compiled code trusts these shapes and types, so they hold after any assignment.
        if name in ("y", "p", "upper"):
            value = self.vector(value, name)
        elif name in ("delta", "scale"):
            value = float(value)
        elif name == "matrix" and "matrix" in vars(self) and value.n != self.n:
            raise ValueError(f"matrix must have {self.n} rows, like the problem, but has {value.n}.")
        super().__setattr__(name, value)

    @property
    def n(self) -> int:
        """The number of rows."""
        return self.matrix.n

    @classmethod
    def svm(cls, matrix: KernelMatrix, y: ArrayLike, C: ArrayLike) -> "DualProblem":
        """Return the SVM's dual for labels of ±1, with one C or one for each row."""
        return cls(matrix, y, -1.0, C)

    def __repr__(self) -> str:
        return f"DualProblem(n={self.n}, delta={self.delta:g}, largest upper={self.upper.max():g})"

    def vector(self, values: ArrayLike, name: str = "alpha") -> np.ndarray:
        """Return a new float64 array with one value for each row."""
        array = np.array(values, dtype=np.float64)
        if array.ndim == 0:
            return np.full(self.n, array)
        if array.shape != (self.n,):
            raise ValueError(
                f"{name} must have one value for each of {self.n} rows, but has shape {array.shape}."
            )
        return array

    @property
    def diagonal(self) -> np.ndarray:
        """The diagonal of Q."""
        return self.scale * self.matrix.diagonal

    def rows(self, indices: Indices) -> np.ndarray:
        """Return these rows of Q. They are computed on each call, so keep those that you will use again."""
        return self.matrix.rows(indices) * (self.scale * self.y[indices])[:, None] * self.y

    def row(self, i: int) -> np.ndarray:
        """Return row i of Q."""
        return self.rows([i])[0]

    def gradient(self, alpha: ArrayLike) -> np.ndarray:
        """Return Qα + p, in float64."""
        return self.scale * self.y * self.matrix.dot(self.y * self.vector(alpha)) + self.p

    def objective(self, alpha: ArrayLike) -> float:
        """Return ½ αᵀQα + pᵀα, the value minimised."""
        return float(self.vector(alpha) @ (self.gradient(alpha) + self.p) / 2)

    def project(self, alpha: ArrayLike) -> np.ndarray:
        """Return the feasible point nearest to α."""
        point = self.vector(alpha)
        project_into(point, self.y, self.delta, self.upper, point)
        return point

    def is_feasible(self, alpha: ArrayLike) -> bool:
        """Say whether α is in the box, and on the hyperplane to within rounding."""
        return _is_feasible(self.vector(alpha), self.y, self.delta, self.upper)


@dataclass
class Solution:
    """A solver's answer. Only `alpha` is required.

    Attributes
    ----------
    alpha : ndarray of shape (n,)
        The multipliers.
    gradient : ndarray of shape (n,), optional
        Qα + p.
    bias : float, optional
        The intercept. Without it, estimators use `best_bias`.
    history : list of dict, optional
        One record for each moment observed, with at least ``iteration``, ``seconds``, ``work`` (entries of
        Q used so far) and ``dual_objective`` (the value maximised).
    n_iter : int, optional
        The iterations taken.
    """

    alpha: np.ndarray
    gradient: np.ndarray | None = None
    bias: float | None = None
    history: list[dict[str, float]] | None = None
    n_iter: int | None = None


class Solver(Protocol):
    """Anything with this method can be given to ``SVC(solver=...)``."""

    def solve(self, problem: DualProblem, start: np.ndarray | None = None) -> Solution:
        """Minimise `problem`, from `start` if it is given."""
        ...


_FAULTS = {
    1: "y must hold only +1 and -1.",
    2: "p must be finite.",
    3: "upper must be zero or more, and not NaN.",
    4: "The problem is infeasible: no alpha within the bounds has y·alpha = delta.",
}


@compiled_with_gil
def _first_fault(y: np.ndarray, p: np.ndarray, upper: np.ndarray, delta: float) -> int:
    least = most = 0.0
    for i in range(len(y)):
        if abs(y[i]) != 1:
            return 1
        if not abs(p[i]) < np.inf:
            return 2
        if not upper[i] >= 0:
            return 3
        most += upper[i] if y[i] > 0 else 0.0
        least -= upper[i] if y[i] < 0 else 0.0
    slack = 1e-10 * abs(delta)
    return 0 if least - slack <= delta <= most + slack else 4


@compiled_with_gil
def _is_feasible(alpha: np.ndarray, y: np.ndarray, delta: float, upper: np.ndarray) -> bool:
    excess, size = -delta, abs(delta)
    for i in range(len(y)):
        if not 0 <= alpha[i] <= upper[i]:
            return False
        excess += y[i] * alpha[i]
        size += alpha[i]
    return abs(excess) <= 1e-10 * size
