"""The compiled moves of a particle swarm on the dual problem (Nejjar et al., 2026, §3.3).

A particle is a whole vector α. It carries its score s = −y∘∇L(α), the bias that would put each row
exactly on its margin. Moving y_i·α_i by t lowers s by t·K_i, so a pair step costs two kernel rows.

A swarm turns a difference in the last bit into another flight, so no sum here is left for the compiler to
reorder: each is taken in the same order at any vector width. Nothing here checks shapes; the solver does.
"""

from typing import Any, NamedTuple

import numpy as np

from svmlab._native.simd import VECTOR_BYTES, cached, compiled_leaf, inlined, load, store

# A fitness must fall by more than rounding before it displaces the global best.
_ROUNDING = 1e-14
_FLAT_CURVATURE = 1e-12
# Shorter rows take a scalar loop, which rounds differently, on every processor alike.
_WIDEST_VECTOR = 32


class Landscape(NamedTuple):
    """A dual problem as plain arrays, with the two groups of rows that pairs are drawn from."""

    kernel: np.ndarray  # n × n, times the problem's scale
    diagonal: np.ndarray
    y: np.ndarray
    p: np.ndarray
    upper: np.ndarray
    positives: np.ndarray
    negatives: np.ndarray
    delta: float = 0.0
    row_sums: np.ndarray = np.empty(0)  # of the kernel; needed only to project at each iteration


class Swarm(NamedTuple):
    """One row a particle. ``position``, ``score`` and ``fitness`` have one more, the last, for gbest."""

    position: np.ndarray
    score: np.ndarray
    fitness: np.ndarray
    velocity: np.ndarray
    pbest: np.ndarray
    pbest_fitness: np.ndarray
    moved_pairs: np.ndarray  # room for one particle's moves, which reach its score together
    moved_by: np.ndarray


class Dynamics(NamedTuple):
    """What one iteration needs of Table 3."""

    inertia: float
    cognitive: float
    social: float
    max_velocity: float
    exact_steps: int
    least_violation: float = 0.0  # a pair that violates the KKT conditions by less stays; 0 moves all
    project: bool = False


@inlined
def pair_bounds(
    alpha_1: float, alpha_2: float, upper_1: float, upper_2: float, same_class: bool
) -> tuple[float, float]:
    """Eq. 6: the interval [L, H] for α₂ in which its partner α₁ stays inside the box."""
    if same_class:
        return max(0.0, alpha_1 + alpha_2 - upper_1), min(upper_2, alpha_1 + alpha_2)
    return max(0.0, alpha_2 - alpha_1), min(upper_2, upper_1 + alpha_2 - alpha_1)


@cached(forceinline=True, _nrt=False)
def move_pair(alpha: np.ndarray, y: np.ndarray, upper: np.ndarray, j1: int, j2: int, step: float) -> float:
    """Eq. 7: move α_j2 by ``step`` within [L, H], and α_j1 so that yᵀα stays. Returns the step taken."""
    low, high = pair_bounds(alpha[j1], alpha[j2], upper[j1], upper[j2], y[j1] == y[j2])
    target = min(max(alpha[j2] + step, low), high)
    step = target - alpha[j2]
    partner = alpha[j1] - y[j1] * y[j2] * step
    # Land exactly on a bound, or rounding leaves a false support vector with no room to move.
    slack = 1e-15 * (alpha[j1] + alpha[j2] + target)
    alpha[j1] = 0.0 if partner <= slack else upper[j1] if partner >= upper[j1] - slack else partner
    alpha[j2] = target
    return step


@inlined
def _shift_score(score: np.ndarray, kernel: np.ndarray, pairs: np.ndarray, steps: np.ndarray) -> None:
    """Account for y·α rising by ``steps`` at each pair's first row and falling at its second."""
    n, width = len(score), VECTOR_BYTES // 8
    if n < _WIDEST_VECTOR:
        for m in range(len(steps)):
            for t in range(n):
                score[t] -= steps[m] * (kernel[pairs[m, 0], t] - kernel[pairs[m, 1], t])
        return
    # A stretch of the score stays in registers while every pair passes over it. The last stretch
    # overlaps the one before, so it is read before any is written.
    last: Any = load(score, n - width)  # type: ignore[call-arg]
    for start in range(0, n, width):
        t = min(start, n - width)
        stretch = last if t == n - width else load(score, t)
        for m in range(len(steps)):
            stretch -= steps[m] * (load(kernel, pairs[m, 0] * n + t) - load(kernel, pairs[m, 1] * n + t))
        store(score, t, stretch)


