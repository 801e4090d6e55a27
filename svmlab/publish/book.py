"""Build the book: stage its sources, run the notebooks, merge their claims, and run Sphinx strictly."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import nbformat
from joblib import cpu_count

from svmlab.harness import claims, store
from svmlab.publish import provenance, reference
from svmlab.publish.errors import BuildError, UserError
from svmlab.publish.execute import execute
from svmlab.publish.folder import BuildFolder
from svmlab.publish.layout import lay_out
from svmlab.publish.plan import Page, read_plan
from svmlab.publish.runner import read_notebook, stderr_of
from svmlab.publish.runs import Runs, versions
from svmlab.publish.sources import FILES, PACKAGE, find_sources, fingerprint

_SPHINX = "from jupyter_book.cli.main import main; main()"


def build_book(
    out: Path = Path("_build"), profile: str = "quick", jobs: int | None = None, record: bool = False
) -> Path:
    """Build the book whose sources `find_sources` finds, and return the path of its first page.

    Parameters
    ----------
    out : Path
        Receives ``html/`` and ``claims.csv``, and keeps the runs that the next build may reuse.
    profile : {"quick", "full"}
    jobs : int, optional
        How many notebooks run at once; by default, one a core.
    record : bool
        Whether to make this run the recorded one, in ``book/recorded``.
    """
    sources = find_sources()
    if record and profile != "full":
        raise UserError("The recorded run is a full one: add --profile full.")
    if record and sources.is_relative_to(PACKAGE):
        raise UserError("--record writes into book/: run it in a checkout, or in a copy from `svmlab init`.")
    pages = read_plan(sources, profile)
    folder = BuildFolder(out, sources)

    # The kernels inherit these, and work in another directory.
    variables = {store.FOLDER_VARIABLE: str(folder.results)}
    if diabetes := os.environ.get(store.DIABETES_VARIABLE):
        variables[store.DIABETES_VARIABLE] = str(Path(diabetes).expanduser().resolve(strict=True))
    with _environment(variables):
        if record:
            made_from = provenance.commit(sources)
            runs = _run([page for page in pages if not page.last], folder, profile, jobs)
            provenance.record(sources / "book" / "recorded", claims.merge(profile), runs, profile, made_from)
        runs = _run(pages, folder, profile, jobs)
        claims.write(claims.merge(profile), folder.ledger)
        _write_pages(folder, runs, profile)
        _build_site(folder)
    return folder.html / "index.html"


@contextmanager
def _environment(variables: dict[str, str]) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _run(pages: list[Page], folder: BuildFolder, profile: str, jobs: int | None) -> Runs:
    folder.restage()
    runs = Runs(folder.results / "pages" / profile, pages, folder.stage)
    stale = runs.stale()
    reused = [page.name for page in pages if page not in stale]
    print(f"Pages to run with the {profile} profile: {len(stale)}. Reused: {len(reused)}.", flush=True)
    # A run and its claims go together, or undoing an edit could bring back a page without its claims.
    runs.keep_only(reused)
    claims.keep_only(reused, profile)
    if stale:
        execute(stale, runs, folder.stage, jobs or cpu_count())
    return runs


def _write_pages(folder: BuildFolder, runs: Runs, profile: str) -> None:
    """Gather everything that Sphinx reads in the staged ``book/``."""
    book = folder.stage / "book"
    for name in FILES:
        shutil.copyfile(folder.stage / name, book / name)
    shutil.copyfile(folder.ledger, book / "claims.csv")
    for page in runs.pages:
        executed = read_notebook(runs.path(page))
        if warning := stderr_of(executed).strip():
            print(f"The page {page.name} shows a warning: {warning.splitlines()[0]}", file=sys.stderr)
        laid_out = lay_out(executed, download=f"../notebooks/{page.notebook.name}")
        nbformat.write(laid_out, book / f"{page.name}.ipynb")
    store.write_text(book / "generated" / "parameters.md", reference.parameters(folder.stage))
    store.write_text(book / "generated" / "run-times.md", reference.run_times(runs, profile))
    store.write_text(book / "generated" / "versions.md", reference.package_versions())


def _build_site(folder: BuildFolder) -> None:
    """Run Sphinx from a clean state, unless it has already passed on exactly these inputs."""
    book = folder.stage / "book"
    key = store.key("site", {"pages": fingerprint(book.rglob("*")), "versions": versions()})
    if folder.has_site(key):
        return
    print("Building the site.", flush=True)
    strictly = ["--quiet", "--warningiserror", "--keep-going"]
    command = [sys.executable, "-P", "-c", _SPHINX, "build", *strictly, str(book)]
    sphinx = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "NO_COLOR": "1"})
    if sphinx.returncode:
        log = folder.stage / "sphinx.log"
        store.write_text(log, sphinx.stderr)
        faults = re.findall(r"^.*\b(?:WARNING|ERROR|CRITICAL): .*$", sphinx.stderr, re.MULTILINE)
        listed = "".join(f"\n  {fault.removeprefix(f'{book}{os.sep}')}" for fault in faults)
        raise BuildError(f"Sphinx failed, and its warnings count as errors. See {log}{listed}")
    built = book / "_build" / "html"
    shutil.copyfile(folder.ledger, built / "claims.csv")
    folder.replace_site(built, key)
