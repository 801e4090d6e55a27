"""Open a file as a table of cells: text as it was typed, or numbers if the format stores them."""

import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import pandas as pd
from pandas.api.types import is_any_real_numeric_dtype
from sklearn.datasets import load_svmlight_file

from svmlab.datasets.dataset import listed

MAX_BYTES = 500_000_000
MAX_ROWS = 1_000_000
MAX_CELLS = 100_000_000

# In order of preference: where commas and semicolons both fit, the commas are decimal marks.
SEPARATORS = "\t;,|"
LIBSVM_START = re.compile(rb"(\s*#.*\n)*\s*[-+.\deE]+([ \t]+(qid|\d+):[-+.\deE]+)+[ \t]*(#|\r|\n|$)")

Lines = dict[int, list[str]]


@dataclass
class Sheet:
    """A file's cells under their column names, indexed by the line that they came from."""

    cells: pd.DataFrame
    notes: list[str] = field(default_factory=list)
    header_line: int | None = None  # Only where it was found, not given.
    separator: str | None = None


def option(name: str, value: object) -> str:
    """Spell a reader's option for both Python and the command line."""
    return f"{name}={value!r} (--{name} {value!r})"


def open_sheet(
    path: Path, separator: str | None, header: int | None, encoding: str | None, sheet: str | None
) -> Sheet:
    """Read the format that the file's extension, or for LIBSVM its first line, shows."""
    if not path.is_file():
        raise FileNotFoundError(f"There is no file named {str(path)!r}.")
    _check_size(n_bytes=path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return _workbook(path, header, sheet)
    if suffix in (".parquet", ".pq"):
        return _parquet(path)
    if suffix in (".xls", ".ods", ".json", ".gz", ".zip"):
        raise ValueError(f"{suffix} files are not read. Use CSV, TSV, xlsx, Parquet or LIBSVM.")
    with path.open("rb") as file:
        if suffix in (".libsvm", ".svm", ".svmlight") or LIBSVM_START.match(file.read(1_000_000)):
            return _libsvm(path)
    return _delimited(path, separator, header, encoding)


def _check_size(n_rows: int = 0, n_columns: int = 0, n_bytes: int = 0) -> None:
    sizes = {
        "bytes": (n_bytes, MAX_BYTES),
        "rows": (n_rows, MAX_ROWS),
        "cells": (n_rows * n_columns, MAX_CELLS),
    }
    for unit, (size, limit) in sizes.items():
        if size > limit:
            raise ValueError(f"The table has {size:,} {unit}, and the limit is {limit:,}. Use a sample.")


def _require(package: str) -> None:
    if find_spec(package) is None:
        raise ImportError(f"Reading this format needs {package}: pip install 'svmlab[book]'.")


def _delimited(path: Path, separator: str | None, header: int | None, encoding: str | None) -> Sheet:
    try:
        text = path.read_text(encoding=encoding or "utf-8").removeprefix("\ufeff")
    except (UnicodeError, LookupError):
        text = "\0"
    if "\0" in text:
        raise ValueError(
            f"The file is not {encoding or 'UTF-8'} text. Give its encoding, such as "
            f"{option('encoding', 'cp1252')} or 'utf-16', or save it as UTF-8."
        )
    if not text.strip():
        raise ValueError("The file is empty.")
    n_rows = text.rstrip().count("\n")
    _check_size(n_rows)
    separator = {"tab": "\t", r"\t": "\t"}.get(separator, separator) if separator else _find_separator(text)
    if len(separator) != 1 or separator in '"\r\n':
        raise ValueError(f"The separator must be one character, or 'tab', not {separator!r}.")
    _check_size(n_rows, text.count(separator) // (n_rows + 1))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    lines, start = {}, 1
    try:
        for row in reader:
            lines[start], start = row, reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"The quotes from line {start} on do not pair up: {error}.") from None
    sheet = _under_header(lines, header)
    sheet.separator = separator
    return sheet


def _find_separator(text: str) -> str:
    # The sniffer is misled by quoted text, titles and footnotes, so it gets bare lines from the middle.
    lines = [line for line in re.sub('"[^"]*"|\'', "", text[:1_000_000]).split("\n") if line.strip()]
    middle = lines[len(lines) // 3 : 2 * len(lines) // 3 + 1]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(SEPARATORS)
    try:
        return sniffer.sniff("\n".join(middle[:50]), SEPARATORS).delimiter
    except csv.Error:
        raise ValueError(
            f"No separator splits the lines evenly. Give it, such as {option('separator', ';')}."
        ) from None


def _workbook(path: Path, header: int | None, chosen: str | None) -> Sheet:
    _require("openpyxl")
    try:
        with ZipFile(path) as archive:
            _check_size(n_bytes=sum(member.file_size for member in archive.infolist()))
        workbook = pd.ExcelFile(path, engine="openpyxl")
    except (BadZipFile, KeyError):
        raise ValueError("The file is not an xlsx workbook, or is damaged.") from None
    with workbook:
        visible = [tab.title for tab in workbook.book.worksheets if tab.sheet_state == "visible"]
        for name in [chosen] if chosen else visible:
            grid = pd.read_excel(workbook, name, header=None, dtype=object, keep_default_na=False)
            if grid.shape[1] > 1:
                break
        else:
            raise ValueError("No sheet of the workbook has two columns.")
    _check_size(len(grid) - 1, grid.shape[1])
    sheet = _under_header({n: list(map(_as_typed, row)) for n, row in enumerate(grid.to_numpy(), 1)}, header)
    if len(visible) > 1:
        sheet.notes.insert(0, f"Read the sheet {name!r} alone, of {listed(visible)}.")
    return sheet


def _as_typed(cell: object) -> str:
    text = "" if pd.isna(cell) else str(cell)
    # A stored 1.234 gets a fourth decimal, so that its point cannot pass for a thousands mark.
    return text + "0" if isinstance(cell, float) and re.search(r"\.\d{3}$", text) else text


def _parquet(path: Path) -> Sheet:
    _require("pyarrow")
    from pyarrow.parquet import read_metadata

    metadata = read_metadata(path)
    _check_size(metadata.num_rows, metadata.num_columns)
    table = pd.read_parquet(path)
    table = table.reset_index(drop=not any(table.index.names))
    for name, kind in table.dtypes.items():
        if not is_any_real_numeric_dtype(kind):
            table[name] = table[name].astype(object).map(str, na_action="ignore").fillna("")
    return Sheet(_named(table, list(table.columns)).set_axis(table.index + 1))


def _libsvm(path: Path) -> Sheet:
    _check_size(path.read_bytes().count(b"\n"))
    try:
        X, y = load_svmlight_file(str(path), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"The file is not in LIBSVM's format: {error}") from None
    _check_size(*X.shape)
    table = pd.DataFrame(X.toarray(), index=range(1, len(y) + 1)).add_prefix("x").assign(target=y)
    return Sheet(table if 0 in X.indices else table.drop(columns="x0"))


def _under_header(lines: Lines, header: int | None) -> Sheet:
    """Cut the table out of what surrounds it: blank lines, a title, footnotes and repeated headers."""
    filled = {n: count for n, row in lines.items() if (count := sum(map(bool, map(str.strip, row))))}
    wide = [n for n, count in filled.items() if count > 1]
    if not wide:
        raise ValueError(f"No line has two values. Check the separator, such as {option('separator', ';')}.")
    if header and header not in filled:
        raise ValueError(f"Line {header} is blank or not in the file, so it cannot be the header.")
    usual = Counter(filled[n] for n in wide).most_common(1)[0][0]
    first = header or next(n for n in wide if filled[n] > usual / 2)
    names = [""] * len(lines[first]) if header == 0 else lines[first]
    width = len(names) if header == 0 else max(j for j, name in enumerate(names, 1) if name.strip())

    body = {n: lines[n] for n in filled if first + (header != 0) <= n <= wide[-1] and lines[n] != names}
    if not body:
        raise ValueError(f"There are no rows under the header on line {first}.")
    for n, row in body.items():
        if len(row) < width or "".join(row[width:]).strip():
            raise ValueError(
                f"Line {n} has {len(row)} values, but line {first} has {width}. Mend the line, or give "
                "the options separator and header (--separator, --header)."
            )
    table = pd.DataFrame([row[:width] for row in body.values()], index=list(body), dtype=object)
    used = [j for j in range(width) if names[j].strip() or "".join(table[j]).strip()]
    cells = _named(table[used], [names[j].strip() or f"column {j + 1}" for j in used])
    skipped = [n for n in filled if n != first and n not in body]
    notes = [f"Lines skipped as a title, a footnote or a repeated header: {listed(skipped)}."]
    return Sheet(cells, notes if skipped else [], header_line=first if header is None else None)


def _named(table: pd.DataFrame, names: list) -> pd.DataFrame:
    names = [" ".join(str(name).split()) for name in names]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"Several columns are named {listed(repeated)}. Rename them, or if the file has no header, "
            f"give {option('header', 0)}."
        )
    return table.set_axis(names, axis=1)
