"""Unsupervised dictionary learning."""

import copy
from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from tddl_nb.base.checks import flag, one_of, require_finite_rows, whole_number
from tddl_nb.base.files import PathLike
from tddl_nb.base.progress import progress_bar
from tddl_nb.base.threads import Workers
from tddl_nb.coding.estimator import ReconstructingMixin
from tddl_nb.coding.problem import Problem
from tddl_nb.kernels.padding import aligned_copy
from tddl_nb.learning.checkpoint import Checkpoint
from tddl_nb.learning.defaults import (
    SAMPLE,
    atom_count,
    penalties,
    shuffled_batches,
    some_of,
    take,
)
from tddl_nb.learning.lagrange_dual import batch_step
from tddl_nb.learning.learner import Learner, into_unit_ball, require_codes, require_room
from tddl_nb.learning.online import OnlineSteps, Statistics, draw_atoms, mean_objective

DEFAULT_STEPS = {"online": 300, "lagrange_dual": 30}


class DictionaryLearner(ReconstructingMixin, Learner):
    """Learn atoms with which signals have good sparse codes.

    Minimise, over dictionaries ``D`` whose rows lie in the unit ball, the mean over signals of::

        min over a:  1/2 ||x - a @ D||^2 + lambda1 ||a||_1 + lambda2/2 ||a||^2

    ``transform`` solves the same inner problem. Atoms that no signal uses are redrawn from
    signals that are poorly fitted.

    Parameters
    ----------
    n_components : int, optional
        The number of atoms. By default that of ``dict_init``, or else one for every eight
        signals, from 24 to 128.
    lambda1, lambda2 : float or "auto"
        The penalties. ``"auto"`` follows the spread of the data; a number is used as given.
    method : {"online", "lagrange_dual"}
        Mini-batches with a block coordinate update (Mairal et al. 2009), whose atoms are
        averaged over the steps; or passes over all signals with the exact update by the Lagrange
        dual (Lee et al. 2007).
    coder : {"auto", "feature_sign", "lars"}
        The solver for the codes.
    positive_code, positive_dict : bool
        Whether codes, and atoms, are non-negative. The latter needs the online method.
    n_steps : int, optional
        Mini-batches (300 by default) or passes (30).
    batch_size : int
        Signals in a mini-batch. Each pass over ``X`` shuffles it anew. If there are more than a
        quarter as many atoms, later mini-batches share an update of the atoms, in groups that grow
        to four, or to a fifth of ``X`` if that is less.
    dict_init : array of shape (n_components, n_features), optional
        The first dictionary, projected onto the constraints. By default, random signals.
    checkpoint : path, optional
        A file that ``fit`` keeps up to date, and resumes from if it is there.
    random_state : int or RandomState, optional
        One seed gives one model, for any number of threads.
    n_threads : int, optional
        As in :func:`~tddl_nb.sparse_encode`.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The atoms.
    lambda1_, lambda2_ : float
        The penalties in use.
    n_steps_ : int
        The steps taken so far.
    history_ : dict
        ``"objective"`` holds the mean objective of each step's signals, before its update.

    Examples
    --------
    >>> from tddl_nb import DictionaryLearner
    >>> X = [[3, 0], [-2, 0], [0, 1], [0, 4]]
    >>> learner = DictionaryLearner(2, lambda1=0.1, random_state=0).fit(X)
    >>> learner.inverse_transform(learner.transform([[3, 0]])).round(1) + 0
    array([[2.9, 0. ]])
    """

    statistics_: dict[str, Any]

    def __init__(
        self,
        n_components: int | None = None,
        *,
        lambda1: float | str = "auto",
        lambda2: float | str = 0.0,
        method: str = "online",
        coder: str = "auto",
        positive_code: bool = False,
        positive_dict: bool = False,
        n_steps: int | None = None,
        batch_size: int = 512,
        dict_init: ArrayLike | None = None,
        checkpoint: PathLike | None = None,
        random_state: Any = None,
        n_threads: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.lambda1 = lambda1
        self.lambda2 = lambda2
        self.method = method
        self.coder = coder
        self.positive_code = positive_code
        self.positive_dict = positive_dict
        self.n_steps = n_steps
        self.batch_size = batch_size
        self.dict_init = dict_init
        self.checkpoint = checkpoint
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the atoms from the rows of ``X``. A memory map is not copied."""
        with Workers(self.n_threads) as workers:
            signals = self._check_training(X, workers, reset=True)
            n_steps = DEFAULT_STEPS[self.method] if self.n_steps is None else self.n_steps
            checkpoint = Checkpoint(self.checkpoint, self, X=signals)
            if (state := checkpoint.resume()) is None:
                self._start(signals)
            else:
                self.__dict__.update(state)
            steps = range(self.n_steps_, n_steps)
            batches = shuffled_batches(len(signals), self.batch_size, self.seed_, steps)
            self._train(signals, batches, len(steps), checkpoint, workers)
        return self

    @available_if(lambda self: self.method == "online")
    def partial_fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Go on learning with one pass over ``X``, in mini-batches. It writes no checkpoint."""
        first = not hasattr(self, "components_")
        with Workers(self.n_threads) as workers:
            signals = self._check_training(X, workers, reset=first)
            if first:
                self._start(signals)
            batches = np.split(np.arange(len(signals)), range(0, len(signals), self.batch_size)[1:])
            self._train(signals, iter(batches), len(batches), Checkpoint(None, self), workers)
        return self

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Return minus the mean objective of the rows of ``X``, so that larger is better."""
        signals = np.asarray(self._check_X(X))
        return -mean_objective(self._problems()[0], signals, self.n_threads)

    def _check_loaded(self) -> None:
        """Check what ``partial_fit`` hands to the kernels, too."""
        super()._check_loaded()
        saved, self.statistics_ = self.statistics_, {}
        for name, like in vars(Statistics.empty(*self.components_.shape)).items():
            if name in saved:  # what is missing starts afresh
                if saved[name].shape != like.shape:
                    raise ValueError("statistics_ and components_ disagree")
                self.statistics_[name] = saved[name].astype(like.dtype, order="C")

    def _check_training(self, X: ArrayLike, workers: Workers, *, reset: bool) -> Any:
        one_of(self.method, "method", DEFAULT_STEPS)
        whole_number(self.batch_size, "batch_size", 1)
        if self.n_steps is not None:
            whole_number(self.n_steps, "n_steps", 0)
        if flag(self.positive_dict, "positive_dict") and self.method != "online":
            raise ValueError(
                "positive_dict=True needs method='online': the Lagrange dual has no closed form "
                "for non-negative atoms."
            )
        signals = np.asarray(self._check_X(X, reset=reset))
        require_finite_rows(signals, "X", workers.map)
        return signals

    def _start(self, X: Any) -> None:
        self.seed_ = self._new_seed()
        rng, D = np.random.default_rng(self.seed_), self._given_dictionary()
        n_atoms = atom_count(self.n_components, D, len(X))
        require_room(n_atoms, X.shape[1])
        self.lambda1_, self.lambda2_ = penalties(X, self.lambda1, self.lambda2, rng)
        sample = some_of(len(X), max(SAMPLE, 2 * n_atoms), rng)
        if D is None:
            D = draw_atoms(take(X, sample), n_atoms, self.positive_dict, rng)
        else:
            D = into_unit_ball(np.maximum(D, 0.0) if self.positive_dict else D)
        require_codes(Problem(D, **self._coding_options()), X, sample)
        self._set_components(D)
        self.statistics_ = {}
        self.n_steps_, self.history_ = 0, {"objective": np.zeros(0)}

    def _train(
        self, X: Any, batches: Iterator[Any], n_steps: int, checkpoint: Checkpoint, workers: Workers
    ) -> None:
        """Take a step for each of ``batches``. The batch method uses all rows every time."""
        statistics = replace(
            Statistics.empty(*self.components_.shape), **copy.deepcopy(self.statistics_)
        )
        if not np.array_equal(statistics.result(), self.components_):  # new, or set by the user
            statistics.set_atoms(self.components_)
        problem = Problem(statistics.latest, **self._coding_options())
        statistics.latest, statistics.B = problem.task.dictionary, aligned_copy(statistics.B)
        online = OnlineSteps(problem, statistics, self.positive_dict, self.seed_, workers)
        objectives = self.history_["objective"].tolist()

        def publish() -> dict[str, Any]:
            self._set_components(statistics.result())
            self.statistics_, self.n_steps_ = asdict(statistics), len(objectives)
            self.history_ = {"objective": np.array(objectives)}
            names = ("components_", "statistics_", "n_steps_", "history_", "seed_")
            return {name: vars(self)[name] for name in (*names, "lambda1_", "lambda2_")}

        with progress_bar(n_steps, "Learning atoms", "step") as bar:
            for rows in batches:
                checkpoint.save(publish)
                step = len(objectives)
                if self.method == "lagrange_dual":
                    rng = np.random.default_rng([self.seed_, step])
                    objectives.append(batch_step(problem, X, rng, workers))
                    statistics.set_atoms(statistics.latest)
                else:
                    size = online.group_size(len(X), self.batch_size, step)
                    objectives += online.step(X, [rows, *islice(batches, size - 1)], step)
                bar.update(len(objectives) - step)
        publish()
        checkpoint.save(publish, force=True)
