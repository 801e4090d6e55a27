"""Open Competency Optimization: the operators of Algorithm 3 (Nejjar et al., 2026, §3.4).

Each changes one particle in place. ``pairs`` is the paper's pair set, a row for each pair of opposite labels.
"""

from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from svmlab._native.simd import compiled, inlined
from svmlab.solvers.swarm.moves import Swarm

Interval = tuple[float, float]
_PAIRS_ACTIVATED = 2


class Learning(NamedTuple):
    """Table 4 and the operators' switches, named as in ``SwarmParameters``."""

    selective_activation: bool
    energy_redistribution: bool
    peer_learning: bool
    leader_learning: bool
    mutation_probability: Interval
    activation: Interval
    transfer_rate: float
    inactive_below: float
    velocity_noise: float
    peer_probability: float
    peer_mix: Interval
    peer_share: float
    leader_probability: float
    leader_distance: float
    leader_mix_far: Interval
    leader_mix_near: Interval
    leader_share: float

    @classmethod
    def from_settings(cls, settings: SimpleNamespace) -> "Learning":
        """Take the fields from ``settings`` at their declared types, so that one compilation serves all."""
        values: list[Any] = []
        for name, kind in cls.__annotations__.items():
            value = getattr(settings, name)
            values.append(tuple(map(float, value)) if kind == Interval else kind(value))
        return cls(*values)


class Pairs(NamedTuple):
    """The pair set, and what each particle remembers of its mutations."""

    rows: np.ndarray  # pairs × 2
    upper: np.ndarray  # a pair's C: the smaller bound of its rows
    resting: np.ndarray  # particles × pairs: in cooldown, so not to be activated
    woken: np.ndarray  # particles × pairs: activated in this round


class Draws(NamedTuple):
    """A round's random numbers, a row a particle. Given a generator, numba can crash on Ctrl-C."""

    choice: np.ndarray  # picks the operator, and the peer
    uniform: np.ndarray  # for the operator: one for each pair, and some more
    normal: np.ndarray

    @classmethod
    def new(cls, rng: np.random.Generator, size: int, n_pairs: int) -> "Draws":
        """Draw enough for ``size`` particles."""
        uniform = rng.random((size, n_pairs + 2 * _PAIRS_ACTIVATED))
        return cls(rng.random((size, 4)), uniform, rng.standard_normal((size, _PAIRS_ACTIVATED, 2)))


@inlined
def _between(interval: Interval, share: float) -> float:
    return interval[0] + share * (interval[1] - interval[0])


@compiled
def _wake_inactive_pair(alpha: np.ndarray, pairs: Pairs, k: int, threshold: float, draw: float) -> int:
    """Choose a random inactive pair that is not in cooldown; −1 if there is none."""
    found, count = np.empty(len(pairs.rows), np.int64), 0
    for m in range(len(pairs.rows)):
        activity = max(alpha[pairs.rows[m, 0]], alpha[pairs.rows[m, 1]])
        if activity < threshold * pairs.upper[m] and not (pairs.resting[k, m] or pairs.woken[k, m]):
            found[count] = m
            count += 1
    if count == 0:
        return -1
    chosen = found[int(draw * count)]
    pairs.woken[k, chosen] = True
    return chosen


@compiled
def selective_activation(
    swarm: Swarm, k: int, pairs: Pairs, learning: Learning, uniform: np.ndarray, normal: np.ndarray
) -> None:
    """§3.4.1: set two inactive pairs to a small random level, and add noise to their velocities."""
    alpha = swarm.position[k]
    for turn in range(_PAIRS_ACTIVATED):
        m = _wake_inactive_pair(alpha, pairs, k, learning.inactive_below, uniform[2 * turn])
        if m < 0:
            return
        level = pairs.upper[m] * _between(learning.activation, uniform[2 * turn + 1])
        for side in range(2):
            t = pairs.rows[m, side]
            alpha[t] = level
            swarm.velocity[k, t] += learning.velocity_noise * normal[turn, side]


