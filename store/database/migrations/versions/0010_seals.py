"""Seals and digests. It rewrites no row: older ones are sealed afterwards, a few at a time."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_TIME = sa.DateTime(timezone=True)
_IS_IN_USE = " OR ".join(
    f"EXISTS (SELECT 1 FROM {table})" for table in ("thread", "operation", "process")
)


def upgrade() -> None:
    for name in ("seal", "salt"):
        op.add_column("thread", sa.Column(name, sa.Text(), nullable=False, server_default=""))
    for name in ("sealed_length", "digested"):
        op.add_column("thread", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    moved = sa.text("digested <> sealed_length")
    op.create_index(
        "thread_undigested", "thread", ["id"], postgresql_where=moved, sqlite_where=moved
    )
    op.add_column("entry", sa.Column("fingerprint", sa.Text(), nullable=True))
    op.add_column("operation", sa.Column("number", sa.Integer(), nullable=True))
    op.create_index("operation_by_number", "operation", ["number"])
    for table in ("entry", "operation"):
        op.add_column(table, sa.Column("link", sa.Text(), nullable=True))
        op.add_column(table, sa.Column("is_late", sa.Boolean(), nullable=True))
    op.add_column("process", sa.Column("seals", sa.Boolean(), nullable=True))
    op.create_table(
        "seal_state",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("log_seal", sa.Text(), nullable=False),
        sa.Column("is_upgrading", sa.Boolean(), nullable=False),
        sa.Column("upgraded_at", _TIME, nullable=True),
        sa.Column("posted_on", sa.Text(), nullable=False),
    )
    op.execute(f"INSERT INTO seal_state SELECT 1, '', {_IS_IN_USE}, NULL, ''")
    op.create_table(
        "digest",
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("at", _TIME, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
    )
    op.create_table(
        "digest_item",
        sa.Column("digest", sa.Integer(), primary_key=True),
        sa.Column("chain", sa.Text(), primary_key=True),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("link", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
    )
    op.create_index("digest_item_by_chain", "digest_item", ["chain"])
