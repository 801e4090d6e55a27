import numpy as np
from sklearn.metrics import accuracy_score, matthews_corrcoef, precision_recall_fscore_support

from svmlab.studies.oco_pso.abstract import contradictions
from svmlab.studies.oco_pso.arithmetic import (
    arithmetic_checks,
    confusion_matrix_exists,
    fitting_test_size,
    impossible_figures,
)


def test_the_metrics_of_real_predictions_are_never_called_impossible():
    rng = np.random.default_rng(0)
    for _ in range(20):
        y = rng.random(rng.integers(40, 120)) < rng.uniform(0.15, 0.5)
        pred = y ^ (rng.random(len(y)) < 0.2)
        macro = precision_recall_fscore_support(y, pred, average="macro")[:3]
        values = [accuracy_score(y, pred), matthews_corrcoef(y, pred), *macro]
        names = ["accuracy", "mcc", "precision", "recall", "f1"]
        figures = {name: f"{value:.3f}" for name, value in zip(names, values, strict=True)}
        assert confusion_matrix_exists(figures, len(y), y.mean())
        assert not confusion_matrix_exists(figures | {"mcc": f"{values[1] + 0.05:.3f}"}, len(y), y.mean())


def test_the_test_size_is_recovered_from_accuracies():
    accuracies = [f"{right / 83:.3f}" for right in (60, 71, 77)]
    assert fitting_test_size(accuracies, 100) == 83
    assert fitting_test_size(accuracies, 50) is None


def test_the_known_slips_are_found_and_their_neighbours_pass():
    checks = arithmetic_checks()

    def failures(kind):
        failed = checks[(checks["kind"] == kind) & ~checks["consistent"]]
        return set(zip(failed["dataset"], failed["method"], strict=True))

    assert failures("test size") == {("diabetes", ""), ("ionosphere", "")}
    assert failures("feature counts") == {("ionosphere", "")}
    assert failures("class counts") == {("sonar", "")}
    assert failures("repeated accuracy") == {("diabetes", "SGD")}
    assert failures("repeated constraint violation") == {("diabetes", "OCO-PSO"), ("ionosphere", "OCO-PSO")}
    assert failures("confusion matrix") == {
        ("agri_yield", "OCO-PSO"),
        ("imbalanced", "PSO"),
        ("agri_yield", "SVC"),
    }
    assert ("sonar", "Random forest") in failures("sign of the difference in ROC-AUC")
    assert ("ionosphere", "SGD") not in failures("sign of the difference in MCC")


def test_each_fault_is_one_claim_and_no_failed_check_is_lost():
    entered = contradictions()
    assert {claim.verdict for claim in entered} == {"inconsistent"}
    assert len({claim.id for claim in entered}) == len(entered) == 19
    for finding in arithmetic_checks().query("not consistent")["finding"]:
        assert sum(finding in claim.note for claim in entered) == 1


def test_only_the_figure_at_fault_is_impossible():
    assert set(impossible_figures()) == {
        ("Table 8", "agri_yield", "OCO-PSO", "mcc"),
        ("Table 8", "imbalanced", "PSO", "accuracy"),
        ("Table 8", "imbalanced", "PSO", "mcc"),
        ("Table 14", "agri_yield", "SVC", "precision"),
    }
