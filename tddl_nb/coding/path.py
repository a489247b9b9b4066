"""The whole solution path of the Lasso and its relatives."""

import math
import warnings
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tddl_nb.base.checks import as_numbers, flag, non_negative, one_of, whole_number
from tddl_nb.base.threads import ALONE, Workers
from tddl_nb.coding.follow import PathFollower
from tddl_nb.coding.norms import atom_norms, squared_norms
from tddl_nb.kernels.active_set import Method
from tddl_nb.kernels.jit import Floats

METHODS = {"lasso": Method.LASSO, "lar": Method.LAR, "stagewise": Method.STAGEWISE}
TINY = 2**13  # entries of a design that is not worth the time it takes to hold BLAS back


@dataclass(frozen=True)
class LarsPath:
    """A piecewise linear path, as :func:`~tddl_nb.lars_path` returns it.

    Attributes
    ----------
    lambdas : ndarray of shape (n_knots,)
        The falling values of lambda1 at the knots.
    coefs : ndarray of shape (n_knots, n_features)
        The coefficients at the knots. The first row is all zeros.
    rss : ndarray of shape (n_knots,)
        The residual sum of squares at the knots.
    method : str
        ``"lasso"``, ``"lar"`` or ``"stagewise"``.
    n_samples : int
        The number of rows of the design.
    """

    lambdas: Floats
    coefs: Floats
    rss: Floats
    method: str
    n_samples: int

    @cached_property
    def l1_norms(self) -> Floats:
        """The L1 norm of the coefficients at each knot."""
        return np.abs(self.coefs).sum(axis=1)

    @cached_property
    def entered(self) -> list[tuple[int, ...]]:
        """For each knot, the columns (from 0) that become active there."""
        return self._changes(self._active[1:] & ~self._active[:-1])

    @cached_property
    def left(self) -> list[tuple[int, ...]]:
        """For each knot, the columns (from 0) that stop being active there."""
        return self._changes(self._active[:-1] & ~self._active[1:])

    @cached_property
    def _active(self) -> NDArray[np.bool_]:
        """The active columns above the first knot, and then on each segment."""
        before, after = self.coefs[:-1], self.coefs[1:]
        active = before != after if self.method == "stagewise" else (before != 0) | (after != 0)
        return np.vstack([np.zeros(self.coefs.shape[1], bool), active])

    @staticmethod
    def _changes(changed: NDArray[np.bool_]) -> list[tuple[int, ...]]:
        return [tuple(np.flatnonzero(row).tolist()) for row in changed] + [()]

    def at(self, *, lambda1: float | None = None, l1_norm: float | None = None) -> Floats:
        """Return the coefficients at a penalty, or at a bound on their L1 norm.

        Give one of the two. A bound that a complete path never reaches gives the end of the
        path. A point beyond a path that was stopped early is refused, and so is an L1 norm that
        the path passes more than once, as LAR and stagewise paths can.
        """
        if (lambda1 is None) == (l1_norm is None):
            raise ValueError("Give exactly one of lambda1 and l1_norm.")
        if l1_norm is not None:
            return self._at_norm(non_negative(l1_norm, "l1_norm"))
        lambda1 = non_negative(lambda1, "lambda1")
        if lambda1 < self.lambdas[-1]:
            raise ValueError(f"lambda1={lambda1:g} lies beyond the path. {self._stopped_early}")
        knot = int(np.searchsorted(-self.lambdas, -lambda1))
        if knot == 0:
            return self.coefs[0].copy()
        share = (lambda1 - self.lambdas[knot]) / (self.lambdas[knot - 1] - self.lambdas[knot])
        return (1 - share) * self.coefs[knot] + share * self.coefs[knot - 1]

    def _at_norm(self, bound: float) -> Floats:
        points = self.coefs if self.method == "lasso" else _with_zero_crossings(self.coefs)
        norms = np.abs(points).sum(axis=1)
        if bound > norms.max():
            if self.lambdas[-1] > 0:
                raise ValueError(f"l1_norm={bound:g} lies beyond the path. {self._stopped_early}")
            return points[-1].copy()
        knot = int(np.argmax(norms >= bound))
        if self.method != "lasso" and (norms[knot:] < bound * (1 - 1e-12)).any():
            raise ValueError(
                f"This {self.method} path passes l1_norm={bound:g} more than once; give lambda1."
            )
        if knot == 0:
            return points[0].copy()
        share = (norms[knot] - bound) / (norms[knot] - norms[knot - 1])
        return (1 - share) * points[knot] + share * points[knot - 1]

    @property
    def _stopped_early(self) -> str:
        return (
            f"It was stopped at lambda1={self.lambdas[-1]:g} and l1_norm={self.l1_norms[-1]:g}; "
            "lower lambda_min or raise max_steps."
        )

    def cp(self, sigma2: float | None = None, *, intercept: bool = True) -> Floats:
        """Return Mallows' ``Cp = rss / sigma2 - n + 2 df`` at each knot.

        The degrees of freedom ``df`` are the number of non-zero coefficients, which overstates
        them when ``lambda2`` is positive.

        Parameters
        ----------
        sigma2 : float, optional
            The variance of the noise. By default, the estimate from the least squares fit at
            the end of a complete path.
        intercept : bool
            Whether the data were centred, which counts as one more degree of freedom.
        """
        df = np.count_nonzero(self.coefs, axis=1) + flag(intercept, "intercept")
        if sigma2 is None:
            if self.lambdas[-1] > 0 or df[-1] >= self.n_samples or not self.rss[-1] > 0:
                raise ValueError(
                    "Give sigma2: it can be estimated only from a complete path that leaves a "
                    "residual."
                )
            sigma2 = self.rss[-1] / (self.n_samples - df[-1])
        if non_negative(sigma2, "sigma2") == 0:
            raise ValueError("sigma2 must be positive.")
        return self.rss / sigma2 - self.n_samples + 2 * df


