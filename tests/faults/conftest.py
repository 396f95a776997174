import pytest

from tests.faults.kit import Bank


@pytest.fixture
def bank():
    return Bank()
