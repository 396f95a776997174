"""Which edits go first, and which roots need none. Older processes leave both alone."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column(
        "outbox", sa.Column("is_urgent", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("outbox", sa.Column("steady_at", sa.Integer()))
