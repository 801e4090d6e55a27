"""Particle swarms on the dual problem."""

from svmlab.solvers.swarm.solver import OCOPSO, count_support

__all__ = ["OCOPSO", "count_support"]
