"""Scenario files: `signoff eval` plays them against a user's agents, with no real effects."""
