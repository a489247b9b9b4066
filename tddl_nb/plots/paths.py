"""Pictures of a LARS path: its coefficients, and its correlations with the residual."""

from collections.abc import Sequence
from typing import Literal

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from scipy.optimize import isotonic_regression

from tddl_nb.plots.style import COLORS
lazy from tddl_nb.coding.path import LarsPath

__all__ = ["plot_correlations", "plot_path"]

MAX_LABELS = 15  # beyond this many lines, labels would cover each other
MAX_KNOT_LINES = 50  # beyond this many knots, their lines would fill the background
LABEL_GAP = 0.045  # the least distance between two labels, as a share of the axes' height


def plot_path(
    path: LarsPath,
    *,
    against: Literal["l1_norm", "lambda1"] = "l1_norm",
    names: Sequence[str] | None = None,
    upto: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each coefficient along a path, with a faint vertical line at each knot.

    Parameters
    ----------
    path : LarsPath
        The result of :func:`~tddl_nb.lars_path`.
    against : {"l1_norm", "lambda1"}
        The horizontal axis. Either way the path starts on the left.
    names : sequence of str, optional
        A label for each variable; by default its number, from 1. Variables that stay at zero are
        not drawn, and more than 15 lines are not labelled.
    upto : int, optional
        Mark this knot, and draw the rest of the path faintly.
    ax : Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from tddl_nb import datasets, lars_path
    >>> data = datasets.load_diabetes()
    >>> plot_path(lars_path(data.X, data.y), names=data.names).get_ylabel()
    'coefficient $a_j$'
    """
    if against not in ("l1_norm", "lambda1"):
        raise ValueError(f"against must be 'l1_norm' or 'lambda1', not {against!r}.")
    labels = _labels(names, path.coefs.shape[1])
    by_norm = against == "l1_norm"
    positions = path.l1_norms if by_norm else path.lambdas
    used = np.flatnonzero(path.coefs.any(axis=0))
    ax = _draw_lines(positions, path.coefs, used, upto, ax)
    ax.set_xlabel(r"L1 norm $\|a\|_1$" if by_norm else r"penalty $\lambda_1$")
    ax.set_ylabel("coefficient $a_j$")
    ax.xaxis.set_inverted(not by_norm)
    if len(used) <= MAX_LABELS:
        _label_ends(ax, {int(j): labels[j] for j in used}, path.coefs[-1])
    return ax


def plot_correlations(
    path: LarsPath,
    X: ArrayLike,
    y: ArrayLike,
    *,
    upto: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each variable's correlation with the residual against the path's L1 norm.

    Dashed lines mark plus and minus lambda1. Active variables run along them if the path has no
    ``lambda2``. The colours are those of :func:`plot_path`.

    Parameters
    ----------
    path : LarsPath
        The result of ``lars_path(X, y)``.
    X : array of shape (n_samples, n_features)
    y : array of shape (n_samples,)
    upto : int, optional
        Mark this knot, and draw the rest of the path faintly.
    ax : Axes, optional
        Where to draw; by default in a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> from tddl_nb import datasets, lars_path
    >>> data = datasets.load_diabetes()
    >>> plot_correlations(lars_path(data.X, data.y), data.X, data.y).get_ylabel()
    'correlation $c_j$'
    """
    X, y = np.asarray(X), np.asarray(y)
    if y.ndim != 1 or X.shape != (len(y), path.coefs.shape[1]):
        raise ValueError(
            f"X has shape {X.shape} and y has shape {y.shape}, but the path needs one value of y "
            f"for each row of X, and {path.coefs.shape[1]} columns."
        )
    correlations = (y - path.coefs @ X.T) @ X
    ax = _draw_lines(path.l1_norms, correlations, np.arange(X.shape[1]), upto, ax)
    ax.plot(path.l1_norms, path.lambdas, "k--", lw=1, label=r"$\pm\lambda_1$")
    ax.plot(path.l1_norms, -path.lambdas, "k--", lw=1)
    ax.set(xlabel=r"L1 norm $\|a\|_1$", ylabel="correlation $c_j$")
    ax.legend(loc="upper right")
    return ax


def _labels(names: Sequence[str] | None, n_features: int) -> list[str]:
    if names is None:
        return [str(j + 1) for j in range(n_features)]
    if len(names) != n_features:
        raise ValueError(f"There are {len(names)} names for {n_features} variables.")
    return [str(name) for name in names]


def _draw_lines(
    positions: np.ndarray,
    values: np.ndarray,
    columns: np.ndarray,
    upto: int | None,
    ax: Axes | None,
) -> Axes:
    """Draw the given columns of ``values``, which has a row for each knot."""
    if upto is not None and not 0 <= upto < len(positions):
        raise ValueError(f"upto must be a knot from 0 to {len(positions) - 1}, not {upto}.")
    if ax is None:
        ax = plt.subplots()[1]
    if len(positions) <= MAX_KNOT_LINES:
        ax.vlines(
            positions, 0, 1, transform=ax.get_xaxis_transform(), color="0.9", lw=0.7, zorder=0
        )
    for j in columns:
        color = COLORS[j % len(COLORS)]
        ax.plot(positions, values[:, j], color=color, alpha=1 if upto is None else 0.15)
        if upto is not None:
            done = slice(upto + 1)
            ax.plot(positions[done], values[done, j], "o-", color=color, ms=4, markevery=[upto])
    return ax


def _label_ends(ax: Axes, labels: dict[int, str], ends: np.ndarray) -> None:
    """Name the lines in the right margin, moving labels apart where lines end close together."""
    if not labels:
        return
    order = sorted(labels, key=lambda j: ends[j])
    bottom, top = ax.get_ylim()
    wanted = (ends[order] - bottom) / (top - bottom)
    gaps = LABEL_GAP * np.arange(len(order))
    heights = isotonic_regression(wanted - gaps).x + gaps  # the nearest heights that keep the gaps
    for j, height in zip(order, heights, strict=True):
        ax.plot([0.97, 1], [height] * 2, color=COLORS[j % len(COLORS)], transform=ax.transAxes)
        ax.text(
            1.01, height, labels[j], transform=ax.transAxes, va="center", size=8, parse_math=False
        )
