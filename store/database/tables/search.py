"""The tables that searches read."""
