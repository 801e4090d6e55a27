import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

from svmlab import SVC
from svmlab.compare import protocol
from svmlab.compare.copies import Copies
from svmlab.compare.entrants import chosen, every_model
from svmlab.compare.models import Model
from svmlab.compare.protocol import Budget, sound_protocol
from svmlab.compare.tuning import best_threshold
from svmlab.datasets import Dataset
from svmlab.preprocessing.pipeline import preprocessing_pipeline
from svmlab.stats.scoring import chance_level, threshold_metrics

LOGISTIC = Model("Logistic", LogisticRegression())
RARE = make_classification(200, 5, weights=[0.9], flip_y=0.1, random_state=0)


@pytest.mark.parametrize(("imbalance", "class_weight"), [("none", None), ("weights", "balanced")])
def test_a_fixed_handling_of_imbalance_is_scikit_learns(imbalance, class_weight):
    nearest = Model("Nearest", KNeighborsClassifier())
    result = sound_protocol(*RARE, [LOGISTIC, nearest], imbalance=imbalance, metric="mcc")
    twin = preprocessing_pipeline(LogisticRegression(class_weight=class_weight), resampling=None)
    cv = StratifiedKFold(5, shuffle=True, random_state=0)
    assert_allclose(
        result.table("mcc")["Logistic"], cross_val_score(twin, *RARE, cv=cv, scoring="matthews_corrcoef")
    )
    assert result.notes == ["Run as they are, having no class_weight to set: Nearest."] * bool(class_weight)


def test_on_a_weak_signal_with_a_rare_class_the_tuned_svc_beats_the_untuned():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 12))
    y = X[:, 0] + 0.4 * X[:, 1] + rng.logistic(size=1200) * 0.7 > 2.7
    plan = {"metric": "mcc", "budget": Budget(splits=3, outer_folds=3)}
    tuned = sound_protocol(X, y, every_model()[:1], imbalance="tune", **plan).table("mcc").mean()
    for imbalance in ("none", "weights", "smote"):
        untuned = sound_protocol(X, y, [Model("SVC", SVC())], imbalance=imbalance, **plan).table("mcc").mean()
        assert tuned["SVC"] > untuned["SVC"]


def test_no_test_row_moves_a_choice():
    X, y = RARE
    plan = {"budget": Budget(splits=2), "metric": "f1", "imbalance": "tune"}
    timid = Model("Timid", LogisticRegression(C=1e-3, class_weight={0: 9, 1: 1}, fit_intercept=True))
    first = sound_protocol(X, y, [timid], **plan).held_out.iloc[0]
    spoilt = X.copy()
    spoilt[first["rows"]] *= -3
    second = sound_protocol(spoilt, y, [timid], **plan).held_out.iloc[0]
    assert np.isfinite(first["threshold"])
    assert (first["imbalance"], first["threshold"]) == (second["imbalance"], second["threshold"])
    assert first["predictions"].tolist() == (first["scores"] >= first["threshold"]).tolist()


@pytest.mark.parametrize(
    ("metric", "twin"), [("mcc", metrics.matthews_corrcoef), ("recall", metrics.balanced_accuracy_score)]
)
def test_the_threshold_is_the_best_of_all(metric, twin):
    rng = np.random.default_rng(1)
    positive = rng.random(60) < 0.2
    scores = (positive + rng.normal(size=60)).round(1)
    every = [twin(positive, scores >= cut) for cut in np.unique(scores)]
    assert_allclose(threshold_metrics(positive, scores, np.unique(scores))[metric], every)
    assert twin(positive, scores >= best_threshold([(positive, scores)], metric)) == pytest.approx(max(every))


@pytest.mark.parametrize(
    ("metric", "scoring"), [("accuracy", "accuracy"), ("f1", "f1_macro"), ("f1_weighted", "f1_weighted")]
)
def test_chance_is_the_better_of_two_dummies(metric, scoring):
    y = np.repeat([0, 1, 2], [14_000, 4000, 2000])
    dummies = (DummyClassifier(strategy=s, random_state=0).fit(y, y) for s in ("most_frequent", "stratified"))
    expected = max(metrics.get_scorer(scoring)(dummy, y, y) for dummy in dummies)
    assert chance_level(y, metric) == pytest.approx(expected, abs=0.01)


def test_a_killed_comparison_resumes_and_other_data_does_not(tmp_path, monkeypatch):
    seeds, evaluate = [], protocol.evaluate

    def mortal(model, settings, fold, seed, threshold):
        seeds.append(seed)
        if len(seeds) == 3:
            raise KeyboardInterrupt
        return evaluate(model, settings, fold, seed, threshold)

    plan = {"budget": Budget(splits=3), "imbalance": "tune", "metric": "mcc"}
    whole = sound_protocol(*RARE, [LOGISTIC], **plan)
    monkeypatch.setattr(protocol, "evaluate", mortal)
    with pytest.raises(KeyboardInterrupt):
        sound_protocol(*RARE, [LOGISTIC], **plan, progress=tmp_path)
    resumed = sound_protocol(*RARE, [LOGISTIC], **plan, progress=tmp_path)
    assert seeds == [0, 1, 2, 2]
    assert resumed.notes == ["2 of 3 splits were taken from an interrupted run."]
    pd.testing.assert_frame_equal(resumed.held_out, whole.held_out)
    pd.testing.assert_frame_equal(resumed.table("auc"), whole.table("auc"))
    assert not sound_protocol(-RARE[0], RARE[1], [LOGISTIC], **plan, progress=tmp_path).notes
    other = Model("Logistic", LogisticRegression(C=2))
    assert not sound_protocol(*RARE, [other], **plan, progress=tmp_path).notes


def test_a_comparison_does_not_resume_from_before_an_edit_to_a_readers_class(tmp_path):
    class Mine(DummyClassifier):
        def predict(self, X):
            return np.zeros(len(X), int)

    def accuracy():
        return sound_protocol(*RARE, [Model("Mine", Mine())], progress=tmp_path).table().mean().item()

    before = accuracy()
    Mine.predict = lambda self, X: np.ones(len(X), int)
    assert accuracy() == pytest.approx(1 - before)


def test_copies_join_the_groups_that_they_link_whatever_their_labels():
    X = pd.DataFrame({"size": [*range(59), 0], "kind": [None, *"ab" * 29, None]})
    copies = Copies.of(Dataset("mine", X, pd.Series([0, 1] * 30), pd.Series(np.arange(60) // 2)))
    assert (copies.count, len(set(copies.groups))) == (1, 29)
    assert set(copies.groups[[0, 1, 58, 59]]) == {0}


def test_coarse_features_are_not_taken_for_copies():
    rows = pd.Series(range(100))
    copies = Copies.of(Dataset("mine", (rows % 4).to_frame(), rows % 2))
    assert copies.groups is None
    assert "too little to split" in copies.note


def test_models_are_chosen_by_the_start_of_a_name():
    models = every_model()
    assert [m.name for m in chosen(models, "random, logistic,PSO,")] == [
        "Logistic regression",
        "PSO",
        "Random forest",
    ]
    for name, fault in (("oco", "several models"), ("knn", "no model. The models are SVC")):
        with pytest.raises(ValueError, match=fault):
            chosen(models, name)


def test_a_regressor_is_refused_among_classifiers():
    with pytest.raises(TypeError, match="compares classifiers, which these are not: Ridge"):
        sound_protocol(*RARE, [LOGISTIC, Model("Ridge", Ridge())])
