"""What the page of one dataset says of its study."""

import pandas as pd

from svmlab.compare.words import hundredths, joined, signed
from svmlab.figures import page, verdicts
from svmlab.stats.result import p_text
from svmlab.studies.wr_svm import Plan, Study, ledger, survey
from svmlab.studies.wr_svm.figures import results, tables
from svmlab.studies.wr_svm.plan import BALLS, LINEAR, OWN, RBF, SOFT, SVM, WRSVM
from svmlab.studies.wr_svm.published import WISCONSIN, published_accuracies
from svmlab.studies.wr_svm.readings import AUTHORS, OURS
from svmlab.studies.wr_svm.statements import ALPHA


def grids(plan: Plan) -> None:
    """Say what the search tries."""
    linear, rbf, widths = (
        joined((f"{value:g}" for value in values), "or")
        for values in (plan.linear_Cs, plan.rbf_Cs, plan.widths)
    )
    page.say(
        f"Here the search has {plan.inner_folds} folds. With the linear kernel, C is {linear}. With RBF, C "
        f"is {rbf}, and γ is {widths} over the sum of the columns' variances."
    )


def one_fit(by_hand: float, study: Study) -> None:
    """Set the first fold's accuracy by the public estimators beside the study's."""
    page.say(
        f"**Check.** That fit scores {by_hand:.1%} on the first fold, where the study has "
        f"{study.fold_accuracies()[RBF, WRSVM].iloc[0]:.1%}."
    )
    if notes := _notes(study):
        page.say(notes)


def accuracy(study: Study, authors: Study | None) -> None:
    """Show the paper's accuracies and ranks beside ours, and fold away the other centres and rules."""
    runs = {OURS: study} | ({AUTHORS: authors} if authors else {})
    table = tables.beside_the_paper(runs)
    shuffled = " A bar spans the means of the different shuffles." * (study.plan.repeats > 1)
    theirs = (
        " *F-SVM's test sets* are {ref}`the ten that its authors published <fsvm-splits>`, on their copy of "
        "the data."
    )
    page.table(
        table,
        "Accuracy in %, and rank among the paper's three methods. The paper's *F-SVM* is a ball round each "
        "class's mean; {doc}`the F-SVM of Wu et al. <fsvm>` is another method." + theirs * (AUTHORS in runs),
        _ranking(table),
        digits=2,
        name="accuracy",
    )
    page.figure(results.accuracies(runs), f"The same accuracies.{shuffled}", name="accuracy")
    if study.added:
        page.table(
            tables.added_gains(study),
            "Your models' gain in points with its 95% interval, by the {term}`corrected t-test`, with Holm's "
            "correction of p.",
            digits=2,
            name="added",
        )
    with page.folded("Every centre and rule, and the test of the balls' effect"):
        _variants(study)


def balls(study: Study) -> None:
    """Show how many balls hold a test row, and fold away their radii."""
    shares, ratios = study.ball_shares().xs("weighted", level="center"), survey.radius_ratios(study.radii)
    page.figure(
        results.coverage(study),
        "How many balls hold a test row. Where several do, the SVM's score has to decide: under the weighted "
        f"balls that is {shares.loc[LINEAR, 'several']:.0%} of the rows with the linear kernel, and "
        f"{shares.loc[RBF, 'several']:.0%} with RBF.",
    )
    page.table(
        tables.radii(study),
        "Each class's radius under the four centres, on all the scaled rows; RBF radii are in the kernel's "
        "feature space, at the γ chosen most often. *Separable* is the share of training folds in which a "
        "hyperplane parts the class from the rest.",
        f"The weighted ball is smaller than the mean ball in {ratios['smaller'].sum()} of {len(ratios)} "
        f"cases. On average its radius is {ratios['weighted_excess'].mean():.2f} times the least possible, "
        f"against {ratios['mean_excess'].mean():.2f} for the mean ball."
        if len(ratios)
        else "Every class is a single point.",
        formats={("", "Separable"): "{:.0%}"},
        fold="Each class's radius",
    )


