from tests.client.kit import office  # noqa: F401
