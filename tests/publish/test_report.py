from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_notebook

from svmlab import datasets
from svmlab.publish.report import compare_file

AWKWARD = ["<b>x</b>", "$a$", "=1+1", "[link](page) *z* `c`"]


@pytest.fixture
def table(tmp_path):
    iris = datasets.load("iris").take(slice(50, None)).subsample(40)
    frame = iris.X.set_axis(AWKWARD, axis=1).mask(np.eye(40, 4, dtype=bool))
    frame["<i>kind</i>"] = iris.y.map({"versicolor": "<script>a</script>", "virginica": "b"})
    frame.to_csv(tmp_path / "scores.csv", index=False)
    return tmp_path / "scores.csv"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "kind"}, "nearest is '<i>kind</i>'"),
        ({"metric": "acuracy"}, "Did you mean 'accuracy'"),
        ({"header": -1}, "at least 0"),
        ({"splits": "5 by 2"}, "such as 5x2"),
        ({"splits": "1x4"}, "folds must be at least 2"),
        ({"drop": ["$b$"]}, "nearest is '.a.'"),
        ({"drop": ["<i>kind</i>"], "target": "<i>kind</i>"}, "cannot be dropped"),
        ({"imbalance": "smot"}, "Did you mean 'smote'"),
        ({"task": "regression"}, "needs a number"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(options, message, table, tmp_path):
    with pytest.raises(ValueError, match=message):
        compare_file(table, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_the_results_never_replace_the_table(table):
    with pytest.raises(ValueError, match="would overwrite"):
        compare_file(table, out=table.parent)


def test_if_the_last_file_cannot_be_written_the_old_report_stays_whole(table, tmp_path, monkeypatch):
    def run_notebook(notebook, parameters):
        Path(parameters["draft"], "scores.csv").write_text("new")
        return new_notebook()

    monkeypatch.setattr("svmlab.publish.report.run_notebook", run_notebook)
    (out := tmp_path / "out").mkdir()
    (out / "report.html").mkdir()
    (out / "scores.csv").write_text("old")
    with pytest.raises(OSError, match=r"report\.html"):
        compare_file(table, out=out)
    assert {path.name for path in out.iterdir()} == {"report.html", "scores.csv"}
    assert (out / "scores.csv").read_text() == "old"


@pytest.mark.book
def test_the_report_opens_with_the_answer_stands_alone_and_shows_names_as_text(table, tmp_path, one_core):
    out = tmp_path / "out"
    printed = compare_file(table, target="<i>kind</i>", metric="mcc", out=out)
    assert {path.name for path in out.iterdir()} - {"model.libsvm"} == {
        "predictions.csv",
        "report.html",
        "scores.csv",
        "model.joblib",
        "compare.ipynb",
    }
    means = pd.read_csv(out / "scores.csv").groupby("model", sort=False)["mcc"].mean()
    assert means.iloc[0] == pytest.approx(means.max())
    answer = f"{means.index[0]} scored best, with a mean MCC of {means.iloc[0]:.3f} over 10 splits."
    assert printed.startswith(answer)

    report = BeautifulSoup((out / "report.html").read_text(encoding="utf-8"), "html.parser")
    assert answer in report.p.text
    assert f"Gaps filled with the median: {', '.join(AWKWARD)}." in report.text
    assert "<script>a</script> (20)" in report.text
    assert not report.select("script, link, a, i")
    explained = "has no exact Shapley values" not in report.text
    assert [image["src"][:14] for image in report.select("[src]")] == ["data:image/png"] * (6 + explained)


@pytest.mark.book
def test_a_numeric_target_gets_regressors_and_the_flags_reach_them(table, tmp_path, one_core):
    out = tmp_path / "out"
    flags = {"metric": "rmse", "splits": "2x2", "models": "svr, ridge", "drop": ["$a$"], "seed": 3}
    printed = compare_file(table, target="=1+1", out=out, **flags)
    assert "Chose regression" in printed
    assert "Dropped, as asked: $a$." in printed
    predictions = pd.read_csv(out / "predictions.csv")
    assert predictions.groupby(["model", "repeat"])["fold"].max().to_dict() == {
        (model, repeat): 2 for model in ("SVR", "Ridge regression") for repeat in (1, 2)
    }
    # The third row has no target.
    assert set(predictions["row"]) == set(range(1, 41)) - {3}
    assert "The task is regression" in BeautifulSoup((out / "report.html").read_bytes(), "html.parser").text
