"""The WR-SVM paper's experiment (Rizwan et al., Applied Sciences 11(10), 4657, 2021)."""

from svmlab.studies.wr_svm.plan import Plan
from svmlab.studies.wr_svm.published import DATASETS
from svmlab.studies.wr_svm.study import Study, run_study

__all__ = ["DATASETS", "Plan", "Study", "run_study"]
