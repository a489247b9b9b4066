"""Fitting a dictionary and a linear model for a task: what the classifier and regressor share."""

import copy
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel
from numpy.typing import ArrayLike

from tddl_nb.base.checks import flag, fraction, non_negative, require_finite_rows, whole_number
from tddl_nb.base.files import PathLike
from tddl_nb.base.lazy import is_dask, map_rows
from tddl_nb.base.progress import progress_bar
from tddl_nb.base.threads import Workers, thread_count
from tddl_nb.coding.problem import Problem
from tddl_nb.kernels.jit import Floats
from tddl_nb.learning.checkpoint import Checkpoint
from tddl_nb.learning.convex_fit import (
    FINE,
    ROUGH,
    choose_nu,
    fit_linear,
    given_linear,
    pooled_codes,
)
from tddl_nb.learning.defaults import (
    SAMPLE,
    atom_count,
    given_or,
    is_auto,
    penalties,
    some_of,
)
from tddl_nb.learning.descent import Descent, Model, Rates
from tddl_nb.learning.dictionary import DictionaryLearner
from tddl_nb.learning.learner import Learner, into_unit_ball, require_codes, require_room
from tddl_nb.learning.rates import chosen_rates, given_rates
from tddl_nb.learning.runs import ROUND, Plan, Run
from tddl_nb.learning.samples import Samples
from tddl_nb.learning.scores import LinearModel
from tddl_nb.learning.splits import hold_out
from tddl_nb.learning.spread import each, each_plan

UNSUPERVISED_STEPS = 150
CONVEX_SAMPLES = 200_000  # the most for the fixed-dictionary model; a tenth when descent follows
CHOSEN = ("seed_", "lambda1_", "lambda2_", "nu_", "n_steps_", "history_")


