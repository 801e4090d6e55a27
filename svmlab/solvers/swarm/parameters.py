"""The parameters of OCO-PSO, shared by the solver and the estimator, and the two variants as presets."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from svmlab.solvers.swarm.oco import Interval

VARIANTS: dict[str, dict[str, Any]] = {
    "printed": {
        "max_iter": 100,
        "sparse_start": False,
        "exact_projection": False,
        "exact_steps": 0,
        "leader_steps": 0,
        "kkt_stop": False,
    },
    "refined": {
        "max_iter": 20_000,
        "sparse_start": True,
        "exact_projection": True,
        "exact_steps": 25,
        "leader_steps": 25,
        "kkt_stop": True,
    },
}


@dataclass(kw_only=True, eq=False, repr=False)
class SwarmParameters:
    """The keyword parameters of ``OCOPSO`` and ``OCOPSOClassifier``.

    The defaults are those of Tables 3 and 4 of Nejjar et al. (2026). A pair of numbers is an interval.

    Parameters
    ----------
    inertia : (float, float)
        The inertia at the start and at ``max_iter``; it changes linearly.
    cognitive, social : float
        The pull towards the particle's own best position (c₁) and the swarm's (c₂).
    max_velocity : float
        The largest velocity, as a share of C.
    local_steps : int
        Paired moves for each particle in an iteration (Algorithm 2).
    tol : float
        The KKT violation that counts as converged.
    fitness_tol : float
        The gain that counts as progress for ``patience``, and the relative distance from the optimum
        that ``kkt_stop`` proves before it stops.
    patience : int or None
        Stop after this many iterations without progress. The paper's 15 can end a run before OCO first
        acts, so it is off by default.
    oco : bool
        Whether Algorithm 3 runs. Without it the solver is plain PSO.
    oco_interval : int
        Iterations between OCO rounds.
    selective_activation, energy_redistribution, peer_learning, leader_learning, elitism : bool
        One switch for each OCO operator.
    mutation_probability : (float, float)
        The chance of self-learning for the best particle and for the worst.
    activation : (float, float)
        The level given to an activated pair, as a share of C.
    transfer_rate : float
        The share of the richest pair that energy redistribution moves (Eq. 8).
    cooldown : int
        Iterations for which a pair rests after its activation failed to improve the particle.
    velocity_noise : float
        The standard deviation of the noise added to an activated pair's velocity.
    inactive_below : float
        A pair is inactive while both multipliers are under this share of C. The paper gives no value.
    peer_probability, peer_mix, peer_share
        Peer crossover (Eq. 9): its chance once chosen, the peer's weight, and the share of pairs blended.
    leader_probability, leader_distance, leader_mix_far, leader_mix_near, leader_share
        Leader crossover (Eqs. 10 and 11): its chance once chosen, the distance τ_D, gbest's weight beyond
        and within it, and the share of pairs blended.
    elite_mix : (float, float)
        The weight of gbest when the worst particle is rescued; ``(1, 1)`` replaces it outright.
    bias : {"hinge", "mean"}
        The bias that minimises the hinge loss, or the mean over support vectors. The paper defines none.
    sparse_start : bool or None
        Start feasible and near α = 0, not from U(0, C). Here and below, None takes the variant's value.
    exact_projection : bool or None
        Project onto the box and the hyperplane together, at the start and after each OCO round.
    exact_steps : int or None
        Exact steps on violating pairs for each particle in an iteration: 25 in ``refined``.
    leader_steps : int or None
        The same for gbest: 25 in ``refined``.
    kkt_stop : bool or None
        Stop once gbest is feasible and within both ``tol`` and ``fitness_tol``.
    """

    inertia: Interval = (0.95, 0.3)
    cognitive: float = 2.0
    social: float = 2.0
    max_velocity: float = 0.25
    local_steps: int = 25
    tol: float = 1e-3
    fitness_tol: float = 1e-6
    patience: int | None = None

    oco: bool = True
    oco_interval: int = 30
    selective_activation: bool = True
    energy_redistribution: bool = True
    peer_learning: bool = True
    leader_learning: bool = True
    elitism: bool = True
    mutation_probability: Interval = (0.3, 0.9)
    activation: Interval = (0.01, 0.1)
    transfer_rate: float = 0.2
    cooldown: int = 20
    velocity_noise: float = 0.01
    inactive_below: float = 1e-3
    peer_probability: float = 0.7
    peer_mix: Interval = (0.3, 0.7)
    peer_share: float = 0.5
    leader_probability: float = 0.8
    leader_distance: float = 0.1
    leader_mix_far: Interval = (0.6, 0.9)
    leader_mix_near: Interval = (0.2, 0.4)
    leader_share: float = 0.9
    elite_mix: Interval = (0.6, 0.9)
    bias: str = "hinge"

    sparse_start: bool | None = None
    exact_projection: bool | None = None
    exact_steps: int | None = None
    leader_steps: int | None = None
    kkt_stop: bool | None = None


def _is_size(value: Any) -> bool:
    return isinstance(value, Real) and 0 <= float(value) < np.inf


def _is_share(value: Any) -> bool:
    return _is_size(value) and value <= 1


def _is_count(value: Any, least: int) -> bool:
    return isinstance(value, Integral) and int(value) >= least


_RULES = (
    ("a whole number of at least 1", lambda v: _is_count(v, 1), "n_particles max_iter oco_interval"),
    ("None or a whole number of at least 1", lambda v: v is None or _is_count(v, 1), "patience"),
    (
        "a whole number of at least 0",
        lambda v: _is_count(v, 0),
        "local_steps cooldown exact_steps leader_steps",
    ),
    ("a positive number", lambda v: _is_size(v) and v > 0, "tol"),
    (
        "a finite number of at least 0",
        _is_size,
        "cognitive social max_velocity fitness_tol velocity_noise leader_distance",
    ),
    (
        "a number from 0 to 1",
        _is_share,
        "transfer_rate inactive_below peer_probability peer_share leader_probability leader_share",
    ),
    (
        "two numbers from 0 to 1",
        lambda v: isinstance(v, tuple | list) and len(v) == 2 and all(map(_is_share, v)),
        "inertia mutation_probability activation peer_mix leader_mix_far leader_mix_near elite_mix",
    ),
    (
        "True or False",
        lambda v: isinstance(v, bool | np.bool_),
        "oco selective_activation energy_redistribution peer_learning leader_learning elitism "
        "sparse_start exact_projection kkt_stop feasible_start kkt_screen",
    ),
    ("'hinge' or 'mean'", lambda v: isinstance(v, str) and v in ("hinge", "mean"), "bias"),
    ("'oco' or 'iteration'", lambda v: isinstance(v, str) and v in ("oco", "iteration"), "projection"),
)


def resolve(parameters: dict[str, Any]) -> dict[str, Any]:
    """Fill in what the variant decides, and refuse any value that makes no sense, by name."""
    variant = parameters["variant"]
    if variant not in tuple(VARIANTS):
        raise ValueError(f"variant must be 'printed' or 'refined', not {variant!r}.")
    resolved = parameters | {name: v for name, v in VARIANTS[variant].items() if parameters[name] is None}
    for wanted, accepts, names in _RULES:
        for name in names.split():
            if not accepts(resolved[name]):
                raise ValueError(f"{name} must be {wanted}, not {resolved[name]!r}.")
    return resolved
