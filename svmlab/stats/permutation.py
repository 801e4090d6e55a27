"""Permutation distributions, which hold at any sample size and with any ties.

If models are alike, it is chance which of them got which result on a row or a dataset. The p-value is the
share of those assignments that gives a statistic as extreme as the one observed. They are all counted where
that is quick. Otherwise a fixed sample of them is drawn, so that the same data give the same p-value.
"""

import itertools
import math
from collections.abc import Callable

import numpy as np
from scipy import stats
from sklearn.utils import gen_batches

N_DRAWS = 50_000

_MAX_ADDITIONS = 30_000_000
_BATCH_CELLS = 1_000_000
# A sum is taken as normal when no term holds more than this share of its variance.
_NEGLIGIBLE_SHARE = 0.01


def signed_sum_pvalue(terms: np.ndarray) -> float:
    """Return the chance of a sum as far from zero as that of `terms`, if each one's sign is a coin's toss."""
    terms = terms[terms != 0].astype(float)
    sizes, total = np.abs(terms), abs(terms.sum())
    if total == 0:
        return 1.0
    if (sizes % 1 == 0).all() and sizes.size * sizes.sum() <= _MAX_ADDITIONS:
        # chances[s] is the chance that the terms of one sign add up to s. Only the lower tail is needed.
        chances = np.zeros(round(sizes.sum() - total) // 2 + 1)
        chances[0] = 1
        for size in sizes.astype(int):
            chances[size:] += chances[:-size].copy()
            chances /= 2
        return min(1.0, 2 * float(chances.sum()))
    if sizes.max() ** 2 <= _NEGLIGIBLE_SHARE * (sizes @ sizes):
        return float(2 * stats.norm.sf(total / np.linalg.norm(sizes)))
    kinds, counts = np.unique(sizes, return_counts=True)
    return swap_pvalue(lambda plus: (2 * plus - counts) @ kinds / sizes.sum(), counts, total / sizes.sum())


def swap_pvalue(statistic: Callable[[np.ndarray], np.ndarray], counts: np.ndarray, observed: float) -> float:
    """Return the chance of a statistic as far from zero as `observed`, if each pair may fall either way.

    Parameters
    ----------
    statistic : callable
        Takes how many pairs of each kind fall the first way, with a row an assignment. Its scale is about 1.
    counts : ndarray of shape (n_kinds,)
        The pairs of each kind. Pairs of one kind have the same effect on the statistic.
    observed : float
    """
    least = abs(observed) - 1e-12
    if least <= 0:
        return 1.0
    if math.prod((counts + 1).tolist()) <= N_DRAWS:
        ways = np.indices(tuple(counts + 1)).reshape(len(counts), -1).T
        chances = stats.binom.pmf(ways, counts, 0.5).prod(axis=1)
        return min(1.0, float(chances[np.abs(statistic(ways)) >= least].sum()))
    rng, n_extreme = np.random.default_rng(0), 0
    for batch in gen_batches(N_DRAWS, max(1, _BATCH_CELLS // len(counts))):
        ways = rng.binomial(counts, 0.5, size=(batch.stop - batch.start, len(counts)))
        n_extreme += int(np.sum(np.abs(statistic(ways)) >= least))
    return (n_extreme + 1) / (N_DRAWS + 1)  # The observed assignment counts too, so the level is kept.


def rank_sum_distribution(ranks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the column sums that `ranks` can have when each row is shuffled, and the chance of each.

    Which model has which sum is not kept. The ranks are whole or half numbers.
    """
    rows = np.sort(2 * ranks, axis=1).astype(int)
    rows = rows[np.lexsort(rows.T)]  # The order of the datasets must not change the sample.
    counted = _count_sums(rows)
    if counted is not None:
        return counted[0] / 2, counted[1]
    rng, sums = np.random.default_rng(0), np.zeros((N_DRAWS, rows.shape[1]))
    for row in rows:
        sums += rng.permuted(np.broadcast_to(row, sums.shape), axis=1)
    return np.vstack([sums / 2, ranks.sum(axis=0)]), np.full(N_DRAWS + 1, 1 / (N_DRAWS + 1))


def _count_sums(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Add a row at a time in each of its orders, merging equal sums. Give up if they grow too many."""
    k = rows.shape[1]
    if math.factorial(k) * k > _BATCH_CELLS:
        return None
    places = np.array(list(itertools.permutations(range(k))))
    sums = rows[:1]
    chances: np.ndarray = np.ones(1)
    for row in rows[1:]:
        if len(sums) * places.size > _BATCH_CELLS:
            return None
        grown = np.sort((sums[:, None] + row[places]).reshape(-1, k), axis=1)
        keys = np.ravel_multi_index(tuple(grown.T), tuple(grown.max(axis=0) + 1))
        _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
        sums, chances = grown[first], np.bincount(merged, np.repeat(chances / len(places), len(places)))
    return sums, chances
