"""Lists in sentences."""

from collections.abc import Sequence


def listed(items: Sequence[str], most: int = 12) -> str:
    """'a', 'a and b', 'a, b and c'."""
    shown = list(items) if len(items) <= most else [*items[: most - 1], f"{len(items) - most + 1} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), *shown[-1:])))
