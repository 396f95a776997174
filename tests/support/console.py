"""The console over plain HTTP, as a browser without scripts uses it."""

import json
import re
from urllib.parse import urljoin

import requests
from bs4 import BeautifulSoup


def link_for(world, person):
    """What `/signoff console` gives them."""
    world.ask("console", user=person)
    return re.search(r"<(http[^|]+)\|", json.dumps(world.slack.private(person)[-1].blocks))[1]


class Page:
    def __init__(self, visitor, response):
        self._visitor, self.response = visitor, response
        self.status, self.url = response.status_code, response.url
        self.html = BeautifulSoup(response.text, "html.parser")
        self.text = text_of(self.html.main or self.html)

    def texts(self, selector):
        return [text_of(each) for each in self.html.select(selector)]

    @property
    def buttons(self):
        return self.texts("main button, main a.button")

    def follow(self, label):
        link = next(each for each in self.html.select("a[href]") if text_of(each) == label)
        return self._visitor.get(urljoin(self.url, link["href"]))

    def press(self, label, **changes):
        """Send the form of the first button with this label, with some fields changed."""
        button = next(each for each in self.html.select("button") if text_of(each) == label)
        form = button.find_parent("form")
        fields = _fields(form) | changes
        if button.get("name"):
            fields[button["name"]] = button.get("value", "")
        url = urljoin(self.url, button.get("formaction") or form.get("action", ""))
        if form.get("method") == "post":
            return self._visitor.post(url, **fields)
        return self._visitor.get(url.partition("?")[0], **fields)


def text_of(element):
    return " ".join(element.get_text().split())


def _fields(form):
    fields = {}
    for each in form.select("[name]:is(input, select, textarea):not([disabled])"):
        if each.name == "select":
            values = [(each.select_one("[selected]") or each.option)["value"]]
        elif each.name == "textarea":
            values = [re.sub(r"\r\n?|\n", "\r\n", each.get_text().removeprefix("\n"))]
        elif each.get("type") in ("checkbox", "radio"):
            values = [each.get("value", "on")] if each.has_attr("checked") else []
        else:
            values = [each.get("value", "")]
        fields.setdefault(each["name"], []).extend(values)
    return fields


class Visitor:
    """With a person, it is signed in through Slack. Paths are below /console."""

    def __init__(self, world, person=None):
        self._world, self.session = world, requests.Session()
        if person:
            self.get(link_for(world, person)).press(f"Continue as {world.slack.users[person].name}")

    def _url(self, path):
        return path if "://" in path else f"{self._world.url}/console{path}"

    def get(self, path, /, **query):
        return Page(self, self.session.get(self._url(path), params=query))

    def post(self, path, /, **fields):
        """It carries a good CSRF token, unless one is given. It doesn't settle the world."""
        if "csrf" not in fields:
            fields["csrf"] = self.get("/none").html.select_one("[name=csrf]")["value"]
        return Page(self, self.session.post(self._url(path), fields))
