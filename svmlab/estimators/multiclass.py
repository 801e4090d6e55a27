"""How several classes become two-class problems, and how their answers become one score a class."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from svmlab._native.simd import compiled
from svmlab.kernels import KernelMatrix
from svmlab.kernels.expansion import Block


class Task(NamedTuple):
    """One two-class problem: its rows of the training set, and their labels as ±1."""

    rows: np.ndarray
    signs: np.ndarray

    def part_of(self, matrix: KernelMatrix) -> KernelMatrix:
        """Return the kernel matrix of these rows."""
        whole = len(self.rows) == matrix.n and bool((self.rows[1:] > self.rows[:-1]).all())
        return matrix if whole else matrix.subset(self.rows)


def is_pairwise(n_classes: int, multiclass: str) -> bool:
    """Say whether the outputs belong to pairs of classes. Two classes always make one problem."""
    if multiclass not in ("ovo", "ovr"):
        raise ValueError(f"multiclass must be 'ovo' (one-vs-one) or 'ovr' (one-vs-all), not {multiclass!r}.")
    return multiclass == "ovo" and n_classes > 2


def split(codes: np.ndarray, n_classes: int, multiclass: str, used: np.ndarray | None = None) -> list[Task]:
    """Return the two-class problems for labels coded 0 to K − 1, among the rows marked in `used`.

    The signs are scikit-learn's: with two classes the second is positive, and in a pair the first is.
    """
    rows = np.arange(len(codes)) if used is None else np.flatnonzero(used)
    if not is_pairwise(n_classes, multiclass):
        positives = [1] if n_classes == 2 else range(n_classes)
        return [Task(rows, np.where(codes[rows] == positive, 1.0, -1.0)) for positive in positives]
    members = [rows[codes[rows] == code] for code in range(n_classes)]
    ones = np.ones(len(rows))
    minus_ones = -ones
    return [
        Task(np.concatenate((first, second)), np.concatenate((ones[: len(first)], minus_ones[: len(second)])))
        for first, second in combinations(members, 2)
    ]


def pack_coefficients(
    codes: np.ndarray, n_classes: int, multiclass: str, tasks: list[Task], alphas: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray, list[Block]]:
    """Return the support rows in class order, their coefficients yα, and the blocks that lay these out.

    For pairs the layout is LIBSVM's: a vector of class c has one row for each other class, in order.
    """
    pairwise = is_pairwise(n_classes, multiclass)
    coef = np.zeros((n_classes - 1 if pairwise else len(tasks), len(codes)))
    pairs = list(combinations(range(n_classes), 2)) if pairwise else []
    for output, (task, alpha) in enumerate(zip(tasks, alphas, strict=True)):
        if pairwise:
            first, second = pairs[output]
            coef[np.where(task.signs > 0, second - 1, first), task.rows] = task.signs * alpha
        else:
            coef[output, task.rows] = task.signs * alpha
    support = np.flatnonzero(coef.any(axis=0))
    support = support[np.argsort(codes[support], kind="stable")]
    if not pairwise:
        return support, coef[:, support], [Block(slice(0, len(support)), np.arange(len(tasks)))]
    edges = np.searchsorted(codes[support], np.arange(n_classes + 1))
    pair_table = np.array(pairs)
    blocks = [
        Block(slice(edges[code], edges[code + 1]), np.flatnonzero((pair_table == code).any(axis=1)))
        for code in range(n_classes)
    ]
    return support, coef[:, support], blocks


def class_scores(values: np.ndarray, n_classes: int, multiclass: str) -> np.ndarray:
    """Turn the problems' values, as (points, problems), into what ``decision_function`` returns.

    One-vs-one scores are scikit-learn's: a class's votes, plus its summed values squeezed into (−⅓, ⅓), so
    that they break ties and never overturn a vote.
    """
    if is_pairwise(n_classes, multiclass):
        votes = np.zeros((n_classes, len(values)))
        _vote(np.ascontiguousarray(values.T, dtype=np.float64), votes)
        return votes.T
    return values[:, 0] if n_classes == 2 else values


def best_class(scores: np.ndarray) -> np.ndarray:
    """Return the code of the class that `class_scores` favours."""
    return (scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(axis=1)


def decide(
    values: np.ndarray, error: float, n_classes: int, multiclass: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return the best class for values as (problems, points), and where an `error` could change it."""
    with np.errstate(invalid="ignore", over="ignore"):
        scores = class_scores(values.T, n_classes, multiclass)
        if n_classes == 2:
            lead, at_stake = np.abs(scores), error
        else:
            runner_up, winner = np.partition(scores, -2, axis=1)[:, -2:].T
            lead, at_stake = winner - runner_up, n_classes * error
        if is_pairwise(n_classes, multiclass):
            # A vote in doubt can take one from the winner and give one to the runner-up.
            lead -= 2 * np.count_nonzero(np.abs(values) <= error, axis=0)
        return best_class(scores), ~((lead > at_stake) & np.isfinite(values.sum(axis=0)))


@compiled
def _vote(values: np.ndarray, votes: np.ndarray) -> None:
    n_classes, n_points = votes.shape
    sums = np.zeros((n_classes, n_points))
    pair = 0
    for first in range(n_classes):
        for second in range(first + 1, n_classes):
            for point in range(n_points):
                value = values[pair, point]
                votes[first, point] += value >= 0
                votes[second, point] += value < 0
                sums[first, point] += value
                sums[second, point] -= value
            pair += 1
        for point in range(n_points):
            votes[first, point] += sums[first, point] / (3 * (abs(sums[first, point]) + 1))
