import numpy as np
import pandas as pd
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from svmlab.figures import page

AWKWARD = ["<b>x</b>", "$a$", "=1+1", "*a*_b_", "[a](b)", "`c` {doc}`d`", "\\(e\\)", "# f | g", "1. h &amp;"]


@pytest.fixture
def shown(monkeypatch):
    outputs = []
    monkeypatch.setattr(page, "display", lambda data, **_: outputs.append(data))
    return outputs


@pytest.mark.parametrize("name", AWKWARD)
def test_a_users_name_stays_text_in_prose(name):
    html = BeautifulSoup(MarkdownIt().render(page.text(name)), "html.parser")
    assert html.get_text().strip() == name
    assert {tag.name for tag in html.find_all()} <= {"p", "span"}
    assert all(piece.count("$") < 2 for piece in html.strings)


@pytest.mark.parametrize("name", AWKWARD)
def test_a_users_name_stays_text_in_a_table(shown, name):
    page.table(pd.DataFrame({name: [name]}, index=pd.Index([name], name=name)), "Caption.")
    html = BeautifulSoup(shown[-1]["text/html"], "html.parser")
    assert [cell.get_text() for cell in html.find_all(["th", "td"])] == [name] * 4
    assert not html.find("b")


def test_numbers_are_short_and_missing_ones_are_dashes(shown):
    frame = pd.DataFrame(
        {"n": [12345, 2], "gap": [1.234e-7, np.nan], "f1": [-0.12345, 1.0], "part": [0.5, None]}
    )
    page.table(frame, "Caption.", "Conclusion.", formats={"part": "{:.0%}"}, bold=frame[["n"]] > 2)
    html = BeautifulSoup(shown[1]["text/html"], "html.parser")
    cells = [cell.get_text() for cell in html.find_all("td")]
    assert cells == ["12,345", "1.2e−07", "−0.123", "50%", "2", "–", "1.000", "–"]
    assert [tag.get_text() for tag in html.find_all("b")] == ["12,345"]
    assert shown[2] == {"text/markdown": "Conclusion."}


def test_nested_headings_stand_over_their_columns(shown):
    columns = pd.MultiIndex.from_tuples([("a", "x"), ("a", "y"), ("b", "y")])
    page.table(pd.DataFrame([[1, 2, 3]], columns=columns), "Caption.", index=False)
    rows = BeautifulSoup(shown[-1]["text/html"], "html.parser").find_all("tr")
    grid = ["".join(cell.get_text() * int(cell.get("colspan", 1)) for cell in row) for row in rows]
    assert grid == ["aab", "xyy", "123"]


def test_jupyter_gets_no_sphinx_roles(shown):
    page.say("See {doc}`the race <race>` and {doc}`smo`.")
    assert shown == [{"text/markdown": "See the race and smo."}]


def test_an_unknown_profile_is_refused():
    with pytest.raises(ValueError, match="'quick' or 'full'"):
        page.start("fast")
