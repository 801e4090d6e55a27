"""What the chapter on the published figures shows and says of OCO-PSO.

`fits` has the rows of `why.measure`, with their ``dataset``, ``split`` and ``seed``.
"""

import pandas as pd

from svmlab.figures import page
from svmlab.figures.walk import draw_walks
from svmlab.studies.oco_pso import why
from svmlab.studies.oco_pso.figures.tables import titled, titles
from svmlab.studies.oco_pso.published import published_results


def _leads_left(fits: pd.DataFrame, paper: pd.DataFrame) -> pd.Series:
    """Return the published swarm's lead in rows over the median of SVC's new searches."""
    return (paper["OCO-PSO"] - why.on_their_split(fits, why.SEARCHED)["right"].median()).dropna()


def _names(chosen: pd.Series) -> str:
    return " and ".join(titles()[name] for name in chosen.index[chosen]) or "no set"


def _chances(fits: pd.DataFrame, paper: pd.DataFrame, model: str) -> tuple[pd.Series, float]:
    """Return the chance of each lead and of their sum, for models that disagree as `model` does with SVC."""
    sets = paper.assign(share=why.disagreements(fits, model)).dropna()[["lead", "test rows", "share"]]
    each = {name: why.chance_of_difference(lead, [n], [share]) for name, lead, n, share in sets.itertuples()}
    together = why.chance_of_difference(sets["lead"].sum(), sets["test rows"].array, sets["share"].array)
    return pd.Series(each), together


def _seeds_needed(fits: pd.DataFrame, paper: pd.DataFrame, model: str) -> pd.Series:
    never = f"over {why.on_their_split(fits, model).size().max()}"
    return why.share_reaching(fits, model, paper["OCO-PSO"]).map(lambda p: f"{1 / p:.0f}" if p else never)


def _listed(values: pd.Series, form: str = "{}") -> str:
    return ", ".join(f"{form.format(value)} on {titles()[str(name)]}" for name, value in values.items())


def show_walk(fits: pd.DataFrame, paper: pd.DataFrame) -> None:
    """Show the walk to the published accuracies of SVC and the swarm."""
    page.figure(
        draw_walks(why.walks(fits, paper), "test rows"),
        "From our estimate (dot) towards each published accuracy (the line at 0). SVC starts from our own "
        "search, and the printed swarm from the paper's settings. On their split we first take the median "
        "over seeds.",
        name="walk-oco-pso",
    )


def show_questions(fits: pd.DataFrame, paper: pd.DataFrame) -> None:
    """Show the table behind the five questions, and then each answer."""
    leads, left = paper["lead"], _leads_left(fits, paper)
    (chances, together), (_, least_together) = (_chances(fits, paper, m) for m in (why.PRINTED, why.EXACT))
    table = {
        "Published lead (rows)": leads.astype(str) + " of " + paper["test rows"].astype(str),
        "Chance if equally good": chances.map("{:.0%}".format),
        "Lead after a new search (rows)": left.map("{:zg}".format),
        "Seeds to reach the figure": _seeds_needed(fits, paper, why.PRINTED),
    }
    page.table(
        titled(pd.DataFrame(table, paper.index.rename("Dataset"))).rename({"diabetes": "Diabetes"}),
        "OCO-PSO's published lead over SVC. We lack the paper's rows of the first two sets.",
        name="five-questions",
    )
    reached = why.share_reaching(fits, why.PRINTED, paper["OCO-PSO"]) > 0
    thresholds = why.best_thresholds(fits)
    miss = thresholds["worst miss"].min()
    page.say(
        f"1. **How large are the leads?** From {leads.min()} to {leads.max()} test rows, and "
        f"{(leads > 0).sum()} of the {len(leads)} favour the swarm.\n"
        f"2. **Could they be chance?** Two equally good models differ by as much in {chances.min():.0%} to "
        f"{chances.max():.0%} of test sets. The {len(chances)} leads together have a chance of "
        f"{together:.0%}, or of {least_together:.0%} if the models seldom disagree.\n"
        "3. **Was the baseline at its best?** Searched anew, SVC matches the swarm's published accuracy on "
        f"{_names(left <= 0)}, and falls short on {_names(left > 0)}.\n"
        f"4. **Does a lucky seed do it?** Some seed of the printed swarm reaches the figure on "
        f"{_names(reached)}. None of ours does on {_names(~reached)}.\n"
        "5. **Does one threshold on α give the published counts of {term}`support vectors <support vector>`?"
        f"** {'Yes' if miss <= why.COUNT_TOLERANCE else 'No'}: the best that we found misses a count by "
        f"{miss:.0%}."
    )
    with page.folded("The chances, seeds and thresholds in detail"):
        _show_details(fits, paper, thresholds)


def _show_details(fits: pd.DataFrame, paper: pd.DataFrame, thresholds: pd.DataFrame) -> None:
    percent = "{:.0%}"
    page.say(
        "A chance counts a difference in either direction, and depends on how often the two models disagree. "
        "The table takes the rate of the printed swarm and SVC on other splits: "
        f"{_listed(why.disagreements(fits, why.PRINTED), percent)}. That may overstate it. Exact SVMs at the "
        f"paper's two settings disagree on {_listed(why.disagreements(fits, why.EXACT), percent)}, which "
        f"gives chances of {_listed(_chances(fits, paper, why.EXACT)[0], percent)}.\n\n"
        "The seeds needed are one over the share that reaches the figure. With a sparse start and the "
        f"constraint restored at every step, they are {_listed(_seeds_needed(fits, paper, why.REPAIRED))}."
    )
    names = list(fits["dataset"].unique())
    counts = published_results()["support_vectors"].xs("OCO-PSO", level="method")[names]
    printed = pd.DataFrame([counts], pd.MultiIndex.from_tuples([("Published", "")]))
    page.table(
        titled(pd.concat([thresholds, printed]).rename_axis(thresholds.index.names)),
        "The median count of multipliers above the one threshold that suits all the sets best. We tried "
        "these three solvers, and no other way to read the paper.",
        formats={
            "threshold": "{:.2g}",
            "worst miss": percent,
            **{titles()[name]: "{:.0f}" for name in names},
        },
        name="thresholds",
    )


def finding(fits: pd.DataFrame, paper: pd.DataFrame) -> str:
    """Return the chapter's result on this paper, in plain sentences."""
    left, miss = _leads_left(fits, paper), why.best_thresholds(fits)["worst miss"].min()
    counts = "One threshold gives" if miss <= why.COUNT_TOLERANCE else "We cannot explain"
    return (
        "OCO-PSO's published accuracy beats an ordinary SVM's on every dataset, but by only "
        f"{paper['lead'].min()} to {paper['lead'].max()} test rows. Tuning that SVM anew erases the lead on "
        f"{(left <= 0).sum()} of the {len(left)} splits that we recovered. {counts} its counts of support "
        "vectors."
    )
