"""The base of estimators that learn from a table: its width, its column names, and where they run."""

import copy
import warnings
from concurrent.futures import Executor
from typing import Any, Self

import numpy as np

from earmark.core.errors import ConvergenceWarning, DataError
from earmark.core.estimator import Estimator, also_as_sklearn
from earmark.core.rows import Rows


class TableEstimator(Estimator):
    n_jobs: Any = None
    n_features_in_: int

    def _record_columns(self, data: Any, width: int) -> None:
        """The last thing that `fit` does, so that a failed fit leaves nothing that looks fitted."""
        self.n_features_in_ = width
        vars(self).pop("feature_names_in_", None)
        if (names := _column_names(data)) is not None:
            self.feature_names_in_ = names

    def _new_rows(self, data: Any, sample_weight: Any = None) -> Rows:
        """Rows for a fitted model, with the columns that it was fitted on."""
        self._require_fitted()
        names, known = _column_names(data), getattr(self, "feature_names_in_", None)
        if names is not None and known is not None and list(names) != list(known):
            raise DataError(
                "The feature names should match those that were passed during fit, in the same order"
            )
        return Rows(data, sample_weight, self.n_jobs, width=self.n_features_in_, owner=type(self).__name__)

    def _numbered_names(self, count: int) -> np.ndarray:
        return np.array([f"{type(self).__name__.lower()}{number}" for number in range(count)], object)

    def _warn(self, message: str) -> None:
        warnings.warn(f"{type(self).__name__} {message}", also_as_sklearn(ConvergenceWarning), stacklevel=3)

    def __getstate__(self) -> dict[str, Any]:
        """An executor belongs to this process, so a pickle or a copy leaves it out."""
        return vars(self) | ({"n_jobs": None} if isinstance(self.n_jobs, Executor) else {})

    def __sklearn_clone__(self) -> Self:
        parameters = self.get_params(deep=False).items()
        return type(self)(
            **{name: value if name == "n_jobs" else copy.deepcopy(value) for name, value in parameters}
        )


def _column_names(data: Any) -> np.ndarray | None:
    names = list(getattr(data, "columns", []))
    return np.array(names, object) if names and all(isinstance(name, str) for name in names) else None
