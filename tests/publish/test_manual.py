"""Each page's code blocks, pasted in order into a folder that looks like a clone."""

import os
import re
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

from svmlab.publish.runner import read_notebook
from svmlab.publish.sources import own_sources

pytestmark = pytest.mark.book

ROOT = own_sources()
PROSE = {
    path.name: path.read_text(encoding="utf-8") for path in (ROOT / "README.md", *ROOT.glob("book/*.md"))
} | {
    name: "\n".join(
        cell.source for cell in read_notebook(ROOT / "notebooks" / name).cells if cell.cell_type == "markdown"
    )
    for name in ["overview.ipynb"]
}
BLOCKS = {
    name: blocks
    for name, text in sorted(PROSE.items())
    if (blocks := re.findall(r"^```(python|bash)\n(.*?)^```$", text, re.M | re.S))
}
# Installing, serving and whole builds have tests of their own, so here only their arguments are checked.
SHELL = """
set -e
make() { command make --dry-run --directory "$ROOT" "$@" >/dev/null; }
pip() { command python -m pip "$@" --help >/dev/null; }
git() { :; }
dask() { command dask "$@" --help >/dev/null; }
svmlab() {
  case "$1" in book | record | verify) set -- "$@" --help ;; esac
  command svmlab "$@"
}
"""


@pytest.mark.skipif(os.name == "nt", reason="the blocks are for a POSIX shell")
@pytest.mark.parametrize("name", BLOCKS)
def test_the_code_blocks_run(name, tmp_path, request):
    if name != "README.md":
        request.getfixturevalue("one_core")
    shutil.copytree(ROOT / "notebooks", tmp_path / "notebooks")
    (tmp_path / ".venv" / "bin").mkdir(parents=True)
    (tmp_path / ".venv" / "bin" / "activate").touch()
    programs = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, blocks in groupby(BLOCKS[name], lambda block: block[0]):
        code = "\n".join(source for _, source in blocks)
        command = ["bash", "-c", SHELL + code] if language == "bash" else [sys.executable, "-c", code]
        environment = os.environ | {"PATH": programs, "ROOT": str(ROOT)}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"
