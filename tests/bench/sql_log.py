"""What `web` and `worker` asked of PostgreSQL, by its own log."""

import re
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

PREFIX = "%a|%p %v|"  # The application, and a name for the transaction.
_ENTRY = re.compile(
    r"^(?:web|worker)\|([^|]*)\|LOG:  (?:statement|execute [^:]*): (.*(?:\n\t.*)*)", re.MULTILINE
)
_VALUES = re.compile(r"'(?:[^']|'')*'|\$\d+|\b\d+\b")
_CONTROL = re.compile(r"(BEGIN|COMMIT|ROLLBACK|SAVEPOINT|RELEASE|SET|SHOW)\b", re.IGNORECASE)


class Transaction(NamedTuple):
    """A statement that is sent outside any transaction is one of its own."""

    executed: tuple[str, ...]  # Without their values.
    control: int

    @property
    def statements(self):
        """One that is run for several rows in a row counts once, as it is one call to a driver."""
        return sum(1 for _ in groupby(self.executed))


def transactions(log):
    sent = defaultdict(list)
    for name, text in _ENTRY.findall(log):
        sent[name] += filter(None, map(str.strip, _VALUES.sub("?", text).split(";")))
    executed = (tuple(it for it in each if not _CONTROL.match(it)) for each in sent.values())
    pairs = zip(executed, sent.values(), strict=True)
    return [Transaction(work, len(whole) - len(work)) for work, whole in pairs]


class Reader:
    def __init__(self, file):
        self._file, self._position = file, file.stat().st_size

    def take(self):
        """The transactions since it was last asked."""
        with self._file.open("rb") as log:
            log.seek(self._position)
            new = log.read()
        self._position += len(new)
        return transactions(new.decode(errors="replace"))
