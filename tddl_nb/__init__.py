"""Exact, fast sparse coding and task-driven dictionary learning.

Public names are imported on first use, so that a program which only calls
``sparse_encode`` does not wait for scikit-learn or Matplotlib to load.
"""

lazy from tddl_nb import datasets, hyperspectral, plots
lazy from tddl_nb.base.model_file import ModelFileError
lazy from tddl_nb.coding.encode import sparse_encode
lazy from tddl_nb.coding.optimality import is_exact, kkt_violation
lazy from tddl_nb.coding.path import LarsPath, lars_path
lazy from tddl_nb.coding.rescue import UncertifiedCodeError
lazy from tddl_nb.coding.sparse_coder import SparseCoder
lazy from tddl_nb.coding.trace import FeatureSignTrace, feature_sign_trace
lazy from tddl_nb.learning.classifier import TaskDrivenClassifier
lazy from tddl_nb.learning.descent import DivergenceError
lazy from tddl_nb.learning.dictionary import DictionaryLearner
lazy from tddl_nb.learning.regressor import TaskDrivenRegressor
lazy from tddl_nb.loading import load

__version__ = "0.1.0"

__all__ = [
    "DictionaryLearner",
    "DivergenceError",
    "FeatureSignTrace",
    "LarsPath",
    "ModelFileError",
    "SparseCoder",
    "TaskDrivenClassifier",
    "TaskDrivenRegressor",
    "UncertifiedCodeError",
    "datasets",
    "feature_sign_trace",
    "hyperspectral",
    "is_exact",
    "kkt_violation",
    "lars_path",
    "load",
    "plots",
    "sparse_encode",
]
