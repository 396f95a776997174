"""Checks the record against its seals and digests, and keeps those up through upgrades."""
