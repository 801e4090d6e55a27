"""What each release stored opens whole: models answer as they did, and can be cloned and refitted."""

import gzip
import json
import pickle
import re
import subprocess
import sys
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import issparse
from sklearn.base import clone

from svmlab.compare.saved import predict_file
from svmlab.datasets import read_rows, read_table
from svmlab.harness import claims, store
from svmlab.publish import export, gather
from tests.released.plain import answers, fitted_attributes, plain

HERE = Path(__file__).parent
MODELS = {path.parent.name: pickle.loads(gzip.decompress(path.read_bytes())) for path in HERE.glob("*/*.gz")}
UNFITTED = {release: cases.pop("unfitted") for release, cases in MODELS.items()}
CASES = [(release, name) for release in sorted(MODELS) for name in MODELS[release]]
REPORTS = {"673cede": "crop", "c65487b/classification": "crop", "c65487b/regression": "harvest"}

pytestmark = [
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning"),
    pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning"),
]
needs_pandas_3 = pytest.mark.skipif(pd.__version__ < "3", reason="it holds string columns of pandas 3")


def assert_holds(found, released, where="", atol=1e-9):
    """Assert that `found` has all that `released` has. It may have more keys."""
    if isinstance(released, dict):
        for key, value in released.items():
            assert key in found, f"{where}.{key}"
            assert_holds(found[key], value, f"{where}.{key}", atol)
    elif isinstance(released, list):
        assert len(found) == len(released), where
        for position, pair in enumerate(zip(found, released, strict=True)):
            assert_holds(*pair, f"{where}[{position}]", atol)
    elif issparse(released):
        assert_holds(found.toarray(), released.toarray(), where, atol)
    elif np.asarray(released).dtype.kind == "f":
        assert np.shape(found) == np.shape(released), where
        assert_allclose(found, released, atol=atol, err_msg=where)
    else:
        assert_array_equal(found, released, err_msg=where, strict=True)


def without_gradients(attributes):
    if "solutions_" not in attributes:
        return attributes
    return attributes | {
        "solutions_": [solution | {"gradient": None} for solution in attributes["solutions_"]]
    }


@pytest.mark.parametrize(("release", "name"), CASES)
def test_a_released_model_is_whole(release, name):
    case = MODELS[release][name]
    loaded = pickle.loads(case["pickle"])
    saved_again = pickle.loads(pickle.dumps(loaded))
    for model, attributes in [
        # Only the first release stored gradients.
        (loaded, case["attributes"] if release == "673cede" else without_gradients(case["attributes"])),
        (saved_again, without_gradients(case["attributes"])),
    ]:
        assert_holds(answers(model, case["rows"]), case["answers"])
        assert_holds(fitted_attributes(model), attributes)
        assert type(model).__name__ in repr(model)
        assert_holds(plain(model), case["parameters"])


@pytest.mark.parametrize(("release", "name"), [case for case in CASES if "LIBSVM file" not in case[1]])
def test_a_released_model_is_cloned_and_refitted(release, name):
    case = MODELS[release][name]
    loaded = pickle.loads(case["pickle"])
    unfitted = pickle.loads(UNFITTED[release][name.partition(",")[0]])
    if getattr(loaded, "warm_start", False):
        # It stays at its own solution, which a cold fit matches only to within the tolerance.
        assert_holds(answers(loaded.fit(*case["fit"]), case["rows"]), case["answers"], atol=1e-6)
        loaded.set_params(warm_start=False)
    first, *others = (answers(m.fit(*case["fit"]), case["rows"]) for m in (clone(loaded), unfitted, loaded))
    for other in others:
        assert_holds(other, first)
    if name == "F-SVM, 3 classes":
        # Its optimum is so flat that the released scores are 0.13 from it, so compare what `tol` bounds.
        assert loaded.objective_ == pytest.approx(case["attributes"]["objective_"], rel=loaded.tol)
        assert_holds(first, {"predict": case["answers"]["predict"]})
    elif name.startswith("reduced"):
        # Rounding can settle a near tie for another vector, so compare how well the vectors serve.
        assert loaded.approximation_error_ <= 1.1 * case["attributes"]["approximation_error_"] + 1e-6
    # A swarm that is cut short ends where the processor's rounding takes it.
    elif not re.search("printed|with .*PSO|annealing", name):
        method = "decision_function" if "decision_function" in first else "predict"
        assert_holds(first[method], case["answers"][method], atol=0.05)


@needs_pandas_3
@pytest.mark.parametrize("report", REPORTS)
def test_the_pipeline_that_compare_saved_predicts_and_is_refitted(report):
    folder = HERE / report
    pipeline, rows = joblib.load(folder / "model.joblib"), read_rows(folder / "table.csv")
    released = json.loads((folder / "model_answers.json").read_text(encoding="utf-8"))
    assert_holds({name: values.tolist() for name, values in answers(pipeline, rows).items()}, released)
    assert_holds(predict_file(folder, folder / "table.csv")["prediction"].tolist(), released["predict"])
    task = "regression" if "regression" in report else "classification"
    data = read_table(folder / "table.csv", REPORTS[report], task=task)
    for model in (clone(pipeline), pipeline):
        assert model.fit(data.X, data.y).score(rows, released["predict"]) > 0.9


@needs_pandas_3
def test_a_preprocessor_transforms_as_it_did_and_again_after_a_refit():
    steps, X, transformed, log = pickle.loads((HERE / "c65487b" / "preprocessor.pickle").read_bytes())
    assert steps.log() == log
    y = pd.read_csv(HERE / "c65487b" / "classification" / "table.csv")["crop"]
    for fitted in (steps, clone(steps).fit(X, y)):
        assert_allclose(fitted.transform(X), transformed, atol=1e-9)


def test_results_and_claims_are_read():
    (result,) = HERE.glob("c65487b/run-*")
    assert store.read(result)["scores"].to_dict("list") == {"model": ["SVC"], "accuracy": [0.875]}
    path = HERE / "c65487b" / "claims.csv"
    written = pd.read_csv(path).drop(columns="format_version")
    for name, column in claims.read(path)[written.columns].items():
        given = written[name].notna()
        assert column[given].astype(written[name].dtype).tolist() == written[name][given].tolist()


@pytest.mark.parametrize("release", MODELS)
def test_a_folder_of_runs_is_gathered_and_exported(release, tmp_path):
    means, _ = gather.average([HERE / release / "sweep"], "scores", "seed")
    assert means.set_index("row")["mean"].to_dict() == {"SVC": 0.625, "Tree": 0.875}
    export.export(HERE / release / "sweep" / "1.ipynb", tmp_path)
    assert pd.read_csv(tmp_path / "table-scores.csv")["Accuracy"].tolist() == [0.75, 0.875]
    # The first release kept its figures only as pictures.
    assert (tmp_path / "figure-nothing.svg").exists() == (release != "673cede")


def test_a_moved_class_is_found_before_svmlab_is_imported():
    code = "import pickle; print(pickle.loads(b'csvmlab.experiments.encoding\\nTableEncoder\\n.').__module__)"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b"svmlab.preprocessing.encoding"
