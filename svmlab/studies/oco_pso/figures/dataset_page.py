"""The tables, figures and sentences of one dataset's page, a function a section."""

import pandas as pd

from svmlab import stats
from svmlab.compare.evaluation import unconverged_allowed
from svmlab.compare.models import PRINTED, PSO, REFINED, SVC_LABEL
from svmlab.compare.words import span
from svmlab.figures import boundary, page, statistics, verdicts
from svmlab.harness import claims
from svmlab.stats.result import ALPHA
from svmlab.studies.oco_pso import ablation, ledger
from svmlab.studies.oco_pso.figures import ablation as swarm_plots
from svmlab.studies.oco_pso.figures import protocols, tables
from svmlab.studies.oco_pso.protocol import BASELINES, OPTIMUM, chosen_settings
from svmlab.studies.oco_pso.significance import many_split_tests, one_split_tests
from svmlab.studies.oco_pso.split import Split, groups_of
from svmlab.studies.oco_pso.study import Study
from svmlab.studies.oco_pso.versions import over_readings


def split(split: Split) -> None:
    """Say how the rows were split and preprocessed."""
    assert split.preprocessor is not None
    data, n_test = split.data, len(split.y_test)
    said = (
        f"There are {len(split.y_train):,} training rows with {split.X_train.shape[1]} features, and "
        f"{n_test} test rows. So one test row is worth {100 / n_test:.1f} {{term}}`points <point>` of "
        "accuracy."
    )
    if unused := len(data.y) - len(split.train) - n_test:
        said += f" We leave out {unused} of the rows, {{doc}}`as the paper appears to <readings-oco-pso>`."
    if groups_of(data) is not None:
        kept = "Copied rows"
        if data.groups is not None:
            kept = f"Rows of one *{page.text(data.groups.name or 'group')}*, and any copies,"
        said += (
            f" {kept} stay on one side of every split. Tests on a single split still count them as "
            "independent, so trust the test over many splits."
        )
    page.say(said)
    page.say("\n".join(f"- {page.text(line)}" for line in split.preprocessor.log()))


def scores(study: Study) -> None:
    """Set the paper's Table 5 beside our scores, and fold away the search, the other scores and the times."""
    accuracy, over_seeds = study.medians["accuracy"], study.seeds.query("model == @PRINTED")["accuracy"]
    table = tables.beside_paper([study], ["accuracy", "f1", "mcc", "rank"])
    caption = "Test scores on the one split. We rank by MCC."
    if study.in_paper:
        caption = "The paper's Table 5, with its names and ranks, beside ours. We rank by MCC."
    rivals = accuracy[list(BASELINES)].rename(tables.PAPER_NAMES)
    page.table(
        table.rename(index=tables.PAPER_NAMES),
        f"{caption} Our OCO-PSO is the printed swarm's median over {study.budget.splits} seeds.",
        f"The seed alone moves OCO-PSO's accuracy from {over_seeds.min():.1%} to {over_seeds.max():.1%}. Our "
        f"best baseline has {rivals.max():.1%} ({tables.leaders(rivals)})."
        + " These data are a stand-in, so the two sides need not agree."
        * study.data.stand_in,
        name="scores",
    )
    with page.folded("Every score of every model, and ROC curves"):
        _all_scores(study)
    with page.folded("What the searches chose, and what each fit costs"):
        _costs(study)


def _all_scores(study: Study) -> None:
    table, split = tables.scores_table(study), study.split
    page.table(
        table,
        f"Test scores, with the best in bold. *{OPTIMUM}* is the swarms' problem, solved by SMO. The Brier "
        "score is taken after Platt scaling, and lower is better.",
        f"Best calibrated: {page.text(tables.leaders(-study.brier))}."
        if study.brier.notna().any()
        else "A class is too small for Platt scaling, so there is no Brier score.",
        bold=tables.best_cells(table),
    )
    truth, test_scores, positive = study.two_class_scores([PRINTED, REFINED, *study.rivals])
    page.figure(
        statistics.roc_curves(truth, test_scores),
        f"ROC curves on the test rows for class *{page.text(positive)}*, with the swarms at seed "
        f"{study.seed}.",
    )
    if split.X_train.shape[1] == 2:
        settings = chosen_settings(study.fits.reset_index())
        shown = {m.name: m.build(settings[m.name], study.seed) for m in study.models if m.name != PSO}
        with unconverged_allowed():
            fitted = {name: model.fit(split.X_train, split.y_train) for name, model in shown.items()}
        page.figure(
            boundary.boundary_panels(fitted, split.X_test, split.y_test, columns=2),
            "Each model's decision regions in the standardised features, behind the test rows. Classes are "
            "numbered in sorted order.",
        )


