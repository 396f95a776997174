"""What cards and their forms may show of a call."""
