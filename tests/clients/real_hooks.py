"""`signoff hook` in each coding agent, against real processes and with a real `git push`."""

import shutil
from pathlib import Path

import pytest

from tests.clients.laptop import Repository
from tests.support.world import MORGAN

PUSH = "cd app && git push"
TITLES = {"claude": "Claude Code", "codex": "Codex", "gemini": "Gemini CLI"}


@pytest.fixture(scope="module")
def agents_file():
    return Path(__file__).with_name("agents.toml")


@pytest.fixture
def repository(agent):
    return Repository(agent)


@pytest.fixture
def install_hook(agent, site, install):
    install.give_to(agent, site.variables("hooks"))

    def install_hook(options=""):
        agent.type(f"signoff hook {agent.name} --install {options}")
        agent.trust_hooks()

    return install_hook


@pytest.mark.parametrize("where", ["", "--user"], ids=["project", "user"])
def test_an_approved_push_runs_once(agent, repository, install_hook, site, where):
    install_hook(where)
    agent.start(agent.shell(PUSH))
    site.card()
    assert repository.pushes == 0
    card = site.approve()

    agent.finish()
    assert (repository.pushes, repository.remote_branches) == (1, ["main"])
    for fact in (PUSH, str(agent.project), TITLES[agent.name], "Riley", "laptop"):
        assert fact in card.text


def test_a_rejected_push_does_not_run_and_the_model_is_told_why(
    agent, repository, install_hook, site
):
    install_hook()
    agent.start(agent.shell(PUSH))
    site.reject("Not during the “freeze” 🧊")

    (result,) = agent.finish()
    assert "Not during the “freeze” 🧊" in result
    assert repository.pushes == 0


def test_an_unanswered_push_does_not_run(agent, repository, install_hook, site):
    install_hook("--timeout 5")
    (result,) = agent.run(agent.shell(PUSH))

    assert "still pending" in result
    assert PUSH in site.card().text
    assert repository.pushes == 0


def test_an_unmatched_command_runs_with_no_card(agent, repository, install_hook, site):
    install_hook()
    # Slack is told in order, so the later card shows that the first command has none coming.
    agent.start(agent.shell("git -C app log --format=%s"), agent.shell(PUSH))
    site.reject("No")

    assert "First" in agent.finish()[0]
    (card,) = site.all_cards()
    assert PUSH in card.text


def test_asking_again_rejoins_the_card_and_runs_once(agent, repository, install_hook, site):
    install_hook("--timeout 5")

    def approve_and_ask_again():
        site.approve()
        return agent.shell(PUSH)

    *unanswered, _ = agent.run(agent.shell(PUSH), agent.shell(PUSH), approve_and_ask_again)
    assert all("still pending" in each for each in unanswered)
    assert len(site.all_cards()) == 1
    assert repository.pushes == 1


def test_an_approval_is_spent_once_and_a_session_is_one_slack_thread(
    agent, repository, install_hook, site
):
    install_hook()
    push = agent.shell(f"cd {agent.project}/app && git push")
    # Claude Code's shell stays where it was left, and another folder would be another call.
    agent.start(agent.shell("cd app"), push, push)
    site.approve()
    site.reject("Once is enough")

    assert "Once is enough" in agent.finish()[-1]
    first, second = site.all_cards()
    assert first.thread_ts == second.thread_ts
    assert repository.pushes == 1


def test_exactly_the_edited_command_runs(agent, repository, install_hook, site):
    install_hook()
    agent.start(agent.shell(PUSH))
    edited = "cd app && git push origin 'main:review/zoë'"
    site.edit(MORGAN, site.card(), command=edited)

    agent.finish()
    assert (repository.pushes, repository.remote_branches) == (1, ["review/zoë"])


def test_a_change_to_a_file_waits_behind_its_diff(agent, install_hook, site):
    install_hook()
    file, other = agent.project / "production.env", agent.project / "notes.txt"
    file.write_text(before := "REGION=eu\nREPLICAS=2\n")
    agent.start(
        agent.write(other, "No rule names this file.\n"),
        *agent.replace(file, "REPLICAS=2", "REPLICAS=20"),
        agent.write(file, "REGION=moon\n"),
    )
    site.card()
    assert other.exists()
    assert file.read_text() == before
    assert "- 2  REPLICAS=2\n+ 2  REPLICAS=20" in site.approve().text
    assert "- 2  REPLICAS=20\n+ 1  REGION=moon" in site.card().text
    site.reject("There is no such region")

    assert "There is no such region" in agent.finish()[-1]
    assert file.read_text() == "REGION=eu\nREPLICAS=20\n"


def test_a_files_content_is_written_as_edited_or_edit_is_not_offered(agent, install_hook, site):
    install_hook()
    file = agent.project / "production.env"
    agent.start(agent.write(file, content := "REGION=eu\nREPLICAS=20\n"))
    if agent.name == "claude":
        site.edit(MORGAN, site.card(), content=(content := "REGION=zürich\nREPLICAS=3\n"))
    else:
        assert "Edit" not in site.approve().buttons

    agent.finish()
    assert file.read_text() == content


def test_with_the_server_down_only_what_the_rules_match_is_blocked(
    agent, repository, install_hook, site
):
    install_hook()
    look = agent.shell("git -C app log --format=%s")

    def kill_web_and_push():
        site.web.kill()
        return agent.shell(PUSH)

    _, blocked, looked = agent.run(look, kill_web_and_push, look)
    assert "can't be reached" in blocked
    assert "First" in looked
    assert repository.pushes == 0


def test_a_push_is_blocked_once_signoff_is_gone(agent, repository, install_hook, install):
    install_hook()

    def without_the_package():
        install.packages.unlink()
        return agent.shell(PUSH)

    def without_its_python():
        shutil.rmtree(install.folder)
        return agent.shell(PUSH)

    for result in agent.run(without_the_package, without_its_python):
        assert "The call was not run" in result
    assert repository.pushes == 0


def test_the_wait_outlasts_a_kill_of_web(agent, repository, install_hook, site):
    install_hook()
    agent.start(agent.shell(PUSH))
    site.card()
    site.web.kill()
    site.start_web()
    assert repository.pushes == 0
    site.approve()

    agent.finish()
    assert repository.pushes == 1
    assert len(site.all_cards()) == 1