def _costs(study: Study) -> None:
    budget, n_folds = study.budget, len(study.split.search_folds(study.budget.folds))
    page.table(
        tables.settings_table(study),
        f"The settings found by {budget.trials} Bayesian trials of {n_folds} folds, and each search's CPU "
        "time.",
        "Validation accuracy moves in steps of one row, so many settings tie, and two searches need not "
        "agree.",
        formats={"Search (s)": "{:.1f}"},
    )
    measures = ["precision", "recall"] * study.in_paper + ["fit_seconds", "predict_seconds"]
    table = tables.beside_paper([study], measures, study.medians.index.drop(OPTIMUM))
    page.table(
        table,
        "The rest of the paper's Tables 7 and 14. Our times are CPU times of one fit; the paper's are from "
        "other hardware, and may include its search."
        if study.in_paper
        else "CPU time of one fit, and of predicting the test rows.",
        formats={column: tables.rounded for column in table if column[0].endswith("(s)")},
    )


def solutions(study: Study, seed: int) -> None:
    """Show how sparse, feasible and optimal each solver's answer is. `seed` starts the convergence curves."""
    solved = study.medians.loc[[PRINTED, PSO, REFINED, OPTIMUM, SVC_LABEL]]
    vectors, gap = solved["support_vectors"], solved["duality_gap"]
    table = tables.beside_paper([study], [*tables.SOLUTION, "kkt_violation"], solved.index)
    page.table(
        table,
        "Sparsity, feasibility and optimality: medians over seeds, and the worst pair of classes if there "
        "are several. The first four rows answer one problem; SVC has its own $C$ and $\\gamma$.",
        f"The optimum has {vectors[OPTIMUM]:.0f} support vectors. The printed swarm ends with "
        f"{vectors[PRINTED]:.0f}, at a duality gap of {gap[PRINTED]:.2g}."
        + " Over 1, its dual objective is below that of $\\alpha = 0$."
        * bool(gap[PRINTED] > 1),
        formats=dict.fromkeys(table.select_dtypes(float), tables.rounded),
    )
    with page.folded("How the swarms converge"):
        page.figure(
            swarm_plots.convergence(ablation.convergence(study.case(), first_seed=seed)),
            "Convergence of each swarm's best point: its relative distance from the optimal dual objective, "
            "and its violation of the equality constraint."
            + " This is the problem of the two commonest classes."
            * (len(study.split.classes) > 2),
        )
    if study.can_test:
        read, table = over_readings(study), tables.readings_table(study)
        page.say(
            f"Across {len(read)} {{doc}}`readings of the paper <readings-oco-pso>`, its accuracy is "
            f"{span(read['accuracy'], '.1%')}. It keeps {span(read['support_vectors'], '.0f')} "
            f"support vectors, and its duality gap is {span(read['duality_gap'], '.2g')}."
        )
        with page.folded("Under every reading"):
            page.table(
                table,
                f"The printed swarm under each reading: medians over {study.budget.splits} seeds.",
                formats=dict.fromkeys(table.columns[: len(tables.SOLUTION)], tables.rounded),
            )


def many_splits(study: Study) -> None:
    """Show how far one split's scores stray, and test the leads over many."""
    sound, budget = study.sound.table("accuracy"), study.sound_budget
    singles = {"The one split": study.tuned.set_index("model")["accuracy"]}
    if study.in_paper:
        singles["The paper"] = tables.paper_figures(study)["accuracy"]
    page.figure(
        protocols.splits_and_singles(sound, singles, "Test accuracy"),
        f"Accuracy on {len(sound)} splits, with every model tuned inside each by {budget.trials} trials. The "
        "width of a row of dots is how much a result can owe to its split.",
    )
    page.say(
        f"Best on average: {page.text(tables.leaders(sound.mean()))}. Over these splits {_tested(study)}. "
        + page.text(" ".join(study.sound.notes))
    )
    with page.folded("The means and the tests"):
        page.table(
            tables.protocols_table(study),
            "Accuracy under each protocol. *Ranks seen* is a model's best and worst rank on a single split.",
            "A single split puts two of the paper's five models in the opposite order to their means "
            f"{tables.upset_rate(study):.0%} of the time.",
        )
        page.table(
            tables.corrected_tests_table(study),
            "Each rival minus the printed swarm, by the corrected t-test {cite:p}`nadeau2003` and its "
            "Bayesian form {cite:p}`benavoli2017`, which gives the probability that the rival is better, "
            "equivalent or worse.",
        )


def _tested(study: Study) -> str:
    tests = many_split_tests(study)
    clear = tests.loc[tests["p_holm"] < ALPHA, "difference"]
    if clear.empty:
        return "the corrected t-test cannot tell OCO-PSO from any rival"
    sides = {"ahead of": clear.index[clear < 0], "behind": clear.index[clear > 0]}
    said = (f"{side} {page.text(' and '.join(names))}" for side, names in sides.items() if len(names))
    return f"the corrected t-test puts OCO-PSO {', and '.join(said)}"


