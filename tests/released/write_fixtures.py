"""Store what a release stores, in a new folder that is named after its commit. Never rewrite a release's.

    PYTHONPATH=CHECKOUT_OF_THE_RELEASE python tests/released/write_fixtures.py tests/released/COMMIT

The script follows the newest release's interface.
"""

import gzip
import json
import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
from nbformat.v4 import new_code_cell, new_notebook
from plain import answers, fitted_attributes, plain
from scipy.sparse import csr_array
from sklearn.base import is_regressor
from sklearn.metrics.pairwise import laplacian_kernel

import svmlab
from svmlab.compare.entrants import chosen, every_model
from svmlab.compare.findings import compare_models
from svmlab.datasets import read_rows, read_table
from svmlab.harness import claims, store
from svmlab.preprocessing.pipeline import Preprocessor
from svmlab.solvers import OCOPSO, SMO, LinearPSO, Pegasos, SimulatedAnnealing


def estimators():
    svc, reduced = svmlab.SVC, svmlab.ReducedSetClassifier
    search = {"Cs": [1.0, 10.0], "gammas": [0.1, 1.0], "cv": 3}
    return {
        "SVC": svc(C=3),
        "SVC linear": svc(kernel="linear", class_weight="balanced"),
        "SVC one-vs-all": svc(kernel="poly", degree=2, coef0=1.0, multiclass="ovr"),
        "SVC raw values": svc(decision_function_shape="ovo", warm_start=True),
        "SVC precomputed": svc(kernel="precomputed"),
        "SVC with SMO": svc(solver=SMO(tol=1e-5, record_every=20)),
        "SVC with Pegasos": svc(solver=Pegasos(random_state=0, records=3)),
        "SVC with OCOPSO": svc(solver=OCOPSO(max_iter=5, random_state=0)),
        "SVC weighted": svc(gamma=0.3),
        "SVCCV": svmlab.SVCCV(**search),
        "OCO-PSO printed": svmlab.OCOPSOClassifier(variant="printed", max_iter=5, random_state=0),
        "OCO-PSO refined": svmlab.OCOPSOClassifier(random_state=0),
        "WR-SVM": svmlab.WRSVMClassifier(),
        "WR-SVM linear": svmlab.WRSVMClassifier(kernel="linear", center="exact", rule="strict"),
        "F-SVM": svmlab.FSVMClassifier(),
        "F-SVM rbf": svmlab.FSVMClassifier(kernel="rbf", n_components=5),
        "RadiusMarginSVC": svmlab.RadiusMarginSVC(),
        "RadiusMarginSVC linear": svmlab.RadiusMarginSVC(feature_weights=True, kernel="linear"),
        "reduced SVC": reduced(svc(), 6),
        "reduced within budget": reduced(svc(), 100),
        "reduced SVCCV": reduced(svmlab.SVCCV(**search), 6),
        "reduced WR-SVM": reduced(svmlab.WRSVMClassifier(), 6),
        "reduced F-SVM": reduced(svmlab.FSVMClassifier(kernel="rbf", n_components=5), 6),
        "reduced RadiusMarginSVC": reduced(svmlab.RadiusMarginSVC(feature_weights=True), 6),
        "SVDD": svmlab.SVDD(0.2),
        "SVDD linear": svmlab.SVDD(0.2, "linear"),
        "SVC DAG": svc(multiclass="dag"),
        "SVC joint": svc(multiclass="crammer_singer", probability=True, random_state=0),
        "SVC probabilities": svc(probability=True, random_state=0),
        "SVC sparse": svc(),
        "SVC function": svc(kernel=laplacian_kernel),
        "SVC with annealing": svc(solver=SimulatedAnnealing(random_state=0)),
        "SVC with linear PSO": svc(solver=LinearPSO(max_iter=5, random_state=0)),
        "NuSVC": svmlab.NuSVC(probability=True, random_state=0),
        "OneClassSVM": svmlab.OneClassSVM(nu=0.2),
        "SVR": svmlab.SVR(),
        "SVR linear sparse": svmlab.SVR(kernel="linear"),
        "NuSVR": svmlab.NuSVR(),
        "SVRCV": svmlab.SVRCV(**search),
        "R-SVM+": svmlab.RSVMPlusClassifier(),
        "weighted balls": svmlab.WeightedBallClassifier(),
        **{method: svmlab.MetricSVC(method=method) for method in ("svml", "msvm", "logdet")},
    }


