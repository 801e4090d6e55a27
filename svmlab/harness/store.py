"""Stored results: tables that are reused while the code, parameters, data, packages and machine are the same.

A result is a folder with one Parquet file a table and a ``manifest.json`` that says what made it.
"""

import dataclasses
import hashlib
import json
import os
import platform
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd

from svmlab.harness import machine

FORMAT_VERSION = 1
FOLDER_VARIABLE = "SVMLAB_RESULTS"
DIABETES_VARIABLE = "SVMLAB_DIABETES"
#: A build tells each notebook which page it is making.
PAGE_VARIABLE = "SVMLAB_PAGE"

Tables = dict[str, pd.DataFrame]

_PACKAGE = Path(__file__).resolve().parents[1]
_PRESENTATION = {"cli.py", "__main__.py", "publish", "figures", "figures.py"}
_LIBRARIES = (
    "numpy",
    "scipy",
    "numba",
    "pandas",
    "scikit-learn",
    "imbalanced-learn",
    "statsmodels",
    "optuna",
    "joblib",
    "matplotlib",
)


def folder() -> Path:
    """Return where results are kept: ``SVMLAB_RESULTS``, or ``_build/notebook-results`` if it is unset."""
    return Path(os.environ.get(FOLDER_VARIABLE) or "_build/notebook-results")


@cache
def source_hash() -> str:
    """Return a hash of the code and packaged data that results depend on, as first found."""
    return _package_hash(presentation=False)


@cache
def presentation_hash() -> str:
    """Return a hash of the rest of svmlab, which draws and publishes results and cannot change one."""
    return _package_hash(presentation=True)


def versions() -> dict[str, str]:
    """Return the versions of Python and of the packages that results depend on."""
    return {"python": platform.python_version(), **{name: _version(name) for name in _LIBRARIES}}


@cache
def _version(package: str) -> str:
    return version(package)


def key(name: str, parameters: Mapping[str, Any]) -> str:
    """Return the hash under which a result is reused.

    It covers the arguments, `source_hash`, `versions`, the machine, the file that ``SVMLAB_DIABETES``
    names, and the content of each file whose path is among the parameters. The arguments are as for `cached`.
    """
    return _digest(_identity(name, parameters))[:20]


def cached(
    name: str,
    parameters: Mapping[str, Any],
    compute: Callable[[], Tables],
    *,
    datasets: Iterable[str] = (),
    spent: float = 0.0,
    root: Path | None = None,
) -> Tables:
    """Return the stored tables for this `key`, or compute and store them.

    Parameters
    ----------
    name : str
        Names the experiment.
    parameters : mapping
        Every setting and seed that `compute` depends on: JSON values, NumPy values, paths or dataclasses.
    compute : callable
        Takes no argument and returns ``{table name: DataFrame}``. Each column holds one type.
    datasets : iterable of str
        The names of the datasets, for a reader of the manifest. They are no part of the key.
    spent : float
        The seconds that went into the result before this call, if `compute` only hands it over.
    root : Path, optional
        A folder to keep it in, apart from the store's own.

    Returns
    -------
    dict of DataFrame
        The tables as read from disk, so that a first run and a reuse give the same thing.
    """
    identity = _identity(name, parameters)
    target = _folder_of(name, identity, root)
    if not target.exists():
        start = time.perf_counter() - spent
        tables = compute()
        _write(
            target, tables, {**identity, "datasets": list(datasets), "seconds": time.perf_counter() - start}
        )
    if root is None and (page := os.environ.get(PAGE_VARIABLE)):
        uses(page).parent.mkdir(exist_ok=True)
        with uses(page).open("a", encoding="utf-8") as log:
            print(target.name, file=log)
    return read(target)


def uses(page: str) -> Path:
    """Return the file that lists the results which a build's page has asked for."""
    return folder() / "uses" / quote(page, safe="")


def seconds_saved(page: str, started: float, others: Iterable[str] = ()) -> float:
    """Return what the results cost that a page found stored when it `started`, less those of `others`."""

    def used(name: str) -> set[str]:
        return set(uses(name).read_text(encoding="utf-8").split()) if uses(name).exists() else set()

    manifests = (folder() / name / "manifest.json" for name in used(page).difference(*map(used, others)))
    earlier = (path for path in manifests if path.stat().st_mtime < started)
    return sum(json.loads(path.read_text(encoding="utf-8"))["seconds"] for path in earlier)


