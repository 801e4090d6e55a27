"""Each class's radius under each centre."""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from svmlab.kernels import Kernel, KernelMatrix
from svmlab.solvers.ball import Ball, enclosing_ball, reweighted_ball
from svmlab.studies.wr_svm.plan import CENTERS, DISTANCE

#: The centre after a second round of squared weights.
TWICE = "twice"


def ball_at(matrix: KernelMatrix, center: str) -> Ball:
    """Return the ball around one of `CENTERS`, or around `TWICE`."""
    if center == DISTANCE:
        mean = enclosing_ball(matrix, "mean")
        return reweighted_ball(matrix, replace(mean, row_distances=np.sqrt(mean.row_distances)))
    if center == TWICE:
        return reweighted_ball(matrix, enclosing_ball(matrix, "weighted"))
    return enclosing_ball(matrix, center)


def class_radii(X: ArrayLike, y: ArrayLike, kernel: Kernel) -> pd.DataFrame:
    """Measure the balls around each class.

    Returns
    -------
    DataFrame
        A row a class: its ``label`` as text, its number of ``rows``, the radius about the ``mean``,
        ``weighted``, ``distance-weighted`` and ``exact`` centres, and the radius after weighting ``twice``.
    """
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    rows = []
    for label in np.unique(y):
        matrix = KernelMatrix(kernel, X[y == label])
        radii = {center: ball_at(matrix, center).radius for center in (*CENTERS, TWICE)}
        rows.append({"label": str(label), "rows": matrix.n, **radii})
    return pd.DataFrame(rows)
