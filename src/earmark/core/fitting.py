"""The one fit loop, behind K-means, LBG, EM, MAP adaptation and Baum-Welch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar


class HasObjective(Protocol):
    @property
    def objective(self) -> float:
        """How well the model that gave these statistics fits: a log-likelihood or a distortion."""


Model = TypeVar("Model")
Statistics = TypeVar("Statistics", bound=HasObjective)


@dataclass(frozen=True)
class Step(Generic[Model, Statistics]):
    """What a stopping rule sees: `statistics` of the data under `before` led to `after`."""

    before: Model
    after: Model
    statistics: Statistics
    objectives: list[float]


@dataclass(frozen=True)
class Fit(Generic[Model]):
    model: Model
    objectives: tuple[float, ...]  # one a step, each of the model that the step began with
    converged: bool  # the stopping rule was met; reaching the cap on steps does not count


def fit_loop(
    model: Model,
    accumulate: Callable[[Model], Statistics],
    update: Callable[[Model, Statistics], Model],
    *,
    max_steps: int,
    has_converged: Callable[[Step[Model, Statistics]], bool],
) -> Fit[Model]:
    """Gather statistics over all the data and update the model, until the rule or the cap stops it."""
    objectives: list[float] = []
    for _ in range(max_steps):
        statistics = accumulate(model)
        objectives.append(float(statistics.objective))
        step = Step(model, update(model, statistics), statistics, objectives)
        model = step.after
        if has_converged(step):
            return Fit(model, tuple(objectives), converged=True)
    return Fit(model, tuple(objectives), converged=False)
