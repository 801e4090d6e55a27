"""The WR-SVM paper's claims, each put to the one rule of `svmlab.harness.claims`."""

from functools import partial

import numpy as np
import pandas as pd

from svmlab import datasets, stats
from svmlab.harness import claims
from svmlab.harness.claims import Claim
from svmlab.solvers.separability import linearly_separable
from svmlab.stats.result import p_text
from svmlab.studies.wr_svm import growth, survey
from svmlab.studies.wr_svm.plan import BALLS, FSVM, LINEAR, SOFT, SVM, WRSVM
from svmlab.studies.wr_svm.published import COLUMNS, WISCONSIN, printed, printed_for, table4_arithmetic
from svmlab.studies.wr_svm.study import Study
from svmlab.studies.wr_svm.survey import Studies

ALPHA = 0.05

_OTHER_READINGS = {FSVM: FSVM, "WR-SVM": BALLS["weighted", "strict"]}
_statement = partial(claims.statement, paper="wr-svm")
_inconsistency = partial(claims.inconsistency, paper="wr-svm", source="Table 4")


def cell_claims(study: Study) -> list[Claim]:
    """Judge this dataset's cells of Tables 2 and 3: by the method as printed, then by other readings."""
    data, means = study.data, study.repeat_means()
    cells = list(printed_for(data).itertuples())
    readings = [(cell, cell.setting, COLUMNS[cell.column]) for cell in cells]
    readings += [(c, c.setting, _OTHER_READINGS[c.column]) for c in cells if c.column in _OTHER_READINGS]
    readings += [(cell, SOFT, COLUMNS[cell.column]) for cell in cells if cell.setting == LINEAR]
    return [
        claims.figure(
            paper="wr-svm",
            source=cell.source,
            dataset=data.name,
            method=method + (", soft margin" if setting == SOFT else ""),
            claim=f"{cell.setting} {cell.column} accuracy",
            published=f"{cell.accuracy}%",
            measured=means[setting, method].mean(),
            quantity="accuracy",
            samples=means[setting, method] if len(means) > 1 else (),
            untested=f"a subsample of {len(data.y):,} rows" if data.subsampled else "",
            primary=position < len(cells) and data.name != WISCONSIN,
        )
        for position, (cell, setting, method) in enumerate(readings)
    ]


def paper_claims(studies: Studies, times: pd.DataFrame) -> list[Claim]:
    """Judge the statements about all the datasets, and the paper's arithmetic."""
    studies = survey.judged(studies)
    cut = sum(study.data.subsampled for study in studies.values())
    untested = f"{cut} of the datasets were subsampled" if cut else ""
    return [
        *_radius_claims(survey.all_radii(studies), untested),
        *_accuracy_claims(studies, untested),
        _growth_claim(times),
        _synthetic_claim(),
        *arithmetic_claims(),
    ]


def arithmetic_claims() -> list[Claim]:
    """Check Table 4 against itself and against Tables 2 and 3."""
    table, rows = table4_arithmetic(), []
    for (setting, column), part in table.groupby(["setting", "column"], sort=False):
        fits, fits_svm = part["fits_own"].sum(), part["fits_svm"].sum()
        note = f"{fits} of {len(part)} counts are within one row of their accuracy"
        rows.append(
            _inconsistency(
                claim=f"{setting} {column} counts match their accuracies",
                consistent=fits == len(part),
                note=note + (f"; {fits_svm} match the plain SVM's." if fits_svm > fits else "."),
            )
        )
    differ = table[table["accuracy"] != table["earlier"]].reset_index()
    cases = [
        f"{r.dataset}, {r.setting} {r.column}: {r.accuracy} against {r.earlier}" for r in differ.itertuples()
    ]
    rows.append(
        _inconsistency(
            claim="The accuracies repeat those of Tables 2 and 3",
            consistent=differ.empty,
            note="; ".join([f"{len(table) - len(differ)} of {len(table)} do", *cases]) + ".",
        )
    )
    return rows


