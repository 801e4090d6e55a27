"""The ledger of claims as a reader sees it: an overview figure, tables and tallies."""

import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from svmlab.datasets.registry import CREDITS
from svmlab.figures import page, style
from svmlab.harness.claims import PAPERS, SUBJECTS, TOLERANCES, VERDICTS

_OUTCOMES = {verdict: verdict.capitalize() for verdict in VERDICTS} | {
    "reproduced": "Held",
    "not reproduced": "Did not hold",
}
_SIDES = {"above": "the paper's is higher", "below": "the paper's is lower"}


@dataclass(frozen=True)
class _Cell:
    """HTML for `page.table`. Bare `Markup` would not do, since pandas stores it as plain text."""

    markup: Markup

    def __html__(self) -> str:
        return self.markup

    def __str__(self) -> str:
        return self.markup.striptags()


def each_once(ledger: pd.DataFrame) -> pd.DataFrame:
    """Leave out the rows of single readings, for which their claim's own row stands."""
    return ledger[ledger["reading"] == ""]


def tally(ledger: pd.DataFrame) -> str:
    """Count the verdicts in words, as in "3 reproduced, 1 not tested"."""
    counts = each_once(ledger)["verdict"].value_counts()
    return (
        ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS if verdict in counts) or "no claims"
    )


def totals(ledger: pd.DataFrame) -> pd.DataFrame:
    """Count the claims with each verdict, by paper and subject, the method first."""
    counts = ledger.value_counts(["paper", "subject", "verdict"]).unstack(fill_value=0)
    order = [(paper, subject) for paper in PAPERS for subject in SUBJECTS if (paper, subject) in counts.index]
    table = counts.reindex(index=order, columns=list(VERDICTS), fill_value=0)
    return table.rename(index=PAPERS | SUBJECTS).rename_axis(index=["Paper", "About"], columns=None)


def headlines(ledger: pd.DataFrame, linked_to: str | None = None) -> str:
    """List in Markdown which of one paper's main claims held, and the tally of all those on its method.

    A claim links to its evidence, or else to the page `linked_to`.
    """
    lines = [
        f"{_dot(verdict)} **{outcome}:** {_link(row, _sentence(row.claim), linked_to)}"
        for verdict, outcome in _OUTCOMES.items()
        for row in ledger[ledger["headline"] & (ledger["verdict"] == verdict)].itertuples()
    ]
    return "<br>".join(
        [*lines, f"All claims about the method: {tally(ledger[ledger['subject'] == 'method'])}."]
    )


