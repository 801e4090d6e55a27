"""The solver race's curves, and what the study of solvers says of it."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from svmlab.compare.models import PRINTED, REFINED
from svmlab.compare.words import span
from svmlab.datasets import Dataset
from svmlab.figures import page, style
from svmlab.studies.oco_pso import race
from svmlab.studies.oco_pso.figures.ablation import DISTANCE, legend_above, mark_zero

STANDINGS = {"Distance": "{:.3g}", "|Σαy|": "{:.3g}", "Accuracy": "{:.1%}", "Time (ms)": "{:,.1f}"}
"""The formats of `svmlab.studies.oco_pso.race.Race.standings`."""

_COSTS = {"seconds": ("CPU time (ms)", 1e3), "work": ("Work (kernel entries used)", 1)}


def progress(curves: pd.DataFrame, cost: str = "seconds") -> Figure:
    """Draw each solver's distance from the optimum against ``"seconds"`` or ``"work"``, a panel a dataset.

    `curves` is that of a `svmlab.studies.oco_pso.race.Race`. A dot marks where a solver ended. One that did
    not count this cost is a dashed line at the distance where it ended.
    """
    label, factor = _COSTS[cost]
    n_panels = curves["dataset"].nunique()
    columns = min(n_panels, 2)
    rows = -(-n_panels // columns)
    figure = Figure(figsize=(style.WIDTH, 1.4 + 2.2 * rows))
    for k, (dataset, panel) in enumerate(curves[curves[cost] != 0].groupby("dataset", sort=False)):
        ax = figure.add_subplot(rows, columns, k + 1)
        for solver, run in panel.groupby("solver", sort=False):
            line: dict[str, Any] = {
                "color": style.color(solver),
                "label": style.text(solver),
                "linewidth": 1.5,
                "markersize": 4.5,
            }
            # Warm starts retrace the first solver's curve, which must stay in sight.
            line["zorder"] = 3 if solver == panel["solver"].iloc[0] else 2
            if run[cost].isna().all():
                ax.axhline(run["distance"].iloc[-1], linestyle="--", **line)
            else:
                ax.plot(factor * run[cost], run["distance"], "o-", markevery=[-1], **line)
        mark_zero(ax)
        ax.set(xscale="log", yscale="log", title=style.text(dataset))
        ax.xaxis.set_major_locator(LogLocator(numticks=6))
        ax.minorticks_off()
        ax.set_xlabel(label if k >= n_panels - columns else "")
        ax.set_ylabel("" if k % columns else DISTANCE)
    legend_above(figure)
    return figure


def show_best_shots(raced: race.Race, tables: Sequence[Dataset], profile: str) -> None:
    """Say how near the tuned and warm-started swarms came, and fold away the whole race."""
    titles, effort = {"dataset": {data.label: data.title for data in tables}}, race.EFFORT[profile]
    raced = race.Race(raced.results.replace(titles), raced.curves.replace(titles))
    later = (race.HEAD_START, *race.WARM_STARTS)
    cold = raced.only([name for name in raced.results["solver"].unique() if name not in later])
    distance, ratios = cold.standings()["Distance"].unstack(), cold.work_against_smo()
    handovers, tuned = raced.handovers(), distance[race.TUNED]
    closed, cost = handovers["Share closed"], handovers["Work ÷ SMO's"]
    wins = (ratios.loc[[PRINTED, REFINED, race.TUNED]] < 1).sum(axis=None) + ((cost < 1) & (closed > 0)).sum()
    page.say(
        f"""The tuned swarm ends nearer the optimum than the published one on
        {(tuned < distance[PRINTED]).sum()} of {len(tuned)} problems, at a distance of {span(tuned, ".2g")},
        where doing nothing scores 1.
        Tuned for a warm start, it closes {span(closed[race.WARM], "z.0%")} of the distance that SMO left.
        {f"In {wins} of the comparisons OCO-PSO" if wins else "Cold, tuned or warm-started, OCO-PSO never"}
        came as near as SMO with less work."""
    )
    with page.folded("The race, problem by problem"):
        page.say(
            f"""On the paper's datasets, a problem is the training part of its split, at the C and γ that it
            chose for its swarm, and the published swarms have its numbers of particles and iterations. Any
            other has C = 1, and its largest class against the rest. Pegasos makes 1,000 passes, and annealing
            up to three million proposals. SMO takes a record every 20 steps, which adds to its time and work.
            The tuned swarm is the best of {effort["trials"]} trials of a Bayesian search over nine settings,
            run for {effort["stretch"]} times a trial's length."""
        )
        caption = f"Each solver's fastest run of {effort['seeds']} seeds. A dot marks where it ended."
        page.figure(progress(cold.curves, "seconds"), caption, name="race")
        page.table(
            ratios,
            "The work that a solver took to get as near as it ever did, or within 10⁻⁶, as a multiple of "
            "SMO's to get as near. A dash means that it never improved on α = 0, or counts no work.",
            formats=dict.fromkeys(ratios.columns, lambda ratio: f"{ratio:,.{int(ratio < 10)}f}"),
            name="race work",
        )
        page.table(
            cold.standings(),
            "Medians over the seeds, and the best time. Pegasos is not bound by the equality constraint. "
            "Accuracy on one small test set is a noisy judge of a solver.",
            formats=STANDINGS,
            name="race standings",
        )
    with page.folded("The warm starts"):
        work = raced.results.pivot_table("work", "dataset", "solver", aggfunc="median")
        page.figure(
            progress(raced.only([race.EXACT, *race.WARM_STARTS]).curves, "work"),
            "The warm starts follow SMO's curve until the handover.",
            name="warm starts",
        )
        page.table(
            handovers,
            "The distance at the handover, the share of it that each swarm then closed, and its work for "
            "that as a multiple of SMO's to close all of it. An infeasible α can overshoot, and close less "
            "than none.",
            "With the head start, the refined swarm does "
            f"{span(work[race.WARM_REFINED] / work[REFINED], '.0%')} of its usual work.",
            formats={"Handed over at": "{:.2g}", "Share closed": "{:z.1%}", "Work ÷ SMO's": "{:,.0f}"},
            name="handovers",
        )


