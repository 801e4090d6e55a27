"""What estimators that hold a `KernelModel` share: its attributes, prediction and pickling."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from svmlab.estimators import pickles
from svmlab.estimators.model import KernelModel


def from_model(part: Callable[[KernelModel], Any]) -> Any:
    """Return a fitted attribute that reads a part of the model. An array is the caller's own copy."""

    def read(estimator: "ModelEstimator") -> Any:
        value = part(estimator._fitted_model())
        return value.copy() if isinstance(value, np.ndarray) else value

    return property(read)


class ModelEstimator(BaseEstimator):
    """An estimator whose ``fit`` leaves a `KernelModel` in ``model_``."""

    model_: KernelModel
    kernel_ = from_model(lambda model: model.kernel)
    expansion_ = from_model(lambda model: model.expansion())

    def _fitted_model(self) -> KernelModel:
        if "model_" not in vars(self):
            check_is_fitted(self, "model_")
        return self.model_

    def _checked_points(self, X: ArrayLike) -> np.ndarray:
        return validate_data(self, X, dtype=np.float64, order="C", reset=False)

    def __getstate__(self) -> dict[str, Any]:
        return pickles.packed(super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(pickles.unpacked(type(self), state))


class ModelClassifier(ClassifierMixin, ModelEstimator):
    """A classifier that answers from its model.

    The private methods take the model, so that a reduced one can answer under this estimator's settings.
    """

    classes_ = from_model(lambda model: model.classes)
    intercept_ = from_model(lambda model: model.intercept[: model.n_problems])

    @classes_.setter  # type: ignore[no-redef]
    def classes_(self, labels: ArrayLike) -> None:
        self.model_ = replace(self._fitted_model(), classes=np.asarray(labels))

    @property
    def coef_(self) -> np.ndarray:
        """The normal w of each problem's hyperplane, for the linear kernel."""
        model = self._fitted_model()
        return model.normals()[: model.n_problems]

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Return a float64 score for each class, or with two classes one score that favours the second."""
        return self._scores(self._fitted_model(), X)

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with the best `decision_function`."""
        codes = self._codes(self._fitted_model(), X)
        return self.classes_[codes]

    def _scores(self, model: KernelModel, X: ArrayLike) -> np.ndarray:
        return model.class_scores(self._checked_points(X))

    def _codes(self, model: KernelModel, X: ArrayLike) -> np.ndarray:
        return model.best_codes(self._checked_points(X))
