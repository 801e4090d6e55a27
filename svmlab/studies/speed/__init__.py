"""The benchmark: svmlab beside scikit-learn and scikit-learn-intelex, with a check beside every timing."""

from svmlab.studies.speed.peers import time_fits, time_searches
from svmlab.studies.speed.scale import time_growth, time_start_up
from svmlab.studies.speed.summary import detail, publish_for_record, readme_table, recorded, summarise
from svmlab.studies.speed.workloads import PLANS, SETS, Plan

__all__ = [
    "PLANS",
    "SETS",
    "Plan",
    "detail",
    "publish_for_record",
    "readme_table",
    "recorded",
    "summarise",
    "time_fits",
    "time_growth",
    "time_searches",
    "time_start_up",
]