def show_multiclass(scores: pd.DataFrame) -> None:
    """Fold away what `svmlab.studies.oco_pso.race.multiclass` measured."""
    table = race.summarise_multiclass(scores)
    accuracy = 100 * table["Accuracy"].unstack()
    lead = accuracy.sub(accuracy["SVC"], axis=0)
    with page.folded("The swarm with three classes or more"):
        page.table(
            table,
            f"""The paper's §7.1 asks for a multiclass OCO-PSO, which `OCOPSOClassifier(multiclass=...)` is.
            These are means over {scores["split"].nunique()} splits, with the same C and γ for every model.
            The p-value is the {{term}}`corrected t-test`'s against SVC, with Holm's adjustment.""",
            f"""The refined swarm is within {lead[REFINED].abs().max():.1f} points of SVC. The published one
            differs from SVC by {span(lead[PRINTED], "+.1f")} points, and
            {(table["p"] < 0.05).sum() or "none"} of the {table["p"].count()} differences are significant.""",
            formats={"Accuracy": "{:.1%}", "Duality gap": "{:.1g}", "Time (ms)": "{:,.0f}", "p": "{:.2f}"},
            name="multiclass swarm",
        )


def show_fronts(fronts: pd.DataFrame, n_test: int) -> None:
    """Show a swarm's front beside reduced sets.

    By number of vectors, the columns are its share of the optimal dual objective, its test accuracy, and
    theirs.
    """
    objective, swarm, reduced = (100 * fronts[column] for column in fronts)
    figure = Figure(figsize=(style.WIDTH, 3.2))
    left, right = figure.subplots(1, 2, sharex=True)
    left.plot(objective, "o", color=style.VERMILION, markersize=3)
    right.plot(swarm, "o", color=style.VERMILION, markersize=3, label="Swarm's front")
    right.plot(reduced, color=style.color("reduced set"), label="Reduced set")
    left.set(xlabel="Vectors", ylabel="Dual objective (% of the optimum)")
    right.set(xlabel="Vectors", ylabel="Test accuracy (%)")
    right.legend()
    page.figure(figure, "The swarm's front, and its accuracy beside a reduced set's.", name="fronts")
    lead = reduced - swarm
    page.say(
        f"""Of the {len(fronts)} sizes on the front, the reduced set is more accurate at {(lead > 0).sum()}
        and the swarm at {(lead < 0).sum()}. That is one split, where a test row is worth {100 / n_test:.1f}
        points. The two aim at different things. With few rows, the dual objective is highest on those that
        are hardest to tell apart, and each α is capped at C. A reduced set picks the rows that best describe
        the whole model, and may weight them freely."""
    )
