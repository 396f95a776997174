"""What grants, delegates, rotas and lists by owner need. Older processes are not affected."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_TIME = sa.DateTime(timezone=True)


def _thread_id() -> sa.Column[str]:
    return sa.Column("thread_id", sa.Text(), sa.ForeignKey("thread.id"), primary_key=True)


def _index_where(name: str, table: str, column: str, condition: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, [column], postgresql_where=where, sqlite_where=where)


def upgrade() -> None:
    op.create_table(
        "standing_grant",
        _thread_id(),
        sa.Column("id", sa.Text(), primary_key=True, unique=True),
        sa.Column("giver", sa.Text(), nullable=False),
        sa.Column("requester", sa.Text(), nullable=False),
        sa.Column("tool", sa.Text(), nullable=False),
        sa.Column("given_at", _TIME, nullable=False),
        sa.Column("until", _TIME, nullable=False),
        sa.Column("most_uses", sa.Integer(), nullable=True),
        sa.Column("uses", sa.Integer(), nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
    )
    op.create_index("grant_by_requester", "standing_grant", ["requester", "tool"])
    op.create_table(
        "absence",
        sa.Column("person", sa.Text(), primary_key=True),
        sa.Column("delegate", sa.Text(), nullable=False),
        sa.Column("until", _TIME, nullable=False),
    )
    op.add_column("wait", sa.Column("rota_checked_at", _TIME, nullable=True))
    _index_where(
        "wait_rota", "wait", "rota_checked_at", "rota_checked_at IS NOT NULL AND NOT processed"
    )
    op.create_table(
        "handoff",
        _thread_id(),
        sa.Column("number", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("agent", sa.Text(), nullable=False),
    )
    op.create_index("handoff_by_agent", "handoff", ["agent"])
    _index_where("entry_handoffs", "entry", "thread_id", "kind = 'handed_off'")