def sections(ledger: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Split one paper's claims into its abstract, each table, the rest of its text, and its arithmetic."""
    titles = ledger["source"].where(ledger["source"].str.fullmatch(r"Abstract|Table \d+"), "Text")
    titles = titles.mask(ledger["kind"] == "arithmetic", "Arithmetic")
    tables = sorted(set(titles[titles.str.startswith("Table")]), key=lambda title: int(title.split()[1]))
    for title in ["Abstract", *tables, "Text", "Arithmetic"]:
        if (titles == title).any():
            yield title, ledger[titles == title]


def overview(ledger: pd.DataFrame) -> Figure:
    """Draw the number of claims with each verdict, in a bar for each paper and subject."""
    counts = {paper: rows.droplevel(0).T for paper, rows in totals(ledger).groupby(level=0, sort=False)}
    heights = [table.shape[1] for table in counts.values()]
    size = (style.WIDTH, 1.8 + 0.3 * sum(heights))
    figure, column = plt.subplots(
        len(counts), figsize=size, sharex=True, squeeze=False, height_ratios=heights
    )
    longest = max(table.sum().max() for table in counts.values())
    for axes, (title, table) in zip(column.flat, counts.items(), strict=True):
        starts = table.cumsum() - table
        for verdict, row in table.iterrows():
            bars = axes.barh(row.index, row, 0.75, starts.loc[verdict], color=style.VERDICT_COLORS[verdict])
            ink = style.BLACK if verdict in ("compatible", "depends on reading", "not tested") else "white"
            labels = [str(count) if count > longest / 70 else "" for count in row]
            axes.bar_label(bars, labels, label_type="center", color=ink, fontsize=8.5)
        axes.set(xlim=(0, longest), ylim=(table.shape[1] - 0.5, -0.5))
        axes.set_title(title, loc="left", fontweight="bold")
    axes.set_xlabel("Claims")
    patches = [Patch(color=style.VERDICT_COLORS[verdict], label=verdict) for verdict in VERDICTS]
    figure.legend(handles=patches, loc="outside upper center", ncols=3)
    return figure


def tolerances() -> pd.DataFrame:
    """Tabulate how near a figure must be to count as reproduced, from the rule's own constants."""
    names = {"f1": "F1", "mcc": "MCC", "auc": "AUC", "count": "a count", "other": "anything else"}
    within = pd.Series(
        {
            names.get(quantity, quantity): f"{absolute:g}" if absolute else f"{relative:.0%}"
            for quantity, (absolute, relative) in TOLERANCES.items()
            if absolute or relative
        }
    )
    return within.groupby(within, sort=False).agg(lambda same: ", ".join(same.index))


def claims_table(ledger: pd.DataFrame) -> pd.DataFrame:
    """Set out one page's claims for ``page.table(..., index=False)``."""
    rows = [
        {
            "Claim": _subject(row, ledger, linked=False),
            "Paper": row.printed or None,
            "This run": _outcome(row),
        }
        for row in each_once(ledger).itertuples()
    ]
    return pd.DataFrame(rows, columns=["Claim", "Paper", "This run"]).dropna(axis="columns", how="all")


def side_by_side(claims: pd.DataFrame, runs: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Set out `claims`, each linked to its evidence, with a column for the outcome in each named ledger."""
    outcomes = {name: {row.id: _outcome(row) for row in run.itertuples()} for name, run in runs.items()}
    rows = []
    for claim in claims.itertuples():
        row = {"Claim": _subject(claim, claims, linked=True), "Paper": claim.printed or None}
        previous = None
        for name, found in outcomes.items():
            outcome = found.get(claim.id)
            row[name] = "same" if outcome and outcome == previous else outcome
            previous = outcome
        rows.append(row)
    return pd.DataFrame(rows).dropna(axis="columns", how="all")


def _sentence(claim: str) -> str:
    """Begin with a capital, unless the first letter is a symbol such as γ, and drop the full stop."""
    return re.sub("^[a-z]", lambda letter: letter[0].upper(), claim).removesuffix(".")


def _link(row: Any, label: str, linked_to: str | None = None) -> page.Link:
    return page.Link(linked_to or row.evidence.removesuffix(".html"), label)


def _subject(row: Any, ledger: pd.DataFrame, linked: bool) -> _Cell:
    claim = _sentence(row.claim)
    details = [
        row.source if ledger["source"].nunique() > 1 else "",
        _dataset_title(row.dataset) + (" (similar data)" if row.similar_data else ""),
        row.method,
        row.reading or ("" if row.primary else "not counted"),
    ]
    name = Markup(_link(row, claim)) if linked else claim
    return _Cell(Markup("{} {}").format(name, _detail(" · ".join(filter(None, details)))))


def _dataset_title(name: str) -> str:
    return CREDITS[name]["full_name"] if name in CREDITS else name


def _dot(verdict: str) -> Markup:
    return Markup('<span aria-hidden="true" style="color:{}">●</span>').format(style.VERDICT_COLORS[verdict])


def _outcome(row: Any) -> _Cell:
    verdict = Markup('<span class="svmlab-verdict">{} {}</span>').format(_dot(row.verdict), row.verdict)
    details = [row.note.removeprefix("Not tested: ")]
    if row.kind == "figure" and not math.isnan(row.measured):
        measured, low, high = (_like(row.printed, value) for value in (row.measured, row.low, row.high))
        spread = f" ({low} to {high})" if row.low < row.high else ""
        details.insert(0, "; ".join(filter(None, [measured + spread, _SIDES.get(row.side)])))
    return _Cell(Markup(" ").join([verdict, *map(_detail, filter(None, details))]))


def _detail(text: str) -> Markup:
    return Markup('<span class="svmlab-detail">{}</span>').format(text)


def _like(printed: str, value: float) -> str:
    """Write a measurement in the form of the published figure."""
    places = max(0, -int(Decimal(printed.removesuffix("%")).as_tuple().exponent))
    if printed.endswith("%"):
        return f"{value:.{max(places, 1)}%}"
    if "e" in printed.lower() or 0 < abs(value) < 5e-4:
        return f"{value:.2g}"
    return f"{value:.{max(places, 3)}f}" if places or abs(value) < 1 else f"{value:.0f}"
