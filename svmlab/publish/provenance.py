"""What made a run (commit, hardware, versions), and the recorded run in ``book/recorded``."""

import json
import shutil
import subprocess
from datetime import date
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd

from svmlab import __version__
from svmlab.figures import style, verdicts
from svmlab.harness import claims, store
from svmlab.harness.machine import hardware
from svmlab.publish.runs import Runs, versions


def commit(sources: Path) -> str:
    """Return the sources' commit, marked "-dirty" if the code or the notebooks differ from it."""

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=sources, capture_output=True, text=True).stdout.strip()

    head = git("rev-parse", "--verify", "--quiet", "HEAD") if shutil.which("git") else ""
    if not head:
        return f"svmlab {__version__}"
    return f"{head}-dirty" if git("status", "--porcelain", "--", "svmlab", "notebooks") else head


def record(folder: Path, ledger: pd.DataFrame, runs: Runs, profile: str, made_from: str) -> None:
    """Write the ledger, its picture and its provenance into `folder`. `made_from` is the `commit` run."""
    provenance = {
        "format_version": store.FORMAT_VERSION,
        "commit": made_from,
        "date": date.today().isoformat(),
        "profile": profile,
        "seconds": round(runs.seconds(page for page in runs.pages if not page.last), 1),
        "hardware": hardware(),
        "versions": versions(),
    }
    # Pages leave here the other tables that belong to the recorded run, such as the timings.
    for table in (store.folder() / "to-record" / profile).glob("*.csv"):
        store.write_text(folder / table.name, table.read_text(encoding="utf-8"))
    claims.write(ledger, folder / "claims.csv")
    store.write_text(folder / "provenance.json", json.dumps(provenance, indent=2) + "\n")
    if ledger["primary"].any():
        store.write_bytes(folder / "verdicts.png", _picture(ledger[ledger["primary"]]))


def _picture(ledger: pd.DataFrame) -> bytes:
    with plt.rc_context():
        style.use()
        figure = verdicts.overview(ledger)
        plt.close(figure)
        return style.png(figure)
