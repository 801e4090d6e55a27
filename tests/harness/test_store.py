import json
import time
from dataclasses import dataclass, make_dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from svmlab.harness import machine, store


@pytest.fixture(autouse=True)
def results(tmp_path, monkeypatch):
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path / "results"))
    monkeypatch.delenv("SVMLAB_DIABETES", raising=False)
    return tmp_path / "results"


def tables():
    scores = pd.DataFrame({"score": [1 / 3, np.nan], "label": ["NA", "007"]}, index=["a", "b"])
    return {"scores/all": scores}


def never():
    raise AssertionError("computed again")


def test_a_result_is_reused_exactly():
    store.cached("run", {"seed": 1, "C": (1, 2)}, tables)
    again = store.cached("run", {"C": [1, 2], "seed": np.int64(1)}, never)
    pd.testing.assert_frame_equal(again["scores/all"], tables()["scores/all"], check_exact=True)


def test_the_manifest_says_what_made_the_result(results):
    @dataclass
    class Budget:
        seeds: tuple = (4, 5)

    store.cached("run", {"budget": Budget()}, tables, datasets=["glass"])
    (path,) = results.glob("*/manifest.json")
    manifest = json.loads(path.read_text())
    assert manifest["format_version"] == 1
    assert manifest["datasets"] == ["glass"]
    assert manifest["parameters"] == {"budget": {"seeds": [4, 5]}}
    assert manifest["versions"]["numpy"] == np.__version__


def test_everything_that_a_result_depends_on_changes_its_key(tmp_path, monkeypatch):
    mine, diabetes = tmp_path / "mine.csv", tmp_path / "diabetes.csv"
    mine.write_text("1")
    keys = [store.key("other", {"dataset": mine}), store.key("run", {})]
    for change in (
        lambda: None,
        lambda: mine.write_text("2"),
        lambda: (diabetes.write_text("1"), monkeypatch.setenv("SVMLAB_DIABETES", str(diabetes))),
        lambda: diabetes.write_text("2"),
        lambda: monkeypatch.setattr(store, "source_hash", lambda: "edited"),
        lambda: monkeypatch.setattr(store, "versions", lambda: {"numpy": "9"}),
        lambda: monkeypatch.setattr(machine, "processor", lambda: "another"),
        lambda: monkeypatch.setenv("NUMBA_CPU_FEATURES", "+sse2"),
        lambda: monkeypatch.setenv("SVMLAB_SCHEDULER", "tcp://127.0.0.1:8786"),
    ):
        change()
        keys.append(store.key("run", {"dataset": mine}))
    assert len(set(keys)) == len(keys)


def test_the_source_hash_follows_code_and_data_but_not_caches(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_PACKAGE", tmp_path)
    (tmp_path / "__pycache__").mkdir()
    hashes = []
    for name in ("a.py", "__pycache__/a.nbi", "data.csv"):
        (tmp_path / name).write_text("1")
        hashes.append(store.source_hash.__wrapped__())
    assert hashes[0] == hashes[1] != hashes[2]


def test_an_interrupted_write_leaves_nothing(results):
    class Interrupted(pd.DataFrame):
        def to_parquet(self, path):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.cached("run", {}, lambda: {**tables(), "second": Interrupted()})
    assert list(results.iterdir()) == []


def test_two_writers_of_one_result_both_succeed(results):
    assert store.cached("run", {}, lambda: store.cached("run", {}, tables)).keys() == tables().keys()
    assert len(list(results.iterdir())) == 1


def test_a_parameter_that_cannot_be_tracked_is_refused_before_computing():
    with pytest.raises(TypeError, match="function cannot be a parameter"):
        store.cached("run", {"solver": never}, never)


@pytest.mark.parametrize(("text", "cause"), [('{"format_version": 2}', "format version 2"), ("{", "Delete")])
def test_an_unreadable_result_names_the_cause(results, text, cause):
    store.cached("run", {}, tables)
    next(results.glob("*/manifest.json")).write_text(text)
    with pytest.raises(ValueError, match=cause):
        store.cached("run", {}, never)


def test_values_that_look_alike_in_json_have_different_keys():
    first, second, outer = (make_dataclass(name, ["x"]) for name in ("First", "Second", "Outer"))
    values = [first(1), second(1), {"x": 1}, outer(first(1)), outer(second(1)), {1: 0}, {"1": 0}]
    values += [np.ones(1, np.float32), np.ones(1)]
    assert len({store.key("run", {"value": value}) for value in values}) == len(values)


def test_a_file_inside_a_list_is_followed(tmp_path):
    keys = set()
    for content in "12":
        (tmp_path / "mine.csv").write_text(content)
        keys.add(store.key("run", {"sets": ["iris", str(tmp_path / "mine.csv")]}))
    assert len(keys) == 2


def test_a_version_1_result_opens():
    (path,) = (Path(__file__).parent / "version1").glob("run-*")
    pd.testing.assert_frame_equal(
        store.read(path)["scores"], tables()["scores/all"], check_dtype=False, check_index_type=False
    )


def test_a_page_is_charged_for_the_results_that_it_reused(tmp_path, monkeypatch):
    monkeypatch.setenv(store.FOLDER_VARIABLE, str(tmp_path))

    def use(page, name, spent=0):
        monkeypatch.setenv(store.PAGE_VARIABLE, page)
        store.cached(name, {}, lambda: {"table": pd.DataFrame({"x": [1]})}, spent=spent)

    use("dataset", "fits", 600)
    use("summary", "fits")
    use("summary", "extra", 30)
    use("summary", "extra")
    later = time.time() + 60
    assert store.seconds_saved("summary", started=0) == 0
    assert 630 <= store.seconds_saved("summary", later) < 1200
    assert 30 <= store.seconds_saved("summary", later, others=["dataset"]) < 600
