import os

import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from svmlab import datasets
from svmlab.harness.resume import _key, run_stored

CELL = """
import os, pandas as pd
def score(data, model):
    if data.name == os.getenv("BROKEN"):
        raise ValueError("no luck")
    value = sum(OFFSET for _ in [0]) + len(data.classes) * model.n_neighbors
    return pd.DataFrame({"value": [value], "run": os.getenv("RUN")})
"""


class Mine(KNeighborsClassifier):
    pass


@pytest.fixture
def run(tmp_path, monkeypatch, one_core):
    """Run a study as a new kernel would, and mark the rows that it computes."""
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path))

    def study(mark, models, cell=CELL, offset=0):
        monkeypatch.setenv("RUN", mark)
        notebook = {"__name__": "__main__", "OFFSET": offset}
        exec(compile(cell, f"cell-{mark}", "exec"), notebook)
        tables = [datasets.load("iris"), datasets.load("zoo")]
        tasks = {(data.name, name): (data, model) for data in tables for name, model in models.items()}
        return run_stored("trial", notebook["score"], tasks, by=["dataset", "model"])

    return study


def test_a_study_resumes_after_a_failure_and_reruns_only_a_readers_class(run, monkeypatch):
    models = {"ours": KNeighborsClassifier(1), "mine": Mine(2)}
    monkeypatch.setenv("BROKEN", "zoo")
    with pytest.raises(ValueError, match=r"no luck\nThis was the task \('zoo', 'ours'\) of trial"):
        run("a", models)
    monkeypatch.delenv("BROKEN")
    assert run("b", models).to_dict("list") == {
        "dataset": ["iris", "iris", "zoo", "zoo"],
        "model": ["ours", "mine"] * 2,
        "value": [3, 6, 7, 14],
        "run": ["a", "b", "b", "b"],
    }


def test_a_changed_model_cell_or_global_value_reruns(run):
    one = {"one": KNeighborsClassifier(1)}
    run("a", one | {"two": KNeighborsClassifier(2)})
    assert list(run("b", one | {"two": KNeighborsClassifier(3)})["run"]) == ["a", "b"] * 2
    assert list(run("c", one, offset=10)["value"]) == [13, 17]
    assert list(run("d", one, CELL.replace(" * ", " - "))["value"]) == [2, 6]
    assert list(run("e", one, "# A comment moves the lines.\n" + CELL)["run"]) == ["a", "a"]


@pytest.mark.usefixtures("run")
def test_several_tables_are_joined_each_by_itself():
    def two_tables(n):
        return {"rows": pd.DataFrame({"n": range(n)}), "process": pd.DataFrame({"id": [os.getpid()]})}

    tables = run_stored("trial", two_tables, {"short": (1,), "long": (2,)}, by=["kind"])
    assert tables["rows"].to_dict("list") == {"kind": ["short", "long", "long"], "n": [0, 0, 1]}
    assert len(tables["process"]) == 2


def test_columns_that_pandas_hashes_alike_have_different_keys():
    numbers = pd.Series([1, 2])
    kinds = ["int64", "category", pd.CategoricalDtype([2, 1]), pd.CategoricalDtype([1, 2], ordered=True)]
    columns = [*map(numbers.astype, kinds), pd.Series([1, "2"]), pd.Series(["1", 2])]
    assert len({_key(len, (column,))["task"] for column in columns}) == len(columns)
