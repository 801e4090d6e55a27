"""numba's disk cache, keyed on all the source that a function is compiled from.

numba watches only the file that defines a function, though the machine code also holds the functions and
constants of other files. Here the key covers that file and every file of the package that it imports,
directly or not. numba still chooses the folder, so ``NUMBA_CACHE_DIR`` and read-only installs work as usual.
A file that cannot be read is compiled again, and code that cannot be written stays in memory.
"""

import ast
import hashlib
import pickle
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any, NamedTuple

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.runtime import rtsys


class _Source(NamedTuple):
    spec: object  # changes when the module is reloaded
    text: bytes
    imports: list[str]


# Each file is read once, so that an edit while Python runs cannot put a new key on the code that it loaded.
_sources: dict[str, _Source] = {}

# Imports stand before this, as the linter demands. Parsing the rest would add a tenth to the import's time.
_FIRST_DEFINITION = re.compile(rb"\n\n\n(?:def |class |@)")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


@cache
def _file_of(module: str) -> Path | None:
    package, *parts = module.split(".")
    stem = Path(sys.modules[package].__path__[0], *parts)
    return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)


def _imported(text: bytes, parent: str) -> Iterator[str]:
    """Yield the package's modules that a file in `parent` imports at its top level, as compiled code sees."""
    package = parent.partition(".")[0]
    for node in ast.parse(_FIRST_DEFINITION.split(text, maxsplit=1)[0]).body:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.partition(".")[0] == package)
        elif isinstance(node, ast.ImportFrom):
            home = resolve_name("." * node.level + (node.module or ""), parent)
            if home.partition(".")[0] == package:
                names = (f"{home}.{alias.name}" for alias in node.names)
                yield from (name if _file_of(name) else home for name in names)


def _source(module: str) -> _Source:
    spec = getattr(sys.modules.get(module), "__spec__", None)
    if module not in _sources or _sources[module].spec is not spec:
        path = _file_of(module)
        assert path is not None
        parent = module if path.stem == "__init__" else module.rpartition(".")[0]
        text = path.read_bytes()
        _sources[module] = _Source(spec, text, list(_imported(text, parent)))
    return _sources[module]


def source_key(module: str) -> str:
    """Return a hash of numba's version, a module's source, and the source of all that it imports."""
    texts, waiting = {}, [module]
    while waiting:
        if (name := waiting.pop()) not in texts:
            _, texts[name], imports = _source(name)
            waiting += imports
    return _digest(b"\0".join([numba.__version__.encode(), *(texts[name] for name in sorted(texts))]))


class _Files(IndexDataCacheFile):
    """A file for each signature and processor, named by its key. With no index, processes cannot race."""

    def __init__(self, folder: str, function: Callable[..., Any]) -> None:
        self._folder, self._file = Path(folder), Path(function.__code__.co_filename)
        self._prefix = f"{self._file.stem}.{source_key(function.__module__)}."
        self._function = function.__name__
        super().__init__(folder, self._function, self._prefix)

    def _name(self, key: object) -> str:
        variant = _digest(repr((key, sys.implementation.cache_tag)).encode())
        return f"{self._prefix}{self._function}.{variant}.nbc"

    def load(self, key: object) -> Any:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return self._load_data(self._name(key))

    def save(self, key: object, data: Any) -> None:
        self._save_data(self._name(key), data)
        for path in self._folder.glob("*.nb[ci]"):
            source = self._file.with_stem(path.name.partition(".")[0])
            if not source.exists() or (source == self._file and not path.name.startswith(self._prefix)):
                path.unlink(missing_ok=True)


@cache
def _announce_compiling(is_kept: bool) -> None:
    later = "Later runs reuse the result." if is_kept else "Set NUMBA_CACHE_DIR to keep the result."
    if sys.stderr and sys.stderr.isatty():
        print(f"svmlab: compiling for this processor. {later}", file=sys.stderr)


class SourceKeyedCache(FunctionCache):
    """The cache of one function, which must be at the top level of a module in a package."""

    def __init__(self, function: Callable[..., Any]) -> None:
        try:
            super().__init__(function)
        except RuntimeError as error:
            if "no locator available" not in str(error):  # numba's words for "no folder is writable"
                raise
            self._cache_path = None
            self.disable()
        else:
            self._cache_file = _Files(self.cache_path, function)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)

    def _index_key(self, signature: Any, codegen: Any) -> tuple[str, tuple[str, ...]]:
        return str(signature), codegen.magic_tuple()

    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba would first import all that it can compile, which takes longer than the rest of a first fit.
        # Code that is already compiled needs only the runtime.
        rtsys.initialize(context)
        loaded = self._load_overload(signature, context)
        if loaded is None:
            _announce_compiling(self._enabled)
        return loaded
