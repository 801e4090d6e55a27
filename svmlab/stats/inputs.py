"""Checks of the labels and scores that the tests take."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike


def finite(values: ArrayLike, name: str) -> np.ndarray:
    """Return `values` as floats, refusing NaN and infinity."""
    array = np.asarray(values, dtype=float)
    if not np.isfinite(array).all():
        raise ValueError(f"There is NaN or infinity in {name}")
    return array


def rounding_error(scores: ArrayLike) -> float:
    """Return the share of their size by which `scores` that are equal on paper may differ as floats."""
    dtype = np.asarray(scores).dtype
    return max(1e-12, 2 * float(np.finfo(dtype).eps)) if dtype.kind == "f" else 1e-12


def merge_ties(values: np.ndarray, tolerance: float) -> np.ndarray:
    """Return `values` with each run of neighbours, `tolerance` or less apart, set to the least of them."""
    ordered = np.sort(values)
    least = ordered[np.diff(ordered, prepend=-np.inf) > tolerance]
    return least[np.searchsorted(least, values, side="right") - 1]


def differences(scores_a: ArrayLike, scores_b: ArrayLike) -> np.ndarray:
    """Return the paired differences. Those that are zero, or of one size, on paper are so as floats."""
    a, b = finite(scores_a, "scores_a"), finite(scores_b, "scores_b")
    if a.ndim != 1 or a.shape != b.shape or a.size < 2:
        raise ValueError(f"Scores must come in two or more pairs, but have shapes {a.shape} and {b.shape}")
    tolerance = max(rounding_error(scores_a), rounding_error(scores_b)) * np.abs([a, b]).max()
    sizes = merge_ties(np.append(np.abs(a - b), 0), tolerance)[:-1]
    return np.where(sizes > 0, np.copysign(sizes, a - b), 0.0)


def encode(y: ArrayLike, *predictions: ArrayLike) -> tuple[np.ndarray, list[np.ndarray]]:
    """Return the sorted labels, and `y` and each prediction as positions among them."""
    arrays = [np.asarray(labels, dtype=object) for labels in (y, *predictions)]
    shapes = [array.shape for array in arrays]
    if len(set(shapes)) > 1 or arrays[0].ndim != 1 or not arrays[0].size:
        raise ValueError(f"Labels and predictions must be non-empty vectors of one length, not {shapes}")
    codes, labels = pd.factorize(np.concatenate(arrays), sort=True)
    if (codes < 0).any():
        raise ValueError("Labels and predictions must have no missing values")
    if len({isinstance(label, str) for label in labels}) > 1:
        raise ValueError(f"Labels and predictions mix text with numbers: {labels[[0, -1]].tolist()}")
    return labels, np.split(codes, len(arrays))
