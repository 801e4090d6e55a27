"""Write this folder's fixtures with the released commit, 673cede. Never rewrite them with later code.

PYTHONPATH=CHECKOUT_OF_673cede python tests/released/write_fixtures.py
"""

import ast
import gzip
import inspect
import json
import pickle
import pkgutil
import re
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from plain import answers, fitted_attributes, parameters, plain
from svmlab.experiments.compare import compare_models
from svmlab.experiments.models import Model

import svmlab
from svmlab.datasets import read_rows, read_table
from svmlab.solvers import OCOPSO, SMO, Pegasos

HERE, CHECKOUT = Path(__file__).parent, Path(svmlab.__file__).parents[1]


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
    }


def write_models():
    cases = {}
    for n_classes in (2, 3):
        rng = np.random.default_rng(n_classes)
        codes = np.arange(30) % n_classes
        X, new = rng.normal(size=(30, 3)) + 1.5 * np.eye(3)[codes], 1.5 * rng.normal(size=(12, 3))
        for name, model in estimators().items():
            fit = (X, np.array(["b", "c", "a"])[codes])
            fit = (X @ X.T, fit[1]) if "precomputed" in name else fit
            fit += (np.arange(30) % 5 / 2,) if "weighted" in name else ()
            rows = new @ X.T if "precomputed" in name else new
            model.fit(*fit)
            cases[f"{name}, {n_classes} classes"] = {
                "pickle": pickle.dumps(model, protocol=4),
                "fit": fit,
                "rows": rows,
                "parameters": plain(model),
                "attributes": fitted_attributes(model),
                "answers": answers(model, rows),
            }
    cases["unfitted"] = {name: pickle.dumps(model, protocol=4) for name, model in estimators().items()}
    (HERE / "models.pickle.gz").write_bytes(gzip.compress(pickle.dumps(cases, protocol=4), mtime=0))


def write_pipeline():
    """Keep the model.joblib of `svmlab compare`, for a table with text, gaps and a rare class."""
    rng = np.random.default_rng(0)
    crop = np.repeat(["wheat", "rye", "oats"], [28, 26, 6])
    table = pd.DataFrame(
        {
            "rain": (rng.normal(size=60) + 2 * (crop == "rye")).round(2),
            "sun": (rng.normal(size=60) + 2 * (crop == "oats")).round(2),
            "soil": rng.choice(["clay", "loam", "sand"], 60),
            "crop": crop,
        }
    )
    table.loc[::5, "sun"] = table.loc[::20, "rain"] = np.nan
    table.to_csv(HERE / "table.csv", index=False)
    data = read_table(HERE / "table.csv", "crop")
    findings = compare_models(data, [Model("SVC", svmlab.SVC())], splits=2)
    with tempfile.TemporaryDirectory() as folder:
        findings.save(folder)
        shutil.copy(Path(folder, "model.joblib"), HERE)
    found = answers(findings.pipeline, read_rows(HERE / "table.csv"))
    (HERE / "model_answers.json").write_text(json.dumps({k: v.tolist() for k, v in found.items()}) + "\n")


def documented_names():
    for page in CHECKOUT.glob("book/api*.md"):
        for kind, name in re.findall(r"\.\. auto(\w+):: (\S+)", page.read_text()):
            yield name
            if kind == "module":
                members = vars(module := pkgutil.resolve_name(name))
                own = [key for key, value in members.items() if getattr(value, "__module__", "") == name]
                yield from (f"{name}.{key}" for key in getattr(module, "__all__", own) if key[0] != "_")


def notebook_names():
    for notebook in CHECKOUT.glob("notebooks/*.ipynb"):
        cells = json.loads(notebook.read_text())["cells"]
        code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
        nodes = list(ast.walk(ast.parse(re.sub(r"(?m)^[%!].*", "", code))))
        imported = {}
        for node in nodes:
            if isinstance(node, ast.Import | ast.ImportFrom):
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                imported |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
        imported = {alias: name for alias, name in imported.items() if name.startswith("svmlab")}
        yield from imported.values()
        for node in nodes:
            if isinstance(node, ast.Attribute):
                owner, _, attribute = ast.unparse(node).rpartition(".")
                first, dot, rest = owner.partition(".")
                if first not in imported or not re.fullmatch(r"[\w.]+", owner):
                    continue
                if inspect.ismodule(pkgutil.resolve_name(path := imported[first] + dot + rest)):
                    yield f"{path}.{attribute}"


def is_ours(value):
    return callable(value) and getattr(value, "__module__", "").startswith("svmlab")


def write_names():
    names = {name: pkgutil.resolve_name(name) for name in {*documented_names(), *notebook_names()}}
    for name, value in list(names.items()):
        for owner in filter(is_ours, getattr(value, "__mro__", ())):
            public = (key for key in vars(owner) if key[0] != "_" and not key.endswith("_request"))
            members = {f"{name}.{key}": getattr(value, key) for key in public}
            names |= {key: m for key, m in members.items() if is_ours(m) or isinstance(m, property)}
    lines = (
        f"{name}({', '.join(parameters(value))})" if is_ours(value) else name
        for name, value in sorted(names.items())
    )
    (HERE / "names.txt").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    write_names()
    write_models()
    write_pipeline()
