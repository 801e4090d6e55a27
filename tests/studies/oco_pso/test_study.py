from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from statsmodels.stats.contingency_tables import mcnemar

from svmlab import datasets
from svmlab.compare.models import PRINTED, REFINED, TREE, Model
from svmlab.compare.protocol import Comparison
from svmlab.stats import holm
from svmlab.studies.oco_pso import tables
from svmlab.studies.oco_pso.abstract import abstract_claims
from svmlab.studies.oco_pso.ledger import dataset_claims
from svmlab.studies.oco_pso.significance import one_split_tests
from svmlab.studies.oco_pso.study import OPTIMUM, reproduce


@pytest.fixture(scope="module")
def study():
    prior = Model("prior", DummyClassifier())
    with parallel_config(backend="sequential"):
        return reproduce(datasets.load("ionosphere"), extra_models=[prior], trials=1, folds=2, splits=2)


def as_table(claims):
    return pd.DataFrame([asdict(claim) | {"id": claim.id} for claim in claims])


def test_the_refined_swarm_finds_the_optimum_which_has_the_papers_headline_accuracy(study):
    for model in (OPTIMUM, REFINED):
        assert study.medians.loc[model, "accuracy"] == pytest.approx(67 / 70)
        assert study.medians.loc[model, "duality_gap"] < 1e-5
    assert study.seeds.query("model == @PRINTED")["duality_gap"].nunique() == study.budget.splits


def test_a_readers_model_runs_under_both_protocols_and_is_calibrated(study):
    assert study.medians.loc["prior", "accuracy"] == pytest.approx(45 / 70)
    assert study.sound.table("auc")["prior"].tolist() == [0.5, 0.5]
    assert study.brier["prior"] == pytest.approx(45 / 70 * 25 / 70, abs=1e-3)
    assert "prior" in tables.protocols_table(study).index


def test_every_published_cell_is_judged_once_by_the_method_as_printed(study):
    ledger = as_table(dataset_claims(study))
    assert ledger["id"].is_unique
    primary = ledger[ledger["primary"]]
    assert primary["source"].value_counts().to_dict() == {
        **{"Table 5": 15, "Table 7": 1, "Table 8": 4, "Table 11": 9, "Table 14": 10},
        **{"Abstract": 6, "Section 5.2": 2, "Section 5.8": 1, "Section 6.5": 1},
    }
    assert set(primary.query("method == 'SVC' and kind == 'figure'")["verdict"]) == {"reproduced"}
    count = primary.query("source == 'Section 5.2' and method == @PRINTED").iloc[0]
    over_seeds = study.seeds.query("model == @PRINTED")["support_vectors"]
    assert (count["published"], count["measured"]) == (66, over_seeds.median())


def test_a_subsample_tests_nothing_and_a_readers_table_has_no_claims(study):
    subsampled = replace(study, data=replace(study.data, subsampled=True))
    assert {claim.verdict for claim in dataset_claims(subsampled)} == {"not tested"}
    namesake = replace(study, data=replace(study.data, builtin=False))
    assert dataset_claims(namesake) == []
    assert list(tables.beside_paper([namesake], ["accuracy"])) == [("Accuracy", "Ours")]


def test_the_valid_test_of_accuracy_is_mcnemars(study):
    right = {model: study.fits.loc[model, "predictions"] == study.split.y_test for model in (PRINTED, TREE)}
    counts = np.bincount(2 * right[PRINTED] + right[TREE], minlength=4).reshape(2, 2)
    tests = one_split_tests(study)
    row = tests.loc["accuracy", TREE]
    assert row["p_unadjusted"] == pytest.approx(mcnemar(counts).pvalue)
    assert row["difference"] == pytest.approx(right[TREE].mean() - right[PRINTED].mean(), abs=0.005)
    np.testing.assert_allclose(tests["p_valid"], holm(tests["p_unadjusted"]))


@pytest.mark.parametrize(("quality", "verdict"), [(1.0, "reproduced"), (0.0, "not reproduced")])
def test_each_statement_of_the_abstract_can_hold_or_fail(study, quality, verdict):
    def rigged(table, noise):
        table, swarm = table.copy(), table["model"].isin([PRINTED, OPTIMUM])
        table[["accuracy", "f1", "mcc", "auc"]] = 0.5
        table.loc[swarm, ["accuracy", "f1", "mcc", "auc"]] = quality
        table.loc[swarm, "accuracy"] += noise * np.linspace(0, 1, swarm.sum())
        costs = ["support_vectors", "equality_violation", "duality_gap", "fit_seconds"]
        table.loc[swarm, costs] = 1000 * (1 - quality)
        return table

    sound = Comparison(rigged(study.sound.scores, 1e-4), [])
    seeds = rigged(study.seeds, 0.3 * (1 - quality))
    ledger = as_table(
        abstract_claims([replace(study, seeds=seeds, tuned=rigged(study.tuned, 0), sound=sound)])
    )
    assert ledger.loc[ledger["primary"], "verdict"].tolist() == [verdict] * 9


@pytest.mark.book
def test_the_notebook_runs_on_a_readers_file(tmp_path, monkeypatch):
    import papermill

    X, y = make_classification(90, 4, n_informative=3, n_redundant=0, n_classes=3, random_state=0)
    table = pd.DataFrame(X, columns=["<b>x</b>", "$a$", "=1+1", "rain"]).mask(X > 2)
    table["soil"], table["grade"] = np.where(X[:, 0] > 0, "clay", "sand"), np.array(["<i>", "b", "$c$"])[y]
    table.loc[0, "grade"] = "alone"
    table.to_csv(tmp_path / "sonar.csv", index=False)
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path / "results"))
    parameters = {"dataset": str(tmp_path / "sonar.csv"), "target": "grade", "trials": 1, "splits": 2}
    notebook = Path(__file__).parents[3] / "notebooks" / "oco_pso.ipynb"
    executed = papermill.execute_notebook(notebook, tmp_path / "out.ipynb", parameters, progress_bar=False)
    outputs = [output for cell in executed.cells for output in cell.get("outputs", [])]
    prose = " ".join(output.get("data", {}).get("text/markdown", "") for output in outputs)
    assert not [output for output in outputs if output.output_type == "stream"]
    assert "**Answer.**" in prose
    assert "Classes with fewer rows than the 5 folds" in prose
    assert "the paper has" not in prose
    assert "<i>" not in prose
