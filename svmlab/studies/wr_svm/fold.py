"""One outer fold: tune on its training rows, refit on all of them, and score every method on its test rows.

The test rows are stacked under the training rows with no weight and no label, so that one kernel matrix
serves every C and class, and one set of hyperplanes serves the plain SVM and every centre and rule.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler

from svmlab.compare.evaluation import unconverged_allowed
from svmlab.compare.folds import stratified_rows
from svmlab.compare.models import Model
from svmlab.compare.search import best_of
from svmlab.datasets import Dataset
from svmlab.estimators import multiclass
from svmlab.estimators.fitting.regularization_path import fit_path
from svmlab.estimators.fsvm import FSVMClassifier
from svmlab.estimators.svccv import SVCCV
from svmlab.estimators.wrsvm import one_score_a_class
from svmlab.harness.clock import process_time
from svmlab.harness.store import Tables
from svmlab.kernels import KernelFamily, KernelMatrix
from svmlab.preprocessing.encoding import TableEncoder
from svmlab.solvers import Solver
from svmlab.solvers.ball import Ball
from svmlab.solvers.separability import solve_hard_margin
from svmlab.studies.wr_svm.plan import BALLS, CENTERS, FSVM, LINEAR, OWN, RBF, RULES, SOFT, SVM, Plan
from svmlab.studies.wr_svm.radii import TWICE, ball_at

_UNSEEN, _REJECTED = -1, -2
_CENTERS = (*CENTERS, TWICE)
# F-SVM's relative duality gap. Accuracies settle long before the objective does.
_FSVM_TOL = 1e-2
_FSVM_SEARCH_STEPS = 200
# Whitening makes every kernel component count alike, so too many of them overfit a small table.
_ROWS_A_COMPONENT = 5


def scaler(ordinal: bool = True) -> Pipeline:
    """Return the preprocessing: gaps filled, text as numbers, and every column scaled to [0, 1].

    The paper gives categories `ordinal` codes. Otherwise each has a column of its own, and no false order.
    """
    return make_pipeline(TableEncoder(max_one_hot=0 if ordinal else None), MinMaxScaler())


def unit_gamma(X: np.ndarray) -> float:
    """Return the γ of which a plan's widths are multiples."""
    return 1 / (float(X.var(axis=0).sum()) or 1.0)


def ruled_predictions(scores: np.ndarray, inside: np.ndarray) -> dict[str, np.ndarray]:
    """Return each rule's class codes, from scores as (points, classes) and balls as (..., the same)."""

    def best(may_claim: np.ndarray, otherwise: np.ndarray | int) -> np.ndarray:
        claimant = np.where(may_claim, scores, -np.inf).argmax(axis=-1)
        return np.where(may_claim.any(axis=-1), claimant, otherwise)

    plain, claimed = scores.argmax(axis=1), inside & (scores > 0)
    return {"fallback": best(claimed, plain), "strict": best(claimed, _REJECTED), "veto": best(inside, plain)}


def run_fold(
    train: Dataset, test: Dataset, plan: Plan, steps: Pipeline, solver: Solver | None, extras: bool
) -> Tables:
    """Return the fold's ``scores``, ``coverage``, ``separable`` and ``seconds``.

    ``scores`` has a row for each method and each setting that was refitted on all the training rows, and
    marks the one ``chosen`` by the inner search. If `train` has groups, the inner folds keep them whole.
    Without `extras` there is no F-SVM, and only the chosen parameters are refitted.
    """
    fold = _Fold(train, test, plan, steps)
    with unconverged_allowed():
        for setting in (LINEAR, RBF):
            fold.compare(setting, solver, extras)
    return fold.tables()


def run_added(train: Dataset, test: Dataset, plan: Plan, steps: Pipeline, model: Model) -> Tables:
    """Return the ``scores`` and ``seconds`` of a reader's model, tuned in its space as the SVM is."""
    fold = _Fold(train, test, plan, steps)
    with unconverged_allowed():
        fold.add(model)
    return fold.tables()


