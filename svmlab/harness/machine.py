"""The machine on which a result is computed, which its timings belong to."""

import os
import platform
from functools import cache
from pathlib import Path

from joblib import cpu_count

SCHEDULER_VARIABLE = "SVMLAB_SCHEDULER"
# These move the fits to other machines, or narrow the instructions that numba may use.
_SETTINGS = (SCHEDULER_VARIABLE, "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX")


@cache
def processor() -> str:
    """Return the processor's model name."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(models, platform.processor() or platform.machine())


def hardware() -> str:
    """Describe this machine's processor, the cores that may be used, and its memory."""
    import psutil

    cores = "1 core" if cpu_count() == 1 else f"{cpu_count()} cores"
    return f"{processor()}, {cores}, {psutil.virtual_memory().total / 2**30:.0f} GB"


def identity() -> dict[str, object]:
    """Return what must be the same for a timing to be reused."""
    settings = {name: os.environ[name] for name in _SETTINGS if os.environ.get(name)}
    return {"processor": processor(), "cores": os.cpu_count(), **settings}
