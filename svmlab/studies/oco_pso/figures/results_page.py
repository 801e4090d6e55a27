"""The tables, figures and sentences of the chapter across datasets, a function a section."""

from collections.abc import Mapping, Sequence

import pandas as pd

from svmlab import stats
from svmlab.compare.additions import standing
from svmlab.compare.arena import SOLVED
from svmlab.compare.models import PRINTED, PSO, REFINED, SVC_LABEL
from svmlab.compare.words import signed, span
from svmlab.figures import page, statistics
from svmlab.stats.result import ALPHA
from svmlab.studies.oco_pso import ablation, abstract, arithmetic, growth, ledger
from svmlab.studies.oco_pso.figures import ablation as swarm_plots
from svmlab.studies.oco_pso.figures import ablation_report as report
from svmlab.studies.oco_pso.figures import headline, tables
from svmlab.studies.oco_pso.figures.tables import ACCURACY, LEAD
from svmlab.studies.oco_pso.protocol import OPTIMUM
from svmlab.studies.oco_pso.study import Study
from svmlab.studies.oco_pso.versions import over_readings, versions

Studies = Sequence[Study]


def _testable(studies: Studies) -> list[Study]:
    return [study for study in studies if study.can_test]


def _some(passed: Sequence[bool] | pd.Series) -> str:
    """Count the cases that pass, as in "2 of 4"."""
    return f"{sum(passed) or 'none'} of {len(passed)}"


def control(measured: Mapping[str, Mapping[str, float]], studies: Studies) -> None:
    """Say whether SVC's scores, `measured` by dataset, are the paper's. Fold away Tables 1 and 2."""
    table, n_equal, n_figures = tables.control_table(measured)
    page.say(
        f"{n_equal} of the {n_figures} scores agree to every printed digit. Only sonar is a blind check: we "
        "chose ionosphere's rows, and the generator of the imbalanced data, because they give these figures."
    )
    with page.folded("The control, and the paper's Tables 1 and 2"):
        page.table(tables.titled(table), "Our SVC at the paper's settings, beside its Table 5.")
        page.table(
            tables.data_table(studies),
            "The datasets, as in Table 1.",
            "The paper's class sizes for sonar are those of its training rows. It does not say which rows of "
            "the crop data it took, so ours follow the same law but are other rows.",
        )
        page.table(
            tables.preprocessing_table(studies),
            "The published split after preprocessing, as in Table 2.",
            "On diabetes and ionosphere the paper's accuracies fit fewer test rows than its table states, "
            "and we follow the accuracies.",
        )


def headline_figure(studies: Studies) -> None:
    """Draw the paper's four promises under every reading, and say what the figure shows."""
    testable = _testable(studies)
    evidence = pd.DataFrame(claim for study in testable for claim in ledger.headline_claims(study))
    if drawn := headline.across_readings(evidence):
        page.figure(*drawn)
    read = pd.concat({study.data.name: over_readings(study) for study in testable})
    paper = pd.DataFrame({s.data.name: tables.paper_figures(s).loc[PRINTED] for s in testable}).T
    vectors = pd.DataFrame({study.data.name: study.medians["support_vectors"] for study in testable}).T
    fewest = read["support_vectors"].groupby(level=0, sort=False).min()
    kept = read["equality_violation"].sub(paper["equality_violation"], level=0) <= 0
    every_step = kept.index.get_level_values(1).str.contains("every step")
    page.say(f"""
        - **The optimum.** The smallest duality gap is {read["duality_gap"].min():.0%}.
        - **The constraint.** The paper's text restores it at every step, and then it is kept as well as
          published in {kept[every_step].mean():.0%} of the cases. Its listings restore it only after OCO,
          and then in {kept[~every_step].mean():.0%}.
        - **Size.** At its sparsest the swarm has fewer support vectors than SVC on
          {_some(fewest < vectors[SVC_LABEL])} datasets, and as few as published on
          {(fewest <= paper["support_vectors"]).sum() or "none"}. The published count is below the exact
          optimum's on {_some(paper["support_vectors"] < vectors[OPTIMUM])}; a smaller model can be had by
          {{doc}}`compressing that one <sparse>`.
    """)
    with page.folded("Support vectors, constraints and duality gaps (Table 7)"):
        table = tables.beside_paper(studies, tables.SOLUTION, [PRINTED, REFINED, OPTIMUM, SVC_LABEL])
        page.table(
            table,
            "Support vectors, the equality constraint and the duality gap, for the literal swarm. "
            f"*{OPTIMUM}* is the swarms' problem, solved by SMO.",
            formats=dict.fromkeys(table.select_dtypes(float), tables.rounded),
        )


