"""The WR-SVM paper checked against itself. Each fault is one row, however many cells it touches."""

import pandas as pd

from svmlab import datasets
from svmlab.harness import claims
from svmlab.harness.claims import Claim
from svmlab.studies.wr_svm.plan import FSVM, LINEAR, RBF
from svmlab.studies.wr_svm.published import printed, table4_arithmetic

_SYNTHETIC = "wr_synthetic"
_KERNELS = {LINEAR: "linear", RBF: "RBF"}


def arithmetic_claims() -> list[Claim]:
    """Check Table 4 and the text against Tables 1 to 3."""
    table4, table1 = table4_arithmetic(), printed("table1").set_index("dataset").astype(int)
    return [
        *_counts(table4),
        _repeated(table4),
        _quoted(),
        _more_right_answers(table4),
        _longest(table1),
        _dimensions(table1),
    ]


def _check(source: str, claim: str, consistent: bool, note: str) -> Claim:
    return claims.inconsistency(paper="wr-svm", source=source, claim=claim, consistent=consistent, note=note)


def _title(name: str) -> str:
    return datasets.load(name).title


def _counts(table: pd.DataFrame) -> list[Claim]:
    rows = []
    for (setting, column), part in table.groupby(["setting", "column"], sort=False):
        fits, fits_svm = part["fits_own"].sum(), part["fits_svm"].sum()
        note = f"{fits} of {len(part)} counts are within one row of their accuracy"
        note += f"; {fits_svm} match the plain SVM's." if fits_svm > fits else "."
        claim = f"{setting} {column} counts match their accuracies"
        rows.append(_check("Table 4", claim, fits == len(part), note))
    return rows


def _repeated(table: pd.DataFrame) -> Claim:
    differ = table[table["accuracy"] != table["earlier"]].reset_index()
    cases = [
        f"{_title(r.dataset)}, {_KERNELS[r.setting]} {r.column}: {r.accuracy} against {r.earlier}"
        for r in differ.itertuples()
    ]
    note = "; ".join([f"{len(table) - len(differ)} of {len(table)} do", *cases]) + "."
    return _check("Table 4", "The accuracies repeat those of Tables 2 and 3", differ.empty, note)


def _quoted() -> Claim:
    both = printed("section5_accuracies").merge(printed("tables2and3"), on=["setting", "dataset", "column"])
    same = both["quoted"] == both["accuracy"]
    note = f"{same.sum()} of {len(same)} do."
    return _check("Section 5", "The accuracies in the text repeat those of Table 2", same.all(), note)


def _more_right_answers(table: pd.DataFrame) -> Claim:
    counts = table["correct"].unstack("column")
    failing = counts[counts["WR-SVM"] <= counts[FSVM]]
    cases = [
        f"{_title(name)}, {_KERNELS[setting]}: {row['WR-SVM']} against {row[FSVM]}"
        for (setting, name), row in failing.iterrows()
    ]
    note = "; ".join([f"{len(counts) - len(failing)} of {len(counts)} counts are higher", *cases]) + "."
    return _check("Section 5", "Table 4 shows more right answers for WR-SVM than for F-SVM", not cases, note)


def _longest(table: pd.DataFrame) -> Claim:
    own, others = table.loc[_SYNTHETIC, "rows"], table["rows"].drop(_SYNTHETIC)
    note = f"Table 1 gives it {own:,}, and {_title(others.idxmax())} {others.max():,}."
    return _check("Section 4", "The synthetic set has more rows than the others", own > others.max(), note)


def _dimensions(table: pd.DataFrame) -> Claim:
    stated = printed("section5_dimensions").set_index("dataset")["dimensions"].astype(int)
    features, classes = ((table.loc[stated.index, fact] == stated).sum() for fact in ("features", "classes"))
    note = f"{features} of {len(stated)} are; {classes} are the number of classes."
    return _check("Section 5", "The datasets' dimensions are those of Table 1", features == len(stated), note)
