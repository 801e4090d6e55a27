from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from optuna.distributions import CategoricalDistribution
from sklearn import svm
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import svmlab
from svmlab import FSVMClassifier, WRSVMClassifier, datasets
from svmlab.compare.models import Model
from svmlab.datasets import Dataset
from svmlab.kernels import Kernel
from svmlab.solvers import SMO
from svmlab.studies.wr_svm import Plan, run_study, survey
from svmlab.studies.wr_svm.figures import tables
from svmlab.studies.wr_svm.fold import ruled_predictions, run_added, run_fold, scaler
from svmlab.studies.wr_svm.plan import BALLS, DISTANCE, FSVM, LINEAR, OWN, RBF, SOFT, SVM, WRSVM
from svmlab.studies.wr_svm.protocol import on_authors_splits
from svmlab.studies.wr_svm.published import DATASETS
from svmlab.studies.wr_svm.radii import class_radii

SMALL = Plan(
    folds=3, linear_Cs=(0.1, 10), rbf_Cs=(0.3, 10), widths=(0.1, 2), fsvm_Cs=(30, 100), components=10
)


@pytest.fixture(autouse=True)
def one_process_and_an_empty_store(tmp_path, monkeypatch, one_core):
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path))


def halves(name):
    data = datasets.load(name)
    return data.take(slice(0, None, 2)), data.take(slice(1, None, 2))


def fold_records(train, test, plan=SMALL):
    return run_fold(train, test, plan, scaler(), SMO(tol=1e-8), True)


@pytest.mark.parametrize(("name", "tuning_rows"), [("glass", 2000), ("sonar", 2000), ("iris", 30)])
def test_the_shared_fits_score_as_the_public_estimators_do(name, tuning_rows):
    train, test = halves(name)
    records = fold_records(train, test, replace(SMALL, tuning_rows=tuning_rows))
    scale = MinMaxScaler().fit(train.X)
    X, X_test = scale.transform(train.X), scale.transform(test.X)
    chosen = records["scores"].query("chosen").set_index(["setting", "method"])
    coverage = records["coverage"].set_index(["setting", "center"])
    for setting, kernel, margin in [
        (LINEAR, "linear", "auto"),
        (SOFT, "linear", "soft"),
        (RBF, "rbf", "auto"),
    ]:
        gamma = chosen.loc[(RBF, SVM), "width"] / X.var(axis=0).sum()
        for (center, rule), method in BALLS.items():
            row = chosen.loc[setting, method]
            if center == DISTANCE:
                continue
            model = WRSVMClassifier(
                row["C"],
                kernel,
                gamma,
                center,
                "veto" if rule == "veto" else "strict",
                margin=margin,
                tol=1e-6,
            )
            model.fit(X, train.y)
            right = (model.predict(X_test) == test.y) & (model.accepts(X_test) | (rule != "strict"))
            plain = model.svm_scores(X_test).argmax(axis=1)
            mendable = (model.classes_[plain] != test.y) & ~model.in_balls(X_test)[range(len(plain)), plain]
            assert row["ceiling"] == pytest.approx(mendable.mean())
            assert row["accuracy"] == pytest.approx(right.mean()), (setting, method)
            if setting != SOFT:
                counts = model.in_balls(X_test).sum(axis=1)
                expected = [(counts == 0).sum(), (counts == 1).sum(), (counts > 1).sum()]
                assert coverage.loc[setting, center].tolist() == expected
        if setting == LINEAR:
            assert records["separable"]["separable"].tolist() == model.separable_.tolist()
    fsvm = FSVMClassifier(chosen.loc[(LINEAR, FSVM), "C"], tol=1e-2).fit(X, train.y)
    assert chosen.loc[(LINEAR, FSVM), "accuracy"] == pytest.approx(fsvm.score(X_test, test.y))


def test_only_veto_awards_a_class_whose_score_is_negative():
    scores = np.array([[2.0, 1, -1], [2, -1, -2], [-1, -2, -3]])
    inside = np.array([[False, True, True], [False, True, False], [True, True, True]])
    ruled = ruled_predictions(scores, inside)
    assert (ruled["fallback"].tolist(), ruled["veto"].tolist()) == ([1, 0, 0], [1, 1, 0])
    assert ruled["strict"][0] == 1
    assert (ruled["strict"][1:] < 0).all()


@pytest.mark.parametrize("kernel", [Kernel("linear"), Kernel("rbf", 0.5)])
def test_every_cheap_radius_obeys_eq_15(kernel):
    data = datasets.load("glass")
    ratios = survey.radius_ratios(class_radii(scaler().fit_transform(data.X), data.y, kernel))
    assert len(ratios) == 6
    assert ratios[["mean_excess", "weighted_excess"]].stack().between(1 - 1e-5, 2).all()


