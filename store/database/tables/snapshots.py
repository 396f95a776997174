"""The table of snapshots."""
