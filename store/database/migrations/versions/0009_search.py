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
