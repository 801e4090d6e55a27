"""The data that the benchmark runs on, and how much of it each profile takes."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.datasets import make_classification, make_moons
from sklearn.preprocessing import scale

from svmlab import datasets
from svmlab.preprocessing.encoding import TableEncoder

_GENERATED: dict[str, Callable[[], tuple[np.ndarray, np.ndarray]]] = {
    "few features": lambda: make_moons(10_000, noise=0.3, random_state=0),
    "many features": lambda: make_classification(4_000, 300, n_informative=30, random_state=0),
    "many classes": lambda: make_classification(
        6_000, 20, n_informative=12, n_classes=20, n_clusters_per_class=1, class_sep=1.5, random_state=0
    ),
    "noisy labels": lambda: make_classification(6_000, 30, n_informative=10, flip_y=0.3, random_state=0),
}

SETS = ("segment", "waveform", "musk", "usps", "agricultural", *_GENERATED)

#: The (set, kernel, C) that is not timed: LIBSVM needs minutes for it, a quarter of the whole benchmark.
LEFT_OUT = ("many features", "linear", 10.0)


@dataclass(frozen=True)
class Plan:
    """How much to time.

    Attributes
    ----------
    max_rows : int or None
        Longer sets are subsampled to this.
    rounds : int
        The most turns that each library gets at one task.
    other_kernels_Cs : tuple of float
        The values of C for the linear and polynomial kernels. RBF always gets 1 and 10.
    searches : tuple of (name, rows)
        The sets for the grid search.
    growth_rows : tuple of int
        The sizes for the growth of time and memory.
    predicted_rows : int
        The rows for the check of prediction's memory.
    cold_compile : bool
        Whether to time a first fit with numba's cache empty.
    """

    max_rows: int | None
    rounds: int
    other_kernels_Cs: tuple[float, ...]
    searches: tuple[tuple[str, int], ...]
    growth_rows: tuple[int, ...]
    predicted_rows: int
    cold_compile: bool


PLANS = {
    "quick": Plan(1_000, 1, (1.0,), (("waveform", 200),), (1_000, 3_000, 10_000), 50_000, False),
    "full": Plan(
        None,
        5,
        (1.0, 10.0),
        (
            ("usps", 700),
            ("musk", 1_000),
            ("noisy labels", 1_000),
            ("waveform", 1_500),
            ("agricultural", 1_500),
            ("segment", 2_000),
        ),
        (1_000, 3_000, 10_000, 30_000, 100_000),
        1_000_000,
        True,
    ),
}


def standardised(name: str, max_rows: int | None, target: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the standardised features and the class codes of one of `SETS`, a dataset or a file."""
    if name in _GENERATED:
        X, y = _GENERATED[name]()
        X, y = X[:max_rows], y[:max_rows]
    else:
        data = datasets.agricultural() if name == "agricultural" else datasets.load(name, target)
        data = data.subsample(max_rows)
        X, y = TableEncoder().fit_transform(data.X), data.codes
    return np.ascontiguousarray(scale(np.asarray(X, dtype=np.float64))), y
