import pytest

from tests.bot.deciding.kit import Ops


@pytest.fixture
def ops(lite):
    return Ops(lite)
