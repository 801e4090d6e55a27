from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from svmlab.solvers.swarm import oco
from svmlab.solvers.swarm.moves import Swarm
from svmlab.solvers.swarm.parameters import SwarmParameters

C = 4.0


def table_4(**changes):
    return oco.Learning.from_settings(SimpleNamespace(**vars(SwarmParameters(**changes))))


def state(positions):
    """A swarm whose last position is gbest, and the pairs (0, 1), (2, 3), …"""
    position = np.array(positions, dtype=float)
    size, n = len(position) - 1, position.shape[1]
    still = np.zeros((size, n))
    scratch = np.zeros((0, 2), np.int64), np.zeros(0)
    swarm = Swarm(position, -position, np.zeros(size + 1), still, still.copy(), np.zeros(size), *scratch)
    rows = np.arange(n).reshape(-1, 2)
    return swarm, oco.Pairs(rows, np.full(n // 2, C), *np.zeros((2, size, n // 2), bool))


def activate(swarm, pairs):
    draws = oco.Draws.new(np.random.default_rng(0), *pairs.woken.shape)
    oco.selective_activation(swarm, 0, pairs, table_4(), draws.uniform[0], draws.normal[0])


def redistribute(swarm, pairs):
    oco.energy_redistribution(swarm, 0, pairs, table_4(), 0.5)


def test_selective_activation_wakes_two_inactive_pairs_that_are_not_resting():
    swarm, pairs = state([[1, 0, 0, 0, 0, 0, 0, 0]] * 2)
    pairs.resting[0, 2] = True
    activate(swarm, pairs)
    levels = swarm.position[0].reshape(-1, 2)
    assert_array_equal(levels[[0, 2]], [[1, 0], [0, 0]])
    assert_array_equal(levels[[1, 3], 0], levels[[1, 3], 1])
    assert 0.01 * C <= levels[[1, 3]].min() <= levels[[1, 3]].max() <= 0.1 * C
    assert_array_equal(np.flatnonzero(swarm.velocity[0]), [2, 3, 6, 7])


def test_energy_redistribution_follows_equation_8():
    swarm, pairs = state([[1, 1, 3, 2, 0, 0]] * 2)
    redistribute(swarm, pairs)
    assert_allclose(swarm.position[0], [1, 1, 2.6, 1.6, 0.4, 0.4])
    assert_allclose(swarm.velocity[0], [0, 0, -0.4, -0.4, 0.4, 0.4])


@pytest.mark.parametrize("operator", [activate, redistribute])
def test_self_learning_needs_an_inactive_pair(operator):
    swarm, pairs = state([[1, 1, 3, 2]] * 2)
    operator(swarm, pairs)
    assert_array_equal(swarm.position[0], [1, 1, 3, 2])


@pytest.mark.parametrize(
    ("operator", "level", "share", "mix"),
    [
        (oco.pairwise_blending_crossover, 1.0, 0.5, (0.3, 0.7)),
        (oco.adaptive_leader_crossover, 1.0, 0.9, (0.6, 0.9)),
        (oco.adaptive_leader_crossover, 1e-3, 0.9, (0.2, 0.4)),
    ],
)
def test_a_crossover_blends_whole_pairs_with_one_weight(operator, level, share, mix):
    rng, rows, weights = np.random.default_rng(0), np.arange(4000).reshape(-1, 2), []
    for _ in range(100):
        alpha = np.zeros(4000)
        operator(alpha, np.full(4000, level), rows, table_4(), rng.random(2001))
        assert_array_equal(alpha[::2], alpha[1::2])
        assert np.mean(alpha > 0) == pytest.approx(share, abs=0.05)
        (weight,) = np.unique(alpha[alpha > 0]) / level
        weights.append(weight)
    assert_allclose([min(weights), max(weights)], mix, atol=0.03)


@pytest.mark.parametrize(("rank", "self_learning"), [(0.0, 0.3), (1.0, 0.9)])
def test_mechanisms_are_drawn_at_the_rates_of_table_4(rank, self_learning):
    rest = (1 - self_learning) / 2
    rates = {
        "selective_activation": self_learning / 2,
        "energy_redistribution": self_learning / 2,
        "peer_learning": rest * 0.7,
        "leader_learning": rest * 0.8,
    }
    rng = np.random.default_rng(0)
    start = rng.uniform(1, 2, (4001, 4)) * [1, 1, 0, 0]
    for name, rate in rates.items():
        swarm, pairs = state(start)
        only = table_4(peer_share=1, leader_share=1, **{other: other == name for other in rates})
        oco.learn(swarm, np.full(4000, rank), pairs, only, oco.Draws.new(rng, 4000, 2))
        assert (swarm.position != start).any(axis=1).mean() == pytest.approx(rate, abs=0.025)


def test_clipping_undoes_part_of_the_projection():
    position, y = np.array([[3.0, 0.0, 0.0]]), np.array([1.0, 1.0, -1.0])
    oco.project_and_clip(position, y, 0.0, np.full(3, C))
    assert_allclose(position, [[2, 0, 1]])


def test_soft_elitism_moves_only_the_worst_particle():
    swarm, _ = state([[0, 0], [4, 4], [2, 0]])
    oco.soft_elitism(swarm, 1, 0.75)
    assert_allclose(swarm.position, [[0, 0], [2.5, 1], [2, 0]])
    assert_allclose(swarm.score, -swarm.position)