def conclude(study: Study, authors: Study | None, recorded: pd.DataFrame | None) -> None:
    """Show the verdicts on the `recorded` claims, if the paper has any for this dataset, and the answer."""
    ours, paper = (100 * table["accuracy"] for table in (study.summary(), published_accuracies(study.data)))
    strict = [ours[s, BALLS["weighted", "strict"]] - ours[s, SVM] for s in (LINEAR, RBF)]
    rows = f"a sample of {len(study.data.y):,}" if study.data.subsampled else f"all {len(study.data.y):,}"
    answer = (
        f"On {rows} rows, WR-SVM scores {ours[LINEAR, WRSVM]:.1f}% with the linear kernel and "
        f"{ours[RBF, WRSVM]:.1f}% with RBF, and the plain SVM {ours[LINEAR, SVM]:.1f}% and "
        f"{ours[RBF, SVM]:.1f}%. {_tested(study)} If a point that no class claims counts as wrong, the balls "
        f"change accuracy by {joined(map(signed, strict))} points.{_added(study)}"
    )
    if recorded is not None:
        once = verdicts.each_once(recorded)
        main = once[once["method"].isin(ledger.NAMES.values())]
        page.say("## Verdicts")
        page.claims(
            main,
            "This dataset's cells of the paper's Tables 2 and 3, judged by {doc}`the book's one rule "
            "<verdicts>` in {doc}`every way that we read the paper <readings-wr-svm>`.",
            "Where the figures differ, {doc}`a chapter of its own <why>` looks for the reasons.",
            name="verdicts",
        )
        page.claims(
            once.drop(main.index),
            "The same cells beside two methods that are not the paper's. These stay out of the totals.",
            fold="The F-SVM of Wu et al., and the veto rule",
        )
        answer += (
            f"\n\nThe paper reports {paper[LINEAR, WRSVM]:.1f}% and {paper[RBF, WRSVM]:.1f}% for WR-SVM."
        )
        if authors:
            theirs = 100 * authors.summary()["accuracy"]
            answer += (
                f" On the test sets that F-SVM's authors published, ours scores {theirs[LINEAR, WRSVM]:.1f}% "
                f"and {theirs[RBF, WRSVM]:.1f}%."
            )
        answer += f" The paper's {len(main)} figures for this dataset: {verdicts.tally(main)}."
    page.answer(answer)


def _notes(study: Study) -> str:
    data = study.data
    notes = [page.text(note) for note in study.notes()]
    if data.builtin and data.name == WISCONSIN:
        notes.append(
            "The paper's breast-cancer row has the shape of {doc}`the Ljubljana set "
            "<wr-svm-breast_cancer_ljubljana>`, by which it is judged. This page tries the other set of "
            "that name."
        )
    return " ".join(notes)


def _ranking(table: pd.DataFrame) -> str:
    places = {tables.PAPER: "in the paper", tables.SPLITS[OURS]: "on our folds"}
    places[tables.SPLITS[AUTHORS]] = "on F-SVM's test sets"
    leads = []
    for side, own in table.xs("%", axis=1, level=1).items():
        linear, rbf = (hundredths(own[f"{s} WR-SVM"] - own[f"{s} SVM"]) for s in (LINEAR, RBF))
        leads.append(f"{linear} and {rbf} {places[str(side)]}")
    return f"WR-SVM's lead over the SVM, in points with the linear and the RBF kernel, is {'; '.join(leads)}."


def _variants(study: Study) -> None:
    ours, gains = 100 * study.summary()["accuracy"], tables.gains(study)
    page.table(
        tables.every_method(study),
        "Every method on our folds, in %, ± the standard deviation between test folds. A point that no class "
        "claims gets the SVM's answer under *fallback*, and is wrong under *strict*. Under *veto*, which is "
        "not the paper's rule, a class may claim a point even with a negative score. WR-SVM is the weighted "
        "ball under fallback.",
        f"Giving separable classes the hard margin, as the paper does, changes the linear SVM's accuracy by "
        f"{signed(ours[LINEAR, SVM] - ours[SOFT, SVM])} points."
        if study.separable["separable"].any()
        else "No class is linearly separable, so every margin is soft and the two linear columns agree.",
        name="every-method",
    )
    page.table(
        gains,
        "WR-SVM against the plain SVM: the share of answers that the ball changes, and the gain in points "
        "with its 95% interval, by the {term}`corrected t-test`. The ceiling is the gain if every mistake "
        "outside its answer's ball were mended.",
        digits=2,
        formats={
            "Answers changed": "{:.2%}",
            **dict.fromkeys(["Gain", "Low", "High", "Ceiling"], hundredths),
        },
    )


def _tested(study: Study) -> str:
    gains = tables.gains(study).loc[[LINEAR, RBF]]
    if not gains["Answers changed"].any():
        return "The balls changed no answer."
    if (clear := gains[gains["p"] < ALPHA]).empty:
        return "A test cannot tell the two apart."
    effects = (f"{'help' if r.Gain > 0 else 'hurt'} ({r.Index}, {p_text(r.p)})" for r in clear.itertuples())
    return f"A test finds that the balls {joined(effects)}."


def _added(study: Study) -> str:
    said = ""
    for name in study.added:
        clear = tables.added_gains(study).loc[name].query(f"p < {ALPHA}")["Gain"]
        said += (
            f" {page.text(name)} scores {study.summary().loc[(OWN, name), 'accuracy']:.1%}. Of the SVM and "
            f"WR-SVM with either kernel, it is significantly ahead of {(clear > 0).sum() or 'none'} and "
            f"behind {(clear < 0).sum() or 'none'}."
        )
    return said