class _Fold:
    def __init__(self, train: Dataset, test: Dataset, plan: Plan, steps: Pipeline) -> None:
        self.plan, self.classes, steps = plan, train.classes, clone(steps)
        self.records: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self.X, self.codes = steps.fit_transform(train.X), train.codes
        self.X_test = steps.transform(test.X)
        matches = test.y.to_numpy()[:, None] == self.classes
        self.truth = np.where(matches.any(axis=1), matches.argmax(axis=1), _UNSEEN)

        tuning = train.subsample(plan.tuning_rows, plan.seed)
        self.tunes_on_all = tuning is train
        self.X_tuning = self.X if self.tunes_on_all else steps.transform(tuning.X)
        self.tuning_codes = tuning.codes
        groups = None if tuning.groups is None else tuning.groups.factorize()[0]
        self.inner = stratified_rows(self.tuning_codes, plan.inner_folds, plan.seed, groups)

    def tables(self) -> Tables:
        return {name: pd.DataFrame(rows) for name, rows in self.records.items()}

    def compare(self, setting: str, solver: Solver | None, extras: bool) -> None:
        """Score the SVM, the balls and F-SVM with one kernel."""
        plan, kernel, unit = self.plan, "rbf" if setting == RBF else "linear", unit_gamma(self.X)
        Cs, widths = (plan.rbf_Cs, plan.widths) if setting == RBF else (plan.linear_Cs, (1.0,))
        with self._timed(setting, "Search for C and γ"):
            best_C, best_width = self._search(kernel, Cs, widths)
        # The other cells serve only the optimistic scores, and on a long table they are too dear.
        if not (extras and self.tunes_on_all):
            Cs, widths = (best_C,), (best_width,)
        family = KernelFamily(np.vstack([self.X, self.X_test]), kernel)
        hard = self._hard_margins() if setting == LINEAR else {}
        is_training = np.arange(len(self.X) + len(self.X_test)) < len(self.X)
        codes, tested = np.pad(self.codes, (0, len(self.X_test))), np.flatnonzero(~is_training)

        for width in widths:
            with self._timed(setting, "Hyperplanes", len(Cs)):
                matrix = family.matrix(width * unit)
                path = fit_path(matrix, codes, is_training.astype(float), Cs, "ovr", solver, tested)
            inside = self._fit_balls(setting, matrix)
            if width == best_width:
                self._record_coverage(setting, inside)
            for C, values, converged in zip(Cs, path.values, path.converged, strict=True):
                cell = {"C": float(C), "chosen": (C, width) == (best_C, best_width), "converged": converged}
                if setting == RBF:
                    self._score_rules(RBF, values, inside, width=float(width), **cell)
                else:
                    self._score_rules(SOFT, values, inside, **cell)
                    for problem, (hard_values, hard_converged) in hard.items():
                        values[:, problem] = hard_values
                        cell["converged"] &= hard_converged
                    self._score_rules(LINEAR, values, inside, **cell)
        if extras:
            self._compare_fsvm(setting, kernel, best_width * unit)

    def add(self, model: Model) -> None:
        """Search on the SVM's inner folds, with as many trials as its RBF grid has cells, and score."""
        trials = len(self.plan.rbf_Cs) * len(self.plan.widths)
        with self._timed(OWN, model.name):
            best = best_of(model, self.X_tuning, self.tuning_codes, self.inner, trials, self.plan.seed)
            predicted = best.fit(self.X, self.codes).predict(self.X_test)
        self._score(OWN, model.name, predicted, chosen=True, converged=True)

    def _search(self, kernel: str, Cs: Sequence[float], widths: Sequence[float]) -> tuple[float, float]:
        """Return the C and the width that make the plain SVM most accurate on the inner folds."""
        if not self.inner:
            return Cs[0], widths[0]
        gammas = [width * unit_gamma(self.X) for width in widths]
        grid = SVCCV(Cs, gammas, cv=self.inner, kernel=kernel, multiclass="ovr", n_jobs=1)
        grid.fit(self.X_tuning, self.tuning_codes)
        return grid.C_, widths[gammas.index(grid.gamma_) if kernel == "rbf" else 0]

    def _hard_margins(self) -> dict[int, tuple[np.ndarray, bool]]:
        """Return each separable problem's values on the test rows, and whether it converged."""
        tasks = multiclass.split(self.codes, len(self.classes), "ovr")
        with self._timed(LINEAR, "Separability and hard margins"):
            solved = [solve_hard_margin(self.X, task.signs) for task in tasks]
        hard = {}
        for problem, (task, result) in enumerate(zip(tasks, solved, strict=True)):
            if result:
                solution, certificate = result
                normal = (solution.alpha * task.signs) @ self.X
                hard[problem] = self.X_test @ normal + solution.bias, certificate.converged
        for code, label in enumerate(self.classes):
            self.records["separable"].append({"label": str(label), "separable": code % len(tasks) in hard})
        return hard

    def _fit_balls(self, setting: str, matrix: KernelMatrix) -> np.ndarray:
        """Say which balls hold each test row, as (centres, rows, classes)."""
        members = [np.flatnonzero(self.codes == code) for code in range(len(self.classes))]
        blocks = [matrix.subset(rows) for rows in members]
        balls: list[Ball] = []
        for center in _CENTERS:
            with self._timed(setting, f"{center.capitalize()} balls" if center != TWICE else "Second round"):
                balls += [ball_at(block, center) for block in blocks]
        weights = np.zeros((len(balls), matrix.n))
        for padded, ball, rows in zip(weights, balls, cycle(members)):
            padded[rows] = ball.weights
        # One product serves every ball, and takes less time than gathering each class's columns.
        test = slice(len(self.X), None)
        products, diagonal = weights @ matrix.rows(test).T, matrix.diagonal[test]
        inside = [
            ball.holds(ball.squared_distances(diagonal, own))
            for ball, own in zip(balls, products, strict=True)
        ]
        return np.reshape(inside, (len(_CENTERS), len(members), -1)).transpose(0, 2, 1)

    def _compare_fsvm(self, setting: str, kernel: str, gamma: float) -> None:
        plan, X, codes = self.plan, self.X_tuning, self.tuning_codes
        components = min(plan.components, max(len(X) // _ROWS_A_COMPONENT, len(self.classes)))
        model = FSVMClassifier(
            kernel=kernel, gamma=gamma, n_components=components, max_landmarks=plan.landmarks, tol=_FSVM_TOL
        )
        rough = clone(model).set_params(max_iter=_FSVM_SEARCH_STEPS)
        totals = np.array(plan.fsvm_Cs)
        hits = np.zeros(len(totals))
        # One inner fold of a long table holds out hundreds of rows, enough to choose among so few values.
        inner = self.inner if self.tunes_on_all else self.inner[:1]
        with self._timed(setting, "Search for F-SVM's C"):
            for rows, held_out in inner if len(totals) > 1 else ():
                models = rough.fit_path(X[rows], codes[rows], (totals / len(rows)).tolist())
                hits += [np.sum(fitted.predict(X[held_out]) == codes[held_out]) for fitted in models]
        chosen = np.arange(len(totals)) == hits.argmax()
        refitted = chosen | self.tunes_on_all
        with self._timed(setting, FSVM, refitted.sum()):
            models = model.fit_path(self.X, self.codes, (totals[refitted] / len(self.X)).tolist())
        for fitted, is_chosen in zip(models, chosen[refitted], strict=True):
            cell = {"C": fitted.C, "chosen": is_chosen, "converged": fitted.certificates_[0].converged}
            self._score(setting, FSVM, fitted.predict(self.X_test), **cell)

    def _score_rules(self, setting: str, values: np.ndarray, inside: np.ndarray, **cell: Any) -> None:
        scores = one_score_a_class(values)
        plain = scores.argmax(axis=1)
        self._score(setting, SVM, plain, **cell)
        own_ball_holds = inside[:, np.arange(len(plain)), plain]
        ceiling = ((plain != self.truth) & (self.truth != _UNSEEN) & ~own_ball_holds).mean(axis=1)
        ruled = ruled_predictions(scores, inside)
        for rule in RULES:
            accuracy, changed = (ruled[rule] == self.truth).mean(axis=1), (ruled[rule] != plain).mean(axis=1)
            self.records["scores"] += [
                {
                    "setting": setting,
                    "method": BALLS[center, rule],
                    "accuracy": accuracy[k],
                    "changed": changed[k],
                    "ceiling": ceiling[k],
                    "second_round": accuracy[-1] - accuracy[k] if center == "weighted" else np.nan,
                    **cell,
                }
                for k, center in enumerate(CENTERS)
            ]

    def _score(self, setting: str, method: str, predicted: np.ndarray, **cell: Any) -> None:
        accuracy = np.mean(predicted == self.truth)
        self.records["scores"].append({"setting": setting, "method": method, "accuracy": accuracy, **cell})

    def _record_coverage(self, setting: str, inside: np.ndarray) -> None:
        for center, holds in zip(CENTERS, inside, strict=False):
            counts = np.bincount(holds.sum(axis=1).clip(max=2), minlength=3)
            tally = dict(zip(("none", "one", "several"), counts, strict=True))
            self.records["coverage"].append({"setting": setting, "center": center, **tally})

    @contextmanager
    def _timed(self, setting: str, stage: str, fits: int = 1) -> Iterator[None]:
        began = process_time()
        yield
        seconds = process_time() - began
        self.records["seconds"].append({"setting": setting, "stage": stage, "seconds": seconds, "fits": fits})
