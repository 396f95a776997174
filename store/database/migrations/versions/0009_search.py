"""The search index. Workers fill it, also with what older processes write."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("thread", sa.Column("indexed", sa.Integer(), nullable=False, server_default="0"))
    behind = sa.text('"indexed" <> length')
    op.create_index(
        "thread_unindexed", "thread", ["updated_at"], postgresql_where=behind, sqlite_where=behind
    )
    op.create_table(
        "search_term",
        sa.Column("digest", sa.BigInteger(), primary_key=True),
        sa.Column("created_at", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("thread_id", sa.Text(), primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("search_term_of_thread", "search_term", ["thread_id"])
    op.create_table(
        "search_thread",
        sa.Column("thread_id", sa.Text(), primary_key=True),
        sa.Column("key_id", sa.Text(), nullable=False),
        sa.Column("indexed_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("unread_by", sa.Text()),
    )
    op.create_index("search_thread_by_key", "search_thread", ["key_id"])
    unread = sa.text("unread_by IS NOT NULL")
    op.create_index(
        "search_thread_unread",
        "search_thread",
        ["indexed_at"],
        postgresql_where=unread,
        sqlite_where=unread,
    )
