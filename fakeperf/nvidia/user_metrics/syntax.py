"""Parses the part of Lua that metric configurations emit. With a few tokens respelled it is Python's syntax too.

The tree is only ever walked, and nothing in it is run.
"""

import ast
import re
import warnings

METHOD, LOCAL = "method·", "local·"
"""Prefixes for `x:Name` and `local name`. No Lua name has such a character."""

_TOKEN = re.compile(
    r"""(?P<text>"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')
    |(?P<comment>--\[\[.*?\]\]|--[^\n]*)
    |(?P<indent>^[ \t]+)
    |(?P<local>\blocal[ \t]+)
    |(?P<colon>:[ \t]*)
    |(?P<foreign>[^\w\s.,;=+*/(){}-]|[^\0-\x7f])""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)


class ScriptError(Exception):
    """A script that the real library would refuse too."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


class OutsideSubset(ScriptError):
    """Lua that fakeperf does not read."""


def parse(script: str) -> list[ast.stmt]:
    script = script.removeprefix("\ufeff").replace("\r\n", "\n")

    def respell(token: re.Match[str]) -> str:
        if token.lastgroup == "foreign":
            raise OutsideSubset(script.count("\n", 0, token.start()) + 1, f"the character {token[0]!r}")
        spellings = {"text": token[0], "comment": "\n" * token[0].count("\n"), "local": LOCAL, "colon": f".{METHOD}"}
        return spellings.get(token.lastgroup or "", "")

    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(_TOKEN.sub(respell, script)).body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise OutsideSubset(getattr(error, "lineno", None) or 1, "this is no assignment or call") from None


def dotted_name(node: ast.expr) -> str | None:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id, *reversed(parts)]) if isinstance(node, ast.Name) else None
