"""Rewrites a tool's JSON Schema in the part of the language that providers accept.

The result allows whatever the original does, and says in words what it can no longer enforce.
Arguments are still validated against the original.
"""

import json
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from typing import Any

from signoff.agents.arguments.parameters import JsonObject, Parameters
from signoff.agents.schemas.subschemas import Schema, Subschemas, by_name, under

_LABELS = ("title", "description", "default")
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_SIZES = ("minLength", "maxLength", "minItems", "maxItems")
_KEPT = (*_LABELS, "enum", "format", *_BOUNDS, *_SIZES)
# Each provider compiles patterns in a dialect of its own, and refuses the request if it can't.
_TOLD = (
    *("pattern", "multipleOf", "uniqueItems", "contains", "minProperties", "maxProperties"),
    *("propertyNames", "patternProperties", "dependentRequired", "dependentSchemas"),
    *("dependencies", "not", "if", "then", "else", "contentEncoding", "contentMediaType"),
    *("examples", "deprecated"),
)
_CONDITIONAL = ("then", "else", "dependentSchemas", "dependencies")
_TYPES = {
    "boolean": bool,
    "integer": int,
    "number": float,
    "string": str,
    "array": list,
    "object": dict,
    "null": type(None),
}
_TYPE_IMPLIED_BY = {
    "object": ("properties", "required", "additionalProperties", "patternProperties"),
    "array": ("items", "prefixItems", "minItems", "maxItems"),
    "string": ("pattern", "minLength", "maxLength"),
    "number": _BOUNDS,
}
_SCALARS = [{"type": "string"}, {"type": "number"}, {"type": "boolean"}]
_LARGEST_SIZE = 1000  # llama.cpp writes a grammar rule for each repetition, and gives up.
_LONGEST_NOTE = 500
_MOST_ADDED_PARTS = 500  # Writing references out in place can multiply a schema.
_DEPTHS = (24, 12, 8, 6, 4, 3, 2)


class _TooLarge(Exception):
    pass


@lru_cache(maxsize=4096)
def schema_for_model(parameters: Parameters, plain: bool) -> JsonObject:
    """The schema to send, which callers share. `plain` keeps to Gemini's subset of OpenAPI."""
    index = Subschemas(parameters.public_schema)
    most_parts = 2 * len(index.parts) + _MOST_ADDED_PARTS
    for depth in _DEPTHS:
        with suppress(_TooLarge):
            return _Rewriter(index, plain, depth, most_parts).arguments()
    return _Rewriter(index, plain, 1, float("inf")).arguments()


