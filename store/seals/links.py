"""The hashes that chain a thread's entries. What goes into them is part of the stored format.

A link covers an entry's columns, the facts that erasing keeps, and a salted fingerprint of the
whole. Erasing replaces the salt, so what is left can't confirm a guess at what was there.
"""

import json
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from signoff.agents.journal.messages import calls_in
from signoff.store.database.cipher import Cipher, WrongKey, hmac_of
from signoff.store.database.columns import as_storable
from signoff.store.database.tables import ThreadRow
from signoff.store.seals import heads
from signoff.store.seals.heads import BrokenSeal, Head, UnknownKey

# Erasing must go on keeping these. Adding one would break every link that is stored.
_FACTS = (
    *("agent", "token", "calls", "call", "attempt", "outcome", "verdict", "gate", "via", "to"),
    *("id", "waits", "on_behalf_of", "grant", "uses", "voters", "actor", "name"),
)
_TERMS = ("id", "kind", "path", "call", "tool", "revision", "gate", "approvers", "quorum")
_COLUMNS = ("number", "at", "version", "kind", "actor")
_to_json = json.JSONEncoder(sort_keys=True).encode
# What this process has just signed needs no checking when a row holds exactly that. The keys are
# the cipher, and the row's id, seal and salt. The values are the head and the opened salt.
_just_signed: dict[tuple[Cipher, str, str, str], tuple[Head, str]] = {}
_MAX_JUST_SIGNED = 1000


def as_stored(value: Any) -> Any:
    """A column's value in a form that is the same before it is written and once it is read."""
    if isinstance(value, str):
        return as_storable(value)
    return value.astimezone(UTC).isoformat() if isinstance(value, datetime) else value


def hash_of(*values: Any) -> str:
    return sha256(_to_json(list(map(as_stored, values))).encode()).hexdigest()


def first_link(row: ThreadRow) -> str:
    return hash_of(row.id, row.agent, row.requester, row.created_at, row.token, row.session)


def facts_of(data: str) -> list[Any]:
    """Who decided what, from an entry's JSON. They are the same once it is erased."""
    fields = json.loads(data)
    wait = fields.get("wait")
    return [
        {name: fields[name] for name in _FACTS if fields.get(name)},
        [wait.get(name) for name in _TERMS] if isinstance(wait, dict) else wait,
        [slot.function["name"][:64] for slot in calls_in(fields.get("items", []))]
        if fields.get("calls")
        else [],
        "verdict" in fields and fields.get("arguments") is not None,  # Whether it was an edit.
    ]


def fingerprint(salt: str, number: int, data: str) -> str:
    return hmac_of(salt.encode(), f"{number} {data}")


def next_link(link: str, entry: Mapping[Any, Any], data: str) -> str:
    columns = (entry[name] for name in (*_COLUMNS, "fingerprint", "is_late"))
    return hash_of(link, *columns, facts_of(data))


def remains_of(erased: Iterable[str]) -> str:
    remains = ""
    for data in erased:
        remains = hash_of(remains, data)
    return remains


def new_salt() -> str:
    return json.dumps(secrets.token_hex(16))


def open_salt(cipher: Cipher, stored: str) -> str:
    try:
        return cipher.open(stored)
    except WrongKey:
        raise UnknownKey from None


@dataclass
class Chain:
    """The end of a thread's chain, to add entries to."""

    cipher: Cipher
    thread_id: str
    head: Head
    salt: str
    stored_salt: str | None = None  # None while the salt is new.

    @classmethod
    def begin(cls, cipher: Cipher, row: ThreadRow, now: datetime) -> "Chain":
        head = Head(0, first_link(row), bool(cipher.key_ids), int(now.timestamp()))
        return cls(cipher, row.id, head, new_salt())

    @classmethod
    def of(cls, cipher: Cipher, row: ThreadRow) -> "Chain":
        """Raises `BrokenSeal` unless the row's seal is true. It reads no entry."""
        salt = open_salt(cipher, row.salt)
        head = heads.verified(cipher, row.id, row.seal, salt)
        return cls(cipher, row.id, head, salt, row.salt)

    def add(self, entry: Mapping[Any, Any], data: str, *, is_late: bool = False) -> dict[str, Any]:
        """Returns the columns that seal the next entry, whose JSON is `data`."""
        seal = {"fingerprint": fingerprint(self.salt, entry["number"], data), "is_late": is_late}
        link = next_link(self.head.link, {**entry, **seal}, data)
        self.head = self.head._replace(length=entry["number"], link=link)
        return {**seal, "link": link}

    def forget_content(self, erased: int, remains: str) -> None:
        self.head = self.head._replace(erased=erased, remains=remains)
        self.salt, self.stored_salt = new_salt(), None

    def columns(self, updated_at: datetime) -> dict[str, Any]:
        """Returns what to store in the thread's row."""
        head = self.head._replace(updated_at=as_stored(updated_at))
        seal = heads.sign(self.cipher, self.thread_id, head, self.salt)
        columns = {"seal": seal, "sealed_length": head.length}
        if (salt := self.stored_salt) is None:
            columns["salt"] = salt = self.cipher.seal(self.salt)
        if len(_just_signed) >= _MAX_JUST_SIGNED:
            _just_signed.clear()
        _just_signed[self.cipher, self.thread_id, seal, salt] = head, self.salt
        return columns


def to_extend(cipher: Cipher, row: ThreadRow, now: datetime) -> Chain | None:
    """The chain that a thread's next entries join, or None if they must go unsealed.

    The thread goes on either way. Signing a head that is false or behind would vouch for it.
    """
    if not row.length:
        return Chain.begin(cipher, row, now)
    known = _just_signed.pop((cipher, row.id, row.seal, row.salt), None)
    try:
        chain = Chain(cipher, row.id, *known, row.salt) if known else Chain.of(cipher, row)
    except BrokenSeal:
        return None
    return chain if chain.head.length == row.length else None
