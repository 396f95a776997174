"""What long inboxes and a current App Home need. Older processes write rows with no summary."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("inbox", sa.Column("summary", sa.Text(), nullable=False, server_default=""))
    where = sa.text("summary = ''")
    op.create_index(
        "inbox_unsummarized", "inbox", ["thread_id"], postgresql_where=where, sqlite_where=where
    )
    op.create_table(
        "home_viewer",
        sa.Column("person", sa.Text(), primary_key=True),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("seen_at", _TIME, nullable=False),
        sa.Column("checked_at", _TIME, nullable=False),
    )
