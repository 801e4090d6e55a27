"""Run the stale pages of a plan in parallel, sharing the cores between them."""

import subprocess
import sys
import threading
import time
from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path

from joblib import cpu_count
from tqdm import tqdm

from svmlab.harness import store
from svmlab.publish.errors import BuildError
from svmlab.publish.plan import Page
from svmlab.publish.runner import NotebookError, run_notebook
from svmlab.publish.runs import Runs

_THREAD_VARIABLES = (
    "LOKY_MAX_CPU_COUNT",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
# Runs before every page that fits a model, so that they find the solvers compiled.
_COMPILE = Page("(compiling)", Path())


def execute(pages: list[Page], runs: Runs, stage: Path, jobs: int) -> None:
    """Run `pages`, `jobs` at a time, and keep each in `runs` as it ends. The first failure stops the rest."""
    waiting = [_COMPILE, *pages] if any(page.compiled for page in pages) else list(pages)
    running: dict[Future[None], Page] = {}
    cancelled = threading.Event()

    def run(page: Page, cores: int) -> None:
        if page is _COMPILE:
            # A fault here is left for the notebook that meets it, which reports it in context.
            subprocess.run([sys.executable, "-P", "-m", "svmlab.publish.warm_up"], capture_output=True)
            return
        started = time.time()
        try:
            executed = run_notebook(
                stage / "notebooks" / page.notebook.name,
                page.parameters,
                environment=dict.fromkeys(_THREAD_VARIABLES, str(cores)),
                cwd=stage / "notebooks",
                cancelled=cancelled,
            )
        except NotebookError as error:
            log = stage / f"{page.name}.log"
            store.write_text(log, f"{error}\n\n{error.traceback}\n")
            raise BuildError(f"{error} (page {page.name}; finished pages are kept; see {log})") from error
        runs.save(page, executed, started)

    with ThreadPoolExecutor(jobs) as pool, tqdm(total=len(pages), unit="page", smoothing=0) as progress:
        try:
            while waiting or running:
                while len(running) < jobs and (page := next_page(waiting, running.values())):
                    waiting.remove(page)
                    by_itself = page.alone or not (running or next_page(waiting, [page]))
                    cores = cpu_count() if by_itself else max(1, cpu_count() // jobs)
                    running[pool.submit(run, page, cores)] = page
                progress.set_postfix_str(", ".join(page.name for page in running.values()))
                # On a terminal the clock ticks through a long page; a log gets a line for each change.
                for future in wait(running, 1 if sys.stderr.isatty() else None, FIRST_COMPLETED).done:
                    future.result()
                    progress.update(running.pop(future) is not _COMPILE)
            progress.set_postfix_str("")
        except BaseException:
            cancelled.set()
            raise


def next_page(waiting: list[Page], running: Collection[Page]) -> Page | None:
    """Return the first waiting page that may start beside the running ones, if there is one."""
    if any(page.alone for page in running):
        return None
    unfinished = {page.name for page in (*waiting, *running)}
    for page in waiting:
        needs = {*page.after, _COMPILE.name} if page.compiled and page is not _COMPILE else set(page.after)
        if not needs & unfinished:
            # Nothing overtakes a page that waits for the cores to fall idle.
            return None if page.alone and running else page
    return None
