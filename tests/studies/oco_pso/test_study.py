from dataclasses import asdict, replace
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.multiclass import OutputCodeClassifier
from statsmodels.stats.contingency_tables import mcnemar

from svmlab import OCOPSOClassifier, datasets
from svmlab.compare.models import PRINTED, REFINED, TREE, Model
from svmlab.harness import resume
from svmlab.stats import holm
from svmlab.studies.oco_pso.abstract import OUTPERFORMS, SPARSER, abstract_claims
from svmlab.studies.oco_pso.figures import headline, results_page, tables
from svmlab.studies.oco_pso.ledger import dataset_claims, headline_claims
from svmlab.studies.oco_pso.protocol import OPTIMUM
from svmlab.studies.oco_pso.readings import LITERAL, fit_both_biases
from svmlab.studies.oco_pso.significance import one_split_tests
from svmlab.studies.oco_pso.study import reproduce
from svmlab.studies.oco_pso.versions import versions


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return str(tmp_path_factory.mktemp("results"))


@pytest.fixture(autouse=True)
def _one_store(results, monkeypatch):
    monkeypatch.setenv("SVMLAB_RESULTS", results)
    with parallel_config(backend="sequential"):
        yield


@pytest.fixture(scope="module")
def study(results):
    prior = Model("prior", DummyClassifier())
    with pytest.MonkeyPatch.context() as patch, parallel_config(backend="sequential"):
        patch.setenv("SVMLAB_RESULTS", results)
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


def test_a_readers_model_is_tested_like_a_baseline(study):
    right = [study.fits.loc[model, "predictions"] == study.split.y_test for model in (PRINTED, "prior")]
    counts = np.bincount(2 * right[0] + right[1], minlength=4).reshape(2, 2)
    assert one_split_tests(study).loc[("accuracy", "prior"), "p_unadjusted"] == pytest.approx(
        mcnemar(counts).pvalue
    )
    assert tables.corrected_tests_table(study).loc["prior", "Δ accuracy"] < 0
    assert "prior" in tables.valid_tests_table(study).index
    assert "prior" in tables.beside_paper([study], ["accuracy"]).index


def test_a_changed_model_alone_is_fitted_again(tmp_path, monkeypatch):
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path))
    data, small = replace(datasets.load("sonar"), builtin=False), {"trials": 1, "splits": 2, "max_rows": 40}
    mute = OutputCodeClassifier(DummyClassifier())  # it gives no scores
    with parallel_config(backend="sequential"):
        plain, before = reproduce(data, **small), set(tmp_path.iterdir())
        joined = reproduce(data, extra_models={"mute": mute}, **small)
        new = sorted(path.name.rpartition("-")[0] for path in set(tmp_path.iterdir()) - before)
        assert np.isnan(joined.brier["mute"])
    assert new == ["oco-fits", "oco-search", "oco-sound"]
    pd.testing.assert_frame_equal(joined.sound.table().drop(columns="mute"), plain.sound.table())
    assert "mute" in one_split_tests(joined).loc["auc"].index


def test_the_notebooks_visible_cells_are_the_study_that_the_book_records(study, run_cells, monkeypatch):
    monkeypatch.setattr(resume, "run_tasks", lambda *_: pytest.fail("The notebook fitted something new."))
    names = run_cells("oco_pso", trials=1, folds=2, splits=2)
    pd.testing.assert_frame_equal(names["study"].seeds, study.seeds)
    one_fit = names["swarm"].decision_function(study.split.X_test)
    np.testing.assert_array_equal(one_fit, study.scores(PRINTED))


def test_each_verdict_on_the_papers_test_gives_a_valid_tests_result(study):
    rows = as_table(dataset_claims(study)).query("subject == 'test' and method == @TREE")
    notes = rows.loc[rows["claim"].str.endswith("in accuracy"), "note"]
    right = [study.fits.loc[model, "predictions"] == study.split.y_test for model in (PRINTED, TREE)]
    pvalue = mcnemar(np.bincount(2 * right[0] + right[1], minlength=4).reshape(2, 2)).pvalue
    assert [f"p = {pvalue:.2g} on this split" in note for note in notes] == [True] * 3


def test_every_published_cell_is_judged_once_by_the_method_as_printed(study):
    ledger = as_table(dataset_claims(study))
    assert ledger["id"].is_unique
    primary = ledger[ledger["primary"]]
    assert primary["source"].value_counts().to_dict() == {
        **{"Table 5": 15, "Table 7": 1, "Table 8": 2, "Table 11": 27, "Table 14": 10},
        **{"Section 5.9.2": 1, "Section 5.2": 2, "Section 5.8": 1, "Section 6.5": 1},
    }
    assert set(primary.query("method == 'SVC' and subject == 'baseline'")["verdict"]) == {"reproduced"}
    count = ledger[ledger["reading"] == LITERAL].query("source == 'Section 5.2'").iloc[0]
    over_seeds = study.seeds.query("model == @PRINTED")["support_vectors"]
    assert (count["published"], count["measured"]) == (66, over_seeds.median())


def test_a_changed_experiment_tests_nothing_and_a_readers_table_has_no_claims(study):
    def on(**changes):
        return replace(study, split=replace(study.split, data=replace(study.data, **changes)))

    other_rows = replace(study, split=replace(study.split, test=study.split.test[::-1] + 1))
    other_settings = replace(study, settings={**study.settings, "SVC": {"C": 1.0}})
    for changed in (on(subsampled=True), other_rows, other_settings):
        assert {claim.verdict for claim in headline_claims(changed)} == {"not tested"}
    namesake = on(builtin=False)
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


