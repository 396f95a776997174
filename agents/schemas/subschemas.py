"""The parts of a JSON Schema of any draft, and where each of its references leads."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from signoff.agents.schemas.time_limit import check_time

Schema = Mapping[str, Any]

# Keywords whose subschemas apply to the same value: always, or for some values.
ALWAYS = ("allOf", "extends")
IN_PLACE = (
    *ALWAYS,
    *("anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"),
    *("type", "disallow"),  # Draft 3 allows schemas among types.
)
# Keywords whose subschemas apply to something inside the value.
INSIDE = (
    *("properties", "patternProperties", "additionalProperties", "unevaluatedProperties"),
    *("prefixItems", "items", "additionalItems", "unevaluatedItems", "contains"),
    *("propertyNames", "contentSchema"),
)
DEFINITIONS = ("$defs", "definitions")
REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
BY_NAME = ("properties", "patternProperties", "dependentSchemas", "dependencies", *DEFINITIONS)
KEYWORDS = frozenset((*IN_PLACE, *INSIDE, *DEFINITIONS))


class BrokenReference(LookupError):
    """A reference leads nowhere. The message is the keyword and its value."""

    def __init__(self, part: Any, keyword: str) -> None:
        super().__init__(f"{keyword} {part[keyword][:100]!r}")
        self.part, self.keyword = part, keyword


def under(part: Schema, keywords: Iterable[str]) -> Iterator[Schema]:
    """The subschemas that these keywords hold directly, apart from `true` and `false`."""
    for keyword in keywords:
        held = part.get(keyword)
        if keyword in BY_NAME and isinstance(held, dict):
            held = list(held.values())
        for each in held if isinstance(held, list) else [held]:
            if isinstance(each, dict):
                yield each


def by_name(part: Schema, keyword: str) -> Schema:
    """The object that a keyword such as `properties` holds, or an empty one."""
    return held if isinstance(held := part.get(keyword), dict) else {}


def item_schema(part: Schema, index: int) -> Any:
    """The subschema for one item of an array, or None if `part` says nothing of that item."""
    leading, rest = part.get("prefixItems"), part.get("items")
    if isinstance(rest, list):  # A tuple, as drafts before 2020-12 write it.
        leading, rest = rest, part.get("additionalItems")
    return leading[index] if isinstance(leading, list) and index < len(leading) else rest


class Subschemas:
    """An index of a schema's parts by `id()`, so the schema must not change afterwards."""

    def __init__(self, root: Schema) -> None:
        # Slow to import, and a command that only reads threads never needs it.
        from referencing import Registry
        from referencing.exceptions import Unresolvable
        from referencing.jsonschema import DRAFT202012, specification_with

        self.root = root
        self.parts: dict[int, Schema] = {}
        self._targets: dict[int, list[Schema]] = defaultdict(list)
        self._dynamic: dict[str, list[Schema]] = defaultdict(list)  # By anchor.
        draft = specification_with(str(root.get("$schema")), default=DRAFT202012)
        resource = draft.create_resource(root)
        registry: Registry[Any] = Registry().with_resource(base := resource.id() or "", resource)
        # Otherwise each anchor crawls it again. The library can't crawl some valid old schemas.
        with suppress(TypeError, AttributeError):
            registry = registry.crawl()
        self.registry = registry
        pending = [(root, registry.resolver(base))]
        while pending:
            check_time()
            part, resolver = pending.pop()
            if id(part) in self.parts:
                continue
            self.parts[id(part)] = part
            if isinstance(anchor := part.get("$dynamicAnchor"), str):
                self._dynamic[anchor].append(part)
            if part.get("$recursiveAnchor") is True:
                self._dynamic[""].append(part)
            for child in under(part, filter(KEYWORDS.__contains__, part)):
                pending.append((child, resolver.in_subresource(draft.create_resource(child))))
            for keyword, address in _references(part):
                try:
                    found = resolver.lookup(address)
                except (Unresolvable, TypeError, AttributeError, ValueError):
                    raise BrokenReference(part, keyword) from None
                if isinstance(found.contents, dict):
                    self._targets[id(part)].append(found.contents)
                    pending.append((found.contents, found.resolver))

    def targets(self, part: Schema) -> list[Schema]:
        """Every part that its references can lead to. A dynamic one may have several."""
        found = list(self._targets.get(id(part), ()))
        for keyword, address in _references(part):
            anchor = address.partition("#")[2]
            if anchor or keyword == "$recursiveRef":
                found += self._dynamic.get(anchor, ())
        return found

    def applying(self, parts: Iterable[Schema], keywords: Iterable[str] = ALWAYS) -> list[Schema]:
        """These parts and all that references and `keywords` lead to, nearest first, once each."""
        found = list({id(part): part for part in parts}.values())
        seen = set(map(id, found))
        for part in found:  # It grows as it is walked.
            check_time()
            for other in (*self.targets(part), *under(part, keywords)):
                if id(other) not in seen:
                    seen.add(id(other))
                    found.append(other)
        return found


def _references(part: Schema) -> Iterator[tuple[str, str]]:
    return ((key, part[key]) for key in REFERENCES if isinstance(part.get(key), str))
