"""The speed chapter's tables and sentences. Each function shows nothing for a measurement that is missing."""

from typing import Any

import pandas as pd
from scipy.stats import gmean

from svmlab.compare.words import joined, span
from svmlab.figures import page
from svmlab.harness import claims
from svmlab.harness.machine import hardware
from svmlab.studies.speed import figures, summary
from svmlab.studies.speed.benchmark import WORKS, Benchmark
from svmlab.studies.speed.optional_peers import BACKGROUND_ROWS, EXPLAINED_ROWS
from svmlab.studies.speed.parts import widest_vectors
from svmlab.studies.speed.peers import INTELEX, LIBSVM, OURS

_NOUNS = {
    "RBF fit": "an RBF fit",
    "Linear fit": "a linear fit",
    "Grid search": "a grid search",
    "Leave-one-out": "leave-one-out",
}
_HEADINGS = {"seconds": "time (s)", "peak MB": "peak (MB)", "MB before": "before (MB)", "check": "error"}
_FORMATS: dict[str, Any] = {
    **dict.fromkeys(["speed-up", "least", "fit over limit"], lambda ratio: f"{_times(ratio)}×"),
    **dict.fromkeys(["error", "largest error"], lambda value: f"{value:.1e}" if value else "0"),
    **dict.fromkeys(["peak (MB)", "before (MB)", "rate (GFLOPS)", "support vectors"], "{:,.0f}"),
    **dict.fromkeys(["kernel rows", "of peak rate"], "{:.0%}"),
    **{f"{name}'s log loss": "{:.4f}" for name in (OURS, LIBSVM, INTELEX)},
    "accuracy": "{:.2%}",
    "shap's difference": "{:.1e}",
}


def _times(ratio: float) -> str:
    return f"{ratio:.2g}" if ratio < 0.995 else f"{ratio:,.{int(ratio < 100)}f}"


def _table(frame: pd.DataFrame, caption: str, conclusion: str | None = None, **options: Any) -> None:
    frame = frame.rename(columns=_HEADINGS)
    formats = {name: form for name, form in _FORMATS.items() if name in frame}
    page.table(frame, caption, conclusion, digits=2, formats=formats, **options)


def _in_milliseconds(cases: pd.DataFrame, *timed: str) -> pd.DataFrame:
    """Return these columns of seconds, where present, and label all rows by their set and size."""
    times = {f"{name} (ms)": 1e3 * cases[name] for name in timed if name in cases}
    return pd.DataFrame(times).set_index(summary.with_sizes(cases).rename("set"))


def _headline_table(timings: pd.DataFrame, caption: str, name: str) -> None:
    rows = summary.headlines(timings)
    _table(rows.assign(against=rows["against"].str.replace("`", "")), caption, name=name)


def overview(timings: pd.DataFrame, profile: str) -> None:
    """Show the four main speed-ups and every case, and under "quick" the recorded run's too."""
    sized = "" if profile == "full" else ", on small sets"
    caption = f"This run{sized} ({page.text(hardware())}). A speed-up is a geometric mean over the cases."
    _headline_table(timings, caption, "speed-ups")
    if profile != "full" and (recorded := summary.recorded()) is not None:
        provenance = claims.recorded()[1]
        machine = page.text(provenance.get("pages", {}).get("speed", provenance)["hardware"])
        _headline_table(recorded, f"The recorded `full` run ({machine}).", "recorded-speed-ups")
    page.figure(figures.speed_ups(timings), "Every case. To the right of the dashed line, svmlab is faster.")
    if timings[INTELEX].isna().all():
        page.say("scikit-learn-intelex is not installed, so it was no peer.")
    if len(leads := summary.accuracy_leads(timings)):
        page.say(
            "`LinearSVC()` minimises the squared hinge, which is an easier problem, so we compare held-out "
            f"accuracy. Our lead runs from {span(leads, '+z.1f')} {{term}}`points "
            f"<point>`, and is lowest on {page.text(summary.case_name(timings.loc[leads.idxmin()]))}."
        )


