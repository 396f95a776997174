"""The overview as an admin reads it, and ways to give it something to show."""

from tests.support.console import Visitor, text_of
from tests.support.world import ADMIN, MORGAN


def overview(world, **query):
    page = Visitor(world, ADMIN).get("/overview", **query)
    assert page.status == 200, page.text
    return page


def rows(world, by):
    """Count, approval rate, edit rate, median and slow end, by each row's name."""
    found = overview(world, by=by).html.select(".breakdown tbody tr")
    return {text_of(row.th): [text_of(cell) for cell in row.select(".number")] for row in found}


def figures(page):
    return dict(zip(page.texts(".figures dt"), page.texts(".figures dd"), strict=True))


def approve_after(ops, *seconds):
    for each in seconds:
        ops.ask("web")
        ops.world.wait(each)
        ops.world.click(MORGAN, "Approve", ops.world.cards()[-1])
