"""The sound protocol: many outer splits, with preprocessing and a search inside each.

No test row reaches an imputer, a resampler, a scaler or a search, so the scores estimate how each
model would do on new rows, tuning included.
"""

import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_regressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import Pipeline

from svmlab import stats
from svmlab.compare.evaluation import error_text, evaluate, unconverged_allowed
from svmlab.compare.folds import Rows
from svmlab.compare.models import Model, admit, tuned_as, unwrapped
from svmlab.compare.table import Table, search_notes
from svmlab.compare.tuning import Recipe, Tuner, resampling_for
from svmlab.datasets.dataset import listed
from svmlab.estimators.svc import SVC
from svmlab.harness.parallel import run_tasks
from svmlab.harness.resume import resume
from svmlab.harness.store import Tables
from svmlab.preprocessing.pipeline import preprocessing_pipeline

_HELD_OUT = ["repeat", "fold", "imbalance", "threshold", "rows", "predictions", "scores"]


@dataclass(frozen=True)
class Budget:
    """How much work a protocol does.

    Attributes
    ----------
    splits : int
        Repeats: the outer splits of the sound protocol.
    trials, folds : int
        The settings that each search scores, and the folds on which it scores them.
    outer_folds : int
        The outer splits in one repeat. Five give each the paper's 80/20 proportions.
    """

    splits: int = 5
    trials: int = 3
    folds: int = 2
    outer_folds: int = 5

    def __post_init__(self) -> None:
        for name, least in (("splits", 2), ("trials", 1), ("folds", 2), ("outer_folds", 2)):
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
    held_out : DataFrame
        For each row of `scores`: the split's ``repeat`` and ``fold``, the ``imbalance`` handling and the
        ``threshold`` that were chosen, and as arrays the test ``rows``, their ``predictions`` (for classes,
        positions among the sorted labels) and their flattened ``scores``.
    splits : dict
        The training and test rows, by repeat and fold.
    """

    scores: pd.DataFrame
    notes: list[str]
    held_out: pd.DataFrame = field(default_factory=pd.DataFrame)
    splits: dict[tuple[int, int], Rows] = field(default_factory=dict)

    def table(self, metric: str = "accuracy") -> pd.DataFrame:
        """Return one measurement as splits × models."""
        return self.scores.pivot(index="split", columns="model", values=metric)[self.scores["model"].unique()]

    def summary(self) -> pd.DataFrame:
        """Return each model's mean scores, support vectors and duality gap over the splits."""
        metrics = stats.REGRESSION_METRICS if "r2" in self.scores else ["accuracy", "f1", "mcc", "auc"]
        columns = [*metrics, "support_vectors", "duality_gap", "fit_seconds"]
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
    imbalance: str = "smote",
    progress: str | Path | None = None,
    features: str = "all",
    times: ArrayLike | None = None,
) -> Comparison:
    """Compare models by repeated stratified cross-validation, tuning inside each split.

    A split that comes up twice, as with few groups, is run once. A search trial that raises is passed over.
    A model that raises on any split is left out of all, so that the rest are compared on the same rows.
    The result's notes report each of these.

    Parameters
    ----------
    X : DataFrame or array
        Raw features; text columns and missing values are handled inside each fold.
    y : array-like
        Labels of two or more classes, or numbers.
    models : sequence of Model, optional
        By default `svmlab.compare.models.default_models`.
    budget : Budget, optional
        By default the quick one.
    metric : str
        What the searches optimise: a key of `svmlab.stats.METRICS` or, for regression, of
        `svmlab.stats.REGRESSION_METRICS`.
    groups : array-like, optional
        Rows of one group stay on one side of every split, outer and inner.
    seed : int
        Decides the splits, the searches and the models.
    imbalance : {"smote", "weights", "none", "tune"}
        How uneven classes are :ref:`handled <imbalance>`. "tune" also chooses a two-class threshold.
    progress : path, optional
        A folder that keeps each finished split. A call with the same arguments, data and svmlab takes them
        from there, and runs the rest. All run again if a model's class is from outside svmlab and its
        libraries, as it may have been edited.
    features : {"all", "uncorrelated", "paper"}
        As for `svmlab.preprocessing.pipeline.Preprocessor`.
    times : array-like of numbers, optional
        With these, the splits are not shuffled. The later half of the rows is cut into ``outer_folds`` spans,
        and each is tested after training on all earlier rows. The searches split in the same way.
    """
    budget = budget or Budget()
    table, tuner, models, left_out = _prepared(
        X, y, models, budget, metric, groups, imbalance, features, times
    )
    splits = table.outer_rows(budget.outer_folds, budget.splits, seed)
    tasks = {split: (table, rows, models, tuner, seed + split) for split, rows in enumerate(splits.values())}
    if progress:
        results, n_held = resume("split", _run_split, tasks, Path(progress))
    else:
        results, n_held = run_tasks(_run_split, tasks.values()), 0
    faults = pd.concat(result["faults"] for result in results)
    failed = set(faults.loc[faults["is_fatal"], "model"])
    failures = [note for m in models for note in _failure_notes(m.name, faults, len(splits), budget.trials)]
    if len(failed) == len(models):
        raise ValueError(" ".join(["No model could be fitted.", *failures, *left_out]))
    measured = pd.DataFrame(
        {"split": split, "repeat": repeat, "fold": fold, "rows": splits[repeat, fold][1], **row}
        for split, ((repeat, fold), result) in enumerate(zip(splits, results, strict=True))
        for row in result["scores"].to_dict("records")
        if row["model"] not in failed
    )
    shortfalls = table.notes(list(splits.values()), budget.splits, budget.outer_folds)
    shortfalls += search_notes([len(result["inner"]) for result in results], budget.folds)
    resumed = [f"{n_held} of {len(splits)} splits were taken from an interrupted run."] if n_held else []
    notes = [*shortfalls, *left_out, *failures, *resumed]
    return Comparison(measured.drop(columns=_HELD_OUT), notes, measured[_HELD_OUT], splits)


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
    imbalance: str = "smote",
    probability: bool = False,
    features: str = "all",
    times: ArrayLike | None = None,
) -> Pipeline:
    """Tune the model called `name` on all rows, as `sound_protocol` does on a split's, and fit it.

    Search trials that raise are described in the list `failures`, or else in a warning. With `probability`,
    an `SVC` is fitted with probabilities, which change none of its predictions.

    Returns
    -------
    Pipeline
        Preprocessing and the model. It takes raw rows, and predicts the labels or numbers of `y`.
        Its ``converged_`` is false if the fit stopped short of its optimum.
    """
    table, tuner, models, left_out = _prepared(
        X, y, models, budget or Budget(), metric, groups, imbalance, features, times
    )
    model = next((model for model in models if model.name == name), None)
    if model is None:
        raise ValueError(" ".join([f"{name!r} is not among {listed(m.name for m in models)}.", *left_out]))
    inner = table.inner_rows(np.arange(len(table.y)), tuner.folds, seed)
    recipe = tuner.tune(tuned_as(model, models), table.folds_of(inner), seed, failures)
    platt = {"probability": True} if probability and type(model.estimator) is SVC else {}
    estimator = model.build(recipe.settings_for(model) | platt, seed, recipe.threshold)
    pipeline = preprocessing_pipeline(estimator, resampling_for(recipe.imbalance), features=features)
    # Fitted on named columns, the later steps can give the names back. The model still gets an array.
    pipeline[:-2].set_output(transform="pandas")
    with unconverged_allowed(), warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always", ConvergenceWarning)
        pipeline.fit(X, np.asarray(y))
    certified = all(c.converged for c in getattr(unwrapped(pipeline[-1]), "certificates_", []))
    pipeline.converged_ = certified and not any(issubclass(w.category, ConvergenceWarning) for w in raised)
    return pipeline