def every_case(timings: pd.DataFrame) -> None:
    """Show each kind of work, and then its cases, folded."""
    _table(summary.summarise(timings), "Each kind of work.", fold="Every kind of work", name="kinds-of-work")
    with page.folded("Every case, with its times"):
        page.say("A set's size is rows × features × classes.")
        for name, work in WORKS.items():
            if len(cases := timings[timings["work"] == name]):
                _table(
                    summary.detail(cases),
                    f"{work.title}, against `{work.peer}`.",
                    name=name.replace(" ", "-"),
                )


def limit(fits: pd.DataFrame, parts: pd.DataFrame) -> None:
    """Show each fit beside one evaluation of its model, and the split of a solve."""
    if len(fits):
        ratio = (fits[OURS] / fits["limit"]).to_numpy()
        _table(
            _in_milliseconds(fits, OURS, "limit").assign(
                **{"fit over limit": ratio}, error=fits["error"].array
            ),
            "Two-class RBF fits, and one `decision_function` on their rows. The error is the "
            "{term}`KKT violation` of those values.",
            f"A fit costs {gmean(ratio):.1f} times the limit, and at most {ratio.max():.1f} times.",
            name="limit",
        )
    if len(parts):
        peak = parts["peak GFLOPS"].iloc[0]
        rates = {"rate (GFLOPS)": parts["GFLOPS"], "of peak rate": parts["GFLOPS"] / peak}
        table = parts[["seconds", "kernel rows"]].assign(**rates, error=parts["check"])
        _table(
            table.set_index(summary.with_sizes(parts).rename("set")),
            f"The share of a solve that computes kernel rows, and their rate beside the {peak:.0f} GFLOPS of "
            "NumPy's float32 matrix product. The rate does not count exponentials. The error is the KKT "
            "violation.",
            fold="Where a solve's time goes",
            name="parts",
        )


def other_peers(shapley: pd.DataFrame, torchkm: pd.DataFrame) -> None:
    """Show Shapley values beside shap's, and leave-one-out beside TorchKM's."""
    if len(shapley):
        checks = shapley.filter(["vectors", "error", "shap's difference"]).rename(
            columns={"vectors": "support vectors"}
        )
        widest, conclusion = shapley.iloc[-1], "shap is not installed: it comes with svmlab's extra `shap`."
        if "shap" in shapley:
            difference = widest["shap's difference"]
            conclusion = (
                f"With {widest['features']} features, the exact values come "
                f"{widest['shap'] / widest[OURS]:,.0f} times as fast as shap's, which differ from them by "
                f"up to {difference:.1%} of the largest."
            )
        times = _in_milliseconds(shapley, OURS, "shap")
        _table(
            times.join(checks.set_index(times.index)),
            f"Shapley values of {EXPLAINED_ROWS} rows against {BACKGROUND_ROWS} others. The error is by how "
            "much ours miss their known sum. shap's kernel explainer calls svmlab's model; it enumerates "
            "up to 11 features, and samples beyond that.",
            conclusion,
            name="shapley",
        )
    if len(torchkm):
        times = _in_milliseconds(torchkm, OURS, "TorchKM")
        _table(
            times.join(torchkm.filter(like="accuracy").set_index(times.index)),
            "Leave-one-out beside TorchKM on the CPU, at its default tolerances. Our accuracy is the one "
            "checked against LIBSVM's refits above. TorchKM is built for a GPU and for many values of C at "
            "once, so this case does not suit it.",
            name="torchkm",
        )


def _cost(fit: pd.Series) -> str:
    return f"{fit['rows']:,.0f} rows in {fit['seconds']:.1f} s and {fit['peak MB']:,.0f} MB"