def _radius_claims(radii: pd.DataFrame, untested: str) -> list[Claim]:
    # One counterexample settles "always", so those claims are tested even by a run on subsamples.
    line = survey.counterexample()
    shrink = np.log(radii["shrink"]).groupby(radii["dataset"]).mean()
    test = stats.wilcoxon(shrink, np.zeros(len(shrink)))
    share = radii["shrink"].mean()
    changes = np.abs(np.append(radii["change"], line["change"]))
    return [
        _statement(
            source="Abstract",
            claim="The weighted centre gives a tighter ball than the class mean",
            holds=test.r_minus > test.r_plus and test.pvalue < ALPHA,
            measured=share,
            untested=untested,
            headline=True,
            note=f"Its radius averages {share:.1%} of the mean ball's ({p_text(test.pvalue)}).",
        ),
        _statement(
            source="Section 1",
            claim="The weighted radius is always smaller than the mean's",
            holds=radii["smaller"].all() and line["smaller"],
            measured=radii["smaller"].mean(),
            headline=True,
            note=f"Smaller for {radii['smaller'].sum()} of {len(radii)} balls; for the points 0, 1 and 3 "
            f"it is {line['weighted']:.2f} against {line['mean']:.2f}.",
        ),
        _statement(
            source="Section 3.2",
            claim="Further rounds of weighting give the same ball",
            holds=changes.max() <= survey.SAME_RADIUS,
            measured=changes.max(),
            note=f"A second round moves the radius by a median of {np.median(changes):.1%}, and by up to "
            f"{changes.max():.1%}.",
        ),
    ]


def _accuracy_claims(studies: Studies, untested: str) -> list[Claim]:
    rows = []
    for baseline, name in {
        SVM: "the plain SVM",
        COLUMNS[FSVM]: "the mean ball",
        FSVM: "F-SVM itself",
    }.items():
        result = survey.against(studies, baseline).loc[WRSVM]
        compared = partial(
            _statement, method=WRSVM, untested=untested, primary=baseline != FSVM, headline=baseline == SVM
        )
        rows += [
            compared(
                source="Section 6",
                claim=f"WR-SVM is significantly more accurate than {name}",
                holds=result["favour"] and result["p"] < ALPHA,
                measured=result["gain"],
                note=f"The mean gain is {100 * result['gain']:+.2f} points (Wilcoxon over {len(studies)} "
                f"datasets, {p_text(result['p'])}).",
            ),
            compared(
                source="Section 4",
                claim=f"WR-SVM is never less accurate than {name}",
                holds=result["losses"] == 0,
                measured=result["worst"],
                note=f"It is lower in {result['losses']} of {2 * len(studies)} cells, and higher in "
                f"{result['wins']}; the worst difference is {100 * result['worst']:+.2f} points.",
            ),
        ]
    return rows


def _growth_claim(times: pd.DataFrame) -> Claim:
    stated = printed("complexity").set_index("column").loc["WR-SVM"]
    exponent = growth.exponents(times)[growth.WEIGHTED]
    return _statement(
        source=stated["source"],
        dataset="waveform",
        claim=f"WR-SVM's time grows at most as n to the power {stated['exponent']}",
        holds=exponent <= int(stated["exponent"]),
        measured=exponent,
        note=f"The measured power is {exponent:.1f}, up to {times['rows'].max():,} rows.",
    )


def _synthetic_claim() -> Claim:
    data = datasets.load("wr_synthetic")
    count = sum(linearly_separable(data.X, np.where(data.y == label, 1, -1)) for label in data.classes)
    return _statement(
        source="Section 4",
        dataset=data.name,
        claim="The synthetic classes are not linearly separable",
        holds=count < len(data.classes),
        measured=count,
        note=f"With all features, {count} of {len(data.classes)} classes are separable from the rest.",
    )
