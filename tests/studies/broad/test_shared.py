import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import wilcoxon

from svmlab import datasets, stats
from svmlab.studies.broad import suite
from svmlab.studies.broad.figures import judging


def test_the_full_profile_has_over_30_datasets_and_takes_the_readers(tmp_path):
    (tmp_path / "mine.csv").write_text("x,kind\n" + "".join(f"{i / 7},{'ab'[i % 2]}\n" for i in range(200)))
    tables = suite.load("full", 100, 0, [str(tmp_path / "mine.csv")])
    assert (len(tables), tables[-1].name, {len(data.y) for data in tables}) == (39, "mine", {100})


def test_chosen_datasets_take_the_place_of_the_books():
    assert [data.name for data in suite.load("full", 99, 0, "zoo", ["iris", "sonar"])] == [
        "iris",
        "sonar",
        "zoo",
    ]
    assert [data.name for data in suite.load("quick", 99, 0, min_classes=3)] == ["iris", "newthyroid"]


@pytest.mark.parametrize(("name", "found"), [("sonar", "has 2"), ("concrete", "has numbers")])
def test_a_readers_dataset_with_too_few_classes_is_refused(name, found):
    with pytest.raises(ValueError, match=found):
        suite.load("quick", 99, 0, chosen=[name], min_classes=3)


@pytest.mark.parametrize("name", ["tae", "led7digit", "vowel", "lymphography"])
def test_folds_are_scaled_by_their_training_rows_and_share_no_row(name):
    folds = suite.folds(datasets.load(name), 3, 2, seed=0)
    assert [len(fold.inner) for fold in folds] == [3] * 6
    for fold in folds:
        assert_allclose(fold.X_train.mean(axis=0), 0, atol=1e-9)
        parts = [(fold.X_train[a], fold.X_train[b]) for a, b in fold.inner]
        for train, test in [(fold.X_train, fold.X_test), *parts]:
            assert not set(map(bytes, train)) & set(map(bytes, test))


@pytest.mark.parametrize(
    ("chances", "name"),
    [
        ((0.96, 0.04, 0), "better"),
        ((0.58, 0.42, 0), "undecided"),
        ((0.02, 0.48, 0.5), "no better"),
        ((0.3, 0.4, 0.3), "undecided"),
    ],
)
def test_an_outcome_needs_its_probability(chances, name):
    assert judging.outcome(stats.Outcomes(*chances)) == name


def test_a_lead_is_judged_only_on_enough_datasets():
    other = pd.Series(np.linspace(0.5, 0.7, 12))
    own = other + np.linspace(0.04, 0.06, 12)
    table = judging.compared({"all": (own, other), "back": (other, own), "few": (own[:7], other[:7])})
    assert table["outcome"].tolist() == ["better", "worse", "too few sets"]
    assert table["record"].tolist() == ["12–0–0", "0–0–12", "7–0–0"]
    assert table.at["all", "p"] == pytest.approx(2 * wilcoxon(own, other).pvalue)
    words = [judging.stands(row, "it") for _, row in table.iterrows()]
    assert words == ["beats it by 5.0 points", "loses to it by 5.0 points", "leads it by 4.5 points"]


def test_only_the_whole_study_gives_its_verdict(said):
    judging.conclude("radius", "Yes.", "It led.", "It wins.", 20, whole=False)
    assert "Yes" not in said["answer"]
    assert said["finding"].endswith("gives no verdict.")
    judging.conclude("radius", "Yes.", "It led.", "It wins.", 38, whole=True)
    assert said == {"answer": "**Yes.** It led.", "finding": "It wins."}
