"""Lists in sentences, and users' text made safe."""

from collections.abc import Sequence


def listed(items: Sequence[object], most: int = 12, last: str = " and ", widest: int | None = None) -> str:
    """'a', 'a and b', 'a, b and c'. Past `most` items it counts the rest, and each is cut to `widest` letters."""
    shown = [str(item)[:widest] for item in items[:most]]
    if len(items) > most:
        return f"{', '.join(shown)} and {len(items) - most:,} more"
    return last.join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))


def comma_list(given: str | Sequence[str] | None) -> list[str]:
    """A list of names, or one text with commas between them."""
    names = given.split(",") if isinstance(given, str) else () if given is None else given
    return list(filter(None, map(str.strip, names)))


def printable(text: str) -> str:
    """One line, with no control characters for a terminal or a viewer to act on, or to spoil XML."""
    return "".join(char if char.isprintable() else " " for char in text)


def path_safe(name: str) -> str:
    """A scenario's name is its author's text, so it is not trusted as a path."""
    return "".join(letter if letter.isalnum() or letter in "-_" else "_" for letter in name)
