"""What the chapter across datasets says. `runs` holds the studies that count, under each split's name."""

import numpy as np
import pandas as pd

from svmlab import datasets, stats
from svmlab.compare import additions
from svmlab.compare.words import hundredths, signed
from svmlab.figures import page, statistics, verdicts
from svmlab.studies.wr_svm import Study, background, growth, survey, waveform
from svmlab.studies.wr_svm.figures import results, tables
from svmlab.studies.wr_svm.plan import BALLS, DISTANCE, FSVM, LINEAR, RBF, SOFT, SVM, WRSVM
from svmlab.studies.wr_svm.published import COLUMNS, DATASETS, printed, table4_arithmetic
from svmlab.studies.wr_svm.readings import AUTHORS, OURS, READINGS, WEIGHTS
from svmlab.studies.wr_svm.statements import ALPHA
from svmlab.studies.wr_svm.survey import BySplit, Studies

_VETO = BALLS["weighted", "veto"]
_RANKED = [*COLUMNS.values(), BALLS["weighted", "strict"], _VETO, BALLS["exact", "veto"], FSVM]


def leads(runs: BySplit) -> None:
    """Show WR-SVM's lead over the SVM, in the paper and under every reading."""
    readings = survey.by_reading(runs)
    fallback, strict = (100 * readings.xs(rule, level="rule")["gain"] for rule in ("fallback", "strict"))
    page.figure(
        results.leads(_published_leads(runs), survey.reading_gains(runs, SVM)),
        "What the balls add to the SVM. A dot is one dataset under one kernel, and a bar is their mean.",
    )
    n_significant = _significant(readings)
    page.say(
        f"We ran {len(readings)} versions of the method and its protocol, and WR-SVM is significantly ahead "
        f"in {n_significant or 'none'}. With unclaimed points left to the SVM, its mean lead runs from "
        f"{hundredths(fallback.min())} to {hundredths(fallback.max())} {{term}}`points <point>`. With them "
        f"counted as wrong, it runs from {signed(strict.min())} to {signed(strict.max())}."
    )
    with page.folded("Every version, against the SVM and against the mean ball"):
        for column, rival in {SVM: "the plain SVM", FSVM: "the mean ball, the paper's F-SVM"}.items():
            page.table(
                tables.readings(runs, column),
                f"WR-SVM against {rival}: its mean and worst lead in points, its record over datasets and "
                "kernels, and Wilcoxon's p over the datasets. A loss may be one answer in all the shuffles.",
                formats=dict.fromkeys(["Lead", "Worst"], hundredths),
            )
    with page.folded("Other centres, another rule, and the F-SVM of Wu et al."):
        _variants(runs[OURS])


def reach(runs: BySplit) -> None:
    """Say how much any use of these balls could gain."""
    studies = runs[OURS]
    ceilings = {split: 100 * survey.chosen_means(own, "ceiling") for split, own in runs.items()}
    ceiling = max(ceilings[r.split].loc[r.settings, r.method()].mean() for r in READINGS)
    several = survey.in_several_balls(studies)[["mean", *WEIGHTS.values(), "exact"]]
    page.say(
        f"And the balls overlap: on the median dataset, {several['weighted'].median():.0%} of the test rows "
        "lie in more than one. Suppose that some better rule mended *every* mistake that falls outside its "
        f"ball, and broke nothing. It would gain at most {ceiling:.1f} points on average."
    )
    fewer = several[list(WEIGHTS.values())].lt(several["mean"], axis=0).sum()
    with page.folded("The overlap on each dataset"):
        page.table(
            _linked(100 * several.rename(columns=str.capitalize).rename_axis(columns=None), studies),
            "Test rows in more than one ball, in %, averaged over the kernels.",
            f"The weighted balls share fewer rows than the mean balls on {fewer['weighted']} of "
            f"{len(several)} datasets, and on {fewer[DISTANCE]} with plain distances as weights.",
            digits=1,
        )


