"""Each module's `measure(lab, options)` yields rows of the report, or raises if the work failed."""


def in_turn(items, round_number):
    """Forwards and then backwards, so that a drift in the machine's speed favours nobody."""
    return list(items)[:: -1 if round_number % 2 else 1]
