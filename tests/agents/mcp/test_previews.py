"""An MCP tool's preview can be a diff or a table."""

from signoff import Agent, Approval, Diff, Table
from signoff.testing import Call
from tests.support.scripts import plays


def test_a_card_shows_the_diff_and_the_table_of_an_mcp_call(lite, stdio):
    def preview(args):
        return {"Memo": Diff("Rent\nMay", args.memo), "Payee": Table([{"to": args.to}])}

    pay = stdio().tool("pay", approval=Approval(preview=preview))
    call = Call("pay", {"amount": 120, "to": "Acme", "memo": "Rent\nJune"})

    lite.deploy(Agent("desk", tools=[pay]), script=plays(call)).ask()

    assert "  1  Rent\n- 2  May\n+ 2  June\nPayee\nto\nAcme" in lite.card.text
