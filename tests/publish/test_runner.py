import contextlib
import os
import threading
import time

import psutil
import pytest

from svmlab.publish.runner import NotebookError, run_notebook, stderr_of

pytestmark = pytest.mark.book


@pytest.mark.parametrize(
    ("code", "reason"),
    [
        ("os._exit(status)", r"its kernel stopped \(exit status 1\)\. It left no error output\.$"),
        ("os.write(2, b'bad free'); os.abort()", r"its kernel stopped \(signal SIGABRT, .*ends: bad free$"),
        (
            "print('so big', file=sys.stderr, flush=True); os.kill(os.getpid(), 9)",
            ".*SIGKILL.*memory.*so big$",
        ),
        ("sys.exit()", r"a cell called sys\.exit\(\)"),
        ("sys.exit(0)", r"a cell called sys\.exit\(\)"),
        ("sys.exit('no data')", "SystemExit: no data"),
    ],
)
def test_a_notebook_that_stops_short_is_told_why(tmp_path, write_notebook, code, reason):
    notebook = write_notebook(tmp_path / "dies.ipynb", "status = 0", "import os, sys", code, "print('end')")
    with pytest.raises(NotebookError, match=rf"dies\.ipynb failed with status=1: {reason}"):
        run_notebook(notebook, {"status": 1})


def test_each_warning_is_shown_once_whoever_wrote_it(tmp_path, write_notebook):
    code = "import os, sys; print('from Python', file=sys.stderr); os.write(2, b'from C\\n')"
    assert (
        stderr_of(run_notebook(write_notebook(tmp_path / "warns.ipynb", "", code), {}))
        == "from Python\nfrom C\n"
    )


@pytest.mark.skipif(not os.path.isdir("/dev/shm"), reason="semaphores are files on Linux only")
@pytest.mark.parametrize("ending", ["pass", "os.abort()"])
def test_joblib_leaves_no_semaphore(tmp_path, write_notebook, ending):
    listing = tmp_path / "semaphores"
    code = f"""import glob, os, joblib
joblib.Parallel(2)(joblib.delayed(abs)(k) for k in range(2))
open({str(listing)!r}, "w").write(" ".join(glob.glob(f"/dev/shm/sem.loky-{{os.getpid()}}-*")))"""
    with contextlib.suppress(NotebookError):
        assert stderr_of(run_notebook(write_notebook(tmp_path / "pool.ipynb", "", code, ending), {})) == ""
    made = listing.read_text().split()
    assert made
    # joblib's tracker removes them once the workers have gone.
    deadline = time.monotonic() + 60
    while (left := list(filter(os.path.exists, made))) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert left == []


@pytest.mark.usefixtures("ctrl_c_is_heard")
def test_ctrl_c_ends_the_kernel_and_leaves_no_thread(tmp_path, write_notebook):
    press = f"os.kill({os.getpid()}, signal.SIGINT); time.sleep(3600)"
    notebook = write_notebook(tmp_path / "long.ipynb", "", "import os, signal, time", press)
    threads, processes = set(threading.enumerate()), set(psutil.Process().children())
    with pytest.raises(KeyboardInterrupt):
        run_notebook(notebook, {})
    assert set(psutil.Process().children()) <= processes
    assert set(threading.enumerate()) <= threads
