"""Real builds of a three-page book, in a copy that `svmlab init` made."""

import json
import shutil

import pandas as pd
import pytest

from svmlab.cli import main

pytestmark = pytest.mark.book

STUDY = """\
import os
from svmlab.harness import claims
from svmlab.harness import store

with open(os.environ["RUN_LOG"], "a") as log:
    print(dataset, file=log)
if os.environ.get("BREAK") == dataset:
    raise ZeroDivisionError("no luck")
row = claims.statement(holds=True, paper="oco-pso", source="Abstract", claim="It holds", dataset=dataset)
claims.record(f"study-{dataset}", [row], profile)
store.write_text(store.folder() / "to-record" / profile / "times.csv", "seconds")
print("threads:", os.environ["OMP_NUM_THREADS"], os.environ["NUMBA_NUM_THREADS"])
"""
INDEX = """\
import os
from svmlab.harness import claims

with open(os.environ["RUN_LOG"], "a") as log:
    print("index", file=log)
print(f"{len(claims.merge(profile))} ours, {len(claims.recorded()[0])} recorded")
"""


@pytest.fixture
def copy(tmp_path, monkeypatch, write_notebook):
    folder = tmp_path / "my book"
    assert main(["init", str(folder)]) == 0
    shutil.rmtree(folder / "book" / "recorded", ignore_errors=True)
    write_notebook(folder / "notebooks" / "study.ipynb", 'profile = "quick"\ndataset = "iris"', STUDY)
    write_notebook(folder / "notebooks" / "index.ipynb", 'profile = "quick"', INDEX)
    (folder / "_toc.yml").write_text(
        "format: jb-book\nroot: index\nchapters: [{file: study-iris}, {file: study-zoo}]"
    )
    (folder / "book" / "pages.yml").write_text(
        "format_version: 1\npages: {study-*: {compiled: false}, index: {last: true, compiled: false}}"
    )
    monkeypatch.chdir(folder)
    monkeypatch.setenv("RUN_LOG", str(tmp_path / "log"))
    return folder


def pages_run(copy):
    log = copy.parent / "log"
    names = log.read_text().split()
    log.write_text("")
    return names


def test_a_build_stops_at_a_failure_resumes_reuses_and_records(copy, capsys, monkeypatch):
    full = ["book", "--profile", "full"]
    index = copy / "_build" / "html" / "index.html"

    monkeypatch.setenv("BREAK", "zoo")
    assert main([*full, "--jobs", "1"]) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert "study.ipynb failed with profile='full', dataset='zoo': ZeroDivisionError: no luck" in message
    assert pages_run(copy) == ["iris", "zoo"]

    monkeypatch.delenv("BREAK")
    assert main(full) == 0
    assert pages_run(copy) == ["zoo", "index"]
    assert "2 ours, 0 recorded" in index.read_text()
    assert list(pd.read_csv(copy / "_build" / "claims.csv").dataset) == ["iris", "zoo"]

    built_at = index.stat().st_mtime_ns
    assert main(full) == 0
    assert pages_run(copy) == []
    assert index.stat().st_mtime_ns == built_at

    # Dropping a page drops its claims and its HTML, but no file of the user's.
    (index.parent / "CNAME").write_text("mine")
    (copy / "_toc.yml").write_text("format: jb-book\nroot: index\nchapters: [{file: study-iris}]")
    assert main([*full, "--record"]) == 0
    assert pages_run(copy) == ["index"]
    assert "1 ours, 1 recorded" in index.read_text()
    assert (copy / "book" / "recorded" / "verdicts.png").read_bytes().startswith(b"\x89PNG")
    assert not (index.parent / "study-zoo.html").exists()
    assert (index.parent / "CNAME").read_text() == "mine"
    provenance = json.loads((copy / "book" / "recorded" / "provenance.json").read_text())
    assert set(provenance) == {
        "format_version",
        "commit",
        "date",
        "profile",
        "seconds",
        "hardware",
        "versions",
    }
    assert provenance["seconds"] > 0
    assert (copy / "book" / "recorded" / "times.csv").read_text() == "seconds"


def test_parallel_pages_share_the_cores_and_a_warning_fails_every_build(copy, capsys):
    (copy / "book" / "notes.md").write_text("# Notes\n\n{doc}`nowhere`")
    (copy / "_toc.yml").write_text((copy / "_toc.yml").read_text().replace("]", ", {file: notes}]"))
    for _ in range(2):
        assert main(["book", "--jobs", "1000"]) == 1
        assert "notes.md:3: WARNING: unknown document: 'nowhere'" in capsys.readouterr().err
    assert pages_run(copy)[2:] == ["index"]
    assert "threads: 1 1" in (copy / "_build" / "results" / "pages" / "quick" / "study-zoo.ipynb").read_text()
    assert not (copy / "_build" / "html").exists()
