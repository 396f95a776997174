"""Callers' tokens, and the sessions of their clients. Older processes are not affected."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_TIME = sa.DateTime(timezone=True)


def _where(condition: str) -> dict[str, Any]:
    return {"postgresql_where": sa.text(condition), "sqlite_where": sa.text(condition)}


def upgrade() -> None:
    op.create_table(
        "token",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False, unique=True),
        sa.Column("rights", sa.Text(), nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("expires_at", _TIME, nullable=True),
        sa.Column("last_used_at", _TIME, nullable=True),
        sa.Column("revoked_at", _TIME, nullable=True),
    )
    op.create_index("token_by_name", "token", ["name"], unique=True, **_where("revoked_at IS NULL"))
    op.add_column("thread", sa.Column("token", sa.Text(), nullable=True))
    op.add_column("thread", sa.Column("session", sa.Text(), nullable=True))
    started = ["token", "created_at"]
    op.create_index("thread_by_token", "thread", started, **_where("token IS NOT NULL"))
    op.create_index("thread_by_session", "thread", ["session"], **_where("session IS NOT NULL"))
