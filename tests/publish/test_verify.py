import pytest

from svmlab.harness import claims
from svmlab.publish.verify import compare, verify_pages

ABOUT = {"paper": "oco-pso", "source": "Table 5"}


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path))
    rows = [
        claims.figure(**ABOUT, claim="accuracy", quantity="accuracy", published="0.950", measured=0.951),
        claims.statement(**ABOUT, claim="fast", holds=True, timed=True),
        claims.untestable(**ABOUT, claim="elegant", reason="taste"),
        *(claims.statement(**ABOUT, claim="sparse", holds=False, reading=f"bias: {b}") for b in "ab"),
    ]
    return claims.record("page", claims.across_readings(rows), "full")


def changed(ledger, row, **values):
    ledger = ledger.copy()
    ledger.loc[row, list(values)] = list(values.values())
    return ledger


def test_a_claim_counts_once_and_only_if_it_was_tested_without_a_clock(ledger):
    outcome = compare(ledger, ledger[::-1])
    assert (outcome.recomputed, outcome.agreed, outcome.verdicts, outcome.values) == (2, 2, [], [])


def test_a_value_is_listed_and_a_timing_shown_but_neither_is_judged(ledger):
    outcome = compare(changed(changed(ledger, 0, measured=0.949), 1, verdict="not reproduced"), ledger)
    assert (outcome.agreed, outcome.verdicts) == (2, [])
    assert "accuracy: measured 0.951 here, 0.949 in the record" in str(outcome)
    assert "fast: reproduced here, not reproduced in the record" in str(outcome)


@pytest.mark.parametrize(
    ("falsify", "line"),
    [
        (
            lambda ledger: changed(ledger, 5, verdict="reproduced"),
            "bias: b: not reproduced here, reproduced in",
        ),
        (lambda ledger: changed(ledger, 0, verdict="compatible", timed=True), "compatible (0.951) in"),
        (lambda ledger: changed(ledger, 2, verdict="reproduced"), "elegant: not tested here, reproduced in"),
        (lambda ledger: ledger.drop(0), "absent in the record"),
        (lambda ledger: claims.join([ledger, changed(ledger, 0, id="new", claim="new")[:1]]), "absent here"),
    ],
)
def test_any_falsified_verdict_is_found(ledger, falsify, line):
    outcome = compare(falsify(ledger), ledger)
    assert outcome.recomputed - outcome.agreed == 1
    assert [line in difference for difference in outcome.verdicts] == [True]


@pytest.mark.book
def test_a_real_page_of_each_paper_recomputes_to_its_record(tmp_path, one_core):
    outcome = verify_pages(out=tmp_path)
    assert outcome.verdicts == []
    assert outcome.agreed == outcome.recomputed > 50
