"""What the OpenAI Agents SDK would run or keep outside the journal."""

import agents as sdk
import pytest
from agents.sandbox import SandboxAgent

from signoff import DefinitionError
from signoff.frameworks.openai_agents import wrap
from signoff.testing import Raw
from tests.agents.frameworks.kit import openai_agent, start


def ping() -> str:
    return "Pong"


OTHER = sdk.Agent("other")
HOSTED_MCP = {"type": "mcp", "server_label": "wiki", "server_url": "http://127.0.0.1/mcp"}


@pytest.mark.parametrize(
    ("theirs", "options", "told"),
    [
        ({"tools": [sdk.WebSearchTool()]}, {}, "WebSearchTool.*Use a function tool"),
        ({"tools": [sdk.LocalShellTool(print)]}, {}, "LocalShellTool"),
        ({"tools": [sdk.ShellTool(executor=print)]}, {}, "ShellTool"),
        ({"tools": [sdk.HostedMCPTool(HOSTED_MCP)]}, {}, "signoff.mcp.McpServer"),
        ({"mcp_servers": [sdk.mcp.MCPServerStdio({"command": "none"})]}, {}, "McpServer"),
        ({"handoffs": [OTHER]}, {}, "Wrap each agent.*handoffs="),
        ({"tools": [OTHER.as_tool("ask", "Ask.")]}, {}, "ask is an agent.*as_tool"),
        ({"tools": [sdk.function_tool(ping, defer_loading=True)]}, {}, "defer_loading"),
        (
            {
                "tools": sdk.tool_namespace(
                    name="net", description="Net", tools=[sdk.function_tool(ping)]
                )
            },
            {},
            "tool_namespace",
        ),
        ({"model_settings": {"extra_body": {"conversation": "c1"}}}, {}, "conversation would"),
        ({}, {"session": object()}, "session would keep"),
        ({}, {"previous_response_id": "resp_1"}, "previous_response_id would keep"),
        ({}, {"run_config": {}}, "takes an agents.RunConfig"),
        ({}, {"tracing": True}, '"off", "redacted" or "full"'),
    ],
)
def test_what_would_escape_the_journal_is_refused_with_the_remedy(theirs, options, told):
    with pytest.raises(DefinitionError, match=told):
        wrap(sdk.Agent("billing", **theirs), **options)


@pytest.mark.parametrize(
    ("theirs", "told"), [(SandboxAgent("box"), "sandbox"), (7, "builtins.int")]
)
def test_only_a_plain_agent_is_wrapped(theirs, told):
    with pytest.raises(DefinitionError, match=told):
        wrap(theirs)


def test_a_hosted_tool_that_wrap_could_not_see_fails_the_run(server):
    search = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
    output = [search | {"action": {"type": "search", "query": "refunds"}}]
    server.script = lambda turn: Raw({"id": "resp_1", "status": "completed", "output": output})

    assert "web_search_call" in start(server, wrap(openai_agent(server, api="responses"))).error
