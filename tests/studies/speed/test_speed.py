import dataclasses

import pandas as pd
import pytest
from sklearn import svm

from svmlab import SVC
from svmlab.studies import speed
from svmlab.studies.speed import peers
from svmlab.studies.speed.workloads import standardised


def test_the_objective_check_tells_a_solved_model_from_a_stopped_one():
    X, y = standardised("glass", None)
    certified = sum(c.dual_objective for c in SVC(gamma=0.1, tol=1e-8).fit(X, y).certificates_)
    assert peers.summed_objective(svm.SVC(gamma=0.1, tol=1e-8).fit(X, y)) == pytest.approx(
        certified, rel=1e-8
    )
    assert peers.summed_objective(svm.SVC(gamma=0.1, tol=0.5).fit(X, y)) < (1 - 1e-4) * certified


def test_every_timing_has_its_check(monkeypatch):
    monkeypatch.setattr(peers, "libraries", lambda kernel: {peers.OURS: SVC, peers.LIBSVM: svm.SVC})
    timings = speed.time_fits(dataclasses.replace(speed.PLANS["quick"], max_rows=100), ["zoo"])
    assert list(speed.summarise(timings).index) == ["RBF fit", "Linear fit", "Polynomial fit", "Predict"]
    assert (timings["error"] < 1e-5).all()


def test_the_speed_up_is_over_the_faster_peer_and_survives_recording(tmp_path, monkeypatch):
    times = {"work": "rbf fit", "svmlab": [1.0, 1.0], "scikit-learn": [2.0, 50.0], "intelex": [9.0, 8.0]}
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    assert speed.recorded() is None
    speed.publish_for_record(peers.with_speed_up(pd.DataFrame(times).assign(error=0.0)), "full")
    (tmp_path / "book").mkdir()
    (tmp_path / "to-record" / "full").rename(tmp_path / "book" / "recorded")
    assert speed.summarise(speed.recorded()).loc["RBF fit", "speed-up"] == pytest.approx(4)
