"""The refund cycle: model, look-up, model, durable pause, approval, refund, model.

The peers import this too, so it needs only the standard library.
"""

import base64
import hashlib
import time

MODEL = "scripted"
INSTRUCTIONS = "You handle refunds."
ANSWER = "Refunded."
MOST_TURNS = 10_000
NO_HOURLY_LIMIT = 10**9
REQUESTER, APPROVER = "U0RILEY", "U0MORGAN"

refunds = []  # When each refund of this process began.
lookups = []


class Broken(Exception):
    """The work was not done as asked, so its figures mean nothing."""


def require(condition, complaint):
    if not condition:
        raise Broken(complaint)


def request(steps=1, size=0, delay=0, **more):
    """Asks for that many look-ups of `size` bytes, from a model that takes `delay` seconds.

    `width` is the look-ups in a turn, `refunds` how many follow, and `together` those in a turn.
    Each is 1 by default.
    """
    numbers = {"steps": steps, "size": size, "delay": delay, **more}
    return "Refund order A0. " + " ".join(f"{name}={value}" for name, value in numbers.items())


def find_order(order_id: str) -> str:
    """Look an order up."""
    lookups.append(order_id)
    if size := int(order_id.partition("x")[2] or 0):
        # Noise, so that compression flatters nobody.
        return base64.b64encode(hashlib.shake_128(order_id.encode()).digest(size))[:size].decode()
    return f"Order {order_id}: 42 USD, delivered."


def issue_refund(order_id: str, amount: int) -> str:
    """Refund an order."""
    refunds.append(time.time())
    return f"Refunded {amount} USD on {order_id}."


def client_options(model_url):
    return {"base_url": model_url, "api_key": "none", "max_retries": 0}
