"""One dual problem, the solvers for it, and the certificate that judges them all alike."""

from svmlab.solvers.certificate import Certificate, best_bias, certify
from svmlab.solvers.certified import solve_certified
from svmlab.solvers.pegasos import Pegasos, primal_objective
from svmlab.solvers.problem import DualProblem, Solution, Solver
from svmlab.solvers.smo import SMO
from svmlab.solvers.swarm import OCOPSO
from svmlab.solvers.swarm.parameters import SwarmParameters

__all__ = [
    "OCOPSO",
    "SMO",
    "Certificate",
    "DualProblem",
    "Pegasos",
    "Solution",
    "Solver",
    "SwarmParameters",
    "best_bias",
    "certify",
    "primal_objective",
    "solve_certified",
]
