"""Finds the JSON to store for values that pydantic validated: JSON that validates to them again.

What a type writes is often not what it reads, as with an alias or an excluded field. So several
forms are tried, from the most usual to the input as it was written, and each is validated to see
whether it gives the same values.
"""

import json
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import AliasPath, Secret, SecretBytes, SecretStr, ValidationError
from pydantic_core import PydanticUndefined

from signoff.agents.arguments.equality import (
    Internal,
    differences,
    has_lazy,
    is_flat,
    materialize,
    walk,
)
from signoff.agents.arguments.parameters import (
    Arguments,
    JsonObject,
    NotFinite,
    Parameters,
    exact_json,
    problems_of,
)
from signoff.agents.errors import InvalidArguments, NoAnswer
from signoff.agents.schemas.secret_places import leaves
from signoff.agents.user_code.calls import with_timeout


@dataclass(frozen=True)
class RoundTrip:
    name: str  # Of the tool or the model.
    validate: Callable[[str], Any]  # From JSON text to a dict or a model.
    dump: Callable[[Any], dict[str, Any]]  # As the types write themselves.
    dump_input: Callable[..., dict[str, Any]]  # As they are read. It takes `model_dump`'s options.
    aliases: Mapping[str, list[AliasPath]] = field(default_factory=dict)  # By key of `dump_input`.
    needs_deadline: bool = True  # `validate` may call users' functions, which could hang.

    def arguments(self, text: str, secrets_in: Callable[[Any], tuple[str, ...]]) -> Arguments:
        """Validated arguments. If no JSON reproduces them, they can be run but not approved."""
        find = partial(self._arguments, text, secrets_in)
        if not self.needs_deadline:
            return find()
        try:
            return with_timeout(find, f"The validation of {self.name}")
        except NoAnswer as error:
            raise InvalidArguments({"": str(error)}) from None

    def _arguments(self, text: str, secrets_in: Callable[[Any], tuple[str, ...]]) -> Arguments:
        with _validating():
            validated = self.validate(text)
            if is_lazy := has_lazy(validated):
                validated = materialize(validated)
        usual, is_whole = _json_of(self.dump, validated)
        revalidate = None
        if is_whole and not is_lazy and self._reproduces(usual, validated, set()):
            stored = usual
        elif (found := self._search(json.loads(text), validated, usual)) is not None:
            stored, revalidate = found, partial(self._values, _text(found))
        else:
            stored = usual if is_whole else json.loads(text) | usual
            revalidate = partial(self._values, text) if is_lazy else None
        values = revalidate() if revalidate and is_lazy else dict(validated)
        secrets = tuple(dict.fromkeys([*secrets_in(stored), *_secrets_by_type(validated)]))
        return Arguments(values, stored, secrets, revalidate=revalidate)

    def secrets_by_type(self, stored: JsonObject) -> set[str]:
        try:
            return set(_secrets_by_type(self._read(stored)))
        except Exception:  # They are no longer valid, so only their schema can say.
            return set()

    def _values(self, text: str) -> dict[str, Any]:
        with _validating():
            return dict(self.validate(text))

    def _search(self, written: JsonObject, validated: Any, usual: JsonObject) -> JsonObject | None:
        volatile = set()
        with suppress(Exception):  # Internals that differ each time say nothing about a form.
            volatile = {each for each in differences(validated, self._read(written)) if each}

        def as_written(values: Any, **options: Any) -> Any:
            return self._as_written(self.dump_input(values, **options), written)

        # The last two are for defaults that are not valid input, as in `name: str = None`.
        dumps = [
            _json_of(dump, validated, **options)[0]
            for options in ({}, {"exclude_none": True}, {"exclude_defaults": True})
            for dump in (self.dump_input, as_written)
        ]
        full, full_as_written = dumps[:2]
        forms = [usual, *dumps, written]
        stored = next((form for form in forms if self._reproduces(form, validated, volatile)), None)
        if stored is None:
            return None
        # Each argument gets its own best form, so that editing one never rewrites another.
        for name in {**full_as_written, **stored}:
            for form in (each for each in forms if name in each):
                if name in stored and _text(stored[name]) == _text(form[name]):
                    break
                trial = stored | {name: form[name]}
                if self._reproduces(trial, validated, volatile):
                    stored = trial
                    break
                if form is full and self._drifts(trial, name):
                    return None
        return stored

    def _as_written(self, dumped: Any, written: Any) -> Any:
        """The dump, with each value that the input gave spelt as it was there."""
        if isinstance(dumped, dict) and isinstance(written, dict):
            if not all(isinstance(key, str) for key in dumped) and len(dumped) == len(written):
                dumped = dict(zip(written, dumped.values(), strict=True))
            return {key: self._at_key(key, item, written) for key, item in dumped.items()}
        are_lists = isinstance(dumped, list | tuple | deque) and isinstance(written, list)
        if are_lists and len(dumped) == len(written):
            return list(map(self._as_written, dumped, written))
        return written

    def _at_key(self, key: str, dumped: Any, written: JsonObject) -> Any:
        for path in (AliasPath(key), *self.aliases.get(key, ())):
            if (given := path.search_dict_for_path(written)) is not PydanticUndefined:
                return self._as_written(dumped, given)
        return dumped

    def _read(self, form: JsonObject) -> Any:
        return materialize(self.validate(_text(form)))

    def _reproduces(self, form: JsonObject, validated: Any, volatile: set[Internal]) -> bool:
        try:
            return differences(validated, self._read(form)) <= volatile
        except Exception:  # Whatever a validator makes of it, this form is no good.
            return False

    def _drifts(self, form: JsonObject, name: str) -> bool:
        """Whether a validator changes its own output. No card could then show the true value."""
        try:
            again = exact_json(name, self.dump_input(self._read(form))[name])
        except Exception:
            return False
        return _contradicts(form[name], again)


