"""A pass over a list of problems in one precision: what the compiled driver needs of Python."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from svmlab._native import simd
from svmlab._native.scratch import new_arena
from svmlab._native.threads import map_in_threads, stop_if_abandoned, thread_count
from svmlab.kernels import KernelMatrix, cache, packed, parallel, tiles
from svmlab.kernels.whole import whole_matrix
from svmlab.solvers.problem import DualProblem
from svmlab.solvers.problem_list import Fits, Problems, unsolved
from svmlab.solvers.smo import narrowing
from svmlab.solvers.smo.driver import Terms, Workspace, solve_jobs
from svmlab.solvers.smo.rounds import MOST_WORK_PER_CALL
from svmlab.solvers.smo.state import N_SAVED, PROGRESS, SAVED, SIZE_STEP, Limits

# The largest active set. Its float32 rows take 4 MB; a larger one slows each step more than it saves rounds.
_MAX_ACTIVE = 1024

# A problem has its whole matrix computed first if that takes at most so many multiply-adds, or it has at most
# so many points: for one fit, and for a series of fits.
_MOST_WORK_FOR_WHOLE, _MOST_WHOLE, _MOST_WHOLE_FOR_SERIES = 1e7, 128, 1024

# From so many multiply-adds for an entry, the whole matrix may pay: it costs as much as half of its rows.
_LEAST_ENTRY_WORK_FOR_WHOLE = 64

# Pairs of classes then share it if they have up to so many points, and one more for each multiply-add.
_MOST_POINTS_TO_SHARE = 768

# A dense SVM or regression has it if its points lie between these figures.
_FEWEST_POINTS_FOR_WHOLE, _MOST_POINTS_WITHOUT_SAMPLE = 320, 1500

# Other problems have it if an entry costs so much, they have so many points, and a rough fit to one in so
# many of those has this share of support vectors.
_LEAST_ENTRY_WORK_FOR_SAMPLE, _FEWEST_POINTS_FOR_SAMPLE = 128, 512
_POINTS_PER_SAMPLED, _SAMPLE_TOLERANCE, _LEAST_SUPPORT_SHARE = 11, 0.1, 0.85

# Jobs are shared among threads once they have so many variables in all.
_FEWEST_VARIABLES_FOR_THREADS = 2000

# Rough held-out values are found to this share of the margin, which is far below their spread, or to this
# multiple of a tight tolerance.
_ROUGH_TOLERANCE, _ROUGH_SLACK = 0.03, 30.0

# Beside its kernel rows, a round cuts at most so many bytes for each column of the state from the arena.
_SCRATCH_PER_COLUMN = 256


class Settings(NamedTuple):
    """The checked parameters of `SMO`."""

    tol: float
    max_steps: int
    max_bytes: float
    n_jobs: int | None  # as given, or for a `Run` its number of threads
    record_every: int
    on_progress: Callable[[int, float], object] | None


History = list[dict[str, float]]


def solve_pass(
    settings: Settings, matrix: KernelMatrix, problems: Problems, fits: Fits, dtype: type, history: History
) -> None:
    """Work on each job that is not done, of which there must be one, with kernel rows of this type."""
    jobs = (fits.notes["is_done"][:, -1].T.ravel() == 0).nonzero()[0]
    (source, index), sizes = matrix.packed(dtype), problems.sizes[jobs // len(problems.upper)]
    n_fits, largest = len(problems.factors) + 4 * len(problems.folds), max(sizes.tolist())
    has_many = n_fits * sum(sizes.tolist()) >= _FEWEST_VARIABLES_FOR_THREADS
    # Even counting the cores would take a good part of a small fit's time.
    is_small = (
        not has_many and largest**2 * (source.entry_work + tiles.FINISH_WORK) <= 2 * _MOST_WORK_FOR_WHOLE
    )
    n_threads = 1 if is_small else int(thread_count(settings.n_jobs))
    has_room = len(index) ** 2 * np.dtype(dtype).itemsize <= settings.max_bytes - _MAX_ACTIVE**2 * 8
    if has_room and (
        _pays_to_share(source, sizes, matrix.n)
        if problems.pairwise
        else _needs_most_rows(settings, matrix, problems, fits, source, dtype)
    ):
        source, index = packed.stored(whole_matrix(source, index, dtype, n_threads)), np.arange(len(index))
    terms = Terms(index, matrix.diagonal, matrix.rounding_weights, matrix.ridge)

    # A cache's size moves a result within the tolerance. So the problems alone decide on how many shares of
    # the memory there are, and no more threads than that take jobs. Any others help with their products.
    copies, is_stored = matrix.n // matrix.n_points, source.formula[tiles.CODE] == tiles.STORED
    n_shares = _count_shares(settings.max_bytes, source, dtype, largest // copies, len(jobs))
    at_once = min(n_threads, n_shares) if has_many else 1
    if is_stored and problems.pairwise:
        # Each thread holds a copy of its problem's part of the matrix.
        at_once = min(at_once, int(max(matrix.n**2, settings.max_bytes / 8)) // largest**2)
    order = (-sizes).argsort(kind="stable")
    fewest_to_narrow = math.inf if is_stored else copies * narrowing.FEWEST_POINTS

    def solve(queue: np.ndarray, size: int = 0) -> None:
        """Take jobs from the queue, which if a `size` is given has just one."""
        # Helpers cannot read a matrix that is stored whole in a part of the cache.
        has_help = size == largest or (size > copies * _MOST_WHOLE_FOR_SERIES and not is_stored)
        own = settings._replace(
            n_jobs=n_threads // at_once if has_help else 1, max_bytes=settings.max_bytes / n_shares
        )
        narrows_at = narrowing.STEPS_PER_POINT * size // copies if size >= fewest_to_narrow else -1
        Run(own, matrix, problems, source, dtype, largest).drive(fits, terms, queue, history, narrows_at)

    can_help = n_threads >= 2 * at_once and largest > _MOST_WHOLE_FOR_SERIES
    if len(jobs) == 1 or can_help or largest >= fewest_to_narrow:
        map_in_threads(lambda k: solve(np.array([0, jobs[k]]), int(sizes[k])), order.tolist(), at_once)
    else:
        map_in_threads(solve, [np.concatenate(([0], jobs[order]))] * at_once, at_once)


def _count_shares(max_bytes: float, source: packed.Packed, dtype: type, n_points: int, n_jobs: int) -> int:
    """Return how many of the jobs can have all the memory that they could use, or else two."""
    n_rows = n_points if cache.keeps_rows(source) else 0
    entries = n_rows * (n_points + SIZE_STEP) + 2 * _MAX_ACTIVE**2
    return int(min(n_jobs, max(2, max_bytes / (entries * np.dtype(dtype).itemsize))))


def _pays_to_share(source: packed.Packed, sizes: np.ndarray, n: int) -> bool:
    """Say whether to compute the matrix of all n rows once. A class's own block then serves all its pairs."""
    is_dear = source.entry_work >= _LEAST_ENTRY_WORK_FOR_WHOLE or not isinstance(source, packed.DensePoints)
    are_small = sizes.max() <= _MOST_POINTS_TO_SHARE + source.entry_work
    return bool(is_dear and are_small and len(sizes) >= 3 and sizes @ sizes >= n * n)


