"""Adding the hook to a client's settings."""
