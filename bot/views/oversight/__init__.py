"""What the console shows, beyond what Slack does."""
