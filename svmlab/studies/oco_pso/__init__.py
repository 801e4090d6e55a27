"""The reproduction of the OCO-PSO paper: its published values, its protocol, and its claims."""

from svmlab.studies.oco_pso.published import DATASETS, published_results, published_settings
from svmlab.studies.oco_pso.split import published_split

__all__ = ["DATASETS", "published_results", "published_settings", "published_split"]
