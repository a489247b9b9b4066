"""The course of a descent: rounds of steps, averaging, early stopping and divergence."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from tddl_nb.learning.convex_fit import fit_intercept
from tddl_nb.learning.descent import Descent, DivergenceError, Model, Rates
from tddl_nb.learning.samples import Samples

ROUND = 50  # steps between two looks at the state of training
MOST_RETRIES = 30


@dataclass(frozen=True)
class Run:
    """All that one dictionary's training carries from round to round."""

    start: Model
    model: Model  # the latest iterate
    mean: Model  # the mean of the averaged rounds so far, or else the latest iterate
    result: Model  # the mean; with early stopping, the best mean on the validation samples
    start_loss: float
    constant_loss: float  # of the best model that ignores the signal
    objective: float = math.nan  # the mean over the last round's mini-batches
    validation_loss: float = math.nan
    lowest_validation_loss: float = math.inf
    n_averaged: int = 0
    n_stale: int = 0
    damping: float = 1.0

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Run:
        models = {name: Model(**part) for name, part in saved.items() if isinstance(part, dict)}
        return cls(**{**saved, **models})


@dataclass(frozen=True)
class Plan:
    """How one dictionary is trained. It does not change, and can be sent to another process."""

    descent: Descent
    monitor: Samples  # a part of the training samples, to tell whether training did harm
    validation: Samples | None
    automatic: bool  # whether the rates are ours to lower
    average_from: float  # rounds that end after this step are averaged
    patience: int
    seed: tuple[int, int]

    def begin(self, model: Model) -> Run:
        """Return the state before the first step."""
        losses = reference_losses(self.descent, model, self.monitor)
        return self._validated(Run(model, model, model, model, *losses))

    def advance(self, run: Run, rates: Rates, steps: range) -> Run:
        """Return the state after one more round."""
        if run.n_stale >= self.patience:
            return run
        usual = tolerable_loss(run.start_loss, run.constant_loss)
        tolerable = usual if self.descent.mu == 0 else math.inf
        for _ in range(MOST_RETRIES):
            model, objective = self.descent.steps(
                run.model, rates.times(run.damping), steps, [*self.seed, steps.start]
            )
            if math.isfinite(objective) and not (self.automatic and objective > tolerable):
                break
            if not self.automatic:
                raise _diverged(rates, f"blew up before step {steps.stop}")
            run = replace(run, damping=run.damping / 2)
        else:
            model = run.model
        n_averaged = run.n_averaged + (steps.stop > self.average_from)
        mean = run.mean.towards(model, 1 / n_averaged) if n_averaged > 1 else model
        run = replace(run, model=model, mean=mean, n_averaged=n_averaged, objective=objective)
        return self._validated(run)

    def _validated(self, run: Run) -> Run:
        if self.validation is None:
            return replace(run, result=run.mean)
        loss = self.descent.loss(run.mean, self.validation)
        run = replace(run, validation_loss=loss, n_stale=run.n_stale + 1)
        if loss < run.lowest_validation_loss:
            return replace(run, result=run.mean, lowest_validation_loss=loss, n_stale=0)
        return run

    def finish(self, run: Run, rates: Rates) -> Run:
        """Make sure that training did not ruin the model, or else say that it did."""
        loss = self.descent.loss(run.result, self.monitor)
        gained = max(run.constant_loss - run.start_loss, 0.0)
        if loss <= run.start_loss + max(gained / 4, run.constant_loss / 20):
            return run
        if self.automatic and self.descent.mu == 0:
            return replace(run, result=run.start)
        change = f"raised the supervised loss from {run.start_loss:.3g} to {loss:.3g}"
        if loss > tolerable_loss(run.start_loss, run.constant_loss) and not self.automatic:
            raise _diverged(rates, change)
        culprit = "unsupervised_weight" if self.automatic else f"learning_rate={rates.D:g}"
        warnings.warn(
            f"Training {change}; a model that ignores X has {run.constant_loss:.3g}. "
            f"Lower {culprit}.",
            ConvergenceWarning,
            stacklevel=2,
        )
        return run


def reference_losses(descent: Descent, model: Model, samples: Samples) -> tuple[float, float]:
    """Return the loss of ``model``, and that of the best model that ignores the signal."""
    no_scores = np.zeros((len(samples), samples.n_scores))
    return descent.loss(model, samples), fit_intercept(no_scores, samples)[1]


def tolerable_loss(start_loss: float, constant_loss: float) -> float:
    """Return the training loss beyond which a descent has blown up."""
    return 2 * max(start_loss, constant_loss)


def _diverged(rates: Rates, how: str) -> DivergenceError:
    return DivergenceError(
        f"Training diverged: learning_rate={rates.D:g} {how}. Lower it, or leave it at 'auto'."
    )
