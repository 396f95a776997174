"""The Builder: forms that edit the agents file. Only the demo serves it."""
