"""The sound protocol: many outer splits, with preprocessing and a search inside each.

No test row reaches an imputer, a resampler, a scaler or a search, so the scores estimate how each
model would do on new rows, tuning included.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.pipeline import Pipeline

from svmlab import stats
from svmlab.compare.evaluation import error_text, evaluate, unconverged_allowed
from svmlab.compare.folds import Fold, Rows, fold_count, repeated_rows, stratified_rows
from svmlab.compare.models import Model, admit, tuned_as
from svmlab.compare.search import search
from svmlab.datasets.dataset import listed
from svmlab.harness.parallel import run_tasks
from svmlab.preprocessing.pipeline import Preprocessor, preprocessing_pipeline

# Five folds give each split the paper's 80/20 proportions.
_OUTER_FOLDS = 5


@dataclass(frozen=True)
class Budget:
    """How much work a protocol does.

    Attributes
    ----------
    splits : int
        Repeats: the outer splits of the sound protocol.
    trials, folds : int
        The settings that each search scores, and the folds on which it scores them.
    """

    splits: int = 5
    trials: int = 3
    folds: int = 2

    def __post_init__(self) -> None:
        for name, least in (("splits", 2), ("trials", 1), ("folds", 2)):
            value = getattr(self, name)
            if not isinstance(value, int | np.integer) or value < least:
                raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def sound_budget(profile: str) -> Budget:
    """Return the sound protocol's budget in the profile "quick" or "full"."""
    if profile not in ("quick", "full"):
        raise ValueError(f"profile must be 'quick' or 'full', not {profile!r}.")
    return Budget() if profile == "quick" else Budget(splits=10, trials=8, folds=3)


@dataclass(frozen=True, eq=False)
class Comparison:
    """What the sound protocol measured.

    Attributes
    ----------
    scores : DataFrame
        A row for each split and model: ``split``, ``n_train`` (before resampling), ``n_test``, and
        the measurements of `svmlab.compare.evaluation.evaluate`.
    notes : list of str
        Where the data made the protocol depart from its plan, and which trials and models failed.
    """

    scores: pd.DataFrame
    notes: list[str]

    def table(self, metric: str = "accuracy") -> pd.DataFrame:
        """Return one measurement as splits × models."""
        return self.scores.pivot(index="split", columns="model", values=metric)[self.scores["model"].unique()]

    def summary(self) -> pd.DataFrame:
        """Return each model's mean scores, support vectors and duality gap over the splits."""
        columns = ["accuracy", "f1", "mcc", "auc", "support_vectors", "duality_gap", "fit_seconds"]
        return self.scores.groupby("model", sort=False)[columns].mean()

    @property
    def n_train(self) -> int:
        """The mean number of training rows, for the corrected t-test."""
        return round(self.scores["n_train"].mean())

    @property
    def n_test(self) -> int:
        """The mean number of test rows."""
        return round(self.scores["n_test"].mean())


def sound_protocol(
    X: ArrayLike,
    y: ArrayLike,
    models: Sequence[Model] | None = None,
    *,
    budget: Budget | None = None,
    metric: str = "accuracy",
    groups: ArrayLike | None = None,
    seed: int = 0,
) -> Comparison:
    """Compare models by repeated stratified five-fold cross-validation, tuning inside each split.

    A split that comes up twice, as with few groups, is run once. A search trial that raises is passed over.
    A model that raises on any split is left out of all, so that the rest are compared on the same rows.
    The result's notes report each of these.

    Parameters
    ----------
    X : DataFrame or array
        Raw features; text columns and missing values are handled inside each fold.
    y : array-like
        Labels of two or more classes.
    models : sequence of Model, optional
        By default `svmlab.compare.models.default_models`.
    budget : Budget, optional
        By default the quick one.
    metric : str
        What the searches maximise: a key of `svmlab.stats.METRICS`.
    groups : array-like, optional
        Rows of one group stay on one side of every split, outer and inner.
    seed : int
        Decides the splits, the searches and the models.
    """
    budget = budget or Budget()
    table = _Table.checked(X, y, groups, metric)
    models, left_out = admit(models, table.resampled_rows())
    splits = table.outer_rows(budget.splits, seed)
    tasks = [(table, rows, models, budget, metric, seed + split) for split, rows in enumerate(splits)]
    results = run_tasks(_run_split, tasks)
    failed = {name for result in results for name in result.errors}
    failures = [note for model in models for note in _failure_notes(model.name, results, budget.trials)]
    if len(failed) == len(models):
        raise ValueError(" ".join(["No model could be fitted.", *failures, *left_out]))
    rows = [{"split": split, **row} for split, result in enumerate(results) for row in result.rows]
    scores = pd.DataFrame([row for row in rows if row["model"] not in failed])
    notes = [*table.notes(splits, budget, seed), *left_out, *failures]
    return Comparison(scores.drop(columns=["predictions", "scores"]), notes)


