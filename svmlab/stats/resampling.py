"""The paired bootstrap of a test set: every model is scored on the same resampled rows."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.stats import norm
from sklearn.utils import gen_batches

from svmlab.stats.inputs import encode
from svmlab.stats.paired import cohens_d, effect_band, holm, paired_ttest, wilcoxon
from svmlab.stats.predictions import swap_labels_pvalue, swap_scores_pvalue
from svmlab.stats.result import CONFIDENCE, TestResult, standardised, summary_html, with_pvalue
from svmlab.stats.scoring import METRICS, weighted_metrics

PAPER_METRICS = ("accuracy", "f1", "mcc", "auc")

_TAILS = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
_BATCH_CELLS = 1_000_000


class Outputs(NamedTuple):
    """The test rows' labels and what each model made of them, as `bootstrap` was given them."""

    y: np.ndarray
    predictions: dict[str, np.ndarray]
    scores: dict[str, np.ndarray]
    classes: np.ndarray | None


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """The outcome of `bootstrap`.

    Attributes
    ----------
    observed : DataFrame
        The metrics on the test set itself, a row a model.
    replicates : DataFrame
        A row a replicate, with the columns (metric, model).
    n_redrawn : int
        How many resamples held one class, and were drawn again.
    outputs : Outputs or None
        What was resampled, which `difference` needs for its p-value.
    """

    observed: pd.DataFrame
    replicates: pd.DataFrame
    n_redrawn: int = 0
    outputs: Outputs | None = field(default=None, repr=False)

    def summary(self) -> pd.DataFrame:
        """Return ``estimate`` and the 95% percentile interval, ``low`` to ``high``, by (metric, model)."""
        low, high = np.quantile(self.replicates, _TAILS, axis=0)
        estimate = [self.observed.loc[model, metric] for metric, model in self.replicates]
        return pd.DataFrame({"estimate": estimate, "low": low, "high": high}, self.replicates.columns)

    def difference(self, model_a: str, model_b: str, metric: str = "accuracy") -> TestResult:
        """Return the difference A − B, with its 95% percentile interval and a permutation test's p-value.

        The test swaps the two models' outputs within rows, which for accuracy is `mcnemar`. It counts every
        swap where that is quick, and otherwise a fixed sample of 50,000. The replicates give no p-value,
        since they overstate the evidence when the models differ on few rows. So does their interval, which
        is stretched to zero if the test cannot rule that out. The statistic is the difference over its
        bootstrap standard error. As in `delong`, an AUC's p-value is at least that statistic's normal one.
        """
        gaps = self._column(metric, model_a) - self._column(metric, model_b)
        observed = float(self.observed.loc[model_a, metric] - self.observed.loc[model_b, metric])
        statistic = standardised(observed, gaps.std(ddof=1))
        if self.outputs is None:
            warnings.warn(
                "This Bootstrap lacks the models' predictions, so the p-value comes from its replicates "
                "and may be too small. Call stats.bootstrap again for the permutation test",
                stacklevel=2,
            )
            pvalue = min(1.0, 2 * (int(np.sum(gaps * np.sign(observed) <= 0)) + 1) / (gaps.size + 1))
        elif metric == "auc":
            y, _, scores, classes = self.outputs
            pvalue = swap_scores_pvalue(y, scores[model_a], scores[model_b], classes)
            pvalue = max(pvalue, float(2 * norm.sf(abs(statistic))))
        else:
            y, predictions, _, _ = self.outputs
            pvalue = swap_labels_pvalue(y, predictions[model_a], predictions[model_b], metric)
        low, high = np.quantile(gaps, _TAILS).tolist()
        name = "Permutation test, with a bootstrap interval" if self.outputs else "Paired bootstrap"
        return with_pvalue(TestResult(name, statistic, pvalue, observed, low, high), pvalue)

    def replicate_tests(
        self, reference: str, metrics: Sequence[str] = PAPER_METRICS, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Test across the replicates, as the OCO-PSO paper does. **These p-values are not valid.**

        They treat replicates as new data, so they shrink as more are drawn. Use `difference` to decide.

        Returns
        -------
        DataFrame
            A row for each ``metric`` and other ``model``: the mean ``difference`` (model minus reference),
            ``cohens_d``, its ``effect`` band, ``p_t``, ``p_wilcoxon``, each after Holm's correction over all
            rows (``p_holm``, ``p_wilcoxon_holm``), and whether ``p_holm`` is ``significant`` at `alpha`.
        """
        rows = []
        for metric in metrics:
            baseline = self._column(metric, reference)
            for model in self.observed.index.drop(reference):
                pair = self._column(metric, model), baseline
                test, d = paired_ttest(*pair), cohens_d(*pair)
                rows.append(
                    [metric, model, test.difference, d, effect_band(d), test.pvalue, wilcoxon(*pair).pvalue]
                )
        table = pd.DataFrame(
            rows, columns=["metric", "model", "difference", "cohens_d", "effect", "p_t", "p_wilcoxon"]
        )
        table["p_holm"], table["p_wilcoxon_holm"] = holm(table["p_t"]), holm(table["p_wilcoxon"])
        return table.assign(significant=table["p_holm"] < alpha)

    def _column(self, metric: str, model: str) -> np.ndarray:
        if (metric, model) not in self.replicates:
            known = f"the metrics are {list(self.observed)} and the models {list(self.observed.index)}"
            raise ValueError(f"There is no {metric!r} of {model!r}: {known}")
        return self.replicates[metric, model].to_numpy()

    def _repr_html_(self) -> str:
        cells = self.summary().apply("{0[estimate]:.3f} ({0[low]:.3f} to {0[high]:.3f})".format, axis=1)
        text = f"95% intervals from {len(self.replicates):,} replicates."
        if self.n_redrawn:
            text += f" Resamples drawn again because they held one class: {self.n_redrawn:,}."
        table = cells.unstack().loc[self.observed.columns, self.observed.index]
        return summary_html("Paired bootstrap", text) + table.to_html()


def bootstrap(
    y: ArrayLike,
    predictions: Mapping[str, ArrayLike],
    scores: Mapping[str, ArrayLike] | None = None,
    n_replicates: int = 1000,
    random_state: int | np.random.Generator | None = 0,
    classes: ArrayLike | None = None,
) -> Bootstrap:
    """Resample the test rows with replacement, and compute every model's `metrics` on each resample.

    A resample with one class has no AUC, so it is drawn again and counted in ``n_redrawn``.

    Parameters
    ----------
    y : array-like of shape (n,)
        The true labels, of two or more classes.
    predictions : mapping
        Each model's predicted labels, by its name.
    scores : mapping, optional
        The same models' scores, for the AUC.
    n_replicates : int, default 1000
    random_state : int, Generator or None, default 0
    classes : array-like, optional
        As for `metrics`.
    """
    labels, (true,) = encode(y)
    if len(labels) < 2:
        raise ValueError(f"The bootstrap needs two or more classes, but y holds only {labels[0]!r}")
    if n_replicates < 2:
        raise ValueError(f"n_replicates must be at least 2, not {n_replicates}")
    models = list(predictions.keys())
    if not models or (scores is not None and set(scores.keys()) != set(models)):
        raise ValueError("predictions must name one or more models, and scores, if given, the same ones")

    def evaluate(weights: np.ndarray) -> np.ndarray:
        tables = [
            weighted_metrics(weights, y, predictions[m], None if scores is None else scores[m], classes)
            for m in models
        ]
        return np.array([[table[name] for table in tables] for name in names])

    names = [name for name in METRICS if name != "auc" or scores is not None]
    observed = evaluate(np.ones((1, len(true))))[..., 0]
    rng, batches, n_redrawn = np.random.default_rng(random_state), [], 0
    for batch in gen_batches(n_replicates, max(1, _BATCH_CELLS // len(true))):
        weights, redrawn = _draw(rng, true, batch.stop - batch.start)
        batches.append(evaluate(weights).reshape(observed.size, -1).T)
        n_redrawn += redrawn
    columns = pd.MultiIndex.from_product([names, models], names=["metric", "model"])
    return Bootstrap(
        pd.DataFrame(observed.T, pd.Index(models, name="model"), pd.Index(names, name="metric")),
        pd.DataFrame(np.vstack(batches), columns=columns).rename_axis("replicate"),
        n_redrawn,
        Outputs(
            np.array(y),
            {model: np.array(predictions[model]) for model in models},
            {} if scores is None else {model: np.array(scores[model]) for model in models},
            None if classes is None else np.array(classes),
        ),
    )


def _draw(rng: np.random.Generator, true: np.ndarray, size: int) -> tuple[np.ndarray, int]:
    """Return how often each row occurs in each of `size` resamples, and how many were drawn again."""
    n, n_redrawn = len(true), 0
    rows = rng.integers(n, size=(size, n))
    while (one_class := np.flatnonzero(np.ptp(true[rows], axis=1) == 0)).size:
        rows[one_class] = rng.integers(n, size=(one_class.size, n))
        n_redrawn += one_class.size
    counts = np.bincount((rows + n * np.arange(size)[:, None]).ravel(), minlength=size * n)
    return counts.reshape(size, n).astype(float), n_redrawn
