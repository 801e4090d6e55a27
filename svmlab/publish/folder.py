"""A build's output folder, in which svmlab replaces only what it wrote itself."""

import json
import shutil
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from svmlab.harness import store
from svmlab.publish.errors import UserError
from svmlab.publish.sources import FOLDERS, copy_sources

MANIFEST = "svmlab-build.json"


class BuildFolder:
    """The folder ``--out``. Its manifest marks it as a build's, and lists the files of the site.

    Use it in a ``with`` block, which one command at a time may enter.
    """

    def __init__(self, path: Path, sources: Path) -> None:
        self.path = path.resolve()
        self.sources = sources
        self.html = self.path / "html"
        self.ledger = self.path / "claims.csv"
        self.results = self.path / "results"
        self.results_beside_record = self.results / "recorded"
        self.stage = self.path / "stage"
        self.check = self.path / "svmlab-check.json"
        self._manifest = self.path / MANIFEST
        self._lock = FileLock(self.path / "svmlab-build.lock")

        among_sources = any(self.path.is_relative_to(sources / name) for name in FOLDERS)
        if (among_sources and "_build" not in self.path.parts) or sources.is_relative_to(self.stage):
            raise UserError(f"{path} overlaps the book's sources. Choose another --out.")
        if self.path.is_file():
            raise UserError(f"{path} is a file. --out takes a folder.")
        # In this order, since a build that is just starting writes its manifest before the rest.
        taken = [own.name for own in (self.html, self.ledger, self.results, self.stage) if own.exists()]
        if taken and not self._manifest.exists():
            raise UserError(
                f"{path} holds {', '.join(taken)}, which svmlab did not write. Choose another --out."
            )

    def __enter__(self) -> Self:
        self.path.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            try:
                held.enter_context(self._lock.acquire(blocking=False))
            except Timeout:
                print(f"Waiting for another svmlab command to finish with {self.path}.", flush=True)
                held.enter_context(self._lock.acquire())
            if not self._manifest.exists():
                self._note(key="", files=[])
            manifest = json.loads(self._manifest.read_text(encoding="utf-8"))
            store.check_format(manifest.get("format_version"), self._manifest)
            self._key, self._files = manifest["key"], manifest["files"]
            held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def restage(self) -> None:
        """Replace the staging folder with a clean copy of the sources."""
        if self.stage.exists():
            shutil.rmtree(self.stage)
        copy_sources(self.sources, self.stage)

    def has_site(self, key: str) -> bool:
        """Whether the whole site is there, built from inputs with this key."""
        return key == self._key and all((self.html / name).is_file() for name in self._files)

    def replace_site(self, built: Path, key: str) -> None:
        """Swap the previous site's files for those in `built`. Files that the user added stay."""
        for name in self._files:
            (self.html / name).unlink(missing_ok=True)
        files = sorted(path.relative_to(built).as_posix() for path in built.rglob("*") if path.is_file())
        self._note(key, files)
        for name in files:
            (self.html / name).parent.mkdir(parents=True, exist_ok=True)
            (built / name).replace(self.html / name)

    def _note(self, key: str, files: list[str]) -> None:
        self._key, self._files = key, files
        manifest = {"format_version": store.FORMAT_VERSION, "key": key, "files": files}
        store.write_text(self._manifest, json.dumps(manifest, indent=1))
