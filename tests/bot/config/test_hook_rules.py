"""Where `[[hooks]]` come from, and what a mistake in one is told."""

import pytest

from signoff import Agent, DefinitionError
from signoff.bot.config.loading import build_catalog
from signoff.bot.config.settings import Settings

PUSH = '[[hooks]]\ntool = "shell"\nmatches.command = "git push*"\napproval = true\n'


@pytest.fixture
def load(tmp_path):
    def load(agents=None, hooks=None, approvers="U0MORGAN"):
        settings = {"signoff_approvers": approvers} if approvers else {}
        for name, text in (("agents", agents), ("hooks", hooks)):
            if text is not None:
                (tmp_path / f"{name}.toml").write_text(text)
                settings[f"signoff_{name}"] = str(tmp_path / f"{name}.toml")
        return build_catalog(Settings(**settings))

    return load


def test_a_file_of_only_rules_is_a_deployment_that_needs_no_model(load):
    catalog = load(PUSH.replace("\n", "\r\n"))
    assert (len(catalog.hooks), catalog.agents, catalog.needs_model) == (1, {}, False)


def test_the_example_rules_come_only_with_the_example_agents(load):
    assert [rule.tool for rule in load().hooks] == [["shell"], ["edit"]]
    assert len(load(hooks=PUSH).hooks) == 1
    assert load(hooks="").hooks == load("[policies.deploy]").hooks == ()
    assert build_catalog(Settings(), [Agent("helper")]).hooks == ()


def test_a_file_of_rules_has_its_own_policies_and_the_agents(load):
    rule = PUSH.replace("true", '["deploy", "security", { quorum = 3 }]')
    catalog = load("[policies.deploy]", f"[policies.security]\nquorum = 2\n{rule}")
    assert [gate.quorum for gate in catalog.hooks[0].gates] == [1, 2, 3]
    assert list(catalog.policies) == ["deploy", "security"]


def test_nested_and_other_values_become_globs(load):
    rule = 'tool = "mcp__*"\nmatches.pull.base = ["main", 5]\nmatches.force = true\napproval = true'
    (found,) = load(f"[[hooks]]\n{rule}").hooks
    assert found.matches == {"pull.base": ["main", "5"], "force": ["true"]}


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (PUSH.replace("[[hooks]]", "[hooks]"), "hooks: start each rule with [[hooks]]"),
        (PUSH.replace("matches", "match"), "hooks[1].match: this key is unknown. Did you mean"),
        (PUSH.replace("approval = true", ""), "hooks[1].approval: this key is missing"),
        (PUSH.replace("true", '"deplyo"'), "hooks[1].approval: there is no [policies.deplyo]"),
        (PUSH.replace("true", '"false"'), "write true or false without quotes"),
        (PUSH.replace("matches.command", "matches"), "hooks[1].matches: name the argument"),
        (PUSH.replace('"shell"', '"Bash"').replace("command", "cmd"), "write matches.command"),
        (
            PUSH.replace('"shell"', '"bash"'),
            "tool: no client has bash. Did you mean shell",
        ),
        (PUSH.replace('"shell"', '"Bash(git push:*)"'), "write a name or a glob"),
        (PUSH.replace('"shell"', '"Edit|Write"'), "write a name or a glob"),
        (PUSH.replace('"shell"', "[]"), "name a tool"),
        (PUSH.replace('"shell"', '"mcp__github"'), 'write "mcp__github__*"'),
        (PUSH.replace('"shell"', '"edit"'), "hooks[1].matches.command: an edit is matched by its"),
        (PUSH.replace('"git push*"', "[]"), "hooks[1].matches.command: write a glob"),
        (PUSH.replace("git push*", "git push:*"), "write a glob"),
        (PUSH.replace("git push*", "^git push"), "write a glob"),
        (PUSH.replace("git push*", "git  push*"), "put one space between words"),
        ('[[hooks]]\ntool = "edit"\nmatches.path = "~/.ssh/*"\napproval = true', '"**/.ssh/*"'),
        (PUSH + PUSH, "hooks[2]: it would never apply, since hooks[1] comes first"),
        (PUSH + PUSH.replace("push*", "push --force*"), "Put the narrower rule first"),
    ],
    ids=lambda text: text[-40:],
)
def test_a_mistake_is_named_with_its_remedy(load, text, said):
    with pytest.raises(DefinitionError, match=r"agents\.toml: ") as raised:
        load(text)
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"agents": PUSH, "hooks": PUSH}, "SIGNOFF_HOOKS names a file of rules too"),
        ({"agents": "[policies.a]", "hooks": "[policies.a]"}, "hooks.toml: policies.a: the agents"),
        ({"hooks": "[agents.a]"}, "hooks.toml: agents: this key is unknown"),
        ({"agents": PUSH, "approvers": None}, "git push. has no approvers. Set SIGNOFF_APPROVERS"),
    ],
)
def test_settings_that_contradict_the_rules_stop_the_start(load, files, said):
    with pytest.raises(DefinitionError, match=said):
        load(**files)
