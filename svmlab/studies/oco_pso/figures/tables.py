"""Our counterparts of the paper's tables, with its values beside ours, laid out for a reader."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from svmlab import datasets, stats
from svmlab.compare.models import PRINTED, SVC_LABEL
from svmlab.stats.result import ALPHA
from svmlab.studies.oco_pso.protocol import BASELINES, chosen_settings
from svmlab.studies.oco_pso.published import DATASETS, OCO_PSO, printed, printed_figures, published_settings
from svmlab.studies.oco_pso.readings import BIASES, choices
from svmlab.studies.oco_pso.significance import many_split_tests, one_split_tests
from svmlab.studies.oco_pso.study import Study
from svmlab.studies.oco_pso.versions import versions

PAPER_MODELS = (PRINTED, *BASELINES)
PAPER_NAMES = dict(
    zip(PAPER_MODELS, [OCO_PSO, "SVC", "SGDClassifier", "DecisionTree", "RandomForest"], strict=True)
)
ACCURACY, LEAD = "Accuracy (%)", "Lead (points)"
PAPERS_TEST, EACH_TEST = "The paper's", "Valid, each alone"
VALID_TEST, MANY_SPLITS_TEST = "Valid, together", "Valid, many splits"
SOLUTION = ("support_vectors", "equality_violation", "duality_gap")
HEADINGS = {
    **stats.METRICS,
    "rank": "Rank",
    "support_vectors": "Support vectors",
    "equality_violation": "|Σαy|",
    "kkt_violation": "KKT violation",
    "duality_gap": "Duality gap",
    "fit_seconds": "Fit (s)",
    "predict_seconds": "Predict (s)",
}


@cache
def titles() -> dict[str, str]:
    """Return the names in words of the paper's datasets, by label."""
    return {data.label: data.title for data in map(datasets.load, DATASETS)}


def titled(table: pd.DataFrame) -> pd.DataFrame:
    """Name the paper's datasets in words, in a table's labels and cells."""
    return table.rename(index=titles(), columns=titles()).replace(titles())


def rounded(value: float) -> str:
    """Write a time or a violation, which may be of any size, to about three significant digits."""
    if 0 < value < 1e-4:
        return f"{value:.0e}"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _in_order(scores: pd.Series) -> pd.Series:
    """Rank from 1, the highest score; models that tie share the better rank."""
    return scores.round(9).rank(ascending=False, method="min")


def leaders(scores: pd.Series) -> str:
    """Name the model with the highest score, or all that share it."""
    return " = ".join(scores.index[_in_order(scores) == 1])


def paper_figures(study: Study, source: str | None = None) -> pd.DataFrame:
    """Return the paper's figures for the study's dataset as models × statistics, under our names."""
    figures = printed_figures()
    wanted = (figures["dataset"] == study.data.name) & study.in_paper
    if source is not None:
        wanted &= figures["source"] == source
    figures = figures[wanted].drop_duplicates(["method", "statistic"])
    table = figures.pivot(index="method", columns="statistic", values="value")
    return table.astype(float).rename(index={OCO_PSO: PRINTED})


def beside_paper(
    studies: Sequence[Study],
    statistics: Sequence[str],
    models: Sequence[str] | None = None,
    source: str | None = None,
) -> pd.DataFrame:
    """Set our measurements beside the paper's, by dataset and model.

    Parameters
    ----------
    studies : sequence of Study
    statistics : sequence of str
        Keys of `HEADINGS`. Our rank is by MCC among the paper's five models and the reader's.
    models : sequence of str, optional
        By default the paper's five and the reader's.
    source : str, optional
        The table to quote, such as "Table 8"; by default the first that gives each figure.
    """
    blocks = {}
    for study in studies:
        ranked = [PRINTED, *study.rivals]
        ours = study.medians.assign(rank=_in_order(study.medians.loc[ranked, "mcc"]))
        sides = {"Paper": paper_figures(study, source), "Ours": ours}
        shown = ranked if models is None else models
        sides = {side: table.reindex(index=shown, columns=statistics) for side, table in sides.items()}
        columns = {(HEADINGS[s], side): table[s] for s in statistics for side, table in sides.items()}
        blocks[study.data.title] = pd.DataFrame(columns)
    table = pd.concat(blocks, names=["Dataset", "Model"]).dropna(axis="columns", how="all")
    counts = [column for column in table if column[0] in (HEADINGS["rank"], HEADINGS["support_vectors"])]
    table[counts] = table[counts].round().astype("Int64")
    return table.droplevel("Dataset") if len(studies) == 1 else table


