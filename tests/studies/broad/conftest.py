import nbformat
import pytest

from svmlab.figures import page
from svmlab.publish.sources import list_notebooks, own_sources


@pytest.fixture
def run_cells(tmp_path, monkeypatch, one_core):
    """Run a notebook's code here, up to the first cell that holds `until`."""
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path))

    def run(name, until=None, **parameters):
        names = {"__name__": "__main__"}
        for cell in nbformat.read(list_notebooks(own_sources())[name], 4).cells:
            if cell.cell_type == "code":
                if until and until in cell.source:
                    break
                exec(cell.source, names)
                names |= parameters if "parameters" in cell.metadata.get("tags", []) else {}
        return names

    return run


@pytest.fixture
def said(monkeypatch):
    """The answer and the finding that a page gives."""
    kept = {}
    monkeypatch.setattr(page, "answer", lambda text: kept.update(answer=text))
    monkeypatch.setattr(page, "finding", lambda topic, text: kept.update(finding=text))
    return kept
