"""``svmlab run``: one notebook, with its parameters listed and checked first."""

from collections.abc import Mapping
from pathlib import Path

import nbformat

from svmlab.harness import store
from svmlab.publish.errors import UserError
from svmlab.publish.parameters import check_parameters, read_parameters
from svmlab.publish.runner import read_notebook, run_notebook
from svmlab.publish.sources import find_notebook


def run_single(name: str, given: Mapping[str, str], out: Path | None) -> None:
    """Print the notebook's parameters, and run it into the file or folder `out` unless that is None."""
    notebook = find_notebook(name)
    values = check_parameters(notebook, given)
    if out is not None:
        out = out if out.suffix == ".ipynb" else out / notebook.name
        if out.exists() and (out.samefile(notebook) or "papermill" not in read_notebook(out).metadata):
            raise UserError(f"{out} is not the output of an earlier run. Choose another --out.")
        # An --out that cannot be made should fail before the run, not after it.
        out.parent.mkdir(parents=True, exist_ok=True)

    print(f"Parameters of {notebook}:")
    for parameter in read_parameters(notebook).values():
        setting = f"{parameter.name} = {values.get(parameter.name, parameter.default)!r}"
        print(f"  {setting:26}  {parameter.help}".rstrip(), flush=True)
    if out is not None:
        store.write_text(out, nbformat.writes(run_notebook(notebook, values, progress=True)))
        print(f"Wrote {out}")