class _Rewriter:
    def __init__(self, index: Subschemas, plain: bool, depth: int, most_parts: float) -> None:
        self._index, self._plain, self._depth, self._parts_left = index, plain, depth, most_parts

    def arguments(self) -> JsonObject:
        """The top level, which must be an object with properties and no alternatives."""
        whole, sources = self._merge(self._index.root)
        whole = {key: it for key, it in whole.items() if key not in ("enum", "default")}
        return self._typed("object", whole, (sources,), is_top=True)

    def _merge(self, part: Any) -> tuple[JsonObject, frozenset[int]]:
        """A part as one with its references and `allOf`, and the ids of what it refers to."""
        self._parts_left -= 1
        if self._parts_left < 0:
            raise _TooLarge
        parts = self._index.applying([part]) if isinstance(part, dict) else []
        whole: JsonObject = {}
        properties = defaultdict(list)
        required: list[str] = []
        for each in parts:
            whole = {**each, **whole}
            for name, schema in by_name(each, "properties").items():
                properties[name].append(schema)
            if isinstance(each.get("required"), list):
                required += each["required"]
        for keyword in ("allOf", "extends", "$ref", "$dynamicRef", "$recursiveRef", "required"):
            whole.pop(keyword, None)
        if "properties" in whole:
            whole["properties"] = {
                name: {"allOf": all_of}
                for name, all_of in properties.items()
                if not any(each is False or each == {"not": {}} for each in all_of)
            }
        if required:
            whole["required"] = list(dict.fromkeys(required))
        if "const" in whole:
            whole["enum"] = [whole.pop("const")]
        referred = [target for each in parts for target in self._index.targets(each)]
        if part is self._index.root:
            referred.append(part)
        return whole, frozenset(map(id, referred))

    def _value(self, part: Any, outer: tuple[frozenset[int], ...]) -> JsonObject:
        whole, sources = self._merge(part)
        types, options = _types_of(whole), _options_of(whole)
        # Sharing a base with an enclosing part is not enough: it must refer to nothing new.
        recurs = bool(sources) and any(sources <= each for each in outer)
        if recurs or (len(outer) >= self._depth and (options or {"object", "array"} & {*types})):
            shape = "It nests, in the same shape." if recurs else "Its details are left out."
            cut = {"type": types, "description": f"{whole.get('description', '')} {shape}".strip()}
            return self._value_of(cut, types, outer)
        outer = (*outer, sources)
        if not options or whole.get("properties"):
            return self._value_of(whole, types, outer)
        shared = {k: it for k, it in whole.items() if k not in (*_LABELS, "anyOf", "oneOf")}
        either = [self._value({"allOf": [each, shared]}, outer) for each in options]
        return _any_of(either) | _labels(whole)

    def _value_of(
        self, whole: JsonObject, types: list[str], outer: tuple[frozenset[int], ...]
    ) -> JsonObject:
        if len(types) == 1:
            return self._typed(types[0], whole, outer)
        if not types:
            return self._anything() | self._keywords(whole, [])
        bare = {key: it for key, it in whole.items() if key not in _LABELS}
        either = []
        for kind in types:
            own = {key: it for key, it in bare.items() if _applies(key, kind)}
            if "enum" in own:
                own["enum"] = [it for it in own["enum"] if _is_a(it, kind)]
            if own.get("enum") != []:
                either.append(self._typed(kind, own, outer) if kind != "null" else {"type": kind})
        return _any_of(either) | _labels(whole)

    def _anything(self) -> JsonObject:
        if not self._plain:
            return {}
        one = [*_SCALARS, {"type": "object"}]
        return {"anyOf": [*one, {"type": "array", "items": {"anyOf": one}}, {"type": "null"}]}

    def _typed(
        self, kind: str, whole: JsonObject, outer: tuple[frozenset[int], ...], is_top: bool = False
    ) -> JsonObject:
        notes: list[str] = []
        inside: JsonObject = {}
        if kind == "object":
            inside = self._object(whole, outer, notes, is_top)
        elif kind == "array":
            inside = {"items": self._items(whole, outer, notes)}
        return {"type": kind, **self._keywords(whole, notes), **inside}

    def _keywords(self, whole: JsonObject, notes: list[str]) -> JsonObject:
        kept = {key: whole[key] for key in _KEPT if key in whole and self._takes(key, whole[key])}
        told = {key: whole[key] for key in (*_KEPT, *_TOLD) if key in whole and key not in kept}
        if pattern := told.pop("pattern", None):
            notes.append(f"Must match the regular expression {pattern}")
        if told:
            notes.append(f"In JSON Schema, also: {json.dumps(told, ensure_ascii=False)}")
        if notes:
            short = (
                it if len(it) <= _LONGEST_NOTE else f"{it[:_LONGEST_NOTE]}… (cut)" for it in notes
            )
            kept["description"] = "\n".join(filter(None, [kept.get("description"), *short]))
        return kept

    def _takes(self, keyword: str, value: Any) -> bool:
        if keyword in _SIZES:
            return isinstance(value, int) and value <= _LARGEST_SIZE
        if keyword in _BOUNDS:  # Draft 4 has `exclusiveMinimum: true`.
            is_number = type(value) in (int, float) and abs(value) < 2**53
            return is_number and not (self._plain and keyword.startswith("exclusive"))
        if keyword == "enum":
            is_text = all(isinstance(each, str) and each for each in value)
            return bool(value) and (is_text or not self._plain)
        return keyword != "format" or value == "date-time" or not self._plain

    def _items(
        self, whole: JsonObject, outer: tuple[frozenset[int], ...], notes: list[str]
    ) -> JsonObject:
        leading, rest = whole.get("prefixItems"), whole.get("items")
        if isinstance(rest, list):
            leading, rest = rest, whole.get("additionalItems")
        if not leading:
            return self._value(rest, outer)
        each = [self._value(part, outer) for part in leading]
        names = (it.get("title") or it.get("type") or "a value" for it in each)
        notes.append(f"Its first items are, in order: {', '.join(names)}.")
        return _any_of([*each, self._value(rest, outer)] if rest else each)

    def _object(
        self, whole: JsonObject, outer: tuple[frozenset[int], ...], notes: list[str], is_top: bool
    ) -> JsonObject:
        own, required = by_name(whole, "properties"), list(whole.get("required", ()))
        options = [self._merge(each)[0] for each in _options_of(whole)]
        if options:
            needs = [each.get("required", []) for each in options]
            required += [name for name in needs[0] if all(name in each for each in needs)]
            notes.append(f"Give one of these sets: {'; '.join(map(self._summary, options))}.")
        declared = defaultdict(list)
        for branch in self._branches(whole):
            for name, part in by_name(branch, "properties").items():
                declared[name].append(part)
        properties = {}
        for name in dict.fromkeys([*own, *declared, *required]):
            # A schema at the top often only lists the names that its alternatives describe.
            stated = self._value(own[name], outer) if name in own else self._anything()
            if stated == self._anything() and name in declared:
                stated = _any_of([self._value(each, outer) for each in declared[name]])
            properties[name] = stated
        inside: JsonObject = {"properties": properties}
        if required:
            inside["required"] = list(dict.fromkeys(required))
        # Servers that decode by a grammar take a missing `additionalProperties` for false.
        is_open = not (properties or is_top) or None
        others = (
            True if whole.get("patternProperties") else whole.get("additionalProperties", is_open)
        )
        if isinstance(others, dict):
            others = self._value(others, outer) or True
        if not self._plain:
            return inside if others is None else {**inside, "additionalProperties": others}
        if isinstance(others, dict):
            notes.append(f"Any other key holds: {json.dumps(others, ensure_ascii=False)}")
        return inside if properties or is_top else {}

    def _branches(self, whole: JsonObject) -> list[JsonObject]:
        """The parts that apply to an object in some cases, however deeply they are nested."""
        keywords = ("allOf", "anyOf", "oneOf", *_CONDITIONAL)
        found = self._index.applying(under(whole, keywords), keywords)
        return [self._merge({"properties": by_name(each, "properties")})[0] for each in found]

    def _summary(self, option: JsonObject) -> str:
        """An alternative's arguments, such as `kind="card", number, note (optional)`."""
        properties, required, words = by_name(option, "properties"), option.get("required", ()), []
        for name in dict.fromkeys([*properties, *required]):
            values = self._merge(properties.get(name))[0].get("enum", ())
            fixed = f"={json.dumps(values[0], ensure_ascii=False)}" if len(values) == 1 else ""
            words.append(f"{name}{fixed}" if name in required else f"{name}{fixed} (optional)")
        return ", ".join(words) or "any others"


