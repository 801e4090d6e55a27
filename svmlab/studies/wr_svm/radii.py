"""Each class's radius under each centre."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from svmlab.kernels import Kernel, KernelMatrix
from svmlab.solvers.ball import CENTERS, enclosing_ball, reweighted_ball


def class_radii(X: ArrayLike, y: ArrayLike, kernel: Kernel) -> pd.DataFrame:
    """Measure the balls around each class.

    Returns
    -------
    DataFrame
        A row a class: its ``label`` as text, its number of ``rows``, the radius about the ``mean``,
        ``weighted`` and ``exact`` centres, and the radius after weighting ``twice``.
    """
    X, y = np.asarray(X, dtype=float), np.asarray(y)
    rows = []
    for label in np.unique(y):
        matrix = KernelMatrix(kernel, X[y == label])
        balls = {center: enclosing_ball(matrix, center) for center in CENTERS}
        balls["twice"] = reweighted_ball(matrix, balls["weighted"])
        rows.append({"label": str(label), "rows": matrix.n, **{name: b.radius for name, b in balls.items()}})
    return pd.DataFrame(rows)
