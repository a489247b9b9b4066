"""What a page can show besides plain figures, alike on the site and in JupyterLab."""

import base64
import inspect
import io
import textwrap
from collections.abc import Callable
from html import escape
from typing import Any

lazy import matplotlib.pyplot as plt
lazy from IPython.display import HTML, Markdown
lazy from matplotlib.figure import Figure

# The handlers are attributes, so that a stepper needs no script file, no id and no server.
_SHOW_FRAME = (
    "const box = this.closest('.stepper'), frames = box.querySelectorAll('img');"
    "frames.forEach((img, i) => img.style.display = i == this.value ? '' : 'none');"
    "box.querySelector('output').value = `${+this.value + 1} / ${frames.length}`"
)
_BUTTON = (
    '<button type="button" onclick="const slider = this.parentNode.querySelector(\'input\');'
    'slider.{move}(); slider.oninput()">{text}</button>'
)


def show_source(function: Callable[..., Any]) -> Markdown:
    """Show the source of a function or Numba kernel, as the last line of a cell.

    Examples
    --------
    >>> "def show_source(" in show_source(show_source).data
    True
    """
    source = textwrap.dedent(inspect.getsource(getattr(function, "py_func", function)))
    return Markdown(f"````python\n{source}````")


def prose(*parts: object) -> Markdown:
    """Join text and computed values into a paragraph: a notebook's form of ``{eval}``.

    Examples
    --------
    >>> prose("The path has ", 12, " steps.").data
    'The path has 12 steps.'
    """
    return Markdown("".join(map(str, parts)))


def stepper(draw: Callable[[int], Figure], n_frames: int, *, alt: str) -> HTML:
    """Show a figure that the reader steps through, as the last line of a cell.

    Parameters
    ----------
    draw : callable
        ``draw(i)`` returns frame ``i`` as a new Matplotlib figure. Keep its size and limits fixed.
    n_frames : int
        How many frames there are. Each is stored in the page.
    alt : str
        What the frames show, for a reader who cannot see them.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> stepper(lambda i: Figure(figsize=(1, 1)), 3, alt="Nothing").data.count("<img")
    3
    """
    if n_frames < 2:
        raise ValueError(f"A stepper needs at least two frames, but n_frames is {n_frames}.")
    frames = "".join(
        f'<img src="data:image/png;base64,{_png(draw(i))}" '
        f'alt="{escape(alt)} (frame {i + 1} of {n_frames})" '
        f'style="max-width: 100%{"; display: none" if i else ""}">'
        for i in range(n_frames)
    )
    return HTML(
        f'<div class="stepper">{frames}'
        '<div style="display: flex; gap: 0.6em; align-items: center; margin-top: 0.3em">'
        + _BUTTON.format(move="stepDown", text="Back")
        + f'<input type="range" min="0" max="{n_frames - 1}" value="0" aria-label="Frame" '
        f'autocomplete="off" style="flex: 1; min-width: 0" oninput="{escape(_SHOW_FRAME)}">'
        + _BUTTON.format(move="stepUp", text="Next")
        + f'<output style="min-width: 4em">1 / {n_frames}</output></div></div>'
    )


def _png(figure: Figure) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    plt.close(figure)
    return base64.b64encode(buffer.getvalue()).decode()
