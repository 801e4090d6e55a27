"""WR-SVM (Rizwan et al., 2021): one-vs-all SVMs, and a ball around each class that can overrule them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from svmlab.estimators import multiclass
from svmlab.estimators.constant import warn_if_constant
from svmlab.estimators.fitting import validation
from svmlab.estimators.fitting.fitted import ModelClassifier, from_model
from svmlab.estimators.fitting.kernel_input import self_similarity
from svmlab.estimators.fitting.weights import (
    weighted_classes,
    without_weightless,
)
from svmlab.estimators.model import KernelModel
from svmlab.estimators.multiclass import Task
from svmlab.kernels import KernelMatrix
from svmlab.solvers import SMO, Certificate, Problems, Solution, Solver, solve_many
from svmlab.solvers.ball import CENTERS, Ball, enclosing_ball
from svmlab.solvers.separability import linearly_separable, solve_hard_margin

RULES = ("veto", "strict")
MARGINS = ("auto", "soft")

# A radius must be sharper than a hyperplane: it is set by one row, not by many.
_BALL_TOL_FACTOR = 1e-3


def one_score_a_class(values: np.ndarray) -> np.ndarray:
    """Turn one-vs-all values as (points, problems) into (points, classes): two classes share a hyperplane."""
    return np.hstack([-values, values]) if values.shape[1] == 1 else values


def claimants(scores: np.ndarray, inside: np.ndarray, rule: str) -> np.ndarray:
    """Say where a class may claim a point: its ball holds it and, if strict, its score is positive."""
    return inside & (scores > 0) if rule == "strict" else inside


def ruled_scores(scores: np.ndarray, may_claim: np.ndarray) -> np.ndarray:
    """Lower the other classes' scores beneath every claimant's. A point that none claims keeps its scores."""
    overruled = ~may_claim & may_claim.any(axis=1, keepdims=True)
    return scores - overruled * (np.ptp(scores, axis=1, keepdims=True) + 1)


def final_scores(scores: np.ndarray, inside: np.ndarray, rule: str) -> np.ndarray:
    """Return the scores under the rule: one a class, or with two classes one that favours the second."""
    scores = ruled_scores(scores, claimants(scores, inside, rule))
    return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores


def class_balls(
    matrix: KernelMatrix, codes: np.ndarray, counts: np.ndarray, center: str, tol: float
) -> list[Ball]:
    """Return the ball round each class's rows, each taken `counts` times."""
    members = [np.flatnonzero(codes == code) for code in range(codes.max() + 1)]
    return [enclosing_ball(matrix.subset(own), center, tol=tol, sample_weight=counts[own]) for own in members]


def center_coefficients(codes: np.ndarray, balls: list[Ball]) -> np.ndarray:
    """Return each class's centre as coefficients on all the rows."""
    coef = np.zeros((len(balls), len(codes)))
    for code, ball in enumerate(balls):
        coef[code, codes == code] = ball.weights
    return coef


def held_by(balls: Sequence[Ball], squared_distances: np.ndarray) -> np.ndarray:
    """Say which balls hold each point, as (points, classes)."""
    return np.column_stack([ball.holds(own) for ball, own in zip(balls, squared_distances.T, strict=True)])