def _needs_most_rows(
    settings: Settings,
    matrix: KernelMatrix,
    problems: Problems,
    fits: Fits,
    source: packed.Packed,
    dtype: type,
) -> bool:
    """Say whether dear rows are best computed all at once."""
    dearness = 0 if source.formula[tiles.CODE] == tiles.LINEAR else source.entry_work
    if dearness < _LEAST_ENTRY_WORK_FOR_WHOLE or settings.record_every or fits.beta.any():
        return False
    is_plain = isinstance(source, packed.DensePoints) and not problems.sums.any()
    if is_plain and matrix.n_points <= _MOST_POINTS_WITHOUT_SAMPLE:
        return matrix.n_points >= _FEWEST_POINTS_FOR_WHOLE
    if dearness < _LEAST_ENTRY_WORK_FOR_SAMPLE or matrix.n_points < _FEWEST_POINTS_FOR_SAMPLE:
        return False
    problem, points = problems.dual(matrix, 0), np.arange(0, matrix.n_points, _POINTS_PER_SAMPLED)
    part = matrix.subset(points)
    if matrix.n_points < matrix.n:
        part, points = part.doubled(), np.concatenate((points, points + matrix.n_points))
    sample = Problems.of(DualProblem(part, problem.y[points], problem.p[points], problem.upper[points]))
    sample = sample._replace(
        sums=problems.sums[:1] / _POINTS_PER_SAMPLED, scale=problems.scale, unit=problems.unit
    )
    rough = settings._replace(tol=_SAMPLE_TOLERANCE, max_steps=4 * len(points), n_jobs=1, on_progress=None)
    solve_pass(rough, part, sample, found := unsolved(sample), dtype, [])
    return bool(np.count_nonzero(found.beta) >= _LEAST_SUPPORT_SHARE * part.n_points)


