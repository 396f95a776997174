"""Background work: advancing threads on RQ, draining the outbox, and the sweep."""
