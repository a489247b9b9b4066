"""Projected stochastic gradient descent on a dictionary and its linear model together.

Training goes in rounds. A round is a pure function of the state before it, so rounds can run in
any thread or process, and a checkpoint between two of them resumes exactly.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from tddl_nb.base.checks import LARGEST_NORM
from tddl_nb.base.threads import Workers
from tddl_nb.coding.problem import Problem
from tddl_nb.kernels.jit import Floats, Indices
from tddl_nb.kernels.sgd import descend
from tddl_nb.learning.convex_fit import pooled_codes
from tddl_nb.learning.defaults import SAMPLE, draw_batches, some_of, take
from tddl_nb.learning.gradient import Gradient
from tddl_nb.learning.online import mean_objective
from tddl_nb.learning.samples import Samples


class DivergenceError(ArithmeticError):
    """Training blew up, because the given learning rate is too large for the data."""


@dataclass(frozen=True)
class Model:
    """A dictionary ``D`` (atoms in rows), and scores ``code @ W + b``."""

    D: Floats
    W: Floats
    b: Floats

    def towards(self, other: Model, share: float) -> Model:
        """Return the model that lies ``share`` of the way to ``other``."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Model(*(mine + share * (theirs - mine) for mine, theirs in pairs))


@dataclass(frozen=True)
class Rates:
    """The learning rates of the parts of a model, before the schedule lowers them."""

    D: float
    W: float
    b: float

    def times(self, factor: float) -> Rates:
        return Rates(factor * self.D, factor * self.W, factor * self.b)


@dataclass(frozen=True)
class Descent:
    """One supervised problem, and the settings with which it is descended."""

    X: Any
    samples: Samples
    coding: dict[str, Any]  # the arguments of Problem
    nu: float
    mu: float
    t0: float
    batch_size: int
    n_threads: int | None

    def draw(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Samples, Indices]]:
        """Yield labelled mini-batches, each with rows of ``X`` for the unsupervised loss."""
        chosen = draw_batches(len(self.samples), self.batch_size, count, rng)
        free = draw_batches(len(self.X) if self.mu else 0, self.batch_size, count, rng)
        return zip(self.samples.batches(chosen), free, strict=True)

    def gradient(self, problem: Problem, workers: Workers) -> Gradient:
        """Return a gradient of zero, for the mini-batches that ``draw`` gives."""
        samples, free = self.samples, min(self.batch_size, len(self.X)) if self.mu else 0
        n_signals = min(self.batch_size, len(samples)) * samples.window_size + free
        return Gradient(problem, self.X, n_signals, samples.n_scores, self.mu, workers)

    def steps(self, model: Model, rates: Rates, steps: range, seed: Any) -> tuple[Model, float]:
        """Take ``steps``; return the model and its mean objective, infinite if it blew up."""
        rng, total = np.random.default_rng(seed), 0.0
        problem, W, b = Problem(model.D, **self.coding), model.W.copy(), model.b.copy()
        D = problem.task.dictionary
        with Workers(self.n_threads) as workers, np.errstate(all="ignore"):
            gradient = self.gradient(problem, workers)
            for step, batch in zip(steps, self.draw(len(steps), rng), strict=True):
                total += gradient.add(W, b, *batch) + self.nu / 2 * np.vdot(W, W)

                decay = min(1.0, self.t0 / (step + 1))
                moved = descend(D, gradient.in_D, decay * rates.D, 0.0, True)
                descend(W, gradient.in_W, decay * rates.W, self.nu, False)
                descend(b[None], gradient.in_b[:, None], decay * rates.b, 0.0, False)
                if not (moved < LARGEST_NORM and math.isfinite(total)):
                    return model, math.inf
                problem.refresh()
        return Model(D, W, b), float(total) / len(steps)

    def codes(self, D: Floats, samples: Samples) -> Any:
        """Return what the linear model sees of ``samples``."""
        return pooled_codes(Problem(D, **self.coding), self.X, samples, self.n_threads)

    def loss(self, model: Model, samples: Samples) -> float:
        """Return the model's mean supervised loss on ``samples``."""
        return samples.judge(self.codes(model.D, samples) @ model.W + model.b)[0]

    def unsupervised_loss(self, D: Floats, seed: int) -> float:
        """Return the mean elastic-net objective on a sample of all rows."""
        signals = take(self.X, some_of(len(self.X), SAMPLE, np.random.default_rng(seed)))
        return mean_objective(Problem(D, **self.coding), signals, self.n_threads)
