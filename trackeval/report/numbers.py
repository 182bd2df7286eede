"""Numbers as a reader should see them: no more digits than the interval supports."""

import math
from collections.abc import Sequence

MISSING = "–"


def decimals(spread: float) -> int:
    """Places after the point that give a spread two digits if it starts with 1 or 2, else one."""
    leading, exponent = f"{spread:.1e}".split("e")
    return -int(exponent) + (float(leading) < 3)


def number(value: float, digits: int = 3) -> str:
    """A number that has no interval, to `digits` significant digits. Whole numbers stay whole."""
    if math.isnan(value):
        return MISSING
    if math.isinf(value):
        return "∞" if value > 0 else "−∞"
    if value == round(value) and abs(value) < 1e7:
        return fixed(value, 0)
    exponent = int(f"{value:.{digits - 1}e}".split("e")[1])
    if -5 < exponent < 7:
        return fixed(value, max(digits - 1 - exponent, 0))
    return f"{fixed(value / 10.0**exponent, digits - 1)}e{fixed(exponent, 0)}"


def fixed(value: float, places: int) -> str:
    return f"{round(value, places):z,.{max(places, 0)}f}".replace("-", "−")


def _resolves(value: float, spread: float) -> bool:
    """False where there is no spread, or it is only rounding."""
    return math.isfinite(value) and math.isfinite(spread) and spread > max(1e-10 * abs(value), 1e-300)


def with_spread(value: float, spread: float, places: int | None = None) -> tuple[str, str]:
    """The value and its spread, rounded to the same place. The spread is empty where there is none."""
    if not _resolves(value, spread):
        return number(value), ""
    places = decimals(spread) if places is None else places
    largest = max(abs(value), spread)
    if 1e-4 <= largest < 1e7:
        return fixed(value, places), fixed(spread, places)
    exponent = math.floor(math.log10(largest))
    value_text, spread_text = (fixed(x / 10.0**exponent, places + exponent) for x in (value, spread))
    return f"{value_text}e{fixed(exponent, 0)}", f"{spread_text}e{fixed(exponent, 0)}"


def column(pairs: Sequence[tuple[float, float]]) -> list[tuple[str, str]]:
    """`with_spread` for a table's column. A spread of one digit gets a second, if that lines it up with the rest."""
    finest = max((decimals(spread) for value, spread in pairs if _resolves(value, spread)), default=0)
    return [with_spread(v, spread, finest if 3 <= spread * 10.0**finest < 99.5 else None) for v, spread in pairs]


def plus_minus(value: float, spread: float) -> str:
    return " ± ".join(filter(None, with_spread(value, spread)))


def duration(seconds: float) -> str:
    unit, size = next(((u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)) if seconds >= s), ("ns", 1e-9))
    return f"{number(float(f'{seconds / size:.2g}'), 2)} {unit}"


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else number(p, 2)
