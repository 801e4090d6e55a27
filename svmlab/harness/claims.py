"""The ledger of claims: the one rule that judges a published figure or statement, and ``claims.csv``.

A page builds its claims with `figure`, `statement` and `inconsistency`, and saves them with `record`.
`merge` joins the records of all pages into the ledger.
"""

import hashlib
import json
import math
import os
import re
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, fields, replace
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any, Required, TypedDict, Unpack
from urllib.parse import quote, unquote

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from svmlab.harness import store

PAPERS = {"oco-pso": "OCO-PSO", "wr-svm": "WR-SVM"}
VERDICTS = ("reproduced", "compatible", "not reproduced", "inconsistent", "not tested")
SIMILAR_DATA = ("agri_yield", "usps", "waveform")
COVERAGE = 0.95
#: For each quantity, the absolute and the relative distance within which a figure is reproduced.
TOLERANCES = {
    "accuracy": (0.005, 0.0),
    "precision": (0.005, 0.0),
    "recall": (0.005, 0.0),
    "f1": (0.005, 0.0),
    "mcc": (0.01, 0.0),
    "auc": (0.01, 0.0),
    "count": (0.0, 0.05),
    "other": (0.0, 0.0),
}
# Keeps a distance of exactly the tolerance inside it, whatever binary rounding does.
_SLACK = 1 + 1e-9

RECORDED_FOLDERS = (Path("book/recorded"), Path("../book/recorded"))


