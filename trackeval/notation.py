"""LaTeX for text, numbers, names and matrices. Models, filters and measures describe themselves with it.

A description is prose, with $...$ in a line, \\[...\\] for a display, and \\cite{KEY} for an entry of `sources.bib`.
It needs no package, so that it fits any paper.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from trackeval import words

_LATEX = {char: "\\" + char for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}",
    "[": "{[}", "]": "{]}", "*": "{*}", "`": r"\`{}",
    "±": r"$\pm$", "−": "$-$", "×": r"$\times$", "·": r"$\cdot$", "≤": r"$\leq$", "≥": r"$\geq$",
    "≈": r"$\approx$", "∞": r"$\infty$", "√": r"$\surd$", "°": r"$^\circ$", "²": "$^2$", "³": "$^3$",
    "↑": r"$\uparrow$", "↓": r"$\downarrow$", "→": r"$\rightarrow$", "†": r"$\dagger$", "µ": r"$\mu$",
    "–": "--", "—": "---", "…": r"\dots{}", "‘": "`", "’": "'", "“": "``", "”": "''",
    "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}",
}  # fmt: skip
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon "
    "phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_LATEX |= {c: f"$\\{n}$" for c, n in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_LARGEST_MATRIX = 12  # rows or columns that can still be read in one column of a page


def escaped(text: str) -> str:
    """Text that pdflatex sets with no extra package. A character that it lacks becomes its code point."""
    return re.sub(r"\S+", lambda word: _word(word[0]), unicodedata.normalize("NFC", words.printable(text)))


def _word(word: str) -> str:
    # A name such as a path has no spaces, and would run out of its column.
    joint = r"\allowbreak{}" if len(word) > 20 else ""
    pieces = re.findall(r"[^\W_]{1,12}[\W_]?|.", word)
    spelt = joint.join("".join(map(_character, piece)) for piece in pieces)
    return re.sub(r"-(?=-)", "-{}", spelt) if "--" in word else spelt


def _character(char: str) -> str:
    if char in _LATEX or char.isascii():
        return _LATEX.get(char, char)
    letter, *accents = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and letter.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"


def name(text: str) -> str:
    """A user's name for a mode, a scenario or a filter, in a sentence."""
    return f"\\emph{{{escaped(text)}}}"


def listed(items: Iterable[str]) -> str:
    """In full, however many there are. A comma sets off the last of several long ones."""
    every = list(items)
    return words.listed(every, len(every), ", and " if len(every) > 2 and every[-1].count(" ") > 3 else " and ")


def closed(text: str, mark: str = ".") -> str:
    """With the mark at its end, which is inside a display."""
    return f"{text[:-2]}{mark}\\]" if text.endswith("\\]") else text + mark


def number(value: float) -> str:
    digits, _, power = f"{value:z.7g}".partition("e")
    return f"{digits} \\cdot 10^{{{int(power)}}}".removeprefix("1 \\cdot ") if power else digits


def symbol(text: str) -> str:
    """vx is v with the subscript x, rho0 is ρ with 0, and a word stays a word."""
    if text in ("dt", "T", "t"):
        return {"dt": "T", "T": r"\mathsf{T}", "t": "t_k"}[text]
    letter = "|".join([*_GREEK.split(), "[A-Za-z]"])
    text = text.replace("at_v", "dot_s_").replace("at_", "s_") if re.fullmatch("at_v?[xyz]", text) else text
    text = re.sub("^([va])([xyz])$", r"\1_\2", text)
    if not (found := re.fullmatch(f"(dot_)?({letter})(?:_?([0-9]+)|_([A-Za-z0-9]+))?", text)):
        return f"\\mbox{{\\rmfamily\\upshape {escaped(text)}}}"
    dot, head, digits, below = found.groups()
    head = f"\\{head}" if len(head) > 1 else head
    below = digits or (f"\\mathrm{{{below}}}" if below and len(below) > 1 else below)
    return (f"\\dot{{{head}}}" if dot else head) + (f"_{{{below}}}" if below else "")


def row(entries: Iterable[str]) -> str:
    return "[" + ",\\allowbreak ".join(entries) + "]"


def vector(entries: Iterable[str]) -> str:
    """In a line of text."""
    first, *rest = entries
    return row([first, *rest]) + r"^\top" if rest else first


def matrix(rows: Sequence[Sequence[str]]) -> str:
    """The shortest of a number, a multiple of I, a diagonal and the whole."""
    height, width = len(rows), len(rows[0])
    if height == width and all(entry == "0" for i, each in enumerate(rows) for j, entry in enumerate(each) if i != j):
        diagonal = [each[i] for i, each in enumerate(rows)]
        if height == 1:
            return diagonal[0]
        if len(set(diagonal)) == 1 and re.fullmatch(r"[\d.]+", diagonal[0]):
            return {"0": r"\mathbf{0}", "1": r"\mathbf{I}"}.get(diagonal[0], diagonal[0] + r"\,\mathbf{I}")
        return r"\mathrm{diag}(" + ",\\allowbreak ".join(diagonal) + ")"
    if max(height, width) > _LARGEST_MATRIX:
        return f"\\mbox{{the ${height} \\times {width}$ matrix in the scenario's file}}"
    if height == 1:
        return row(rows[0])
    body = r" \\ ".join(" & ".join(each) for each in rows)
    return f"\\left[\\begin{{array}}{{@{{}}{'c' * width}@{{}}}} {body} \\end{{array}}\\right]"


def equal(values: dict[str, str]) -> str:
    """'$a = 1$ and $b = 2$'. Those that a line of text could not hold go in displays, at the end."""
    sides = [f"{left} = {right}" for left, right in values.items()]
    large = [each for each in sides if re.search(r"\\(left|frac|sqrt)", each)]
    # Two small matrices fit side by side.
    shared = sum(each.split(r"\\")[0].count("&") + 1 for each in large) <= 6 and sum(map(len, large)) < 260
    displayed = "\\[" + (r", \quad " if shared else r",\] \[").join(large) + "\\]"
    return listed([*(f"${each}$" for each in sides if each not in large), *[displayed] * bool(large)])
