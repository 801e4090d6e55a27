"""WR-SVM (Rizwan et al., 2021): one-vs-all SVMs, and a ball around each class that can overrule them."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import validate_data

from svmlab.estimators import multiclass, validation
from svmlab.estimators.fitted import ModelClassifier, from_model
from svmlab.estimators.model import KernelModel
from svmlab.estimators.multiclass import Task
from svmlab.estimators.weights import row_weights, weighted_gamma, without_weightless
from svmlab.kernels import Kernel, KernelMatrix
from svmlab.solvers import SMO, Certificate, DualProblem, Solution, Solver, solve_certified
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


class WRSVMClassifier(ModelClassifier):
    """The weighted-radius SVM: the best one-vs-all score among the classes whose ball holds the point.

    The hyperplanes are a plain SVM's; the balls are fitted afterwards and do not move them. `predict`
    always gives a class, falling back on the plain SVM, and `accepts` says where it had to.

    Parameters
    ----------
    C : float
        The penalty on margin errors.
    kernel : {"rbf", "linear", "poly", "auto"}
        For the hyperplanes and the balls. ``"auto"`` is linear if every class is linearly separable from
        the rest, and otherwise RBF.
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
        kernel: str = "rbf",
        gamma: float | str = "scale",
        center: str = "weighted",
        rule: str = "veto",
        *,
        margin: str = "auto",
        degree: int = 3,
        coef0: float = 0.0,
        tol: float = 1e-3,
        solver: Solver | None = None,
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

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Check separability if a setting needs it, fit the hyperplanes, and then the balls.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Dense, finite training data.
        y : array-like of shape (n_samples,)
            Labels of any type.
        sample_weight : array-like of shape (n_samples,), optional
            How many times each row counts: in its C, in ``gamma="scale"`` and in its class's centre. A ball
            holds every row that has any weight.
        """
        self._check_parameters()
        points, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        classes, codes = validation.encode_labels(labels)
        weights = row_weights(classes, codes, None, sample_weight)
        rows, weights, points, codes = without_weightless(weights, points, codes)
        tasks = multiclass.split(codes, len(classes), "ovr")
        separable = None
        if self.kernel == "auto" or (self.kernel == "linear" and self.margin == "auto"):
            separable = np.resize([linearly_separable(points, task.signs) for task in tasks], len(classes))
        name = self.kernel if self.kernel != "auto" else "linear" if np.all(separable) else "rbf"
        gamma = weighted_gamma(name, self.gamma, points, weights)
        kernel = Kernel.for_data(name, gamma, points, self.degree, self.coef0)
        matrix = KernelMatrix(kernel, points)

        hard = np.zeros(len(classes), bool)
        if separable is not None and name == "linear" and self.margin == "auto":
            hard = separable
        planes = [self._hyperplane(matrix, task, weights, hard[k]) for k, task in enumerate(tasks)]
        members = [np.flatnonzero(codes == code) for code in range(len(classes))]
        balls = [
            enclosing_ball(
                matrix.subset(own), self.center, tol=_BALL_TOL_FACTOR * self.tol, sample_weight=weights[own]
            )
            for own in members
        ]

        self.separable_ = separable
        self.radii_ = np.array([ball.radius for ball in balls])
        self.certificates_ = [certificate for _, certificate in planes]
        self.certificates_ += [ball.certificate for ball in balls if ball.certificate]
        alphas = [solution.alpha for solution, _ in planes]
        support, self.dual_coef_, self.n_support_ = multiclass.pack_coefficients(
            codes, len(classes), "ovr", tasks, alphas
        )
        self.support_, self.support_vectors_ = rows[support].astype(np.int32), points[support]
        self.model_ = _model(
            kernel, points, classes, codes, tasks, [solution for solution, _ in planes], balls
        )
        validation.warn_if_unconverged(self.certificates_, self.tol)
        return self

    def _check_parameters(self) -> None:
        validation.check_positive("C", self.C, allow_infinity=True)
        validation.check_positive("tol", self.tol)
        validation.check_choice("kernel", self.kernel, ("linear", "poly", "rbf", "auto"))
        validation.check_choice("center", self.center, CENTERS)
        validation.check_choice("rule", self.rule, RULES)
        validation.check_choice("margin", self.margin, MARGINS)

    def _hyperplane(
        self, matrix: KernelMatrix, task: Task, weights: np.ndarray, hard: bool
    ) -> tuple[Solution, Certificate]:
        if hard and (solved := solve_hard_margin(matrix.X, task.signs, self.tol)):
            return solved
        problem = DualProblem.svm(matrix, task.signs, self.C * weights)
        return solve_certified(self.solver or SMO(tol=self.tol), problem, tol=self.tol)

    @property
    def centers_(self) -> np.ndarray:
        """The centre of each class's ball, for the linear kernel."""
        model = self._fitted_model()
        return model.normals()[model.n_problems :]

    def svm_scores(self, X: ArrayLike) -> np.ndarray:
        """Return the plain one-vs-all scores as (points, classes). For two classes they are −f and f."""
        return self._measure(self._fitted_model(), X)[0]

    def ball_distances(self, X: ArrayLike) -> np.ndarray:
        """Return each point's distance from each ball's centre as (points, classes); compare `radii_`."""
        return np.sqrt(self._measure(self._fitted_model(), X)[1])

    def in_balls(self, X: ArrayLike) -> np.ndarray:
        """Say which balls hold each point, as (points, classes)."""
        return self._measure(self._fitted_model(), X)[2]

    def accepts(self, X: ArrayLike) -> np.ndarray:
        """Say whether some class may claim each point under the rule. If not, it belongs to no class."""
        scores, _, inside = self._measure(self._fitted_model(), X)
        return claimants(scores, inside, self.rule).sum(axis=1) > 0

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return the SVM's scores, with those of overruled classes lowered beneath the claimants'.

        For two classes there is one score a point, positive for ``classes_[1]``.
        """
        return super().decision_function(X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with the best `decision_function`, even for a point that `accepts` rejects."""
        return super().predict(X)

    def _scores(self, model: KernelModel, X: ArrayLike) -> np.ndarray:
        scores, _, inside = self._measure(model, X)
        scores = ruled_scores(scores, claimants(scores, inside, self.rule))
        return (scores[:, 1] - scores[:, 0]) / 2 if model.n_classes == 2 else scores

    def _codes(self, model: KernelModel, X: ArrayLike) -> np.ndarray:
        return multiclass.best_class(self._scores(model, X))

    def _measure(self, model: KernelModel, X: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the SVM's scores, the squared distances to the centres, and which balls hold each point."""
        values, distances = model.values_and_distances(self._checked_points(X))
        inside = [ball.holds(column) for ball, column in zip(model.balls, distances.T, strict=True)]
        return one_score_a_class(values), distances, np.column_stack(inside)


def _model(
    kernel: Kernel,
    X: np.ndarray,
    classes: np.ndarray,
    codes: np.ndarray,
    tasks: list[Task],
    planes: list[Solution],
    balls: list[Ball],
) -> KernelModel:
    """Return the hyperplanes and the centres as one model, so that they share each kernel value."""
    coef = np.zeros((len(tasks) + len(balls), len(X)))
    coef[: len(tasks)] = [task.signs * plane.alpha for task, plane in zip(tasks, planes, strict=True)]
    for code, ball in enumerate(balls):
        coef[len(tasks) + code, codes == code] = ball.weights
    used = coef.any(axis=0)
    intercept = np.array([plane.bias for plane in planes] + [0.0] * len(balls))
    return KernelModel(kernel, X[used], coef[:, used], intercept, classes=classes, balls=tuple(balls))