def _options_of(whole: Schema) -> list[Any]:
    options = whole.get("anyOf") or whole.get("oneOf") or ()
    return [each for each in options if each is not False]


def _types_of(whole: Schema) -> list[str]:
    stated = whole.get("type")
    listed = stated if isinstance(stated, list) else [stated]
    if types := [each for each in listed if isinstance(each, str) and each in _TYPES]:
        return [*types, "null"] if whole.get("nullable") is True and "null" not in types else types
    if values := whole.get("enum"):
        return [kind for kind, cls in _TYPES.items() if any(type(it) is cls for it in values)]
    return [kind for kind, keys in _TYPE_IMPLIED_BY.items() if any(key in whole for key in keys)]


def _is_a(value: Any, kind: str) -> bool:
    return type(value) is _TYPES[kind] or (kind == "number" and type(value) is int)


def _applies(keyword: str, kind: str) -> bool:
    owner = next((each for each, keys in _TYPE_IMPLIED_BY.items() if keyword in keys), kind)
    return owner == kind or (owner, kind) == ("number", "integer")


def _labels(whole: Schema) -> JsonObject:
    return {key: whole[key] for key in _LABELS if key in whole}


def _any_of(options: list[JsonObject]) -> JsonObject:
    flat = (it for each in options for it in (each["anyOf"] if [*each] == ["anyOf"] else [each]))
    distinct = list({json.dumps(each): each for each in flat}.values())
    if len(distinct) == 1:
        return distinct[0]
    return {"anyOf": distinct} if distinct and all(distinct) else {}
