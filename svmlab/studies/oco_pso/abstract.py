"""The paper's claims across datasets: the statements of its abstract and conclusions, and its arithmetic."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd

from svmlab.compare.models import FOREST, PSO, SVC_LABEL
from svmlab.harness import claims
from svmlab.harness.claims import Claim
from svmlab.stats.resampling import PAPER_METRICS
from svmlab.stats.result import ALPHA
from svmlab.studies.oco_pso import growth
from svmlab.studies.oco_pso.arithmetic import faults
from svmlab.studies.oco_pso.ledger import OPTIMAL_GAP, PAPER
from svmlab.studies.oco_pso.protocol import BASELINES, OPTIMUM
from svmlab.studies.oco_pso.published import OCO_PSO, SECTION_7_DATASETS, printed, published_results
from svmlab.studies.oco_pso.study import Study
from svmlab.studies.oco_pso.versions import Version, versions

Versions = Sequence[Version]
"""One version of the swarm on each of several datasets."""

_ACCURACY_TOLERANCE = claims.TOLERANCES["accuracy"][0]
# About the standard error of a power that is fitted to four sizes. Within it, SMO's rounding would decide.
_POWER_TOLERANCE = 0.1
_NEARLY = 0.01


class _Outcome(NamedTuple):
    holds: bool
    measured: float
    note: str


def _medians(swarm: Versions, statistic: str, model: str = "") -> pd.Series:
    """Return the swarm's median, or another model's beside it, by dataset."""
    return pd.Series({v.study.data.name: v.medians.loc[model or v.method, statistic] for v in swarm})


def _leads(version: Version, metrics: Sequence[str] = PAPER_METRICS) -> pd.DataFrame:
    """Return the swarm's lead as baselines × metrics."""
    scores = version.medians[list(metrics)]
    return (scores.loc[version.method] - scores.loc[list(BASELINES)]).round(9)


def _on_all(passed: pd.Series, what: str) -> _Outcome:
    return _Outcome(bool(passed.all()), passed.sum(), f"On {passed.sum()} of {len(passed)} datasets {what}.")


def _published_violations() -> pd.Series:
    return published_results()["equality_violation"].xs(OCO_PSO, level="method")


def _reaches_optimum(swarm: Versions) -> _Outcome:
    what = f"the duality gap is under {OPTIMAL_GAP:.0%}; the dual is convex, so it has no false minima"
    return _on_all(_medians(swarm, "duality_gap") < OPTIMAL_GAP, what)


def _violates_at_most(swarm: Versions, allowed: float) -> _Outcome:
    ours = _medians(swarm, "equality_violation")
    return _on_all(ours <= allowed, f"|Σαy| is within {allowed:.3g}; its largest is {ours.max():.2g}")


def _keeps_constraints(swarm: Versions) -> _Outcome:
    return _violates_at_most(swarm, _published_violations().max())


def _violates_little(swarm: Versions) -> _Outcome:
    return _violates_at_most(swarm, _published_violations().drop("sonar").max())


def _violates_under_a_percent(swarm: Versions) -> _Outcome:
    return _violates_at_most(swarm, 0.01)


def _outperforms(swarm: Versions) -> _Outcome:
    leads = pd.concat(map(_leads, swarm)).to_numpy()
    wins, losses = int((leads > 0).sum()), int((leads < 0).sum())
    note = f"Of {leads.size} comparisons on the published splits it leads in {wins} and trails in {losses}."
    return _Outcome(wins > 0 and losses == 0, wins, note)


def _is_mostly_near_best(swarm: Versions) -> _Outcome:
    near = pd.concat([_leads(version).min() for version in swarm]) >= -_NEARLY
    note = f"It is within {_NEARLY} of the best baseline in {near.sum()} of {len(near)} comparisons."
    return _Outcome(near.mean() >= 0.55, near.mean(), note)


def _has_best_f1_and_mcc(swarm: Versions) -> _Outcome:
    best = pd.Series([(_leads(version, ["f1", "mcc"]) >= 0).all(axis=None) for version in swarm])
    return _on_all(best, "no baseline is ahead in either")


