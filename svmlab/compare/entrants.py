"""The models that ``svmlab compare`` enters: both papers', and the baselines that a user would try first."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from optuna.distributions import FloatDistribution, IntDistribution
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

from svmlab.compare.models import (
    FOREST,
    PRINTED,
    PSO,
    REFINED,
    SVC_LABEL,
    SVM_SPACE,
    TREE,
    Model,
    default_models,
)
from svmlab.compare.spaces import Log, Space
from svmlab.datasets.dataset import check_task, listed
from svmlab.estimators.fsvm import FSVMClassifier
from svmlab.estimators.svc import SVC
from svmlab.estimators.svr import SVR
from svmlab.estimators.wrsvm import WRSVMClassifier

# Training an exact kernel SVM takes time quadratic in the rows, and a comparison trains dozens.
_KERNEL_MAX_ROWS = 100_000
# With its hundred trees in every trial, the forest would take longer than all other models together.
_QUICK_TRIAL_TREES = 30


def every_model(profile: str = "quick", task: str = "classification") -> list[Model]:
    """Return the models for a task. `SVC` or `SVR` is first, so it wins a tie with a costlier method.

    In the quick profile the swarms take what was tuned for SVC: they solve the same problem, and with
    many classes their own searches would take most of the time.
    """
    check_task(task)
    models = _regressors() if task == "regression" else _classifiers(profile)
    trees = {"n_estimators": _QUICK_TRIAL_TREES} if profile == "quick" else {}
    return [replace(model, trial_sizes=trees) if model.name == FOREST else model for model in models]


def chosen(models: Sequence[Model], names: str | Iterable[str]) -> list[Model]:
    """Return the models that are named, or all if none is.

    A string has commas between its names. Case and punctuation are ignored, and the start of a name will
    do if only one model has it.
    """
    by_key = {_key(model.name): model.name for model in models}
    wanted = set()
    for name in filter(str.strip, names.split(",") if isinstance(names, str) else names):
        matches = [_key(name)] if _key(name) in by_key else [k for k in by_key if k.startswith(_key(name))]
        if len(matches) != 1:
            fault = "names several models" if matches else "names no model"
            raise ValueError(f"{name.strip()!r} {fault}. The models are {listed(by_key.values())}.")
        wanted.add(by_key[matches[0]])
    return [model for model in models if model.name in wanted or not wanted]


def _classifiers(profile: str) -> list[Model]:
    paper = {model.name: model for model in default_models()}
    if profile == "quick":
        paper |= {name: replace(paper[name], settings_from=SVC_LABEL) for name in (PRINTED, REFINED, PSO)}
    svc = replace(
        paper.pop(SVC_LABEL),
        space=SVM_SPACE | {"C": Log(0.1, 100)},
        max_rows=_KERNEL_MAX_ROWS,
        # One nearly linear boundary for a weak signal, and one that follows the rows closely.
        starts=({"C": 1.0, "gamma": 0.003}, {"C": 10.0}),
        # SMO computes the rows that it needs sooner than NumPy does the whole matrix.
        shares_kernel=False,
    )
    return [
        svc,
        Model("Linear SVM", SVC(C=0.1, kernel="linear"), {"C": Log(1e-3, 3)}, max_rows=_KERNEL_MAX_ROWS),
        Model(
            "Logistic regression",
            LogisticRegression(max_iter=1000),
            {"C": Log(1e-3, 1e3)},
            starts=({"C": 1e3},),
        ),
        Model("WR-SVM", WRSVMClassifier(), SVM_SPACE, max_rows=_KERNEL_MAX_ROWS),
        # F-SVM whitens the data, which puts its useful C far below an SVM's.
        Model("F-SVM", FSVMClassifier(C=0.1, kernel="rbf", tol=1e-2), SVM_SPACE | {"C": Log(0.01, 1)}),
        *paper.values(),
    ]


def _regressors() -> list[Model]:
    leaves = {"min_samples_leaf": IntDistribution(1, 30, log=True)}
    rbf_space = {"C": Log(0.1, 100), "gamma": Log(1e-3, 1), "epsilon": Log(0.02, 0.5)}
    rbf_starts = [{"C": 10.0, "gamma": 0.01}, {"C": 10.0}]
    ridge_starts = [{"alpha": alpha} for alpha in (1e-6, 1e-4, 1e-2, 10.0, 100.0)]
    return [
        _on_standard_target("SVR", SVR(), rbf_space, rbf_starts),
        _on_standard_target("Linear SVR", SVR(C=0.1, kernel="linear"), {"C": Log(1e-3, 3)}, []),
        # Columns that are nearly alike, as in spectra, need a far weaker penalty than others do.
        Model("Ridge regression", Ridge(), {"alpha": Log(1e-6, 1e3)}, starts=ridge_starts),
        Model(TREE, DecisionTreeRegressor(min_samples_leaf=5), leaves),
        Model(
            FOREST,
            RandomForestRegressor(max_features=0.5),
            leaves | {"max_features": FloatDistribution(0.2, 1)},
        ),
    ]


def _on_standard_target(name: str, svr: SVR, space: Space, starts: list[dict[str, float]]) -> Model:
    """Enter an SVR on the standardised target, since its C and ε are in the target's units."""

    def nested(settings: Mapping[str, Any]) -> dict[str, Any]:
        return {f"regressor__{parameter}": value for parameter, value in settings.items()}

    scaled = TransformedTargetRegressor(svr, transformer=StandardScaler(), check_inverse=False)
    return Model(name, scaled, nested(space), max_rows=_KERNEL_MAX_ROWS, starts=tuple(map(nested, starts)))


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
