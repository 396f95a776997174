"""The base of all that is stored. It refuses a field that it doesn't know."""

from pydantic import BaseModel, ConfigDict


class Stored(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)  # Most commands use few of them.
