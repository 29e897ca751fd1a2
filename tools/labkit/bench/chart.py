# SPDX-License-Identifier: Apache-2.0
"""The results as an SVG chart: one bar for each comparison, on a logarithmic scale."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape

from . import wording
from .results import Comparison, Results

_WIDTH = 960
_MARGIN = 16
_PLOT_LEFT = 200
_PLOT_RIGHT = 680
_PLOT_TOP = 112
_ROW_HEIGHT = 22
# The right edges of etlm's speed and the target, and the left edge of the verdict.
_COLUMNS = (745, 855, 868)

_INK = "#222222"
_MUTED = "#666666"
_COLOURS = {True: "#2b7bba", False: "#e07b1a", None: "#9a9a9a"}


@dataclass(frozen=True)
class _Scale:
    """From one power of ten to another."""

    first_power: int
    last_power: int

    @staticmethod
    def around(comparisons: list[Comparison]) -> "_Scale":
        speeds = [0.5, 2.0]
        for comparison in comparisons:
            speeds += [*comparison.speeds.values(), *comparison.spread, comparison.required or 1]
        return _Scale(math.floor(math.log10(min(speeds))), math.ceil(math.log10(max(speeds))))

    def x(self, speed: float) -> float:
        share = (math.log10(speed) - self.first_power) / (self.last_power - self.first_power)
        return _PLOT_LEFT + share * (_PLOT_RIGHT - _PLOT_LEFT)


def _element(name: str, content: str = "", **attributes: object) -> str:
    words = "".join(f' {key.replace("_", "-")}="{round(v, 1) if isinstance(v, float) else v}"'
                    for key, v in attributes.items())
    return f"<{name}{words}>{content}</{name}>" if content else f"<{name}{words}/>"


def _text(x: float, y: float, text: str, anchor: str = "start", fill: str = _INK,
          **attributes: object) -> str:
    """`y` is the middle of the line."""
    return _element("text", escape(text), x=x, y=y + 4, text_anchor=anchor, fill=fill, **attributes)


def _line(x1: float, y1: float, x2: float, y2: float, colour: str, width: float = 1) -> str:
    return _element("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=colour, stroke_width=width)


def _bar(start: float, end: float, y: float, holds: bool | None) -> str:
    return _element("rect", x=min(start, end), y=y - 6, width=max(abs(end - start), 1), height=12,
                    fill=_COLOURS[holds])


def _whisker(start: float, end: float, y: float) -> str:
    return _line(start, y, end, y, _INK)


def _target_mark(x: float, y: float) -> str:
    return _line(x, y - 9, x, y + 9, _INK, 2.5)


def _grant_mark(x: float, y: float) -> str:
    return _element("path", d=f"M{x:.1f} {y - 5:.1f}l5 5l-5 5l-5 -5z", fill="white", stroke=_INK)


def _nolock_mark(x: float, y: float) -> str:
    return _element("circle", cx=x, cy=y, r=3.5, fill=_MUTED, stroke="white")


def _legend(y: float) -> Iterator[str]:
    entries: list[tuple[str, Callable[[float], str]]] = [
        ("target holds", lambda x: _bar(x - 8, x + 8, y, True)),
        ("target missed", lambda x: _bar(x - 8, x + 8, y, False)),
        ("range of rounds", lambda x: _whisker(x - 8, x + 8, y)),
        ("target", lambda x: _target_mark(x, y)),
        ("always grant", lambda x: _grant_mark(x, y)),
        ("lock_nolock", lambda x: _nolock_mark(x, y)),
    ]
    x = _MARGIN + 8
    for label, mark in entries:
        yield mark(x)
        yield _text(x + 14, y, label)
        x += 50 + 7 * len(label)


def _axis(scale: _Scale, bottom: float) -> Iterator[str]:
    heading_y = _PLOT_TOP - 12
    for power in range(scale.first_power, scale.last_power + 1):
        x = scale.x(10.0 ** power)
        yield _line(x, _PLOT_TOP, x, bottom, _MUTED if power == 0 else "#dddddd")
        for y in (heading_y, bottom + 12):
            yield _text(x, y, f"{10.0 ** power:g}x", "middle", _MUTED)
    yield _text(_COLUMNS[0], heading_y, "etlm", "end", _MUTED)
    yield _text(_COLUMNS[1], heading_y, "target", "end", _MUTED)


def _row(comparison: Comparison, scale: _Scale, y: float) -> Iterator[str]:
    against = "" if comparison.against == "dlm" else f" vs {comparison.against}"
    yield _text(_MARGIN, y, comparison.workload + against)
    speeds = comparison.speeds
    if "etlm" in speeds:
        yield _bar(scale.x(1), scale.x(speeds["etlm"]), y, comparison.holds)
        yield _whisker(scale.x(comparison.spread[0]), scale.x(comparison.spread[1]), y)
    for mark, speed in ((_target_mark, comparison.required), (_grant_mark, speeds.get("grant")),
                        (_nolock_mark, speeds.get("nolock"))):
        if speed is not None:
            yield mark(scale.x(speed), y)
    yield _text(_COLUMNS[0], y, wording.times(speeds.get("etlm")), "end", font_weight="bold")
    yield _text(_COLUMNS[1], y, wording.target(comparison), "end")
    yield _text(_COLUMNS[2], y, wording.verdict(comparison), fill=_COLOURS[comparison.holds])


def render(results: Results) -> str:
    scale = _Scale.around(results.comparisons)
    tops = [_PLOT_TOP + _ROW_HEIGHT * row for row in range(len(results.comparisons) + 1)]
    height = tops[-1] + 32
    parts = [
        _element("rect", width=_WIDTH, height=height, fill="white"),
        _text(_MARGIN, 22, "GFS2 on etlm: speed as a multiple of Corosync + DLM's", font_size=16,
              font_weight="bold"),
        _text(_MARGIN, 44, wording.conditions(results), fill=_MUTED),
        *_legend(70),
        *(_element("rect", y=top, width=_WIDTH, height=_ROW_HEIGHT, fill="#f5f5f5")
          for top in tops[:-1:2]),
        *_axis(scale, tops[-1]),
    ]
    for comparison, top in zip(results.comparisons, tops):
        parts += _row(comparison, scale, top + _ROW_HEIGHT / 2)
    return _element("svg", "\n".join(["", *parts, ""]), xmlns="http://www.w3.org/2000/svg",
                    width=_WIDTH, height=height, viewBox=f"0 0 {_WIDTH} {height}",
                    font_family="sans-serif", font_size=12) + "\n"