def described(model, fit, rows):
    return {
        "pickle": pickle.dumps(model, protocol=4),
        "fit": fit,
        "rows": rows,
        "parameters": plain(model),
        "attributes": fitted_attributes(model),
        "answers": answers(model, rows),
    }


def write_models(folder):
    cases = {}
    for n_classes in (2, 3):
        rng = np.random.default_rng(n_classes)
        codes = np.arange(30) % n_classes
        X, new = rng.normal(size=(30, 3)) + 1.5 * np.eye(3)[codes], 1.5 * rng.normal(size=(12, 3))
        for name, model in estimators().items():
            y = X[:, 0] + codes if is_regressor(model) else np.array(["b", "c", "a"])[codes]
            fit = (X @ X.T if "precomputed" in name else csr_array(X) if "sparse" in name else X, y)
            fit += (np.arange(30) % 5 / 2,) if name == "SVC weighted" else ()
            rows = new @ X.T if "precomputed" in name else new
            cases[f"{name}, {n_classes} classes"] = described(model.fit(*fit), fit, rows)
    with tempfile.TemporaryDirectory() as scratch:
        svmlab.write_libsvm_model(svmlab.SVC().fit(X, codes), path := Path(scratch, "model"))
        cases["read from a LIBSVM file"] = described(svmlab.read_libsvm_model(path), None, new)
    cases["unfitted"] = {name: pickle.dumps(model, protocol=4) for name, model in estimators().items()}
    (folder / "models.pickle.gz").write_bytes(gzip.compress(pickle.dumps(cases, protocol=4), mtime=0))


def write_reports(folder):
    """Keep what `svmlab compare` saves for a table with text, gaps, a rare class and a repeated column."""
    rng = np.random.default_rng(0)
    crop = np.repeat(["wheat", "rye"], [52, 8])
    table = pd.DataFrame(
        {
            "rain": (rng.normal(size=60) + 3 * (crop == "rye")).round(2),
            "sun": rng.normal(size=60).round(2),
            "soil": rng.choice(["clay", "loam", "sand"], 60),
            "region": rng.choice(list("ABCDEFGHIJKL"), 60),
            "crop": crop,
        }
    )
    table["rain again"] = 2 * table["rain"]
    table["harvest"] = (100 + 20 * table["rain"] + 5 * rng.normal(size=60)).round(1)
    table.loc[::5, "sun"] = np.nan
    for target, task, model in [("crop", "classification", "SVC"), ("harvest", "regression", "SVR")]:
        (report := folder / task).mkdir()
        table.to_csv(path := report / "table.csv", index=False)
        data = read_table(path, target, task=task)
        findings = compare_models(data, chosen(every_model(task=task), model), splits=2, folds=2)
        findings.save(report)
        found = {
            name: values.tolist() for name, values in answers(findings.pipeline, read_rows(path)).items()
        }
        (report / "model_answers.json").write_text(json.dumps(found) + "\n")
    steps = Preprocessor().fit(X := table.drop(columns="crop"), crop)
    (folder / "preprocessor.pickle").write_bytes(pickle.dumps((steps, X, steps.transform(X), steps.log())))


def write_results(folder):
    os.environ[store.FOLDER_VARIABLE] = str(folder)
    store.cached(
        "run", {"seed": 0}, lambda: {"scores": pd.DataFrame({"model": ["SVC"], "accuracy": [0.875]})}
    )
    recorded = claims.read(Path(svmlab.__file__).parents[1] / "book" / "recorded" / "claims.csv")
    claims.write(recorded.groupby("verdict").head(2), folder / "claims.csv")


def write_runs(folder):
    """Keep what `svmlab run` writes for two seeds of a page with a table and a figure."""
    code = """
import matplotlib.pyplot as plt, pandas as pd
from svmlab.figures import page
page.table(pd.DataFrame({"Accuracy": [0.5 + seed / 4, 0.875]}, ["SVC", "Tree"]), "Scores.", fold="All")
page.figure(plt.figure(figsize=(0.1, 0.1)), "Nothing.")
"""
    cells = [new_code_cell("seed = 0", metadata={"tags": ["parameters"]}), new_code_cell(code)]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "page.ipynb")
        nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": kernel}), path)
        for seed in "01":
            out = folder.resolve() / "sweep" / f"{seed}.ipynb"
            command = [sys.executable, "-m", "svmlab", "run", path.name, "-p", "seed", seed, "--out", out]
            subprocess.run(command, cwd=scratch, check=True)


if __name__ == "__main__":
    for write in (write_models, write_reports, write_results, write_runs):
        write(Path(sys.argv[1]))
