"""Private PostgreSQL, PgBouncer and Redis servers on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

import psycopg
import redis


def eventually(condition, seconds=30, what="the condition"):
    """The condition's first true value. The limit only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}"
        time.sleep(0.03)
    return value


def free_port():
    """Left in TIME_WAIT, so a server can ask for it, but another test's port 0 can't get it."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        with socket.create_connection(listener.getsockname()):
            listener.accept()[0].close()
        return listener.getsockname()[1]


def postgres_bin():
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    return next((Path(each).resolve().parent for each in found if each), None)


def pgbouncer_bin():
    return shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")


def _private_folder(prefix):
    """A folder, and the user who owns it. Neither PostgreSQL nor PgBouncer will be root."""
    folder, user = Path(tempfile.mkdtemp(prefix=prefix)), "nobody" if os.geteuid() == 0 else None
    if user:
        shutil.chown(folder, user)
    return folder, user


def sql(url, statement):
    """The rows of one statement, run on a connection of its own."""
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else []


class Postgres:
    def __init__(self, durable=False, standby_of=None):
        self.port = free_port()
        self._folder, self._user = _private_folder("signoff-pg-")
        self._data = self._folder / "data"
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' -c fsync={'on' if durable else 'off'}"
        if standby_of:
            self.follow(standby_of)
        else:
            options = ("-U", "postgres", "-A", "trust", "-E", "UTF8", "-N")
            self.run("initdb", "-D", self._data, *options)

    def run(self, program, *arguments, **options):
        command = [postgres_bin() / program, *map(str, arguments)]
        return subprocess.run(
            command, check=True, capture_output=True, user=self._user, cwd=self._folder, **options
        )

    def start(self):
        log = self._folder / "log"
        self.run("pg_ctl", "-D", self._data, "-l", log, "-o", self._options, "-w", "start")
        return self

    def stop(self, mode="immediate"):
        self.run("pg_ctl", "-D", self._data, "-m", mode, "-w", "stop")

    def remove(self):
        if (self._data / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self._folder)

    def url(self, name):
        return f"postgres://postgres@127.0.0.1:{self.port}/{name}"

    def create_database(self):
        name = f"test_{token_hex(6)}"
        self.sql(f"CREATE DATABASE {name}")
        return self.url(name)

    def sql(self, statement):
        return sql(self.url("postgres"), statement)

    def follow(self, primary):
        """While stopped, throw the data away and become a standby of the primary."""
        shutil.rmtree(self._data, ignore_errors=True)
        source = primary.url("postgres")
        self.run("pg_basebackup", "-d", source, "-D", self._data, "-R", "-N", "-c", "fast")

    def make_synchronous(self):
        """From now on a commit waits for a standby to have it."""
        self.sql("ALTER SYSTEM SET synchronous_standby_names = '*'")
        self.sql("SELECT pg_reload_conf()")

    def wait_for_standby(self):
        """Until a standby has all that was committed so far."""
        ((position,),) = self.sql("SELECT pg_current_wal_flush_lsn()")
        caught_up = f"SELECT 1 FROM pg_stat_replication WHERE flush_lsn >= '{position}'"
        eventually(lambda: self.sql(caught_up), 60, "the standby")

    def promote(self):
        self.run("pg_ctl", "-D", self._data, "-w", "promote")

    def set_read_only(self, url, read_only):
        """For the database's new sessions. Like a failover, its start ends the old ones."""
        name = url.rpartition("/")[2]
        self.sql(f"ALTER DATABASE {name} SET default_transaction_read_only = {read_only}")
        if read_only:
            self.end_sessions(url)

    def end_sessions(self, url):
        sessions = f"pg_stat_activity WHERE datname = '{url.rpartition('/')[2]}'"
        self.sql(f"SELECT pg_terminate_backend(pid, 5000) FROM {sessions}")

    @contextmanager
    def frozen(self):
        """Its kernel still accepts connections and acknowledges what they send."""
        postmaster = int((self._data / "postmaster.pid").read_text().split()[0])
        os.kill(postmaster, signal.SIGSTOP)
        children = subprocess.run(["pgrep", "-P", str(postmaster)], capture_output=True).stdout
        pids = [*map(int, children.split()), postmaster]
        try:
            _send(pids, signal.SIGSTOP)
            yield
        finally:
            _send(pids, signal.SIGCONT)


def _send(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


class PgBouncer:
    """In transaction mode, with every database of one server."""

    def __init__(self, postgres, pool_size=20):
        self.port = free_port()
        self._pool_size = pool_size
        self._folder, self._user = _private_folder("signoff-pgbouncer-")
        self._process = None
        (self._folder / "users").write_text('"postgres" ""\n')
        self.point_at(postgres)

    def point_at(self, postgres):
        (self._folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = trust\nauth_file = users\nlogfile = log\n"
            f"pool_mode = transaction\ndefault_pool_size = {self._pool_size}\n"
            "server_login_retry = 1\n"  # By default it leaves a server that failed alone for 15 s.
        )
        if self._process:
            self._process.send_signal(signal.SIGHUP)

    def start(self):
        command = [pgbouncer_bin(), "--quiet", "pgbouncer.ini"]
        self._process = subprocess.Popen(command, user=self._user, cwd=self._folder)
        eventually(self._listens, what="PgBouncer")
        return self

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def stop(self, how=signal.SIGKILL):
        self._process.send_signal(how)
        self._process.wait()

    def remove(self):
        if self._process:
            self.stop()
        shutil.rmtree(self._folder)

    def url(self, direct_url):
        """The same database, through the pooler."""
        return f"postgres://postgres@127.0.0.1:{self.port}/{direct_url.rpartition('/')[2]}"


class RedisServer:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, retry=None)
        self.process = None

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(self._answers, what="Redis")
        return self

    def _answers(self):
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False

    def stop(self):
        self.process.kill()
        self.process.wait()
