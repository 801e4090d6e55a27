"""What the OCO-PSO paper prints (Nejjar et al., Algorithms 19(1), 70, 2026), read from ``values/``.

Figures are kept as text, because their last printed digit sets how closely they can be matched.
"""

from functools import cache
from importlib.resources import files

import pandas as pd

from svmlab.datasets import Dataset

DATASETS = ("diabetes", "agri_yield", "ionosphere", "sonar", "imbalanced")
"""The paper's datasets, in the order of its Table 1."""

SECTION_7_DATASETS = ("ionosphere", "sonar", "agri_yield")
"""The three on which its conclusions rest."""

OCO_PSO = "OCO-PSO"
"""The name of the paper's own column."""

_KEYS = ["dataset", "method"]
_SETTINGS = {"C": float, "gamma": float, "n_particles": int, "max_iter": int}


def in_paper(data: Dataset) -> bool:
    """Say whether the paper reports on this dataset."""
    return data.builtin and data.name in DATASETS


def printed(name: str) -> pd.DataFrame:
    """Return one file of ``values/``, such as ``"table5"``, with every cell as text."""
    with (files(__package__) / "values" / f"{name}.csv").open(encoding="utf-8") as file:
        return pd.read_csv(file, dtype=str)


def printed_figures() -> pd.DataFrame:
    """Return every figure given for a model: ``source, dataset, method, statistic, value`` (text).

    A figure that the paper gives twice has two rows, and the first is the one to rely on.
    """
    tables = [
        printed(f"table{number}").melt(_KEYS, var_name="statistic").assign(source=f"Table {number}")
        for number in (5, 7, 14, 6, 8)
    ]
    figures = pd.concat([*tables, printed("text")], ignore_index=True).dropna(subset="value")
    return figures[["source", *_KEYS, "statistic", "value"]]


def published_results() -> pd.DataFrame:
    """Return the paper's results as numbers.

    Returns
    -------
    DataFrame
        Indexed by dataset and method, with a column for each statistic.
    """
    figures = printed_figures().query("dataset != 'all'").drop_duplicates([*_KEYS, "statistic"])
    return figures.pivot(index=_KEYS, columns="statistic", values="value").astype(float)


def published_settings(dataset: str, method: str) -> dict[str, float]:
    """Return the hyperparameters that the paper gives for a model.

    Parameters
    ----------
    dataset : str
        One of `DATASETS`.
    method : {"OCO-PSO", "SVC"}
        The paper gives no settings for its other models.

    Returns
    -------
    dict
        ``C`` and ``gamma``, and for OCO-PSO also ``n_particles`` and ``max_iter``.
    """
    if dataset not in DATASETS or method not in (OCO_PSO, "SVC"):
        raise ValueError(
            f"The paper gives settings for OCO-PSO and SVC on {', '.join(DATASETS)}; "
            f"got {method!r} on {dataset!r}."
        )
    row = _results().loc[(dataset, method)].dropna()
    return {name: kind(row[name]) for name, kind in _SETTINGS.items() if name in row}


_results = cache(published_results)  # a study asks for settings on every split, and only reads them
