"""What a form would make of the file, and where on the form each problem belongs."""

import re
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field

from signoff.agents.definitions.tools import check_name
from signoff.agents.errors import DefinitionError, SignoffError
from signoff.bot.config.agents_file.mistakes import Key, Mistake
from signoff.bot.config.agents_file.tables import as_list
from signoff.bot.config.editing.document import Document
from signoff.bot.config.editing.references import at, names_at, put, redirect
from signoff.bot.config.editing.rewriting import Data
from signoff.bot.console.builder.fields import Line, Typed

NOUNS = {"agents": "agent", "mcp": "MCP server", "policies": "policy"}
NAME, WHOLE = "name", ""  # Where a problem goes, besides a field.


@dataclass(frozen=True)
class Subject:
    """What a form is about. A new one has no name yet."""

    section: str
    name: str | None
    gate: int = 0

    def key(self, data: Data, name: str | None = None) -> Key:
        key = (self.section, name or self.name or "")
        return (*key, self.gate) if self.gate or isinstance(at(data, key), list) else key

    def gates(self, data: Data) -> int:
        return len(as_list(at(data, (self.section, self.name or ""))))


@dataclass
class Draft:
    subject: Subject
    fields: Sequence[Line]
    name: str
    values: dict[str, Typed] = field(default_factory=dict)  # To show, by the fields' names.
    problems: dict[str, str] = field(default_factory=dict)
    data: Data = field(default_factory=dict)

    def fill(self, now: Document, base: Document, typed: Mapping[str, Typed]) -> None:
        """Takes what differs from `base`, which the form showed, onto the file as it is now."""
        self.data, subject = deepcopy(now.data), self.subject
        if at(now.data, subject.key(now.data)) is None:
            base = now  # It is new, or gone meanwhile, so all that was typed counts.
        table, changed = self._table(), []
        for each in self.fields:
            was = each.stored(base.data, subject.key(base.data))
            if each.name in typed and each.is_changed(typed[each.name], was):
                changed.append(each)
                self.values[each.name] = typed[each.name]
            else:
                self.values[each.name] = each.show(each.stored(now.data, subject.key(now.data)))
        for each in changed if table else ():
            try:
                each.store(self.data, table, each.read(typed[each.name]))
            except ValueError as error:
                self.problems[each.name] = str(error)

    def _table(self) -> Key:
        """Renames or adds the subject's table, and returns its key, or () for a bad name."""
        section, old, name = self.subject.section, self.subject.name, self.name
        if name != old and (problem := self._name_problem()):
            self.problems[NAME] = problem
            return ()
        if not isinstance(tables := self.data.setdefault(section, {}), dict):
            self.problems[WHOLE] = f"In the file, {section} is not a table. Use a text editor."
            return ()
        if old and old in tables and name != old:
            tables[name] = tables.pop(old)
            redirect(self.data, section, old, name)
        if self.subject.gate >= len(gates := as_list(tables.setdefault(name, {}))):
            tables[name] = [*gates, {}]
        if not isinstance(at(self.data, key := self.subject.key(self.data, name)), dict):
            self.problems[WHOLE] = f"In the file, {name} is not a table. Use a text editor."
            return ()
        return key

    def _name_problem(self) -> str | None:
        noun = NOUNS[self.subject.section]
        if not self.name:
            return "Give it a name."
        if self.name in names_at(self.data, self.subject.section):
            return f"Another {noun} has this name. Choose another."
        try:
            check_name(self.name, f"the {noun}")
        except DefinitionError as error:
            return str(error)
        return None

    def document(self, now: Document) -> Document:
        old = self.subject.name
        renamed = ((self.subject.section, old), self.name) if old and old != self.name else None
        return now.changed(self.data, renamed)

    def blame(self, error: SignoffError) -> None:
        """Puts the loader's error beside the field that it is about, or else above the form."""
        table, place, text = self.subject.key(self.data, self.name), None, str(error)
        if isinstance(error, Mistake) and error.key[: len(table)] == table:
            place = self._field_at(error.key[len(table) :], error.problem)
            text = error.problem[:1].upper() + error.problem[1:]
            if re.match(r"[a-z]+[_.]|(cwd|env|url|args|command|headers) ", error.problem):
                text = error.problem  # It starts with a key.
        self.problems[place or WHOLE] = text if place else str(error)

    def _field_at(self, key: Key, problem: str) -> str | None:
        for each in self.fields:
            if key[: len(each.key)] == each.key:
                return each.name
        # An error about a whole table names the key that it means first.
        inside = {str(it.key[-1]): it.name for it in self.fields if it.key[:-1] == key}
        words = re.findall(r"\w+", problem.partition(". ")[0])
        return next((inside[word] for word in words if word in inside), None)


def without(data: Data, subject: Subject, is_one_gate: bool, heir: str | None) -> Data:
    """The file's keys with the subject gone. What a policy gated goes to `heir`, or the default."""
    data, section, name = deepcopy(data), subject.section, subject.name or ""
    if is_one_gate:
        del data[section][name][subject.gate]
        return data
    model = at(data, (section, name, "model"))
    put(data, (section, name), None)
    redirect(data, section, name, (heir or True) if section == "policies" else None)
    # The loader refuses a model that no agent uses.
    used = [at(data, ("agents", each, "model")) for each in names_at(data, "agents")]
    if model in names_at(data, "models") and model not in used:
        put(data, ("models", model), None)
    return data