class Subject(TypedDict, total=False):
    """What a claim is about: the keywords shared by `figure`, `statement` and `inconsistency`.

    Attributes
    ----------
    paper : {"oco-pso", "wr-svm"}
    source : str
        The table or section, such as "Table 5" or "Abstract".
    claim : str
        The quantity or statement in plain text. It is part of the id, so it holds no measured number.
    dataset, method : str, optional
        What we ran.
    primary : bool, default True
        False for a reading other than the one by which the paper is judged.
    headline : bool, default False
        True for the few main claims that the first page shows.
    note : str, optional
        The evidence, in a short sentence of plain text.
    """

    paper: Required[str]
    source: Required[str]
    claim: Required[str]
    dataset: str
    method: str
    primary: bool
    headline: bool
    note: str


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One judged claim. Build it with `figure`, `statement` or `inconsistency`."""

    paper: str
    source: str
    dataset: str = ""
    method: str = ""
    claim: str
    published: float = math.nan
    measured: float = math.nan
    low: float = math.nan
    high: float = math.nan
    verdict: str
    side: str = ""
    kind: str
    printed: str = ""
    tolerance: float = math.nan
    primary: bool = True
    headline: bool = False
    note: str = ""

    def __post_init__(self) -> None:
        if self.paper not in PAPERS:
            raise ValueError(f"paper must be one of {list(PAPERS)}, not {self.paper!r}")

    @property
    def id(self) -> str:
        """A name that is the same in every run, so that ledgers can be set side by side."""
        subject = "|".join([self.paper, self.source, self.dataset, self.method, self.claim])
        words = "-".join(re.findall("[a-z0-9]+", subject.lower()))[:70].rstrip("-")
        return f"{words}-{hashlib.sha256(subject.encode()).hexdigest()[:6]}"


_TYPES: dict[str, Any] = {
    "id": str,
    **{field.name: field.type for field in fields(Claim)},
    "similar_data": bool,
    "profile": str,
    "evidence": str,
    "format_version": int,
}


def figure(
    *,
    published: str,
    measured: float,
    quantity: str,
    samples: ArrayLike = (),
    untested: str = "",
    **subject: Unpack[Subject],
) -> Claim:
    """Judge a published number.

    Parameters
    ----------
    published : str
        The number as printed, such as "0.950", "96.7%" or "1.3e-3". Its last digit bounds the tolerance.
        A percentage is compared with fractions.
    measured : float
        Our value under the paper's protocol.
    quantity : str
        A key of `TOLERANCES`.
    samples : array-like, optional
        The same statistic over seeds or splits. Their central 95% is the range of compatible figures.
    untested : str, optional
        Why this run cannot test the claim, such as "a subsample of 500 rows".
    **subject
        See `Subject`.
    """
    if quantity not in TOLERANCES:
        raise ValueError(f"quantity must be one of {list(TOLERANCES)}, not {quantity!r}")
    value, last_digit = _parse(published)
    samples = np.asarray(samples, dtype=float)
    if not np.isfinite(samples).all() or not (untested or math.isfinite(measured)):
        raise ValueError(f"The measurements for {subject} must be finite")
    absolute, relative = TOLERANCES[quantity]
    tolerance = max(absolute, relative * abs(value), last_digit)
    tail = (1 - COVERAGE) / 2
    low, high = np.quantile(samples, [tail, 1 - tail]).tolist() if samples.size else (math.nan, math.nan)

    side = ""
    if abs(measured - value) <= tolerance * _SLACK:
        verdict = "reproduced"
    elif low - last_digit / 2 <= value <= high + last_digit / 2:  # 66/70 is printed as 0.943
        verdict = "compatible"
    else:
        verdict = "not reproduced"
        side = "above" if value > (high if samples.size else measured) else "below"
    judged = Claim(
        **subject,
        kind="figure",
        printed=published,
        published=value,
        measured=float(measured),
        low=low,
        high=high,
        tolerance=tolerance,
        verdict=verdict,
        side=side,
    )
    return _unless_untested(judged, untested)


def statement(
    *, holds: bool, measured: float = math.nan, untested: str = "", **subject: Unpack[Subject]
) -> Claim:
    """Judge a published statement: it is reproduced if it tests true.

    Parameters
    ----------
    holds : bool
        The outcome of our test.
    measured : float, optional
        The number that decided it; say what it is in ``note``.
    untested, **subject
        As for `figure`.
    """
    verdict = "reproduced" if holds else "not reproduced"
    judged = Claim(**subject, kind="statement", measured=float(measured), verdict=verdict)
    return _unless_untested(judged, untested)


def inconsistency(*, consistent: bool, **subject: Unpack[Subject]) -> Claim:
    """Enter a check of a paper against itself, which needs no data.

    Parameters
    ----------
    consistent : bool
        The outcome of the check. False gives the verdict "inconsistent", and true "reproduced".
    **subject
        See `Subject`.
    """
    return Claim(**subject, kind="arithmetic", verdict="reproduced" if consistent else "inconsistent")


def record(page: str, rows: Iterable[Claim], profile: str) -> pd.DataFrame:
    """Save the claims whose evidence is on `page`, in place of its earlier record, and return their table."""
    extra = {"profile": profile, "evidence": f"{page}.html", "format_version": store.FORMAT_VERSION}
    table = _table(
        [{"id": r.id, **asdict(r), "similar_data": r.dataset in SIMILAR_DATA, **extra} for r in rows]
    )
    write(table, _records(profile) / f"{quote(page, safe='')}.csv")
    return table


def merge(profile: str) -> pd.DataFrame:
    """Return the ledger: every record made with this profile by the present code, data and packages."""
    paths = sorted(_records(profile).glob("*.csv"))
    return _table([row for path in paths for row in read(path).to_dict("records")])


def keep_only(pages: Collection[str], profile: str) -> None:
    """Delete the records of all other pages. A build keeps those of the pages that it will not rerun."""
    for path in _records(profile).glob("*.csv"):
        if unquote(path.stem) not in pages:
            path.unlink()


def write(ledger: pd.DataFrame, path: str | Path) -> None:
    """Write a ledger as ``claims.csv``, atomically."""
    store.write_text(Path(path), ledger.to_csv(index=False, float_format="%.10g", lineterminator="\n"))


def read(path: str | Path) -> pd.DataFrame:
    """Read a ledger that `write` wrote."""
    missing = {name: [""] for name, kind in _TYPES.items() if kind is float}
    ledger = pd.read_csv(path, dtype=_TYPES, keep_default_na=False, na_values=missing)
    for found in set(ledger.get("format_version", [None])):
        store.check_format(found, Path(path))
    return ledger


def recorded() -> tuple[pd.DataFrame, dict[str, Any]]:
    """Return the recorded run's ledger and provenance, or empty ones if there is none.

    They are ``claims.csv`` and ``provenance.json`` in ``book/recorded``, under the working folder or its
    parent: a notebook runs from the project's root or from ``notebooks``.
    """
    for place in RECORDED_FOLDERS:
        if (place / "claims.csv").exists():
            provenance = json.loads((place / "provenance.json").read_text(encoding="utf-8"))
            store.check_format(provenance.get("format_version"), place / "provenance.json")
            return read(place / "claims.csv"), provenance
    return _table([]), {}


def _parse(printed: str) -> tuple[float, float]:
    """Return a printed number's value and the unit of its last digit."""
    if not isinstance(printed, str):
        raise TypeError(f"Give the published figure as text, which keeps its last digit, not as {printed!r}")
    try:
        number = Decimal(printed.removesuffix("%")).scaleb(-2 if printed.endswith("%") else 0)
        return float(number), 10.0 ** int(number.as_tuple().exponent)
    except (InvalidOperation, ValueError):
        raise ValueError(f"The published figure {printed!r} is not a number") from None


def _unless_untested(claim: Claim, reason: str) -> Claim:
    if not reason and claim.dataset == "diabetes" and not os.environ.get(store.DIABETES_VARIABLE):
        reason = "the data are a synthetic stand-in"
    if not reason:
        return claim
    return replace(claim, verdict="not tested", side="", note=f"Not tested: {reason}. {claim.note}".strip())


def _table(rows: list[dict[str, Any]]) -> pd.DataFrame:
    table = pd.DataFrame(rows, columns=list(_TYPES)).astype(_TYPES)
    repeated = table["id"][table["id"].duplicated()]
    if len(repeated):
        raise ValueError(f"These claims are entered twice; tell them apart by method: {repeated.tolist()}")
    return table


def _records(profile: str) -> Path:
    return store.folder() / f"claims-{store.key('claims', {'profile': profile})}"