class TaskDrivenEstimator(Learner):
    """The training and the scores of a task-driven model. Subclasses supply the labels' meaning."""

    _fitted = {**Learner._fitted, "coef_": np.ndarray, "intercept_": (np.ndarray, float)}
    coef_: Any
    intercept_: Any

    def __init__(
        self,
        n_components: int | None = None,
        *,
        lambda1: float | str = "auto",
        lambda2: float | str = "auto",
        nu: float | str = "auto",
        learning_rate: float | str = "auto",
        t0: float | None = None,
        n_steps: int = 1000,
        batch_size: int = 200,
        average: float = 0.0,
        coder: str = "auto",
        positive_code: bool = False,
        dict_init: ArrayLike | None = None,
        coef_init: ArrayLike | None = None,
        unsupervised_weight: float = 0.0,
        early_stopping: bool = False,
        validation_fraction: float = 0.1,
        patience: int = 10,
        checkpoint: PathLike | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.nu = nu
        self.learning_rate = learning_rate
        self.t0 = t0
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.average = average
        self.coder = coder
        self.positive_code = positive_code
        self.dict_init = dict_init
        self.coef_init = coef_init
        self.unsupervised_weight = unsupervised_weight
        self.early_stopping = early_stopping
        self.validation_fraction = validation_fraction
        self.patience = patience
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_threads = n_threads

    def _tasks(self, samples: Samples) -> list[Samples]:
        """Return one supervised problem for each dictionary."""
        return [samples]

    def _require_y(self, y: Any) -> Any:
        if y is None:
            name = type(self).__name__
            raise ValueError(f"{name} requires y to be passed, but the target y is None.")
        return y

    def _set_model(self, models: list[Model]) -> None:
        stacked = np.array([model.D for model in models])
        self._set_components(stacked if len(models) > 1 else stacked[0])
        self.coef_ = np.vstack([model.W.T for model in models])
        self.intercept_ = np.concatenate([model.b for model in models])

    def _fit(self, X: Any, samples: Samples, labels: Any) -> None:
        """Train on checked input. ``labels`` is the user's ``y``, for the checkpoint to know."""
        self._check_arguments()
        require_finite_rows(X, "X")
        checkpoint = Checkpoint(self.checkpoint, self, X=X, y=labels, labeled=samples.rows)
        with (
            Workers(self.n_threads),
            Parallel(thread_count(self.n_threads), prefer="threads") as spread,
        ):
            if (state := checkpoint.resume()) is None:
                self.seed_ = self._new_seed()
                plans, runs, rates = self._start(X, samples, spread)
            else:
                self.__dict__.update(state["chosen"])
                plans, rates = self._plans(X, samples), Rates(**state["rates"])
                runs = [Run.from_dict(run) for run in state["runs"]]
            self.learning_rate_, self.coef_learning_rate_ = rates.D, rates.W

            def publish() -> dict[str, Any]:
                self._set_model([run.result for run in runs])
                chosen = {name: vars(self)[name] for name in CHOSEN}
                return {"chosen": chosen, "rates": asdict(rates), "runs": [*map(asdict, runs)]}

            with progress_bar(self.n_steps, "Training", "step", self.n_steps_) as bar:
                while self.n_steps_ < self.n_steps and min(r.n_stale for r in runs) < self.patience:
                    checkpoint.save(publish)
                    steps = range(self.n_steps_, min(self.n_steps_ + ROUND, self.n_steps))
                    runs = each_plan(spread, Plan.advance, plans, runs, rates=rates, steps=steps)
                    self._record(steps.stop, runs)
                    bar.update(len(steps))
            runs = [plan.finish(run, rates) for plan, run in zip(plans, runs, strict=True)]
            self._set_model([run.result for run in runs])
            checkpoint.save(publish, force=True)

    def _check_arguments(self) -> None:
        whole_number(self.n_steps, "n_steps", 0)
        whole_number(self.batch_size, "batch_size", 1)
        whole_number(self.patience, "patience", 1)
        flag(self.early_stopping, "early_stopping")
        for name in ("lambda1", "lambda2", "nu", "learning_rate"):
            given_or(getattr(self, name), name, 0.0)
        if self.t0 is not None and non_negative(self.t0, "t0") == 0:
            raise ValueError("t0 must be positive.")
        for name in ("average", "unsupervised_weight", "validation_fraction"):
            fraction(getattr(self, name), name)
        if self.coef_init is not None and self.dict_init is None:
            raise ValueError("coef_init weighs the atoms of one dictionary, so it needs dict_init.")

    def _split(self, samples: Samples) -> tuple[Samples, Samples | None]:
        """Return the training samples, and those for early stopping if it is wanted."""
        if not self.early_stopping:
            return samples, None
        return hold_out(samples, self.validation_fraction, self.seed_)

    def _plans(self, X: Any, samples: Samples) -> list[Plan]:
        training, validation = self._split(samples)
        tasks, rng = self._tasks(training), np.random.default_rng(self.seed_)
        held: list[Any] = [None] * len(tasks) if validation is None else self._tasks(validation)
        monitored = some_of(len(training), SAMPLE, rng)
        return [
            Plan(
                Descent(
                    X,
                    task,
                    self._coding_options(),
                    self.nu_,
                    float(self.unsupervised_weight),
                    max(self.n_steps / 10, 1) if self.t0 is None else self.t0,
                    self.batch_size,
                    self.n_threads if len(tasks) == 1 else 1,
                ),
                task[monitored],
                held[index],
                automatic=is_auto(self.learning_rate),
                average_from=self.n_steps * (1 - self.average),
                patience=self.patience,
                seed=(self.seed_, index),
            )
            for index, task in enumerate(tasks)
        ]

    def _start(self, X: Any, samples: Samples, spread: Any) -> tuple[list[Plan], list[Run], Rates]:
        """Choose the settings and the first models: unsupervised atoms, and a convex fit."""
        rng, (training, _) = np.random.default_rng(self.seed_), self._split(samples)
        most = CONVEX_SAMPLES // (10 if self.n_steps else 1)
        fitted = training[some_of(len(training), most, rng)]
        tasks = self._tasks(fitted)
        dictionaries = self._first_dictionaries(X, len(training), len(tasks), rng)
        codes = []
        for D in dictionaries:
            problem = Problem(D, **self._coding_options())
            require_codes(problem, X, fitted[some_of(len(fitted), SAMPLE, rng)].signals()[0])
            codes.append(pooled_codes(problem, X, fitted, self.n_threads))
        if is_auto(self.nu):
            chosen = some_of(len(fitted), 3 * SAMPLE, rng)
            judged = fitted if len(codes) == 1 else tasks[0]
            self.nu_ = choose_nu(codes[0][chosen], judged[chosen], rng)
        else:
            self.nu_ = float(self.nu)

        copies = len(tasks) // len(codes)
        if self.coef_init is None:
            tolerance = ROUGH if self.n_steps else FINE
            linear = each(
                spread, fit_linear, codes * copies, tasks, nu=self.nu_, tolerance=tolerance
            )
        else:
            linear = given_linear(self.coef_init, codes * copies, tasks)
        models = [Model(D, *Wb) for D, Wb in zip(dictionaries * copies, linear, strict=True)]
        plans = self._plans(X, samples)
        if is_auto(self.learning_rate):
            middle = len(plans) // 2
            rates = chosen_rates(plans[middle].descent, models[middle], self.n_steps, self.seed_)
        else:
            rates = given_rates(float(self.learning_rate), plans[0].descent)
        names = ["step", "objective"] + ["validation_loss"] * self.early_stopping
        self.n_steps_, self.history_ = 0, {name: np.zeros(0, int) for name in names}
        return plans, each_plan(spread, Plan.begin, plans, models), rates

    def _first_dictionaries(
        self, X: Any, n_samples: int, n_tasks: int, rng: np.random.Generator
    ) -> list[Floats]:
        """Return one dictionary for all tasks, or the user's for each."""
        given = self._given_dictionary((2, 3))
        n_atoms = atom_count(self.n_components, given, n_samples)
        require_room(n_atoms, X.shape[1])
        self.lambda1_, self.lambda2_ = penalties(X, self.lambda1, self.lambda2, rng)
        if given is None:
            learner = DictionaryLearner(
                n_atoms,
                lambda1=self.lambda1_,
                lambda2=self.lambda2_,
                coder=self.coder,
                positive_code=self.positive_code,
                n_steps=UNSUPERVISED_STEPS,
                random_state=self.seed_,
                n_threads=self.n_threads,
            )
            return [learner.fit(X).components_]
        if given.ndim == 3 and len(given) != n_tasks:
            raise ValueError(f"dict_init has {len(given)} dictionaries; the model has {n_tasks}.")
        return list(into_unit_ball(given.reshape(-1, *given.shape[-2:])))

    def _record(self, step: int, runs: list[Run]) -> None:
        self.n_steps_ = step
        for name, values in self.history_.items():
            value = step if name == "step" else np.mean([getattr(run, name) for run in runs])
            self.history_[name] = np.append(values, value)

    def _predict_with(self, finish: Callable[[Floats], Any], X: Any) -> Any:
        """Return ``finish(scores)`` for the rows of ``X``, lazily if it is a Dask array."""
        signals = self._check_X(X)
        if is_dask(signals):
            predict = partial(self._finished, finish, self.n_threads or 1)
            return map_rows(copy.deepcopy(predict), signals)  # a later fit must not change it
        return self._finished(finish, self.n_threads, signals)

    def _finished(self, finish: Callable[[Floats], Any], n_threads: int | None, X: Any) -> Any:
        return finish(LinearModel.of(self).scores(self._problems(), X, n_threads))

    def _check_loaded(self) -> None:
        super()._check_loaded()
        if not all(np.isfinite(part).all() for part in vars(LinearModel.of(self)).values()):
            raise ValueError("coef_ or intercept_ is not finite")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
