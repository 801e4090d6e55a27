"""The one way to resume an experiment: each task's tables are stored as it ends, under a hash of the task."""

import dataclasses
import dis
import hashlib
import io
import pickle
import sys
import time
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import pandas as pd

from svmlab.harness import store
from svmlab.harness.parallel import run_tasks

Result = TypeVar("Result", pd.DataFrame, store.Tables)

_ONLY = "table"
# The store's key covers the code of these, by its hash or its version.
_KNOWN = {"svmlab", "numpy", "scipy", "pandas", "sklearn", "imblearn", "statsmodels", "optuna", "joblib"}


def run_stored(
    name: str, function: Callable[..., Result], tasks: Mapping[Any, tuple[Any, ...]], by: Sequence[str] = ()
) -> Result:
    """Run ``function(*task)`` in parallel for each task that is not stored yet, and join the tables.

    A task is found again by the content of its arguments and by the function, whose code and global values
    count if a notebook defines it. So a changed model reruns, and the others do not. A task that holds a
    class or module from outside svmlab and its libraries always runs, as an edit there would go unnoticed.

    Parameters
    ----------
    name : str
        Names the experiment in the store.
    function : callable
        Returns a DataFrame, or a dict of them, whose index is dropped. It reads no file, and takes its seed
        as an argument.
    tasks : mapping
        The positional arguments of each call, by its label: a value or a tuple of values.
    by : sequence of str
        The names of the leading columns that hold each task's label. By default it is left out.

    Returns
    -------
    DataFrame, or dict of DataFrame
        The rows of all tasks, in their order.
    """
    parts: dict[str, list[pd.DataFrame]] = {}
    for label, tables in zip(tasks, resume(name, function, tasks)[0], strict=True):
        values = label if isinstance(label, tuple) else (label,)
        for title, table in tables.items():
            parts.setdefault(title, []).append(_labelled(table, by, values) if by else table)
    joined = {title: pd.concat(tables, ignore_index=True) for title, tables in parts.items()}
    return cast(Result, joined[_ONLY] if list(joined) == [_ONLY] else joined)


def resume(
    name: str, function: Callable[..., Any], tasks: Mapping[Any, tuple[Any, ...]], root: Path | None = None
) -> tuple[list[store.Tables], int]:
    """Do as `run_stored`, in the folder `root` if given. Return each task's tables, and how many it held."""
    keys = {label: _key(function, task) for label, task in tasks.items()}
    missing = [label for label, key in keys.items() if key is None or not store.holds(name, key, root=root)]
    fresh: dict[Hashable, store.Tables] = {}

    def tables_of(label: Hashable, spent: float = 0.0) -> store.Tables:
        if (key := keys[label]) is None:
            return fresh[label]
        return store.cached(name, key, lambda: fresh.pop(label), spent=spent, root=root)

    def keep(position: int, timed: tuple[store.Tables, float]) -> None:
        fresh[missing[position]], seconds = timed
        tables_of(missing[position], seconds)

    if missing:
        run_tasks(_named_on_failure, [(name, label, function, tasks[label]) for label in missing], keep)
    return [tables_of(label) for label in tasks], len(tasks) - len(missing)


def _labelled(table: pd.DataFrame, by: Sequence[str], values: tuple[Any, ...]) -> pd.DataFrame:
    labels = dict(zip(by, values, strict=True))
    return table.assign(**labels)[[*by, *table.columns.difference(by, sort=False)]]


def _named_on_failure(
    name: str, label: Any, function: Callable[..., Any], task: tuple
) -> tuple[store.Tables, float]:
    start = time.perf_counter()
    try:
        result = function(*task)
    except Exception as error:
        error.add_note(f"This was the task {label!r} of {name}.")
        raise
    return {_ONLY: result} if isinstance(result, pd.DataFrame) else result, time.perf_counter() - start


def _key(function: Callable[..., Any], task: tuple[Any, ...]) -> dict[str, str] | None:
    """Return the parameters under which a task is stored, or None if a change to it could go unnoticed."""
    content = io.BytesIO()
    pickler = _ByContent(content)
    # Without the memo, equal objects give equal bytes whether or not they are the same object.
    pickler.fast = True
    try:
        pickler.dump((function, task))
    except (pickle.PicklingError, TypeError, ValueError, RecursionError):
        return None
    return {"task": hashlib.sha256(content.getbuffer()).hexdigest()}


class _ByContent(pickle.Pickler):
    """Writes what an object means, less its caches, its addresses and the cell that defined it."""

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, FunctionType) and ("<" in value.__qualname__ or not _is_known(value.__module__)):
            names = sorted(set(_names(value.__code__, "LOAD_GLOBAL")) & set(value.__globals__))
            for module in _names(value.__code__, "IMPORT_NAME"):
                _check_known(module)
            closure = [cell.cell_contents for cell in value.__closure__ or ()]
            used = [value.__globals__[name] for name in names]
            return value.__code__, value.__defaults__, value.__kwdefaults__, closure, used
        if isinstance(value, CodeType):
            return value.co_code, value.co_consts, value.co_names, value.co_varnames, value.co_exceptiontable
        if isinstance(value, ModuleType):
            return _check_known(value.__name__)
        if isinstance(value, type):
            _check_known(value.__module__)
        elif isinstance(value, pd.DataFrame | pd.Series):
            return type(value), _table_hash(pd.DataFrame(value))
        elif isinstance(value, set | frozenset):
            return type(value), sorted(value, key=repr)
        elif dataclasses.is_dataclass(value):
            return type(value), [getattr(value, field.name) for field in dataclasses.fields(value)]
        return None


def _names(code: CodeType, operation: str) -> Iterator[str]:
    """Yield the names that an operation takes in `code`, and in the functions inside it."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == operation)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant, operation)


def _is_known(module: str | None) -> bool:
    package = str(module).partition(".")[0]
    return package in _KNOWN or package in sys.stdlib_module_names


def _check_known(module: str) -> str:
    if not _is_known(module):
        raise pickle.PicklingError(f"An edit to {module} would go unnoticed.")
    return module


def _table_hash(table: pd.DataFrame) -> str:
    """Return a hash of a table's labels, types and values."""
    rows = pd.util.hash_pandas_object(table).to_numpy().tobytes()
    types = [(name, _column_type(column)) for name, column in table.items()]
    return hashlib.sha256(repr(types).encode() + rows).hexdigest()


def _column_type(column: pd.Series) -> object:
    """Return what pandas' hash leaves out: it takes a category for its value, and 1 for "1"."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.cat.categories.tolist(), column.cat.ordered
    return [type(cell).__name__ for cell in column] if column.dtype == object else str(column.dtype)