def _is_sparser(swarm: Versions) -> _Outcome:
    ratio = _medians(swarm, "support_vectors") / _medians(swarm, "support_vectors", SVC_LABEL)
    return _on_all(ratio < 1, f"it has fewer than SVC: {ratio.min():.1f} to {ratio.max():.1f} times as many")


def _is_significant(swarm: Versions) -> _Outcome:
    tests = pd.concat([version.leads_over_baselines() for version in swarm])
    wins, losses = ((tests["p_holm"] < ALPHA) & (sign * tests["lead"] > 0) for sign in (1, -1))
    note = (
        f"Over other splits, the corrected t-test finds it more accurate in {wins.sum()} of {len(tests)} "
        f"comparisons, and less accurate in {losses.sum()}."
    )
    return _Outcome(wins.mean() > 0.5 and not losses.any(), wins.sum(), note)


def _is_reliable(swarm: Versions) -> _Outcome:
    published = published_results()["accuracy"].unstack()
    lead = published[OCO_PSO] - published[SVC_LABEL]
    steady = [
        v.seeds.loc[v.seeds["model"] == v.method, "accuracy"].std() < lead[v.study.data.name] for v in swarm
    ]
    what = "the standard deviation of its accuracy over seeds is less than its published lead over SVC"
    return _on_all(pd.Series(steady), what)


def _solves_better_than_pso(swarm: Versions) -> _Outcome:
    nearer = _medians(swarm, "distance") < _medians(swarm, "distance", PSO)
    return _on_all(nearer, "it ends nearer the optimal dual objective")


def _is_scalable(version: Version, grown: pd.DataFrame) -> _Outcome:
    ours, exact = grown.loc[version.method, version.reading], grown.loc[growth.EXACT, ""]
    note = (
        f"Its work grows as the rows to the power {ours['power']:.1f}, and SMO's to {exact['power']:.1f}. On "
        f"{ours['rows']:,.0f} rows it does {ours['work'] / exact['work']:,.0f} times SMO's work, for an "
        f"accuracy of {ours['accuracy']:.3f} against {exact['accuracy']:.3f}."
    )
    as_accurate = ours["accuracy"] >= exact["accuracy"] - _ACCURACY_TOLERANCE
    return _Outcome(ours["power"] <= exact["power"] + _POWER_TOLERANCE and as_accurate, ours["power"], note)


def _matches(version: Version, model: str, rival: str) -> _Outcome:
    accuracy = version.medians["accuracy"]
    note = f"{model} has accuracy {accuracy[model]:.3f}, and {rival} {accuracy[rival]:.3f}."
    return _Outcome(accuracy[model] >= accuracy[rival] - _ACCURACY_TOLERANCE, accuracy[model], note)


class _Statement(NamedTuple):
    source: str
    claim: str
    test: Callable[[Versions], _Outcome]
    headline: bool = False
    covers: Callable[[str], bool] = lambda dataset: True
    refined_too: bool = True


OUTPERFORMS = "OCO-PSO consistently outperforms SVC, SGD, decision trees and random forests"
SPARSER = "OCO-PSO needs fewer support vectors than SVC, so is easier to interpret"
CONSTRAINTS = "OCO-PSO strictly enforces the dual's constraints"
SOLVES = "OCO-PSO avoids local minima, and so solves the dual"
SIGNIFICANT = "OCO-PSO's improvements are statistically significant"
SCALABLE = "OCO-PSO is a scalable alternative to SMO"
_STATEMENTS = [
    _Statement("Abstract", OUTPERFORMS, _outperforms, headline=True),
    _Statement("Abstract", SPARSER, _is_sparser, headline=True),
    _Statement("Abstract", CONSTRAINTS, _keeps_constraints, headline=True),
    _Statement("Abstract", SOLVES, _reaches_optimum, headline=True),
    _Statement("Abstract", SIGNIFICANT, _is_significant, headline=True),
    _Statement("Abstract", "OCO-PSO is reliable", _is_reliable),
    _Statement(
        "Section 5.8", "OCO-PSO solves the dual better than PSO", _solves_better_than_pso, refined_too=False
    ),
    _Statement(
        "Section 6.1", "OCO-PSO is best or nearly so in about 60% of comparisons", _is_mostly_near_best
    ),
    _Statement(
        "Section 6.3",
        "OCO-PSO's violations are about 0.01 or less, but on sonar",
        _violates_little,
        covers=lambda dataset: dataset != "sonar",
    ),
    _Statement(
        "Section 7",
        "OCO-PSO has the best F1 and MCC on ionosphere, sonar and the agricultural data",
        _has_best_f1_and_mcc,
        covers=lambda dataset: dataset in SECTION_7_DATASETS,
    ),
    _Statement(
        "Section 7",
        "OCO-PSO's violations are under 1% on ionosphere, sonar and the agricultural data",
        _violates_under_a_percent,
        covers=lambda dataset: dataset in SECTION_7_DATASETS,
    ),
]


