"""The text format's tokens, and the parts of its grammar that need no schema."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from tfmsgs._runtime.formats.reading import check_depth
from tfmsgs._runtime.formats.text.scalars import expected

# Possessive throughout, so that a long string or a long run of comments takes no memory.
_TOKEN = re.compile(
    r"""
    \s*+ (?: \# [^\r\n\0]*+ \s*+ )*+
    ( [A-Za-z_] \w*+
    | " [^"\\\n]*+ (?: \\. [^"\\\n]*+ )*+ "
    | ' [^'\\\n]*+ (?: \\. [^'\\\n]*+ )*+ '
    | [0-9.] [\w.]*+ (?: (?<=[eE]) [+-] [\w.]*+ )?
    | .
    | \Z
    )
    """,
    re.VERBOSE | re.ASCII,
)
_CLOSERS = {"{": "}", "<": ">"}
_QUOTES = ("'", '"')
_WORD = re.compile(r"-?[\w.]", re.ASCII)


class Tokens:
    """A cursor in a text. `token` is empty at the end."""

    def __init__(self, text: str) -> None:
        self.matches = _TOKEN.finditer(text)
        self.match = next(self.matches)
        self.token: str = self.match[1]

    @property
    def offset(self) -> int:
        return self.match.start(1)

    def advance(self) -> None:
        self.match = match = next(self.matches, self.match)
        self.token = match[1]

    def accept(self, token: str) -> bool:
        if self.token != token:
            return False
        self.advance()
        return True

    def expect(self, token: str) -> None:
        if not self.accept(token):
            raise expected(repr(token), self.token)

    def open_message(self, depth: int) -> str:
        """Pass an opening bracket, and return the one that closes it."""
        closer = _CLOSERS.get(self.token)
        if closer is None:
            raise expected("'{'", self.token)
        check_depth(depth)
        self.advance()
        return closer

    def end_field(self) -> None:
        if self.token in (",", ";"):
            self.advance()

    def name(self, closer: str) -> str:
        """Pass a field's name or number, or a type URL or extension in its square brackets."""
        parts = [self.token]
        if self.token != "[" and not _WORD.match(self.token):
            raise expected(f"a field name or {closer!r}" if closer else "a field name", self.token)
        while parts[0] == "[" and self.token != "]":
            self.advance()
            if self.token in ("", "[", *_CLOSERS, *_QUOTES):
                raise expected("']'", self.token)
            parts.append(self.token)
        self.advance()
        return "".join(parts)

    def word(self) -> str:
        """Pass one token, and a minus sign before it."""
        sign = "-" if self.token == "-" and self.accept("-") else ""
        word = sign + self.token
        self.advance()
        return word

    def strings(self) -> list[str]:
        """Pass the quoted strings that together make one value."""
        literals = []
        while len(token := self.token) > 1 and token[0] in _QUOTES:
            literals.append(token)
            self.advance()
        if not literals:
            raise expected("a string in quotes", self.token)
        return literals

    def items(self) -> Iterable[None]:
        """Stop before each value of a list in square brackets, or before a lone value."""
        return self._list_items() if self.token == "[" else (None,)

    def _list_items(self) -> Iterator[None]:
        self.advance()
        if not self.accept("]"):
            yield
            while self.accept(","):
                yield
            self.expect("]")

    def skip_value(self, depth: int) -> None:
        """Pass all that follows the name of a field."""
        has_colon = self.accept(":")
        for _ in self.items():
            if self.token in _CLOSERS:
                closer = self.open_message(depth + 1)
                while not self.accept(closer):
                    self.name(closer)
                    self.skip_value(depth + 1)
                    self.end_field()
            elif not has_colon:
                raise expected("':'", self.token)
            elif self.token.startswith(_QUOTES):
                self.strings()
            else:
                self.accept("-")
                if not _WORD.match(self.token):
                    raise expected("a value", self.token)
                self.advance()