def test_distance_weights_follow_the_papers_words():
    X = np.random.default_rng(0).exponential(size=(30, 3))
    centre = np.average(X, axis=0, weights=np.linalg.norm(X - X.mean(axis=0), axis=1))
    radius = class_radii(X, np.zeros(30), Kernel("linear"))[DISTANCE].item()
    assert radius == pytest.approx(np.linalg.norm(X - centre, axis=1).max())


@pytest.mark.parametrize("name", DATASETS)
def test_the_full_plan_repeats_every_dataset_often_enough_for_a_range(name):
    assert Plan.for_profile("full", len(datasets.load(name).y)).repeats >= 3


def test_leaving_out_the_extras_moves_none_of_the_papers_methods():
    plan = replace(SMALL, repeats=2, fsvm_Cs=(100,))
    whole, lean = (run_study(datasets.load("iris"), replace(plan, extra_repeats=n)) for n in (None, 1))
    pd.testing.assert_frame_equal(*(s.fold_accuracies().drop(columns=FSVM, level=1) for s in (whole, lean)))
    assert lean.scores.query("repeat == 1")["chosen"].all()
    assert lean.repeat_means()[RBF, FSVM].isna().tolist() == [False, True]
    added = (whole.fold_accuracies(optimistic=True) - whole.fold_accuracies()).loc[0, (LINEAR, WRSVM)].mean()
    assert lean.summary().eval("optimistic - accuracy")[LINEAR, WRSVM] == pytest.approx(added)


def test_hindsight_is_missing_where_only_the_choice_was_refitted():
    assert (
        run_study(datasets.load("iris"), replace(SMALL, tuning_rows=60)).summary()["optimistic"].isna().all()
    )


def test_on_the_authors_test_sets_the_svm_is_scikit_learns_nested_search():
    plan = replace(SMALL, folds=10, fsvm_Cs=(100,))
    study = on_authors_splits(datasets.load("sonar"), scaler(), plan)
    data, splits = datasets.fsvm_splits("sonar")
    inner = StratifiedKFold(3, shuffle=True, random_state=0)
    model = make_pipeline(
        MinMaxScaler(), GridSearchCV(svm.SVC(kernel="linear"), {"C": plan.linear_Cs}, cv=inner)
    )
    expected = cross_val_score(model, data.X, data.y, cv=splits)
    np.testing.assert_allclose(study.fold_accuracies()[SOFT, SVM], expected)
    assert on_authors_splits(datasets.load("ionosphere"), scaler(), plan) is None
    assert on_authors_splits(replace(data, builtin=False), scaler(), plan) is None


def test_the_search_and_the_optimistic_score_are_scikit_learns():
    train, test = halves("glass")
    scores = fold_records(train, test)["scores"].query("setting == @RBF and method == @SVM")
    scale = MinMaxScaler().fit(train.X)
    X, X_test = scale.transform(train.X), scale.transform(test.X)
    gammas = np.array(SMALL.widths) / X.var(axis=0).sum()
    model = OneVsRestClassifier(svm.SVC(tol=1e-8))
    grid = {"estimator__C": SMALL.rbf_Cs, "estimator__gamma": gammas}
    search = GridSearchCV(model, grid, cv=StratifiedKFold(3, shuffle=True, random_state=0)).fit(X, train.y)
    on_test = [
        model.set_params(**p).fit(X, train.y).score(X_test, test.y) for p in search.cv_results_["params"]
    ]
    assert scores.query("chosen")["accuracy"].item() == pytest.approx(search.score(X_test, test.y))
    assert sorted(scores["accuracy"]) == pytest.approx(sorted(on_test))


@pytest.mark.parametrize("tuning_rows", [2000, 60])
def test_the_test_rows_do_not_reach_the_choice(tuning_rows):
    train, test = halves("sonar")
    garbled = replace(test, X=test.X * 3, y=test.y[::-1].reset_index(drop=True))
    plan = replace(SMALL, tuning_rows=tuning_rows)
    first, second = (fold_records(train, rows, plan)["scores"].query("chosen") for rows in (test, garbled))
    np.testing.assert_array_equal(first[["C", "width"]], second[["C", "width"]])
    assert first["accuracy"].mean() > second["accuracy"].mean() + 0.1


