"""The variables that open the store. A command that needs no others starts sooner with these."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, SecretStr, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from signoff.agents.errors import SignoffError
from signoff.store.database.cipher import Cipher
from signoff.store.database.database import Database
from signoff.store.database.database import parse_url as parse_database_url

MAKE_KEY = "openssl rand -base64 32"
DEFAULT_DATABASE_URL = "sqlite:///signoff.db"


class SettingError(SignoffError):
    """A setting is missing or wrong. The message names it, and never shows a secret."""


def _keys(text: str) -> list[str]:
    return text.replace(",", " ").split()


def parses(parse: Callable[[str], object], remedy: str = "") -> AfterValidator:
    """A check that a secret parses. `remedy` replaces the parser's error, which may quote it."""

    def check(secret: SecretStr) -> SecretStr:
        try:
            parse(secret.get_secret_value())
        except Exception:  # The libraries have no one error for it.
            if not remedy:
                raise
            raise ValueError(remedy) from None
        return secret

    return AfterValidator(check)


_CIPHER_KEYS = parses(
    lambda text: Cipher(_keys(text)),
    f"a key is 32 random bytes in base64. Make one with: {MAKE_KEY}",
)


class StoreSettings(BaseSettings):
    model_config = SettingsConfigDict(env_ignore_empty=True, frozen=True)

    database_url: Annotated[SecretStr, parses(parse_database_url)] | None = None
    signoff_encryption_key: Annotated[SecretStr, _CIPHER_KEYS] | None = None

    @field_validator("*", mode="before")
    @classmethod
    def _trim(cls, value: Any) -> Any:
        return value.strip() if isinstance(value, str) else value

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            problem = error.errors()[0]
            why = problem["msg"].removeprefix("Value error, ").rstrip(".")
            raise SettingError(f"{str(problem['loc'][0]).upper()} is wrong: {why}.") from None

    @property
    def database(self) -> str:
        return self.database_url.get_secret_value() if self.database_url else DEFAULT_DATABASE_URL

    def open_database(self) -> Database:
        key = self.signoff_encryption_key
        return Database(self.database, keys=_keys(key.get_secret_value()) if key else ())
