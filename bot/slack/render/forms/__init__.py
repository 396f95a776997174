"""The forms that buttons open, and reading what they send back."""