def many_rows(growth: pd.DataFrame, nystroem: pd.DataFrame, memory: pd.DataFrame) -> None:
    """Show accuracy against time for exact and approximate fits, and fold their time and memory."""
    if len(growth) and len(nystroem):
        exact = growth[growth["work"] == "fit"]
        as_good = exact[exact["accuracy"] >= nystroem["accuracy"].max()]
        verdict = "No exact fit here is as accurate as the map's best."
        if len(as_good):
            verdict = (
                f"An exact fit of {as_good['rows'].iloc[0]:,} rows already matches the map's best accuracy, "
                "so try a subsample first."
            )
        page.figure(
            figures.accuracy_against_time(exact, nystroem),
            "Accuracy against time, with each fit's rows. The map's number of components caps its accuracy.",
        )
        page.say(
            f"The exact route fits {_cost(exact.iloc[-1])}, and the map {_cost(nystroem.iloc[-1])}. {verdict}"
        )
    with page.folded("Time and memory, size by size"):
        page.say("Memory is the whole process's. Under `full`, each table or row has a process of its own.")
        if len(growth):
            page.figure(figures.growth(growth), "An exact fit's time and memory.")
            _table(
                growth.assign(rows=growth["rows"].map("{:,}".format)).set_index(["work", "rows"]),
                "Exact fits. The error is a fit's KKT violation, recomputed in float64, and the share of "
                "sampled predictions that differ from the expansion's sign.",
            )
        if len(nystroem):
            _table(
                nystroem, "The Nyström map with its linear fit. The error is its duality gap.", index=False
            )
        if len(memory):
            _table(
                memory,
                "Other work that must not hold a whole matrix. The searches have 2 × 2 settings and 3 "
                "folds. The error is the fit's KKT violation, and the distance of a search's best score "
                "from separate fits'.",
            )


def other_machines(start_up: pd.DataFrame, avx2: pd.DataFrame) -> None:
    """Show the cost of a first use, and the speed-ups with narrower vectors."""
    if len(start_up):
        _table(
            start_up,
            "The time since a new process began, on iris. The error is the largest difference in accuracy.",
            name="start-up",
        )
    if widest_vectors() == "AVX2":
        page.say("This processor's widest vectors are AVX2, so every time on this page was taken with those.")
    if len(avx2):
        _table(
            summary.detail(avx2),
            "RBF fits with numba held to AVX2, in turns with peers that are not held back.",
            f"This processor has AVX-512. Held to AVX2, RBF fits are {gmean(avx2['speed-up']):.1f} "
            f"times as fast as the faster peer, and at least {avx2['speed-up'].min():.1f} times.",
            fold="With narrower vectors",
            name="avx2",
        )


def conclude(benchmark: Benchmark, timings: pd.DataFrame, start_up: pd.DataFrame, profile: str) -> None:
    """Say what is missing, and give the chapter's answer and the README's four rows."""
    if benchmark.missing:
        page.say(f"Left out, as not installed: {page.text(' '.join(sorted(benchmark.missing)))}")
    for failure in benchmark.failures:
        page.say(f"**Missing from this page:** {page.text(failure)}")
    rows, worst = summary.headlines(timings), timings.loc[timings["speed-up"].idxmin()]
    gains = joined(f"{_times(gain)} for {_NOUNS[work]}" for work, gain in rows["speed-up"].items())
    slower, least = (timings["speed-up"] < 1).sum(), worst["speed-up"]
    at_worst = (
        f"takes {_times(1 / least)} times as long" if least < 1 else f"is {_times(least)} times as fast"
    )
    compiling = "The first use must compile."
    if "empty cache (s)" in start_up:
        compiling = f"The first fit ever takes {start_up['empty cache (s)'].iloc[0]:.0f} s, as it compiles."
    kind = WORKS[worst["work"]].title.partition(",")[0]
    agreement = ""
    if "LIBSVM's dual" in timings:
        error = timings.dropna(subset="LIBSVM's dual")["error"].max()
        agreement = f" Each kernel fit reaches LIBSVM's optimum to within {error:.5%}."
    page.answer(
        f"{'On average' if profile == 'full' else 'On small sets'}, svmlab's speed-up over the faster peer "
        f"is {gains}. It is the slower in {slower or 'none'} of {len(timings)} cases, and at worst it "
        f"{at_worst} (*{kind}*: {page.text(summary.case_name(worst))}). {compiling}{agreement}"
    )
    lines = ["| Work | Times as fast | Least | Against |", "|---|--:|---|---|"]
    for work, gain, least, case, peer in rows.itertuples():
        lines.append(f"| {work} | {_times(gain)} | {_times(least)} ({case}) | {peer} |")
    notes = [f"Geometric means on {hardware()}.", compiling]
    if len(leads := summary.accuracy_leads(timings)):
        notes.append(f"A linear fit's accuracy is {span(leads, '+z.1f')} points from the peer's.")
    page.finding("speed", "\n".join([*lines, "", " ".join(notes)]))
