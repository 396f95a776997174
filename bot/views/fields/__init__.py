"""The fields of an Edit form, in Slack or in the console: their kinds, and what they read back."""
