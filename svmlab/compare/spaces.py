"""Search spaces: ranges that follow the size of the data, and points spread evenly over any space."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from scipy.stats import qmc
from sklearn.preprocessing import minmax_scale

Space = Mapping[str, BaseDistribution]


class Log(FloatDistribution):
    """A range on a log scale, which a search may divide by the size of the table that it searches on.

    `per` is None, ``"row"`` or ``"feature"``.
    """

    def __init__(self, low: float, high: float, per: str | None = None) -> None:
        if per not in (None, "row", "feature"):
            raise ValueError(f"per must be None, 'row' or 'feature', not {per!r}.")
        super().__init__(low, high, log=True)
        self.per = per


def sized(space: Space, n_rows: int, n_features: int) -> Space:
    """Return the space with each `Log` divided by the size that it names."""
    sizes = {"row": n_rows, "feature": n_features}
    return {
        name: Log(own.low / sizes[own.per], own.high / sizes[own.per])
        if isinstance(own, Log) and own.per
        else own
        for name, own in space.items()
    }


def spread(space: Space, trials: int) -> list[dict[str, Any]]:
    """Return `trials` settings from `space`, less repeats: its middle, and then Halton's sequence.

    From three trials on, the sequence is stretched to reach both ends of every range.
    """
    # In one dimension the sequence's second point is the middle.
    halton = qmc.Halton(len(space), scramble=False).fast_forward(1 + (len(space) == 1)).random(trials - 1)
    points = [np.full(len(space), 0.5), *(minmax_scale(halton) if trials > 2 else halton)]
    values = [tuple(map(_value_at, space.values(), point)) for point in points]
    return [dict(zip(space, own, strict=True)) for i, own in enumerate(values) if own not in values[:i]]


def _value_at(distribution: Any, share: float) -> Any:
    if isinstance(distribution, CategoricalDistribution):
        return distribution.choices[round(share * (len(distribution.choices) - 1))]
    low, high, step = distribution.low, distribution.high, distribution.step
    value = low * (high / low) ** share if distribution.log else low + (high - low) * share
    if step is not None:
        value = low + step * round((value - low) / step)
    return int(value) if isinstance(distribution, IntDistribution) else float(value)
