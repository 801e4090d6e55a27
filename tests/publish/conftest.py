import shutil

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from svmlab.cli import main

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
print("threads:", os.getenv("OMP_NUM_THREADS"), os.getenv("NUMBA_NUM_THREADS"))
facts = {"role": "finding", "topic": "oco-pso", "source": f"It holds on\\n{dataset}."}
display({"text/markdown": ""}, raw=True, metadata={"svmlab": facts})
"""
INDEX = """\
import os
from svmlab.harness import claims

with open(os.environ["RUN_LOG"], "a") as log:
    print("index", file=log)
print(f"{len(claims.merge(profile))} ours, {len(claims.recorded()[0])} recorded")
"""


@pytest.fixture
def write_notebook():
    def write(path, parameters, *code):
        cells = [
            new_markdown_cell(f"# {path.stem}\n\nWhat is $x$?"),
            new_code_cell(parameters, metadata={"tags": ["parameters"]}),
            *map(new_code_cell, code),
        ]
        kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
        path.parent.mkdir(parents=True, exist_ok=True)
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
        return path

    return write


@pytest.fixture
def refusal(capsys):
    """Run a command that must fail with one line on standard error, and return that line."""

    def run(*arguments):
        capsys.readouterr()
        assert main([str(argument) for argument in arguments]) in (1, 2)
        (line,) = capsys.readouterr().err.splitlines()
        return line

    return run


@pytest.fixture
def copy(tmp_path, monkeypatch, write_notebook):
    """A three-page book with no record, in a copy that `svmlab init` made, as the working directory."""
    folder = tmp_path / "my book"
    assert main(["init", str(folder)]) == 0
    shutil.rmtree(folder / "book" / "recorded", ignore_errors=True)
    write_notebook(folder / "notebooks" / "study.ipynb", 'profile = "quick"\ndataset = "iris"', STUDY)
    write_notebook(folder / "notebooks" / "index.ipynb", 'profile = "quick"', INDEX)
    (folder / "_toc.yml").write_text(
        "format: jb-book\nroot: index\nchapters: [{file: study-iris}, {file: study-zoo}]"
    )
    (folder / "book" / "pages.yml").write_text(
        "format_version: 1\nverify: [study-zoo]\n"
        "pages: {study-*: {compiled: false}, index: {last: true, compiled: false}}"
    )
    monkeypatch.chdir(folder)
    monkeypatch.setenv("RUN_LOG", str(tmp_path / "log"))
    return folder


@pytest.fixture
def pages_run(tmp_path):
    """Return a function that lists the pages of `copy` that have run since it was last called."""

    def since():
        log = tmp_path / "log"
        names = log.read_text().split()
        log.write_text("")
        return names

    return since
