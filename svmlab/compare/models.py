"""The models that an experiment compares, each with the space in which it is tuned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from sklearn.base import clone, is_classifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import SGDClassifier
from sklearn.tree import DecisionTreeClassifier

from svmlab.estimators.ocopso import OCOPSOClassifier
from svmlab.estimators.svc import SVC

PRINTED = "OCO-PSO (printed)"
REFINED = "OCO-PSO (refined)"
PSO = "PSO"
SVC_LABEL = "SVC"
SGD = "SGD"
TREE = "Decision tree"
FOREST = "Random forest"

SVM_SPACE = {"C": FloatDistribution(1, 10), "gamma": FloatDistribution(1e-3, 1, log=True)}
"""The OCO-PSO paper's space for an RBF SVM on standardised features."""

# A swarm needs the whole kernel matrix, and a search fits it hundreds of times.
SWARM_MAX_ROWS = 5000


@dataclass(frozen=True)
class Model:
    """A classifier as an entrant in an experiment.

    Attributes
    ----------
    name : str
        Its name in tables and figures.
    estimator : classifier
        Any scikit-learn classifier. It is cloned, and every ``random_state`` left at None is seeded.
    space : mapping of str to Optuna distribution
        The parameters to tune. With none, the estimator runs as it is.
    sizes : mapping of str to Optuna distribution
        Parameters that only buy effort, such as the number of trees. The published protocol tunes
        them too; the sound protocol leaves them as the estimator has them.
    max_rows : int or None
        The model is left out, with a note, if it would be trained on more rows than this.
    settings_from : str or None
        The name of a model whose tuned settings this one takes. If that model is not in the
        experiment, this one is tuned in its own space.

    Examples
    --------
    >>> from sklearn.neighbors import KNeighborsClassifier
    >>> neighbours = Model("k-NN", KNeighborsClassifier(), {"n_neighbors": IntDistribution(1, 15)})
    >>> models = [*default_models(), neighbours]
    """

    name: str
    estimator: Any
    space: Mapping[str, BaseDistribution] = field(default_factory=dict)
    sizes: Mapping[str, BaseDistribution] = field(default_factory=dict)
    max_rows: int | None = None
    settings_from: str | None = None

    def __post_init__(self) -> None:
        if not is_classifier(clone(self.estimator)):
            raise TypeError(f"{self.name} must be a scikit-learn classifier, not {self.estimator!r}.")
        known = self.estimator.get_params()
        for parameter, distribution in {**self.space, **self.sizes}.items():
            if parameter not in known:
                raise ValueError(f"{self.name} has no parameter {parameter!r}. It has: {', '.join(known)}.")
            if not isinstance(distribution, BaseDistribution):
                raise TypeError(
                    f"The space of {parameter!r} must be from optuna.distributions, such as "
                    f"FloatDistribution(1, 10), not {distribution!r}."
                )

    def build(self, settings: Mapping[str, Any], seed: int) -> Any:
        """Return an unfitted, seeded copy of the estimator with these settings."""
        estimator = clone(self.estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.rpartition("__")[2] == "random_state" and value is None
        ]
        return estimator.set_params(**{**dict.fromkeys(unseeded, seed), **settings})


def default_models() -> list[Model]:
    """Return the OCO-PSO paper's models with its search spaces (§4.3), plain PSO, and the refined swarm."""
    swarm: dict[str, Any] = {
        "space": SVM_SPACE,
        "sizes": {"n_particles": IntDistribution(10, 150), "max_iter": IntDistribution(50, 150)},
        "max_rows": SWARM_MAX_ROWS,
    }
    # The middle of the paper's ranges.
    printed = OCOPSOClassifier(variant="printed", n_particles=80, max_iter=100)
    sgd_space = {
        "alpha": FloatDistribution(1e-6, 1e-1, log=True),
        "eta0": FloatDistribution(1e-3, 1, log=True),
        "learning_rate": CategoricalDistribution(["constant", "optimal", "invscaling", "adaptive"]),
        "loss": CategoricalDistribution(["hinge", "log_loss", "modified_huber"]),
    }
    tree_space = {
        "max_depth": IntDistribution(3, 20),
        "min_samples_split": IntDistribution(2, 20),
        "min_samples_leaf": IntDistribution(1, 10),
        "criterion": CategoricalDistribution(["gini", "log_loss"]),
        "max_features": CategoricalDistribution(["sqrt", "log2", None]),
    }
    forest_space = {
        "max_depth": IntDistribution(3, 20),
        "min_samples_split": IntDistribution(2, 10),
        "min_samples_leaf": IntDistribution(1, 5),
        "max_features": CategoricalDistribution(["sqrt", "log2"]),
    }
    return [
        Model(PRINTED, printed, **swarm),
        Model(REFINED, OCOPSOClassifier(variant="refined"), **swarm),
        Model(PSO, clone(printed).set_params(oco=False), settings_from=PRINTED, **swarm),
        Model(SVC_LABEL, SVC(), SVM_SPACE),
        Model(SGD, SGDClassifier(max_iter=1000), sgd_space),
        Model(TREE, DecisionTreeClassifier(), tree_space),
        Model(FOREST, RandomForestClassifier(), forest_space, {"n_estimators": IntDistribution(50, 200)}),
    ]


def admit(models: Sequence[Model] | None, n_rows: int) -> tuple[list[Model], list[str]]:
    """Return the models that can train on `n_rows` rows, and a note for each of the others.

    None stands for `default_models`.
    """
    models = default_models() if models is None else models
    if not all(isinstance(model, Model) for model in models):
        raise TypeError("Give the models as a list of Model(name, estimator, space).")
    names = [model.name for model in models]
    if len(set(names)) < len(names):
        raise ValueError(f"Every model needs a name of its own; got {names}.")
    notes = {
        model.name: f"{model.name} was left out: it takes at most {model.max_rows:,} rows, "
        f"and there are {n_rows:,} after preprocessing."
        for model in models
        if model.max_rows is not None and n_rows > model.max_rows
    }
    if len(notes) == len(models):
        raise ValueError(" ".join(["There is no model to run.", *notes.values()]))
    return [model for model in models if model.name not in notes], list(notes.values())


def tuned_as(model: Model, models: Sequence[Model]) -> Model:
    """Return the model whose search gives `model` its settings: the one it names, or itself."""
    return next((other for other in models if other.name == model.settings_from), model)
