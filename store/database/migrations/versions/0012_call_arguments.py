"""The index of calls' arguments. Workers fill it, also with what older processes write."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("call", sa.Column("indexed_by", sa.Text(), nullable=False, server_default=""))
    for name, columns, condition in (
        ("call_by_key", ["tool", "indexed_by"], "arguments <> ''"),
        ("call_out_of_step", ["thread_id", "id"], "(arguments = '') = (indexed_by <> '')"),
    ):
        where = sa.text(condition)
        op.create_index(name, "call", columns, postgresql_where=where, sqlite_where=where)
    op.create_table(
        "call_argument",
        sa.Column("thread_id", sa.Text(), primary_key=True),
        sa.Column("call_id", sa.Text(), primary_key=True),
        sa.Column("digest", sa.BigInteger(), primary_key=True),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("call_argument_by_digest", "call_argument", ["digest", "at"])
