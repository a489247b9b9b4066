"""The coding problems that are timed: a set used for tuning, and a second set that never is."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tddl_nb import DictionaryLearner, datasets

LEARNED_UP_TO = 512  # atoms; larger dictionaries are signals drawn from the data


@dataclass(frozen=True)
class Workload:
    """Signals of one kind and length, and how they are coded."""

    kind: str  # patches, usps, mnist, usgs, pines or gaussian
    n_atoms: int
    lambda1: float
    n_signals: int
    size: int = 0  # a patch's side, or a Gaussian signal's length
    lambda2: float = 0.0
    positive: bool = False
    dtype: str = "float64"
    seed: int = 0

    def data(self) -> tuple[Any, Any]:
        """Return the signals and the dictionary."""
        rng, n = np.random.default_rng(self.seed), self.n_signals
        if self.kind == "usgs":
            D = datasets.load_usgs("1995").spectra
            D = D[np.sort(rng.choice(len(D), self.n_atoms, replace=False))]
            X = mixtures(D, n, rng)
        else:
            X, others = self.signals(max(self.n_atoms, 2000))
            D = others[: self.n_atoms]
            if self.kind not in ("gaussian", "pines") and self.n_atoms <= LEARNED_UP_TO:
                learner = DictionaryLearner(
                    dict_init=D, lambda1=self.lambda1, positive_code=self.positive, n_steps=50
                )
                D = learner.set_params(random_state=0).fit(others).components_
        return np.ascontiguousarray(X, self.dtype), np.ascontiguousarray(D, self.dtype)

    def signals(self, n_others: int) -> tuple[Any, Any]:
        """Return the signals, and others that are not among them. All have unit norm.

        Images are centred first. Where the data run short, only the former are repeated.
        """
        rng, n = np.random.default_rng(self.seed), n_others + self.n_signals
        if self.kind == "gaussian":
            X = rng.normal(size=(n, self.size))
        elif self.kind == "patches":
            X = _patches("flower" if self.seed % 2 else "china", self.size, n, rng)
        else:
            X = (table := _table(self.kind))[rng.permutation(len(table))[:n]].astype(np.float64)
        if self.kind in ("patches", "usps", "mnist"):
            X -= X.mean(axis=1, keepdims=True)
        X /= np.linalg.norm(X, axis=1, keepdims=True)
        return np.resize(X[n_others:], (self.n_signals, X.shape[1])), X[:n_others]

    def name(self, length: int) -> str:
        options = ["positive"] * self.positive + ["elastic"] * (self.lambda2 > 0)
        options += ["float32"] * (self.dtype == "float32")
        return " ".join([f"{self.kind} {self.n_atoms}x{length} l1={self.lambda1:g}", *options])


def _patches(name: str, size: int, most: int, rng: np.random.Generator) -> Any:
    """Return patches that are not flat, each from a place of its own in a photograph."""
    image = datasets.load_photographs()[name]
    windows, squares = (sliding_window_view(A, (size, size)) for A in (image, image**2))
    variances = squares.mean(axis=(2, 3)) - windows.mean(axis=(2, 3)) ** 2
    rows, columns = rng.permutation(np.argwhere(variances > 0.01**2))[:most].T
    return windows[rows, columns].reshape(len(rows), -1)


@cache
def _table(kind: str) -> Any:
    if kind == "pines":
        return datasets.load_indian_pines().cube.read().reshape(145 * 145, -1)
    return (datasets.load_usps() if kind == "usps" else datasets.load_mnist()).X_train


def mixtures(spectra: Any, n: int, rng: np.random.Generator) -> Any:
    """Return noisy mixtures of four of the ``spectra`` each."""
    chosen, shares = rng.integers(len(spectra), size=(4, n)), rng.dirichlet(np.ones(4), n).T
    clean = sum(share[:, None] * spectra[rows] for share, rows in zip(shares, chosen, strict=True))
    return clean + rng.normal(scale=0.005, size=(n, spectra.shape[1]))


TUNED = [
    Workload("patches", 256, 0.15, 10_000, size=8),
    Workload("patches", 256, 0.15, 10_000, size=8, dtype="float32"),
    Workload("patches", 300, 0.15, 6_000, size=16),
    Workload("patches", 1024, 0.075, 1_000, size=16),
    Workload("patches", 4000, 0.15, 1_500, size=12, positive=True),
    Workload("usps", 50, 0.15, 20_000),
    Workload("usps", 300, 0.15, 6_000),
    Workload("usps", 300, 0.05, 3_000, lambda2=0.1),
    Workload("mnist", 500, 0.05, 3_000, positive=True, dtype="float32"),
    Workload("usgs", 498, 0.001, 1_000, positive=True),
    Workload("pines", 20, 0.001, 20_000, positive=True),
    Workload("gaussian", 128, 0.32, 20_000, size=32),
    Workload("gaussian", 1000, 0.065, 300, size=200),
]
HELD_OUT = [
    Workload("patches", 400, 0.12, 6_000, size=10, seed=1),
    Workload("patches", 100, 0.2, 20_000, size=6, seed=1, dtype="float32"),
    Workload("patches", 700, 0.05, 1_500, size=14, seed=3, lambda2=0.01),
    Workload("patches", 3000, 0.1, 1_500, size=9, seed=3),
    Workload("usps", 90, 0.1, 10_000, seed=1, positive=True),
    Workload("usps", 1500, 0.12, 3_000, seed=2),
    Workload("mnist", 200, 0.12, 5_000, seed=1),
    Workload("mnist", 1000, 0.03, 1_500, seed=2, dtype="float32"),
    Workload("usgs", 230, 0.01, 2_000, seed=1, positive=True),
    Workload("pines", 150, 0.0005, 3_000, seed=1),
    Workload("gaussian", 30, 0.15, 20_000, size=50, seed=1),
    Workload("gaussian", 600, 0.09, 500, size=120, seed=1, lambda2=0.3),
]

# For learning a dictionary. With 6,000 signals, overfitting limits the held-out objective.
TUNED_LEARNING = [
    Workload("patches", 256, 0.15, 6_000, size=8),
    Workload("usps", 300, 0.15, 6_000),
    Workload("patches", 400, 0.12, 6_000, size=10, seed=1),
    Workload("patches", 400, 0.12, 40_000, size=10, seed=1),
    Workload("mnist", 200, 0.12, 6_000, seed=1),
    Workload("mnist", 200, 0.12, 40_000, seed=1),
]
HELD_OUT_LEARNING = [
    Workload("patches", 150, 0.1, 40_000, size=12, seed=3),
    Workload("patches", 300, 0.18, 6_000, size=7, seed=2),
    Workload("usps", 120, 0.2, 6_000, seed=5),
    Workload("mnist", 350, 0.15, 40_000, seed=4),
]
