"""What SQLAlchemy works out at each run of a statement, worked out once for PostgreSQL."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from psycopg.abc import Transformer
from psycopg.adapt import PyFormat
from psycopg.pq.abc import PGresult
from sqlalchemy import CursorResult, Dialect, Insert, TupleType
from sqlalchemy.engine import IteratorResult

from signoff.store.database.pipeline import Request

Processor = Callable[[Any], Any]


@dataclass(frozen=True)
class _Given:
    """Stands for the value that the caller gives under a key."""

    key: str


class Unsuited(Exception):
    """The statement's SQL or its own values may differ from one run to the next."""


class Rows(IteratorResult[Any]):
    rowcount: int


def _expanded(compiled: Any, keys: Sequence[str]) -> tuple[str, dict[str, Any], dict[str, Any]]:
    """The SQL with its lists written out, and the value and the type of each of its binds."""
    if compiled.literal_execute_params or compiled.update_prefetch or compiled.escaped_bind_names:
        raise Unsuited
    given, types = {key: _Given(key) for key in keys}, {}
    for bind, name in compiled.bind_names.items():
        is_given_list = bind.expanding and (name in given or bind.key in given)
        if is_given_list or bind.callable or isinstance(bind.type, TupleType):
            raise Unsuited
        types[name] = bind.type
    text, values = compiled.string, compiled.construct_params(given)
    if compiled.post_compile_params:
        expanded = compiled.construct_expanded_state(given)
        text, values = expanded.statement, dict(expanded.parameters)
        for name, items in expanded.parameter_expansion.items():
            types |= dict.fromkeys(items, types[name])
    for column in compiled.insert_prefetch:
        if not (column.default.is_scalar and column.key in values):
            raise Unsuited
        values[column.key] = column.default.arg
    return text, values, types


class Precompiled:
    """A statement, for the keys that it is given. It doesn't keep the statement alive."""

    def __init__(self, statement: Any, keys: Sequence[str], dialect: Dialect) -> None:
        if statement.get_execution_options().keys() - {"preserve_rowcount"}:
            raise Unsuited
        if isinstance(statement, Insert):
            statement = statement.inline()  # It needn't return the key that the server made.
        compiled = statement.compile(dialect=dialect, column_keys=list(keys))
        self.text, values, types = _expanded(compiled, keys)
        # A statement may have binds that its SQL doesn't use.
        self.names = [name for name in values if f"%({name})s" in self.text]
        places = {name: f"${number}" for number, name in enumerate(self.names, start=1)}
        self._sql = (self.text % places).encode()
        self._formats = [PyFormat.AUTO] * len(self.names)
        self._constants: list[Any] = []
        self._given: list[tuple[int, str, Processor | None]] = []
        for place, name in enumerate(self.names):
            value, process = values[name], types[name].dialect_impl(dialect).bind_processor(dialect)
            if isinstance(value, _Given):
                self._given.append((place, value.key, process))
            elif process:
                value = process(value)
            self._constants.append(value)
        self._types = [column.type.dialect_impl(dialect) for column in statement.exported_columns]
        self.returns_rows = bool(statement.is_select or compiled.effective_returning)
        self.is_quick = False  # Whether it was, when it last ran.

    def learn_columns(self, result: CursorResult[Any]) -> Rows:
        """From a result of SQLAlchemy's own, which this uses up. Returns the same rows."""
        codes = [column[1] for column in result.cursor.description]
        if len(codes) != len(self._types):
            raise Unsuited
        self._processors = [
            (place, process)
            for place, (kind, code) in enumerate(zip(self._types, codes, strict=True))
            if (process := kind.result_processor(result.dialect, code))
        ]
        frozen = result.freeze()
        self._metadata = frozen.metadata
        return self._rows(frozen.data)

    def bind(self, given: Mapping[str, Any]) -> list[Any]:
        values = self._constants.copy()
        for place, key, process in self._given:
            values[place] = process(given[key]) if process else given[key]
        return values

    def request(self, values: list[Any], transformer: Transformer) -> Request:
        dumped = transformer.dump_sequence(values, self._formats)
        return Request(self._sql, dumped, transformer.types or (), transformer.formats)

    def read(self, result: PGresult, transformer: Transformer) -> Rows:
        if not (count := result.ntuples):
            return self._rows([])
        transformer.set_pgresult(result)
        rows: list[list[Any]] = transformer.load_rows(0, count, list)
        transformer.set_pgresult(None)  # It may hold a file.
        for place, process in self._processors:
            for row in rows:
                row[place] = process(row[place])
        return self._rows(rows)

    def _rows(self, rows: Sequence[Any]) -> Rows:
        result = Rows(self._metadata, iter(rows))
        result.rowcount = len(rows)
        return result
