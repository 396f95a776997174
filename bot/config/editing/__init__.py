"""Changing the agents file as a careful person would: only the lines that have to change."""
