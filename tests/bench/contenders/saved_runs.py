"""Storage for the peers that bring none: a row for each run, and three commits a cycle."""

from uuid import uuid4

import psycopg


class SavedRuns:
    def __init__(self, database_url):
        self._execute = psycopg.connect(database_url, autocommit=True).execute
        self._execute("CREATE TABLE run (id text PRIMARY KEY, status text, state text)")

    def save(self, state):
        self._execute("INSERT INTO run VALUES (%s, 'waiting', %s)", [key := str(uuid4()), state])
        return key

    def take(self, key):
        once = "UPDATE run SET status = 'taken' WHERE id = %s AND status = 'waiting'"
        return self._execute(f"{once} RETURNING state", [key]).fetchone()[0]

    def close(self, key, answer):
        self._execute("UPDATE run SET status = 'done', state = %s WHERE id = %s", [answer, key])
        return answer
