import matplotlib as mpl
import pytest
from matplotlib.figure import Figure

from svmlab.figures import style


@pytest.mark.parametrize(
    "together",
    [
        ["OCO-PSO (printed)", "OCO-PSO (refined)", "PSO", "SVC", "SGD", "Decision tree", "Random forest"],
        ["SVC", "WR-SVM", "F-SVM", "printed", "refined", "PSO", "SGD", "Decision tree", "Random forest"],
        ["SVM", "Mean ball", "Weighted ball (RBF)", "Exact ball", "F-SVM"],
        [
            "SMO",
            "Pegasos",
            "PSO",
            "OCO-PSO (printed)",
            "OCO-PSO (refined)",
            "Warm-started swarm",
            "Annealing",
        ],
        ["SVM score", "Mean ball", "Weighted ball", "Exact ball", "SVDD", "OneClassSVM", "Nearest neighbour"],
        ["svmlab", "scikit-learn", "scikit-learn-intelex"],
    ],
)
def test_methods_that_share_a_figure_have_different_colours(together):
    assert len({style.color(method) for method in together}) == len(together)


def test_labels_are_plain_text_even_on_log_axes():
    with mpl.rc_context():
        style.use()
        figure = Figure()
        axes = figure.subplots()
        axes.set(yscale="log", ylim=(1e-6, 1), title=r"$\notacommand$")
        assert style.png(figure).startswith(b"\x89PNG")
        assert {"10⁻⁶", "0.01", "1"} <= {label.get_text() for label in axes.get_yticklabels()}