def accuracies(runs: BySplit, wisconsin: Study) -> None:
    """Show the paper's Tables 1 to 4 beside ours."""
    studies, paper = runs[OURS], tables.published(runs[OURS])
    above = {
        split: 100 * (paper - survey.cells(own)).loc[[LINEAR, RBF]].dropna(subset=SVM)
        for split, own in runs.items()
    }
    shared = above[OURS].loc[above[AUTHORS].index]
    page.table(
        _linked(tables.side_by_side(runs, RBF, [SVM, "WR-SVM"]), studies),
        "Accuracy in % with the RBF kernel, beside the paper's Table 3. Each name leads to that dataset's "
        "page.",
        f"On our folds, the paper's plain SVM is typically {shared[SVM].abs().median():.1f} points from "
        f"ours, and its WR-SVM {shared[WRSVM].abs().median():.1f}. On F-SVM's test sets the distances are "
        f"{above[AUTHORS][SVM].abs().median():.1f} and {above[AUTHORS][WRSVM].abs().median():.1f}. These "
        "are medians over both kernels and the datasets that have such test sets.\n\nThe breast-cancer row "
        "has the shape of the Ljubljana set. On {doc}`the Wisconsin set <wr-svm-breast_cancer_wisconsin>`, "
        f"which the paper may mean, our SVM scores {wisconsin.summary().loc[(RBF, SVM), 'accuracy']:.1%}. "
        "{doc}`The next chapter <why>` traces the differences step by step.",
        digits=1,
        name="accuracy",
    )
    with page.folded("The paper's Tables 1 to 4 in full"):
        _published_tables(runs)


def radii(studies: Studies) -> None:
    """Show whether the weighted ball is smaller."""
    squared, plain = (survey.all_radii(studies, center) for center in WEIGHTS.values())
    page.say(
        f"Taking each class under each kernel, the weighted ball is smaller than the mean ball in "
        f"{squared['smaller'].sum()} of {len(squared)} cases. Its radius is on average "
        f"{squared['shrink'].mean():.0%} of the mean ball's, and {squared['weighted_excess'].mean():.0%} of "
        "the least possible."
    )
    with page.folded("Every class's radius"):
        page.figure(
            results.radius_excess(squared),
            "Every class of every dataset. Below the line, the weighted ball is smaller than the mean ball.",
        )
        page.table(
            tables.tightness(squared),
            "How often and by how much the weighted ball is smaller, and how far a second round of weighting "
            "moves its radius.",
            f"With the plain distances as weights, it is smaller in {plain['smaller'].sum()} cases, and its "
            f"radius averages {plain['shrink'].mean():.1%} of the mean ball's.",
            formats={"Second round: median change": "{:.1%}"},
        )


def musk(by_row: Study, by_molecule: Study) -> None:
    """Fold away musk's accuracy on new shapes and on new molecules."""
    table = tables.contrast({"By row": by_row, "By molecule": by_molecule})
    with page.folded("Musk: the accuracy on molecules that were never seen"):
        page.table(
            table,
            "Accuracy on musk in %. A row is one shape of a molecule, and the label belongs to the molecule. "
            "Folds by row put a molecule on both sides. Those by molecule are dealt once, and are rougher.",
            f"The RBF SVM scores {table.loc[SVM, (RBF, 'By row')]:.1f}% on new shapes and "
            f"{table.loc[SVM, (RBF, 'By molecule')]:.1f}% on new molecules. Always answering with the larger "
            f"class scores {by_molecule.data.y.value_counts(normalize=True).max():.1%}.",
            digits=1,
        )


def bayes_limit(study: Study) -> None:
    """Fold away the published accuracies on waveform, beside the best that any classifier can expect."""
    bayes, waves = waveform.bayes_accuracy(), datasets.load("waveform")
    draws = np.bincount(np.concatenate([test for _, test in datasets.fsvm_splits("waveform3")[1]]))
    # A row that is tested twice is no new evidence, so overlapping test sets count for fewer rows.
    sizes = {"z, ten folds": len(waves.y), "z, F-SVM's test sets": draws.sum() ** 2 / (draws**2).sum()}
    paper = tables.published({"waveform": study}).droplevel("dataset")[list(COLUMNS.values())]
    scores = paper.set_axis(list(COLUMNS), axis=1).stack()
    z = {name: (scores - bayes) / np.sqrt(bayes * (1 - bayes) / n) for name, n in sizes.items()}
    table = pd.DataFrame({"Paper (%)": 100 * scores, **z}).rename_axis(["Kernel", "Method"])
    highest = table[list(sizes)].max()
    with page.folded("Waveform: the paper's figures beside the best possible"):
        page.table(
            table,
            "Waveform is drawn from a known law {cite:p}`breiman1984`, so the best possible accuracy can be "
            "computed. z is the paper's lead over it in standard errors, which are wider on overlapping "
            "test sets.",
            f"The best classifier can expect {bayes:.1%}, and scores "
            f"{np.mean(waveform.bayes_predictions(waves.X) == waves.codes):.1%} on our rows. The paper's "
            f"highest figure lies {highest.min():.1f} to {highest.max():.1f} standard errors above that. "
            "Chance seldom gives more than two or three.",
            digits=1,
        )


