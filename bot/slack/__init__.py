"""What Signoff says in Slack, and what it does with commands and clicks."""
