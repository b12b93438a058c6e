"""The report's charts. Each has one row a layer."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from siloom.report.canvas import BLUE, ORANGE, as_svg, styled
from siloom.report.rows import RESOURCES, Span
from siloom.support.columns import cell, short

MOST_BARS = 80

_WIDTH, _ROW, _CHARACTER, _ABOVE, _BELOW, _GAP = 10.8, 0.2, 0.076, 0.45, 0.5, 0.35
"""Inches. Margins are worked out here, since Matplotlib's own layout would draw each chart twice."""


@styled()
def resources(layers: Sequence[Mapping[str, Any]], device: Mapping[str, Any]) -> str:
    """A panel for each resource that the design uses, as a share of the device's."""
    rows = [(layer["node"], layer["estimate"]) for layer in layers]
    kinds = [kind for kind in RESOURCES if device[kind] and any(used[kind] for _, used in rows)] or ["lut"]
    rows = _largest(rows, lambda row: max(row[1][kind] / device[kind] for kind in kinds))
    figure, panels = _chart([name for name, _ in rows], len(kinds))
    for panel, kind in zip(panels, kinds, strict=True):
        _bars(panel, [(0, used[kind] / device[kind]) for _, used in rows], BLUE)
        _label(panel, f"{RESOURCES[kind]}, of {cell(device[kind])}", _percent, ticks=3)
    return as_svg(figure)


@styled()
def timeline(spans: Sequence[Span]) -> str:
    spans = _largest(spans, lambda span: span.end - span.start)
    figure, (panel,) = _chart([span.node for span in spans], 1)
    _bars(panel, [(span.start, span.end + 1) for span in spans], [ORANGE if s.bottleneck else BLUE for s in spans])
    _label(panel, "cycles after the first input beat", cell, ticks=8, integer=True)
    return as_svg(figure)


@styled()
def errors(layers: Sequence[Mapping[str, Any]]) -> str:
    layers = _largest(layers, lambda layer: layer["alone"])
    figure, panels = _chart([layer["node"] for layer in layers], 2)
    titles = {"error": "error of the layer's result", "alone": "error of the outputs if only it is quantised"}
    for panel, (key, title) in zip(panels, titles.items(), strict=True):
        _bars(panel, [(0, layer[key]) for layer in layers], BLUE)
        _label(panel, title, _percent, ticks=5)
    return as_svg(figure)


def _largest[T](rows: Sequence[T], size: Callable[[T], float]) -> list[T]:
    """As many as a chart shows, in their own order."""
    kept = sorted(range(len(rows)), key=lambda index: -size(rows[index]))[:MOST_BARS]
    return [rows[index] for index in sorted(kept)]


def _chart(names: Sequence[str], columns: int) -> tuple[Figure, list[Axes]]:
    """Panels side by side, with the names of the rows to their left."""
    labels = [cell(short(name)) for name in names]
    left, body = max(map(len, labels)) * _CHARACTER + 0.25, len(labels) * _ROW
    figure = Figure(figsize=(_WIDTH, height := body + _ABOVE + _BELOW))
    pitch = (_WIDTH - left) / columns
    panels = []
    for column in range(columns):
        box = ((left + column * pitch) / _WIDTH, _BELOW / height, (pitch - _GAP) / _WIDTH, body / height)
        panels.append(figure.add_axes(box, ylim=(len(labels) - 0.5, -0.5), yticks=[]))
    for row, label in enumerate(labels):
        y = (_BELOW + body - (row + 0.5) * _ROW) / height
        figure.text((left - 0.1) / _WIDTH, y, label, ha="right", va="center_baseline", family="monospace")
    return figure, panels


def _bars(panel: Axes, spans: Sequence[tuple[float, float]], colours: str | Sequence[str]) -> None:
    """One collection, which Matplotlib draws ten times faster than `barh`'s patches."""
    corners = [
        [(start, row - 0.36), (end, row - 0.36), (end, row + 0.36), (start, row + 0.36)]
        for row, (start, end) in enumerate(spans)
    ]
    outlines = [0.5 * (end > start) for start, end in spans]
    panel.add_collection(PolyCollection(corners, facecolors=colours, edgecolors="face", linewidths=outlines))
    panel.set_xlim(0, max(end for _, end in spans) * 1.02 or 1)


def _label(panel: Axes, title: str, show: Callable[[float], str], ticks: int, integer: bool = False) -> None:
    panel.set_title(title, loc="left", y=1)
    panel.xaxis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=integer))
    panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: show(value)))
    panel.grid(axis="x")


def _percent(share: float) -> str:
    return f"{share * 100:g}%"
