"""Finds the simple commands in a line of shell, in one pass, and runs or expands nothing.

It is written by hand because tree-sitter's grammar loses commands without reporting an error,
such as those in a heredoc's backticks, or on the line after a pipeline of three.
"""

import re
from contextlib import suppress

DEEPEST = 24

_BLANKS = re.compile(r"(?:[ \t\r]+|\\\n)*(?:#[^\n]*)?")
_REDIRECTION = re.compile(r"(?:\d{1,4}|\{\w{1,64}\})?(<<<|<<-?|<>|[<>]&|>[>|]|[<>](?!\())|(&>>?)")
_OPERATOR = re.compile(r";;&?|;&|&&|\|[|&]?|[;&()\n]")
_NO_PARAMETERS = re.compile(r"[ \t]*\)")
_PLAIN = re.compile(r"""[^ \t\r\n;&|()<>'"\\$`]+""")
_PLAIN_INSIDE = re.compile(r"""[^'"\\$`(){}\[\]]+""")
_BACKTICKS = re.compile(r"((?:[^`\\]|\\.)*+)`", re.DOTALL)
_C_STRING = re.compile(r"((?:[^'\\]|\\.)*+)'", re.DOTALL)
_KEYWORDS = {"if", "then", "elif", "else", "fi", "while", "until", "do", "done", "!", "{", "}"}
_KEYWORDS |= {"coproc", "time"}
_OPENERS = {")": "(", "]": "["}


class SimpleCommand:
    def __init__(self) -> None:
        self.words: list[str] = []  # Without their quotes. Expansions stay as they were written.
        self.written: list[str] = []  # The same words, with their quotes.
        self.writes: list[str] = []  # Its redirections into files, such as "> out.txt".
        self.input: str | None = None  # A heredoc or a here-string.


class Script:
    """The commands at every depth. If `is_whole` is false, some of the text wasn't understood."""

    def __init__(self, text: str, depth: int = 0) -> None:
        self.commands: list[SimpleCommand] = []
        self.pipelines: list[list[SimpleCommand]] = []
        self.is_whole = False
        with suppress(_Unreadable):
            _Reader(text, self, depth).commands()
            self.is_whole = True


class _Unreadable(Exception):
    pass