@inlined
def _pair_violation(land: Landscape, swarm: Swarm, k: int, i: int, j: int, moved: int) -> float:
    """How fast L can fall along the pair (i, j), given the ``moved`` steps that the score still lacks."""
    alpha, y, upper, kernel, pairs = swarm.position[k], land.y, land.upper, land.kernel, swarm.moved_pairs
    slope = swarm.score[k, i] - swarm.score[k, j]
    for m in range(moved):
        a, b = pairs[m, 0], pairs[m, 1]
        slope -= swarm.moved_by[m] * ((kernel[i, a] - kernel[i, b]) - (kernel[j, a] - kernel[j, b]))
    rising, falling = (i, j) if slope > 0 else (j, i)
    can_rise = alpha[rising] < upper[rising] if y[rising] > 0 else alpha[rising] > 0
    can_fall = alpha[falling] > 0 if y[falling] > 0 else alpha[falling] < upper[falling]
    return abs(slope) if can_rise and can_fall else 0.0


@compiled_leaf
def paired_coordinate_exploitation(
    land: Landscape, swarm: Swarm, k: int, dynamics: Dynamics, draws: np.ndarray
) -> int:
    """Algorithm 2 for particle ``k``, with the velocity of Eq. 5. Returns the kernel rows used.

    Each row of ``draws`` holds one step's uniform numbers: two pick the pair, two are r₁ and r₂.
    """
    alpha, velocity, pbest, gbest = swarm.position[k], swarm.velocity[k], swarm.pbest[k], swarm.position[-1]
    y, upper, positives, negatives = land.y, land.upper, land.positives, land.negatives
    pairs, steps, moved = swarm.moved_pairs, swarm.moved_by, 0
    for m in range(len(draws)):
        # The lowest bit of the first draw says which class leads, so that both have velocities.
        pick = int(draws[m, 0] * 2 * len(positives))
        positive, negative = positives[pick >> 1], negatives[int(draws[m, 1] * len(negatives))]
        j1, j2 = (positive, negative) if pick & 1 else (negative, positive)
        if (
            dynamics.least_violation
            and _pair_violation(land, swarm, k, j1, j2, moved) <= dynamics.least_violation
        ):
            continue
        pull = (
            dynamics.inertia * velocity[j2]
            + dynamics.cognitive * draws[m, 2] * (pbest[j2] - alpha[j2])
            + dynamics.social * draws[m, 3] * (gbest[j2] - alpha[j2])
        )
        limit = dynamics.max_velocity * upper[j2]
        velocity[j2] = min(max(pull, -limit), limit)
        step = move_pair(alpha, y, upper, j1, j2, velocity[j2])
        pairs[moved, 0], pairs[moved, 1], steps[moved] = j2, j1, y[j2] * step
        moved += step != 0.0
    _shift_score(swarm.score[k], land.kernel, pairs[:moved], steps[:moved])
    return 2 * moved


@compiled_leaf
def project_and_clip_particle(land: Landscape, alpha: np.ndarray, score: np.ndarray) -> int:
    """§3.1: project α onto the hyperplane and clip it, keeping its score. Returns the kernel rows used."""
    y, upper, n = land.y, land.upper, len(land.y)
    excess, size = -land.delta, 0.0
    for t in range(n):
        excess += y[t] * alpha[t]
        size += alpha[t]
    if abs(excess) <= _ROUNDING * size:
        return 0
    # Every y·α falls by the same shift, which the row sums account for; only clipped rows cost more.
    shift, rows = excess / n, 1
    for t in range(n):
        score[t] += shift * land.row_sums[t]
    for i in range(n):
        projected = alpha[i] - shift * y[i]
        alpha[i] = min(max(projected, 0.0), upper[i])
        if alpha[i] != projected:
            step, row = y[i] * (alpha[i] - projected), land.kernel[i]
            for t in range(n):
                score[t] -= step * row[t]
            rows += 1
    return rows


@inlined
def _ranked(value: float, index: int, mask: int) -> np.int64:
    """An integer that sorts as ``value`` and ends in ``index``: its maximum is an argmax that vectorises."""
    bits = np.float64(value).view(np.int64)
    return ((bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF)) & ~mask) | index


@compiled_leaf
def exact_pair_steps(land: Landscape, alpha: np.ndarray, score: np.ndarray, count: int) -> int:
    """Minimise L exactly along up to ``count`` violating pairs, as SMO does. Returns the kernel rows used."""
    kernel, diagonal, y, upper = land.kernel, land.diagonal, land.y, land.upper
    n, mask = len(y), 1
    while mask < n:
        mask = 2 * mask + 1
    nothing = _ranked(-np.inf, 0, mask)
    for done in range(count):
        top = nothing
        for t in range(n):
            can_rise = ((y[t] > 0) & (alpha[t] < upper[t])) | ((y[t] < 0) & (alpha[t] > 0))
            key = _ranked(score[t], t, mask)
            top = max(top, key if can_rise else nothing)
        i = top & mask
        row, best, score_i, diagonal_i = kernel[i], nothing, score[i], diagonal[i]
        for t in range(n):
            can_fall = ((y[t] < 0) & (alpha[t] < upper[t])) | ((y[t] > 0) & (alpha[t] > 0))
            slope = score_i - score[t]
            key = _ranked(
                slope * slope / max(diagonal_i + diagonal[t] - 2 * row[t], _FLAT_CURVATURE), t, mask
            )
            best = max(best, key if can_fall & (slope > 0) else nothing)
        if top == nothing or best == nothing:
            return 2 * done
        j = best & mask
        newton = (score_i - score[j]) / max(diagonal_i + diagonal[j] - 2 * row[j], _FLAT_CURVATURE)
        step, other = y[i] * move_pair(alpha, y, upper, j, i, y[i] * newton), kernel[j]
        for t in range(n):
            score[t] -= step * (row[t] - other[t])
    return 2 * count