def cost(times: pd.DataFrame) -> None:
    """Fold away how time and memory grow, and the work of one fit."""
    largest, work = (
        times[times["rows"] == times["rows"].max()].set_index("method"),
        background.training_work(),
    )
    columns = {
        "Time: power of n": growth.exponents(times),
        "Memory: power of n": growth.exponents(times, "bytes"),
        "Time (ms)": 1000 * largest["seconds"],
        "Accuracy (%)": 100 * largest["accuracy"],
        "Converged": times.groupby("method")["converged"].all(),
    }
    with page.folded("The cost of training"):
        page.figure(
            results.growth(times, printed("complexity")),
            "Whole fits on waveform with the RBF kernel; a ball's time includes its SVM's. Dotted lines have "
            "the slopes of the paper's upper bounds: n² or n³ for the SVM, and n⁴ for both balls.",
        )
        page.table(
            pd.DataFrame(columns, largest.index).rename_axis("Method"),
            f"The slopes over the three largest sizes, and the fit on {times['rows'].max():,} rows, scored "
            "on other rows.",
            "A mean or weighted ball needs only one or two products with its class's kernel matrix, so it "
            "adds $O(n^2)$ at most. F-SVM keeps a fixed number of kernel components, so its steps are "
            "linear in n.",
            digits=1,
        )
        page.table(
            work.set_axis(["Dual problems", "Further kernel products"], axis=1)
            .rename({"mean ball": "Mean ball"})
            .rename_axis("Method"),
            "The work of one fit on sonar, counted so that no clock is needed.",
            "The paper says that WR-SVM's training is shorter, and names no rival but feature weighting, "
            "which is R-SVM. It cannot undercut the SVM or the mean ball, since it does all their work "
            "first.",
        )


def remarks(trials: pd.DataFrame, studies: Studies) -> None:
    """Fold away the trials of the polynomial kernel and of the separability check."""
    headings = {"rbf": "RBF", "poly": "Polynomial", "the margin": "Margin", "the kernel": "Kernel"}
    parts = {
        "Accuracy (%)": 100 * trials[["rbf", "poly"]],
        "Time with the check ÷ without": trials.iloc[:, 2:],
    }
    lead = 100 * (trials["rbf"] - trials["poly"]).round(12)
    with page.folded("The polynomial kernel, and the time that the separability check saves"):
        page.table(
            _linked(pd.concat(parts, axis=1).rename(columns=headings), studies),
            "Two remarks that the paper does not test, on a sample of each dataset. Both kernels get the "
            "same search. The check may pick the margin or the kernel, and saves time where the ratio is "
            "under 1.",
            f"The RBF kernel leads on {(lead > 0).sum()} datasets and trails on {(lead < 0).sum()}, and its "
            f"mean lead is {signed(lead.mean())} points.",
            digits=1,
        )


def judge(recorded: pd.DataFrame, cells: pd.DataFrame) -> None:
    """Show the verdicts on the `recorded` statements, and count those on the `cells` of Tables 2 and 3."""
    once, figures = verdicts.each_once(recorded), cells[cells["primary"]]
    own, baselines = (figures[figures["subject"] == subject] for subject in ("method", "baseline"))
    main = once["claim"].str.contains("tighter|always smaller|than the plain SVM") & once["primary"]
    page.claims(
        once[main],
        "The paper's main statements, judged by {doc}`the book's one rule <verdicts>`. Each version shows "
        "the number that decided it: a ratio of radii, a share of the balls, or a lead in points.",
        f"The datasets' pages judge the published accuracies. WR-SVM's {len(own)}: {verdicts.tally(own)}. "
        f"The baselines' {len(baselines)}: {verdicts.tally(baselines)}.",
    )
    untestable = once["claim"].isin(printed("untestable")["claim"])
    folds = {
        "method": "Its other statements about its method",
        "baseline": "Its statements about its baselines, its data and the bounds that it quotes",
        "arithmetic": "The paper against itself",
    }
    for subject, title in folds.items():
        rows = once[~main & ~untestable & (once["subject"] == subject)]
        with page.folded(title):
            page.claims(rows, f"{title}. Counted: {verdicts.tally(rows[rows['primary']])}.")
    with page.folded("What cannot be tested"):
        page.claims(once[untestable], "What cannot be tested, and why.")


