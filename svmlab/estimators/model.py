"""The fitted model that every kernel estimator holds and predicts with."""

from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from svmlab.estimators import multiclass
from svmlab.kernels import Expansion, Kernel
from svmlab.kernels.expansion import Block, spread_blocks
from svmlab.kernels.kernel import as_points
from svmlab.solvers.ball import Ball

#: The version of a pickled `KernelModel`. A change in its fields' meaning needs a new one.
FORMAT = 1


@dataclass(frozen=True, eq=False)
class KernelModel:
    """Kernel expansions over shared vectors, and the rule that turns their values into an answer.

    It has an output for each two-class problem, and then one for each ball: the product of a point with
    that ball's centre. It checks its parts against each other, and keeps read-only copies of them.

    Parameters
    ----------
    kernel : Kernel or None
        None if the points to predict are rows of a precomputed kernel matrix.
    vectors : ndarray of shape (n_vectors, n_features)
        Empty with a precomputed kernel.
    coef : ndarray of shape (n_outputs, n_vectors), or (n_classes − 1, n_vectors) with `n_support`
        The vectors' coefficients.
    intercept : ndarray of shape (n_outputs,)
        The biases.
    classes : ndarray of shape (n_classes,), optional
        The labels. A model without them has only balls.
    scheme : {"ovr", "ovo"}
        Whether three or more classes have a problem each, or one for each pair.
    n_support : ndarray of shape (n_classes,), optional
        For pairs, the number of vectors of each class, if `coef` has LIBSVM's layout.
    balls : tuple of Ball
        The balls whose centres the last outputs stand for.
    feature_scale : ndarray of shape (n_features,), optional
        Factors on the features of the vectors and of every point, applied before the kernel.
    columns : ndarray of shape (n_vectors,), optional
        With a precomputed kernel, the column of each vector.
    """

    kernel: Kernel | None
    vectors: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray
    _: KW_ONLY
    classes: np.ndarray | None = None
    scheme: str = "ovr"
    n_support: np.ndarray | None = None
    balls: tuple[Ball, ...] = ()
    feature_scale: np.ndarray | None = None
    columns: np.ndarray | None = None

    def __post_init__(self) -> None:
        own = {}
        for name, dtype in _ARRAY_TYPES.items():
            if (given := getattr(self, name)) is not None:
                own[name] = np.array(given, dtype, order="C")
                # Compiled code is built for writeable arrays, so only the view that is shown is locked.
                shown = vars(self)[name] = own[name].view()
                shown.flags.writeable = False
        vars(self)["balls"] = tuple(self.balls)
        self._check()
        self._expansion: Expansion | None
        vars(self)["_expansion"] = None
        if self.kernel is not None:
            vectors = self._scaled(own["vectors"])
            vars(self)["_expansion"] = Expansion(
                self.kernel, vectors, own["coef"], own["intercept"], self._blocks()
            )

    def _check(self) -> None:
        if self.n_classes < 2 and (self.classes is not None or not self.balls):
            raise ValueError("A model needs two or more classes, or a ball.")
        if (self.kernel is None) == (self.columns is None) or (self.kernel is None and self.balls):
            raise ValueError("A model needs a kernel or, if it has no balls, columns of a precomputed one.")
        if self.vectors.ndim != 2:
            raise ValueError(
                f"vectors must be a table of rows by features, not of shape {self.vectors.shape}."
            )
        n_vectors = len(self.vectors) if self.columns is None else self.columns.size
        n_outputs = self.n_problems + len(self.balls)
        shapes = {
            "coef": (n_outputs if self.n_support is None else self.n_classes - 1, n_vectors),
            "intercept": (n_outputs,),
            "classes": (self.n_classes,),
            "n_support": (self.n_classes,),
            "feature_scale": (self.vectors.shape[1],),
            "columns": (n_vectors,),
        }
        for name, shape in shapes.items():
            if (array := getattr(self, name)) is not None and array.shape != shape:
                raise ValueError(f"{name} must have shape {shape} in this model, not {array.shape}.")
        for name in ("vectors", "coef", "intercept", "feature_scale"):
            if (array := getattr(self, name)) is not None and not np.isfinite(array).all():
                raise ValueError(f"{name} contains NaN or infinity.")
        if self.columns is not None and (self.columns < 0).any():
            raise ValueError("columns must not be negative.")
        if self.n_support is not None:
            if self.balls or not multiclass.is_pairwise(self.n_classes, self.scheme):
                raise ValueError("n_support is only for one-vs-one models of three or more classes.")
            if self.n_support.min() < 0 or self.n_support.sum() != n_vectors:
                raise ValueError(f"n_support must count the {n_vectors} vectors, but is {self.n_support}.")

    def __getstate__(self) -> dict[str, Any]:
        return {"format": FORMAT} | {field.name: getattr(self, field.name) for field in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["format"] != FORMAT:
            raise ValueError(
                f"This model was saved in format {state['format']}, and this svmlab reads format {FORMAT}. "
                "Upgrade svmlab."
            )
        vars(self).update({field.name: state[field.name] for field in fields(self)})
        self.__post_init__()

    @property
    def n_classes(self) -> int:
        """The number of classes, which is 0 for an outlier detector."""
        return 0 if self.classes is None else self.classes.size

    @property
    def n_problems(self) -> int:
        """The number of two-class problems."""
        return multiclass.count_problems(self.n_classes, self.scheme)

    def expansion(self) -> Expansion | None:
        """Return a copy of the outputs as a function of scaled points, or None if there is no kernel."""
        if self.kernel is None:
            return None
        vectors = self._scaled(self.vectors.copy())
        return Expansion(self.kernel, vectors, self.coef.copy(), self.intercept.copy(), self._blocks())

    def dense_coef(self) -> np.ndarray:
        """Return the coefficients as (outputs, vectors)."""
        return spread_blocks(self.coef, self._blocks(), len(self.intercept))

    def normals(self) -> np.ndarray:
        """Return each output's weight vector among the features as given, for the linear kernel."""
        if self._expansion is None or self._expansion.normals is None:
            raise AttributeError("Weight vectors such as coef_ exist only for the linear kernel.")
        return self._scaled(self._expansion.normals.copy())

    def reduced(self, kept: np.ndarray, expansion: Expansion) -> "KernelModel":
        """Return the model with this rule and the coefficients of an expansion on the vectors `kept`."""
        if len(kept) == len(self.vectors):
            return self
        coef, intercept = expansion.dense_coef(), expansion.intercept
        return replace(self, vectors=self.vectors[kept], coef=coef, intercept=intercept, n_support=None)

    def values(self, X: ArrayLike, n_threads: int = 1) -> np.ndarray:
        """Return the outputs as (points, outputs)."""
        X = self._points(X)
        if self._expansion is None:
            return X[:, self.columns] @ self.dense_coef().T + self.intercept
        return self._expansion(self._scaled(X), n_threads)

    def values_and_distances(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the problems' values, and the squared distance from each ball's centre, a point a row."""
        X = self._points(X)
        values, products = np.hsplit(self.values(X), [self.n_problems])
        diagonal = self.kernel.diagonal(self._scaled(X)) if self.kernel else np.empty(0)
        for ball, column in zip(self.balls, products.T, strict=True):
            column[:] = ball.squared_distances(diagonal, column)
        return values, products

    def class_scores(self, X: ArrayLike, n_threads: int = 1) -> np.ndarray:
        """Return the problems' score for each class, or with two classes one that favours the second."""
        X, n_classes, n_problems = self._points(X), self.n_classes, self.n_problems
        if self._expansion is None:
            return multiclass.class_scores(self.values(X), n_classes, self.scheme)
        scores = np.empty(len(X) if n_classes == 2 else (len(X), n_classes))

        def keep(rows: slice, values: np.ndarray, error: float) -> None:
            scores[rows] = multiclass.class_scores(values[:n_problems].T, n_classes, self.scheme)

        self._expansion.evaluate(self._scaled(X), keep, np.float64, n_threads)
        return scores

    def best_codes(self, X: ArrayLike, n_threads: int = 1) -> np.ndarray:
        """Return the position in `classes` of the best of `class_scores`."""
        X, n_classes, n_problems = self._points(X), self.n_classes, self.n_problems
        if self._expansion is None or self._expansion.normals is not None:
            return multiclass.best_class(self.class_scores(X, n_threads))
        # float32 is twice as fast. The few rows that its rounding could turn are done again in float64.
        codes, doubtful = np.empty(len(X), np.intp), np.empty(len(X), bool)

        def decide(rows: slice, values: np.ndarray, error: float) -> None:
            codes[rows], doubtful[rows] = multiclass.decide(
                values[:n_problems], error, n_classes, self.scheme
            )

        self._expansion.evaluate(self._scaled(X), decide, np.float32, n_threads)
        if doubtful.any():
            codes[doubtful] = multiclass.best_class(self.class_scores(X[doubtful], n_threads))
        return codes

    def _blocks(self) -> list[Block]:
        if self.n_support is None:
            return [Block(slice(0, self.coef.shape[1]), np.arange(len(self.coef)))]
        return multiclass.pair_blocks(self.n_support)

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return X if self.feature_scale is None else X * self.feature_scale

    def _points(self, X: ArrayLike) -> np.ndarray:
        X = as_points(X)
        if self.columns is None and X.shape[1] != self.vectors.shape[1]:
            raise ValueError(f"The model takes {self.vectors.shape[1]} features, but X has {X.shape[1]}.")
        return X


_ARRAY_TYPES = {
    "vectors": np.float64,
    "coef": np.float64,
    "intercept": np.float64,
    "feature_scale": np.float64,
    "n_support": np.intp,
    "columns": np.intp,
    "classes": None,
}