def significance(study: Study) -> None:
    """Run the paper's tests on the one split, with valid ones beside them."""
    tests = one_split_tests(study)
    alone, together = (tests.loc[tests[p] < ALPHA, "difference"] for p in ("p_unadjusted", "p_valid"))
    said = (
        f"The paper's test calls {tests['significant'].sum()} of {len(tests)} differences significant. "
        f"Valid tests of the same predictions find {len(alone) or 'none'}."
    )
    if len(alone):
        said += (
            f" OCO-PSO leads in {(alone < 0).sum() or 'none'} of them, and Holm's correction for making so "
            f"many comparisons leaves {len(together) or 'none'}."
        )
    page.say(f"{said} But {len(study.split.y_test)} test rows can reveal only a large difference.")
    with page.folded("The paper's bootstrap, its tests, and the valid ones"):
        page.figure(
            statistics.bootstrap_boxes(study.bootstrap),
            "Bootstrap distributions of the four metrics, as in the paper's Figures 2 to 6, with OCO-PSO at "
            f"seed {study.seed}. Boxes span the quartiles, and whiskers the central 95%.",
        )
        page.table(
            tables.significance_table(study),
            "The paper's tests of each rival against the printed swarm, as in its Tables 9 to 13. Δ is the "
            "rival minus OCO-PSO, *d* is Cohen's, and each *p* has Holm's correction.",
        )
        page.table(
            tables.valid_tests_table(study),
            "The bootstrap's 95% interval for each Δ and, in brackets, a valid *p* after Holm's correction: "
            "McNemar's for accuracy, DeLong's for a two-class ROC-AUC, and otherwise a permutation test's.",
        )


def conclusion(study: Study) -> None:
    """Record and show the verdicts on the paper's claims, if it makes any, and give the page's answer."""
    medians, means = study.medians, study.sound.table("accuracy").mean()

    def described(scores: pd.Series) -> str:
        return f"{scores['accuracy']:.1%} accurate with {scores['support_vectors']:.0f} support vectors"

    opening = ""
    if judged := ledger.dataset_claims(study):
        record = claims.record(f"oco-pso-{study.data.name}", judged, study.profile)
        _verdicts(record[record["reading"] == ""])
        paper = described(tables.paper_figures(study).loc[PRINTED])
        opening = f"In the paper OCO-PSO is {paper}. {_how_often_met(record)} "
        if study.can_test and study.data.similar:
            opening += "Our rows follow the paper's law, but are not its rows. "
    reached = "reaches" if medians.loc[PRINTED, "duality_gap"] < ledger.OPTIMAL_GAP else "does not reach"
    page.answer(
        f"{opening}Read literally, our swarm is {described(medians.loc[PRINTED])}, and {reached} the "
        f"optimum. SVC is {described(medians.loc[SVC_LABEL])}.\n\nOver {len(study.sound.table())} splits "
        f"the swarm averages {means[PRINTED]:.1%} and SVC {means[SVC_LABEL]:.1%}; {_tested(study)}. "
        f"{page.text(_added_findings(study))}"
    )


def _verdicts(rows: pd.DataFrame) -> None:
    counted, tests = rows[rows["primary"]], rows["subject"] == "test"
    own = verdicts.tally(counted[counted["subject"] == "method"])
    page.say(
        f"## Verdicts\n\nThe claims about OCO-PSO itself come out as {own}. Those about its baselines come "
        f"out as {verdicts.tally(counted[counted['subject'] == 'baseline'])}. The {{doc}}`page of verdicts "
        "<verdicts>` gives the rule."
    )
    ranges = "A figure's range is the central 95% over seeds or splits."
    groups = {
        "The scores and statements": (rows["primary"] & ~tests, ranges),
        "The significance tables": (tests, "Each is judged by the paper's test, with valid tests beside it."),
        "Claims outside the totals": (
            ~rows["primary"] & ~tests,
            "These are repeated figures, the refined swarm and our own tuning.",
        ),
    }
    for title, (chosen, remark) in groups.items():
        with page.folded(title):
            page.claims(rows[chosen], f"{title}. {remark}")


def _how_often_met(record: pd.DataFrame) -> str:
    read = record.query("method == @PRINTED and reading != '' and source not in ['Abstract', 'Table 8']")
    if (read["verdict"] == "not tested").all():
        return "This run cannot test that, since its data, split or settings are not the paper's."
    met = read["verdict"].isin(["reproduced", "compatible"]).groupby(read["claim"]).sum()
    return (
        f"Our runs match or span that accuracy under {met['accuracy'] or 'none'} of "
        f"{read['reading'].nunique()} {{term}}`readings <reading>` of the paper, and that count under "
        f"{met['support vector count'] or 'none'}."
    )


def _added_findings(study: Study) -> str:
    sound, sentences = study.sound, []
    scores = sound.table("accuracy")
    for name in study.added:
        sentences.append(f"{name} has a mean accuracy of {scores[name].mean():.1%}.")
        for other in (PRINTED, SVC_LABEL):
            test = stats.corrected_ttest(scores[name], scores[other], sound.n_train, sound.n_test)
            sentences.append(test.verdict(name, other))
    return " ".join(sentences)
