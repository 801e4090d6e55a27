"""The benchmark in a few rows, and the copy of its timings that the recorded run keeps."""

import pandas as pd
from scipy.stats import gmean

from svmlab.harness import claims, store

_FILE = "speed.csv"
_WORK = {
    "rbf fit": "RBF fit",
    "linear fit": "Linear fit",
    "poly fit": "Polynomial fit",
    "predict": "Predict",
    "grid search": "Grid search",
}


def summarise(timings: pd.DataFrame) -> pd.DataFrame:
    """Return, for each kind of work, the speed-up's geometric mean and range, and the worst check."""
    summary = timings.groupby("work").agg(
        **{
            "speed-up": ("speed-up", gmean),
            "least": ("speed-up", "min"),
            "most": ("speed-up", "max"),
            "cases": ("speed-up", "size"),
            "largest error": ("error", "max"),
        }
    )
    return summary.loc[[work for work in _WORK if work in summary.index]].rename(index=_WORK)


def detail(timings: pd.DataFrame, *work: str) -> pd.DataFrame:
    """Return the cases of these kinds of work for a reader, with times in milliseconds."""
    table = timings[timings["work"].isin(work)].dropna(axis=1, how="all")
    libraries = [name for name in ("svmlab", "scikit-learn", "intelex") if name in table]
    shape = table[["rows", "features", "classes"]].astype(int).map("{:,}".format).agg(" × ".join, axis=1)
    labels = table.assign(
        set=table["set"] + " (" + shape + ")", kernel=table["work"].str.removesuffix(" fit")
    )
    if "C" in labels:
        labels["C"] = labels["C"].map("{:g}".format)
    index = ["set", *["kernel"] * (len(work) > 1), *["C"] * ("C" in labels)]
    shown = labels.set_index(index)[[*libraries, "speed-up", "error"]]
    return shown.assign(**{name: 1e3 * shown[name] for name in libraries})


def readme_table(timings: pd.DataFrame) -> str:
    """Return the summary as a Markdown table that names the peer of each kind of work."""
    with_intelex = {_WORK[work] for work in timings.loc[timings["intelex"].notna(), "work"]}
    lines = ["| Work | Times as fast | Least | Against |", "|---|--:|--:|---|"]
    for work, row in summarise(timings).iterrows():
        peer = "`GridSearchCV(SVC())` on every core" if work == "Grid search" else "scikit-learn's `SVC`"
        if work in with_intelex:
            peer = "The faster of scikit-learn and scikit-learn-intelex"
        lines.append(f"| {work} | {row['speed-up']:.1f} | {row['least']:.1f} | {peer} |")
    return "\n".join(lines)


def publish_for_record(timings: pd.DataFrame, profile: str) -> None:
    """Leave the timings where ``svmlab record`` collects them."""
    table = timings.assign(format_version=store.FORMAT_VERSION)
    store.write_text(
        store.folder() / "to-record" / profile / _FILE, table.to_csv(index=False, float_format="%.6g")
    )


def recorded() -> pd.DataFrame | None:
    """Return the recorded run's timings, if there are any."""
    for folder in claims.RECORDED_FOLDERS:
        if (path := folder / _FILE).exists():
            table = pd.read_csv(path)
            store.check_format(int(table.pop("format_version").iloc[0]), path)
            return table
    return None
