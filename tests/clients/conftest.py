import pytest

from signoff.bot.config.settings import Settings
from tests.clients.agents import AGENTS
from tests.clients.laptop import Install
from tests.clients.site import Site


@pytest.fixture(scope="module")
def shared_site(agents_file, postgres, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with pytest.MonkeyPatch.context() as patch, Site(folder, agents_file) as site:
        for name in Settings.model_fields:  # `isolated` comes too late for a module's fixture.
            patch.delenv(name.upper(), raising=False)
        site.open(postgres)
        yield site


@pytest.fixture
def site(shared_site):
    with shared_site.for_one_test():
        yield shared_site


@pytest.fixture(params=AGENTS)
def agent(request, tmp_path):
    """Each coding agent in turn. A failed test shows what it printed and sent its model."""
    with AGENTS[request.param](tmp_path / "laptop") as agent:
        yield agent
        print(agent.output, *agent.model.results, sep="\n---\n")


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path / "venv")
