"""The paper's claims about one dataset, each with our measurement and its verdict."""

from collections.abc import Iterator
from typing import Any

from svmlab.compare.models import PRINTED, PSO, REFINED, SVC_LABEL, TREE
from svmlab.harness import claims
from svmlab.harness.claims import Claim
from svmlab.stats.result import p_text
from svmlab.studies.oco_pso.arithmetic import in_words
from svmlab.studies.oco_pso.published import OCO_PSO, printed, printed_figures
from svmlab.studies.oco_pso.significance import ALPHA, one_split_tests
from svmlab.studies.oco_pso.study import BASELINES, Study

PAPER = "oco-pso"
OPTIMAL_GAP = 0.01
"""A generous bar for "at the optimum": a duality gap under 1% of the primal objective."""

# For each statistic that is judged, the tolerance that applies to it.
_QUANTITIES = {
    **{name: name for name in ("accuracy", "precision", "recall", "f1", "mcc", "auc")},
    "support_vectors": "count",
    "equality_violation": "other",
}


def dataset_claims(study: Study) -> list[Claim]:
    """Judge the paper's figures and statements about the study's dataset. Other data have none."""
    if not study.in_paper:
        return []
    untested = f"a subsample of {len(study.data.y)} rows" if study.data.subsampled else ""
    about = {"paper": PAPER, "dataset": study.data.name, "untested": untested}
    families = (_figures, _lead_over_pso, _significance, _calibration)
    return [claim for family in families for claim in family(study, about)]


def _figures(study: Study, about: dict[str, Any]) -> Iterator[Claim]:
    figures = printed_figures()
    figures = figures[(figures["dataset"] == study.data.name) & figures["statistic"].isin(_QUANTITIES)]
    # A figure that is only repeated is judged once, but Table 8 and the abstract stand on their own.
    repeated = figures.duplicated(["method", "statistic"]) & ~figures["source"].isin(["Table 8", "Abstract"])
    for source, _, method, statistic, value in figures[~repeated].itertuples(index=False):
        model = PRINTED if method == OCO_PSO else method
        subject = {**about, "source": source, "claim": in_words(statistic)}
        cell = {**subject, "published": value, "quantity": _QUANTITIES[statistic]}
        measured, samples = study.medians.loc[model, statistic], study.spread(model, statistic)
        yield claims.figure(**cell, method=model, measured=measured, samples=samples)

        if model == PRINTED and source != "Abstract":
            other = {"method": REFINED, "measured": study.medians.loc[REFINED, statistic], "primary": False}
            if statistic == "equality_violation":
                subject["claim"] = "constraint violation no larger than the published one"
                note = f"The median |Σαy| is {other['measured']:.1e}, against {value}."
                yield claims.statement(**subject, **other, holds=other["measured"] <= float(value), note=note)
            else:
                yield claims.figure(**cell, **other, samples=study.spread(REFINED, statistic))
        if model in (PRINTED, SVC_LABEL) and source == "Table 5":
            yield claims.figure(
                **cell,
                method=f"{model}, tuned by our search",
                measured=study.tuned.set_index("model").loc[model, statistic],
                samples=study.sound.table(statistic)[model],
                primary=False,
            )


def _lead_over_pso(study: Study, about: dict[str, Any]) -> Iterator[Claim]:
    if study.data.name not in set(printed("table8")["dataset"]):
        return
    scores = study.medians[["accuracy", "mcc"]]
    for model in (PRINTED, REFINED):
        lead = scores.loc[model] - scores.loc[PSO]
        yield claims.statement(
            **about,
            source="Section 5.8",
            claim="OCO-PSO beats plain PSO in accuracy and MCC",
            method=model,
            primary=model == PRINTED,
            holds=bool((lead > 0).all()),
            measured=lead["accuracy"],
            note=f"The medians over seeds differ by {lead['accuracy']:+.3f} and {lead['mcc']:+.3f}.",
        )


def _significance(study: Study, about: dict[str, Any]) -> Iterator[Claim]:
    """Judge each row of Tables 9 to 13 by the paper's own test, with Δ as the tables define it.

    Where the text reads a row the other way round, that is judged too, as another reading.
    """
    tests = one_split_tests(study)
    keys = ["dataset", "method", "metric"]
    findings = printed("significance").merge(printed("leaders"), "left", keys, suffixes=("", "_text"))
    for row in findings[findings["dataset"] == study.data.name].itertuples():
        ours, tabled = tests.loc[(row.metric, row.method)], float(row.difference)
        readings = {row.source: tabled > 0}
        if row.said_to_lead == (OCO_PSO if tabled > 0 else row.method):
            readings[row.source_text] = tabled < 0
        for source, above in readings.items():
            yield claims.statement(
                **about,
                source=source,
                claim=f"significantly {'above' if above else 'below'} OCO-PSO in {in_words(row.metric)}",
                method=row.method,
                primary=source == row.source,
                holds=ours["p_holm"] < ALPHA and (ours["difference"] > 0) == above,
                measured=ours["difference"],
                note=f"Δ is {ours['difference']:+.3f} (published {tabled:+.3f}). The paper's test gives "
                f"{p_text(ours['p_holm'])}, and a valid one {p_text(ours['p_valid'])}.",
            )


def _calibration(study: Study, about: dict[str, Any]) -> Iterator[Claim]:
    contests = [("Section 6.5", "the baselines", list(BASELINES))]
    if study.data.name == "imbalanced":
        contests.append(("Section 5.9.2", "the decision tree", [TREE]))
    for source, against, rivals in contests:
        best = study.brier[rivals].sort_values().index[0]
        for model in (PRINTED, REFINED):
            yield claims.statement(
                **about,
                source=source,
                claim=f"better calibrated than {against}",
                method=model,
                primary=model == PRINTED,
                holds=study.brier[model] < study.brier[best],
                measured=study.brier[model],
                note=f"Its Brier score after Platt scaling is {study.brier[model]:.3f}, "
                f"against {study.brier[best]:.3f} for {best}; lower is better.",
            )
