"""The pre-tool hook of coding agents."""
