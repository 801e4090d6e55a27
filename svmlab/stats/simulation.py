"""How often each test finds a difference between two models, in a world where the truth is known.

Each class is a unit normal cloud. Model A sees one half of the features and model B the other, so unless A's
half is given an advantage they are equally good by symmetry, and every significant result is false.
"""

import numpy as np
import pandas as pd
from scipy.stats import binomtest, norm

from svmlab.stats.paired import paired_ttest, wilcoxon
from svmlab.stats.predictions import delong, mcnemar
from svmlab.stats.ranking import friedman
from svmlab.stats.resampling import bootstrap
from svmlab.stats.splits import corrected_ttest

ACCURACY = 0.8
N_FEATURES = 10
N_SPLITS = 20
N_DATASETS = 20
TEST_SHARE = 0.2


def rejection_rates(
    n_experiments: int = 400,
    n_rows: int = 100,
    n_replicates: int = 1000,
    advantage: float = 0.0,
    alpha: float = 0.05,
    random_state: int | None = 0,
) -> pd.DataFrame:
    """Simulate experiments on new data, and count how often each test is significant.

    Three designs are run. On *one test set*, the models are the best classifiers of their features. Over
    *splits of one dataset* (20 random 80/20 splits), each is a nearest-centroid classifier, fitted on each
    split. Over *many datasets* (20), the fixed models meet an independent test set for each.

    Parameters
    ----------
    n_experiments : int, default 400
    n_rows : int, default 100
        The rows of each test set or dataset, at least 20.
    n_replicates : int, default 1000
        The bootstrap replicates of each experiment.
    advantage : float, default 0.0
        What A's best accuracy adds to B's 0.8. At 0 the rates are false-positive rates, else power.
    alpha : float, default 0.05
        The level of every test.
    random_state : int or None, default 0

    Returns
    -------
    DataFrame
        A row for each ``design`` and ``test``: whether the test is ``valid`` for that design, and its
        rejection ``rate`` with an exact 95% interval, ``low`` to ``high``.
    """
    if n_experiments < 1 or n_rows < 20:
        raise ValueError(f"n_experiments must be at least 1 and n_rows 20, not {n_experiments} and {n_rows}")
    if not 0.5 <= ACCURACY + advantage < 1:
        raise ValueError(f"An advantage of {advantage} puts A's accuracy outside [0.5, 1)")
    rng = np.random.default_rng(random_state)
    shifts = norm.ppf([ACCURACY + advantage, ACCURACY])
    outcomes = [
        (design, test, valid, pvalue < alpha)
        for _ in range(n_experiments)
        for design, tests in (
            ("One test set", _one_test_set(rng, shifts, n_rows, n_replicates)),
            ("Splits of one dataset", _splits(rng, shifts, n_rows)),
            ("Many datasets", _datasets(rng, shifts, n_rows)),
        )
        for test, valid, pvalue in tests
    ]
    keys = ["design", "test", "valid"]
    counts = pd.DataFrame(outcomes, columns=[*keys, "rate"]).groupby(keys, sort=False)["rate"].sum()
    table = (counts / n_experiments).reset_index()
    table[["low", "high"]] = [binomtest(count, n_experiments).proportion_ci() for count in counts]
    return table


_Outcomes = list[tuple[str, bool, float]]


def _sample(rng: np.random.Generator, shifts: np.ndarray, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return X, of shape (2, n_rows, N_FEATURES) with a block for each model, and balanced labels ±1."""
    y = np.resize([-1, 1], n_rows)
    centres = np.outer(shifts, y)[..., None] / np.sqrt(N_FEATURES)
    return centres + rng.standard_normal((2, n_rows, N_FEATURES)), y


def _one_test_set(rng: np.random.Generator, shifts: np.ndarray, n_rows: int, n_replicates: int) -> _Outcomes:
    X, y = _sample(rng, shifts, n_rows)
    scores = X.sum(axis=2)
    a, b = np.sign(scores)
    resampled = bootstrap(y, {"A": a, "B": b}, n_replicates=n_replicates, random_state=rng)
    replicates = resampled.replicates["accuracy"].to_numpy().T
    return [
        ("t-test across replicates", False, paired_ttest(*replicates).pvalue),
        ("Wilcoxon across replicates", False, wilcoxon(*replicates).pvalue),
        ("Permutation test of MCC", True, resampled.difference("A", "B", "mcc").pvalue),
        ("McNemar", True, mcnemar(y, a, b).pvalue),
        ("DeLong", True, delong(y, *scores).pvalue),
    ]


def _splits(rng: np.random.Generator, shifts: np.ndarray, n_rows: int) -> _Outcomes:
    X, y = _sample(rng, shifts, n_rows)
    n_test = round(TEST_SHARE * n_rows)
    is_test = rng.permuted(np.tile(np.arange(n_rows) < n_test, (N_SPLITS, 1)), axis=1)
    distances = []
    for label in (-1, 1):
        members = ~is_test & (y == label)
        centroids = members / members.sum(axis=1, keepdims=True) @ X
        distances.append(np.square(X[:, None] - centroids[:, :, None]).sum(axis=3))
    a, b = ((np.sign(distances[0] - distances[1]) == y) & is_test).sum(axis=2) / n_test
    return [
        ("Plain t-test", False, paired_ttest(a, b).pvalue),
        ("Corrected t-test", True, corrected_ttest(a, b, n_rows - n_test, n_test).pvalue),
    ]


def _datasets(rng: np.random.Generator, shifts: np.ndarray, n_rows: int) -> _Outcomes:
    accuracies = rng.binomial(n_rows, norm.cdf(shifts), size=(N_DATASETS, 2)) / n_rows
    return [
        ("Wilcoxon", True, wilcoxon(*accuracies.T).pvalue),
        ("Friedman", True, friedman(accuracies).pvalue),
    ]
