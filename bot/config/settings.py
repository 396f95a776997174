"""Every environment variable, with those of the store. docs/configuration.md describes them."""

import re
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    HttpUrl,
    Json,
    SecretStr,
    ValidationInfo,
    field_validator,
)
from pydantic_settings import NoDecode

from signoff.agents.definitions.catalog import EVERY_MEMBER
from signoff.agents.models.model import DEFAULT_MODEL, Model
from signoff.bot.config import slash_command
from signoff.bot.config.ids import as_channel_id, clean_id, names_people, names_requesters
from signoff.bot.config.store_settings import MAKE_KEY, SettingError, StoreSettings, parses
from signoff.client.endpoint import as_address
from signoff.client.errors import ClientError
from signoff.store.threads.actions import REQUESTS_PER_HOUR


class Price(NamedTuple):
    """The price of a million tokens."""

    input: float
    output: float


Prices = Mapping[str, Price]


def _people(value: Any, is_valid: Callable[[str], bool] = names_people) -> Any:
    if not isinstance(value, str):
        return value
    people = [clean_id(each) for each in re.split(r"[\s,;]+", value) if each]
    for person in people:
        if not is_valid(person):
            raise ValueError(
                f"{person!r} is not a Slack user id or group id. A user's is like U012AB3CD: "
                "open a profile, then ⋮, then Copy member ID"
            )
    return tuple(dict.fromkeys(people))


def _grants(value: Any) -> Any:
    """The scopes of each holder, from `U1=refunds,orders; S2=releases; *=orders`."""
    if not isinstance(value, str):
        return value
    grants: dict[str, list[str]] = {}
    for grant in filter(str.strip, re.split(r"[;\n]", value)):
        holders, equals, scopes = grant.partition("=")
        if not equals or "=" in scopes or not holders.strip():
            raise ValueError("write it like U012AB3CD=refunds,orders; S012AB3CD=releases; *=orders")
        is_for_all = holders.strip() == EVERY_MEMBER
        for holder in [EVERY_MEMBER] if is_for_all else _people(holders, names_requesters):
            grants.setdefault(holder, []).extend(scopes.replace(",", " ").split())
    return grants


