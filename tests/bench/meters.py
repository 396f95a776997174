"""What other processes have used. It reads Linux's /proc."""

import math
import os
import time
from contextlib import suppress
from pathlib import Path

import psycopg
from psycopg import sql


def cpu(pid):
    """Seconds, over all threads. /proc counts in ticks of 10 ms, and this clock doesn't."""
    return time.clock_gettime(~pid << 3 | 2)  # What clock_getcpuclockid(3) returns.


def family_cpu(pid):
    """A process and its children, those that have ended included."""
    while True:
        reaped, total = _reaped(pid), cpu(pid)
        for file in Path("/proc").glob("[0-9]*/stat"):
            with suppress(OSError, IndexError):  # It has just ended.
                if int(_stat(file)[1]) == pid:
                    total += cpu(int(file.parent.name))
        if _reaped(pid) == reaped:  # Or one was counted twice, or not at all.
            return total + reaped


def _stat(file):
    return file.read_text().rpartition(")")[2].split()


def _reaped(pid):
    return sum(map(int, _stat(Path(f"/proc/{pid}/stat"))[13:15])) / os.sysconf("SC_CLK_TCK")


def field(file, name):
    lines = (line.partition(":") for line in Path(file).read_text().splitlines())
    return next((value.strip() for key, _, value in lines if key.strip() == name), "")


def threads(pid):
    return int(field(f"/proc/{pid}/status", "Threads"))


def descriptors(pid):
    return sum(1 for _ in Path(f"/proc/{pid}/fd").iterdir())


def resident_mb(pid):
    return int(field(f"/proc/{pid}/status", "VmRSS").split()[0]) * 1024 / 1e6


def stored_bytes(database_url):
    """Every value of every table, after PostgreSQL's compression. No indexes or page overhead."""
    columns = """
        SELECT table_schema, table_name, column_name
        FROM information_schema.tables JOIN information_schema.columns
            USING (table_schema, table_name)
        WHERE table_type = 'BASE TABLE' AND table_schema !~ '^(pg_|information_schema)'
    """
    size = sql.SQL("SELECT coalesce(sum(pg_column_size({})), 0) FROM {}")
    with psycopg.connect(database_url) as connection:
        queries = [
            size.format(sql.Identifier(column), sql.Identifier(*table))
            for *table, column in connection.execute(columns)
        ]
        return sum(connection.execute(query).fetchone()[0] for query in queries)


def percentile(values, percent):
    """By nearest rank."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]
