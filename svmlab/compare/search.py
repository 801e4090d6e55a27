"""The search for a model's settings, which every study and `svmlab compare` go through."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

import numpy as np
import optuna
from sklearn import config_context
from sklearn.exceptions import FitFailedWarning

from svmlab.compare.evaluation import class_scores, error_text, unconverged_allowed
from svmlab.compare.folds import Fold, Rows
from svmlab.compare.forest import forest_probabilities, is_plain_forest
from svmlab.compare.models import Model
from svmlab.compare.spaces import Space, sized, spread
from svmlab.estimators.fitting.training import trusting_given_kernels
from svmlab.estimators.fitting.validation import check_choice
from svmlab.estimators.ocopso import OCOPSOClassifier
from svmlab.estimators.svc import SVC
from svmlab.estimators.svccv import SVCCV
from svmlab.kernels import Kernel
from svmlab.stats.scoring import merit

# The folds of one search keep their distance matrices if these hold no more than this (400 MB).
_MAX_SHARED_ENTRIES = 50_000_000
_MAX_RANDOM_TRIALS = 10

Settings = dict[str, Any]
Outputs = tuple[np.ndarray, np.ndarray | None]


def best_of(
    model: Model,
    X: np.ndarray,
    y: np.ndarray,
    cv: Sequence[Rows],
    trials: int,
    seed: int = 0,
    method: str = "bayesian",
) -> Any:
    """Return the unfitted classifier, of `trials` settings in ``model.space``, that is most accurate.

    Parameters
    ----------
    model : Model
        One with no space stays as it is, but under "halving" an `SVCCV` is given `cv` to search on.
    X, y, cv
        The training rows, and the pairs of row numbers on which to fit and to score.
    trials, seed : int
    method : {"bayesian", "halving"}
        "bayesian" is Optuna's tree-structured Parzen estimator, and scores each setting on every fold.
        "halving" lays the same points on every model's space, so that none wins by its search's luck: the
        middle, and then Halton's sequence. After each fold, the half with most rows right so far goes on.
    """
    if method == "halving" and isinstance(model.estimator, SVCCV) and not model.space:
        return model.build({"cv": cv}, seed)
    folds = [Fold(X[train], y[train], X[test], y[test]) for train, test in cv]
    return model.build(search(model, folds, trials, method=method, seed=seed), seed)


def search(
    model: Model,
    folds: Sequence[Fold],
    trials: int,
    *,
    method: str = "bayesian",
    seed: int = 0,
    first: Settings | None = None,
    score: Callable[[Settings], float] | None = None,
    failures: list[str] | None = None,
) -> Settings:
    """Return the settings that `best_of` would choose, or none if there are no folds or nothing to tune.

    The Bayesian search takes `first` and `failures` as `maximise` does, and may have a `score` in place of
    the accuracy.
    """
    check_choice("method", method, ("bayesian", "halving"))
    if not model.space or not folds:
        return {}
    space = sized(model.space, len(folds[0].y_train) + len(folds[0].y_test), folds[0].X_train.shape[1])
    if method == "halving":
        return _halve(model, spread(space, trials), folds, seed, failures)

    def accuracy(settings: Settings) -> float:
        return validation_score(model.build(settings, seed), folds, "accuracy")

    return maximise(score or accuracy, space, trials, seed=seed, first=first, failures=failures)


class _Failures:
    """A trial that raises is passed over, unless all do."""

    def __init__(self) -> None:
        self.found: list[tuple[Exception, Settings]] = []

    @contextmanager
    def noted(self, settings: Settings) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.found.append((error, settings))

    def report(self, trials: int, failures: list[str] | None) -> None:
        if self.found and len(self.found) >= trials:
            raise self.found[0][0]
        reports = [f"{own or 'the default settings'} gave {error_text(cause)}" for cause, own in self.found]
        if failures is not None:
            failures += reports
        elif reports:
            warnings.warn(
                f"{len(reports)} of {trials} trials failed. First, {reports[0]}", FitFailedWarning, 3
            )


def maximise(
    objective: Callable[[Settings], float],
    space: Space,
    trials: int,
    *,
    seed: int = 0,
    first: Settings | None = None,
    failures: list[str] | None = None,
) -> Settings:
    """Return the best of `trials` settings, the earliest if they tie.

    Half of them, and at most ten, are drawn at random from `space` before the sampler starts to model
    `objective`. Settings given as `first` take one of the trials, and need not lie in the space.

    A trial that raises is passed over. Its settings and error are added to `failures`, or else given as a
    `FitFailedWarning`. If every trial raises, so does the search.
    """
    scored: list[tuple[float, Settings]] = []
    failed = _Failures()

    def attempt(settings: Settings) -> float | None:
        with failed.noted(settings):
            scored.append((objective(settings), settings))
            return scored[-1][0]
        return None

    if first is not None:
        attempt(first)
    sampler = optuna.samplers.TPESampler(n_startup_trials=min(_MAX_RANDOM_TRIALS, trials // 2), seed=seed)
    with _quiet_optuna():
        study = optuna.create_study(direction="maximize", sampler=sampler)
        while len(scored) + len(failed.found) < trials:
            trial = study.ask(dict(space))
            score = attempt(trial.params)
            study.tell(trial, score, optuna.trial.TrialState.FAIL if score is None else None)
    failed.report(len(scored) + len(failed.found), failures)
    return max(scored, key=lambda entry: entry[0])[1]


def _halve(
    model: Model, candidates: list[Settings], folds: Sequence[Fold], seed: int, failures: list[str] | None
) -> Settings:
    built, failed = [model.build(settings, seed) for settings in candidates], _Failures()
    hits, left = dict.fromkeys(range(len(built)), 0), list(range(len(built)))
    # These checks outlast many a small fit. The winner's own fit makes them.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for fold in folds:
            for k in left if len(left) > 1 else ():
                with failed.noted(candidates[k]):
                    so_far = hits.pop(k)
                    ((predicted, _),) = validation_outputs(built[k], [fold], False, shares_kernel=False)
                    hits[k] = so_far + int(np.sum(predicted == fold.y_test))
            left = sorted(hits.keys() & left, key=lambda k: (-hits[k], k))[: (len(left) + 1) // 2]
    failed.report(len(built), failures)
    # If all that went on have failed since, the best of the rest stands.
    return candidates[min(left or hits, key=lambda k: (-hits[k], k))]


def validation_score(estimator: Any, folds: Sequence[Fold], metric: str) -> float:
    """Return an estimator's mean score over the folds on which `metric` is defined, refitting it on each."""
    return mean_merit(validation_outputs(estimator, folds, scored=metric == "auc"), folds, metric)