def _prices(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    number, prices = r"\s*\$?(\d*\.?\d+)\s*", {}
    for each in filter(str.strip, re.split(r"[;\n]", value)):
        if not (match := re.fullmatch(rf"\s*(\S+?)\s*={number}[,/]{number}", each)):
            raise ValueError(
                "write each model's input and output price for a million tokens, "
                "like big=2.50,10; small=0.15,0.60"
            )
        prices[match[1]] = Price(float(match[2]), float(match[3]))
    return prices


def _address(typed: str) -> str:
    try:
        return as_address(typed)
    except ClientError as error:
        raise ValueError(str(error).replace("SIGNOFF_URL", "it")) from None


def _token(prefix: str = "") -> AfterValidator:
    def check(token: SecretStr) -> SecretStr:
        if not token.get_secret_value().startswith(prefix):
            raise ValueError(f"it must start with {prefix}")
        if not re.fullmatch(r"[!-~]*", token.get_secret_value()):
            raise ValueError("it holds a space, a line break or a curly quote. Copy it again")
        return token

    return AfterValidator(check)


def _read_webhook_key(key: str) -> None:
    from standardwebhooks import Webhook

    Webhook(key)


def _read_redis_url(url: str) -> None:
    from redis import ConnectionPool

    ConnectionPool.from_url(url).make_connection()  # It doesn't connect.


_WEBHOOK_KEY = parses(
    _read_webhook_key, f"it is base64, with or without whsec_. Make one with: {MAKE_KEY}"
)
_WEB_ADDRESS = parses(HttpUrl, "it must look like https://example.com/signoff")
_REDIS_URL = parses(
    _read_redis_url,
    "it must look like redis://:password@host:6379/0 or rediss://..., "
    "with the password percent-encoded and no unknown options",
)
Scopes = Annotated[dict[str, list[str]] | None, NoDecode, BeforeValidator(_grants)]
WebhookKey = Annotated[SecretStr, _WEBHOOK_KEY]
People = Annotated[tuple[str, ...], NoDecode, BeforeValidator(lambda value: _people(value))]
Seconds = Annotated[float, Field(gt=0, le=3600)]


class Settings(StoreSettings):
    slack_bot_token: Annotated[SecretStr, _token("xoxb-")] | None = None
    slack_signing_secret: SecretStr | None = None
    slack_app_token: Annotated[SecretStr, _token("xapp-")] | None = None
    slack_api_url: HttpUrl = HttpUrl("https://slack.com/api/")

    openai_api_key: Annotated[SecretStr, _token()] | None = None
    openai_base_url: HttpUrl | None = None
    signoff_model: str = DEFAULT_MODEL
    signoff_model_api: Literal["responses", "chat"] | None = None
    signoff_model_options: Annotated[Json[dict[str, Any]], NoDecode] | None = None
    signoff_context_budget: Annotated[int, Field(ge=1)] | None = None

    redis_url: Annotated[SecretStr, _REDIS_URL] | None = None
    signoff_redis_tls_verify: bool = True
    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 3000
    signoff_url: Annotated[str, AfterValidator(_address)] | None = None
    signoff_liveness_port: Annotated[int, Field(ge=1, le=65535)] | None = None

    signoff_command: Annotated[str, AfterValidator(slash_command.as_command)] = (
        slash_command.DEFAULT
    )
    signoff_agents: str | None = None
    signoff_hooks: str | None = None
    signoff_approvers: People = ()
    signoff_admins: People = ()
    signoff_auditors: People = ()
    signoff_scopes: Scopes = None
    signoff_api_token: Annotated[SecretStr, _token()] | None = None
    signoff_webhook_secret: WebhookKey | None = None
    signoff_callback_url: Annotated[SecretStr, _WEB_ADDRESS] | None = None
    signoff_callback_secret: WebhookKey | None = Field(None, validate_default=True)
    signoff_allow_self: bool = False
    signoff_ops_channel: Annotated[str, AfterValidator(as_channel_id)] | None = None
    signoff_lease_seconds: Seconds = 30
    signoff_sweep_seconds: Seconds = 5
    signoff_concurrency: Annotated[int, Field(ge=1, le=1000)] = 16
    signoff_prices: Annotated[dict[str, Price], NoDecode, BeforeValidator(_prices)] = {}
    signoff_environment: str = "production"
    signoff_log_format: Literal["text", "json"] | None = None
    otel_exporter_otlp_endpoint: str | None = None
    otel_exporter_otlp_traces_endpoint: str | None = None
    signoff_requests_per_hour: Annotated[int, Field(ge=1)] = REQUESTS_PER_HOUR

    @field_validator("signoff_model_api", "signoff_log_format", mode="before")
    @classmethod
    def _any_case(cls, value: Any) -> Any:
        return value.lower() if isinstance(value, str) else value

    @field_validator("signoff_callback_secret")
    @classmethod
    def _signs_callbacks(cls, secret: SecretStr | None, info: ValidationInfo) -> SecretStr | None:
        if info.data.get("signoff_callback_url") and not secret:
            raise ValueError(f"SIGNOFF_CALLBACK_URL needs it. Make one with: {MAKE_KEY}")
        return secret

    def secret(self, name: str, remedy: str) -> str:
        """A setting that this command can't do without."""
        value: SecretStr | None = getattr(self, name)
        if not value:
            raise SettingError(f"{name.upper()} is not set. {remedy}")
        return value.get_secret_value()

    @property
    def secrets(self) -> list[str]:
        values = [each.get_secret_value() for _, each in self if isinstance(each, SecretStr)]
        return [each for each in values if not each.startswith("sqlite")]

    @property
    def bot_token(self) -> str:
        remedy = "Copy it from the Slack app's OAuth & Permissions page."
        return self.secret("slack_bot_token", remedy)

    @property
    def redis(self) -> str | None:
        url = self.redis_url.get_secret_value() if self.redis_url else None
        if url and url.startswith("rediss://") and not self.signoff_redis_tls_verify:
            # Heroku rewrites REDIS_URL when it likes, so the option can't be kept there.
            return f"{url}{'&' if '?' in url else '?'}ssl_cert_reqs=none"
        return url

    @property
    def has_model(self) -> bool:
        return bool(self.openai_api_key or self.openai_base_url)

    def require_model(self) -> None:
        if not self.has_model:
            self.secret("openai_api_key", "Set it, or set OPENAI_BASE_URL to a compatible server.")

    def require_slack(self, *, receiving: bool) -> None:
        _ = self.bot_token
        if receiving and not self.slack_app_token:
            remedy = "Copy it from the Slack app's Basic Information page, or set SLACK_APP_TOKEN."
            self.secret("slack_signing_secret", remedy)

    def require_shared_services(self) -> None:
        remedy = "Separate processes share their work through it. For one process, use: signoff run"
        self.secret("database_url", remedy)
        self.secret("redis_url", remedy)

    def model(self, timeout: float = 300, max_retries: int = 0) -> Model:
        """The model, by default with no retries: a thread is parked instead, holding no worker."""
        return Model(
            self.signoff_model,
            api=self.signoff_model_api,
            base_url=str(self.openai_base_url) if self.openai_base_url else None,
            api_key=self.openai_api_key.get_secret_value() if self.openai_api_key else None,
            options=self.signoff_model_options,
            timeout=timeout,
            max_retries=max_retries,
            context_budget=self.signoff_context_budget,
        )
