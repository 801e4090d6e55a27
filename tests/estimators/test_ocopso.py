import _thread
import os
import pickle
import subprocess
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.datasets import load_iris, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from svmlab import SVC, OCOPSOClassifier
from svmlab.studies.oco_pso import DATASETS, published_settings, published_split

X, Y = make_classification(120, 5, flip_y=0.1, random_state=0)
IRIS = load_iris(return_X_y=True)
TIGHT = {"gamma": 0.3, "tol": 1e-9, "random_state": 0}


@parametrize_with_checks([OCOPSOClassifier(tol=1e-10)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_integer_weights_equal_repeated_rows():
    weights = np.random.default_rng(0).integers(0, 4, len(Y))
    weighted = OCOPSOClassifier(**TIGHT).fit(X, Y, sample_weight=weights)
    repeated = OCOPSOClassifier(**TIGHT).fit(X.repeat(weights, axis=0), Y.repeat(weights))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-7)
    assert weights[weighted.support_].all()


def test_class_weights_give_scikit_learns_model():
    ours = OCOPSOClassifier(class_weight={0: 3, 1: 0.5}, **TIGHT).fit(X, Y)
    theirs = svm.SVC(class_weight={0: 3, 1: 0.5}, **TIGHT).fit(X, Y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-5)


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_many_classes_give_scikit_learns_model(scheme):
    ours = OCOPSOClassifier(multiclass=scheme, **TIGHT).fit(*IRIS)
    theirs = svm.SVC(**TIGHT) if scheme == "ovo" else OneVsRestClassifier(svm.SVC(**TIGHT))
    assert_allclose(ours.decision_function(IRIS[0]), theirs.fit(*IRIS).decision_function(IRIS[0]), atol=1e-4)
    assert [history[-1]["iteration"] for history in ours.history_] == list(ours.n_iter_)


@pytest.mark.parametrize("name", DATASETS)
def test_refined_reaches_the_optimum_on_the_papers_data(name):
    split, settings = published_split(name), published_settings(name, "OCO-PSO")
    rows, shared = (split.X_train, split.y_train), (settings["C"], "rbf", settings["gamma"])
    (optimum,) = SVC(*shared, tol=1e-9).fit(*rows).certificates_
    (reached,) = OCOPSOClassifier(settings["C"], settings["gamma"], random_state=0).fit(*rows).certificates_
    assert reached.dual_objective == pytest.approx(optimum.dual_objective, rel=1e-6)
    assert reached.equality_violation <= 1e-10


def test_printed_classifies_and_says_that_it_did_not_converge():
    with pytest.warns(ConvergenceWarning, match="printed variant"):
        model = OCOPSOClassifier(variant="printed", random_state=0).fit(*IRIS)
    assert model.score(*IRIS) > 0.85


def test_a_short_budget_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        OCOPSOClassifier(C=100, max_iter=1).fit(X, Y)


def test_it_is_tuned_in_a_pipeline_and_pickles():
    grid = {"ocopsoclassifier__gamma": [1e3, 0.2], "ocopsoclassifier__oco_interval": [5]}
    search = GridSearchCV(make_pipeline(StandardScaler(), OCOPSOClassifier(random_state=0)), grid, cv=3)
    assert search.fit(X, Y).best_params_["ocopsoclassifier__gamma"] == 0.2
    assert_array_equal(pickle.loads(pickle.dumps(search)).decision_function(X), search.decision_function(X))


def test_a_seed_gives_the_same_bits_at_any_thread_count():
    script = """
import hashlib, numpy as np, svmlab
X = np.random.default_rng(0).normal(size=(900, 30))
for variant, seed in [("printed", 0), ("refined", 0), ("printed", 1)]:
    model = svmlab.OCOPSOClassifier(variant=variant, random_state=seed).fit(X, X[:, 0] * X[:, 1] > 0)
    print(hashlib.sha256(model.dual_coef_.tobytes() + model.intercept_.tobytes()).hexdigest())
"""

    def digests(threads):
        limits = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"], threads)
        command = [sys.executable, "-W", "ignore", "-c", script]
        return subprocess.check_output(command, env=os.environ | limits).split()

    one = digests("1")
    assert digests("4") == one
    assert len(set(one)) == 3


@pytest.mark.usefixtures("ctrl_c_is_heard")
def test_ctrl_c_ends_a_fit_that_would_not():
    # OCO's operators are compiled first too: an interrupt that lands in the compiler may be lost.
    OCOPSOClassifier(max_iter=35, variant="printed").fit(X, Y)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        OCOPSOClassifier(max_iter=10**9, variant="printed").fit(X, Y)


def test_too_many_rows_are_refused_before_any_problem_is_solved(monkeypatch):
    monkeypatch.setattr("svmlab.solvers.swarm.OCOPSO.solve", lambda *_: pytest.fail("a problem was solved"))
    y = np.repeat([0, 1, 2], [5, 5, 20_000])
    with pytest.raises(ValueError, match=r"20,000 rows.*Use SVC"):
        OCOPSOClassifier().fit(np.arange(len(y))[:, None], y)