class BallQueries(ABC):
    """What can be asked of a classifier that has a ball round each class."""

    rule: str

    @abstractmethod
    def _measure(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the plain scores, the squared distances to the centres, and which balls hold each point."""

    def ball_distances(self, X: ArrayLike) -> np.ndarray:
        """Return each point's distance from each ball's centre as (points, classes); compare `radii_`."""
        return np.sqrt(self._measure(X)[1])

    def in_balls(self, X: ArrayLike) -> np.ndarray:
        """Say which balls hold each point, as (points, classes)."""
        return self._measure(X)[2]

    def accepts(self, X: ArrayLike) -> np.ndarray:
        """Say whether some class may claim each point under the rule. If not, it belongs to no class."""
        scores, _, inside = self._measure(X)
        return claimants(scores, inside, self.rule).sum(axis=1) > 0


class WRSVMClassifier(BallQueries, ModelClassifier):
    """The weighted-radius SVM: the best one-vs-all score among the classes whose ball holds the point.

    The hyperplanes are a plain SVM's; the balls are fitted afterwards and do not move them. `predict`
    always gives a class, falling back on the plain SVM, and `accepts` says where it had to.

    Parameters
    ----------
    C : float
        The penalty on margin errors.
    kernel : {"rbf", "linear", "poly", "auto", "precomputed"} or callable
        For the hyperplanes and the balls. ``"auto"`` is linear if every class is linearly separable from
        the rest, and otherwise RBF. Precomputed values, and a function's, must have the same k(x, x) for
        every point, as the RBF kernel has.
    gamma : float or {"scale", "auto"}
        As in scikit-learn's ``SVC``.
    center : {"weighted", "mean", "exact"}
        The paper's weighted mean, the class mean, or the centre of the smallest ball.
    rule : {"veto", "strict"}
        A class may claim a point if its ball holds it; under ``"strict"`` its score must be positive too.
    margin : {"auto", "soft"}
        With ``"auto"`` and the linear kernel, a separable class gets the hard margin in place of `C`.
    degree, coef0
        For the polynomial kernel, as in scikit-learn's ``SVC``.
    tol : float
        The KKT tolerance of the hyperplanes. Exact balls are solved to a thousandth of it, relative to
        their size.
    solver : Solver, optional
        Solves the soft-margin problems. The default is `SMO`.
    class_weight : dict, "balanced" or None
        Factors on each class's C. They move no ball, and no hard margin.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    radii_ : ndarray of shape (n_classes,)
        Each ball's radius in the kernel's feature space: the distance of the class's farthest row.
    balls_ : list of Ball
        Each class's ball, with one weight for each of its rows that was not left out.
    separable_ : ndarray of shape (n_classes,) or None
        Whether each class is linearly separable from the rest. None if no setting called for the check.
    kernel_ : Kernel
        The kernel that was used.
    certificates_ : list of Certificate
        One for each hyperplane, then one for each ball if they are exact.
    support_, support_vectors_, n_support_, dual_coef_, intercept_ : ndarray
        The hyperplanes, as in ``SVC(multiclass="ovr")``.
    expansion_ : Expansion
        What prediction evaluates: each hyperplane's value, then each centre's product with the point.

    Examples
    --------
    >>> model = WRSVMClassifier(kernel="linear").fit([[0], [1], [3], [7], [9]], list("aaabb"))
    >>> model.predict([[2], [50]]).tolist(), model.accepts([[2], [50]]).tolist()
    (['a', 'b'], [True, False])
    """

    balls_ = from_model(lambda model: list(model.balls))

    def __init__(
        self,
        C: float = 1.0,
        kernel: str | Callable = "rbf",
        gamma: float | str = "scale",
        center: str = "weighted",
        rule: str = "veto",
        *,
        margin: str = "auto",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        solver: Solver | None = None,
        class_weight: Any = None,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.gamma = gamma
        self.center = center
        self.rule = rule
        self.margin = margin
        self.degree = degree
        self.coef0 = coef0
        self.tol = tol
        self.solver = solver
        self.class_weight = class_weight

    @property
    def _checks_separability(self) -> bool:
        return self.kernel == "auto" or (self.kernel == "linear" and self.margin == "auto")

    @property
    def _takes_sparse(self) -> bool:  # type: ignore[override]
        return not self._checks_separability

    @validation.all_or_nothing
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Check separability if a setting needs it, fit the hyperplanes, and then the balls.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Finite training data, or its square kernel matrix. The check of separability needs dense rows.
        y : array-like of shape (n_samples,)
            Labels of any type.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts: in its C, in ``gamma="scale"`` and in its class's centre. A ball
            holds every row that has any weight.
        """
        self._check_parameters()
        points, labels = self._checked_training_data(X, y)
        classes, codes, counts, by_class = weighted_classes(labels, sample_weight, self.class_weight)
        weights = counts * by_class[codes]
        rows, _, codes = without_weightless(weights, codes)
        tasks = multiclass.split(codes, len(classes), "ovr")
        separable, name = None, self.kernel
        if self._checks_separability:
            separable = np.resize([linearly_separable(points[rows], t.signs) for t in tasks], len(classes))
            name = "linear" if name == "linear" or separable.all() else "rbf"
        data = self._training_set(points, counts, weights, name)
        matrix, diagonal = data.matrix, self_similarity(data)

        hard = np.zeros(len(classes), bool)
        if separable is not None and name == "linear" and self.margin == "auto":
            hard = separable
        planes = self._hyperplanes(matrix, tasks, data.weights, hard)
        balls = class_balls(matrix, codes, counts[rows], self.center, _BALL_TOL_FACTOR * self.tol)

        self.separable_ = separable
        self.radii_ = np.array([ball.radius for ball in balls])
        self.certificates_ = [certificate for _, certificate in planes]
        self.certificates_ += [ball.certificate for ball in balls if ball.certificate]
        solutions = [solution for solution, _ in planes]
        support, self.dual_coef_, self.n_support_ = multiclass.pack_coefficients(
            codes, len(classes), "ovr", tasks, [solution.alpha for solution in solutions]
        )
        self.support_ = rows[support].astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if data.kernel is None else data.points[support]
        rule: dict[str, Any] = {"classes": classes, "balls": tuple(balls), "self_similarity": diagonal}
        outputs = _outputs(codes, tasks, solutions, balls)
        self.model_, _ = data.model_on(*outputs, **rule)
        validation.warn_if_unconverged(self.certificates_, self.tol)
        warn_if_constant(self, data.points, lambda rows: self._codes_of_points(self.model_, rows))
        return self

    def _check_parameters(self) -> None:
        validation.check_positive("C", self.C, allow_infinity=True)
        validation.check_positive("tol", self.tol)
        self._check_kernel("linear", "poly", "rbf", "auto", "precomputed")
        validation.check_choice("center", self.center, CENTERS)
        validation.check_choice("rule", self.rule, RULES)
        validation.check_choice("margin", self.margin, MARGINS)

    def _hyperplanes(
        self, matrix: KernelMatrix, tasks: list[Task], weights: np.ndarray, hard: np.ndarray
    ) -> list[tuple[Solution, Certificate]]:
        planes = {
            k: solve_hard_margin(matrix.X, task.signs, self.tol) for k, task in enumerate(tasks) if hard[k]
        }
        if soft := [k for k in range(len(tasks)) if not planes.get(k)]:
            problems = Problems.of_rows([tasks[k] for k in soft], self.C * weights)
            solved = solve_many(self.solver or SMO(tol=self.tol), matrix, problems, tol=self.tol)
            planes |= {k: (solved.solution(j), solved.certificate(j)) for j, k in enumerate(soft)}
        return [plane for _, plane in sorted(planes.items()) if plane]

    @property
    def centers_(self) -> np.ndarray:
        """The centre of each class's ball, for the linear kernel."""
        model = self._fitted_model()
        return model.normals()[model.n_problems :]

    def svm_scores(self, X: ArrayLike) -> np.ndarray:
        """Return the plain one-vs-all scores as (points, classes). For two classes they are −f and f."""
        return self._measure(X)[0]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the SVM's scores, with those of overruled classes lowered beneath the claimants'.

        For two classes there is one score a point, positive for ``classes_[1]``.
        """
        return super().decision_function(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with the best `decision_function`, even for a point that `accepts` rejects."""
        return super().predict(X)

    def _scores(self, model: KernelModel, X: ArrayLike) -> np.ndarray:
        return _final_scores(model, self._checked_points(X), self.rule)

    def _codes_of_points(self, model: KernelModel, points: Any) -> np.ndarray:
        return multiclass.best_class(_final_scores(model, points, self.rule))

    def _measure(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return _measure(self._fitted_model(), self._checked_points(X))


def _measure(model: KernelModel, points: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the SVM's scores, the squared distances to the centres, and which balls hold each point."""
    values, distances = model.values_and_distances(points)
    return one_score_a_class(values), distances, held_by(model.balls, distances)


def _final_scores(model: KernelModel, points: Any, rule: str) -> np.ndarray:
    scores, _, inside = _measure(model, points)
    return final_scores(scores, inside, rule)


def _outputs(
    codes: np.ndarray, tasks: list[Task], planes: list[Solution], balls: list[Ball]
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the rows, coefficients and biases of hyperplanes and centres, which share kernel values."""
    signed = [task.signs * plane.alpha for task, plane in zip(tasks, planes, strict=True)]
    coef = np.vstack([signed, center_coefficients(codes, balls)])
    used = np.flatnonzero(coef.any(axis=0))
    return used, coef[:, used], np.array([plane.bias for plane in planes] + [0.0] * len(balls))
