"""Numbers as people read them."""

from decimal import Decimal

_MOST_DIGITS = 400  # Enough for any float.


def written_out(number: str) -> str:
    """With no exponent, which makes a large number look small."""
    exact = Decimal(number)
    if (size := exact.adjusted()) > _MOST_DIGITS:
        return f"{number}, a number of {size + 1:,} digits"
    return f"{number}, almost zero" if size < -_MOST_DIGITS else f"{exact:f}"
