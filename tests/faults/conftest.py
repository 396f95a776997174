import pytest

from tests.faults.kit import Bank


@pytest.fixture
def bank():
    return Bank()


@pytest.fixture(autouse=True)
def slack_is_patient(request, isolated):
    """A busy machine must not make a click miss Slack's three seconds."""
    for name in {"world", "lite"} & set(request.fixturenames):
        request.getfixturevalue(name).slack.clock = lambda: 0
