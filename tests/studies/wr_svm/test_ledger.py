from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from svmlab import datasets
from svmlab.studies.wr_svm import DATASETS, Plan, Study, growth, ledger, waveform
from svmlab.studies.wr_svm.plan import LINEAR, METHODS, RBF, SETTINGS, SVM, WRSVM
from svmlab.studies.wr_svm.published import published_accuracies, table4_arithmetic

SIZES = np.array([100, 200, 400, 800])


def made_up(name, accuracy, shrink=0.9):
    """A study of two repeats in which each method scores accuracy(setting, method, repeat)."""
    scores = pd.DataFrame(
        {"repeat": r, "fold": 0, "setting": s, "method": m, "accuracy": accuracy(s, m, r), "chosen": True}
        for r in range(2)
        for s in SETTINGS
        for m in METHODS
    )
    radii = pd.DataFrame([{"setting": LINEAR, "mean": 2, "weighted": 2 * shrink, "twice": 1.5, "exact": 1}])
    return Study(datasets.load(name), Plan(), scores, *[pd.DataFrame()] * 3, radii)


def timings(power):
    return pd.DataFrame({"method": growth.WEIGHTED, "rows": SIZES, "seconds": 1e-9 * SIZES**power})


def test_a_run_that_matched_the_paper_would_reproduce_all_sixty_cells():
    rows = []
    for name in DATASETS:
        paper = published_accuracies(datasets.load(name))["accuracy"]
        rows += ledger.cell_claims(made_up(name, lambda s, m, r, paper=paper: paper.get((s, m), 0.1)))
    assert [row.verdict for row in rows if row.primary] == ["reproduced"] * 60
    assert [row.method for row in rows[-13:-7]] == [SVM, "Mean ball (veto)", WRSVM] * 2
    assert len({row.id for row in rows}) == len(rows)
    assert {row.verdict for row in rows if "strict" in row.method} == {"not reproduced"}


def test_cells_are_judged_by_the_range_of_repeats_and_never_on_a_subsample():
    study = made_up("sonar", lambda s, m, r: (0.80, 0.85)[r])
    verdicts = {row.claim: row.verdict for row in ledger.cell_claims(study) if row.primary}
    assert verdicts["Linear SVM accuracy"] == "compatible"
    assert verdicts["RBF WR-SVM accuracy"] == "not reproduced"
    cut = replace(study, data=study.data.subsample(50))
    assert {row.verdict for row in ledger.cell_claims(cut)} == {"not tested"}
    assert ledger.cell_claims(made_up("ionosphere", lambda s, m, r: 0.9)) == []


@pytest.mark.parametrize(("gain", "verdict"), [(0.01, "reproduced"), (-0.01, "not reproduced")])
def test_statements_follow_the_measurements(gain, verdict):
    studies = {n: made_up(n, lambda s, m, r: 0.8 + gain * (m == WRSVM), shrink=1 - gain) for n in DATASETS}
    rows = {row.claim: row for row in ledger.paper_claims(studies, timings(2.0 if gain > 0 else 5.0))}
    for words in ("significantly more", "never less", "tighter", "time grows"):
        assert {row.verdict for claim, row in rows.items() if words in claim} == {verdict}
    assert rows["WR-SVM is never less accurate than the plain SVM"].measured == pytest.approx(gain)
    assert rows["The weighted radius is always smaller than the mean's"].verdict == "not reproduced"


def test_table_4s_kernel_fsvm_counts_are_the_plain_svms():
    table = table4_arithmetic()
    odd = table.xs((RBF, "F-SVM"), level=("setting", "column"))
    assert odd["fits_svm"].all()
    assert (~table["fits_own"]).sum() == (~odd["fits_own"]).sum() == 9
    assert [row.claim for row in ledger.arithmetic_claims() if row.verdict == "inconsistent"] == [
        "RBF F-SVM counts match their accuracies",
        "The accuracies repeat those of Tables 2 and 3",
    ]


def test_the_synthetic_row_agrees_with_the_papers_discussion():
    paper = published_accuracies(datasets.load("wr_synthetic"))["accuracy"]
    assert (paper[LINEAR, SVM], paper[LINEAR, WRSVM]) == pytest.approx((0.8385, 0.9086))


def test_a_power_law_gives_its_exponent():
    assert growth.exponents(timings(2.5))[growth.WEIGHTED] == pytest.approx(2.5)


def test_the_bayes_classifier_agrees_with_a_sum_over_mixtures_in_all_21_dimensions():
    data = datasets.load("waveform")
    X, mixes = data.X.to_numpy(), np.linspace(0.0025, 0.9975, 200)[:, None]
    wave = {peak: np.maximum(6 - np.abs(np.arange(1, 22) - peak), 0) for peak in (7, 11, 15)}
    means = np.array([mixes * wave[a] + (1 - mixes) * wave[b] for a, b in [(7, 15), (7, 11), (11, 15)]])
    likelihoods = np.exp(means @ X.T - (means**2).sum(axis=2, keepdims=True) / 2).sum(axis=1)
    assert (waveform.bayes_predictions(X) == likelihoods.argmax(axis=0)).mean() > 0.999
    confidence = (likelihoods / likelihoods.sum(axis=0)).max(axis=0)
    assert abs(waveform.bayes_accuracy() - confidence.mean()) < 3 * confidence.std() / np.sqrt(len(X))