@compiled_leaf
def _fitness(alpha: np.ndarray, score: np.ndarray, y: np.ndarray, p: np.ndarray) -> float:
    """Eq. 4, in O(n) from the score."""
    # Four sums hide the latency of an addition.
    a = b = c = d = 0.0
    for t in range(len(y)):
        a, b, c, d = b, c, d, a + alpha[t] * (p[t] - y[t] * score[t])
    return 0.5 * ((a + b) + (c + d))


@compiled_leaf
def evaluate(land: Landscape, swarm: Swarm, start: int, stop: int) -> None:
    """Compute the score and fitness of particles ``start`` to ``stop`` from their positions."""
    kernel, y, p, position, n = land.kernel, land.y, land.p, swarm.position, len(land.y)
    for k in range(start, stop):
        for t in range(n):
            swarm.score[k, t] = -y[t] * p[t]
    # Four kernel rows serve every particle while they are in the cache. BLAS would round by thread count.
    for i in range(0, n, 4):
        j, m, r = min(i + 1, n - 1), min(i + 2, n - 1), min(i + 3, n - 1)
        a, b, c, d = kernel[i], kernel[j], kernel[m], kernel[r]
        for k in range(start, stop):
            score, wa, wb = swarm.score[k], y[i] * position[k, i], (j > i) * y[j] * position[k, j]
            wc, wd = (m > j) * y[m] * position[k, m], (r > m) * y[r] * position[k, r]
            if wa != 0 or wb != 0 or wc != 0 or wd != 0:
                for t in range(n):
                    score[t] -= wa * a[t] + wb * b[t] + wc * c[t] + wd * d[t]
    for k in range(start, stop):
        swarm.fitness[k] = _fitness(position[k], swarm.score[k], y, p)


@inlined
def _copy(source: np.ndarray, target: np.ndarray) -> None:
    # Slice assignment takes seconds to compile.
    for t in range(len(source)):
        target[t] = source[t]


@compiled_leaf
def fly(land: Landscape, swarm: Swarm, dynamics: Dynamics, draws: np.ndarray, leader_steps: int) -> int:
    """Lines 4 to 13 of Algorithm 1: move each particle, and keep pbest and gbest. Returns the rows used."""
    position, score, fitness, rows = swarm.position, swarm.score, swarm.fitness, 0
    for k in range(len(draws)):
        rows += paired_coordinate_exploitation(land, swarm, k, dynamics, draws[k])
        if dynamics.project:
            rows += project_and_clip_particle(land, position[k], score[k])
        rows += exact_pair_steps(land, position[k], score[k], dynamics.exact_steps)
        fitness[k] = _fitness(position[k], score[k], land.y, land.p)
        if fitness[k] < swarm.pbest_fitness[k]:
            swarm.pbest_fitness[k] = fitness[k]
            _copy(position[k], swarm.pbest[k])
        if fitness[k] < fitness[-1] - _ROUNDING * abs(fitness[-1]):
            fitness[-1] = fitness[k]
            _copy(position[k], position[-1])
            _copy(score[k], score[-1])
    if leader_steps:
        rows += exact_pair_steps(land, position[-1], score[-1], leader_steps)
        fitness[-1] = _fitness(position[-1], score[-1], land.y, land.p)
    return rows


@compiled_leaf
def optimality(land: Landscape, alpha: np.ndarray, score: np.ndarray) -> tuple[float, float]:
    """The KKT violation of a feasible α, and an upper bound on how far its fitness is from the minimum."""
    y, upper = land.y, land.upper
    highest, lowest = -np.inf, np.inf
    for t in range(len(y)):
        if alpha[t] < upper[t] if y[t] > 0 else alpha[t] > 0:
            highest = max(highest, score[t])
        if alpha[t] > 0 if y[t] > 0 else alpha[t] < upper[t]:
            lowest = min(lowest, score[t])
    if highest <= lowest:
        return 0.0, 0.0
    bias, gap = 0.5 * (highest + lowest), 0.0
    for t in range(len(y)):
        slope = y[t] * (bias - score[t])
        gap += slope * alpha[t] if slope > 0 else -slope * (upper[t] - alpha[t])
    return highest - lowest, gap
