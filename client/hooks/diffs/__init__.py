"""What a file tool will change, as the facts of its card."""
