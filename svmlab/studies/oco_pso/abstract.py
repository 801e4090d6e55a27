"""The paper's claims across datasets: each statement of its abstract, and its own arithmetic."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import pandas as pd

from svmlab.compare.models import FOREST, PRINTED, REFINED, SVC_LABEL
from svmlab.harness import claims
from svmlab.harness.claims import Claim
from svmlab.stats.resampling import PAPER_METRICS
from svmlab.studies.oco_pso.arithmetic import arithmetic_checks
from svmlab.studies.oco_pso.ledger import OPTIMAL_GAP, PAPER
from svmlab.studies.oco_pso.published import published_results
from svmlab.studies.oco_pso.significance import ALPHA, many_split_tests
from svmlab.studies.oco_pso.study import BASELINES, OPTIMUM, Study


class _Outcome(NamedTuple):
    holds: bool
    measured: float
    note: str


def _medians(studies: Sequence[Study], statistic: str) -> pd.DataFrame:
    """Return datasets × models."""
    return pd.DataFrame({study.data.name: study.medians[statistic] for study in studies}).T


def _on_all(passed: pd.Series, what: str) -> _Outcome:
    return _Outcome(bool(passed.all()), passed.sum(), f"On {passed.sum()} of {len(passed)} datasets {what}.")


def _reaches_optimum(studies: Sequence[Study], model: str) -> _Outcome:
    gaps = _medians(studies, "duality_gap")[model]
    what = f"the duality gap is under {OPTIMAL_GAP:.0%}; the dual is convex, so it has no false minima"
    return _on_all(gaps < OPTIMAL_GAP, what)


def _keeps_constraints(studies: Sequence[Study], model: str) -> _Outcome:
    ours = _medians(studies, "equality_violation")[model]
    allowed = published_results()["equality_violation"].max()
    span = f"ours runs from {ours.min():.2g} to {ours.max():.2g}"
    what = f"|Σαy| is within the paper's worst, {allowed:.3f}; {span}"
    return _on_all(ours <= allowed, what)


def _outperforms(studies: Sequence[Study], model: str) -> _Outcome:
    scores = [study.medians[list(PAPER_METRICS)] for study in studies]
    leads = pd.concat([table.loc[model] - table.loc[list(BASELINES)] for table in scores]).round(9)
    wins, losses = int((leads.to_numpy() > 0).sum()), int((leads.to_numpy() < 0).sum())
    note = f"Of {leads.size} comparisons on the published splits it leads in {wins} and trails in {losses}."
    return _Outcome(wins > 0 and losses == 0, wins, note)


def _is_sparser(studies: Sequence[Study], model: str) -> _Outcome:
    counts = _medians(studies, "support_vectors")
    ratio = counts[model] / counts[SVC_LABEL]
    return _on_all(ratio < 1, f"it has fewer than SVC: {ratio.min():.1f} to {ratio.max():.1f} times as many")


def _is_significant(studies: Sequence[Study], model: str) -> _Outcome:
    tests = pd.concat({study.data.name: many_split_tests(study, model) for study in studies})
    significant = tests["p_holm"] < ALPHA
    wins, losses = (significant & (tests["difference"] < 0)), (significant & (tests["difference"] > 0))
    note = (
        f"Over repeated splits, the corrected t-test finds it more accurate in {wins.sum()} of {len(tests)} "
        f"comparisons, and less accurate in {losses.sum()}."
    )
    return _Outcome(wins.mean() > 0.5 and not losses.any(), wins.sum(), note)


def _is_reliable(studies: Sequence[Study], model: str) -> _Outcome:
    published = published_results()["accuracy"].unstack()
    steady = {}
    for study in studies:
        accuracy = study.seeds.loc[study.seeds["model"] == model, "accuracy"]
        lead = published.loc[study.data.name, "OCO-PSO"] - published.loc[study.data.name, SVC_LABEL]
        steady[study.data.name] = accuracy.std() < lead
    what = "the standard deviation of its accuracy over seeds is less than its published lead over SVC"
    return _on_all(pd.Series(steady), what)


def _is_scalable(studies: Sequence[Study], model: str) -> _Outcome:
    seconds = _medians(studies, "fit_seconds")
    ratio = seconds[model].sum() / seconds[SVC_LABEL].sum()
    note = f"A fit takes {ratio:.0f} times as long as SMO's, and needs the whole kernel matrix in memory."
    return _Outcome(ratio <= 1, ratio, note)


# Each statement, its test, and whether the first page shows it.
_STATEMENTS: list[tuple[str, Callable[[Sequence[Study], str], _Outcome], bool]] = [
    ("OCO-PSO consistently outperforms SVC, SGD, decision trees and random forests", _outperforms, True),
    ("OCO-PSO needs fewer support vectors than SVC, so is easier to interpret", _is_sparser, True),
    ("OCO-PSO strictly enforces the dual's constraints", _keeps_constraints, True),
    ("OCO-PSO avoids local minima, and so solves the dual", _reaches_optimum, False),
    ("OCO-PSO's improvements are statistically significant", _is_significant, True),
    ("OCO-PSO is reliable", _is_reliable, False),
    ("OCO-PSO is a scalable alternative to SMO", _is_scalable, False),
]


def _ionosphere_claims(study: Study) -> Iterator[Claim]:
    """Judge the abstract's comparisons on its example. The dataset's own page judges the figures."""
    accuracy = study.medians["accuracy"]
    tolerance = claims.TOLERANCES["accuracy"][0]
    for claim, model, rival, primary, headline in [
        ("OCO-PSO matches the random forest's accuracy", PRINTED, FOREST, True, False),
        ("OCO-PSO matches the random forest's accuracy", REFINED, FOREST, False, False),
        ("On ionosphere, OCO-PSO's C and γ are as effective as SVC's", OPTIMUM, SVC_LABEL, True, True),
    ]:
        yield claims.statement(
            paper=PAPER,
            source="Abstract",
            dataset=study.data.name,
            method=model,
            claim=claim,
            primary=primary,
            headline=headline,
            holds=accuracy[model] >= accuracy[rival] - tolerance,
            measured=accuracy[model],
            untested="a subsample" if study.data.subsampled else "",
            note=f"{model} has accuracy {accuracy[model]:.3f}, and {rival} {accuracy[rival]:.3f}.",
        )


def abstract_claims(studies: Sequence[Study]) -> list[Claim]:
    """Judge the abstract on the studies of the paper's datasets, leaving out a stand-in or a subsample."""
    usable = [s for s in studies if s.in_paper and not (s.data.stand_in or s.data.subsampled)]
    if not usable:
        raise ValueError("Judging the abstract takes a study of at least one of the paper's datasets, whole.")
    judged = [
        claims.statement(
            paper=PAPER,
            source="Abstract",
            claim=claim,
            method=model,
            primary=model == PRINTED,
            headline=headline and model == PRINTED,
            **test(usable, model)._asdict(),
        )
        for claim, test, headline in _STATEMENTS
        for model in (PRINTED, REFINED)
    ]
    return judged + [c for s in usable if s.data.name == "ionosphere" for c in _ionosphere_claims(s)]


def contradictions() -> list[Claim]:
    """Enter the arithmetic checks that fail. Those that pass reproduce nothing, so they are not counted."""
    checks = arithmetic_checks()
    return [
        claims.inconsistency(
            consistent=check.consistent,
            paper=PAPER,
            source=check.source,
            dataset="" if check.dataset == "all" else check.dataset,
            method=check.method,
            claim=check.kind,
            note=check.finding,
        )
        for check in checks[~checks["consistent"]].itertuples()
    ]
