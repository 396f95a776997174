"""Numbers in an address or a form, read the same way by every screen."""

import re

from flask import request

from signoff.agents.errors import InvalidArguments


def whole_number(name: str, given: str) -> int | None:
    """None if nothing is given."""
    if not (given := given.strip()):
        return None
    if not re.fullmatch(r"0{0,9}[1-9][0-9]{0,5}", given):
        raise InvalidArguments({name: "Use a whole number from 1 to 999,999."})
    return int(given)


def number_in_query(name: str) -> int | None:
    return whole_number(name, request.args.get(name, ""))


def page_number(name: str = "page") -> int:
    return number_in_query(name) or 1
