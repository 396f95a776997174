import pytest

from tests.client.hooks.laptop import RULES, Laptop
from tests.support.api import new_token
from tests.support.world import RILEY


@pytest.fixture
def offline(tmp_path):
    """A machine that hasn't been told of any server."""
    with Laptop(tmp_path) as laptop:
        yield laptop


@pytest.fixture
def rules_file(tmp_path):
    (file := tmp_path / "agents.toml").write_text(RULES)
    return file


@pytest.fixture
def laptop(offline, lite, rules_file):
    lite.deploy(SIGNOFF_AGENTS=str(rules_file))
    token = new_token(lite, "hooks", channels=["C0GENERAL"], requesters=[RILEY])
    return offline.connect(lite.url, token)
