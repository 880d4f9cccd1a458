"""A catalog folder: `index.json`, and compressed parts named after their content, so that equal ones are stored once.

docs/nvpw-catalogs.md describes the format.
"""

import hashlib
import json
import lzma
from pathlib import Path
from typing import Any

FORMAT = 2
INDEX = "index.json"
PART_SUFFIX = ".json.xz"

Document = dict[str, Any]


class CatalogError(ValueError):
    """A catalog folder cannot be read."""


def read(path: Path) -> Document:
    try:
        content = path.read_bytes()
        document = json.loads(lzma.decompress(content) if path.name.endswith(PART_SUFFIX) else content)
    except FileNotFoundError:
        raise CatalogError(f"{path} is missing; `fakeperf capture` makes a catalog folder") from None
    except (OSError, ValueError, lzma.LZMAError) as error:
        raise CatalogError(f"{path} is not a readable catalog file: {error}") from error
    if not isinstance(document, dict) or "format" not in document:
        raise CatalogError(f"{path} is not a catalog file: it has no format version")
    if document["format"] not in range(1, FORMAT + 1):
        raise CatalogError(f"{path} has catalog format {document['format']!r}; this fakeperf reads up to {FORMAT}")
    return document


def write_part(folder: Path, kind: str, part: Document) -> str:
    """Store `part` unless an equal one is there, and return the name of its file."""
    content = json.dumps({"format": FORMAT, **part}, separators=(",", ":")).encode()
    path = folder / f"{kind}-{hashlib.sha256(content).hexdigest()[:12]}{PART_SUFFIX}"
    if not path.exists():
        _write_whole(path, lzma.compress(content))
    return path.name


def write_index(folder: Path, chips: Document, listed: list[str]) -> None:
    """`listed` is the library's own list of chips, which has an order and may repeat a name."""
    lines = ",\n".join(f"{json.dumps(name)}: {json.dumps(entry)}" for name, entry in chips.items())
    head = f'"format": {FORMAT}, "listed": {json.dumps(listed)}'
    _write_whole(folder / INDEX, f'{{{head}, "chips": {{\n{lines}\n}}}}\n'.encode())


def _write_whole(path: Path, content: bytes) -> None:
    """A capture takes minutes, and an interrupted one must leave a folder that loads."""
    partial = path.with_name(path.name + ".partial")
    partial.write_bytes(content)
    partial.replace(path)
