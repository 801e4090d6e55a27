"""Pieces of the sentences that the reports and the studies write."""

from collections.abc import Iterable
from typing import Any

import numpy as np


def joined(names: Iterable[str], word: str = "and") -> str:
    """Join names with commas, and `word` before the last."""
    *others, last = names
    return f"{', '.join(others)} {word} {last}" if others else last


def signed(points: float, digits: int = 1) -> str:
    """Write a difference with its sign and a true minus, or with no sign if it rounds to zero."""
    return f"{points:+.{digits}f}".replace("-", "−") if round(points, digits) else f"{0:.{digits}f}"


def hundredths(points: float) -> str:
    """Write a small difference with its sign."""
    return signed(points, 2)


def span(values: Any, form: str) -> str:
    """Write the least and the greatest of some values, or the one value that they share."""
    low, high = (format(value, form) for value in (np.min(values), np.max(values)))
    return (low if low == high else f"{low} to {high}").replace("-", "−")
