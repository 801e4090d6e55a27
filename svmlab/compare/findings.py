"""Compare every model on one table by the sound protocol, and keep the best."""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from optuna.distributions import FloatDistribution
from sklearn.pipeline import Pipeline

from svmlab import stats
from svmlab.compare.evaluation import error_text
from svmlab.compare.models import PRINTED, PSO, REFINED, SVC_LABEL, SVM_SPACE, Model, default_models
from svmlab.compare.protocol import Budget, Comparison, refit, sound_budget, sound_protocol, trials_note
from svmlab.datasets import Dataset
from svmlab.estimators.fsvm import FSVMClassifier
from svmlab.estimators.wrsvm import WRSVMClassifier
from svmlab.harness import store
from svmlab.preprocessing.pipeline import Preprocessor

ALPHA = 0.05
SCORES_FILE, MODEL_FILE = "scores.csv", "model.joblib"
# Training an exact kernel SVM takes time quadratic in the rows, and a comparison trains dozens.
_KERNEL_MAX_ROWS = 100_000
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def every_model(profile: str = "quick") -> list[Model]:
    """Return the models of both papers. `SVC` is first, so it wins a tie with a costlier method.

    In the quick profile the swarms take SVC's tuned C and γ: they solve the same problem, and with
    many classes their own searches would take most of the time.
    """
    paper = {model.name: model for model in default_models()}
    if profile == "quick":
        paper |= {name: replace(paper[name], settings_from=SVC_LABEL) for name in (PRINTED, REFINED, PSO)}
    # F-SVM whitens the data, which puts its useful C far below an SVM's.
    fsvm_space = SVM_SPACE | {"C": FloatDistribution(0.01, 1, log=True)}
    return [
        replace(paper.pop(SVC_LABEL), max_rows=_KERNEL_MAX_ROWS),
        Model("WR-SVM", WRSVMClassifier(), SVM_SPACE, max_rows=_KERNEL_MAX_ROWS),
        Model("F-SVM", FSVMClassifier(C=0.1, kernel="rbf", tol=1e-2), fsvm_space),
        *paper.values(),
    ]


@dataclass(frozen=True, eq=False, repr=False)
class Findings:
    """The outcome of `compare_models`.

    Attributes
    ----------
    data : Dataset
    models : sequence of Model
    metric : str
    budget : Budget
    comparison : Comparison
        Every score on every split, and notes on the protocol.
    pipeline : Pipeline
        The best model with its preprocessing, tuned and fitted on all rows. It predicts on raw rows.
    """

    data: Dataset
    models: Sequence[Model]
    metric: str
    budget: Budget
    comparison: Comparison
    pipeline: Pipeline

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The models from best to worst: ``mean``, ``sd``, and the corrected t-test against the best."""
        return _rank(self.comparison, self.metric)

    @property
    def best(self) -> str:
        """The name of the model with the highest mean score."""
        return self.ranking.index[0]

    @property
    def n_splits(self) -> int:
        """How many splits the ranking rests on: the distinct ones on which the metric is defined."""
        return len(self.scores().dropna())

    def scores(self) -> pd.DataFrame:
        """Return the ranking metric as splits × models, best model first."""
        return self.comparison.table(self.metric)[self.ranking.index]

    def answer(self) -> str:
        """Say in plain words which models are best, and whether the data can tell them apart."""
        others = self.ranking.iloc[1:]
        level, behind = (list(others.index[others["behind"] == flag]) for flag in (False, True))
        said = (
            f"{self.best} scored best, with a mean {_in_words(self.metric)} of "
            f"{self.ranking['mean'].iloc[0]:.3f} over {self.n_splits} splits."
        )
        if level and behind:
            said += f" The data cannot tell it apart from {_joined(level, 'or')}."
            said += f" It is ahead of {_joined(behind, 'and')} by more than luck explains."
        elif level:
            said += " But the data cannot tell it apart from any other model: the order may be luck."
        elif behind:
            said += " The data can tell it apart from the rest: its lead is more than luck explains."
        accuracy = self.comparison.table("accuracy")[self.best].mean()
        commonest = self.data.y.value_counts(normalize=True).max()
        return (
            f"{said} It is right on {accuracy:.1%} of unseen rows; always naming the largest class would "
            f"{'be right on' if accuracy > commonest else 'do at least as well, at'} {commonest:.1%}."
        )

    def summary(self) -> pd.DataFrame:
        """Return the short table: the ranking metric, its spread, and the verdict against the best."""
        verdicts = self.ranking["behind"].map({True: "behind", False: "not told apart"})
        columns = {
            stats.METRICS[self.metric]: self.ranking["mean"],
            "SD": self.ranking["sd"],
            "Against the best": verdicts.mask(verdicts.index == self.best, "best"),
        }
        return pd.DataFrame(columns).rename_axis("Model")

    def tests(self) -> pd.DataFrame:
        """Return the evidence behind the verdicts: each other model against the best."""
        headings = {
            "difference": "Difference",
            "low": "95% from",
            "high": "95% to",
            "p_holm": "Adjusted p",
            "p_equivalent": "P(within 0.01)",
        }
        return self.ranking.iloc[1:][list(headings)].rename(columns=headings).rename_axis("Model")

    def means(self) -> pd.DataFrame:
        """Return every metric's mean over the splits, and the mean time of a fit."""
        headings = stats.METRICS | {"fit_seconds": "Fit (s)"}
        means = self.comparison.scores.groupby("model")[list(headings)].mean()
        # The very same mean, so that no two tables round it differently.
        means[self.metric] = self.ranking["mean"]
        return means.loc[self.ranking.index].rename(columns=headings).rename_axis("Model")

    def notes(self) -> list[str]:
        """Return where the protocol left its plan, and what may make its scores too high."""
        notes = list(self.comparison.notes)
        if unranked := list(self.comparison.table().columns.drop(self.ranking.index)):
            notes.append(
                f"Not ranked, for lack of the scores that ROC-AUC needs: {_joined(unranked, 'and')}."
            )
        ran = [model for model in self.models if model.name in self.ranking.index]
        for lender in ran:
            if borrowers := [model.name for model in ran if model.settings_from == lender.name]:
                notes.append(f"{_joined(borrowers, 'and')} took the settings tuned for {lender.name}.")
        if self.data.groups is not None:
            notes.append(
                f"The rows of each of the {self.data.groups.nunique():,} groups in {self.data.groups.name!r} "
                "stayed on one side of every split."
            )
        elif repeats := int(self.data.X.duplicated().sum()):
            notes.append(
                f"Rows with the same features as an earlier row: {repeats:,}. If they are copies of one "
                "case, the scores are too high: remove them, or name a group column."
            )
        return notes

    def preprocessing(self) -> list[str]:
        """Return what preprocessing does to the whole table, as sentences."""
        return Preprocessor().fit(self.data.X, self.data.y).log()

    def save(self, folder: str | Path) -> None:
        """Write every split's scores to ``scores.csv`` and the pipeline to ``model.joblib``."""
        scores = self.comparison.scores
        table = scores.assign(
            rank=scores["model"]
            .map({name: i + 1 for i, name in enumerate(self.ranking.index)})
            .astype("Int64"),
            dataset=self.data.label,
            target=str(self.data.y.name),
            ranked_by=self.metric,
            format_version=store.FORMAT_VERSION,
        ).sort_values(["rank", "split"])
        first = ["model", "rank", "split", *stats.METRICS]
        text = table.select_dtypes(exclude="number").map(_never_a_formula)
        table = table.assign(**text)[[*first, *table.columns.drop(first)]]
        store.write_text(Path(folder, SCORES_FILE), table.to_csv(index=False, lineterminator="\n"))
        joblib.dump(self.pipeline, Path(folder, MODEL_FILE))

    def __repr__(self) -> str:
        table = self.summary().rename_axis(None).to_string(float_format="{:.3f}".format)
        notes = [f"- {note}" for note in (*self.data.notes, *self.notes())]
        wrapped = [textwrap.fill(text, 100, break_on_hyphens=False) for text in (self.answer(), *notes)]
        return "\n".join([wrapped[0], "", table, "", *wrapped[1:]]).rstrip()


