"""`signoff mcp` against real processes."""

from contextlib import closing

from tests.client.mcp.kit import Session, texts
from tests.support.world import MORGAN, RILEY


def test_a_held_call_outlives_a_killed_web_and_runs_once(site):
    web, _ = site.start("web", "worker")
    limits = ["--can", "mcp", "--channel", "C0GENERAL", "--requester", RILEY]
    token = site.run("tokens", "create", "laptop", *limits).strip()
    with closing(Session(site.url, token, "payments")) as session:
        held = session.start("pay", {"to": "Kim"})
        card = site.card()
        web.kill()
        site.start("web")
        assert not held.done()
        site.click(MORGAN, card, "Approve")
        result = session.finish(held)

    assert (result.is_error, texts(result)[1]) == (False, f"[Signoff] Approved by {MORGAN}.")
    assert (site.done(), site.model.requests) == (["pay"], [])