def refit(
    X: ArrayLike,
    y: ArrayLike,
    name: str,
    models: Sequence[Model] | None = None,
    *,
    budget: Budget | None = None,
    metric: str = "accuracy",
    groups: ArrayLike | None = None,
    seed: int = 0,
    failures: list[str] | None = None,
) -> Pipeline:
    """Tune the model called `name` on all rows, as `sound_protocol` does on a split's, and fit it.

    Search trials that raise are described in the list `failures`, or else in a warning.

    Returns
    -------
    Pipeline
        Preprocessing and the model. It takes raw rows, and predicts the labels of `y`.
    """
    budget = budget or Budget()
    table = _Table.checked(X, y, groups, metric)
    models, left_out = admit(models, table.resampled_rows())
    model = next((model for model in models if model.name == name), None)
    if model is None:
        raise ValueError(" ".join([f"{name!r} is not among {listed(m.name for m in models)}.", *left_out]))
    folds = table.inner_folds(np.arange(len(table.y)), budget.folds, seed)
    tuned = tuned_as(model, models)
    settings = search(
        tuned, folds, budget.trials, metric=metric, seed=seed, try_defaults=True, failures=failures
    )
    with unconverged_allowed():
        return preprocessing_pipeline(model.build(settings, seed)).fit(X, np.asarray(y))


