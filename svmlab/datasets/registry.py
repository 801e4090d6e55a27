"""Find a dataset by its name or its path."""

import os
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.datasets import load_iris

from svmlab.datasets import generators
from svmlab.datasets.dataset import Dataset
from svmlab.datasets.generators import AGRICULTURAL_ROWS, FILES, Rows
from svmlab.datasets.tables import UnclearHeaderError, read_table

DIABETES_VARIABLE = "SVMLAB_DIABETES"
CREDITS = tomllib.loads((FILES / "credits.toml").read_text(encoding="utf-8"))


def names() -> list[str]:
    """Return the names that `load` knows: the OCO-PSO paper's five, then the rest of WR-SVM's."""
    return list(CREDITS)


def load(dataset: str | os.PathLike[str], target: str | None = None, **options: Any) -> Dataset:
    """Load one of the papers' datasets by name, with no network, or a table by its path.

    Parameters
    ----------
    dataset : str or path
        One of `names`, or a file that `read_table` can read. ``"diabetes"`` is a synthetic
        stand-in, unless the environment variable ``SVMLAB_DIABETES`` holds the path of the records.
    target : str, optional
        For a file, the column of class labels. By default the last, or KEEL's output.
    **options
        For a file, the other arguments of `read_table`.

    Returns
    -------
    Dataset
        A fresh copy, with rows in the source's order.
    """
    if not isinstance(dataset, str) or dataset not in CREDITS:
        return _from_file(Path(dataset).expanduser(), target, options)
    if given := [name for name, value in {"target": target, **options}.items() if value not in (None, "")]:
        raise ValueError(f"{dataset} is built in, with its own labels and groups: {given[0]} is for a file.")
    if dataset == "diabetes" and os.environ.get(DIABETES_VARIABLE):
        return _diabetes_records(os.environ[DIABETES_VARIABLE])
    X, y = _GENERATED[dataset]() if dataset in _GENERATED else _packaged(dataset)
    groups = X.pop("molecule").astype(int) if dataset == "musk" else None
    return _credited(dataset, X, y, groups)


def agricultural(n_rows: int = AGRICULTURAL_ROWS, n_classes: int = 2) -> Dataset:
    """Return the first rows of the agricultural table, with the yield cut into classes.

    Parameters
    ----------
    n_rows : int
        Up to 20,000. The first 599 are ``load("agri_yield")``.
    n_classes : int
        Two classes meet at the mean yield, as in the OCO-PSO paper; more are of equal size.
        Labels count from 0, the lowest yield.
    """
    if not 2 <= n_classes <= n_rows <= AGRICULTURAL_ROWS:
        raise ValueError(
            f"Expected 2 <= n_classes <= n_rows <= {AGRICULTURAL_ROWS}, but got {n_classes} and {n_rows}."
        )
    return replace(
        _credited("agri_yield", *_yield_classes(n_rows, n_classes)),
        name="agricultural" if n_classes == 2 else f"agricultural_{n_classes}_classes",
        description=f"Simulated fields, in {n_classes} classes of rising crop yield.",
        notes=(),
        full_name="Crop yield" if n_classes == 2 else f"Crop yield ({n_classes} classes)",
    )


def catalogue(datasets: Iterable[Dataset] | None = None) -> pd.DataFrame:
    """Return each dataset's size and whether its rows are the original ones; by default for all `names`."""
    rows = [
        {
            "dataset": data.label,
            "rows": len(data.X),
            "features": data.X.shape[1],
            "classes": len(data.classes),
            "smallest class": data.y.value_counts().min(),
            "data": "stand-in" if data.stand_in else "similar" if data.similar else "original",
        }
        for data in (map(load, names()) if datasets is None else datasets)
    ]
    return pd.DataFrame(rows).set_index("dataset")


def _from_file(path: Path, target: str | None, options: dict[str, Any]) -> Dataset:
    if not path.exists() and path.name == path.stem == str(path):
        nearest = get_close_matches(path.name.lower(), names(), n=1)
        advice = f"Did you mean {nearest[0]!r}?" if nearest else f"The datasets are {', '.join(names())}."
        raise ValueError(f"There is no dataset or file named {path.name!r}. {advice}")
    return read_table(path, target, **options)


def _diabetes_records(path: str) -> Dataset:
    try:
        try:
            records = read_table(path)
        except UnclearHeaderError:
            records = read_table(path, header=0)
    except (OSError, ValueError) as error:
        raise ValueError(f"{DIABETES_VARIABLE} cannot be read. {error}") from None
    if records.X.select_dtypes("number").shape != (768, 8) or len(records.classes) != 2:
        raise ValueError(
            f"{DIABETES_VARIABLE} should name the Pima records: 768 rows of 8 numbers and one of two "
            f"classes. It names {records!r}."
        )
    return Dataset(
        "diabetes",
        records.X.set_axis(generators.diabetes_stand_in()[0].columns, axis=1),
        pd.Series(records.codes, name="target"),
        description="The Pima diabetes records; class 1 stands for diabetes.",
        source=f"Your own copy, named by {DIABETES_VARIABLE}",
        licence="Not for redistribution",
        citation=CREDITS["diabetes"]["citation"],
        builtin=True,
        full_name=CREDITS["diabetes"]["full_name"],
    )


def _credited(name: str, X: pd.DataFrame, y: np.ndarray, groups: pd.Series | None = None) -> Dataset:
    credit = CREDITS[name] | {"notes": tuple(CREDITS[name].get("notes", ()))}
    return Dataset(name, X, pd.Series(y, name="target"), groups, builtin=True, **credit)


def _packaged(name: str) -> Rows:
    with (FILES / f"{name}.csv.gz").open("rb") as file:
        table = pd.read_csv(file, compression="gzip")
    y = table.pop("target").to_numpy()
    # The copy joins the columns into one block, which makes taking rows far cheaper.
    return table.astype(dict.fromkeys(table.select_dtypes("number"), float)).copy(), y


def _iris() -> Rows:
    iris = load_iris(as_frame=True)
    return iris.data, iris.target_names[iris.target]


def _yield_classes(n_rows: int, n_classes: int) -> Rows:
    X, yields = (part[:n_rows] for part in generators.crop_yields())
    cuts = [yields.mean()] if n_classes == 2 else np.quantile(yields, np.arange(1, n_classes) / n_classes)
    return X.copy(), np.digitize(yields, cuts)


_GENERATED = {
    "agri_yield": lambda: _yield_classes(599, 2),
    "diabetes": generators.diabetes_stand_in,
    "imbalanced": generators.imbalanced,
    "iris": _iris,
    "waveform": generators.waveform,
    "wr_synthetic": generators.wr_synthetic,
}
