"""The eight readings of the method, which ``book/readings-wr-svm.md`` fixes."""

from itertools import product
from typing import NamedTuple

from svmlab.harness import claims
from svmlab.studies.wr_svm.plan import BALLS, DISTANCE, FSVM, LINEAR, RBF, SOFT, SVM

#: The centre that each reading of the weights gives.
WEIGHTS = {"squared": "weighted", "distance": DISTANCE}


class Reading(NamedTuple):
    """One choice at each point that the paper leaves open."""

    rule: str
    weights: str
    margin: str

    @property
    def name(self) -> str:
        """The ledger's name for it."""
        return claims.reading(**self._asdict())

    @property
    def settings(self) -> list[str]:
        """The hyperplanes that stand for Tables 2 and 3."""
        return [LINEAR if self.margin == "hard" else SOFT, RBF]

    def method(self, column: str = "WR-SVM") -> str:
        """Return the method that stands for a column of those tables."""
        center = "mean" if column == FSVM else WEIGHTS[self.weights]
        return SVM if column == SVM else BALLS[center, self.rule]

    def name_for(self, column: str, kernel: str) -> str:
        """Name it by only the choices that can move this column under this kernel."""
        matters = {"rule": column != SVM, "weights": column == "WR-SVM", "margin": kernel != RBF}
        return claims.reading(**{point: choice for point, choice in self._asdict().items() if matters[point]})


#: The first is the closest to the paper.
READINGS = tuple(Reading(*choices) for choices in product(("fallback", "strict"), WEIGHTS, ("hard", "soft")))
