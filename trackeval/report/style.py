"""How figures look: one column of a two-column paper wide, with one colour and line style to a filter."""

import io
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

WIDTH = 3.45  # inches; an IEEE column is 3.49
INK, GREY, PALE = "#1c2430", "#6b7480", "#e4e7eb"

# Okabe and Ito's colours, then Tol's: both sets stay apart for colour-blind readers.
_COLOURS = (
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9",
    "#332288", "#882255", "#999933", "#117733", "#aa4499", "#44aa99",
)  # fmt: skip
_DASHES = (
    (), (4, 1.5), (1, 1.2), (5, 1.3, 1, 1.3), (8, 2), (2.2, 2.2),
    (4, 1.2, 1, 1.2, 1, 1.2), (1, 2.6), (7, 1.3, 2.5, 1.3), (2.2, 0.9), (4, 3.5), (1, 1, 1, 3.5),
)  # fmt: skip
_MARKERS = "os^DvPX<>p*hd"

# STIX ships with matplotlib and matches a paper set in Times.
_PAPER: dict[Any, Any] = {
    "font.family": ["STIXGeneral", "DejaVu Sans"], "font.size": 8.5, "mathtext.fontset": "stix",
    "pdf.fonttype": 42, "svg.fonttype": "none",
    "text.color": INK, "axes.labelcolor": INK, "axes.edgecolor": GREY, "axes.linewidth": 0.5,
    "axes.spines.top": False, "axes.spines.right": False, "axes.titlesize": "medium",
    "axes.grid": True, "axes.axisbelow": True, "grid.color": PALE, "grid.linewidth": 0.4,
    "axes.formatter.useoffset": False, "axes.formatter.limits": (-5, 7), "axes.xmargin": 0.02,
    "xtick.color": GREY, "xtick.labelcolor": INK, "xtick.major.size": 2.5, "xtick.major.width": 0.5,
    "ytick.color": GREY, "ytick.labelcolor": INK, "ytick.major.size": 2.5, "ytick.major.width": 0.5,
    "xtick.major.pad": 2, "ytick.major.pad": 2, "axes.labelpad": 2.5,
    "xtick.labelsize": 8, "ytick.labelsize": 8, "legend.fontsize": 8,
    "lines.linewidth": 1.1, "lines.markersize": 3.2, "lines.markeredgewidth": 0.6,
}  # fmt: skip


@dataclass(frozen=True)
class Plot:
    """A finished figure, for the page and for a paper."""

    name: str
    caption: str
    svg: str
    pdf: bytes


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def dashes(index: int) -> tuple[float, ...]:
    return _DASHES[index % len(_DASHES)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def line(index: int, points: int = 0) -> dict[str, Any]:
    """Arguments of `ax.plot` for the filter at `index`. A curve of many `points` gets a few markers."""
    gap = max(points // 5, 1) if points > 20 else 1
    return {
        "color": colour(index),
        "linestyle": (0, dashes(index)) if dashes(index) else "-",
        "marker": marker(index),
        # Staggered, so that filters whose curves coincide all stay visible.
        "markevery": (int(gap * ((0.2 + 0.382 * index) % 1)), gap),
    }


def axes(ax: "Axes | None") -> "Axes":
    """The caller's axes, or new ones from pyplot, so that a notebook and `plt.show()` display them."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def legend(ax: "Axes") -> None:
    """Above the axes, where it hides no data. Pass users' labels through `text.drawn` first."""
    # matplotlib's own search would drop a label that starts with an underscore.
    artists = [*ax.lines, *ax.collections, *ax.patches]
    named = [artist for artist in artists if not re.fullmatch(r"_child\d+|_nolegend_|", str(artist.get_label()))]
    if not named:
        return
    labels = [str(artist.get_label()) for artist in named]
    lengths = [max(map(len, label.split("\n"))) + 9 for label in labels]  # the handle is 9 letters wide
    tried = [-(-len(labels) // rows) for rows in range(1, len(labels) + 1)]
    columns = next((n for n in tried if sum(map(max, np.array_split(lengths, n))) <= 72), 1)
    ax.legend(
        named, labels, ncols=columns, loc="lower center", bbox_to_anchor=(0.5, 1.01), frameon=False,
        handlelength=2.4, handletextpad=0.5, columnspacing=1.2, labelspacing=0.25, borderpad=0, borderaxespad=0.3,
    )  # fmt: skip


def log_scale(ax: "Axes", which: str, ticks: Any = None) -> None:
    """A logarithmic 'x' or 'y' axis with plain numbers on it. Call it after plotting."""
    from matplotlib import ticker

    ax.set(**{f"{which}scale": "log"})
    axis = ax.xaxis if which == "x" else ax.yaxis
    low, high = sorted(axis.get_view_interval())
    if ticks is not None:
        axis.set_major_locator(ticker.FixedLocator(ticks, nbins=8))
    else:
        axis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5) if high < (150 if which == "x" else 500) * low else (1,), numticks=8)
        )
    axis.set_major_formatter(
        lambda value, _: (
            f"{value:.{3 if value < 1 else 5}g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e−")
        )
    )
    axis.set_minor_locator(ticker.NullLocator())