def scores(studies: Studies) -> None:
    """Show OCO-PSO's accuracy and lead beside the paper's. Fold away Table 5 and the means over splits."""
    testable = _testable(studies)
    table, means = tables.leads_table(testable), tables.sound_means(studies)
    paper = table[ACCURACY, "Paper"].mean()
    misses = (
        100 * pd.concat([over_readings(study)["accuracy"] for study in testable], axis=1).mean(axis=1) - paper
    )
    exact = 100 * sum(study.medians.loc[OPTIMUM, "accuracy"] for study in testable) / len(testable) - paper
    average = means.loc[table.index].mean()
    page.table(
        table,
        "OCO-PSO's accuracy, and its lead over the best of four baselines. Ours is the literal swarm's "
        f"median over {testable[0].budget.splits} seeds. The last column tunes every model alike on each of "
        f"{testable[0].sound_budget.splits} splits.",
        f"On average our accuracy differs from the paper's by {span(misses, '+z.1f')} {{term}}`points "
        "<point>`, depending on how we read it. An exact solver's differs by "
        f"{span(exact, '+z.1f')}. Over many splits the literal swarm averages "
        f"{average[PRINTED]:.1%}, the refined one {average[REFINED]:.1%} and SVC {average[SVC_LABEL]:.1%}.",
        formats={column: "{:.1f}" if column[0] == ACCURACY else signed for column in table},
        name="leads",
    )
    over_svc = pd.DataFrame(
        [100 * version.lead(SVC_LABEL, "accuracy").difference for version in versions(study)[:-1]]
        for study in testable
    ).mean()
    page.say(
        "At the paper's settings for both, the swarm's lead over SVC on other splits is "
        f"{span(over_svc, '+z.1f')} points, depending on how we read the paper."
    )
    with page.folded("Every model's scores (Tables 5 and 6), and their means over many splits"):
        added = dict.fromkeys(name for study in studies for name in study.added)
        shown = [PRINTED, REFINED, *tables.PAPER_MODELS[1:], *added]
        page.table(
            tables.beside_paper(studies, ["accuracy", "f1", "mcc", "rank"], shown),
            "Test scores on the published split, as in Table 5. We rank by MCC, without the refined swarm.",
        )
        upsets = [tables.upset_rate(study) for study in studies]
        page.table(
            means.T.rename_axis("Model"),
            "Mean accuracy over many splits, with the best in bold.",
            "A single split puts two of the paper's five models in the opposite order to their means "
            f"{span(upsets, '.0%')} of the time, by dataset.",
            bold=tables.best_cells(means.T),
        )
        ranking = stats.friedman(means)
        page.figure(
            statistics.critical_difference(ranking),
            f"Mean ranks over the datasets; a bar joins models that cannot be told apart. "
            f"{page.text(ranking.verdict())} With so few datasets, only a very large difference can be "
            "detected.",
        )


def significance(studies: Studies) -> None:
    """Count the significant differences between the literal swarm and the baselines, by kind of test."""
    testable = _testable(studies)
    counts = tables.significance_counts(testable)
    found = counts["Ahead"] + counts["Behind"]
    many = counts.loc[tables.MANY_SPLITS_TEST]
    page.say(
        f"On our runs it calls {found[tables.PAPERS_TEST]} of {counts.loc[tables.PAPERS_TEST, 'Of']} "
        "differences significant. Valid tests of the same predictions find "
        f"{found[tables.EACH_TEST] or 'none'}, and {found[tables.VALID_TEST] or 'none'} once we allow for "
        "making so many. But test sets this small can hide real differences. Over "
        f"{testable[0].budget.splits} other splits, the {{term}}`corrected t-test` finds the swarm more "
        f"accurate in {many['Ahead'] or 'none'} of {many['Of']} comparisons, and less accurate in "
        f"{many['Behind'] or 'none'}."
    )
    with page.folded("The counts by kind of test"):
        page.table(
            counts,
            "Comparisons in which the literal swarm is significantly ahead of a baseline, or behind it. "
            "The first three rows take four metrics on the published split. The last takes accuracy on "
            "other splits, at fixed settings. All rows but the second have Holm's correction within each "
            "dataset.",
        )


