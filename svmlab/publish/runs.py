"""The executed notebooks of a build, each kept under the key that says when it may be reused."""

import json
import time
from collections.abc import Collection, Iterable
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import nbformat
from nbformat import NotebookNode

from svmlab.harness import store
from svmlab.publish.plan import Page
from svmlab.publish.sources import fingerprint

# What shapes a page besides the libraries that `store.versions` lists.
_TOOLS = ("ipykernel", "jupyter-book", "papermill", "scikit-learn-intelex", "seaborn", "sphinx")


def versions() -> dict[str, str]:
    """Return the versions of Python and of every installed package that a page depends on."""
    tools = {name: found.version for name in _TOOLS for found in distributions(name=name)}
    return store.versions() | tools


class Runs:
    """The runs of a plan's pages, as files in `folder`.

    A key is a hash of svmlab's source, the package versions, the notebook, its parameters and data, the
    other files in ``notebooks/``, and the keys of the pages that it follows. The pages that show the
    recorded run also depend on it.
    """

    def __init__(self, folder: Path, pages: list[Page], stage: Path) -> None:
        self.folder = folder
        self.pages = pages
        by_name = {page.name: page for page in pages}
        shared = {
            "versions": versions(),
            "beside": fingerprint(p for p in (stage / "notebooks").rglob("*") if p.suffix != ".ipynb"),
        }

        @cache
        def key(name: str) -> str:
            page = by_name[name]
            inputs = {
                "notebook": fingerprint([stage / "notebooks" / page.notebook.name]),
                "after": sorted(key(other) for other in page.after),
                "recorded": page.recorded and fingerprint((stage / "book" / "recorded").glob("*")),
            }
            return store.key(name, {**page.parameters, "build inputs": shared | inputs})

        self.keys = {name: key(name) for name in by_name}

    def path(self, page: Page) -> Path:
        """Return where the page's executed notebook is kept."""
        return self.folder / f"{page.name}.ipynb"

    def save(self, page: Page, executed: NotebookNode, started: float) -> None:
        """Keep a run that began at the time `started` and has just ended."""
        executed.metadata["svmlab"] = {
            "format_version": store.FORMAT_VERSION,
            "key": self.keys[page.name],
            "started": started,
            "ended": time.time(),
        }
        store.write_text(self.path(page), nbformat.writes(executed))

    def facts(self, page: Page) -> dict[str, Any]:
        """Return what `save` noted about the page's run, or nothing if there is no readable run."""
        try:
            return json.loads(self.path(page).read_text(encoding="utf-8"))["metadata"]["svmlab"]
        except (OSError, ValueError, KeyError):
            return {}

    def stale(self) -> list[Page]:
        """Return the pages that have no run under their present key."""
        return [page for page in self.pages if self.facts(page).get("key") != self.keys[page.name]]

    def keep_only(self, names: Collection[str]) -> None:
        """Delete the runs of all other pages."""
        for path in self.folder.glob("*.ipynb"):
            if path.stem not in names:
                path.unlink()

    def seconds(self, pages: Iterable[Page]) -> float:
        """Return for how long at least one of these pages ran, even if that took several builds."""
        total = covered_until = 0.0
        for started, ended in sorted((run["started"], run["ended"]) for run in map(self.facts, pages)):
            total += max(0.0, ended - max(started, covered_until))
            covered_until = max(covered_until, ended)
        return total
