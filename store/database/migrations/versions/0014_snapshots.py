"""Snapshots of long threads."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"

# Older releases erase threads too, and know nothing of snapshots.
_ON_ERASING = (
    "CREATE TRIGGER erase_snapshot AFTER INSERT ON entry FOR EACH ROW WHEN (NEW.kind = 'erased')"
)
# It names the schema, since a restore of data runs with no search path.
_FUNCTION = """
CREATE OR REPLACE FUNCTION erase_snapshot() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    EXECUTE 'DELETE FROM ' || quote_ident(TG_TABLE_SCHEMA) || '.snapshot WHERE thread_id = $1'
    USING NEW.thread_id;
    RETURN NULL;
END $$
"""


def upgrade() -> None:
    op.create_table(
        "snapshot",
        sa.Column("thread_id", sa.Text(), sa.ForeignKey("thread.id"), primary_key=True),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("data", sa.Text(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
    )
    if op.get_bind().dialect.name == "sqlite":
        op.execute(f"{_ON_ERASING} BEGIN DELETE FROM snapshot WHERE thread_id = NEW.thread_id; END")
        return
    op.execute(_FUNCTION)
    op.execute(f"{_ON_ERASING} EXECUTE FUNCTION erase_snapshot()")
