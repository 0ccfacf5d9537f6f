"""Tell a program's code from its comments as clingo does, before clingo is given any of it."""

import re

from neurosym.core.asp import MAX_INTEGER
from neurosym.core.errors import InputError

STRING = r'"(?:[^"\\\n]|\\.)*"'
_IN_CODE = re.compile(
    rf"{STRING}|(?P<open>%\*)|(?P<line>(?:%|#!)[^\n]*)"
    r"|(?<![\w'])(?P<number>0x[0-9a-fA-F]{8,}|0o[0-7]{11,}|0b[01]{32,}|[1-9][0-9]{9,})"
)
_IN_BLOCK = re.compile(r"(?P<open>%\*)|(?P<close>\*%)|%[^\n]*")
"""Block comments nest, and a lone % inside one hides the rest of its line."""


def code_of(text: str, name: object) -> str:
    """The text with spaces for its comments. A number that clingo would wrap round is an error."""

    def refusal(at: int, cause: str) -> InputError:
        line = text.count("\n", 0, at) + 1
        return InputError(f"{name}:{line}: {cause}")

    if "\0" in text:
        raise refusal(text.index("\0"), "syntax error at a NUL character, where clingo would stop.")
    parts, done, at = [], 0, 0
    while token := _IN_CODE.search(text, at):
        start, at = token.span()
        if (digits := token["number"]) and (len(digits) > 99 or int(digits, 0) > MAX_INTEGER):
            raise refusal(start, f"{digits[:40]} is too large for clingo's 32-bit integers.")
        depth = int(token.lastgroup == "open")
        while depth:
            if not (inner := _IN_BLOCK.search(text, at)):
                raise refusal(start, "this block comment is never closed by *%.")
            at, depth = inner.end(), depth + bool(inner["open"]) - bool(inner["close"])
        if token.lastgroup in ("open", "line"):
            parts += [text[done:start], re.sub(r"[^\n]", " ", text[start:at])]
            done = at
    return "".join([*parts, text[done:]])
