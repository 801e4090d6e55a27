"""Read a user's table as a `Dataset`."""

import os
import re
from difflib import get_close_matches
from pathlib import Path

import numpy as np
import pandas as pd

from svmlab.datasets.cells import MISSING, is_missing, is_number, parse_columns, spelling_key
from svmlab.datasets.dataset import Dataset, listed
from svmlab.datasets.formats import Sheet, open_sheet, option

ID_NAME = re.compile(r"(?i:(.*[ _.-])?id|index|column 1|unnamed: 0)|.*[a-z]I[Dd]")


class UnclearHeaderError(ValueError):
    """The first row could be either the column names or data."""


def read_table(
    path: str | os.PathLike[str],
    target: str | None = None,
    *,
    group: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Dataset:
    """Read a CSV, TSV, xlsx, Parquet or LIBSVM file of up to 500 MB, a million rows and 100 million cells.

    Text columns and missing values are kept. Identifiers and rows with no label are left out, and
    labels that differ only in case or spacing are merged; the result's ``notes`` list each such step.

    Parameters
    ----------
    path : str or path
    target : str, optional
        The column of class labels. The last column by default.
    group : str, optional
        A column that marks rows that belong together. It becomes ``groups``, and is not a feature.
    separator : str, optional
        One character, or ``"tab"``. By default a tab, semicolon, comma or bar is found.
    decimal : {".", ","}, optional
        By default, the one that the file's numbers show.
    header : int, optional
        The line of column names, counted from 1, or 0 if there is none: the columns are then
        ``column 1``, ``column 2`` and so on. By default, the first line as wide as the table.
    encoding : str, optional
        UTF-8 by default, with or without a byte-order mark.
    sheet : str, optional
        The name of a workbook's sheet. By default, the first visible one that has two columns.

    Raises
    ------
    ValueError
        If the file is too large, can be read in two ways, or has no classes to predict. The message
        names the line, value or option.
    """
    path = Path(path).expanduser()
    found = open_sheet(path, separator, header, encoding, sheet)
    cells, notes = found.cells, found.notes
    if not target or is_number(str(target)) or not _matches(cells, target):
        _check_header(found)
    group = _find_column(cells, group) if group else None
    if not target:
        target = next(name for name in reversed(cells.columns) if name != group)
        notes.append(f"Took the last column, {target!r}, as the class.")
    target = _find_column(cells, target)
    labels = [name for name in (target, group) if name]
    if target == group:
        raise ValueError(f"The column {target!r} cannot be both the target and the group.")

    unlabelled = is_missing(cells[target])
    if unlabelled.any():
        notes.append(f"Rows left out for having no {target!r}: {unlabelled.sum():,} of {len(cells):,}.")
    if group and (ungrouped := is_missing(cells[group]) & ~unlabelled).any():
        raise ValueError(f"Line {ungrouped.idxmax()} has no {group!r}. Give every row a group.")
    ids = [name for name in cells if name not in labels and _is_row_number(cells[name])]
    table, read = parse_columns(cells[~unlabelled].drop(columns=ids), decimal, found.separator, labels)
    table = table.reset_index(drop=True)
    y = _class_labels(table[target])
    ids += [name for name in table if name not in labels and _is_unique_text(table[name])]
    if ids:
        read.append(f"Left out as identifying rows, not describing them: {listed(ids)}.")
    X = table.drop(columns=[*labels, *ids], errors="ignore")
    if X.empty:
        raise ValueError(" ".join(["No column is left to predict from.", *read]))
    groups = table[group] if group else None
    # Float64 would merge long numeric identifiers, so those keep their spelling.
    if groups is not None and groups.dtype.kind == "f" and groups.abs().max() >= 2**53:
        groups = cells[group][~unlabelled].reset_index(drop=True)
    return Dataset(path.stem, X, y, groups, source=path.name, notes=(*notes, *read))


def read_rows(
    path: str | os.PathLike[str],
    *,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read new rows for a saved pipeline: as `read_table` does, but with no target and nothing left out."""
    found = open_sheet(Path(path).expanduser(), separator, header, encoding, sheet)
    _check_header(found)
    return parse_columns(found.cells, decimal, found.separator, [])[0].reset_index(drop=True)


def _check_header(sheet: Sheet) -> None:
    last = sheet.cells.iloc[:, -1]
    if sheet.header_line and (is_number(last.name) or last.str.strip().eq(last.name).any()):
        raise UnclearHeaderError(
            f"Line {sheet.header_line} looks like data, not column names. Give {option('header', 0)} if "
            f"the file has no header, or header={sheet.header_line} if this is it."
        )


def _matches(cells: pd.DataFrame, name: str) -> list[str]:
    return [name] if name in cells else [c for c in cells if spelling_key(c) == spelling_key(str(name))]


def _find_column(cells: pd.DataFrame, name: str) -> str:
    matches = _matches(cells, name)
    if len(matches) != 1:
        columns = {column.casefold(): column for column in cells}
        nearest = columns[get_close_matches(str(name).casefold(), columns, n=1, cutoff=0)[0]]
        raise ValueError(
            f"There is no column {name!r}; the nearest is {nearest!r}. The columns are {listed(cells)}."
        )
    return matches[0]


def _is_row_number(column: pd.Series) -> bool:
    """Tell whether whole numbers count the rows, or differ in each row under a name such as ``id``."""
    if column.dtype.kind == "f":
        return False
    numerals = [text for text in map(str.strip, map(str, column.tolist())) if text not in MISSING]
    if len(numerals) < max(3, len(column) / 2) or not all(map(str.isdecimal, numerals)):
        return False
    values = np.array([int(numeral) for numeral in numerals], dtype=object)
    if ID_NAME.fullmatch(column.name):
        return len(set(values)) == len(values)
    return bool(np.all(np.diff(values) == 1))


def _is_unique_text(column: pd.Series) -> bool:
    return column.dtype.kind != "f" and column.nunique() == column.count() > max(2, len(column) / 2)


def _class_labels(column: pd.Series) -> pd.Series:
    """Return whole numbers as integers and any other labels as text, or say why these are not classes."""
    counts = column.value_counts()
    name, n_classes = column.name, len(counts)
    if n_classes < 2:
        raise ValueError(f"The target {name!r} needs two classes or more, but has {n_classes}.")
    scattered = n_classes > max(5, len(column) / 2)
    if column.dtype.kind != "f":
        if scattered:
            raise ValueError(
                f"The target {name!r} has {n_classes:,} values in {len(column):,} rows, too many for "
                "classes. Name the column of class labels as the option target (--target)."
            )
        return column
    whole = bool((column % 1 == 0).all())
    most_classes = 10 if not whole else 20 if counts.min() < 3 else 50
    if scattered or n_classes > most_classes:
        raise ValueError(
            f"The target {name!r} is continuous: {n_classes:,} values from {column.min():g} to "
            f"{column.max():g}. Threshold it into classes, such as table[{name!r}] > {column.median():g} "
            "(its median), or name another target. If these numbers are classes, write them as text: c1, c2."
        )
    return column.astype(int) if whole else column.map(str)