class Run:
    """One thread's work on problems of up to so many variables."""

    def __init__(
        self,
        settings: Settings,
        matrix: KernelMatrix,
        problems: Problems,
        source: packed.Packed,
        dtype: type,
        n_variables: int,
    ) -> None:
        self.settings, self.problems, self.workers = settings, problems, parallel.Workers()
        self.matrix, self.dtype = matrix, dtype
        copies, itemsize = matrix.n // matrix.n_points, np.dtype(dtype).itemsize
        n_points, tol, unit = n_variables // copies, settings.tol, problems.unit / problems.scale
        # The active set's rows may take half of the memory allowed, and whole rows take the rest.
        affordable = math.isqrt(int(min(_MAX_ACTIVE**2, settings.max_bytes / 2 / itemsize)))
        max_active = max(SIZE_STEP, affordable // SIZE_STEP * SIZE_STEP)
        is_series = len(problems.factors) > 1 or (len(problems.folds) > 0 and not problems.rough_folds)
        cheap = math.isqrt(int(_MOST_WORK_FOR_WHOLE / (source.entry_work + tiles.FINISH_WORK)))
        most_whole = min(_MOST_WHOLE_FOR_SERIES if is_series else max(cheap, _MOST_WHOLE), max_active)
        is_stored = source.formula[tiles.CODE] == tiles.STORED
        most_whole = n_points if is_stored else most_whole
        if is_stored and not problems.pairwise:
            rows = cache.in_place(source)
        else:
            rows = cache.new_cache(
                source, dtype, n_points, settings.max_bytes - max_active**2 * itemsize, most_whole
            )
        self.limits = Limits(
            tol=tol * unit,
            least_margin=problems.least_margin / problems.unit,
            unit=unit,
            fold_slack=max(1.0, min(_ROUGH_SLACK, _ROUGH_TOLERANCE / tol))
            if problems.rough_folds and tol
            else 1.0,
            max_steps=settings.max_steps,
            entry_error=float(matrix.rounding_error(dtype)),
            max_active=max_active,
            most_whole=most_whole,
            n_workers=(settings.n_jobs or 1) - 1,
            in_float32=dtype is np.float32,
            n_groups=problems.sums.shape[1],
            copies=copies,
            has_ridge=len(matrix.ridge) > 0,
            # With a history, each round returns, so that its product can be timed.
            work_per_call=0.0 if settings.record_every else MOST_WORK_PER_CALL,
        )
        n_columns = copies * -(-n_points // SIZE_STEP) * SIZE_STEP
        padding = 2 * simd.VECTOR_BYTES // itemsize
        side = min(max_active, n_variables) + padding
        n_bytes = (
            side * side * itemsize + source.scratch_bytes(side) + _SCRATCH_PER_COLUMN * (n_columns + padding)
        )
        state = np.empty((SAVED + N_SAVED * (len(problems.folds) > 0)) * n_columns)
        self.work = Workspace(rows, state, new_arena(n_bytes), self.workers.counters, np.zeros(1, PROGRESS))
        self.now = self.work.progress[0]

    def drive(self, fits: Fits, terms: Terms, queue: np.ndarray, history: History, narrows_at: int) -> None:
        """Run the compiled driver to its end, and do what needs Python: threads, Ctrl-C and the history."""
        now, settings = self.now, self.settings
        recorder = _Recorder(self, history) if settings.record_every else None
        now["pause_at"] = recorder.next_pause if recorder else narrows_at
        try:
            while not solve_jobs(self.problems, fits, terms, queue, self.work, self.limits):
                if now["is_paused"] and not recorder:
                    self._narrow()
                self.workers.start(self.work.cache, self.work.state, self.limits.n_workers)
                if recorder:
                    recorder.after_pause()
                if settings.on_progress and now["n_steps"]:
                    settings.on_progress(int(now["n_steps"]), self.violation)
                stop_if_abandoned()
        finally:
            self.workers.stop()
        if recorder:
            recorder.record()

    def _narrow(self) -> None:
        """If the fit has come down to a part of its variables, solve for those, and aim at the answer."""
        now, settings, taken = self.now, self.settings, int(self.now["n_steps"])
        if part := narrowing.unsettled_part(self.matrix, self.problems, self.work, self.limits):
            # The part's cache takes the place of this one.
            self.workers.stop()
            self.work = self.work._replace(cache=cache.emptied(self.work.cache))
            show = settings.on_progress
            own = settings._replace(
                tol=part.tol,
                max_steps=settings.max_steps - taken,
                on_progress=show and (lambda n_steps, violation: show(taken + n_steps, violation)),
            )
            solve_pass(own, part.matrix, part.problems, part.fits, self.dtype, [])
            part.target[part.columns], now["has_target"] = part.fits.beta[0, 0], True
            now["n_steps"] += part.fits.notes["n_iter"].item()
        now["pause_at"] = max(taken + narrowing.STEPS_BETWEEN, now["n_steps"] + 1)

    @property
    def violation(self) -> float:
        return max(0.0, float(self.now["violation"]) / self.limits.unit)


class _Recorder:
    """Adds a run's records to a history, which may come from a run in float32 before it."""

    def __init__(self, run: Run, history: History) -> None:
        self.run, self.history, self.began = run, history, time.perf_counter()
        self.before, self.kernel_seconds = dict(history[-1]) if history else {}, 0.0

    @property
    def next_pause(self) -> int:
        every = self.run.settings.record_every
        return (int(self.history[-1]["iteration"]) // every + 1) * every if self.history else 0

    def after_pause(self) -> None:
        """Time any product that the round has queued, and take a record if one is due."""
        work, now, began = self.run.work, self.run.now, time.perf_counter()
        self.run.workers.finish(work.cache, work.state, work.arena)
        self.kernel_seconds += time.perf_counter() - began
        if now["is_paused"]:
            self.record()
            now["pause_at"] = self.next_pause

    def record(self) -> None:
        now = self.run.now
        row_flops = 2 * int(now["n_points"]) * self.run.work.cache.source.entry_work
        totals = {
            "seconds": time.perf_counter() - self.began,
            "work": int(now["entries"]),
            "kernel_seconds": self.kernel_seconds,
            "kernel_flops": int(now["rows_computed"]) * row_flops,
        }
        record = {
            "iteration": int(now["n_steps"]),
            "dual_objective": float(now["objective"]) * self.run.problems.scale,
            "kkt_violation": self.run.violation,
            **{name: total + self.before.get(name, 0) for name, total in totals.items()},
        }
        if self.history and self.history[-1]["iteration"] == record["iteration"]:
            self.history.pop()
        self.history.append(record)