def against_pso(studies: Studies, runs: pd.DataFrame) -> None:
    """Say what OCO adds to plain PSO: in Table 8, over other splits, and over the seeds of `runs`."""
    testable = _testable(studies)
    table = tables.beside_paper(studies, ["accuracy", "mcc"], [PSO, PRINTED], source="Table 8")
    accuracy = 100 * table.loc[[study.data.title for study in testable], "Accuracy"]
    gain = (accuracy.xs(PRINTED, level="Model") - accuracy.xs(PSO, level="Model")).mean()
    distance = report.summarise_seeds(runs)["Distance"]
    page.say(
        f"**OCO** changes plain PSO's accuracy by {signed(gain['Paper'])} points in the paper, and by "
        f"{signed(gain['Ours'])} here. It ends significantly nearer the optimum on "
        f"{_some((distance['OCO-PSO'] < distance['PSO']) & (distance['p'] < ALPHA))} datasets."
    )
    contests = {}
    for study in testable:
        leads = [version.lead(PSO, "accuracy") for version in versions(study)[:-1]]
        clear = [lead.difference for lead in leads if lead.pvalue < ALPHA]
        contests[study.data.title] = {
            LEAD: span([100 * lead.difference for lead in leads], "+z.1f"),
            "Ahead": sum(lead > 0 for lead in clear),
            "Behind": sum(lead < 0 for lead in clear),
        }
    with page.folded("OCO-PSO against plain PSO (Table 8)"):
        page.table(
            table,
            "Plain PSO and OCO-PSO at identical settings, as in Table 8. Ours are medians over seeds.",
            formats={(metric, "Paper"): "{:.2f}" for metric in ("Accuracy", "MCC")},
        )
        page.table(
            pd.DataFrame.from_dict(contests, orient="index").rename_axis("Dataset"),
            f"OCO-PSO's lead in accuracy over PSO on other splits, across {len(leads)} readings, and under "
            "how many the corrected t-test puts it ahead or behind, with no correction for their number.",
        )
        page.figure(
            swarm_plots.seeds(runs),
            "PSO and OCO-PSO at the paper's settings, a dot a seed. *Distance* is $|D - D^*| / D^*$, where "
            "$D$ is the dual objective reached and $D^*$ the optimum. These runs have their own seeds.",
        )
        page.table(
            report.summarise_seeds(runs),
            "Means of the same runs, geometric for distances. Each *p* is paired over seeds, with Holm's "
            "correction.",
            report.say_seeds(runs),
        )


def parts(runs: Mapping[str, pd.DataFrame]) -> None:
    """Say which operators and changes matter, from `svmlab.studies.oco_pso.ablation.study`."""
    factor = report.summarise_operators(runs["operators"])["Distance ×"]
    refined = report.summarise_changes(runs["changes"]).loc["refined"]
    solved = {True: "solves", False: "does not solve"}
    distance, work = refined["Distance"], refined["Work (millions)"]
    page.say(
        "**Within OCO,** removing all five learning operators multiplies the distance from the optimum by "
        f"{factor[ablation.ALL_OPERATORS]:.2f}. Removing its projection too multiplies it by "
        f"{factor[ablation.ALL_OF_OCO]:.2f}.\n\n"
        f"**The refined swarm** {solved[distance[ablation.NO_EXACT_STEPS] < SOLVED]} the problem without its "
        f"exact steps. With those steps and no swarm it {solved[distance[ablation.NO_SWARM] < SOLVED]} it, "
        f"for {work[ablation.NO_SWARM] / work[ablation.UNCHANGED]:.0%} of the work."
    )
    with page.folded("Each operator, and each change that refines the swarm"):
        page.figure(
            swarm_plots.operators(runs["operators"]),
            "The printed swarm without each OCO operator. To the right of 1, the operator was helping.",
        )
        page.table(
            report.summarise_operators(runs["operators"]),
            "The factor by which each removal multiplies the distance, with its 95% interval.",
            report.say_operators(runs["operators"]),
            formats={"Change in accuracy": "{:+z.3f}"},
        )
        page.figure(
            swarm_plots.changes(runs["changes"]),
            "Each change added to a small printed swarm, and taken from a refined one. *Work* counts the "
            "kernel entries used.",
        )
        page.table(
            report.summarise_changes(runs["changes"]),
            "The changes, averaged over datasets and seeds.",
            report.say_changes(runs["changes"]),
        )
    with page.folded("Would more particles, iterations or OCO help?"):
        page.figure(
            swarm_plots.sensitivity(runs["sensitivity"]),
            "Sensitivity to swarm size, iterations and the OCO interval. Thin lines are datasets, and "
            "thick ones their mean.",
        )
        page.table(
            report.summarise_sensitivity(runs["sensitivity"]),
            "The sizes, averaged over datasets and seeds.",
            report.say_sensitivity(runs["sensitivity"]),
        )


