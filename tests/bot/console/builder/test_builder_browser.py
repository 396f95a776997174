"""The Builder in the real `signoff demo`, in a real browser."""

import re
import signal
import sys
from pathlib import Path

from playwright.sync_api import expect

from tests.agents.mcp import toy
from tests.support.browser import assert_presentable
from tests.support.processes import Process
from tests.support.world import ADMIN, AUDITOR, FRANKIE

BUILT = """\
[mcp.shop]
command = "{command}"
args = ["{program}"]
without = ["crash"]

[mcp.shop.tools.look]
approval = false

[mcp.shop.tools.pay]
approval = "finance"

[agents.assistant]
instructions = "Do what is asked with your tools, and say what you did."
mcp = ["shop"]
"""


def press(tab, name, role="button"):
    tab.get_by_role(role, name=name, exact=True).click()


def type_keys(tab, keys):
    for key in keys:
        tab.keyboard.press("Tab" if key == "\t" else key)


def test_a_server_is_added_gated_and_tried_at_once_from_nothing(new_tab):
    with Process("demo", environment={"PORT": "0"}) as demo:
        url = re.search(r"Open (\S+)", demo.wait_for("Ctrl-C").output)[1]
        tab, slack = new_tab(), new_tab()
        tab.goto(f"{url}/console/as/{AUDITOR}")
        expect(tab.get_by_role("link", name="Builder")).to_have_count(0)
        tab.goto(f"{url}/console/as/{ADMIN}")
        press(tab, "Builder", "link")
        assert_presentable(tab, "builder-empty")

        press(tab, "Add a policy", "link")  # This form, by keyboard alone.
        tab.get_by_label("Name", exact=True).focus()
        type_keys(tab, "finance\t\t\t ")
        tab.get_by_label("How many must approve").press_sequentially("0")
        expect(tab.locator("#field-quorum-problem")).to_contain_text("greater than or equal to 1")
        expect(tab.get_by_label("How many must approve")).to_be_focused()
        assert_presentable(tab, "builder-policy")
        tab.keyboard.press("Backspace")
        tab.get_by_label("Argument 1").focus()
        type_keys(tab, "amount\t\t100\n")
        expect(tab.locator("#changes")).to_contain_text("when.amount.above = 100")
        assert not Path("agents.toml").exists()
        tab.get_by_role("button", name="Save and reload").press("Enter")
        expect(tab.get_by_text("Saved finance")).to_be_visible()

        press(tab, "Add a server", "link")
        tab.get_by_label("Name", exact=True).fill("shop")
        tab.get_by_label("Command").fill(sys.executable[:-4])
        expect(tab.locator("#field-command-problem")).to_contain_text("is not found")
        tab.get_by_label("Command").fill(sys.executable)
        tab.get_by_label("Arguments").fill(toy.__file__)
        tab.get_by_label("Command").press("Enter")
        expect(tab.locator("#changes")).to_contain_text("toy.py")
        assert toy.notes("starts") == []
        press(tab, "Connect and list its tools")
        tab.get_by_label("Offer crash", exact=True).uncheck()
        tab.get_by_label("Approval for look").select_option(label="Run unasked")
        tab.get_by_label("Approval for pay").select_option(label="Policy: finance")
        expect(tab.locator("#graphs .picture")).to_contain_text("1 approval, if needed")
        assert_presentable(tab, "builder-server")
        press(tab, "Save and reload")
        expect(tab.get_by_text("Saved shop")).to_be_visible()
        assert_presentable(tab, "builder-index")
        policy = '[policies.finance]\napprovers = ["U0FINANCE"]\nwhen.amount.above = 100\n\n'
        built = BUILT.format(command=sys.executable, program=toy.__file__)
        assert Path("agents.toml").read_text() == policy + built

        slack.goto(tab.get_by_role("link", name="Try it in Slack").get_attribute("href"))
        slack.locator("#suggestions button", has_text="assistant").click()
        slack.keyboard.type("pay amount=250 to=Kim\n")
        expect(slack.get_by_role("button", name="Approve", exact=True)).to_be_visible()
        assert toy.notes("calls") == []
        slack.get_by_label("Acting as").select_option(FRANKIE)
        press(slack.locator("#messages"), "Approve")
        expect(slack.locator("#messages")).to_contain_text('pay {"amount": 250')
        assert toy.notes("calls") == [["pay", {"amount": 250, "to": "Kim"}]]

        press(tab, "shop", "link")
        press(tab, "More about pay", "link")
        assert_presentable(tab, "builder-tool")
        tab.goto(f"{url}/console/builder")
        press(tab, "assistant", "link")
        assert_presentable(tab, "builder-agent")
        tab.goto(f"{url}/console/builder/policies/delete?name=finance")
        assert_presentable(tab, "builder-delete")
        assert not re.search("Traceback|ERROR|made the token", demo.output)
        slack.goto("about:blank")
        demo.child.send_signal(signal.SIGTERM)
        assert demo.child.wait(30) == 0