def _prepared(
    X: ArrayLike,
    y: ArrayLike,
    models: Sequence[Model] | None,
    budget: Budget,
    metric: str,
    groups: ArrayLike | None,
    imbalance: str,
    features: str,
    times: ArrayLike | None,
) -> tuple[Table, Tuner, list[Model], list[str]]:
    """Check the arguments. The notes are on the models that cannot run, or not as asked."""
    table = replace(Table.checked(X, y, groups, metric), features=features)
    if times is not None:
        if np.shape(times) != table.y.shape:
            raise ValueError(f"times must have one number for each of {len(table.y):,} rows.")
        table = replace(table, times=np.asarray(times, dtype=float))
    tuner = Tuner.for_table(table, metric, imbalance, budget.trials, budget.folds)
    models, left_out = admit(models, table.resampled_rows() if "smote" in tuner.handlings else len(table.y))
    if unfit := [model.name for model in models if is_regressor(model.estimator) != table.is_regression]:
        kind = "regressors" if table.is_regression else "classifiers"
        raise TypeError(f"The metric {metric!r} compares {kind}, which these are not: {listed(unfit)}.")
    if tuner.handlings == ("weights",) and (plain := [m.name for m in models if not m.unset("class_weight")]):
        left_out.append(f"Run as they are, having no class_weight to set: {listed(plain)}.")
    return table, tuner, models, left_out