@compiled
def energy_redistribution(swarm: Swarm, k: int, pairs: Pairs, learning: Learning, draw: float) -> None:
    """Eq. 8: move Δα from the richest active pair to a random inactive one, and as much velocity."""
    alpha, velocity = swarm.position[k], swarm.velocity[k]
    source, richest = -1, 0.0
    for m in range(len(pairs.rows)):
        first, second = alpha[pairs.rows[m, 0]], alpha[pairs.rows[m, 1]]
        if max(first, second) >= learning.inactive_below * pairs.upper[m] and first + second > richest:
            source, richest = m, first + second
    if source < 0:
        return
    target = _wake_inactive_pair(alpha, pairs, k, learning.inactive_below, draw)
    if target < 0:
        return
    amount = learning.transfer_rate * min(alpha[pairs.rows[source, 0]], alpha[pairs.rows[source, 1]])
    for side in range(2):
        giver, taker = pairs.rows[source, side], pairs.rows[target, side]
        alpha[giver] -= amount
        alpha[taker] += amount
        velocity[giver] -= amount
        velocity[taker] += amount


@inlined
def _blend(
    alpha: np.ndarray, other: np.ndarray, rows: np.ndarray, share: float, weight: float, uniform: np.ndarray
) -> None:
    for m in range(len(rows)):
        if uniform[m] < share:
            for side in range(2):
                t = rows[m, side]
                alpha[t] += weight * (other[t] - alpha[t])


@compiled
def pairwise_blending_crossover(
    alpha: np.ndarray, peer: np.ndarray, rows: np.ndarray, learning: Learning, uniform: np.ndarray
) -> None:
    """Eq. 9: blend about half of the pairs with a peer's."""
    _blend(alpha, peer, rows, learning.peer_share, _between(learning.peer_mix, uniform[-1]), uniform)


@compiled
def adaptive_leader_crossover(
    alpha: np.ndarray, gbest: np.ndarray, rows: np.ndarray, learning: Learning, uniform: np.ndarray
) -> None:
    """Eqs. 10 and 11: blend most pairs towards gbest, strongly from afar and gently from nearby."""
    squared_distance = 0.0
    for t in range(len(alpha)):
        squared_distance += (alpha[t] - gbest[t]) ** 2
    far = squared_distance > learning.leader_distance**2
    weight = _between(learning.leader_mix_far if far else learning.leader_mix_near, uniform[-1])
    _blend(alpha, gbest, rows, learning.leader_share, weight, uniform)


@compiled
def learn(swarm: Swarm, ranks: np.ndarray, pairs: Pairs, learning: Learning, draws: Draws) -> None:
    """Lines 1 to 14 of Algorithm 3 for every particle. ``ranks`` run from 0 for the best to 1 for the worst.

    A particle that draws an operator which is switched off stays as it is, so the others run no more often.
    """
    position, size = swarm.position, len(ranks)
    for k in range(size):
        choice, uniform = draws.choice[k], draws.uniform[k]
        if choice[0] < _between(learning.mutation_probability, ranks[k]):
            if choice[1] < 0.5:
                if learning.selective_activation:
                    selective_activation(swarm, k, pairs, learning, uniform, draws.normal[k])
            elif learning.energy_redistribution:
                energy_redistribution(swarm, k, pairs, learning, uniform[0])
        elif choice[1] < 0.5:
            if choice[2] < learning.peer_probability and learning.peer_learning:
                peer = (k + 1 + int(choice[3] * (size - 1))) % size
                pairwise_blending_crossover(position[k], position[peer], pairs.rows, learning, uniform)
        elif choice[2] < learning.leader_probability and learning.leader_learning:
            adaptive_leader_crossover(position[k], position[-1], pairs.rows, learning, uniform)


def project_and_clip(position: np.ndarray, y: np.ndarray, delta: float, upper: np.ndarray) -> None:
    """§3.4.4: project each row onto the hyperplane, then clip it to the box, which leaves the hyperplane."""
    position -= np.outer(((position * y).sum(axis=1) - delta) / len(y), y)
    np.clip(position, 0.0, upper, out=position)


def soft_elitism(swarm: Swarm, worst: int, weight: float) -> None:
    """Line 18 of Algorithm 1, as Table 4 has it: pull the worst particle most of the way to gbest."""
    # The score is affine in α, so it blends too.
    for values in (swarm.position, swarm.score):
        values[worst] += weight * (values[-1] - values[worst])