def data_table(studies: Sequence[Study]) -> pd.DataFrame:
    """Table 1: each dataset's size and classes."""
    paper, rows = printed("table1").set_index("dataset"), {}
    for study in studies:
        data, shape, sizes = study.data, None, None
        if study.in_paper:
            theirs = paper.loc[data.name]
            shape, sizes = (
                f"{theirs['rows']} × {theirs['features']}",
                f"{theirs['majority']} : {theirs['minority']}",
            )
        rows[data.title] = {
            ("Rows × features", "Paper"): shape,
            ("Rows × features", "Ours"): f"{data.X.shape[0]} × {data.X.shape[1]}",
            ("Class sizes", "Paper"): sizes,
            ("Class sizes", "Ours"): " : ".join(map(str, data.y.value_counts())),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("Dataset")


def preprocessing_table(studies: Sequence[Study]) -> pd.DataFrame:
    """Table 2: the published split after preprocessing."""
    headings = {
        "train_rows": "Training rows",
        "test_rows": "Test rows",
        "features_kept": "Features",
        "features_removed": "Removed",
        "minority_percent": "Minority (%)",
        "balancing": "Balancing",
    }
    paper, rows = printed("table2").set_index("dataset"), {}
    for study in studies:
        assert study.split.preprocessor is not None
        ours = study.split.preprocessor.summary()
        ours |= {
            "test_rows": len(study.split.y_test),
            "features_kept": ours["features"],
            "minority_percent": f"{ours['minority_percent']:.1f}",
        }
        if study.in_paper:
            rows[study.data.title, "Paper"] = paper.loc[study.data.name].to_dict()
        rows[study.data.title, "Ours"] = ours
    return pd.DataFrame.from_dict(rows, orient="index")[list(headings)].rename(columns=headings)


def _spelt(settings: Mapping[str, Any]) -> str:
    values = {name: f"{value:.3g}" if isinstance(value, float) else value for name, value in settings.items()}
    return ", ".join(f"{'γ' if name == 'gamma' else name}={value}" for name, value in values.items())


def settings_table(study: Study) -> pd.DataFrame:
    """What our search chose under the published protocol, beside the settings that the paper gives."""
    tuned = study.tuned.set_index("model")
    given = {PRINTED: OCO_PSO, SVC_LABEL: SVC_LABEL} if study.in_paper else {}
    columns = {
        "Our search chose": {name: _spelt(found) for name, found in chosen_settings(study.tuned).items()},
        "The paper gives": {m: _spelt(published_settings(study.data.name, p)) for m, p in given.items()},
        "Test accuracy": tuned["accuracy"],
        "Search (s)": tuned["search_seconds"],
    }
    return pd.DataFrame(columns, index=tuned.index.rename("Model")).dropna(axis="columns", how="all")


def scores_table(study: Study) -> pd.DataFrame:
    """Every metric of §4.3.3 on the published test rows, and the Brier score."""
    table = study.medians[list(stats.METRICS)].rename(columns=HEADINGS).assign(Brier=study.brier)
    return table.rename_axis("Model").dropna(axis="columns", how="all")


def best_cells(scores: pd.DataFrame) -> pd.DataFrame:
    """Mark the best of each column as printed: the highest, but the lowest Brier score."""
    signed = scores.round(3) * np.where(scores.columns == "Brier", -1, 1)
    return signed == signed.max()


def control_table(measured: Mapping[str, Mapping[str, float]]) -> tuple[pd.DataFrame, int, int]:
    """Set SVC's metrics, by dataset, beside Table 5; count those equal to every digit, and all."""
    metrics = ["accuracy", "f1", "mcc"]
    ours = pd.DataFrame(measured).T[metrics].map("{:.3f}".format)
    paper = printed("table5").query("method == 'SVC'").set_index("dataset").loc[ours.index, metrics]
    columns = {(HEADINGS[m], side): t[m] for m in metrics for side, t in (("Paper", paper), ("Ours", ours))}
    return pd.DataFrame(columns).rename_axis("Dataset"), int((ours == paper).to_numpy().sum()), ours.size


def readings_table(study: Study) -> pd.DataFrame:
    """Set out the swarm's medians over seeds under each reading, with the two biases side by side."""
    rows: dict[tuple[str, ...], dict[str, float]] = {}
    headings = {words: f"Accuracy, {bias} bias" for bias, words in BIASES.items()}
    for version in versions(study)[:-1]:
        *flight, bias = choices(version.reading).values()
        ours = version.medians.loc[PRINTED]
        solution = {HEADINGS[name]: ours[name] for name in SOLUTION}
        rows.setdefault(tuple(flight), solution)[headings[bias]] = ours["accuracy"]
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis(["Constraint", "Start", "Pairs"])


def leads_table(studies: Sequence[Study]) -> pd.DataFrame:
    """Tables 5 and 6 in brief: OCO-PSO's accuracy, and its lead over the best baseline."""

    def lead(accuracy: pd.Series) -> float:
        return accuracy[PRINTED] - accuracy[list(BASELINES)].max()

    rows = {}
    for study in studies:
        sides = {"Paper": paper_figures(study)["accuracy"], "Ours": study.medians["accuracy"]}
        rows[study.data.title] = {
            **{(ACCURACY, side): accuracy[PRINTED] for side, accuracy in sides.items()},
            **{(LEAD, side): lead(accuracy) for side, accuracy in sides.items()},
            (LEAD, "Many splits"): lead(study.sound.table("accuracy").mean()),
        }
    return (100 * pd.DataFrame.from_dict(rows, orient="index")).round(9).rename_axis("Dataset")


def significance_table(study: Study) -> pd.DataFrame:
    """Tables 9 to 13: each baseline against OCO-PSO, by tests across the bootstrap replicates."""
    tests, paper = one_split_tests(study), printed("significance")
    paper = paper[(paper["dataset"] == study.data.name) & study.in_paper].set_index(["metric", "method"])
    paper = paper.reindex(tests.index)
    columns = {
        ("Paper", "Δ"): paper["difference"].astype(float),
        ("Paper", "d"): paper["cohens_d"].map(lambda d: _signed(float(d)), na_action="ignore"),
        ("Ours", "Δ"): tests["difference"].round(3),
        ("Ours", "d"): tests["cohens_d"].map(_signed),
        ("Ours", "Effect"): tests["effect"],
        ("Our p", "t"): tests["p_holm"].map(_p_value),
        ("Our p", "Wilcoxon"): tests["p_wilcoxon_holm"].map(_p_value),
    }
    table = pd.DataFrame(columns).rename(index=HEADINGS).rename_axis(["Metric", "Model"])
    return table.dropna(axis="columns", how="all")


def valid_tests_table(study: Study) -> pd.DataFrame:
    """The same comparisons as baselines × metrics: the 95% interval of Δ, and a valid p-value."""
    tests = one_split_tests(study)
    cells = (_intervals(tests) + " (" + tests["p_valid"].map(_p_value) + ")").unstack("metric")
    return cells.loc[study.rivals, tests.index.unique("metric")].rename(columns=HEADINGS).rename_axis("Model")


def significance_counts(studies: Sequence[Study]) -> pd.DataFrame:
    """Count the comparisons with the baselines that each kind of test finds significant, by who is ahead."""
    one = pd.concat(one_split_tests(study) for study in studies)
    one = one[one.index.isin(BASELINES, level="model")]
    many = pd.concat(versions(study)[0].leads_over_baselines() for study in studies)
    tests = {
        PAPERS_TEST: (-one["difference"], one["p_holm"]),
        EACH_TEST: (-one["difference"], one["p_unadjusted"]),
        VALID_TEST: (-one["difference"], one["p_valid"]),
        MANY_SPLITS_TEST: (many["lead"], many["p_holm"]),
    }
    rows = {
        name: [(lead[p < ALPHA] > 0).sum(), (lead[p < ALPHA] < 0).sum(), len(p)]
        for name, (lead, p) in tests.items()
    }
    return pd.DataFrame.from_dict(rows, "index", columns=["Ahead", "Behind", "Of"]).rename_axis("Test")


def _p_value(pvalue: float) -> str:
    return "<0.001" if pvalue < 0.001 else f"{pvalue:.3f}"


def _signed(value: float) -> str:
    return f"{value:z.2f}".replace("-", "−")


def _intervals(tests: pd.DataFrame) -> pd.Series:
    return tests["low"].map(_signed) + " to " + tests["high"].map(_signed)


def corrected_tests_table(study: Study) -> pd.DataFrame:
    """Each baseline's accuracy against OCO-PSO's over the sound protocol's splits."""
    tests = many_split_tests(study)
    columns = {
        "Δ accuracy": tests["difference"],
        "95% interval": _intervals(tests),
        "p (Holm)": tests["p_holm"].map(_p_value),
        "P(better)": tests["p_better"],
        "P(within 0.01)": tests["p_equivalent"],
        "P(worse)": tests["p_worse"],
    }
    return pd.DataFrame(columns).rename_axis("Model")


def protocols_table(study: Study) -> pd.DataFrame:
    """Accuracy under the paper's protocol and under the sound one, with every model tuned by our search."""
    splits = study.sound.table("accuracy")
    ranks = splits.apply(_in_order, axis=1).astype(int)
    columns = {
        ("One split", "Accuracy"): study.tuned.set_index("model")["accuracy"],
        ("Many splits", "Accuracy"): splits.mean(),
        ("Many splits", "SD"): splits.std(),
        ("Many splits", "Ranks seen"): ranks.min().astype(str) + " to " + ranks.max().astype(str),
    }
    return pd.DataFrame(columns, index=splits.columns.rename("Model"))


def sound_means(studies: Sequence[Study], metric: str = "accuracy") -> pd.DataFrame:
    """Return the sound protocol's mean scores as datasets × the models that ran on them all."""
    means = {study.data.title: study.sound.table(metric).mean() for study in studies}
    return pd.concat(means, axis=1, join="inner").T


def upset_rate(study: Study) -> float:
    """Return how often one split orders two of the paper's models against their order in mean accuracy."""
    scores = study.sound.table("accuracy")[list(PAPER_MODELS)].to_numpy()
    first, second = np.triu_indices(len(PAPER_MODELS), k=1)
    leads = (scores[:, first] - scores[:, second]).round(9)
    return float((leads * leads.mean(axis=0) < 0).mean())
