"""The ledger of claims.

A page builds its claims with `figure`, `statement`, `inconsistency` and `untestable`, joins the readings of
each with `across_readings`, and saves them with `record`. `merge` joins all pages' records into the ledger.
"""

from svmlab.harness.claims.ledger import (
    FORMAT_VERSION,
    RECORDED_FOLDERS,
    SIMILAR_DATA,
    join,
    keep_only,
    merge,
    read,
    record,
    recorded,
    records_folder,
    write,
)
from svmlab.harness.claims.readings import across_readings, reading
from svmlab.harness.claims.rule import (
    COVERAGE,
    PAPERS,
    SUBJECTS,
    TOLERANCES,
    VERDICTS,
    Claim,
    Subject,
    figure,
    inconsistency,
    statement,
    untestable,
)

__all__ = [
    "COVERAGE",
    "FORMAT_VERSION",
    "PAPERS",
    "RECORDED_FOLDERS",
    "SIMILAR_DATA",
    "SUBJECTS",
    "TOLERANCES",
    "VERDICTS",
    "Claim",
    "Subject",
    "across_readings",
    "figure",
    "inconsistency",
    "join",
    "keep_only",
    "merge",
    "read",
    "reading",
    "record",
    "recorded",
    "records_folder",
    "statement",
    "untestable",
    "write",
]
