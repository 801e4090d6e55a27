"""``svmlab prune``: delete the stored results that no run can reuse."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from svmlab.harness import claims, store
from svmlab.publish.errors import UserError
from svmlab.publish.folder import MANIFEST, BuildFolder
from svmlab.publish.runs import read_facts, setting
from svmlab.publish.sources import find_sources


def prune(out: Path = Path("_build"), dry_run: bool = False) -> dict[Path, int]:
    """Delete what other code, other packages or another machine stored, and return its sizes in bytes."""
    if not (out / MANIFEST).exists() and not (out / "notebook-results").exists():
        raise UserError(f"{out} holds no build and no stored results. Give their folder with --out.")
    with BuildFolder(out, find_sources()) as folder:
        stores = (folder.results, folder.results_beside_record, folder.path / "notebook-results")
        sizes = {
            path: sum(file.stat().st_size for file in (path, *path.rglob("*")) if file.is_file())
            for results in stores
            for path in sorted(_outdated(results))
        }
        for path in () if dry_run else sizes:
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()
    return sizes


def _outdated(results: Path) -> Iterator[Path]:
    # The patterns spare whatever svmlab did not name.
    keyed = "-" + "[0-9a-f]" * 20
    for manifest in results.glob(f"*{keyed}/manifest.json"):
        if not store.is_reusable(json.loads(manifest.read_text(encoding="utf-8"))):
            yield manifest.parent
    current = {claims.records_folder(profile).name for profile in ("quick", "full")}
    yield from (path for path in results.glob(f"claims{keyed}") if path.name not in current)
    for run in results.glob("pages/*/*.ipynb"):
        if (facts := read_facts(run)) and facts.get("setting") != setting():
            yield run
