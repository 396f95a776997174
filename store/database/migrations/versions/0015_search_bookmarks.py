"""Where the indexing of a long thread can go on from."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("search_thread", sa.Column("bookmark", sa.Text()))
