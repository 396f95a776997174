"""A chain's head, and its seal: the head as stored, signed with the key if there is one."""

import hmac
import json
from collections.abc import Mapping
from typing import NamedTuple

from signoff.store.database.cipher import Cipher, hmac_of

NO_KEY = "-"


class BrokenSeal(Exception):
    """A chain doesn't verify. The message goes after its name."""


class UnknownKey(BrokenSeal):
    def __init__(self) -> None:
        super().__init__(
            "It can't be checked. It is under a key that isn't in SIGNOFF_ENCRYPTION_KEY, or else "
            "it was changed."
        )


class Head(NamedTuple):
    """It is stored as a list, so fields are only added at the end. Times are Unix seconds."""

    length: int
    link: str
    is_keyed: bool
    since: int  # When the chain was first sealed.
    updated_at: str = ""  # As in the thread's row.
    erased: int = 0  # How many of its entries have lost their content,
    remains: str = ""  # and a hash of what is left of those.
    late_at: int = 0  # When an upgrade last sealed rows that had no seal.
    keyed_at: int = 0  # When `rekey` signed a chain that had no key.
    vouched_at: int = 0  # When an operator last had either done.


def _keys(cipher: Cipher) -> Mapping[str, bytes]:
    return cipher.derived_keys("seals")


def _signature(key: bytes, chain: str, salt: str, text: str) -> str:
    return hmac_of(key, json.dumps([chain, salt, text]))


def sign(cipher: Cipher, chain: str, head: Head, salt: str = "") -> str:
    """Returns the seal. A head that isn't keyed gets a mere checksum, even if there is a key."""
    key_id, key = next(iter(_keys(cipher).items())) if head.is_keyed else (NO_KEY, b"")
    text = json.dumps(head, separators=(",", ":"))
    return f"{key_id} {_signature(key, chain, salt, text)} {text}"


def claimed(seal: str) -> Head:
    """What a seal says, whether or not that is true."""
    try:
        return Head(*json.loads(seal.split(" ", 2)[2]))
    except (IndexError, RecursionError, TypeError, ValueError):
        raise BrokenSeal("Its seal was changed or removed.") from None


def verified(cipher: Cipher, chain: str, seal: str, salt: str = "") -> Head:
    head = claimed(seal)
    key_id, signature, text = seal.split(" ", 2)
    key = (_keys(cipher) if head.is_keyed else {NO_KEY: b""}).get(key_id)
    if key is None:
        raise UnknownKey
    is_signed = hmac.compare_digest(signature.encode(), _signature(key, chain, salt, text).encode())
    # Anyone can make a checksum, so even a head that matches may hold anything.
    if not is_signed or list(map(type, head)) != list(Head.__annotations__.values()):
        raise BrokenSeal("Its seal was changed.")
    return head