class _Reader:
    def __init__(self, text: str, script: Script, depth: int) -> None:
        self._text, self._at, self._script, self._depth = text, 0, script, depth
        self._heredocs: list[tuple[SimpleCommand, str, bool, bool]] = []

    def commands(self, is_nested: bool = False) -> None:
        """Reads to the end of the text or, if nested, past the parenthesis that closes it."""
        self._descend()
        command, pipeline = SimpleCommand(), list[SimpleCommand]()
        while token := self._token(command, is_nested):
            if token == "(" and command.words and self._take(_NO_PARAMETERS):
                command = SimpleCommand()  # It was a function's name.
                continue
            if token == "\n" and not (command.words or command.writes):
                continue  # A pipeline goes on after "|" and a newline.
            self._finish(command, pipeline, is_piped=token in ("|", "|&"))
            command = SimpleCommand()
            if token == ")":
                break
            if token == "(":
                self._parenthesis()
            elif token.startswith((";;", ";&")):
                self._case_pattern(is_nested)
        self._finish(command, pipeline, is_piped=False)
        if is_nested != (token == ")"):
            raise _Unreadable
        self._depth -= 1

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > DEEPEST:
            raise _Unreadable

    def _finish(
        self, command: SimpleCommand, pipeline: list[SimpleCommand], is_piped: bool
    ) -> None:
        if command.words or command.writes:
            self._script.commands.append(command)
            pipeline.append(command)
        if not is_piped:
            if len(pipeline) > 1:
                self._script.pipelines.append(pipeline.copy())
            pipeline.clear()

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _skip(self, text: str) -> bool:
        if is_next := self._text.startswith(text, self._at):
            self._at += len(text)
        return is_next

    def _token(self, command: SimpleCommand, is_nested: bool) -> str:
        """Adds words and redirections to a command, and returns the operator after it, or ""."""
        while self._take(_BLANKS) and self._at < len(self._text):
            if found := self._take(_REDIRECTION):
                self._redirection(command, found[1] or found[2])
            elif operator := self._operator(is_nested):
                return operator
            else:
                word, written = self._word()
                if command.words or not self._keyword(written, is_nested):
                    command.words.append(word)
                    command.written.append(written)
        return ""

    def _operator(self, is_nested: bool) -> str:
        if not (found := self._take(_OPERATOR)):
            return ""
        if found[0] == "\n":
            self._heredoc_bodies(is_nested)
        return found[0]

    def _keyword(self, word: str, is_nested: bool) -> bool:
        """If a command's first word is the shell's own, reads what follows it and is no command."""
        if word == "case":
            self._words_until(("in",), is_nested)
            self._case_pattern(is_nested)
        elif word in ("for", "select"):
            self._take(_BLANKS)
            if not self._text.startswith("((", self._at):
                self._word()
                if self._words_until(("in", "do", ";"), is_nested) == "in":
                    self._words_until((";", "\n"), is_nested)
        elif word == "[[":
            self._words_until(("]]",), is_nested)
        elif word == "function":
            self._take(_BLANKS)
            self._word()
        elif word == "time":  # With options, it is read as the program of that name.
            self._take(_BLANKS)
            return not self._text.startswith("-", self._at)
        return word in _KEYWORDS or word in ("case", "for", "select", "[[", "function")

    def _words_until(self, ends: tuple[str, ...], is_nested: bool) -> str:
        while self._take(_BLANKS) and self._at < len(self._text):
            if self._take(_REDIRECTION):
                continue
            if (token := self._operator(is_nested) or self._word()[1]) in ends:
                return token
        raise _Unreadable

    def _case_pattern(self, is_nested: bool) -> None:
        self._words_until((")", "esac"), is_nested)

    def _parenthesis(self) -> None:
        """Reads what follows "(": arithmetic if there is another, or else commands."""
        if not self._skip("("):
            self.commands(is_nested=True)
            return
        self._inside(")")
        if not self._skip(")"):
            raise _Unreadable

    def _redirection(self, command: SimpleCommand, operator: str) -> None:
        self._take(_BLANKS)
        target, written = self._word()
        if operator == "<<<":
            command.input = target
        elif operator.startswith("<<"):
            self._heredocs.append((command, target, operator == "<<-", written == target))
        elif ">" in operator and target != "/dev/null":
            is_descriptor = operator == ">&" and (target.isdigit() or target == "-")
            if not is_descriptor:
                command.writes.append(f"{'>>' if '>>' in operator else '>'} {target}")

    def _heredoc_bodies(self, is_nested: bool) -> None:
        text, waiting, self._heredocs = self._text, self._heredocs, []
        for command, delimiter, strips_tabs, expands in waiting:
            start = self._at
            while True:
                if (end := self._at) >= len(text):
                    raise _Unreadable
                self._at = text.find("\n", end) + 1 or len(text)
                line = text[end : self._at].lstrip("\t" if strips_tabs else "")
                if line.removesuffix("\n") == delimiter:
                    break
                if is_nested and line.startswith(f"{delimiter})"):  # Bash only warns of this.
                    self._at -= len(line) - len(delimiter)
                    break
            command.input = text[start:end]
            if expands:
                command.input = _Reader(command.input, self._script, self._depth)._inside("")

    def _word(self) -> tuple[str, str]:
        """Returns the next word without its quotes, and as it was written."""
        text, start, parts = self._text, self._at, []
        while self._at < len(text):
            at = self._at
            if plain := self._take(_PLAIN):
                parts.append(plain[0])
            elif self._skip("<(") or self._skip(">("):
                self.commands(is_nested=True)
                parts.append(text[at : self._at])
            elif text[at] in "'\"\\$`":
                parts.append(self._special(is_quoted=False))
            else:
                break
        if self._at == start:
            raise _Unreadable
        return "".join(parts), text[start : self._at]

    def _inside(self, closer: str) -> str:
        """Reads past the end of a string or an expansion. For "", it reads a heredoc's body."""
        self._descend()
        text, parts, unclosed = self._text, [], 0
        is_quoted = closer in ('"', "")
        while self._at < len(text):
            char = text[self._at]
            if plain := self._take(_PLAIN_INSIDE):
                parts.append(plain[0])
            elif char in "\\$`" or (char in "'\"" and not is_quoted):
                parts.append(self._special(is_quoted))
            else:
                self._at += 1
                unclosed += (char == _OPENERS.get(closer)) - (char == closer)
                if unclosed < 0:
                    break
                parts.append(char)
        if closer and unclosed >= 0:
            raise _Unreadable
        self._depth -= 1
        return "".join(parts)

    def _special(self, is_quoted: bool) -> str:
        """Reads one escape, string or expansion, and returns what it adds to its word."""
        text, start = self._text, self._at
        if self._skip("\\"):
            self._at += len(char := text[self._at : self._at + 1])
            if is_quoted and char not in '$`"\\\n':
                return f"\\{char}"
            return "" if char == "\n" else char
        if self._skip("'"):
            self._at = text.find("'", self._at) + 1
            if not self._at:
                raise _Unreadable
            return text[start + 1 : self._at - 1]
        if not is_quoted and (self._skip('"') or self._skip('$"')):
            return self._inside('"')
        if not is_quoted and self._skip("$'"):
            return _unescaped(self._closed(_C_STRING))
        if self._skip("`"):
            escaped = r'\\([$`\\"])' if is_quoted else r"\\([$`\\])"
            inner = re.sub(escaped, r"\1", self._closed(_BACKTICKS))
            _Reader(inner, self._script, self._depth).commands()
        elif self._skip("$("):
            # A heredoc that began before it has its body after the line that this ends on.
            outer, self._heredocs = self._heredocs, []
            self._parenthesis()
            outer += self._heredocs
            self._heredocs = outer
        elif self._skip("${"):
            self._inside("}")
        elif self._skip("$["):
            self._inside("]")
        elif not self._skip("$$"):
            self._at += 1
        return text[start : self._at]

    def _closed(self, pattern: re.Pattern[str]) -> str:
        if not (found := self._take(pattern)):
            raise _Unreadable
        return found[1]


def _unescaped(text: str) -> str:
    """The value of $'…'."""

    def character(escape: re.Match[str]) -> str:
        if escape[1] or escape[2]:
            return chr(int(escape[1], 16) if escape[1] else int(escape[2], 8))
        return {"n": "\n", "t": "\t", "r": "\r"}.get(escape[3], escape[3])

    return re.sub(r"\\(?:x([0-9a-fA-F]{1,2})|([0-7]{1,3})|(.))", character, text)