def _run_split(table: Table, rows: Rows, models: Sequence[Model], tuner: Tuner, seed: int) -> Tables:
    """Return the split's ``scores``, the ``faults`` of models and trials, and its ``inner`` folds' sizes."""
    train, test = rows
    inner_rows = table.inner_rows(train, tuner.folds, seed)
    inner, outer = table.folds_of(inner_rows), table.folds_of([rows])
    scores, faults, sizes = [], [], {"n_train": len(train), "n_test": len(test)}
    found: dict[str, Recipe] = {}
    failed_trials: dict[str, list[str]] = {}

    def tune(model: Model) -> Recipe:
        if model.name not in found:
            failures = failed_trials[model.name] = []
            found[model.name] = tuner.tune(model, inner, seed, failures)
        return found[model.name]

    def recipe_for(model: Model) -> Recipe:
        if (lender := tuned_as(model, models)) is not model:
            with suppress(Exception):  # The lender reports its own failure.
                return tune(lender)
        return tune(model)

    for model in models:
        try:
            recipe = recipe_for(model)
            [fold] = outer(resampling_for(recipe.imbalance))
            measured = evaluate(model, recipe.settings_for(model), fold, seed, recipe.threshold)
            scores.append(sizes | measured | {"imbalance": recipe.imbalance, "threshold": recipe.threshold})
        except Exception as error:
            faults.append((model.name, True, error_text(error)))
    faults += [(name, False, report) for name, reports in failed_trials.items() for report in reports]
    return {
        "scores": pd.DataFrame(scores),
        "faults": pd.DataFrame(faults, columns=["model", "is_fatal", "text"]).astype({"is_fatal": bool}),
        "inner": pd.DataFrame({"n_test": [len(held_out) for _, held_out in inner_rows]}),
    }


def _failure_notes(name: str, faults: pd.DataFrame, n_splits: int, trials: int) -> list[str]:
    own = faults[faults["model"] == name]
    if errors := own.loc[own["is_fatal"], "text"].tolist():
        return [f"{name} was left out: it failed in {len(errors)} of {n_splits} splits, with {errors[0]}"]
    return [trials_note(name, own["text"].tolist(), trials * n_splits)] if len(own) else []


def trials_note(name: str, failures: Sequence[str], trials: int) -> str:
    """Say how many of a model's search `trials` failed, and how the first did."""
    return f"{len(failures)} of {trials} search trials of {name} failed. First, {failures[0]}"
