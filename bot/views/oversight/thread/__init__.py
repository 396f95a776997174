"""One thread in depth: its timing and cost, its states, and what its models were sent."""