def scale(grown: pd.DataFrame) -> None:
    """Compare the growth of the swarm's work with SMO's, from `svmlab.studies.oco_pso.growth.measure`."""
    grew = growth.summarise(grown)
    exact, swarm = grew.loc[growth.EXACT, ""], grew.loc[PRINTED]
    page.say(
        f"**With more rows,** the swarm's work grows as their number to the power "
        f"{span(swarm['power'], '.1f')}, and SMO's to the power {exact['power']:.1f}. But on "
        f"{exact['rows']:,.0f} rows it does at least {swarm['work'].min() / exact['work']:,.0f} times SMO's "
        "work, and it holds the whole kernel matrix."
    )
    columns = {
        "power": ("Power", ".1f"),
        "work": ("Work (millions)", ",.1f"),
        "accuracy": ("Accuracy", ".3f"),
    }
    solvers = grew.assign(work=grew["work"] / 1e6).groupby("model", sort=False)
    ranges = {name: solvers[column].agg(span, form) for column, (name, form) in columns.items()}
    with page.folded("Work and accuracy as the rows grow"):
        page.table(
            pd.DataFrame(ranges).rename_axis("Solver"),
            f"How the kernel entries read grow from {grown['rows'].min():,} to {grown['rows'].max():,} rows "
            "of the crop data's law, and the work and test accuracy on the most. A range spans the "
            "readings.",
            "A swarm takes a fixed number of steps, so slow growth counts only if its accuracy keeps up.",
        )


def statements(record: pd.DataFrame, studies: Studies) -> None:
    """Show the verdicts that `record` holds, and link to each dataset's page."""
    rows, checks = record[record["reading"] == ""], arithmetic.arithmetic_checks()
    faults, untested = rows["subject"] == "arithmetic", rows["verdict"] == "not tested"
    judged = rows[~faults & ~untested]
    links = ", ".join(f"{{doc}}`{s.data.title} <oco-pso-{s.data.name}>`" for s in studies if s.in_paper)
    page.say(
        f"Of the paper's {judged['primary'].sum()} general statements, "
        + _outcomes(judged.loc[judged["primary"], "verdict"])
        + f". Its tables also disagree with each other or its text in {faults.sum()} places, and pass "
        f"{checks['consistent'].sum()} other checks. Each dataset's page judges its own figures: {links}."
    )
    with page.folded("The statements"):
        page.claims(judged[judged["primary"]], "The statements that span datasets, under every reading.")
        page.claims(judged[~judged["primary"]], "The same for the refined swarm, which is not the paper's.")
    with page.folded("The paper against itself"):
        page.claims(
            rows[faults],
            "The mismatches, each once. A figure printed twice should agree with itself, an accuracy "
            "should be a whole number of test rows, and a row of metrics should come from some confusion "
            "matrix. A check allows for rounding.",
        )
    with page.folded("What cannot be tested"):
        page.claims(rows[untested], "The claims that no run can test.")


def _outcomes(found: pd.Series) -> str:
    held, open_, failed = (
        (found == v).sum() or "none" for v in ("reproduced", "depends on reading", "not reproduced")
    )
    return f"{held} held however we read it, {open_} held for some ways of reading it, and {failed} for none"


def answer(record: pd.DataFrame, studies: Studies) -> None:
    """Give the chapter's answer, and its finding for the first page."""
    testable, verdict = _testable(studies), record[record["primary"]].set_index("claim")["verdict"]
    table = tables.leads_table(testable)
    solved = pd.concat(over_readings(study)["duality_gap"] < ledger.OPTIMAL_GAP for study in testable)
    optimum = (
        f"reached the optimum in {_some(solved)} cases" if solved.any() else "never reached the SVM's optimum"
    )
    qualities = {"smaller": verdict[abstract.SPARSER], "more accurate": verdict[abstract.OUTPERFORMS]}
    lacks = " or ".join(name for name, found in qualities.items() if found == "not reproduced")
    has = " and ".join(name for name, found in qualities.items() if found != "not reproduced")
    models = ", but ".join(
        [f"were not consistently {lacks}"] * bool(lacks) + [f"could be consistently {has}"] * bool(has)
    )
    against = f"{optimum}, and its models {models} than the baselines"
    # Table 5 prints a tenth of a point.
    matched = table[ACCURACY, "Ours"].round(1) >= table[ACCURACY, "Paper"]
    in_favour = (
        f"Read literally, it reached the published accuracy on {_some(matched)} datasets, and tied "
        f"or beat the best baseline on {(table[LEAD, 'Ours'] >= 0).sum() or 'none'}."
    )
    added = dict.fromkeys(name for study in studies for name in study.added)
    page.finding("oco-pso", f"However we read it, OCO-PSO {against}. {in_favour}")
    means = tables.sound_means(testable).mean()
    lead = 100 * (means[PRINTED] - means[SVC_LABEL])
    page.answer(
        f"However we read the paper, the swarm {against}. {in_favour} But one split is noisy: over many, "
        f"that version averaged {abs(lead):.1f} points {'above' if lead > 0 else 'below'} an ordinary SVM. "
        + page.text(standing(tables.sound_means(studies), added))
    )
