"""Users' labels and names, made safe for each place where they are shown. Templates escape HTML."""

import re
import textwrap
from collections.abc import Iterable

from trackeval.words import printable as plain


def drawn(text: str, width: int = 66, lines: int = 2) -> str:
    """Text for a figure, wrapped. A very long name loses its middle."""
    text = plain(text)
    if len(text) > width * lines:
        keep = width * lines // 2 - 1
        text = f"{text[:keep]}…{text[-keep:]}"
    return "\n".join(textwrap.wrap(text, width))


def file_name(text: str, taken: Iterable[str] = ()) -> str:
    """A stem that any file system and `\\includegraphics` accept, and that is not among `taken`."""
    stem = re.sub(r"[^a-z0-9]+", "-", text.lower())[:60].strip("-") or "figure"
    used, name, count = set(taken), stem, 1
    while name in used:
        count += 1
        name = f"{stem}-{count}"
    return name


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def sentence(text: str) -> str:
    """With a full stop. The first letter is left alone, as it may belong to a name."""
    text = text.strip()
    return text if text.endswith((".", "?", "!")) or not text else f"{text}."


def capital(text: str) -> str:
    """β stays as it is."""
    return text[:1].upper() + text[1:] if text[:1].isascii() else text
