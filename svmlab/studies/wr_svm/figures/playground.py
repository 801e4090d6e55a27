"""The playground's picture: one choice of kernel, solver and ball centre, drawn."""

import numpy as np
from matplotlib.figure import Figure

from svmlab.estimators.wrsvm import WRSVMClassifier
from svmlab.figures.boundary import draw_points, draw_scores, panel_grid
from svmlab.studies.wr_svm.figures.geometry import draw_balls


def hyperplane_and_balls(model: WRSVMClassifier, X: np.ndarray, y: np.ndarray) -> Figure:
    """Draw a fitted two-class model's SVM, with its certificate, beside its balls."""
    figure, (plane, balls) = panel_grid(2)
    draw_points(plane, X, y, support=model.support_vectors_)
    draw_scores(plane, lambda points: model.svm_scores(points)[:, 1])
    plane.set_title(f"{len(model.support_)} support vectors, gap {model.certificates_[0].duality_gap:.2%}")
    draw_points(balls, X, y)
    draw_balls(balls, model)
    balls.set_title("Radii " + " and ".join(f"{radius:.3f}" for radius in model.radii_))
    return figure
