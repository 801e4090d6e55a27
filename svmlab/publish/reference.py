"""The parts of the reference pages that a build writes: notebooks' parameters, run times and versions."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from svmlab import __version__
from svmlab.figures.page import text
from svmlab.harness.machine import hardware
from svmlab.publish.parameters import read_parameters
from svmlab.publish.runs import Runs, versions
from svmlab.publish.sources import list_notebooks


def parameters(sources: Path) -> str:
    """Return a list of every notebook's parameters, other than the ``profile`` that they all take."""
    entries = []
    for name, notebook in list_notebooks(sources).items():
        own = [p for p in read_parameters(notebook).values() if p.name != "profile"]
        lines = [f"- `` {p.name} = {p.default!r} `` {text(p.help)}" for p in own] or ["Only `profile`."]
        entries.append(f"{text(name)}\n: " + "\n  ".join(lines))
    return "\n\n".join(entries) + "\n"


def run_times(runs: Runs, profile: str) -> str:
    """Return a paragraph and a table on how long each page's notebook ran."""
    seconds = {page.name: runs.seconds([page]) for page in runs.pages}
    longest_first = sorted(runs.pages, key=lambda page: -seconds[page.name])
    rows = ([f"{{doc}}`{p.name}`", f"`{p.notebook.stem}`", f"{seconds[p.name]:,.0f}"] for p in longest_first)
    return (
        f"This copy of the book was computed with the **{profile}** profile on {text(hardware())}. "
        f"Its {len(runs.pages)} notebook runs took {runs.seconds(runs.pages) / 60:.1f} minutes by the clock, "
        f"and add up to {sum(seconds.values()) / 60:.1f} minutes.\n\n"
    ) + _table(["Page", "Notebook", "Seconds"], rows, last_alignment="--:")


def package_versions() -> str:
    """Return a table of the versions that made the pages."""
    return _table(["Package", "Version"], ({"svmlab": __version__} | versions()).items())


def _table(headings: list[str], rows: Iterable[Sequence[str]], last_alignment: str = ":--") -> str:
    rule = [":--"] * (len(headings) - 1) + [last_alignment]
    return "".join(f"| {' | '.join(row)} |\n" for row in (headings, rule, *rows))
