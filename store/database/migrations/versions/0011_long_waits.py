"""The gates of waits that have been open for long."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.create_table(
        "long_wait",
        sa.Column("thread_id", sa.Text(), sa.ForeignKey("thread.id"), primary_key=True),
        sa.Column("wait_id", sa.Text(), primary_key=True),
        sa.Column("gate", sa.Text(), nullable=False),
        sa.Column("card", sa.Text(), nullable=False),
    )
