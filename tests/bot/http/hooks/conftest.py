import pytest

from tests.bot.http.hooks.kit import Laptop


@pytest.fixture
def laptop(lite, tmp_path):
    return Laptop(lite, tmp_path)
