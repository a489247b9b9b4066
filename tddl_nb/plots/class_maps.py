"""Label images, with their legends."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.patches import Patch
from numpy.typing import ArrayLike
lazy from scipy.ndimage import distance_transform_cdt

from tddl_nb.plots.parts import LONGEST_LEGEND, axes_or_new, show_image, side_legend, thinning
from tddl_nb.plots.style import COLORS
lazy from tddl_nb.hyperspectral.splits import as_labels

__all__ = ["CLASS_COLORS", "plot_class_map"]

#: Okabe and Ito's eight colours. Each later one is the farthest in CIELAB from white and from all
#: before it, for the worst of normal vision and three simulated kinds of colour blindness.
CLASS_COLORS = (
    *COLORS[:8],
    *("#663311", "#112288", "#aaff88", "#554455", "#88bb66", "#330044", "#00eeaa", "#9988ff"),
    *("#aa5544", "#003322", "#ccccdd", "#aa0088", "#6655cc", "#aa3300", "#eebb55", "#222233"),
)


def plot_class_map(
    labels: ArrayLike,
    class_names: Sequence[str] | Mapping[int, str] | None = None,
    *,
    legend: bool = True,
    numbers: bool = True,
    ax: Any = None,
) -> Axes:
    """Draw a label image, with unlabelled pixels (0) left blank.

    A class keeps its colour from map to map, if its number is at most 24 or the maps are given
    the same ``class_names``.

    Parameters
    ----------
    labels : array of int, shape (rows, columns)
        The class of each pixel.
    class_names : list or dict of str, optional
        Class ``k`` is ``class_names[k - 1]`` in a list and ``class_names[k]`` in a dict.
        The legend shows every named class, so that one legend can serve several maps.
    legend : bool
        Whether to put a legend beside the map.
    numbers : bool
        Whether to write each class's number on its widest region, so that the map can be read
        without telling colours apart.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Examples
    --------
    >>> ax = plot_class_map([[0, 1], [2, 2]], ["corn", "woods"])
    >>> [text.get_text() for text in ax.get_legend().get_texts()]
    ['1 corn', '2 woods']
    >>> plt.close()
    """
    whole = as_labels(labels)
    named: dict[int, str] = {}
    if class_names is not None:
        named = dict(class_names if isinstance(class_names, Mapping) else enumerate(class_names, 1))
    classes = sorted({*np.unique(whole).tolist(), *named} - {0})
    if named and (unnamed := [k for k in classes if k not in named]):
        raise ValueError(f"class_names has no name for the classes {unnamed[:10]}.")
    if len(classes) > len(CLASS_COLORS):
        colors = plt.get_cmap("turbo")(np.linspace(0, 1, len(classes)))
    elif max(classes, default=0) > len(CLASS_COLORS):
        colors = to_rgba_array(CLASS_COLORS[: len(classes)])
    else:
        colors = to_rgba_array([CLASS_COLORS[k - 1] for k in classes])

    ax = axes_or_new(ax)
    step = thinning(whole.shape)
    image = whole[::step, ::step]
    show_image(
        ax, np.vstack([np.zeros(4), colors])[np.searchsorted([0, *classes], image)], whole.shape
    )
    ax.set(xlabel="column", ylabel="row")
    if numbers and len(classes) <= LONGEST_LEGEND:
        box = {"boxstyle": "round,pad=0.12", "facecolor": "white", "linewidth": 0, "alpha": 0.85}
        for k in np.unique(image[image > 0]):
            depth = distance_transform_cdt(np.pad(image == k, 1))[1:-1, 1:-1]
            deepest = np.argwhere(depth == depth.max())
            row, column = deepest[len(deepest) // 2] * step
            ax.text(column, row, str(k), size=6, color="black", ha="center", va="center", bbox=box)
    if legend and classes:
        patches = [Patch(facecolor=color) for color in colors]
        side_legend(ax, patches, [f"{k} {named.get(k, '')}" for k in classes])
    return ax
