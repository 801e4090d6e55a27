"""Build the book: stage its sources, run the notebooks or take their record, and make the site."""

import shutil
import sys
from collections.abc import Mapping
from pathlib import Path

import nbformat
import pandas as pd

from svmlab.figures.page import text
from svmlab.harness import claims, store
from svmlab.publish import provenance, reference
from svmlab.publish.cells import with_outputs
from svmlab.publish.errors import UserError
from svmlab.publish.execute import results_in, run_pages
from svmlab.publish.folder import BuildFolder
from svmlab.publish.layout import lay_out
from svmlab.publish.plan import Page, read_plan
from svmlab.publish.record import PROFILE, Record, claims_of
from svmlab.publish.recording import record_pages
from svmlab.publish.runner import read_notebook, stderr_of
from svmlab.publish.site import build_site
from svmlab.publish.sources import FILES, find_sources

#: For each page's name, its executed notebook and a sentence on where that came from.
Executed = dict[str, tuple[Path, str]]


def build_book(
    out: Path = Path("_build"), profile: str = "quick", jobs: int | None = None, record: bool = False
) -> Path:
    """Build the book whose sources `find_sources` finds, and return the path of its first page.

    Parameters
    ----------
    out : Path
        Receives ``html/`` and ``claims.csv``, and keeps the runs that the next build may reuse.
    profile : {"quick", "full", "recorded"}
        "recorded" takes each page from ``book/recorded``, and runs only those that differ from it.
    jobs : int, optional
        How many notebooks run at once; by default, one a core.
    record : bool
        Whether to make this run the recorded one.
    """
    if record and profile != PROFILE:
        raise UserError("The recorded run is a full one: add --profile full.")
    if record:
        record_pages(out=out, jobs=jobs, everything=True)
    sources = find_sources()
    from_record = profile == "recorded"
    pages = read_plan(sources, PROFILE if from_record else profile)

    with BuildFolder(out, sources) as folder:
        with results_in(folder.results_beside_record if from_record else folder.results):
            if from_record:
                executed, ledger = _take_from_record(pages, folder, jobs)
            else:
                runs = run_pages(pages, folder, profile, jobs)
                executed, ledger = {page.name: (runs.path(page), "") for page in pages}, claims.merge(profile)
        claims.write(ledger, folder.ledger)
        _write_pages(folder, pages, executed)
        build_site(folder)
    return folder.html / "index.html"


def _take_from_record(
    pages: list[Page], folder: BuildFolder, jobs: int | None
) -> tuple[Executed, pd.DataFrame]:
    """Return the recorded pages and claims, but for those that the reader has changed, which are run."""
    record = Record(folder.sources, pages)
    reasons = {page.name: reason for page in pages if (reason := record.difference(page))}
    if any(not page.last and page.name in reasons for page in pages):
        reasons = {page.name: "it sums up pages that were run here" for page in pages if page.last} | reasons
    changed = [page for page in pages if page.name in reasons]
    recorded = [page for page in pages if page not in changed]
    print(f"Pages from the record: {len(recorded)}.", flush=True)
    for name, reason in reasons.items():
        print(f"The page {name} is run here, as {reason}.", flush=True)
    runs = run_pages(changed, folder, PROFILE, jobs)

    executed = {page.name: (runs.path(page), f"**Run here**, as {reasons[page.name]}.") for page in changed}
    for page in recorded:
        facts = record.facts(page)
        executed[page.name] = (
            record.path(page),
            f"Recorded on {provenance.day(facts)} from `{provenance.short_commit(facts)}`, "
            f"on {text(facts['hardware'])}.",
        )
    own, kept = claims.merge(PROFILE), claims_of(record.ledger(), recorded)
    return executed, claims.join([kept[~kept["id"].isin(own["id"])], own])


def _write_pages(folder: BuildFolder, pages: list[Page], executed: Executed) -> None:
    """Gather everything that Sphinx reads in the staged ``book/``."""
    book = folder.stage / "book"
    for name in FILES:
        shutil.copyfile(folder.stage / name, book / name)
    shutil.copyfile(folder.ledger, book / "claims.csv")
    facts: dict[str, Mapping] = {}
    for page in pages:
        path, origin = executed[page.name]
        run = with_outputs(
            read_notebook(folder.stage / "notebooks" / page.notebook.name), read_notebook(path)
        )
        if warning := stderr_of(run).strip():
            print(f"The page {page.name} shows a warning: {warning.splitlines()[0]}", file=sys.stderr)
        nbformat.write(
            lay_out(run, f"../notebooks/{page.notebook.name}", origin), book / f"{page.name}.ipynb"
        )
        facts[page.name] = run.metadata["svmlab"]
    store.write_text(book / "generated" / "parameters.md", reference.parameters(folder.stage))
    store.write_text(book / "generated" / "run-times.md", reference.run_times(facts))
    store.write_text(book / "generated" / "versions.md", reference.package_versions(facts))
