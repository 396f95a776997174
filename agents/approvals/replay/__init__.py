"""Judges a journal's past calls by other definitions, and compares that with what was recorded."""
