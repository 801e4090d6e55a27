import numpy as np
import pandas as pd
import pytest
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from sklearn.neighbors import NearestCentroid
from sklearn.svm import SVC

from svmlab.figures.boundary import boundary_panels, draw_boundary

X = np.array([[0.0, 0.0], [0.2, 1.0], [4.0, 0.0], [4.2, 1.0], [2.0, 5.0], [2.2, 6.0]])


def test_margins_lie_where_the_score_is_minus_one_zero_and_one():
    y = [0, 0, 1, 1]
    model = SVC(kernel="linear", C=100).fit(X[:4], y)
    ax = Figure().add_subplot()
    draw_boundary(ax, model, X[:4], y, margins=True)
    (lines,) = (c for c in ax.collections if isinstance(c, ContourSet) and not c.filled)
    for level, path in zip([-1, 0, 1], lines.get_paths(), strict=True):
        np.testing.assert_allclose(model.decision_function(path.vertices), level, atol=1e-9)


@pytest.mark.filterwarnings("error")
def test_regions_of_named_columns_and_text_labels_are_the_right_way_up():
    frame, y = pd.DataFrame(X, columns=["soil", "rain"]), list("bbccaa")
    (ax,) = boundary_panels({"Centroids": NearestCentroid().fit(frame, y)}, frame, y).axes
    regions = ax.images[0].get_array()
    assert ax.images[0].origin == "lower"
    assert (regions[0, 0], regions[0, -1], regions[-1, 0]) == (1, 2, 0)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == ("soil", "rain", "Centroids")


def test_what_cannot_be_drawn_is_refused():
    ax = Figure().add_subplot()
    with pytest.raises(ValueError, match="two features"):
        draw_boundary(ax, None, np.ones((2, 3)), [0, 1])
    with pytest.raises(ValueError, match="two classes"):
        draw_boundary(ax, None, X, list("bbccaa"), margins=True)
