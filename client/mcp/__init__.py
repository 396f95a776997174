"""`signoff mcp`: an MCP server on stdio, whose tools are an agent's and run in Signoff."""
