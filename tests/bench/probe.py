"""The benchmarks' own connection to a database. Its SQL suits either release's tables."""

import psycopg

from tests.bench import workload


class Probe:
    BACKLOGS = {"tallies": "thread WHERE untallied <> ''"}  # The rows that await background work.

    def __init__(self, url):
        self.sql = psycopg.connect(url, autocommit=True)

    def close(self):
        self.sql.close()

    def count(self, status):
        return self.one("SELECT count(*) FROM thread WHERE status = %s", status)

    def status(self, thread_id):
        return self.one("SELECT status FROM thread WHERE id = %s", thread_id)

    def length(self, thread_id):
        return self.one("SELECT length FROM thread WHERE id = %s", thread_id)

    def open_wait(self, thread_id):
        """What the card's button would carry."""
        query = "SELECT thread_id, id, revision FROM wait WHERE thread_id = %s AND NOT processed"
        wait = self.sql.execute(query, [thread_id]).fetchone()
        workload.require(wait, f"{thread_id} isn't waiting for approval.")
        return wait

    def owed(self):
        """Messages that Slack has yet to be sent."""
        return self.one("SELECT count(*) FROM outbox WHERE due_at IS NOT NULL")

    def backlogs(self):
        """The names of those that aren't empty."""
        query = "SELECT EXISTS (SELECT FROM {})"
        return {name for name, rows in self.BACKLOGS.items() if self.one(query.format(rows))}

    def message_ids(self, thread_id):
        query = "SELECT array_agg(posted_id) FROM outbox WHERE thread_id = %s AND posted_id > ''"
        return self.one(query, thread_id)

    def decisions(self):
        """When each thread's decision was committed, by PostgreSQL's own record."""
        at = "extract(epoch FROM pg_xact_commit_timestamp(xmin))::float"
        query = f"SELECT thread_id, {at} FROM entry WHERE kind = 'decided'"
        return dict(self.sql.execute(query).fetchall())

    def connections(self, application):
        query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        return self.one(f"{query} AND application_name = %s", application)

    def one(self, query, *values):
        return self.sql.execute(query, values or None).fetchone()[0]