def test_a_readers_classifier_and_solver_run_in_the_same_folds():
    calls = []

    class Counting:
        def solve(self, problem, start=None):
            calls.append(problem.n)
            return SMO().solve(problem, start)

    iris, knn = datasets.load("iris"), KNeighborsClassifier()
    study = run_study(iris, replace(SMALL, repeats=2), solver=Counting(), classifiers={"k-NN": knn})
    for repeat in range(2):
        folds = StratifiedKFold(3, shuffle=True, random_state=repeat)
        expected = cross_val_score(make_pipeline(MinMaxScaler(), knn), iris.X, iris.y, cv=folds)
        np.testing.assert_allclose(study.fold_accuracies().loc[repeat, (OWN, "k-NN")], expected)
    assert calls
    shown = tables.beside_the_paper({"ours": study})
    assert shown.loc["k-NN", ("Our folds", "%")] == pytest.approx(
        100 * study.repeat_means()[OWN, "k-NN"].mean()
    )
    assert shown.loc[["RBF SVM", "RBF F-SVM", "RBF WR-SVM"], ("Paper", "Rank")].tolist() == [3, 2, 1]
    gain = study.summary().eval("optimistic - accuracy")
    assert gain.min() == 0 < gain.max()


def test_an_added_model_is_tuned_inside_the_folds_and_reaches_the_tables_across_datasets(monkeypatch):
    both = {name: datasets.load(name) for name in ("iris", "zoo")}
    plain = {name: run_study(data, SMALL) for name, data in both.items()}
    monkeypatch.setattr("svmlab.studies.wr_svm.fold._Fold.compare", None)  # all of that is stored
    guess = Model("guess", DummyClassifier(constant=2), {"strategy": CategoricalDistribution(["constant"])})
    studies = {name: run_study(data, SMALL, extra_models=[guess]) for name, data in both.items()}
    cells = survey.cells(studies)
    pd.testing.assert_frame_equal(cells.drop(columns="guess"), survey.cells(plain))
    assert cells.loc[(RBF, "zoo"), "guess"] == pytest.approx(np.mean(both["zoo"].codes == 2), abs=0.002)
    assert survey.against(studies, SVM).loc["guess", "losses"] == 4
    assert (tables.added_gains(studies["iris"])["High"] < 0).all()
    assert (OWN, "guess") in tables.side_by_side({"ours": studies}, RBF, [SVM])


def test_text_gaps_and_rare_classes_run_and_are_reported():
    rng = np.random.default_rng(0)
    y = pd.Series(["a"] * 20 + ["b"] * 20 + ["pair"] * 2 + ["lone"])
    X = pd.DataFrame(
        {"size": rng.normal(size=43) + 9 * (y == "b"), "colour": rng.choice(["red", "blue"], 43)}
    )
    X.loc[[3, 25], "size"], X.loc[7, "colour"] = np.nan, None
    study = run_study(Dataset("iris", X, y), SMALL)
    assert "lone, pair" in study.notes()[0]
    assert "lone" in study.notes()[1]
    assert 0.8 < study.summary().loc[(RBF, SVM), "accuracy"] < 1
    # A reader's file is not the paper's dataset, whatever it is called.
    assert "Paper" not in tables.beside_the_paper({"ours": study}).columns.unique(1)


def test_a_class_that_the_fold_has_not_seen_is_an_error_even_if_rejected():
    iris = datasets.load("iris")
    assert fold_records(iris.take(slice(50, None)), iris.take(slice(50)))["scores"]["accuracy"].max() == 0


def test_folds_by_group_stop_a_model_from_memorising_groups():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 4)
    X = rng.normal(size=(40, 5))[groups] + 0.01 * rng.normal(size=(160, 5))
    data = Dataset("twins", pd.DataFrame(X), pd.Series(groups % 2), pd.Series(groups))
    built_in, copied = replace(data, builtin=True), replace(data, X=data.X.groupby(groups).transform("first"))

    def accuracy(table, **options):
        return run_study(table, SMALL, **options).summary().loc[(RBF, SVM), "accuracy"]

    assert accuracy(built_in) > 0.9  # the paper's protocol, on what stands for its data
    assert accuracy(built_in, by_group=True) == accuracy(data) < 0.7
    assert accuracy(replace(copied, groups=None)) < 0.7


def test_what_cannot_be_run_is_refused():
    iris = datasets.load("iris")
    with pytest.raises(ValueError, match="two classes of two rows"):
        run_study(iris.take(slice(51)))
    with pytest.raises(ValueError, match="needs groups"):
        run_study(iris, by_group=True)
    with pytest.raises(ValueError, match="profile must be"):
        run_study(iris, "fast")
    with pytest.raises(ValueError, match="repeats must be at least 1"):
        Plan(repeats=0)


@pytest.mark.filterwarnings("error")
def test_a_readers_constant_model_is_scored_without_a_warning():
    data = datasets.load("breast_cancer_ljubljana")
    records = run_added(data, data, SMALL, scaler(), Model("Timid", svmlab.SVC(C=1e-4)))
    assert records["scores"]["accuracy"].item() == pytest.approx(data.y.value_counts(normalize=True).max())