def _with_zero_crossings(coefs: Floats) -> Floats:
    """Add the points at which a coefficient changes sign, so the L1 norm is linear in between."""
    points = [coefs[0]]
    for before, after in zip(coefs[:-1], coefs[1:], strict=True):
        crossing = before * after < 0
        shares = np.sort(before[crossing] / (before - after)[crossing])
        points += [*(before + share * (after - before) for share in shares), after]
    return np.array(points)


def lars_path(
    X: ArrayLike,
    y: ArrayLike,
    *,
    method: str = "lasso",
    positive: bool = False,
    lambda2: float = 0.0,
    lambda_min: float = 0.0,
    max_steps: int | None = None,
    n_threads: int | None = None,
) -> LarsPath:
    """Compute a whole path by least angle regression (Efron et al. 2004).

    With ``method="lasso"`` the path holds, for every ``lambda1``, the exact minimiser of::

        1/2 ||y - X a||^2 + lambda1 ||a||_1 + lambda2/2 ||a||^2

    Parameters
    ----------
    X : array of shape (n_samples, n_features)
        The design, with one variable a column. It is used as given: not centred or scaled.
    y : array of shape (n_samples,)
        The response.
    method : {"lasso", "lar", "stagewise"}
        In LAR no variable ever leaves. In forward stagewise, coefficients only move with the
        sign of their correlation. For both, lambda1 is the largest correlation.
    positive : bool
        Whether coefficients must be non-negative. LAR has no such form.
    lambda2 : float
        The ridge penalty.
    lambda_min : float
        Where the path ends.
    max_steps : int, optional
        The most segments to compute.
    n_threads : int, optional
        Threads for the matrix products, as in :func:`~tddl_nb.sparse_encode`.

    Returns
    -------
    LarsPath
        Every knot is certified. If columns are dependent to about eight digits but not exactly,
        the path can stop just above zero, at its last exact knot, with a warning.

    Examples
    --------
    >>> from tddl_nb import lars_path
    >>> path = lars_path([[1, 0], [0, 1]], [3, -2])
    >>> path.lambdas, path.entered
    (array([3., 2., 0.]), [(0,), (1,), ()])
    >>> path.at(l1_norm=2)
    array([ 1.5, -0.5])
    """
    design = np.ascontiguousarray(as_numbers(X, "X"), dtype=np.float64)
    response = np.ascontiguousarray(as_numbers(y, "y", (1,)), dtype=np.float64)
    if design.size == 0:
        raise ValueError(f"X is empty: its shape is {design.shape}.")
    if len(design) != len(response):
        raise ValueError(f"X has {len(design)} rows, but y has {len(response)} values.")
    if one_of(method, "method", METHODS) == "lar" and positive:
        raise ValueError("LAR coefficients may cross zero, so positive=True needs method='lasso'.")
    threads = Workers(n_threads)
    with threads if design.size > TINY else nullcontext(ALONE) as workers:
        norms = atom_norms(design, "X", columns=True)
        squared_norms(response, "y")
        follower = PathFollower(
            response,
            METHODS[method],
            flag(positive, "positive"),
            non_negative(lambda2, "lambda2"),
            non_negative(lambda_min, "lambda_min"),
            math.inf if max_steps is None else whole_number(max_steps, "max_steps", 0),
            workers,
        )
        lambdas, coefs, rss = follower.follow(design.T, norms)
        if follower.lost:
            warnings.warn(
                f"The path stops at its last exact knot, lambda1 = {lambdas[-1]:.6g}. Below it, "
                "columns of X are so nearly dependent that rounding hides the path. A lambda_min "
                "above that, or a positive lambda2, avoids this.",
                RuntimeWarning,
                stacklevel=2,
            )
        return LarsPath(lambdas, coefs, rss, method, len(design))
