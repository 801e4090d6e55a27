"""The wheel, installed in a new environment outside the checkout."""

import os
import shutil
import subprocess
import sys
import venv

import pandas as pd
import pytest

from svmlab import datasets
from svmlab.publish.sources import own_sources

pytestmark = pytest.mark.book

FIT = """\
import svmlab
iris = svmlab.datasets.load("iris")
print(svmlab.__file__, svmlab.SVC().fit(iris.X, iris.y).score(iris.X, iris.y))
"""


def test_the_installed_wheel_fits_builds_and_compares(tmp_path, one_core):
    checkout, environment = own_sources(), tmp_path / "environment"
    # pip writes no bytecode here, so without Python's own each command would compile every library again.
    left_out = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE")
    variables = {name: value for name, value in os.environ.items() if name not in left_out}

    def run(*command, cwd=tmp_path, status=0):
        done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done

    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, checkout)
    (wheel,) = tmp_path.glob("*.whl")
    venv.create(environment)
    python, svmlab = environment / "bin" / "python", environment / "bin" / "svmlab"
    pip = [sys.executable, "-m", "pip", "--python", python]
    install = [*pip, "install", "--no-compile", "--constraint", checkout / "constraints.txt"]

    run(*install, wheel)
    (package,) = environment.glob("lib/*/site-packages/svmlab")

    def contents():
        files = (path for path in package.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
        return {path: path.read_bytes() for path in files}

    as_installed = contents()
    module, accuracy = run(python, "-c", FIT).stdout.rsplit(maxsplit=1)
    assert module == str(package / "__init__.py")
    assert float(accuracy) > 0.9
    for command in (["book"], ["compare", "iris.csv"], ["init", "copy"]):
        (message,) = run(svmlab, *command, status=1).stderr.splitlines()
        assert "svmlab[book]" in message

    run(*install, f"{wheel}[pages]")
    # The fit above was compiled here. The rest is cached by its source's hash, so the checkout's will do.
    for compiled in (checkout / "svmlab").rglob("*.nbc"):
        place = package / compiled.relative_to(checkout / "svmlab")
        place.parent.mkdir(exist_ok=True)
        shutil.copyfile(compiled, place)
    iris = datasets.load("iris")
    iris.X.assign(species=iris.y).to_csv(tmp_path / "iris.csv", index=False)
    run(svmlab, "compare", "iris.csv", "--target", "species", "--out", "report")
    assert "setosa" in (tmp_path / "report" / "report.html").read_text(encoding="utf-8")
    assert "SVC" in set(pd.read_csv(tmp_path / "report" / "scores.csv").model)

    # The whole book is built once, from the checkout. Here one real page stands for it.
    run(svmlab, "init", "copy")
    copy = tmp_path / "copy"
    assert {path.name for path in copy.glob("*/*.*")} >= {
        path.name for folder in ("notebooks", "book") for path in (checkout / folder).glob("[!.]*.*")
    }
    pages = {path.name for path in checkout.glob("book/recorded/pages/*")}
    assert pages == {path.name for path in copy.glob("book/recorded/pages/*")} != set()
    (copy / "book" / "index.md").write_text("# Mine\n\n```{bibliography}\n```\n")
    (copy / "_toc.yml").write_text("format: jb-book\nroot: index\nchapters: [{file: wr-svm-iris}]")
    config = (copy / "_config.yml").read_text()
    # Its links to the pages that were cut are expected to dangle.
    (copy / "_config.yml").write_text(
        config.replace("  config:\n", "  config:\n    suppress_warnings: [ref.doc]\n")
    )
    run(svmlab, "book", cwd=copy)
    assert "<figcaption>" in (copy / "_build" / "html" / "wr-svm-iris.html").read_text(encoding="utf-8")
    assert set(pd.read_csv(copy / "_build" / "claims.csv").dataset) == {"iris"}
    assert contents() == as_installed
