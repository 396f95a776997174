"""Opens cards in the console, and fills in their forms by label."""

from tests.support.console import Visitor, text_of
from tests.support.world import MORGAN

MASK = "•" * 6


def address(world):
    """Of the newest card of the newest thread."""
    thread = world.thread
    return f"/cards/{thread.row.id}/{list(thread.state.waits.values())[-1].card}"


def card_page(world, person=MORGAN, below=""):
    return Visitor(world, person).get(address(world) + below)


def control(page, label):
    found = next(each for each in page.html.select("label[for]") if text_of(each) == label)
    return page.html.find(id=found["for"])


def held(page, label):
    box = control(page, label)
    return box.get_text().removeprefix("\n") if box.name == "textarea" else box["value"]


def problem_at(page, label):
    return " ".join(page.texts(f"#{control(page, label)['aria-describedby']} .problem"))


def send(page, values=(), **more):
    """Approve an Edit form with these values by label, as a browser sends them."""
    for label, text in dict(values).items():
        box = control(page, label)
        if box.name == "select":
            text = next(each["value"] for each in box.select("option") if text_of(each) == text)
        more[box["name"]] = text.replace("\n", "\r\n")
    return page.press("Approve", **more)


def alerts(page):
    return " ".join(page.texts("[role=alert]"))
