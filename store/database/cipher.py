"""Encryption at rest. A secret can be repeated in any message, so whole entries are sealed."""

import hmac
from base64 import urlsafe_b64decode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from hashlib import blake2b, sha256

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from signoff.agents.errors import NeedsNewerVersion

_SEALED = "fernet:"  # No JSON starts like this.
# Fernet takes only this base64, and openssl prints the other.
_URL_SAFE = str.maketrans("+/", "-_")


class WrongKey(NeedsNewerVersion):
    """No configured key opens a value. Its thread is left for a process that can read it."""

    def __init__(self) -> None:
        super().__init__(
            "This thread is encrypted with a key that isn't in SIGNOFF_ENCRYPTION_KEY, or else it "
            "is damaged. Add that key there, after the current one and a comma."
        )


def hmac_of(key: bytes, text: str) -> str:
    """The text's HMAC. `hmac.digest` would give up the GIL, however short the text."""
    return hmac.new(key, text.encode(), sha256).hexdigest()


def index_digest(text: str, key: bytes) -> int:
    """What an index holds in place of a text. Without the key, it confirms no guess."""
    hashed = blake2b(text.encode(errors="replace"), key=key, digest_size=8)
    return int.from_bytes(hashed.digest(), signed=True)


class Cipher:
    """Seals JSON with the first key, and opens it with any. With no keys it changes nothing."""

    def __init__(self, keys: Sequence[str] = ()) -> None:
        keys = [key.translate(_URL_SAFE) for key in keys]
        fernets = [Fernet(key) for key in keys]
        self._first = fernets[0] if fernets else None
        self._fernet = MultiFernet(fernets) if fernets else None
        self._secrets = [urlsafe_b64decode(key) for key in keys]
        # Fingerprints, which tell keys apart without revealing them.
        self.key_ids = [sha256(secret).hexdigest()[:12] for secret in self._secrets]
        self._derived: dict[str, Mapping[str, bytes]] = {}

    def derived_keys(self, purpose: str) -> Mapping[str, bytes]:
        """A key for another purpose than encryption from each key, by key id, the first first."""
        if purpose not in self._derived:
            info = f"signoff {purpose}".encode()
            keys = (HKDF(SHA256(), 32, salt=None, info=info).derive(it) for it in self._secrets)
            self._derived[purpose] = dict(zip(self.key_ids, keys, strict=True))
        return self._derived[purpose]

    def seal(self, json_text: str) -> str:
        if self._fernet is None:
            return json_text
        return _SEALED + self._fernet.encrypt(json_text.encode()).decode()

    def open(self, stored: str) -> str:
        if not stored.startswith(_SEALED):
            return stored
        if self._fernet is None:
            raise WrongKey
        try:
            return self._fernet.decrypt(stored.removeprefix(_SEALED)).decode()
        except (InvalidToken, ValueError):  # The second is for a token that isn't even ASCII.
            raise WrongKey from None

    def reseal(self, stored: str) -> str:
        """Returns the value sealed under the first key, unchanged if it already is."""
        if self._first and stored.startswith(_SEALED):
            with suppress(InvalidToken, ValueError):
                self._first.decrypt(stored.removeprefix(_SEALED))
                return stored
        return self.seal(self.open(stored))
