"""Scripts for the model server."""


def plays(*turns):
    """Make each turn's calls in order, then answer with every result, one to a line."""

    def script(turn):
        answered = 0
        for calls in turns:
            if len(turn.results) == answered:
                return calls
            answered += len(calls) if isinstance(calls, list) else 1
        return "\n".join(result.content for result in turn.results)

    return script


def by_agent(**scripts):
    """One script for each agent. The agents' instructions must be their names."""
    return lambda turn: scripts[turn.instructions](turn)
