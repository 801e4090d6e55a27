"""What the studies of several datasets say together. Each function takes them by name."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from svmlab import stats
from svmlab.kernels import Kernel
from svmlab.studies.wr_svm.plan import LINEAR, METHODS, RBF
from svmlab.studies.wr_svm.published import WISCONSIN
from svmlab.studies.wr_svm.radii import class_radii
from svmlab.studies.wr_svm.study import Study

Studies = Mapping[str, Study]

#: Radii within this share of each other count as equal.
SAME_RADIUS = 1e-6


def judged(studies: Studies) -> Studies:
    """Leave out the second breast-cancer set, so that each of the paper's rows counts once."""
    return {name: study for name, study in studies.items() if name != WISCONSIN}


def cells(studies: Studies, statistic: str = "accuracy") -> pd.DataFrame:
    """Return a column of `Study.summary` as (setting, dataset) by method."""
    columns = pd.concat({name: s.summary()[statistic] for name, s in studies.items()}, names=["dataset"])
    table = columns.unstack("method").swaplevel()[list(METHODS)]
    # Rounding lets equal counts of right answers tie, whatever the order of the sums.
    return table.reindex(columns.index.unique("setting"), level=0).reindex(list(studies), level=1).round(12)


def by_dataset(studies: Studies) -> pd.DataFrame:
    """Return accuracy as datasets by methods, averaged over the two kernels, which are not independent."""
    return cells(studies).loc[[LINEAR, RBF]].groupby("dataset", sort=False).mean().round(12)


def against(studies: Studies, baseline: str) -> pd.DataFrame:
    """Compare every other method with one.

    Returns
    -------
    DataFrame
        A row a method: its mean ``gain`` and ``worst`` one; its ``wins``, ``ties`` and ``losses`` over
        datasets and kernels; and Wilcoxon's test over datasets: ``p``, ``p_holm``, and whether the ranks
        ``favour`` it.
    """
    table, means = cells(studies).loc[[LINEAR, RBF]], by_dataset(studies)
    gains = table.drop(columns=baseline).sub(table[baseline], axis=0)
    tests = [stats.wilcoxon(means[method], means[baseline]) for method in gains]
    return pd.DataFrame(
        {
            "gain": gains.mean(),
            "worst": gains.min(),
            "wins": (gains > 0).sum(),
            "ties": (gains == 0).sum(),
            "losses": (gains < 0).sum(),
            "p": [test.pvalue for test in tests],
            "p_holm": stats.holm([test.pvalue for test in tests]),
            "favour": [test.r_plus > test.r_minus for test in tests],
        }
    )


def radius_ratios(radii: pd.DataFrame) -> pd.DataFrame:
    """Add ratios to a table of `class_radii`, less the classes that are a single point.

    They are each centre's radius over the exact one (``mean_excess``, ``weighted_excess``), the weighted
    over the mean (``shrink``) with whether it is ``smaller``, and the relative ``change`` on weighting twice.
    """
    radii = radii[radii["exact"] > SAME_RADIUS]
    shrink = radii["weighted"] / radii["mean"]
    return radii.assign(
        mean_excess=radii["mean"] / radii["exact"],
        weighted_excess=radii["weighted"] / radii["exact"],
        shrink=shrink,
        smaller=shrink < 1 - SAME_RADIUS,
        change=radii["twice"] / radii["weighted"] - 1,
    )


def all_radii(studies: Studies) -> pd.DataFrame:
    """Return `radius_ratios` for every class of every dataset."""
    tables = [study.radii.assign(dataset=name) for name, study in studies.items()]
    return radius_ratios(pd.concat(tables, ignore_index=True))


def counterexample() -> pd.Series:
    """Return the radii and ratios of the points 0, 1 and 3 on a line."""
    return radius_ratios(class_radii([[0], [1], [3]], np.zeros(3), Kernel("linear"))).iloc[0]
