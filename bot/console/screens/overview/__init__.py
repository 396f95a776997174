"""The overview: trends over a period, and the gates that deserve a look."""

from collections.abc import Sequence
from math import inf

from flask import Blueprint, abort, render_template, request, url_for

from signoff.agents.definitions.api_approvals import API
from signoff.bot.app.oversight.overview import overview
from signoff.bot.console import formats
from signoff.bot.console.context import caller, site
from signoff.bot.views.oversight.overview.decisions import BOUNDS
from signoff.bot.views.oversight.overview.figures import GROUPINGS
from signoff.bot.views.oversight.overview.findings import RULES
from signoff.bot.views.stats import DEFAULT_DAYS, LATEST_REJECTIONS

routes = Blueprint("overview", __name__)
_PERIODS = ("7", "30", "90")


@routes.get("/overview")
def index() -> str:
    from signoff.bot.console.screens.overview import charts  # Few processes ever draw one.

    days = int(_choice("days", _PERIODS, str(DEFAULT_DAYS)))
    by = _choice("by", list(GROUPINGS), "tool")
    shows_all = _choice("rows", ("some", "all"), "some") == "all"
    return render_template(
        "overview/index.html",
        it=overview(*caller(), site().settings.signoff_prices, days, by),
        by=by,
        shows_all=shows_all,
        periods=list(map(int, _PERIODS)),
        groupings=GROUPINGS,
        rules=RULES,
        latest_rejections=LATEST_REJECTIONS,
        charts=charts,
        percent=_percent,
        within=_within,
        threads_url=_threads_url,
    )


def _choice(name: str, choices: Sequence[str], default: str) -> str:
    if (value := request.args.get(name) or default) not in choices:
        abort(400, f"In the address, “{name}” must be one of: {', '.join(choices)}.")
    return value


def _percent(part: float, whole: float) -> str:
    """It is 0% only of none, and 100% only of all."""
    if not whole:
        return "–"
    text = f"{part / whole:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if 0 < part < whole else text


def _within(bound: float | None) -> str:
    if bound is None:
        return "–"
    return f"> {formats.duration(BOUNDS[-1])}" if bound == inf else f"≤ {formats.duration(bound)}"


def _threads_url(**filters: object) -> str:
    """API approvals and hooks are counted as one tool, which is their agent's name."""
    if filters.get("tool") == API:
        filters["agent"] = filters.pop("tool")
    return url_for("threads.index", **{name: str(value) for name, value in filters.items()})  # type: ignore[arg-type]
