"""Local stand-ins for Slack and for a model, shared by the demo and the tests."""
