"""The use cases of programs: API approvals, signals, hooks and MCP calls, within their tokens."""
