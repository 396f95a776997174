"""A wrapped agent's card has the model's reason, diffs, tables and a trail."""

import pytest

from signoff import Approval, Diff, Run, Table
from signoff.testing import Call
from tests.agents.frameworks.kit import BOSS, ENGINES, Shop, native_model, start
from tests.support.scripts import plays
from tests.support.speaking import says_with_calls
from tests.support.world import MORGAN

REFUND = Call("refund", {"amount": 5})


def shop(engine, server):
    def preview(args):
        return {"Balance": Diff("9\n", f"{9 - args.amount}\n"), "Items": Table([{"item": "Mug"}])}

    return ENGINES[engine](server, Shop().tools, approvals={"refund": Approval(preview=preview)})


@pytest.mark.parametrize("engine", ENGINES)
def test_the_card_is_as_full_on_every_engine(lite, monkeypatch, engine):
    says_with_calls(monkeypatch, "The mug arrived broken.")
    script = plays(Call("look_up", {"order": "A17"}), REFUND)
    lite.deploy(shop(engine, lite.model), script=script, SIGNOFF_MODEL_API="chat").ask()

    for part in ("model's words:\nThe mug arrived broken.", "- 1  9\n+ 1  4", "item\nMug"):
        assert part in lite.card.text
    lite.click(MORGAN, "What led here")
    assert "Did look_up A17" in lite.slack.modal(MORGAN).text


def test_a_library_run_gives_its_facts_as_text_and_records_a_reason(server):
    agent = shop("native", server)
    saved = start(server, agent, REFUND).to_json()

    run = Run.from_json(saved, agent, model=native_model(server), approvers=[BOSS])

    (pending,) = run.pending
    assert pending.facts == {"Balance": "+1 -1\n- 1  9\n+ 1  4", "Items": "item\nMug"}
    assert "Seen the photo" in run.approve(pending.id, by=BOSS, reason="Seen the photo").to_json()
