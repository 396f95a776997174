"""Charts as inline SVG, drawn by leather. Their colours and type come from overview.css.

Each is drawn 100 wide and then read as percentages, so it fits any screen with its text unshrunk.
"""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from math import inf
from xml.etree.ElementTree import Element, SubElement, tostring

from leather import Axis, Bars, Columns, Linear, Ordinal, Series  # type: ignore[import-untyped]
from markupsafe import Markup

from signoff.bot.console import formats
from signoff.bot.views.invisible import visible
from signoff.bot.views.oversight.overview.decisions import BOUNDS
from signoff.bot.views.oversight.overview.figures import Trend

_WIDTH, _HEIGHT, _BAR = 100, 140, 10
_INK = "currentColor"
_TIMES = Ordinal([0, *BOUNDS, inf])
_TIME_TICKS = (10, 300, 3600, 86400)


def columns(
    label: str, days: Sequence[date], trend: Trend, tones: Sequence[str], unit: str
) -> Markup:
    """A stack for each day. `unit` is count, money, or share for stacks that are all as high."""
    names = [day_name(day) for day in days]
    sums = [sum(values) for values in zip(*trend.values(), strict=True)]
    across = Ordinal(names)
    up, ticks, show = _scale(unit, max(sums))
    step = 2 if len(days) <= 7 else len(days) // 4
    dates = Axis(names[::-step], lambda name, *_: name)
    parts = [
        _axis(Axis(ticks, lambda value, *_: show(float(value))), _HEIGHT, up, "left"),
        _axis(dates, _HEIGHT, across, "bottom"),
    ]
    tops = sums
    for values, tone in reversed(list(zip(trend.values(), tones, strict=False))):
        # Each part is drawn from the ground to its top, over those that lie above it.
        stacks = zip(names, tops, values, sums, strict=True)
        heights = [
            (name, 100 * top / whole if unit == "share" else top)
            for name, top, value, whole in stacks
            if value
        ]
        if heights:
            parts.append(_shapes(Columns(_INK), heights, _HEIGHT, across, up, tone))
        tops = [top - value for top, value in zip(tops, values, strict=True)]
    whole_days = [(name, float(up.ticks()[-1])) for name in names]
    parts.append(hover := _shapes(Columns(_INK), whole_days, _HEIGHT, across, up, "hover"))
    exact = formats.money if unit == "money" else formats.number
    for index, rect in enumerate(hover):
        lines = (f"{visible(part)}: {exact(values[index])}" for part, values in trend.items())
        SubElement(rect, "title").text = "\n".join([names[index], *lines])
    return _svg(parts, "chart", _HEIGHT, label)


def times(median: float, slow_end: float) -> Markup:
    """Two bars, one over the other, on a scale with a step for each bucket."""
    row = Ordinal([""])
    bars = [
        _shapes(Bars(_INK), [(bound, "")], _BAR, _TIMES, row, tone)
        for bound, tone in ((slow_end, "faint"), (median, "info"))
    ]
    grid = _axis(Axis(_TIME_TICKS, lambda *_: ""), _BAR, _TIMES, "bottom")
    return _svg([grid, *bars], "times", _BAR)


def times_axis() -> Markup:
    axis = Axis(_TIME_TICKS, lambda bound, *_: formats.duration(bound))
    return _svg([_axis(axis, -_BAR, _TIMES, "bottom")], "times", _BAR)


def share(part: int, whole: int) -> Markup:
    bar = [(100 * part / whole, "")]
    return _svg(
        [_shapes(Bars(_INK), bar, _BAR, Linear(0, 100), Ordinal([""]), "bad")], "share", _BAR
    )


def day_name(day: date) -> str:
    return f"{day.day} {day:%b}"


def _scale(unit: str, highest: float) -> tuple[Linear, list[float], Callable[[float], str]]:
    if unit == "share":
        return Linear(0, 100), [0, 50, 100], lambda value: f"{value:.0f}%"
    scale = Linear(0, max(highest, 4 if unit == "count" else 0.004))
    ticks = [each for each in scale.ticks() if unit == "money" or each % 1 == 0]
    sign = "$" if unit == "money" else ""

    def show(value: float) -> str:
        if sign and 0 < value < 10 and round(value, 2) == value:
            return f"{sign}{value:.2f}"
        size, mark = (1e6, "M") if value >= 1e6 else (1e3, "k") if value >= 1e3 else (1, "")
        return f"{sign}{value / size:g}{mark}"

    return scale, ticks[:: 2 if len(ticks) > 6 else 1], show


def _axis(axis: Axis, height: int, scale: Linear | Ordinal, side: str) -> Element:
    group: Element = axis.to_svg(_WIDTH, height, scale, side)
    return _stretched(group, ("x2",) if side == "left" else ("x", "x1", "x2"))


def _shapes(
    shape: Bars | Columns,
    data: Sequence[tuple[object, object]],
    height: int,
    across: Linear | Ordinal,
    up: Linear | Ordinal,
    tone: str,
) -> Element:
    group: Element = shape.to_svg(_WIDTH, height, across, up, Series(data), None)
    group.set("class", f"series {tone}")
    return _stretched(group, ("x", "width"))


def _stretched(group: Element, horizontal: Iterable[str]) -> Element:
    for element in group.iter():
        for name in element.attrib.keys() & {"x", "x1", "x2", "width", "y", "y1", "y2", "height"}:
            unit = "%" if name in horizontal else ""
            element.set(name, f"{round(float(element.attrib[name]), 2):g}{unit}")
    return group


def _svg(parts: Iterable[Element], kind: str, height: int, label: str = "") -> Markup:
    """One with no label stands beside its own figures, and screen readers pass over it."""
    access = {"role": "img", "aria-label": label} if label else {"aria-hidden": "true"}
    svg = Element("svg", {"class": kind, "height": str(height), **access})
    svg.extend(parts)
    return Markup(tostring(svg, encoding="unicode"))
