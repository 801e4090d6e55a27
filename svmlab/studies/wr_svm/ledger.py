"""The WR-SVM paper's claims, each put to the one rule of `svmlab.harness.claims`."""

from dataclasses import replace
from typing import Any

import pandas as pd

from svmlab.harness import claims
from svmlab.harness.claims import Claim
from svmlab.studies.wr_svm import background, statements, survey
from svmlab.studies.wr_svm.arithmetic import arithmetic_claims
from svmlab.studies.wr_svm.plan import BALLS, FSVM, LINEAR, RBF, SVM
from svmlab.studies.wr_svm.published import WISCONSIN, printed_for
from svmlab.studies.wr_svm.readings import READINGS
from svmlab.studies.wr_svm.statements import ALPHA
from svmlab.studies.wr_svm.study import Study
from svmlab.studies.wr_svm.survey import Studies

__all__ = ["ALPHA", "arithmetic_claims", "cell_claims", "paper_claims"]

#: What the ledger calls the method behind each column of Tables 2 and 3.
NAMES = {SVM: SVM, FSVM: "Mean ball", "WR-SVM": "WR-SVM"}
_BESIDE = {FSVM: FSVM, "WR-SVM": BALLS["weighted", "veto"]}


def cell_claims(study: Study) -> list[Claim]:
    """Judge this dataset's cells of Tables 2 and 3 across the readings, then by two other methods."""
    data, means = study.data, study.repeat_means()

    def judged(cell: Any, setting: str, method: str, name: str, reading: str = "") -> Claim:
        ours = means[setting, method].dropna()
        return claims.figure(
            paper="wr-svm",
            source=cell.source,
            dataset=data.name,
            method=name,
            claim=f"{cell.setting} {cell.column} accuracy",
            subject="method" if cell.column == "WR-SVM" else "baseline",
            reading=reading,
            published=f"{cell.accuracy}%",
            measured=ours.mean(),
            quantity="accuracy",
            samples=ours if len(ours) > 1 else (),
            untested=f"a subsample of {len(data.y):,} rows" if data.subsampled else "",
            primary=name in NAMES.values() and data.name != WISCONSIN,
        )

    rows, beside = [], []
    for cell in printed_for(data).itertuples():
        distinct = {reading.name_for(cell.column, cell.setting): reading for reading in READINGS}
        for name, reading in distinct.items():
            setting = reading.settings[0] if cell.setting == LINEAR else RBF
            rows.append(judged(cell, setting, reading.method(cell.column), NAMES[cell.column], name))
        if method := _BESIDE.get(cell.column):
            beside.append(judged(cell, cell.setting, method, method))
    return claims.across_readings(rows) + beside


def paper_claims(studies: Studies, times: pd.DataFrame) -> list[Claim]:
    """Judge the statements about all the datasets and the paper's arithmetic; list what cannot be tested."""
    studies = survey.judged(studies)
    cut = sum(study.data.subsampled for study in studies.values())
    untested = f"{cut} of the datasets were subsampled" if cut else ""
    rows = claims.across_readings(
        [
            *statements.radius_claims(studies, untested),
            *statements.intersection_claims(studies, untested),
            *statements.iteration_claims(studies, untested),
            *statements.accuracy_claims(studies, untested),
            *statements.subset_claims(studies, untested),
            *background.training_claims(),
            *background.growth_claims(times),
            *background.bound_claims(survey.all_radii(studies)),
            *background.synthetic_claims(),
            *arithmetic_claims(),
            *background.untestable_claims(),
        ]
    )
    return [replace(row, headline=False) if row.verdict == "depends on reading" else row for row in rows]