class RoundTripParameters(Parameters):
    """Parameters that pydantic validates."""

    _round_trip: RoundTrip

    def _validate(self, text: str) -> Arguments:
        return self._round_trip.arguments(text, self.secrets_in)

    def _unplaced_secrets(self, stored: JsonObject) -> set[str]:
        if not self.has_secrets:
            return set()
        return self._round_trip.secrets_by_type(stored) - set(self.secrets_in(stored))


@contextmanager
def _validating() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise InvalidArguments(problems_of(error)) from None
    except Exception as error:  # A validator's own bug must not wedge the thread.
        raise InvalidArguments({"": f"Validation raised {type(error).__name__}"}) from None


def _text(data: Any) -> str:
    return json.dumps(data, ensure_ascii=False)


def _json_of(dump: Callable[..., Any], values: Any, **options: Any) -> tuple[JsonObject, bool]:
    """The arguments that can be written as JSON, and whether that is all of them."""
    try:
        dumped = dump(values, **options)
    except NotFinite:
        raise
    except Exception:  # A serializer's own bug.
        return {}, False
    data = {}
    for name, value in dumped.items():
        try:
            data[name] = exact_json(name, value)
        except NotFinite:
            raise
        except (InvalidArguments, ValueError, TypeError):
            continue
    return data, len(data) == len(dumped)


def _contradicts(first: Any, second: Any) -> bool:
    if isinstance(first, dict) and isinstance(second, dict):
        return any(_contradicts(first[key], second[key]) for key in first if key in second)
    if isinstance(first, list) and isinstance(second, list):
        return len(first) != len(second) or any(map(_contradicts, first, second))
    return type(first) is type(second) and bool(first != second)


def _secrets_by_type(validated: Any) -> Iterator[str]:
    """The values of `Secret` types, which finds those that the schema doesn't show."""
    for each in () if is_flat(validated) else walk(validated):
        if isinstance(each, SecretStr | SecretBytes | Secret):
            with suppress(InvalidArguments):
                yield from leaves(exact_json("", each))
