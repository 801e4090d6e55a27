import matplotlib.pyplot as plt
import pytest

from svmlab.figures import verdicts
from svmlab.harness import claims


@pytest.fixture
def ledger(tmp_path, monkeypatch):
    monkeypatch.setenv("SVMLAB_RESULTS", str(tmp_path))
    accuracy = {"paper": "wr-svm", "claim": "accuracy", "quantity": "accuracy", "published": "98.9%"}
    abstract = {"paper": "wr-svm", "source": "Abstract", "headline": True}
    rows = [
        claims.figure(**accuracy, source="Table 14", dataset="usps", measured=0.92, samples=[0.9, 0.94]),
        claims.figure(**accuracy, source="Table 2", measured=0.99),
        claims.statement(**abstract, claim="it is <b>better</b>", holds=False),
        claims.statement(**abstract, claim="γ is small", holds=True),
    ]
    return claims.record("wr-results", rows, "quick")


def test_the_overview_counts_every_claim_once(ledger):
    figure = verdicts.overview(ledger)
    assert sum(bar.get_width() for bar in figure.axes[0].patches) == len(ledger)
    assert [title for title, _ in verdicts.sections(ledger)] == ["Abstract", "Table 2", "Table 14"]
    plt.close(figure)


def test_a_miss_is_shown_in_the_papers_units_with_its_side(ledger):
    first = verdicts.claims_table(ledger).iloc[0]
    assert "USPS digits (similar data)" in str(first["Claim"])
    assert "92.0% (90.1% to 93.9%); the paper's is higher" in str(first["This run"])


def test_runs_are_matched_by_claim_and_not_by_position(ledger):
    table = verdicts.side_by_side(ledger, {"Recorded": ledger, "Mine": ledger[:0:-1], "None": ledger[:0]})
    assert list(table) == ["Claim", "Paper", "Recorded", "Mine"]
    assert table["Mine"].isna().tolist() == [True, False, False, False]
    assert table["Mine"][1:].tolist() == ["same"] * 3
    other = verdicts.side_by_side(ledger, {"Recorded": ledger, "Mine": ledger.assign(verdict="compatible")})
    assert all("compatible" in str(cell) for cell in other["Mine"])
    assert all('href="wr-results.html"' in cell.__html__() for cell in table["Claim"])


def test_headlines_follow_the_verdicts_and_stay_text(ledger):
    text = verdicts.headlines(ledger)
    held, failed, figures = text.split("<br>")
    assert "γ is small" in held
    assert "&lt;b&gt;better" in failed
    assert figures == "All claims about the method: 2 reproduced, 2 not reproduced."
    assert "Did not hold" in failed
    assert text.count("wr-results.html") == verdicts.headlines(ledger, "verdicts").count("verdicts.html") == 2


def test_totals_put_the_method_first_and_keep_the_baselines_out_of_it(ledger):
    ledger.loc[0, "subject"] = "baseline"
    table = verdicts.totals(ledger)
    assert table.index.tolist() == [("WR-SVM", "The method"), ("WR-SVM", "Its baselines")]
    assert table[["reproduced", "not reproduced"]].to_numpy().tolist() == [[2, 1], [0, 1]]
    assert verdicts.headlines(ledger).endswith("2 reproduced, 1 not reproduced.")