def rigged_claims(study, good_under):
    """Judge a swarm that is perfect under the readings that `good_under` picks, and hopeless otherwise."""
    scores, costs = ["accuracy", "f1", "mcc", "auc"], ["support_vectors", "equality_violation", "duality_gap"]

    def rigged(table):
        table, swarm = table.copy(), table["model"] == PRINTED
        good = swarm & table.get("reading", table["model"]).map(good_under)
        table[scores], table["distance"] = 0.5, 1.0
        table.loc[swarm, scores], table.loc[swarm, [*costs, "distance"]] = 0.0, 1000
        table.loc[good, scores], table.loc[good, [*costs, "distance"]] = 0.9, 0
        table[["accuracy", "mcc"]] = table[["accuracy", "mcc"]].add(
            swarm * np.where(good, 1e-4, 0.1) * (table.get("seed", 0) % 2), axis=0
        )
        return table

    readings = study.readings | {name: rigged(study.readings[name]) for name in ("seeds", "splits", "rivals")}
    fits = [
        (PRINTED, name, rows, rows ** (2.05 if good_under(name) else 2.2), 0.9)
        for name in readings["seeds"]["reading"].unique()
        for rows in (10, 100)
    ] + [("SMO", "", rows, rows**2, 0.9) for rows in (10, 100)]
    grown = pd.DataFrame(fits, columns=["model", "reading", "rows", "work", "accuracy"])
    study = replace(study, seeds=rigged(study.seeds), tuned=rigged(study.tuned))
    vars(study)["readings"] = readings
    return as_table(abstract_claims([study], grown) + dataset_claims(study))


@pytest.mark.parametrize(
    ("good_under", "verdict"),
    [
        (lambda _: True, "reproduced"),
        (lambda _: False, "not reproduced"),
        (lambda r: "hinge" in r, "depends on reading"),
    ],
)
def test_each_statement_can_hold_or_fail_or_depend_on_the_reading(study, good_under, verdict):
    ledger = rigged_claims(study, good_under).query("primary and method == @PRINTED")
    statements = ledger[ledger["claim"].str.startswith("OCO-PSO")]
    assert statements["verdict"].tolist() == [verdict] * 14
    assert statements["headline"].sum() == (0 if verdict == "depends on reading" else 5)


def test_the_literal_reading_is_the_printed_swarm_and_its_test_is_the_papers(study):
    literal = versions(study)[0]
    shown = [PRINTED, "PSO"], ["accuracy", "mcc", "auc", "support_vectors", "equality_violation"]
    np.testing.assert_allclose(literal.medians.loc[shown], study.medians.loc[shown])
    assert literal.brier == pytest.approx(study.brier[PRINTED])
    ours, columns = literal.replicate_tests["seeds"].query("seed == 42"), ["difference", "cohens_d", "p_holm"]
    np.testing.assert_allclose(ours[columns], one_split_tests(study).loc[ours.index, columns], atol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_shared_fit_gives_the_model_with_the_mean_bias(study):
    split, settings = study.split, {"variant": "printed", "max_iter": 35, "random_state": 0}
    shared = fit_both_biases(OCOPSOClassifier(**settings), split)["mean"]
    own = OCOPSOClassifier(**settings, bias="mean").fit(split.X_train, split.y_train)
    np.testing.assert_allclose(shared["scores"], own.decision_function(split.X_test), atol=1e-9)


def test_the_headline_figure_has_a_dot_for_each_reading(study):
    ledger = as_table(dataset_claims(study))
    figure, caption = headline.across_readings(ledger)
    assert [len(axes.collections[0].get_offsets()) for axes in figure.axes] == [4] * 4
    assert "4 ways" in caption
    assert headline.across_readings(ledger[ledger["reading"] == ""]) is None
    plt.close(figure)


def test_the_first_pages_leads_are_the_swarms_accuracy_less_svcs(study):
    ledger = as_table(dataset_claims(study))
    leads, accuracy = headline.leads(ledger).loc["Ionosphere"], study.medians["accuracy"]
    assert list(leads.index[:2]) == ["paper", LITERAL]
    assert list(leads[:2]) == pytest.approx([95.7 - 94.3, 100 * (accuracy[PRINTED] - accuracy["SVC"])])
    assert headline.leads(ledger.assign(verdict="not tested")).empty


@pytest.mark.book
def test_the_notebook_runs_on_a_readers_file(tmp_path, monkeypatch, one_core):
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


@pytest.mark.parametrize(
    ("verdict", "said"),
    [
        ("not reproduced", "were not consistently smaller or more"),
        ("reproduced", "could be consistently smaller"),
    ],
)
def test_the_finding_follows_the_verdicts_and_keeps_the_case_for_the_paper(study, monkeypatch, verdict, said):
    found = []
    monkeypatch.setattr(results_page.page, "finding", lambda _, text: found.append(text))
    record = pd.DataFrame({"claim": [SPARSER, OUTPERFORMS], "primary": True, "verdict": verdict})
    results_page.answer(record, [study])
    matched = study.medians.loc[PRINTED, "accuracy"] > 0.957
    assert said in found[0]
    assert f"published accuracy on {1 if matched else 'none'} of 1" in found[0]
    assert len(found[0].split()) <= 45


def test_the_count_of_significant_leads_covers_many_splits_too(study, monkeypatch):
    said = []
    monkeypatch.setattr(results_page.page, "say", said.append)
    results_page.significance([study])
    n_significant = one_split_tests(study).drop("prior", level="model")["significant"].sum()
    assert f"calls {n_significant} of 16" in said[0]
    assert "of 4 comparisons, and less accurate in" in said[0]
