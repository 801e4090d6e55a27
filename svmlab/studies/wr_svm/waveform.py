"""The Bayes classifier for Breiman's waveforms, which no method can beat except by luck.

A class is a line segment between two of three waves, blurred by unit normal noise. Only the plane of the
three waves tells the classes apart, so the densities are two-dimensional and have a closed form.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import norm

_WAVES = np.maximum(6 - np.abs(np.arange(1, 22) - np.array([[7], [11], [15]])), 0)
_PLANE = np.linalg.qr((_WAVES[1:] - _WAVES[0]).T)[0]
_CORNERS = _WAVES @ _PLANE
_SEGMENTS = ((0, 2), (0, 1), (1, 2))


def bayes_predictions(X: ArrayLike) -> np.ndarray:
    """Return the most probable class of each row of the ``waveform`` dataset."""
    return _densities(np.asarray(X) @ _PLANE).argmax(axis=0)


def bayes_accuracy(step: float = 0.05) -> float:
    """Return the Bayes classifier's expected accuracy, by integration on a grid with this spacing."""
    axes = [np.arange(side.min() - 6, side.max() + 6, step) for side in _CORNERS.T]
    points = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, 2)
    return float(_densities(points).max(axis=0).sum() * step**2 / len(_SEGMENTS))


def _densities(points: np.ndarray) -> np.ndarray:
    densities = []
    for first, second in _SEGMENTS:
        side = _CORNERS[second] - _CORNERS[first]
        length = np.linalg.norm(side)
        along, across = ((points - _CORNERS[first]) @ np.array([side, (-side[1], side[0])]).T / length).T
        densities.append(norm.pdf(across) * (norm.cdf(along) - norm.cdf(along - length)) / length)
    return np.array(densities)
