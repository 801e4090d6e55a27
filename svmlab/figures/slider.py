"""A figure that the reader moves with a slider, in a static page and with no network."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import TypeVar

from IPython.display import HTML, display
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from svmlab.figures import page, style

Value = TypeVar("Value")

_DOTS_PER_INCH = 130
_CSS_PIXELS_PER_INCH = 100

# An inline handler needs no ids and no <script>, so any number of sliders can share a page.
_SHOW_FRAME = (
    "this.closest('figure').querySelectorAll('.svmlab-frame')"
    ".forEach((frame, k) => frame.style.display = k == this.value ? 'block' : 'none')"
)


def slider(
    draw: Callable[[Axes, Value], object] | Sequence[Callable[[Axes, Value], object]],
    values: Iterable[Value],
    *,
    label: Callable[[Value], str],
    caption: str,
    start: int = 0,
    size: tuple[float, float] = (4.4, 3.6),
) -> None:
    """Draw one frame for each value, and show them under a slider.

    Parameters
    ----------
    draw : callable or sequence of callables
        ``draw(ax, value)`` draws on empty axes, and should keep their limits the same for every
        value. Several callables make panels, side by side on a wide screen and stacked on a phone.
    values : iterable
        One for each position of the slider.
    label : callable
        ``label(value)`` is the plain text shown under that frame.
    caption : str
        Markdown.
    start : int, default=0
        The index of the frame shown first; negative counts from the end.
    size : (float, float), default=(4.4, 3.6)
        One panel's width and height in inches.
    """
    values = list(values)
    if not -len(values) <= start < len(values):
        raise ValueError(f"The slider cannot start at frame {start}: it has {len(values)} values.")
    start %= len(values)
    panels = [_render(panel, values, size) for panel in ([draw] if callable(draw) else draw)]
    width = round(size[0] * _CSS_PIXELS_PER_INCH)
    frames = "".join(
        _frame(images, label(value), width, shown=k == start)
        for k, (value, *images) in enumerate(zip(values, *panels, strict=True))
    )
    html = (
        f'<figure class="svmlab-slider" style="margin:1em 0 0;text-align:center">{frames}'
        f'<input type="range" min="0" max="{len(values) - 1}" value="{start}" autocomplete="off" '
        f'aria-label="Frame of the figure" oninput="{_SHOW_FRAME}" '
        'style="width:90%;max-width:30em;height:2em"></figure>'
    )
    display(HTML(html))
    page.caption(caption)


def _render(
    draw: Callable[[Axes, Value], object], values: list[Value], size: tuple[float, float]
) -> list[str]:
    """One base64 WebP image for each value."""
    figure = Figure(figsize=size, dpi=_DOTS_PER_INCH, layout="constrained", facecolor="white")
    canvas = FigureCanvasAgg(figure)
    ax = figure.add_subplot()
    images = []
    for value in values:
        ax.clear()
        draw(ax, value)
        style.plain_log_ticks(figure)
        buffer = io.BytesIO()
        canvas.print_webp(buffer, pil_kwargs={"quality": 85, "method": 1})
        # Laying out once keeps the axes still as the slider moves, and halves the time.
        figure.set_layout_engine("none")
        images.append(base64.b64encode(buffer.getvalue()).decode())
    return images


def _frame(images: list[str], label: str, width: int, shown: bool) -> str:
    text = escape(label)
    tags = "".join(
        f'<img src="data:image/webp;base64,{image}" alt="{text}" '
        f'style="flex:1 1 280px;min-width:0;max-width:{width}px;margin:0">'
        for image in images
    )
    # The label has room for two lines, so that the slider does not jump under the reader's finger.
    return (
        f'<div class="svmlab-frame" style="display:{"block" if shown else "none"}">'
        f'<div style="display:flex;flex-wrap:wrap;justify-content:center;align-items:center">{tags}</div>'
        f'<div style="min-height:3.2em;display:grid;place-items:center">{text}</div></div>'
    )