def mean_merit(outputs: Sequence[Outputs], folds: Sequence[Fold], metric: str) -> float:
    """Return the mean of `metric`, negated if it is an error, over the folds on which it is defined."""
    if metric == "auc" and any(scores is None for _, scores in outputs):
        raise ValueError("The model has no decision_function or predict_proba, which 'auc' needs.")
    values = [
        merit(metric, fold.y_test, *out, fold.classes) for out, fold in zip(outputs, folds, strict=True)
    ]
    defined = [value for value in values if not np.isnan(value)]
    return float(np.mean(defined)) if defined else 0.0


def validation_outputs(
    estimator: Any, folds: Sequence[Fold], scored: bool, shares_kernel: bool = True
) -> list[Outputs]:
    """Refit an estimator on each fold, and return its predictions there, with `class_scores` if `scored`.

    With `shares_kernel`, our RBF SVMs take their kernel from each fold's one distance matrix, whatever C and
    γ are. Random forests share each fold's trees.
    """
    entries = sum(len(fold.y_train) * (len(fold.y_train) + len(fold.y_test)) for fold in folds)
    shares = (
        shares_kernel
        and type(estimator) in (SVC, OCOPSOClassifier)
        and estimator.kernel == "rbf"
        and entries <= _MAX_SHARED_ENTRIES
    )
    fitted = deepcopy(estimator).set_params(kernel="precomputed") if shares else deepcopy(estimator)

    def outputs(fold: Fold) -> Outputs:
        if is_plain_forest(estimator, fold):
            votes = forest_probabilities(estimator, fold)
            return fold.classes[votes.argmax(axis=1)], votes[:, 1] if len(fold.classes) == 2 else votes
        train, test = fold.X_train, fold.X_test
        if shares:
            gamma = Kernel.for_data("rbf", estimator.gamma, train).gamma
            train, test = (np.exp(-gamma * distances) for distances in fold.distances)
        with unconverged_allowed(), trusting_given_kernels():
            fitted.fit(train, fold.y_train)
        return fitted.predict(test), class_scores(fitted, test, fold.classes) if scored else None

    return [outputs(fold) for fold in folds]


@contextmanager
def _quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
