"""Without Signoff, each agent does as its model says. So it is the hook that stops a call."""

from tests.clients.laptop import Repository


def test_without_the_hook_files_are_changed(agent):
    file = agent.project / "production.env"
    agent.run(agent.write(file, "one\ntwo\n"), *agent.replace(file, "two", "three"))
    assert file.read_text() == "one\nthree\n"


def test_without_the_hook_each_push_runs_and_is_counted(agent):
    repository = Repository(agent)
    agent.run(agent.shell("cd app && git push"), agent.shell(f"git -C {agent.project}/app push"))
    assert (repository.pushes, repository.remote_branches) == (2, ["main"])