def _statements(swarm: Versions, grown: pd.DataFrame) -> Iterator[Claim]:
    first = swarm[0]
    about: dict[str, Any]
    for source, claim, test, headline, covers, refined_too in _STATEMENTS:
        covered = [version for version in swarm if covers(version.study.data.name)]
        if covered and (first.reading or refined_too):
            about = {**first.subject, "headline": headline and bool(first.reading)}
            yield claims.statement(
                paper=PAPER, source=source, claim=claim, **about, **test(covered)._asdict()
            )
    about = {"paper": PAPER, "source": "Abstract", **first.subject}
    if (first.method, first.reading) in grown.index:
        yield claims.statement(**about, claim=SCALABLE, **_is_scalable(first, grown)._asdict())
    for version in swarm:
        if version.study.data.name == "ionosphere":
            about["dataset"] = "ionosphere"
            outcome = _matches(version, version.method, FOREST)
            yield claims.statement(
                **about, claim="OCO-PSO matches the random forest's accuracy", **outcome._asdict()
            )
            if not version.reading:
                about |= {"method": OPTIMUM, "primary": True, "headline": True}
                yield claims.statement(
                    **about,
                    claim="On ionosphere, OCO-PSO's C and γ are as effective as SVC's",
                    **_matches(version, OPTIMUM, SVC_LABEL)._asdict(),
                )


def abstract_claims(studies: Sequence[Study], grown: pd.DataFrame | None = None) -> list[Claim]:
    """Judge the statements that span datasets under each reading, leaving out a stand-in or a subsample.

    Parameters
    ----------
    studies : sequence of Study
        All of one profile.
    grown : DataFrame, optional
        From `svmlab.studies.oco_pso.growth.measure`, which by default runs with the studies' profile.
    """
    usable = [study for study in studies if study.can_test]
    if not usable:
        raise ValueError("Judging the abstract takes a study of at least one of the paper's datasets, whole.")
    summary = growth.summarise(growth.measure(usable[0].profile) if grown is None else grown)
    swarms = zip(*map(versions, usable), strict=True)
    judged = claims.across_readings(claim for swarm in swarms for claim in _statements(swarm, summary))
    return [replace(row, headline=False) if row.verdict == "depends on reading" else row for row in judged]


def untestable_claims() -> list[Claim]:
    """Enter the claims that no run can test, each with its reason."""
    return [
        claims.untestable(
            paper=PAPER,
            source=row.source,
            claim=row.claim,
            reason=row.reason,
            subject="baseline" if "baselines" in row.claim else "method",
        )
        for row in printed("untestable").itertuples()
    ]


def contradictions() -> list[Claim]:
    """Enter each fault of the paper's arithmetic once. Passing checks reproduce nothing, and are left out."""
    return [
        claims.inconsistency(
            consistent=False,
            paper=PAPER,
            source=fault.source,
            dataset="" if fault.dataset == "all" else fault.dataset,
            method=fault.method,
            claim=fault.kind,
            note=fault.finding,
        )
        for fault in faults().itertuples()
    ]