def plot(name: str, caption: str, draw: Callable[["Axes"], object], height: float = 1.6) -> Plot:
    """Calls `draw` once on fresh axes, `height` inches high. The figure grows to hold labels and legend."""
    import matplotlib.style
    from matplotlib.backends.backend_svg import FigureCanvasSVG
    from matplotlib.figure import Figure

    with matplotlib.style.context(["default", _PAPER, {"svg.hashsalt": name}]), warnings.catch_warnings():
        # The page still shows such characters, in the font of the browser.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure = Figure((WIDTH, height), dpi=72)
        FigureCanvasSVG(figure)
        ax = figure.add_axes((0.14, 0, 0.84, 1))
        draw(ax)
        _fit(ax, height * 72)
        svg, pdf = io.StringIO(), io.BytesIO()
        figure.savefig(svg, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Plot(name, caption, _compact(svg.getvalue()), pdf.getvalue())


def _fit(ax: "Axes", height: float) -> None:
    """Sets margins, in points, around whatever was drawn. The axes keep their height."""
    figure: Any = ax.figure
    key: Any = ax.get_legend()
    width, pad = WIDTH * 72, 3
    for label in (ax.xaxis.label, ax.yaxis.label, *(key.texts if key else ())):
        label.set_linespacing(1.05)
    if key:
        _shrink(key.texts, lambda: key.get_window_extent().width, width - 2 * pad)
    names = [label for label in ax.get_yticklabels() if len(label.get_text()) > 12]
    if names:
        _shrink(ax.get_yticklabels(), lambda: max(name.get_window_extent().width for name in names), 0.55 * width)
    inner, outer = ax.get_window_extent(), ax.get_tightbbox(bbox_extra_artists=[], for_layout_only=True)
    assert outer is not None
    left, right = inner.x0 - outer.x0 + pad, max(outer.x1 - inner.x1 + pad, 9)
    below, above = inner.y0 - outer.y0 + pad, max(outer.y1 - inner.y1, 3) + pad
    total = below + height + above + (key.get_window_extent().height + pad if key else 0)
    figure.set_size_inches(WIDTH, total / 72)
    ax.set_position((left / width, below / total, max(1 - (left + right) / width, 0.2), height / total))
    if key:
        spare = max(width - key.get_window_extent().width, 0) / 2 - pad
        middle = width / 2 + max(min((left - right) / 2, spare), 0)
        key.set_bbox_to_anchor((middle / width, (below + height + above - pad) / total), figure.transFigure)


def _shrink(labels: Sequence[Any], width: Callable[[], float], room: float) -> None:
    """Names are wrapped by their number of letters, so wide letters can still need smaller type."""
    while (excess := width() / room) > 1 and labels[0].get_fontsize() > 3:
        for label in labels:
            label.set_fontsize(label.get_fontsize() / max(excess, 1.03))


def _compact(svg: str) -> str:
    """The <svg> element alone, without ids that would repeat on a page, or digits that no eye can see."""

    def shorten(tag: re.Match[str]) -> str:
        text = re.sub(r"; font-family: [^;\"]*|(?<=<g) id=\"[^\"]*\"", "", tag[0])
        return re.sub(r"\s+", " ", re.sub(r"(\.\d\d)\d+", r"\1", text))

    return re.sub(r">\s*\n\s*<", "><", re.sub(r"<[^>]+>", shorten, svg[svg.index("<svg") :]))
