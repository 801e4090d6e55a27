from pathlib import Path

import numpy as np
import pandas as pd
import papermill
import pytest

NOTEBOOK = Path(__file__).parents[3] / "notebooks" / "wr_svm.ipynb"


@pytest.mark.book
def test_the_page_runs_on_a_readers_file_and_enters_no_claims(tmp_path, monkeypatch, one_core):
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path / "results"))
    rng = np.random.default_rng(0)
    grade = np.array(["<b>x</b>"] * 25 + ["$a$"] * 25 + ["<i>rare</i>"] * 3)
    table = pd.DataFrame({"grade": grade, "soil": rng.choice(["clay", "sand", None], 53)})
    table["rain"] = np.where(rng.random(53) < 0.1, np.nan, rng.normal(size=53) + 4 * (grade == "$a$"))
    table.to_csv(tmp_path / "sonar.csv", index=False)
    parameters = {"dataset": str(tmp_path / "sonar.csv"), "target": "grade", "repeats": 1}

    done = papermill.execute_notebook(NOTEBOOK, None, parameters, cwd=tmp_path, progress_bar=False)

    outputs = [output for cell in done.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.output_type == "stream"] == []
    shown = "".join(o.data.get("text/markdown", "") + o.data.get("text/html", "") for o in outputs)
    assert "On all 53 rows" in shown
    assert "fewer rows than there are folds" in shown
    assert "<b>x</b>" not in shown
    assert "<i>rare</i>" not in shown
    assert "The paper reports" not in shown
    assert not list(tmp_path.glob("results/claims-*"))
