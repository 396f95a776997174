"""Slack listeners, cards and forms, HTTP routes, settings and the command line."""
