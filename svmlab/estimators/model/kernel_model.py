"""The fitted model that every kernel estimator holds and predicts with."""

from collections.abc import Callable
from dataclasses import KW_ONLY, InitVar, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse

from svmlab.estimators import multiclass
from svmlab.estimators.fitting import probability
from svmlab.estimators.fitting.linear import FEWEST_ROWS, CancellingCoefficients
from svmlab.estimators.model import voting
from svmlab.kernels import Expansion, Kernel
from svmlab.kernels.coefficients import Block, Coefficients
from svmlab.kernels.evaluators import (
    Evaluator,
    LinearEvaluator,
    StoredEvaluator,
    make_evaluator,
    ready_points,
)
from svmlab.kernels.offsets import far_origin, shifted
from svmlab.kernels.points import as_points
from svmlab.solvers.ball import Ball

#: The version of a pickled `KernelModel`. A change in its fields' meaning needs a new one.
#: Format 1 has no `sigmoids` or `self_similarity`, and its vectors are always dense and float64.
FORMAT = 2

# From so many classes on, a knockout is quicker than the values of all pairs.
FEWEST_CLASSES_FOR_KNOCKOUT = 16


@dataclass(frozen=True, eq=False)
class KernelModel:
    """Kernel expansions over shared vectors, and the rule that turns their values into an answer.

    It has an output for each two-class problem, and then one for each ball: the product of a point with
    that ball's centre. With neither classes nor balls it has one output, that of a regressor or a one-class
    SVM. It checks its parts against each other, and keeps read-only copies of them.

    Parameters
    ----------
    kernel : Kernel or None
        None if the points to predict are rows of a precomputed kernel matrix.
    vectors : ndarray or sparse matrix of shape (n_vectors, n_features)
        Empty with a precomputed kernel. With the linear kernel, dense float32 vectors stay in float32.
    coef : ndarray of shape (n_outputs, n_vectors), or (n_classes − 1, n_vectors) with `n_support`
        The vectors' coefficients.
    intercept : ndarray of shape (n_outputs,)
        The biases.
    classes : ndarray of shape (n_classes,), optional
        The labels of a classifier.
    scheme : {"ovr", "ovo", "dag", "crammer_singer"}
        Three or more classes have an output each ("ovr", "crammer_singer"), or one for each pair, and then
        the pairs vote ("ovo") or knock classes out ("dag").
    n_support : ndarray of shape (n_classes,), optional
        For pairs, the number of vectors of each class, if `coef` has LIBSVM's layout.
    balls : tuple of Ball
        The balls whose centres the last outputs stand for.
    feature_scale : ndarray of shape (n_features,), optional
        Factors on the features of the vectors and of every point, applied before the kernel.
    columns : ndarray of shape (n_vectors,), optional
        With a precomputed kernel, the column of each vector.
    sigmoids : ndarray of shape (n_problems, 2), optional
        The A and B by which each problem's value f gives its positive side the probability
        1 / (1 + exp(A·f + B)). That side is the first class of a pair, but the second if there are only two.
    self_similarity : float, optional
        With a precomputed kernel and balls, the k(x, x) of every point.
    copy : bool
        If false, it takes over `vectors`, which the caller must then leave alone.
    """

    kernel: Kernel | None
    vectors: Any
    coef: np.ndarray
    intercept: np.ndarray
    _: KW_ONLY
    classes: np.ndarray | None = None
    scheme: str = "ovr"
    n_support: np.ndarray | None = None
    balls: tuple[Ball, ...] = ()
    feature_scale: np.ndarray | None = None
    columns: np.ndarray | None = None
    sigmoids: np.ndarray | None = None
    self_similarity: float | None = None
    copy: InitVar[bool] = True

    def __post_init__(self, copy: bool) -> None:
        own = {"vectors": self._own_vectors(copy)}
        for name, dtype in _ARRAY_TYPES.items():
            if (given := getattr(self, name)) is not None:
                own[name] = np.array(given, dtype, order="C")
        # Compiled code is built for writeable arrays, so only the views that are shown are locked.
        vars(self).update({name: _locked(array) for name, array in own.items()}, balls=tuple(self.balls))
        self._check()
        self._own: dict[str, Any]
        vars(self)["_own"] = own

    @cached_property
    def _evaluator(self) -> Evaluator:
        """The outputs as a function of scaled points. It is made on first use, and is not pickled."""
        kind = CancellingCoefficients if self.coef.shape[1] >= FEWEST_ROWS else Coefficients
        coefficients = kind(self._own["coef"], self._own["intercept"], self._blocks())
        if self.kernel is None:
            return StoredEvaluator(self._own["columns"], coefficients)
        return make_evaluator(self.kernel, self._scaled(self._own["vectors"]), coefficients)

    def _own_vectors(self, copy: bool) -> Any:
        if issparse(self.vectors):
            return as_points(self.vectors.copy() if copy else self.vectors)
        vectors = np.asarray(self.vectors)
        # A linear model predicts from its normals, so more digits in its vectors would only take memory.
        single = vectors.dtype == np.float32 and self.kernel is not None and self.kernel.name == "linear"
        return np.array(vectors, np.float32 if single else np.float64, order="C", copy=copy or None)

    def _check(self) -> None:
        if self.classes is not None and self.n_classes < 2:
            raise ValueError("A model with classes needs two or more classes.")
        if self.sigmoids is not None and self.classes is None:
            raise ValueError("sigmoids are only for a model with classes.")
        if (self.kernel is None) == (self.columns is None):
            raise ValueError("A model needs a kernel or columns of a precomputed one.")
        if self.kernel is None and self.balls and self.self_similarity is None:
            raise ValueError("A model with balls needs a kernel or self_similarity.")
        if self.vectors.ndim != 2:
            raise ValueError(
                f"vectors must be a table of rows by features, not of shape {self.vectors.shape}."
            )
        n_vectors = self.vectors.shape[0] if self.columns is None else self.columns.size
        n_outputs = self.n_problems + len(self.balls)
        shapes = {
            "coef": (n_outputs if self.n_support is None else self.n_classes - 1, n_vectors),
            "intercept": (n_outputs,),
            "classes": (self.n_classes,),
            "n_support": (self.n_classes,),
            "feature_scale": (self.vectors.shape[1],),
            "columns": (n_vectors,),
            "sigmoids": (self.n_problems, 2),
        }
        for name, shape in shapes.items():
            if (array := getattr(self, name)) is not None and array.shape != shape:
                raise ValueError(f"{name} must have shape {shape} in this model, not {array.shape}.")
        for name in ("vectors", "coef", "intercept", "feature_scale", "sigmoids"):
            array = getattr(self, name)
            if array is not None and not np.isfinite(array.data if issparse(array) else array).all():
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
        if state["format"] > FORMAT:
            raise ValueError(
                f"This model was saved in format {state['format']}, and this svmlab reads formats up to "
                f"{FORMAT}. Upgrade svmlab."
            )
        vars(self).update({field.name: state.get(field.name, field.default) for field in fields(self)})
        self.__post_init__(copy=True)

    @property
    def n_classes(self) -> int:
        """The number of classes, which is 0 for a regressor or an outlier detector."""
        return 0 if self.classes is None else self.classes.size

    @property
    def n_problems(self) -> int:
        """The number of outputs that are not balls."""
        if self.classes is None:
            return 0 if self.balls else 1
        return multiclass.count_problems(self.n_classes, self.scheme)

    def expansion(self) -> Expansion | None:
        """Return a copy of the outputs as a function of scaled points, or None if there is no kernel."""
        if self.kernel is None:
            return None
        vectors = self._scaled(self.vectors.astype(np.float64))
        return Expansion(self.kernel, vectors, self.coef.copy(), self.intercept.copy(), self._blocks())

    def dense_coef(self) -> np.ndarray:
        """Return the coefficients as (outputs, vectors)."""
        return self._evaluator.coefficients.dense()

    def normals(self) -> np.ndarray:
        """Return each output's weight vector among the features as given, for the linear kernel."""
        if self.kernel is None or self.kernel.name != "linear":
            raise AttributeError("Weight vectors such as coef_ exist only for the linear kernel.")
        if isinstance(self._evaluator, LinearEvaluator):
            return self._scaled(self._evaluator.normals.copy())
        return self._scaled(self._evaluator.coefficients.combine(self._scaled(self._own["vectors"])))

    def reduced(self, kept: np.ndarray, expansion: Expansion) -> "KernelModel":
        """Return the model with this rule and the coefficients of an expansion on the vectors `kept`."""
        if len(kept) == self.coef.shape[1]:
            return self
        coef, intercept = expansion.dense_coef(), expansion.intercept
        basis: Any = (
            {"vectors": self.vectors[kept]} if self.columns is None else {"columns": self.columns[kept]}
        )
        return replace(self, **basis, coef=coef, intercept=intercept, n_support=None, sigmoids=None)

    def values(self, X: ArrayLike, n_threads: int = 1) -> np.ndarray:
        """Return the outputs as (points, outputs)."""
        return self._evaluator.values(self._scaled(self._points(X)), n_threads)

    def values_and_distances(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the problems' values, and the squared distance from each ball's centre, a point a row."""
        X = self._points(X)
        values, products = np.hsplit(self.values(X), [self.n_problems])
        if self.kernel is not None and self.kernel.name == "linear":
            # Measured from amid the vectors, as the products cancel if a column lies far from 0.
            origin = far_origin(self.vectors)
            X, centers = shifted(X, origin), shifted(self.normals()[self.n_problems :], origin)
            distances = self.kernel.diagonal(X)[:, None] - 2 * (X @ centers.T) + self.kernel.diagonal(centers)
            return values, np.maximum(distances, 0.0)
        diagonal = self.kernel.diagonal(self._scaled(X)) if self.kernel else np.array(self.self_similarity)
        for ball, column in zip(self.balls, products.T, strict=True):
            column[:] = ball.squared_distances(diagonal, column)
        return values, products

    def class_scores(self, X: ArrayLike, n_threads: int = 1) -> np.ndarray:
        """Return the problems' score for each class, or with two classes one that favours the second."""
        shape = () if self.n_classes == 2 else (self.n_classes,)
        return self._answers(self._points(X), self._scores_of, shape, n_threads)

    def votes(self, X: ArrayLike, n_threads: int = 1) -> np.ndarray:
        """Return the pairs that each class wins. As in LIBSVM, a value of 0 is a win for the second."""
        return self._answers(self._points(X), self._votes_of, (self.n_classes,), n_threads)

    def _votes_of(self, values: np.ndarray) -> np.ndarray:
        # A score is within ⅓ of the class's votes.
        return np.rint(multiclass.class_scores(np.where(values > 0, 1.0, -1.0), self.n_classes, "ovo"))

    def _scores_of(self, values: np.ndarray) -> np.ndarray:
        return multiclass.class_scores(values, self.n_classes, self.scheme)

    def probabilities(self, X: ArrayLike, n_threads: int = 1) -> np.ndarray:
        """Return each class's probability as (points, classes), if the model has `sigmoids`."""
        if self.sigmoids is None:
            raise ValueError("This model has no sigmoids. Fit it with probability=True.")
        rule = self.sigmoids, self.n_classes, self.scheme
        return self._answers(
            self._points(X), lambda f: probability.class_probabilities(f, *rule), rule[1:2], n_threads
        )

    def _answers(
        self, points: Any, rule: Callable[[np.ndarray], np.ndarray], shape: tuple[int, ...], n_threads: int
    ) -> np.ndarray:
        """Apply a rule that gives each point an answer of this shape to the problems' values, by chunks."""
        answers, n_problems = np.empty((points.shape[0], *shape)), self.n_problems

        def keep(rows: slice, values: np.ndarray, error: float) -> None:
            answers[rows] = rule(values[:n_problems].T)

        self._evaluator.evaluate(self._scaled(points), keep, np.float64, n_threads)
        return answers

    def best_codes(self, X: ArrayLike, n_threads: int = 1) -> np.ndarray:
        """Return the position in `classes` of the best of `class_scores`."""
        return self._winners(self._points(X), n_threads, by_votes=False)

    def most_voted(self, X: ArrayLike, n_threads: int = 1) -> np.ndarray:
        """Return the position in `classes` of the first class that has the most `votes`."""
        return self._winners(self._points(X), n_threads, by_votes=True)

    def _winners(self, points: Any, n_threads: int, by_votes: bool) -> np.ndarray:
        evaluator, n_classes = self._evaluator, self.n_classes

        def exact(values: np.ndarray) -> np.ndarray:
            return multiclass.best_class(self._votes_of(values) if by_votes else self._scores_of(values))

        def knock_out(rows: slice, kernel_rows: np.ndarray, error: float) -> None:
            winners = (
                voting.clear_dag_winners if self.scheme == "dag" and not by_votes else voting.clear_winners
            )
            codes[rows] = winners(evaluator.coefficients, kernel_rows, error)

        def decide(rows: slice, values: np.ndarray, error: float) -> None:
            best, doubtful = multiclass.decide(values[: self.n_problems], error, n_classes, self.scheme)
            codes[rows] = np.where(doubtful, -1, best)

        # Both shortcuts may use float32, which is twice as fast. They leave −1 for the few rows in doubt.
        codes, dtype = np.empty(points.shape[0], np.intp), evaluator.quickest_type(points.shape[0])
        if self.n_support is not None and n_classes >= FEWEST_CLASSES_FOR_KNOCKOUT and evaluator.has_rows:
            evaluator.evaluate_rows(self._scaled(points), knock_out, dtype, n_threads)
        elif dtype is np.float32 and not by_votes:
            evaluator.evaluate(self._scaled(points), decide, dtype, n_threads)
        else:
            return self._answers(points, exact, (), n_threads).astype(np.intp)
        if (doubtful := codes < 0).any():
            codes[doubtful] = self._answers(points[doubtful], exact, (), n_threads)
        return codes

    def _blocks(self) -> list[Block]:
        if self.n_support is None:
            return [Block(slice(0, self.coef.shape[1]), np.arange(len(self.coef)))]
        return multiclass.pair_blocks(self.n_support)

    def _scaled(self, X: np.ndarray) -> np.ndarray:
        return X if self.feature_scale is None else X * self.feature_scale

    def _points(self, X: Any) -> np.ndarray:
        is_single = type(X) is np.ndarray and X.dtype == np.float32 and X.ndim == 2
        if not (is_single and isinstance(self._evaluator, LinearEvaluator) and not self.balls):
            X = ready_points(X) if self.feature_scale is None else as_points(X)
        if self.columns is None and X.shape[1] != self.vectors.shape[1]:
            raise ValueError(f"The model takes {self.vectors.shape[1]} features, but X has {X.shape[1]}.")
        return X


def _locked(array: Any) -> Any:
    """Return a read-only view of a dense or a CSR array."""
    if issparse(array):
        return csr_array(tuple(map(_locked, (array.data, array.indices, array.indptr))), array.shape)
    view = array.view()
    view.flags.writeable = False
    return view


_ARRAY_TYPES = {
    "sigmoids": np.float64,
    "coef": np.float64,
    "intercept": np.float64,
    "feature_scale": np.float64,
    "n_support": np.intp,
    "columns": np.intp,
    "classes": None,
}
