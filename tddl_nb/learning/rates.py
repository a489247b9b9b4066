"""The learning rates: a given number, or rates chosen from the training data."""

import math
from dataclasses import replace
from functools import cache
from itertools import pairwise

import numpy as np

from tddl_nb.base.threads import Workers
from tddl_nb.coding.problem import Problem
from tddl_nb.kernels.losses import Loss
from tddl_nb.learning.convex_fit import ROUGH, fit_linear
from tddl_nb.learning.defaults import SAMPLE, some_of
from tddl_nb.learning.descent import Descent, Model, Rates
from tddl_nb.learning.runs import reference_losses, tolerable_loss
from tddl_nb.learning.samples import Samples

STABLE = 0.5  # a convex part of the model steps this share of the inverse of its curvature
LONGEST_STEP = 0.15  # how far a first step may move the typical atom, whose length is at most 1
TRIAL_STEPS = 100
TRIAL_FACTOR = 3.0
PROBES = 8  # mini-batches
MOST_TRIALS = 5  # in each direction
PLATEAU_TRIALS = 4  # that are all run when the first guess is at the limit
REHEARSED = range(40, 5000)  # numbers of samples: enough to hold some out, few enough to overfit
REHEARSAL_STEPS = 500
MONITORED = 200  # training samples that tell whether a rehearsal blew up


def given_rates(rate: float, descent: Descent) -> Rates:
    """Use ``rate`` for ``D`` and ``W``. The intercept has no units, so its rate is kept stable."""
    return Rates(rate, rate, min(rate, STABLE / descent.samples.curvature))


def chosen_rates(descent: Descent, model: Model, n_steps: int, seed: int) -> Rates:
    """Choose a rate for each part of the model, since no one number suits all in any units.

    ``W`` and the intercept get stable rates from their curvature. For ``D``, the first guess is
    the step that would take a linear objective to zero. Short trial runs then triple or third it
    while that lowers the objective on a sample of the training data. On a plateau both would pick
    steps that throw the atoms about, so a step is kept short. A small training set then gets a
    rehearsal, which lowers the rate if the dictionary would overfit.
    """
    rng, samples = np.random.default_rng(seed), descent.samples
    monitor = samples[some_of(len(samples), SAMPLE // math.isqrt(samples.window_size), rng)]
    codes = descent.codes(model.D, monitor)
    largest = np.linalg.eigvalsh((codes.T @ codes).toarray() / len(monitor))[-1]
    convex = STABLE / (samples.curvature * largest + descent.nu), STABLE / samples.curvature
    guess, highest = _first_guess(descent, model, rng)
    trial_steps = min(n_steps, TRIAL_STEPS)
    trial = replace(descent, t0=trial_steps / 5)

    def rates(power: int) -> Rates:
        return Rates(min(guess * TRIAL_FACTOR**power, highest), *convex)

    @cache
    def objective(candidate: Rates) -> float:
        tried, during = trial.steps(model, candidate, range(trial_steps), seed)
        if not math.isfinite(during):
            return math.inf
        value = (1 - descent.mu) * descent.loss(tried, monitor)
        value += descent.nu / 2 * np.vdot(tried.W, tried.W)
        return value + (descent.mu and descent.mu * descent.unsupervised_loss(tried.D, seed))

    if trial_steps == 0:
        return rates(0)
    # A guess at the limit may be far too large, and between two such rates the trials are luck.
    starts = range(0, -PLATEAU_TRIALS, -1) if guess == highest else [0]
    power = min(starts, key=lambda power: objective(rates(power)))
    way = 1 if objective(rates(power + 1)) < objective(rates(power)) else -1
    while abs(power) < MOST_TRIALS and rates(power + way) != rates(power):
        if objective(rates(power)) < objective(rates(power + way)):
            break
        power += way
    if len(samples) in REHEARSED and descent.mu == 0:
        return _rehearsed(descent, model, rates(power), n_steps, rng)
    return rates(power)


def rehearsal_of(descent: Descent, model: Model, kept: Samples) -> tuple[Descent, Model]:
    """Return the descent and its first model as they would be with only the ``kept`` samples."""
    linear = fit_linear(descent.codes(model.D, kept), kept, descent.nu, ROUGH)
    return replace(descent, samples=kept), Model(model.D, *linear)


def _rehearsed(
    descent: Descent, model: Model, rates: Rates, n_steps: int, rng: np.random.Generator
) -> Rates:
    """Rehearse without a quarter of the samples; return rates that do not overfit.

    The atoms then go only as far as where the held-out error was lowest. A count of mistakes is
    too noisy for that, so a classifier keeps its rate unless the count ends clearly higher.
    A rehearsal that blows up says nothing of overfitting, and is redone at half the rates.
    """
    order = descent.samples.stratified_order(rng)
    kept, held = descent.samples[np.delete(order, slice(1, None, 4))], descent.samples[order[1::4]]
    (rehearsal, first), seed = rehearsal_of(descent, model, kept), rng.integers(2**31)
    stops = np.unique(np.geomspace(1, min(n_steps, REHEARSAL_STEPS), 8).round().astype(int))
    monitor = kept[np.arange(0, len(kept), 1 + len(kept) // MONITORED)]
    tolerable = tolerable_loss(*reference_losses(descent, first, monitor))
    for halvings in range(MOST_TRIALS):
        rates, models = rates.times(0.5 if halvings else 1.0), [first]
        for start, stop in pairwise([0, *stops]):
            models.append(rehearsal.steps(models[-1], rates, range(start, stop), [seed, start])[0])
        if all(descent.loss(each, monitor) <= tolerable for each in models[1:]):
            break

    errors = [held.errors(descent.codes(each.D, held) @ each.W + each.b) for each in models]
    best, harm = np.mean(errors[1:], axis=1).argmin(), errors[-1] - errors[0]
    harmless = held.loss != Loss.SQUARED and harm.mean() <= harm.std() / math.sqrt(len(harm)) / 2
    if harmless or best == len(stops) - 1:
        return rates
    travelled = np.minimum(1.0, descent.t0 / np.arange(1, n_steps + 1)).cumsum()
    return replace(rates, D=rates.D * float(travelled[stops[best] - 1] / travelled[-1]))


def _first_guess(descent: Descent, model: Model, rng: np.random.Generator) -> tuple[float, float]:
    """Return the first guess at the rate of ``D``, and its limit, from a few mini-batches."""
    objective = slope = 0.0
    problem = Problem(model.D, **descent.coding)
    with Workers(descent.n_threads) as workers:
        for _ in range(PROBES):
            gradient = descent.gradient(problem, workers)
            objective += gradient.add(model.W, model.b, *next(descent.draw(1, rng)))
            slope += np.sum(gradient.in_D.sum(axis=0) ** 2)
    if not slope > 0:
        return 0.0, 0.0
    highest = LONGEST_STEP * math.sqrt(PROBES * len(model.D) / slope)
    return min(float(objective / slope), highest), highest
