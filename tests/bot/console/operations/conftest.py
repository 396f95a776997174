from tests.agents.mcp.conftest import http, servers_are_closed

__all__ = ["http", "servers_are_closed"]