def compare_models(
    data: Dataset,
    models: Sequence[Model] | None = None,
    *,
    metric: str = "accuracy",
    profile: str = "quick",
    splits: int = 10,
    seed: int = 0,
) -> Findings:
    """Rank models on a dataset by the sound protocol, then tune and fit the best on all rows.

    A model that fails, on a split or in that last fit, is left out with a note.

    Parameters
    ----------
    data : Dataset
        If it has ``groups``, each stays on one side of every split.
    models : sequence of Model, optional
        By default `every_model`.
    metric : str
        What is tuned and ranked: a key of `svmlab.stats.METRICS`.
    profile : {"quick", "full"}
        The size of the search inside each split.
    splits : int
        The number of outer splits.
    seed : int
    """
    models = every_model(profile) if models is None else models
    budget = replace(sound_budget(profile), splits=splits)
    plan: dict[str, Any] = {"budget": budget, "metric": metric, "groups": data.groups, "seed": seed}
    comparison = sound_protocol(data.X, data.y, models, **plan)
    while True:
        best, scores = _rank(comparison, metric).index[0], comparison.scores
        ran = [model for model in models if model.name in set(scores["model"])]
        failures: list[str] = []
        try:
            pipeline = refit(data.X, data.y, best, ran, **plan, failures=failures)
        except Exception as error:
            if len(ran) == 1:
                raise
            note = f"{best} was left out: it scored best, but failed on all rows with {error_text(error)}"
            comparison = Comparison(scores[scores["model"] != best], [*comparison.notes, note])
        else:
            if failures:
                comparison.notes.append(trials_note(f"{best} on all rows", failures, budget.trials))
            return Findings(data, models, metric, budget, comparison, pipeline)


def prediction_code(folder: str | Path, table: str | Path, **options: object) -> str:
    """Return the two lines that load a saved pipeline and predict on a file laid out like `table`."""
    given = "".join(f", {name}={value!r}" for name, value in options.items() if value not in (None, ""))
    suffix = "".join(Path(table).suffixes[-2:]) if Path(table).suffix == ".gz" else Path(table).suffix
    model, rows = str(Path(folder, MODEL_FILE)), f"new_rows{suffix or '.csv'}"
    return (
        f"import joblib, svmlab; model = joblib.load({model!r})\n"
        f"model.predict(svmlab.datasets.read_rows({rows!r}{given}))"
    )


def _rank(comparison: Comparison, metric: str) -> pd.DataFrame:
    scores = comparison.table(metric).dropna(axis="columns", how="all").dropna()
    if scores.empty or len(scores) < 2:
        raise ValueError(f"{stats.METRICS[metric]} is undefined on these splits. Choose another metric.")
    order = scores.mean().sort_values(ascending=False, kind="stable").index
    scores = scores[order]
    tests = stats.corrected_comparisons(scores, comparison.n_train, comparison.n_test)
    ranking = pd.DataFrame({"mean": scores.mean(), "sd": scores.std()}).join(tests)
    return ranking.assign(behind=ranking["p_holm"] < ALPHA)


def _in_words(metric: str) -> str:
    label = stats.METRICS[metric]
    return label if label.isupper() else label[0].lower() + label[1:]


def _joined(names: list[str], word: str) -> str:
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {word} {names[-1]}"


def _never_a_formula(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
