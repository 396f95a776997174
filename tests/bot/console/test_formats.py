"""How values are written on a page."""

from datetime import timedelta

import pytest
from flask import render_template_string

from signoff.bot.console import formats


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (0, "0 s"),
        (0.0412, "41 ms"),
        (0.9999, "1 s"),
        (2.34, "2.3 s"),
        (9.99, "10 s"),
        (59.6, "1 min"),
        (3605, "1 h"),
        (7500, "2 h 5 min"),
        (40 * 86400 + 3600, "40 d 1 h"),
    ],
)
def test_a_duration_has_its_two_largest_units(seconds, words):
    assert formats.duration(seconds) == formats.duration(timedelta(seconds=seconds)) == words


@pytest.fixture
def render(lite):
    def rendered(template, address="/threads", **values):
        with lite.service.console.test_request_context(address):
            return render_template_string(template, **values)

    lite.deploy()
    return rendered


@pytest.mark.parametrize("shown", ["it", "it | with_code", "it | person", "'U0ODD' | person"])
def test_text_stays_text_and_hides_nothing(lite, render, shown):
    text = '<b x="1">\u202e`<i>`'
    lite.slack.add_user("U0ODD", text)
    page = render(f"{{{{ {shown} }}}}", it=text)
    assert "&lt;b x=&#34;1&#34;&gt;&lt;U+202E&gt;" in page
    assert "<i>" not in page


def test_a_query_cannot_steer_the_pages_own_links(render):
    address = "/threads?q=a%26b&page=3&_external=1&_scheme=javascript&_anchor=x&endpoint=static"
    assert render("{{ this_page(page=none) }}", address) == "/threads?q=a%26b"
