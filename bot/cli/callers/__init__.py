"""The commands for other programs: their tokens, `ask`, `hook` and `mcp`."""