def holds(name: str, parameters: Mapping[str, Any], root: Path | None = None) -> bool:
    """Say whether `cached` would find this result, and so compute nothing."""
    return _folder_of(name, _identity(name, parameters), root).exists()


def _folder_of(name: str, identity: dict[str, Any], root: Path | None) -> Path:
    return (root or folder()) / f"{quote(name, safe='')}-{_digest(identity)[:20]}"


def is_reusable(manifest: Mapping[str, Any]) -> bool:
    """Whether a stored result was made by the present code and packages, on this machine."""
    return all(manifest.get(name) == value for name, value in _setting().items())


def read(path: str | Path) -> Tables:
    """Return the tables of the stored result in the folder `path`."""
    path = Path(path)
    try:
        manifest = json.loads((path / "manifest.json").read_text(encoding="utf-8"))
        check_format(manifest["format_version"], path)
        return {name: pd.read_parquet(path / file) for name, file in manifest["tables"].items()}
    except (OSError, ValueError, KeyError) as error:
        raise ValueError(f"Cannot read the result in {path} ({error}). Delete it to recompute.") from error


def check_format(found: object, path: Path, newest: int = FORMAT_VERSION) -> None:
    """Refuse the file `path` unless its format version, `found`, is from 1 to `newest`."""
    if found not in range(1, newest + 1):
        raise ValueError(f"{path} has format version {found}, but this svmlab reads up to {newest}")


def write_text(path: Path, text: str) -> None:
    """Write a UTF-8 file with `write_bytes`."""
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    """Write a file so that a reader finds the old content or the new, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as scratch:
        draft = Path(scratch, "draft")
        draft.write_bytes(content)
        draft.replace(path)


def _write(target: Path, tables: Tables, manifest: dict[str, Any]) -> None:
    files = {name: f"{quote(name, safe='')}.parquet" for name in tables}
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        for name, table in tables.items():
            table.to_parquet(draft / files[name])
        write_text(draft / "manifest.json", json.dumps({**manifest, "tables": files}, indent=2))
        try:
            draft.rename(target)
        except OSError:
            # Another notebook may have stored the same result meanwhile, and that one is as good.
            if not target.exists():
                raise


def _identity(name: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    plain = json.loads(json.dumps(dict(parameters), default=_to_json))
    parts = dict(_parts({**parameters, DIABETES_VARIABLE: os.environ.get(DIABETES_VARIABLE)}))
    paths = {k: os.path.expanduser(value) for k, value in parts.items() if isinstance(value, str | Path)}
    return {
        "format_version": FORMAT_VERSION,
        "name": name,
        "parameters": plain,
        "types": {k: kind for k, value in parts.items() if (kind := _type_lost_in_json(value))},
        "files": {k: _file_hash(path) for k, path in paths.items() if os.path.isfile(path)},
        **_setting(),
    }


def _setting() -> dict[str, Any]:
    return {"source": source_hash(), "versions": versions(), "machine": machine.identity()}


def _package_hash(presentation: bool) -> str:
    files = (path.relative_to(_PACKAGE) for path in _PACKAGE.rglob("*") if path.is_file())
    # _sources is the wheel's copy of the book, which no result depends on.
    own = [name for name in files if not {"__pycache__", "_sources"} & set(name.parts)]
    kept = [name for name in own if bool(_PRESENTATION & set(name.parts)) == presentation]
    return _digest({name.as_posix(): _file_hash(_PACKAGE / name) for name in kept})


def _parts(value: Any, place: str = "") -> Iterator[tuple[str, Any]]:
    """Yield `value` and everything nested in it, each with its place, such as ``sets/0``."""
    yield place, value
    inner = _to_json(value) if dataclasses.is_dataclass(value) else value
    if isinstance(inner, Mapping | list | tuple):
        for name, part in inner.items() if isinstance(inner, Mapping) else enumerate(inner):
            yield from _parts(part, f"{place}/{name}".removeprefix("/"))


def _type_lost_in_json(value: Any) -> str:
    if dataclasses.is_dataclass(value):
        return f"{type(value).__module__}.{type(value).__qualname__}"
    if isinstance(value, Mapping) and not all(isinstance(name, str) for name in value):
        return f"keys {sorted(map(repr, value))}"
    return str(value.dtype) if isinstance(value, np.ndarray) else ""


def _to_json(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise TypeError(
        f"A {type(value).__name__} cannot be a parameter of a stored result, because a change to it would "
        "go unnoticed. Use numbers, strings, lists and dicts, or compute without the store."
    )


def _file_hash(path: str | Path) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