@dataclass(frozen=True, eq=False)
class _Table:
    """Raw rows, with labels and groups coded from 0, and the ways to split them."""

    X: pd.DataFrame
    y: np.ndarray
    classes: np.ndarray
    groups: np.ndarray | None

    @classmethod
    def checked(cls, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None, metric: str) -> "_Table":
        if metric not in stats.METRICS:
            raise ValueError(f"metric must be one of {', '.join(stats.METRICS)}; got {metric!r}.")
        frame = pd.DataFrame(X)
        for name, values in (("y", y), ("groups", groups)):
            if values is not None and (np.shape(values) != (len(frame),) or np.any(pd.isna(values))):
                raise ValueError(f"{name} must have one value, not missing, for each of {len(frame):,} rows.")
        classes, codes, counts = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
        if (counts >= 2).sum() < 2:
            raise ValueError("Comparing classifiers takes at least two classes with two or more rows each.")
        return cls(frame, codes, classes, None if groups is None else pd.factorize(pd.Series(groups))[0])

    def resampled_rows(self) -> int:
        return len(Preprocessor().fit_resample(self.X, self.y)[1])

    def outer_rows(self, n_splits: int, seed: int) -> list[Rows]:
        splits = repeated_rows(self.y, _OUTER_FOLDS, n_splits, seed, self.groups)
        if not splits:
            raise ValueError("No split by these groups leaves two classes to train on and rows to test.")
        if len(splits) == 1:
            raise ValueError(
                "Only one split by these groups leaves two classes to train on, and a test needs two."
            )
        return splits

    def inner_rows(self, rows: np.ndarray, n_folds: int, seed: int) -> list[Rows]:
        groups = None if self.groups is None else self.groups[rows]
        folds = stratified_rows(self.y[rows], n_folds, seed, groups)
        return [(rows[train], rows[test]) for train, test in folds]

    def inner_folds(self, rows: np.ndarray, n_folds: int, seed: int) -> list[Fold]:
        return [Fold.preprocess(self.X, self.y, *inner) for inner in self.inner_rows(rows, n_folds, seed)]

    def notes(self, splits: list[Rows], budget: Budget, seed: int) -> list[str]:
        notes = []
        if len(splits) < budget.splits:
            notes.append(
                f"{len(splits)} splits were run, not {budget.splits}: with so few "
                f"{'rows' if self.groups is None else 'groups'} the rest were copies, which add no evidence."
            )
        n_folds = fold_count(self.y, _OUTER_FOLDS, self.groups)
        if n_folds < _OUTER_FOLDS:
            scarce = (
                "rows outside the largest class" if n_folds == fold_count(self.y, _OUTER_FOLDS) else "groups"
            )
            notes.append(f"The rows were split into {n_folds} folds, not {_OUTER_FOLDS}: too few {scarce}.")
        counts = np.bincount(self.y)
        if (rare := np.flatnonzero(counts < n_folds)).size:
            named = listed(f"{self.classes[code]} ({counts[code]})" for code in rare)
            notes.append(
                f"Classes with fewer rows than the {n_folds} folds: {named}. They were kept, so some test "
                "parts lack them, and their scores are rough."
            )
        inner = [self.inner_rows(train, budget.folds, seed + i) for i, (train, _) in enumerate(splits)]
        shortfalls = {
            "a class had no training rows, so its test rows count as errors": [
                len(np.unique(self.y[train])) < len(counts) for train, _ in splits
            ],
            "the test rows were all of one class, so ROC-AUC is undefined": [
                len(np.unique(self.y[test])) == 1 for _, test in splits
            ],
            f"the data allowed the search fewer than {budget.folds} folds": [
                0 < len(folds) < budget.folds for folds in inner
            ],
            "the data allowed no search, so the models ran untuned": [not folds for folds in inner],
        }
        return notes + [
            f"In {sum(hit)} of {len(splits)} splits {what}." for what, hit in shortfalls.items() if any(hit)
        ]


@dataclass
class _SplitResult:
    """The measurements on one split, and by model the error that stopped it and its failed trials."""

    rows: list[dict[str, Any]] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    failed_trials: dict[str, list[str]] = field(default_factory=dict)


def _run_split(
    table: _Table, rows: Rows, models: Sequence[Model], budget: Budget, metric: str, seed: int
) -> _SplitResult:
    train, test = rows
    inner = table.inner_folds(train, budget.folds, seed) if any(model.space for model in models) else []
    outer = Fold.preprocess(table.X, table.y, train, test)
    result, sizes = _SplitResult(), {"n_train": len(train), "n_test": len(test)}
    found: dict[str, dict[str, Any]] = {}

    def tune(model: Model) -> dict[str, Any]:
        if model.name not in found:
            failures = result.failed_trials[model.name] = []
            found[model.name] = search(
                model, inner, budget.trials, metric=metric, seed=seed, try_defaults=True, failures=failures
            )
        return found[model.name]

    def settings(model: Model) -> dict[str, Any]:
        if (lender := tuned_as(model, models)) is not model:
            with suppress(Exception):  # The lender reports its own failure.
                return tune(lender)
        return tune(model)

    for model in models:
        try:
            result.rows.append(sizes | evaluate(model, settings(model), outer, seed))
        except Exception as error:
            result.errors[model.name] = error_text(error)
    return result


def _failure_notes(name: str, results: Sequence[_SplitResult], trials: int) -> list[str]:
    if errors := [result.errors[name] for result in results if name in result.errors]:
        return [f"{name} was left out: it failed in {len(errors)} of {len(results)} splits, with {errors[0]}"]
    if failed := [report for result in results for report in result.failed_trials.get(name, [])]:
        return [trials_note(name, failed, trials * len(results))]
    return []


def trials_note(name: str, failures: Sequence[str], trials: int) -> str:
    """Say how many of a model's search `trials` failed, and how the first did."""
    return f"{len(failures)} of {trials} search trials of {name} failed. First, {failures[0]}"
