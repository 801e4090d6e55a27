"""Checks of parameters and labels, and the warning for a fit that fell short."""

import math
import warnings
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.multiclass import check_classification_targets

from svmlab.solvers import Certificate


def check_positive(name: str, value: Any, allow_infinity: bool = False) -> None:
    """Refuse a parameter that is not a positive number."""
    if not (isinstance(value, Real) and float(value) > 0 and (allow_infinity or math.isfinite(value))):
        raise ValueError(f"{name} must be a positive number, not {value!r}.")


def check_choice(name: str, value: Any, choices: Sequence[str]) -> None:
    """Refuse a parameter that is not one of the choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def check_n_jobs(n_jobs: Any) -> None:
    """Refuse a thread count that scikit-learn would."""
    if n_jobs is not None and not (isinstance(n_jobs, Integral) and n_jobs != 0):
        raise ValueError(f"n_jobs must be None or an integer other than 0, not {n_jobs!r}.")


def encode_labels(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, of which there must be two or more, and each row's position among them."""
    # Integers and strings are always labels, and the check takes as long as a small fit.
    if y.dtype.kind not in "biuU":
        check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"A classifier needs at least two classes, but y has one class: {classes.tolist()[0]!r}."
        )
    return classes, codes


def warn_if_unconverged(certificates: Sequence[Certificate], tol: float) -> None:
    """Issue one `ConvergenceWarning` for all the problems that were not solved to the tolerance."""
    short = [certificate for certificate in certificates if not certificate.converged]
    if short:
        warnings.warn(
            f"{len(short)} of {len(certificates)} dual problems stopped short of tol={tol:g}, with a KKT "
            f"violation of up to {max(c.kkt_violation for c in short):.2g} and a duality gap of up to "
            f"{max(c.duality_gap for c in short):.2g}. Try scaling the features "
            "(StandardScaler), a lower C or a higher max_iter.",
            ConvergenceWarning,
            stacklevel=3,
        )
