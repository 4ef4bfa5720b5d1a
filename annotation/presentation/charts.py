"""Charts as SVG, drawn by Matplotlib. Their colours are the page's own, so they follow its light or dark."""

import io
import re
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Values = Any  # a list or an array

# Where the plot lies across the width. The threshold slider's stylesheet has the same two numbers.
LEFT, RIGHT = 0.13, 0.96
# Matplotlib wants real colours. These stand in for the stylesheet's, and are swapped for them in the SVG.
_INK, _RULE = "#010100", "#010200"
_SERIES = [f"#0100{number:02}" for number in range(1, 9)]
_COLOURS = {_INK: "var(--muted)", _RULE: "var(--line)"} | {c: f"var(--series-{c[-1]})" for c in _SERIES}
_DASHES = ("-", "--", "-.", ":")  # so that colour is not all that tells lines apart
_BINS = 25
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "tagsite",
    "text.parse_math": False,
    "font.size": 11,
    "xtick.major.pad": 7,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": _RULE,
    **dict.fromkeys(("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), _INK),
    **dict.fromkeys(("xtick.major.size", "ytick.major.size"), 0),
    **{f"axes.spines.{side}": False for side in ("left", "right", "top", "bottom")},
}
_style_lock = threading.Lock()  # Matplotlib's style is global.


def lines(
    xs: Values,
    series: Mapping[str, Values],
    x_label: str,
    y_label: str,
    intervals: Mapping[str, Values] | None = None,
    logarithmic: bool = False,
) -> SafeString:
    import numpy as np
    from matplotlib.ticker import MaxNLocator

    with _axes(3.4) as axes:
        few = len(xs) <= 30
        for number, (name, values) in enumerate(series.items()):
            ys, colour = np.array(values, float), _SERIES[number % len(_SERIES)]
            axes.plot(xs, ys, color=colour, ls=_DASHES[number % 4], marker="o" if few else "", ms=3.5, lw=2)
            if intervals:
                spread = np.array(intervals[name], float)
                axes.fill_between(xs, ys - spread, ys + spread, color=colour, alpha=0.1, lw=0)
        if logarithmic:
            axes.set_xscale("symlog", linthresh=min(x for x in xs if x), linscale=0.5)
            axes.set_xticks(xs, [f"{x:,}" for x in xs])
            axes.minorticks_off()
        elif isinstance(xs[0], float):
            axes.set(xlim=(0, 1), ylim=(0, 1.02))
        else:
            axes.xaxis.set_major_locator(
                MaxNLocator(4 if isinstance(xs[0], str) else 10, integer=True, min_n_ticks=1)
            )
        axes.set(xlabel=x_label, ylabel=y_label)
        axes.set_ylim(bottom=0)
        return _svg(axes, f"{y_label} against {x_label}")


def bars(names: Sequence[str], values: Values, intervals: Values, label: str) -> SafeString:
    import numpy as np

    with _axes(0.8 + 0.3 * len(names), left=0.27) as axes:
        errors = {"ecolor": _INK, "capsize": 3, "lw": 1}
        axes.barh(names, values, 0.62, xerr=np.array(intervals, float), color=_SERIES[0], error_kw=errors)
        axes.invert_yaxis()
        axes.grid(False, axis="y")
        axes.set(xlabel=label)
        return _svg(axes, f"{label}, with 95% intervals")


def histograms(series: Mapping[str, Values], x_label: str) -> SafeString:
    """Draw histograms of values in [0, 1], with a logarithmic count, as most photos lack most tags."""
    import numpy as np

    with _axes(2.4) as axes:
        for number, values in enumerate(series.values()):
            counts, edges = np.histogram(values, _BINS, (0, 1))
            # One outline with gaps is drawn far more quickly than a rectangle for each bar.
            sides = edges[:-1, None] + (0.1 + 0.8 * np.array([number, number + 1]) / len(series)) / _BINS
            heights = np.column_stack([counts, np.zeros(_BINS)])
            axes.fill_between(sides.ravel(), heights.ravel(), step="post", color=_SERIES[number], lw=0)
        axes.set_yscale("symlog", linthresh=1)
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.set(xlim=(0, 1), xlabel=x_label, ylabel="Photos")
        axes.set_ylim(bottom=0)
        return _svg(axes, f"Photos by {x_label}")


@contextmanager
def _axes(height: float, left: float = LEFT) -> Iterator["Axes"]:
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    with _style_lock, rc_context(_STYLE):
        bottom = 0.62 / height
        yield Figure((6.4, height)).add_axes((left, bottom, RIGHT - left, 1 - bottom - 0.1 / height))


def _svg(axes: "Axes", description: str) -> SafeString:
    text = io.StringIO()
    nothing = dict.fromkeys(("Creator", "Date", "Format", "Type"))
    axes.figure.savefig(text, format="svg", transparent=True, metadata=nothing)  # type: ignore[union-attr]
    # Matplotlib escapes all text. Its groups' ids would repeat from chart to chart, and its fonts differ.
    svg = re.sub(
        r'(?s)^.*?<svg |(?<=<g) id="[^"]*"|<style.*?</style>|font-family:[^;"]*;?', "", text.getvalue()
    )
    svg = re.sub("|".join(_COLOURS), lambda found: _COLOURS[found[0]], svg)
    return mark_safe(f'<svg role="img" aria-label="{escape(description)}" {svg}')
