"""A name or a key may be the model's own, so it is shown whole like any value."""

import pytest

from tests.bot.http.kit import ask, serve
from tests.bot.slack.offers import offer, read_whole
from tests.support.world import MORGAN


@pytest.mark.parametrize("depth", [6, 40])
def test_a_long_key_of_text_with_lines_is_shown_whole(lite, depth):
    path = "services/" * depth + "production/" + "overlays/" * depth + "values.yaml"
    offer(lite, {"files": {path: "a: 1\nb: 2\n"}})

    assert path in lite.card.text
    assert lite.card.confirmations == {}


def test_a_name_too_long_for_its_label_is_a_cut_and_can_be_read_whole(lite):
    name = "module.network." * 8 + "production"
    ask(serve(lite), arguments={name: 1})

    assert "Approve" in lite.card.confirmations
    assert name in "".join(read_whole(lite, MORGAN, lite.card))