def conclude(runs: BySplit) -> None:
    """Give the chapter's answer and its finding."""
    studies, readings = runs[OURS], survey.by_reading(runs)
    smaller, gains = survey.all_radii(studies)["smaller"], 100 * readings["gain"]
    paper = signed(100 * _published_leads(runs).mean())
    often = "always" if smaller.all() else "usually" if smaller.mean() > 0.5 else "not usually"
    helped = "significantly more accurate in some versions" if _significant(readings) else "no more accurate"
    added = survey.added(studies)
    sampled = any(study.data.subsampled for study in studies.values())
    page.answer(
        f"The weighted ball was {often} tighter, and the classifier {helped}. The paper reports a mean lead "
        f"of {paper} points over the plain SVM. However we read it, ours is {hundredths(gains.max())} at "
        f"best and {signed(gains.min())} at worst. The paper gives no parameters and we found no code, so "
        "its authors may have run something that we did not. "
        + "This run subsampled some datasets, so it does not test the paper. " * sampled
        + page.text(additions.standing(survey.by_dataset(studies)[_RANKED + added], added, ".1%"))
    )
    page.finding(
        "wr-svm",
        f"WR-SVM's weighted ball was {often} tighter ({smaller.sum()} of {len(smaller)} cases). Its mean "
        f"lead over a plain SVM was {hundredths(gains.max())} points at best, however we read the paper, "
        f"which reports {paper} but gives no parameters.",
    )


def _significant(readings: pd.DataFrame) -> int:
    return int((readings["favour"] & (readings["p"] < ALPHA)).sum())


def _published_leads(runs: BySplit) -> pd.Series:
    paper = tables.published(runs[OURS])
    return paper[WRSVM] - paper[SVM]


def _linked(table: pd.DataFrame, studies: Studies) -> pd.DataFrame:
    titles = {name: study.data.title for name, study in studies.items()}
    links = {name: page.Link(f"wr-svm-{name}", title) for name, title in titles.items() if name in DATASETS}
    return table.rename(index=titles | links).rename_axis("Dataset")


def _variants(studies: Studies) -> None:
    versus = survey.against(studies, SVM)
    shown = versus.assign(gain=100 * versus["gain"])[["gain", "wins", "ties", "losses", "p_holm"]]
    clear = versus[versus["p_holm"] < ALPHA]
    better, worse = (page.text(", ".join(clear.index[clear["favour"] == s]) or "none") for s in (True, False))
    page.table(
        shown.set_axis(["Lead", "Won", "Tied", "Lost", "Holm's p"], axis=1).rename_axis("Method"),
        "Each method against the plain SVM on our folds: its mean lead in points, and its record over "
        "datasets and kernels. A point that no class claims gets the SVM's answer under *fallback*, and is "
        "wrong under *strict*. Under *veto*, which the paper's text excludes, a class may claim a point "
        "with a negative score. F-SVM is here that of {cite:t}`wu2015`; it has one shuffle and capped "
        "kernel components, so it may do better with more of each.",
        f"Significantly better than the SVM: {better}. Worse: {worse}.",
        formats={"Lead": hundredths},
    )
    ranking = stats.friedman(survey.by_dataset(studies)[_RANKED + survey.added(studies)])
    page.figure(
        statistics.critical_difference(ranking),
        "Mean ranks, best on the left. A bar joins methods that Nemenyi's test cannot tell apart "
        f"{{cite:p}}`demsar2006`. {page.text(ranking.verdict())}",
    )


def _published_tables(runs: BySplit) -> None:
    studies = runs[OURS]
    page.table(
        _linked(tables.shapes(studies), studies),
        "The paper's Table 1 beside our copies.",
        "Our image segments keep a constant column, and USPS has one column for each of its 16 × 16 pixels. "
        "Our waveform and USPS are {doc}`similar to the paper's files <datasets>`, not the same rows.",
    )
    captions = {
        LINEAR: "The paper's Table 2: linear kernel",
        SOFT: "Table 2 again, with a soft margin even for a separable class",
        RBF: "The paper's Table 3: RBF kernel",
    }
    for setting, caption in captions.items():
        columns = [*COLUMNS] if setting == SOFT else [*COLUMNS, tables.REAL_FSVM]
        page.table(
            _linked(tables.side_by_side(runs, setting, columns), studies),
            f"{caption}. Accuracy in %. The paper's F-SVM is a ball round each class's mean.",
            digits=2,
        )
    counts = table4_arithmetic().xs((RBF, FSVM), level=("setting", "column"))
    page.table(
        _linked(tables.counts(studies), studies),
        "The paper's Table 4: rows classified correctly. Ours are the mean accuracy times its number of "
        "rows.",
        f"The counts restate the accuracies, with one oddity. Of the paper's {len(counts)} counts for RBF "
        f"F-SVM, {counts['fits_own'].sum()} agrees with the accuracy printed beside it, and "
        f"{counts['fits_svm'].sum()} agree with the plain SVM's in Table 3.",
    )
